# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: ena-reserved-memory
tunings:
  - name: Too little reserved memory for ENA's packet buffers
    harm: low
    why: https://github.com/amzn/amzn-drivers/blob/master/kernel/linux/ena/ENA_Linux_Best_Practices.rst
    effect: >-
      Amazon recommends reserving 1 to 3% of memory to sustain a high rate of buffer allocations, and gives no figure.
    tradeoff: Programs and caches get that much less memory.
    when:
      - facts.virt != "container"
      - facts.nics | selectattr("driver", "eq", "ena") | list
      - (facts.memory_bytes or 0) >= 8 * 1024 ** 3
    optional: true
    # The kernel's own default is under 1% too. With this much memory it is over 8 MiB, so only a lowered value counts.
    bad_values: "<8192"
    sysctl: {vm.min_free_kbytes: {at_least: "{{ facts.memory_bytes // 102400 }}"}}
