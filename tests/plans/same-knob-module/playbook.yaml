name: site
tunings:
  - {name: Modules, hosts: modules, modules: {nvme: {poll_queues: 2}}}
  - {name: Sysfs, hosts: sysfs, sysfs: {/sys/module/nvme/parameters/poll_queues: 2}}
