# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: zfs-init-on-alloc
tunings:
  - name: Memory zeroed on every allocation under ZFS
    harm: high
    why: https://github.com/delphix/delphix-platform/pull/200
    effect: >-
      Delphix measured a loss of about 40% in an uncached `zfs send` on Linux 5.3, as ZFS allocates pages for every disk
      access.
    tradeoff: >-
      New memory keeps its old contents, so a kernel bug can leak them. Later versions of ZFS may lose less, so measure
      first.
    when:
      - facts.virt != "container"
      - '"zfs" in (facts.modules or [])'
      - facts.next_kernel is version("5.3", ">=")
    optional: true
    kconfig: {INIT_ON_ALLOC_DEFAULT_ON: n}
