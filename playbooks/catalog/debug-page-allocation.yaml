# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: debug-page-allocation
tunings:
  - name: Page allocator debugging left on
    harm: high
    why: https://git.kernel.org/pub/scm/linux/kernel/git/stable/linux.git/tree/mm/Kconfig.debug?h=v6.12.122
    effect: The option's help warns of a large slowdown, as each freed page is unmapped. It gives no figure.
    tradeoff: Use of a freed page is no longer caught when it happens.
    when:
      - facts.virt != "container"
      - facts.next_kernel != facts.kernel or (facts.kconfig is not none and facts.kconfig.DEBUG_PAGEALLOC == "y")
    optional: true
    kconfig: {DEBUG_PAGEALLOC_ENABLE_DEFAULT: n}
