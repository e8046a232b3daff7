# `diff` sees IRQ affinity and XPS, and `capture` writes them. Default steering is alike on any number of CPUs.
commands:
  - diff hosts/stock.json hosts/one-cpu-for-irqs.json --detailed-exitcode -v
  - diff hosts/stock.json hosts/steered.json --detailed-exitcode -v
  - diff hosts/stock.json hosts/more-cpus.json --detailed-exitcode -v
  - diff hosts/driver-spreads.json hosts/driver-spreads-more-cpus.json --detailed-exitcode -v
  - capture hosts/steered.json --against hosts/stock.json
hosts:
  stock: {}
  one-cpu-for-irqs:
    outputs: {steering irqs enp0s2: "0\n0\n0"}
  steered:
    outputs:
      steering irqs enp0s2: "1\n1\n1"
      steering rps enp0s4: "2\n2"
      steering xps enp0s4: "1\n1"
    files: {"/sys/class/net/enp0s4/queues/rx-{0,1}/rps_cpus": 2}
  more-cpus:
    files:
      /sys/devices/system/cpu/{online,present}: 0-7
      /proc/sys/kernel/watchdog_cpumask: 0-7
      /sys/devices/virtual/workqueue/cpumask: ff
      /sys/devices/virtual/workqueue/{writeback,blkcg_punt_bio}/cpumask: ff
      /proc/irq/default_smp_affinity: ff
      /sys/class/net/enp0s4/queues/rx-{0,1}/rps_cpus: "00"
    outputs:
      steering irqs enp0s2: "0-7\n0-7\n0-7\n0-7\n0-7"
      steering {rps,xps} enp0s4: "00\n00"
      local CPUs enp0s{2,3,4,6}: 0-7
      CPUs of {interrupts,services}: 0-7
  driver-spreads:
    outputs:
      steering irqs enp0s2: "0-1\n0\n1"
      steering xps enp0s4: "1\n2"
  driver-spreads-more-cpus:
    base: more-cpus
    outputs:
      steering irqs enp0s2: "0-7\n0-1\n2-3\n4-5\n6-7"
      steering xps enp0s4: "0f\nf0"
