# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: postgresql-lazy-preemption
tunings:
  - name: PostgreSQL without huge pages on Linux 7.0
    harm: medium
    why: https://documentation.ubuntu.com/release-notes/26.04/
    effect: >-
      Ubuntu's release notes warn of a significant loss of throughput and latency from Linux 7.0, and say that hosts
      which use huge pages are not affected.
    tradeoff: Only programs that ask for huge pages can use the memory that is reserved for them.
    advice: Reserve huge pages for PostgreSQL's shared memory with `memory.hugepages`, and set its `huge_pages` to `on`.
    when:
      - facts.virt != "container"
      - facts.kernel is version("7.0", ">=")
      - '"postgresql" in (facts.databases or [])'
      - facts.hugetlb_bytes == 0
