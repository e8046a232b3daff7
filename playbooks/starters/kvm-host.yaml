# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: kvm-host
vars:
  # halt_poll_ns: 200000 # without it, each architecture keeps its own default
  gigabyte_pages_per_node: 0 # for guests that are set up to use them
  device_assignment: false # true to give PCI devices to guests
tunings:
  - name: Back guests with huge pages
    why: https://docs.kernel.org/admin-guide/mm/transhuge.html
    tradeoff: A guest that touches its memory sparsely takes more of the host's.
    optional: true
    memory: {thp: always}

  - name: Reserved pages on each NUMA node
    why: https://docs.kernel.org/admin-guide/mm/hugetlbpage.html
    tradeoff: Nothing else can use this memory, and a host that has run for long may not find it unbroken.
    when: gigabyte_pages_per_node | int > 0
    memory:
      hugepages: {size: 1GiB, count: {at_least: "{{ gigabyte_pages_per_node }}"}, node: each}

  - name: Poll before a halted vCPU sleeps
    why: https://docs.kernel.org/virt/kvm/halt-polling.html
    tradeoff: A guest that wakes more often than this keeps a host CPU fully busy.
    when: [halt_poll_ns is defined, facts.kvm_host]
    optional: true
    idle:
      kvm: {halt_poll_ns: "{{ halt_poll_ns }}"}

  - name: Intel's IOMMU, for devices that guests are given
    why: https://docs.kernel.org/driver-api/vfio.html
    tradeoff: The host's own drivers have their DMA translated too, which costs a fast NIC some throughput.
    when: [device_assignment | bool, facts.cpu_vendor == "intel"]
    cmdline: intel_iommu=on

  - name: The driver that hands a device to a guest
    why: https://docs.kernel.org/driver-api/vfio.html
    tradeoff: None until a device is bound to it.
    when: device_assignment | bool
    modules_load: [vfio-pci]

  - name: Full speed at all times
    why: https://docs.kernel.org/admin-guide/pm/cpufreq.html#performance
    tradeoff: More power and heat under a light load.
    optional: true
    cpu: {governor: performance}
