# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: nic-single-rss-queue
tunings:
  - name: An RSS table that sends every flow to one queue
    harm: high
    why: https://docs.kernel.org/6.12/networking/scaling.html
    effect: >-
      One CPU then handles all of the NIC's receive interrupts. The kernel's documentation gives an even table as the
      default.
    tradeoff: The other queues may be kept for flows that are steered by hand, as for AF_XDP.
    when: facts.multiqueue_nics
    optional: true
    bad_values: 1
    ethtool:
      - match: {name: "{{ facts.multiqueue_nics }}"}
        rss: {queues: all}
