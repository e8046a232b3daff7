# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: nic-interrupts-on-one-cpu
tunings:
  - name: All of a NIC's interrupts on one CPU
    harm: high
    why: https://docs.kernel.org/6.12/networking/scaling.html
    effect: >-
      The kernel's documentation says to spread receive interrupts between CPUs, as a good part of each packet's work is
      done there. It gives no figure.
    tradeoff: The other CPUs of the NIC's node are interrupted too, unless they are isolated.
    when:
      - (facts.cpus or 1) > 1
      - facts.multiqueue_nics
    optional: true
    bad_values: "<8192"   # one CPU's number, and not a list
    ethtool:
      - match: {name: "{{ facts.multiqueue_nics }}"}
        steering: {irqs: numa-local}
