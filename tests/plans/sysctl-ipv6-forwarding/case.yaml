# Forwarding ends router advertisements, which matters where a route was learnt from one.
hosts:
  no-learnt-route:
    files: {/proc/net/ipv6_route: ""}
  learnt-route:
    files:
      /proc/net/ipv6_route: >
        00000000000000000000000000000000 00 00000000000000000000000000000000 00
        fe800000000000000000000000000001 00000400 00000001 00000000 00400003   enp0s2
      /proc/sys/net/ipv6/conf/enp0s2/accept_ra: 1
  accepts-anyway:
    base: learnt-route
    files: {/proc/sys/net/ipv6/conf/enp0s2/accept_ra: 2}
