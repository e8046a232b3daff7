# mlx5 and i40e take no delay while they adapt it, and mlx5 resets the link when a mode changes.
every_host:
  outputs:
    ethtool -c enp0s6: |
      Coalesce parameters for enp0s6:
      Adaptive RX: on  TX: n/a
      rx-usecs: 8
      CQE mode RX: on  TX: n/a
hosts:
  mlx5-delay:
    links: {/sys/class/net/enp0s6/device/driver: ../../../bus/pci/drivers/mlx5_core}
    replace: {"{/sys/class/net/enp0s6,ethtool -i enp0s6}": {igb: mlx5_core}}
  i40e-delay:
    links: {/sys/class/net/enp0s6/device/driver: ../../../bus/pci/drivers/i40e}
    replace: {"{/sys/class/net/enp0s6,ethtool -i enp0s6}": {igb: i40e}}
  mlx5-mode: {base: mlx5-delay}
  i40e-mode: {base: i40e-delay}
  mlx5-mode-delay: {base: mlx5-delay}
  mlx5-limits: {base: mlx5-delay, replace: {ethtool -a enp0s6: {"Autonegotiate:\ton": "Autonegotiate:\toff"}}}
