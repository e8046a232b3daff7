name: port-exhaustion
title: Connections to one destination use up the local ports
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/Documentation/networking/ip-sysctl.rst
harm: high
settings: {port_range: net.ipv4.ip_local_port_range, tw_reuse: net.ipv4.tcp_tw_reuse, timestamps: net.ipv4.tcp_timestamps}
# A connect that finds no port moves no counter, so the sockets are counted. One in TIME-WAIT is free if it may be reused.
each: destinations
where: it.used - (it.time_wait if timestamps and (tw_reuse == 1 or (tw_reuse == 2 and it.loopback)) else 0) > 0.8 * it.ports
evidence:
  - >-
    ActiveOpens {{ tcp.ActiveOpens | rate(seconds) }}; net.ipv4.ip_local_port_range is {{ port_range | join(" ") }}, and
    net.ipv4.tcp_tw_reuse is {{ tw_reuse }}
  - "{{ it.name }} takes {{ it.used }} of {{ it.ports }} ports, {{ it.time_wait }} of them in TIME-WAIT"
remedies:
  - when: [it.time_wait * 2 > it.used, timestamps, tw_reuse != 1]
    fix:
      sysctl: {net.ipv4.tcp_tw_reuse: 1}
    tradeoff: It works only with peers that send TCP timestamps, and the kernel's manual asks for care with it.
    advice: A pool of lasting connections in the program would end the cause.
  # The range grows by the ports in use and 1024 more: upwards first, and then down to 10240.
  - when: port_range[0] > 10240 or port_range[1] < 65535
    fix:
      sysctl:
        net.ipv4.ip_local_port_range: >-
          {{ [port_range[0], [10240, port_range[0] + 65535 - port_range[1] - it.ports - 1024] | max] | min }}
          {{ [65535, port_range[1] + it.ports + 1024] | min }}
    tradeoff: >-
      A connection may take a port that a service needs later. List those in net.ipv4.ip_local_reserved_ports, and check
      that firewalls pass the new range.
    advice: A pool of lasting connections in the program would end the cause.
  - advice: The range is as wide as is safe. Use fewer connections, or more addresses at either end.
