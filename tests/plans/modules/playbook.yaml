name: site
tunings:
  - {name: Live, hosts: "live*", idle: {kvm: {halt_poll_ns: 50000}}, modules: {e1000e: {copybreak: 256}}}
  - name: Built in
    hosts: built-in
    modules:
      zswap: {enabled: Y}
      intel_idle: {max_cstate: 1}
  - name: Read-only
    hosts: read-only
    modules:
      virtio_net: {napi_weight: 128, csum: Y}
  - {name: Read at probe, hosts: "read-at-probe*", modules: {nvme: {poll_queues: 2}}}
  - {name: Not loaded, hosts: not-loaded, modules: {ixgbe: {max_vfs: 4}}}
  - name: Unknown
    hosts: not-loaded-unknown
    modules:
      ixgbe: {max_vf: 4}
      nothing: {max_vfs: 4}
