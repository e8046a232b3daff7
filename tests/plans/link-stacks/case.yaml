# A bond gives its members its own MTU, and a VLAN cannot have more than its parent.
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
  files:
    /sys/class/net/{bond0,vlan5}/address: 02:00:00:00:00:01
    /sys/class/net/{bond0,vlan5}/mtu: 1500
    /sys/class/net/bond0/uevent: DEVTYPE=bond
    /sys/class/net/vlan5/uevent: DEVTYPE=vlan
  links: {/sys/class/net/enp0s6/master: ../../../../virtual/net/bond0}
  names: [/sys/class/net/enp0s6/upper_bond0, /sys/class/net/bond0/upper_vlan5]
hosts:
  member-alone: {}
  vlan-alone: {}
  whole-stack: {}
  lowered: {}
