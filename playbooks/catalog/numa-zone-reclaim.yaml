# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: numa-zone-reclaim
tunings:
  - name: Keep the page cache on NUMA hosts
    harm: medium
    why: https://docs.kernel.org/admin-guide/sysctl/vm.html#zone-reclaim-mode
    effect: >-
      The kernel's documentation says to leave zone reclaim off for workloads that gain from cached data, and
      gives no figure.
    tradeoff: A workload that is partitioned by node may get remote memory where reclaim would have kept it local.
    when:
      - facts.virt != "container"
      - (facts.numa_nodes or 1) > 1
    optional: true
    sysctl: {vm.zone_reclaim_mode: 0}
