# In JSON, each refused setting has a `reason_code`, and a host that is refused as a whole has `reason_codes`.
commands:
  - plan playbook.yaml --snapshots hosts --detailed-exitcode --format json
hosts:
  settings:
    unreadable: {/proc/sys/vm/vfs_cache_pressure: Permission denied}
    files: {/etc/sysctl.d/zzz.conf: vm.swappiness = 30}
    ledger:
      claims:
        other:
          - section: sysctl
            label: net.core.somaxconn
            setting: {sysctl: {path: net/core/somaxconn, value: {exactly: "4096"}}}
  damaged-ledger:
    files: {/var/lib/kerntune/ledger.json: "{"}
