name: site
tunings:
  - name: Actions
    sysctl: {vm.drop_caches: 3, vm.compact_memory: 1, net.ipv4.route.flush: 1}
    sysfs:
      /sys/bus/pci/rescan: 1
      /sys/bus/pci/drivers/igb/unbind: "0000:00:06.0"
      /sys/block/sdz*/device/delete: 1
      /sys/class/net/enp0s6/uevent: add
      /sys/kernel/odd/kick: 1
      /sys/kernel/odd/table: a 2
      /sys/kernel/odd/speed: 1000
