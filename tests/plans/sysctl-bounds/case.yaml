# Bounds change only a value that is outside them, number by number.
hosts:
  below: {files: {/proc/sys/net/core/somaxconn: 100}}
  within: {}
  above: {files: {/proc/sys/net/core/somaxconn: 9000}}
  stored-within: {files: {/etc/sysctl.d/60-site.conf: net.core.somaxconn = 3000}}
  stored-below: {files: {/etc/sysctl.d/60-site.conf: net.core.somaxconn = 128}}
  shapes: {}
  not-numbers: {}
