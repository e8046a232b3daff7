# What the kernel is sure to refuse, now or at boot, blocks the host.
hosts:
  web:
    files: {/proc/sys/net/ipv4/ip_forward: 1}
    refused: [/proc/sys/vm/swappiness]
