# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: debug-page-poison
tunings:
  - name: Freed pages filled with a pattern
    harm: medium
    why: https://git.kernel.org/pub/scm/linux/kernel/git/stable/linux.git/tree/mm/Kconfig.debug?h=v6.12.122
    effect: >-
      Each page is filled when it is freed and checked when it is allocated. The option's help warns of a cost, and
      gives no figure.
    tradeoff: Freed pages keep their contents. A hardening policy may require the poisoning.
    when:
      - facts.virt != "container"
      - facts.next_kernel != facts.kernel or (facts.kconfig is not none and facts.kconfig.PAGE_POISONING == "y")
    optional: true
    # What the kernel reads as true.
    bad_values: ["[1yYtT]*", "[oO][nN]*"]
    cmdline: {absent: [page_poison]}
