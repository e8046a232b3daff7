# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: grace-page-size
tunings:
  - name: 64K pages on NVIDIA Grace
    harm: low
    why: https://docs.nvidia.com/grace-perf-tuning-guide/os-settings.html
    effect: NVIDIA recommends 64K pages, for fewer page faults and TLB misses, and gives no figure.
    tradeoff: Small allocations waste more memory, and a transparent huge page grows to 512 MB.
    advice: Install your distribution's 64K kernel, or build one with CONFIG_ARM64_64K_PAGES=y.
    when:
      - facts.soc_id == "jep106:036b:0241"
      - facts.virt is none
      - facts.kconfig is not none and facts.kconfig.ARM64_4K_PAGES == "y"
