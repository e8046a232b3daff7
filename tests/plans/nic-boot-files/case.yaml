# Network managers and scripts that set a NIC at boot. One that comes after kerntune blocks the host.
every_host:
  replace: {ethtool -k enp0s6: {"generic-receive-offload: on": "generic-receive-offload: off"}}
hosts:
  nothing: {}
  profile-agrees:
    names: [/etc/systemd/system/multi-user.target.wants/NetworkManager.service]
    outputs:
      network configuration: |
        /etc/NetworkManager/system-connections/lan.nmconnection:interface-name=enp0s6
        /etc/NetworkManager/system-connections/lan.nmconnection:feature-gro=false
  profile-agrees-drifted:
    base: profile-agrees
    replace: {ethtool -k enp0s6: {"generic-receive-offload: off": "generic-receive-offload: on"}}
  profile-disagrees:
    base: profile-agrees
    replace: {network configuration: {gro=false: gro=true}}
  profile-of-another-nic:
    base: profile-disagrees
    replace: {network configuration: {enp0s6: enp0s3}}
  manager-disabled:
    base: profile-disagrees
    remove: {names: ["*/NetworkManager.service"]}
  link-file:
    files:
      /etc/systemd/network/10-eth.link: |
        [Match]
        OriginalName=enp*
        [Link]
        GenericReceiveOffload=yes
  ifupdown:
    base: link-file
    outputs:
      network configuration: |
        /etc/network/interfaces:iface enp0s6 inet dhcp
        /etc/network/interfaces:  post-up /sbin/ethtool -K $IFACE tso off gro on
  ifcfg:
    outputs:
      network configuration: |
        /etc/sysconfig/network-scripts/ifcfg-lan:DEVICE=enp0s6
        /etc/sysconfig/network-scripts/ifcfg-lan:ETHTOOL_OPTS="-K enp0s6 gro on"
  unit:
    outputs:
      network configuration: /etc/systemd/system/nic.service:ExecStart=/sbin/ethtool -K enp0s6 gro on
  unreadable-profile:
    outputs:
      network configuration: {status: 2, text: "grep: /etc/NetworkManager/system-connections/lan.nmconnection: Permission denied"}
