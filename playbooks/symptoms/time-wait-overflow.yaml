name: time-wait-overflow
title: The table of TIME-WAIT sockets is full
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/Documentation/networking/ip-sysctl.rst
harm: low
settings: {buckets: net.ipv4.tcp_max_tw_buckets}
when: tcp.TCPTimeWaitOverflow > 0
evidence:
  - >-
    TCPTimeWaitOverflow {{ tcp.TCPTimeWaitOverflow | rate(seconds) }}, with {{ sockstat.tcp_tw }} sockets in TIME-WAIT;
    net.ipv4.tcp_max_tw_buckets is {{ buckets }}
# A socket stays for 60 seconds, and takes about 256 bytes. The bound is 1/32 of memory, or two million sockets.
remedies:
  - when: buckets < [2097152, memory.MemTotal // 8192] | min
    fix:
      sysctl:
        net.ipv4.tcp_max_tw_buckets:
          at_least: "{{ grow(buckets, [4096, buckets + 60 * tcp.TCPTimeWaitOverflow / seconds] | max, [2097152, memory.MemTotal // 8192] | min) }}"
    tradeoff: More sockets in TIME-WAIT hold more memory and more local ports. A site may have set the cap to save those ports.
  - advice: The table is as large as this host's memory warrants. Have the program keep its connections open.
