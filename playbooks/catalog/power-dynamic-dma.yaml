# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: power-dynamic-dma
tunings:
  - name: Dynamic DMA windows in PowerVM partitions
    harm: medium
    why: https://www.ibm.com/docs/en/linux-on-systems?topic=benefits-enabling-64-bit-huge-dma
    effect: >-
      IBM documents more efficient transfers and lower latency when a window maps all of a partition's memory,
      by an amount that depends on the adapter.
    tradeoff: The parameter works around faulty firmware, so check why it was set. An adapter can then reach all memory.
    when:
      - facts.virt == "powervm"
      - (facts.power_generation or 0) >= 8
    optional: true
    cmdline: {absent: [disable_ddw]}
