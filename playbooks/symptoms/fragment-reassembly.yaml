name: fragment-reassembly
title: IPv4 fragments cannot be put together
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/Documentation/networking/ip-sysctl.rst
harm: medium
settings: {high_thresh: net.ipv4.ipfrag_high_thresh}
when:
  - ip.ReasmFails >= 10
  - ip.ReasmFails > 0.01 * ip.ReasmReqds
evidence:
  - >-
    ReasmFails {{ ip.ReasmFails | rate(seconds) }} and ReasmTimeout {{ ip.ReasmTimeout | rate(seconds) }}, of ReasmReqds
    {{ ip.ReasmReqds | rate(seconds) }}
  - "{{ sockstat.frag_memory }} bytes of fragments wait; net.ipv4.ipfrag_high_thresh is {{ high_thresh }}"
remedies:
  - when: ip.ReasmTimeout * 2 >= ip.ReasmFails
    advice: Fragments are lost on their way here, and no setting here ends that. Send datagrams that fit the MTU.
  - when: high_thresh < 67108864
    fix:
      sysctl:
        net.ipv4.ipfrag_high_thresh:
          at_least: "{{ grow(high_thresh, [4194304, high_thresh + 2048 * ip.ReasmFails / seconds] | max, 67108864) }}"
    tradeoff: Anyone who can send fragments can make the host hold this much memory.
  - advice: The limit is as high as is useful. Send datagrams that fit the MTU.
