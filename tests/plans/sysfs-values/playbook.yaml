name: site
tunings:
  - name: Taken
    hosts: taken
    sysfs:
      /sys/devices/virtual/workqueue/cpumask: "00000003"
      /sys/module/printk/parameters/time: 1
      /sys/kernel/mm/transparent_hugepage/defrag: defer+madvise
      /sys/kernel/mm/ksm/pages_to_scan: {at_least: 500}
      /sys/class/net/enp*/gro_flush_timeout: 2000
      /sys/class/net/wl*/gro_flush_timeout: 2000
  - name: Refused
    hosts: refused
    sysfs:
      /sys/kernel/mm/transparent_hugepage/enabled: nevr
      /sys/kernel/mm/ksm/full_scans: 9
      /sys/kernel/mm/ksm/pages_to_scn: 9
      /sys/kernel/mm/transparent_hugepage/khugepaged: 1
      /sys/kernel/nothing: 1
      /sys/power/state: mem
      /sys/class/net/enp0s6/ifalias: uplink
