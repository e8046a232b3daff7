# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: debug-kmemleak
tunings:
  - name: Memory leak detector running
    harm: medium
    why: https://docs.kernel.org/6.12/dev-tools/kmemleak.html#limitations-and-drawbacks
    effect: The kernel's documentation names slower allocation and freeing as its main drawback, and gives no figure.
    tradeoff: Leaks in the kernel are no longer found.
    when:
      - facts.virt != "container"
      - facts.kconfig is not none and facts.kconfig.DEBUG_KMEMLEAK == "y"
      - facts.kconfig.DEBUG_KMEMLEAK_DEFAULT_OFF == "n"
    optional: true
    cmdline: kmemleak=off

  - name: Memory leak detector turned on at boot
    harm: medium
    why: https://docs.kernel.org/6.12/dev-tools/kmemleak.html#limitations-and-drawbacks
    effect: The kernel's documentation names slower allocation and freeing as its main drawback, and gives no figure.
    tradeoff: Leaks in the kernel are no longer found.
    when:
      - facts.virt != "container"
      - facts.kconfig is not none and facts.kconfig.DEBUG_KMEMLEAK_DEFAULT_OFF == "y"
    optional: true
    cmdline: {absent: [kmemleak=on]}
