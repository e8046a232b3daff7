# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: nvme-scheduler
tunings:
  - name: No I/O scheduler on NVMe drives
    harm: medium
    why: https://docs.kernel.org/6.12/block/bfq-iosched.html
    effect: >-
      BFQ's documentation gives 1.9 us of locked work for each request, and a limit of 400,000 requests a second on a
      laptop's CPU. It gives no loss for mq-deadline or Kyber, which are flagged because Red Hat recommends `none` for NVMe.
    tradeoff: I/O priorities and BFQ's fair shares have no effect without a scheduler.
    # Virtual drives may have one queue, and a scheduler by default. On older kernels zoned drives need one.
    when:
      - facts.virt is none
      - (facts.cpus or 1) > 1
      - >-
        not (facts.zoned_disks or []) | select("match", "nvme") | list
        or (facts.kernel is version("6.12", ">=") and facts.next_kernel is version("6.12", ">="))
    optional: true
    bad_values: [bfq, mq-deadline, kyber]
    sysfs:
      /sys/block/nvme*/queue/scheduler: none
