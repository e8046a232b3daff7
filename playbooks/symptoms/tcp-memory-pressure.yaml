name: tcp-memory-pressure
title: TCP is short of memory
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/Documentation/networking/ip-sysctl.rst
harm: high
settings: {tcp_mem: net.ipv4.tcp_mem}
when: sockstat.tcp_mem > tcp_mem[1] or tcp.TCPMemoryPressures > 0
evidence:
  - >-
    TCPMemoryPressures {{ tcp.TCPMemoryPressures | rate(seconds) }}, with {{ sockstat.tcp_mem }} pages in use;
    net.ipv4.tcp_mem is {{ tcp_mem | join(" ") }}
# The limits keep the kernel's own proportions. The highest is at least a tenth of memory, and at most a quarter.
remedies:
  - when: tcp_mem[2] < memory.MemTotal // memory.page_size // 4
    fix:
      sysctl:
        net.ipv4.tcp_mem:
          at_least: >-
            {% set pages = memory.MemTotal // memory.page_size -%}
            {% set most = grow(tcp_mem[2], [pages / 10, 3 * sockstat.tcp_mem] | max, pages // 4) -%}
            {{ [tcp_mem[0], most // 2] | max }} {{ [tcp_mem[1], most * 2 // 3] | max }} {{ most }}
    tradeoff: Sockets may take memory from programs. If a program leaks sockets, this only puts the trouble off.
  - advice: TCP may take a quarter of memory already. Look with `ss -tm` for sockets that nobody reads.
