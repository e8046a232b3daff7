# What cannot be read is never taken to be absent.
hosts:
  value: {unreadable: {/proc/sys/vm/swappiness: Permission denied}}
  boot-file: {unreadable: {/etc/sysctl.d/zzz.conf: Permission denied}}
  boot-directory: {unreadable: {/etc/sysctl.d/*.conf: Permission denied}}
  ledger: {unreadable: {/var/lib/kerntune/ledger.json: Permission denied}}
  own-file: {unreadable: {/etc/kerntune-replay.sh: Permission denied}}
  not-in-snapshot: {remove: {read: [/proc/sys/vm], files: [/proc/sys/vm]}}
  # A user cannot write to any sysctl, which says nothing about root.
  read-by-a-user:
    outputs: {is root: {status: 1}}
    refused: [/proc/sys/vm/swappiness]
