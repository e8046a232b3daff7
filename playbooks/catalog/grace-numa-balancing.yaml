# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: grace-numa-balancing
tunings:
  - name: No automatic NUMA balancing on NVIDIA Grace
    harm: low
    why: https://github.com/NVIDIA/grace-cpu-benchmarking-guide/blob/main/src/platform/index.md
    effect: NVIDIA recommends turning it off for performance, and gives no figure.
    tradeoff: The memory of a process that is not pinned no longer follows it to another node.
    when:
      - facts.soc_id == "jep106:036b:0241"
      - facts.virt is none
      - (facts.numa_nodes or 1) > 1
    optional: true
    sysctl: {kernel.numa_balancing: 0}
