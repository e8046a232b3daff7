# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: eevdf-databases
tunings:
  - name: EEVDF scheduling on a MySQL or MariaDB host
    harm: medium
    why: https://lore.kernel.org/all/20241017052000.99200-1-cpru@amazon.com/
    effect: >-
      Amazon reported 12 to 17% less throughput than on Linux 6.5, with MySQL and HammerDB. Of the features that it
      tried, turning these two off helped most.
    tradeoff: >-
      These are the scheduler's debugging switches, and AMD saw many more involuntary context switches without them.
      Measure first.
    when:
      - facts.virt != "container"
      - facts.kernel is version("6.6", ">=")
      - (facts.databases or []) | intersect(["mariadb", "mysql"])
    optional: true
    sysfs: {/sys/kernel/debug/sched/features: NO_PLACE_LAG NO_RUN_TO_PARITY}
