name: links
tunings:
  - {name: Member, hosts: member-alone, link: {match: {driver: igb}, mtu: 9000}}
  - {name: VLAN, hosts: vlan-alone, link: {match: {name: vlan5}, mtu: 9000}}
  - {name: All, hosts: whole-stack, link: {match: {name: [vlan5, bond0, enp0s6]}, mtu: 9000}}
  - {name: Lower, hosts: lowered, link: {match: {name: bond0}, mtu: 1400}}
