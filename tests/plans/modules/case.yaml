# A module's parameter is written live, put on the command line, or stored in modprobe.d.
every_host:
  names: ["/sys/module/{kvm,nvme}", "/sys/module/{kvm,nvme}/initstate"]
  files:
    /sys/module/kvm/parameters/halt_poll_ns: 200000
    /sys/module/nvme/parameters/poll_queues: 0
    /etc/modprobe.d/50-site.conf: |
      options nvme use_cmb_sqes=1 \
        poll-queues=1
hosts:
  live: {}
  # The replay script writes a live parameter after the module has loaded, so this file does not win.
  live-overridden:
    files: {/etc/modprobe.d/zzz.conf: options kvm halt_poll_ns=0}
  built-in: {}
  read-only: {}
  read-at-probe: {}
  read-at-probe-no-loader:
    remove: {paths: [/boot/grub], outputs: [/boot/grub/grub.cfg]}
  read-at-probe-overridden:
    base: read-at-probe-no-loader
    files: {/etc/modprobe.d/zzz.conf: options nvme poll_queues=8}
  not-loaded:
    called:
      - kt_probe_module {ixgbe,nothing} max_vfs
      - kt_probe_module ixgbe max_vf
    outputs:
      modinfo ixgbe: |
        filename:       /lib/modules/6.1.0-50-amd64/kernel/drivers/net/ethernet/intel/ixgbe/ixgbe.ko
        parm:           max_vfs:Maximum number of virtual functions (uint)
      modinfo nothing: {status: 1}
  not-loaded-unknown: {base: not-loaded}
