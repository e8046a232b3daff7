# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: debug-slab
tunings:
  - name: Slab debugging left on
    harm: medium
    why: https://docs.kernel.org/6.12/mm/slub.html
    effect: >-
      The kernel's documentation says that it weighs on the whole system's performance unless it is kept to a few
      caches. It gives no figure.
    tradeoff: Corruption of slab objects is no longer caught. A hardening policy may require the poisoning.
    when:
      - facts.virt != "container"
      - facts.kconfig is none or facts.kconfig.SLUB_DEBUG_ON == "n"
    optional: true
    # Up to seven flags with no `,` and list of caches after them, or all caches but some. A value of `-` turns it off.
    bad_values:
      - ""
      - "[!,-]"
      - "[!,-][!,]"
      - "[!,-][!,][!,]"
      - "[!,-][!,][!,][!,]"
      - "[!,-][!,][!,][!,][!,]"
      - "[!,-][!,][!,][!,][!,][!,]"
      - "[!,-][!,][!,][!,][!,][!,][!,]"
      - "[!,-]*;-,*"
    cmdline: {absent: [slub_debug, slab_debug]}

  - name: Kernel built with slab debugging on
    harm: medium
    why: https://docs.kernel.org/6.12/mm/slub.html
    effect: >-
      The kernel's documentation says that it weighs on the whole system's performance unless it is kept to a few
      caches. It gives no figure.
    tradeoff: Corruption of slab objects is no longer caught. A hardening policy may require the poisoning.
    when:
      - facts.virt != "container"
      - facts.kconfig is not none and facts.kconfig.SLUB_DEBUG_ON == "y"
    optional: true
    cmdline: slub_debug=-
