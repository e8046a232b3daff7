name: site
tunings:
  - {name: APST, hosts: "!other-*", modules: {nvme_core: {default_ps_max_latency_us: 0}}}
  - {name: No file, hosts: "other-hidden*", modules: {ixgbe: {allow_unsupported_sfp: 1}}}
  - {name: By pattern, hosts: other-spellings, sysfs: {/sys/module/nvme*/parameters/default_ps_*: 0}}
