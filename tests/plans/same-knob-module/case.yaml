# A parameter that the driver reads only when it sets a device up costs a reboot, also when it is spelt as a file.
every_host:
  names: [/sys/module/nvme, /sys/module/nvme/initstate]
  files: {/sys/module/nvme/parameters/poll_queues: 0}
hosts: {modules: {}, sysfs: {}}
