# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: debug-kernel
tunings:
  - name: Kernel built with the address sanitizer
    harm: high
    why: https://git.kernel.org/pub/scm/linux/kernel/git/stable/linux.git/tree/lib/Kconfig.kasan?h=v6.12.122
    effect: The option's help gives a slowdown of about three times, and an eighth of memory taken at boot.
    tradeoff: Bad memory accesses in the kernel are no longer reported.
    advice: Boot your distribution's ordinary kernel in place of its debug kernel.
    when:
      - facts.virt != "container"
      - facts.kconfig is not none and facts.kconfig.KASAN_GENERIC == "y"

  - name: Kernel built with the lock validator
    harm: medium
    why: https://docs.kernel.org/6.12/locking/lockdep-design.html#performance
    effect: >-
      It tracks every lock that is taken. The kernel's documentation calls its checks massive, and gives no figure.
    tradeoff: Possible deadlocks in the kernel are no longer reported.
    advice: Boot your distribution's ordinary kernel in place of its debug kernel.
    when:
      - facts.virt != "container"
      - facts.kconfig is not none and facts.kconfig.PROVE_LOCKING == "y"
