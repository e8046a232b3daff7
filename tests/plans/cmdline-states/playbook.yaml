name: site
tunings:
  - {name: Audit, hosts: "!edits", cmdline: audit=0}
  - name: Edits
    hosts: edits
    cmdline:
      present: [console=tty0, mitigations=auto]
      absent: [quiet, nosmt]
