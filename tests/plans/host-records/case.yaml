# What earlier runs left on a host: a damaged or newer ledger, a lock, and a file that no playbook owns.
hosts:
  damaged-ledger: {files: {/var/lib/kerntune/ledger.json: "{"}}
  newer-ledger: {ledger: {format: 99}}
  locked: {files: {/var/lib/kerntune/pending/holder: 20261225T094007Z-1 812 ops@controller}}
  stray-file: {files: {/etc/modprobe.d/zz-kerntune.conf: options e1000e copybreak=0}}
every_host:
  files: {/etc/sysctl.d/50-site.conf: vm.swappiness = 60}
