# What a link cannot take: an MTU outside its range, one that ends IPv6, and one that no peer could prove.
every_host:
  read: [/proc/net/if_inet6]
  listed: [/sys/class/net/*/upper_*]
  outputs:
    MTU ranges: |
      enp0s3 68 9212
      enp0s6 68 9216
    ping from iputils: ''
    links in networkd: ''
    links in NetworkManager: ''
    links in netplan: ''
    links in scripts: ''
hosts:
  too-large: {}
  too-large-by-file: {}
  ipv6:
    files:
      /proc/net/if_inet6: 20010db8000000000000000000000001 05 40 00 80 enp0s6
  ipv6-by-file: {base: ipv6}
  no-ipv6: {}
  proved:
    files: {/sys/class/net/enp0s6/flags: '0x1003'}
  down:
    files: {/sys/class/net/enp0s6/flags: '0x1002'}
  busybox:
    base: proved
    outputs:
      MTU ranges: ''
      ping from iputils: {status: 1, text: ''}
  unproved: {}
  indirect:
    files: {/sys/class/net/enp0s6/master/mtu: 1500}
