# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: cpu-boost-off
tunings:
  - name: Turbo frequencies turned off
    harm: medium
    why: https://docs.kernel.org/6.12/admin-guide/pm/cpufreq.html#frequency-boost-support
    effect: >-
      The kernel's documentation says that boost lets cores run above their sustainable frequency and suits many
      workloads. It gives no figure.
    tradeoff: >-
      More power, and less repeatable timings. Where the firmware has turned boost off, only the firmware can turn it
      on.
    when:
      - facts.virt is none
      - facts.cpufreq_driver is not none
    optional: true
    cpu: {boost: on}
