# What a driver would refuse or round is blocked, with the values that it takes. `max` follows the other changes.
every_host:
  outputs:
    ethtool -c enp0s6: |
      Adaptive RX: off  TX: on
      rx-usecs: 10
      rx-usecs-high: 0
hosts:
  ice:
    links: {/sys/class/net/enp0s6/device/driver: ../../../bus/pci/drivers/ice}
    names: [/sys/class/net/enp0s6/device/ice.roce.0/driver]
  i40e:
    links: {/sys/class/net/enp0s6/device/driver: ../../../bus/pci/drivers/i40e}
  ena:
    links: {/sys/class/net/enp0s6/device/driver: ../../../bus/pci/drivers/ena}
  mlx5:
    links: {/sys/class/net/enp0s6/device/driver: ../../../bus/pci/drivers/mlx5_core}
  virtio:
    files: {/sys/class/net/enp0s2/device/features: "1110010111111111111101010000110010000000100000000000000000000000"}
  bnxt-grows:
    links: {/sys/class/net/enp0s6/device/driver: ../../../bus/pci/drivers/bnxt_en}
    replace:
      ethtool -k enp0s6: {"rx-gro-hw: off [fixed]": "rx-gro-hw: on", "large-receive-offload: off [fixed]": "large-receive-offload: off"}
      ethtool -g enp0s6: {"4096": "2047"}
  bnxt-shrinks:
    links: {/sys/class/net/enp0s6/device/driver: ../../../bus/pci/drivers/bnxt_en}
    replace:
      ethtool -k enp0s6: {"rx-gro-hw: off [fixed]": "rx-gro-hw: off"}
      ethtool -g enp0s6: {"4096": "8191"}
