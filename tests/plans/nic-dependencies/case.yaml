# The plan names the features that a change takes with it, and blocks those that could not be on.
hosts:
  scatter: {}
  checksums: {}
  partly: {replace: {ethtool -k enp0s6: {"tx-tcp-segmentation: on": "tx-tcp-segmentation: off"}}}
  contradiction: {}
  held-back:
    replace:
      ethtool -k enp0s6:
        "scatter-gather: on": "scatter-gather: off"
        "tx-tcp-segmentation: on": "tx-tcp-segmentation: off [requested on]"
        "tx-tcp6-segmentation: on": "tx-tcp6-segmentation: off [requested on]"
        "generic-segmentation-offload: on": "generic-segmentation-offload: off [requested on]"
  let-go: {base: held-back}
  owned:
    ledger:
      claims:
        other:
          - {section: ethtool, label: gso, setting: {nic: {selector: {driver: [igb]}, group: features, key: gso, value: "on"}}}
  compress:
    links: {/sys/class/net/enp0s6/device/driver: ../../../bus/pci/drivers/mlx5_core}
    replace:
      "{/sys/class/net/enp0s6,ethtool -i enp0s6}": {igb: mlx5_core}
      ethtool -k enp0s6: {"large-receive-offload: off [fixed]": "large-receive-offload: on"}
    outputs:
      ethtool --show-priv-flags enp0s6: |
        Private flags for enp0s6:
        rx_cqe_compress: off
        rx_striding_rq : on
  legacy-queue: {base: compress}
  router: {base: compress}
  lro-owned:
    base: compress
    ledger:
      claims:
        other:
          - {section: ethtool, label: lro, setting: {nic: {selector: {name: [enp0s6]}, group: features, key: lro, value: "on"}}}
  bonded:
    base: compress
    links: {/sys/class/net/enp0s6/master: ../bond0}
    outputs: {ethtool -k bond0: "large-receive-offload: off"}
  unexplained:
    replace: {ethtool -k enp0s6: {"large-receive-offload: off [fixed]": "large-receive-offload: off [requested on]"}}
