name: conntrack-full
title: The table of tracked connections is full, or nearly
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/Documentation/networking/nf_conntrack-sysctl.rst
harm: high
settings: {most: net.netfilter.nf_conntrack_max}
when:
  - conntrack.entries > 0.75 * most or (conntrack.has_counters and conntrack.early_drop > 0)
  - most > 0
evidence:
  - "{{ conntrack.entries }} entries, where net.netfilter.nf_conntrack_max is {{ most }}"
  - "drop {{ conntrack.drop | rate(seconds) }}, early_drop {{ conntrack.early_drop | rate(seconds) }}"
# A refused flow would have stayed 30 seconds or more. An entry takes about 320 bytes, and the bound is 1/25 of memory.
remedies:
  - when: most < memory.MemTotal // 8388608 * 1024
    fix:
      sysctl:
        net.netfilter.nf_conntrack_max: &size
          at_least: >-
            {% set refused = conntrack.drop + conntrack.early_drop if conntrack.has_counters else 0 -%}
            {{ grow(most, [8192, 2 * conntrack.entries + 30 * refused / seconds] | max, memory.MemTotal // 8388608 * 1024) }}
        net.netfilter.nf_conntrack_buckets: *size
    tradeoff: The table takes more memory. A flood fills a larger one too.
  - advice: The table is as large as this host's memory warrants. Shorten its timeouts, or exempt busy flows with `notrack`.
