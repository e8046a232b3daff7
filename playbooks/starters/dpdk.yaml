# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: dpdk
vars:
  # isolated_cpus: 2-7 # without it, all but housekeeping_cores_per_node are isolated
  housekeeping_cores_per_node: 1
  huge_page_size: 2MiB
  huge_pages_per_node: 1024
  idle_latency_us: 5 # keeps C1 on most x86 servers
  vfio: true # false for a bifurcated driver such as mlx5, or for low latency without DPDK
  vfio_devices: [] # PCI addresses; list them once the host has booted with its IOMMU on
tunings:
  - name: Keep the kernel and the services off the listed CPUs
    why: https://doc.dpdk.org/guides/linux_gsg/enable_func.html
    tradeoff: Everything else shares the other CPUs. Pin each thread, since nothing spreads them over the isolated ones.
    when: isolated_cpus is defined
    isolation: {cpus: "{{ isolated_cpus | cpu_list }}", no_load_balancing: true}

  - name: Keep the kernel and the services on a few cores of each node
    why: https://doc.dpdk.org/guides/linux_gsg/enable_func.html
    tradeoff: Everything else shares those cores. Pin each thread, since nothing spreads them over the isolated ones.
    when: isolated_cpus is undefined
    isolation: {housekeeping_cores_per_node: "{{ housekeeping_cores_per_node }}", no_load_balancing: true}

  - name: Isolated CPUs run at full speed
    why: https://docs.kernel.org/admin-guide/pm/cpufreq.html#performance
    tradeoff: More power and heat under a light load.
    optional: true
    cpu: {cpus: isolated, governor: performance}

  - name: Isolated CPUs wake quickly
    why: https://docs.kernel.org/admin-guide/pm/cpuidle.html
    tradeoff: They draw more power while idle, and leave less room for boost.
    optional: true
    idle: {cpus: isolated, max_latency_us: "{{ idle_latency_us }}"}

  - name: Huge pages on each NUMA node, for packet buffers
    why: https://doc.dpdk.org/guides/linux_gsg/sys_reqs.html#use-of-hugepages-in-the-linux-environment
    tradeoff: Nothing else can use this memory.
    when: huge_pages_per_node | int > 0
    memory:
      hugepages: {size: "{{ huge_page_size }}", count: {at_least: "{{ huge_pages_per_node }}"}, node: each}

  - name: No page faults for NUMA sampling
    why: https://docs.kernel.org/admin-guide/sysctl/kernel.html#numa-balancing
    tradeoff: Memory no longer follows its threads, so bind both to a node.
    when: (facts.numa_nodes or 1) > 1
    optional: true
    sysctl: {kernel.numa_balancing: 0}

  - name: Intel's IOMMU, which VFIO needs
    why: https://doc.dpdk.org/guides/linux_gsg/enable_func.html
    tradeoff: The kernel's own drivers have their DMA translated too, which costs a fast NIC some throughput.
    when: [vfio | bool, facts.cpu_vendor == "intel"]
    cmdline: intel_iommu=on

  - name: The driver that hands a device to a program
    why: https://doc.dpdk.org/guides/linux_gsg/linux_drivers.html#vfio
    tradeoff: None until a device is bound to it.
    when: vfio | bool
    modules_load: [vfio-pci]

  - name: Hand the devices over
    why: https://doc.dpdk.org/guides/linux_gsg/linux_drivers.html#binding-and-unbinding-network-ports-to-from-the-kernel-modules
    tradeoff: Their interfaces vanish from the kernel.
    when: [vfio | bool, vfio_devices | length > 0]
    pci:
      - {match: {pci_address: "{{ vfio_devices }}"}, driver: vfio-pci}
