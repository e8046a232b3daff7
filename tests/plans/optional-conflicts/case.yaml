# `optional` excuses what a host lacks, and the summary counts that. It never excuses a conflict.
commands:
  - plan playbook.yaml --snapshots hosts --detailed-exitcode -l {host}
  - plan playbook.yaml --snapshots hosts --detailed-exitcode -l lacking*
hosts:
  overridden:
    files: {/etc/sysctl.d/zzz-app.conf: vm.swappiness = 60}
  owned:
    ledger:
      claims:
        app: [{section: sysctl, label: vm.swappiness, setting: {sysctl: {path: vm/swappiness, value: {exactly: "60"}}}}]
  lacking1: {}
  lacking2: {}
