# An expectation is checked once its tuning's settings are live.
every_host:
  files: {/proc/sys/net/core/somaxconn: 777}
hosts:
  not-due: {files: {/proc/sys/net/core/somaxconn: 4096}}
  fails: {}
  holds: {files: {"/sys/class/net/enp0s{2,3,4}/mtu": 9000}}
  unreadable:
    base: holds
    unreadable: {/sys/class/net/enp0s3/mtu: Input/output error}
  other-files: {}
