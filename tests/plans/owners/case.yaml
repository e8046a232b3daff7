# The playbook `web` has set somaxconn from 555 to 2000. This playbook, `db`, shares it or gives it up.
every_host:
  files:
    /proc/sys/net/core/somaxconn: 2000
    /etc/sysctl.d/zz-kerntune.conf: |
      # Written by kerntune, which overwrites edits. Change the playbook instead.
      net.core.somaxconn = 2000
  ledger:
    claims:
      web: &claims
        - section: sysctl
          label: net.core.somaxconn
          setting: {sysctl: {path: net/core/somaxconn, value: {exactly: "2000"}}}
    originals: &originals
      - {section: sysctl, label: net.core.somaxconn, knob: {file: /proc/sys/net/core/somaxconn}, value: {text: "555"}}
hosts:
  other-value: {}
  other-value-by-pattern: {}
  same-value: {}
  within-bounds: {}
  unrelated: {}
  leaves-one-owner:
    ledger: {claims: {web: *claims, db: *claims}, originals: *originals}
  leaves-no-owner:
    ledger: {claims: {db: *claims}, originals: *originals}
  own-new-value: {base: leaves-no-owner}
  own-same-value: {base: leaves-no-owner}
  own-drifted:
    base: leaves-no-owner
    files: {/proc/sys/net/core/somaxconn: 100}
  own-file-edited:
    base: leaves-no-owner
    replace: {/etc/sysctl.d/zz-kerntune.conf: {"= 2000": "= 2000\nvm.swappiness = 1"}}
  own-file-removed:
    base: leaves-no-owner
    remove: {paths: [/etc/sysctl.d/zz-kerntune.conf]}
