# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: throughput-100g
vars:
  fast_nic_drivers: [mlx5_core, ice, bnxt_en]
  socket_buffer_bytes: 268435456 # twice the bytes in flight at 100 Gbit/s and 10 ms
  fast_nic_qdisc: fq # false keeps the NIC's own
  # A change of these two resets the link, so each waits to be asked for.
  # rx_ring_entries: max
  # nic_channels: max
tunings:
  - name: Let one TCP stream fill the link
    why: https://docs.kernel.org/networking/ip-sysctl.html#tcp-variables
    tradeoff: Each busy socket may hold this much memory, which is too much for a host with thousands.
    sysctl:
      net.ipv4.tcp_rmem: {at_least: "4096 4096 {{ socket_buffer_bytes }}"}
      net.ipv4.tcp_wmem: {at_least: "4096 4096 {{ socket_buffer_bytes }}"}

  - name: The same room for programs that size their own buffers
    why: https://docs.kernel.org/admin-guide/sysctl/net.html#rmem-max
    tradeoff: Any user may ask for this much memory for each socket.
    optional: true # a container cannot set these
    sysctl:
      net.core.rmem_max: {at_least: "{{ socket_buffer_bytes }}"}
      net.core.wmem_max: {at_least: "{{ socket_buffer_bytes }}"}

  - name: Full speed at all times
    why: https://docs.kernel.org/admin-guide/pm/cpufreq.html#performance
    tradeoff: More power and heat under a light load.
    optional: true
    cpu: {governor: performance}

  - name: Pace each stream, so that its bursts do not overflow a switch
    why: https://man7.org/linux/man-pages/man8/tc-fq.8.html
    tradeoff: It replaces a shaper such as tbf. A flow may queue only 100 packets, which suits TCP and not a router.
    when: fast_nic_qdisc | string | lower not in ["false", "no", "off", "none", ""]
    optional: true
    link:
      - match: {driver: "{{ fast_nic_drivers }}"}
        qdisc: "{{ fast_nic_qdisc }}"

  - name: Receive rings that hold a burst
    why: https://docs.kernel.org/networking/device_drivers/ethernet/intel/ice.html#rx-descriptor-ring-size
    tradeoff: Each queue takes more memory and cache, and a full ring delays its packets for longer.
    when: rx_ring_entries is defined
    ethtool:
      - match: {driver: "{{ fast_nic_drivers }}"}
        rings: {rx: "{{ rx_ring_entries }}"}

  - name: Enough queues to spread the streams over the CPUs
    why: https://docs.kernel.org/networking/scaling.html#rss-configuration
    tradeoff: Each queue takes memory, and more queues bring more interrupts.
    when: nic_channels is defined
    ethtool:
      - match: {driver: "{{ fast_nic_drivers }}"}
        channels: {combined: "{{ nic_channels }}"}

  - name: Interrupts on the NIC's own NUMA node
    why: https://docs.kernel.org/networking/scaling.html#rss-irq-configuration
    tradeoff: That node's CPUs take all the load, so run the program there too.
    when: (facts.numa_nodes or 1) > 1
    optional: true
    ethtool:
      - match: {driver: "{{ fast_nic_drivers }}"}
        steering: {irqs: numa-local}
