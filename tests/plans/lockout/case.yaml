commands: ["plan playbook.yaml --snapshots hosts --detailed-exitcode -l {host}"]
hosts:
  old-snapshot: {}
  over-ipv4:
    files: {/proc/loadavg: "0.00 0.00 0.00 1/4200 9000\n", /proc/sys/net/ipv6/conf/enp0s2/accept_ra: 1}
    outputs:
      addresses and static routes: |
        # addresses and neighbours
        enp0s2 inet 192.0.2.1/24 scope global enp0s2\ valid_lft forever preferred_lft forever
        enp0s2 inet6 2001:db8::1/64 scope global dynamic \ valid_lft finite preferred_lft finite
        enp0s3 inet6 2001:db8:1::1/64 scope global \ valid_lft forever preferred_lft forever
      learnt IPv6 routes: default via fe80::1 dev enp0s2 proto ra metric 1024 expires finite pref medium
      path of SSH: |
        ends 192.0.2.9 192.0.2.1
        route 192.0.2.9 from 192.0.2.1 dev enp0s2
  over-ipv6:
    base: over-ipv4
    outputs:
      path of SSH: |
        ends 2001:db8:f::9 2001:db8::1
        route 2001:db8:f::9 from 2001:db8::1 via fe80::1 dev enp0s2 proto ra metric 1024 pref medium
  # A network manager reads the advertisements itself.
  by-networkd:
    base: over-ipv6
    files: {/proc/sys/net/ipv6/conf/enp0s2/accept_ra: 0}
  local:
    base: over-ipv4
    outputs: {path of SSH: default-4 default via 192.0.2.254 dev enp0s2}
