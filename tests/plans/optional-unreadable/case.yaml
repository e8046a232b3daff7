# A failed read skips an optional setting, but blocks one that is owned: skipping would give it up.
every_host:
  unreadable: {/etc/sysctl.d/50-x.conf: Permission denied}
hosts:
  not-owned: {}
  owned:
    ledger:
      claims:
        site:
          - {section: sysctl, label: vm.swappiness, setting: {sysctl: {path: vm/swappiness, value: {exactly: "10"}}}}
