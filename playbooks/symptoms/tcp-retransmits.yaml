name: tcp-retransmits
title: TCP sends many segments again
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/net/ipv4/Kconfig
harm: medium
settings: {congestion_control: net.ipv4.tcp_congestion_control}
# A SYN that is sent again shows a peer that is down.
when:
  - tcp.RetransSegs - tcp.TCPSynRetrans >= 100
  - tcp.RetransSegs - tcp.TCPSynRetrans > 0.015 * tcp.OutSegs
evidence:
  - >-
    RetransSegs {{ tcp.RetransSegs | rate(seconds) }}, {{ tcp.RetransSegs | percent(tcp.OutSegs) }} of OutSegs;
    net.ipv4.tcp_congestion_control is {{ congestion_control }}
remedies:
  - when: (qdiscs | map(attribute="dropped") | sum) * 2 >= tcp.RetransSegs
    advice: This host's own qdiscs drop enough to explain it. Look at those first.
  - when: congestion_control in ["cubic", "reno"]
    fix:
      sysctl: {net.ipv4.tcp_congestion_control: bbr}
    tradeoff: BBR keeps its speed under loss, and does not end the loss. It may send more again, and take more than its share of a link.
    advice: The segments are lost beyond this host. Find where, if the network is yours.
  - advice: The segments are lost beyond this host, and no setting here ends that.
