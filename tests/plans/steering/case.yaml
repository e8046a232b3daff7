# IRQ affinity, RPS and XPS, and what stands in their way.
every_host:
  files:
    /sys/devices/system/cpu/online: 0-63
    /sys/class/net/enp0s6/flags: "0x1003"
  outputs:
    local CPUs enp0s6: 30-33
    steering irqs enp0s6: "0-63\n0-63\n0-63"
    steering {rps,xps} enp0s6: "00000000,00000000\n00000000,00000000"
hosts:
  stock: {}
  steered:
    outputs:
      steering irqs enp0s6: "4\n6\n4"
      steering rps enp0s6: "00000003,c0000000\n00000003,c0000000"
      steering xps enp0s6: "00000001,40000000\n00000000,80000000"
  link-down:
    files: {/sys/class/net/enp0s6/flags: "0x1002"}
    outputs: {steering irqs enp0s6: ""}
  irqbalance-running:
    outputs: {irqbalance: /usr/sbin/irqbalance --foreground, "irqbalance's unit": takes options}
  irqbalance-by-hand:
    outputs: {irqbalance: /usr/sbin/irqbalance --banirq=98, "irqbalance's unit": ""}
  irqbalance-with-a-script:
    outputs: {irqbalance: /usr/sbin/irqbalance --policyscript=/etc/bans, "irqbalance's unit": ""}
  unsupported:
    outputs:
      local CPUs enp0s6: {status: 1, text: "cat: local_cpulist: No such file or directory"}
      steering irqs enp0s6: ""
      steering xps enp0s6: {status: 2, text: "grep: xps_cpus: No such file or directory"}
  unreadable:
    remove: {outputs: [steering irqs enp0s6]}
    outputs: {steering rps enp0s6: {status: 2, text: "grep: rps_cpus: Permission denied"}}
  offline-cpus: {}
