name: neighbour-table-full
title: The neighbour table is full
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/Documentation/networking/ip-sysctl.rst
harm: high
settings: {ipv4_most: net.ipv4.neigh.default.gc_thresh3, ipv6_most: net.ipv6.neigh.default.gc_thresh3}
# The table is the whole machine's, and a container has no setting for it.
when: ipv4_most >= 0
each: neighbour_tables
where: it.table_fulls > 0
evidence:
  - >-
    {{ it.name }}: table_fulls {{ it.table_fulls | rate(seconds) }}, with {{ it.entries }} entries; gc_thresh3 is
    {{ ipv4_most if it.name == "ipv4" else ipv6_most }}
# The three thresholds keep the kernel's own proportions.
remedies:
  - when: (ipv4_most if it.name == "ipv4" else ipv6_most) < 131072
    fix:
      sysctl:
        "net.{{ it.name }}.neigh.default.gc_thresh3":
          at_least: "{{ grow(ipv4_most if it.name == 'ipv4' else ipv6_most, [2048, it.entries + it.table_fulls / seconds] | max, 131072) }}"
        "net.{{ it.name }}.neigh.default.gc_thresh2":
          at_least: "{{ grow(ipv4_most if it.name == 'ipv4' else ipv6_most, [2048, it.entries + it.table_fulls / seconds] | max, 131072) // 2 }}"
        "net.{{ it.name }}.neigh.default.gc_thresh1":
          at_least: "{{ grow(ipv4_most if it.name == 'ipv4' else ipv6_most, [2048, it.entries + it.table_fulls / seconds] | max, 131072) // 8 }}"
    tradeoff: The table takes more memory. A scan of a large subnet fills a larger one too.
  - advice: The table is as large as is useful. Look for a scan, or route between smaller subnets.
