# How a plan words suspects and hooks. tests/hosts/other_setters shows which files the probe reports.
hosts:
  suspects:
    outputs:
      mentions: |
        /etc/rc.local:3:net.core.somaxconn
        /etc/rc.local:4:net.core.rmem_max
        /etc/cron.d/tune:1:/proc/sys/net/core/somaxconn
        /etc/cron.d/tune:2:ethtool -K enp0s6 tx-tcp6-segmentation ?
        /etc/udev/rules.d/70-nic.rules:1:ethtool -K enp0s6 tso ?
  hook-with-a-condition:
    outputs:
      hooks: |
        /etc/rc.local:_ && ethtool -K enp0s6 tso off
  hook-for-a-member:
    outputs:
      hooks: |
        /etc/network/if-up.d/nic:ethtool -K $IFACE tx-tcp-segmentation off
