# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: init-on-free
tunings:
  - name: Memory zeroed on every free
    harm: low
    why: https://git.kernel.org/pub/scm/linux/kernel/git/stable/linux.git/tree/security/Kconfig.hardening?h=v6.12.122
    effect: The option's help gives a cost of 3 to 5% in most cases, and of up to 8% in synthetic ones.
    tradeoff: Freed memory keeps its contents, so a kernel bug can leak more. A hardening policy may require it.
    when:
      - facts.virt != "container"
      - facts.next_kernel is version("5.3", ">=")
    optional: true
    kconfig: {INIT_ON_FREE_DEFAULT_ON: n}
