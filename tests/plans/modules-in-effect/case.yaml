# A parameter that is not known to be read at run time is in effect only if its module was loaded with it.
commands: ["plan playbook.yaml --snapshots hosts --detailed-exitcode -l {host}"]
every_host:
  names: ["/sys/module/{nvme_core,ixgbe}", "/sys/module/{nvme_core,ixgbe}/initstate"]
hosts:
  new: {files: {/sys/module/nvme_core/parameters/default_ps_max_latency_us: 100000}}
  written-by-hand: {files: {/sys/module/nvme_core/parameters/default_ps_max_latency_us: 0}}
  on-the-command-line:
    base: written-by-hand
    replace: {/proc/cmdline: {quiet: quiet nvme_core.default_ps_max_latency_us=0}}
  from-modprobe-d:
    base: written-by-hand
    files: {/etc/modprobe.d/nvme.conf: options nvme_core default_ps_max_latency_us=0}
    outputs: {times of modprobe.d: "btime 2000\n/etc/modprobe.d/nvme.conf 1000"}
  modprobe-d-is-newer:
    base: from-modprobe-d
    replace: {times of modprobe.d: {"1000": "3000"}}
  written-by-the-replay:
    base: written-by-hand
    files:
      /etc/modprobe.d/zz-kerntune.conf: options nvme_core default_ps_max_latency_us=0
      /etc/kerntune-replay.sh: kt_set module /sys/module/nvme_core/parameters/default_ps_max_latency_us 0 '' ''
    ledger:
      claims:
        site:
          - section: modules
            label: nvme_core.default_ps_max_latency_us
            setting: {module: {module: nvme_core, parameter: default_ps_max_latency_us, value: "0"}}
      originals:
        - section: modules
          label: nvme_core.default_ps_max_latency_us
          knob: {file: /sys/module/nvme_core/parameters/default_ps_max_latency_us}
          value: {text: "100000"}
  other-hidden: {}
  other-hidden-no-loader: {remove: {paths: [/boot/grub], outputs: [/boot/grub/grub.cfg]}}
  other-spellings: {base: new}
