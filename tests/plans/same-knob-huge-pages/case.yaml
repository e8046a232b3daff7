# vm.nr_hugepages is the pool of the default size: it has the guard of `memory.hugepages`, and conflicts with it.
every_host:
  files:
    /proc/meminfo: |
      MemTotal: 8388608 kB
      MemAvailable: 6291456 kB
      Hugepagesize: 2048 kB
    /sys/kernel/mm/hugepages/hugepages-1048576kB/nr_hugepages: 0
hosts: {section-too-many: {}, sysctl-too-many: {}, disagree: {}, agree: {}, other-size: {}}
