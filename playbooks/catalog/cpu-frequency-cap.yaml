# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: cpu-frequency-cap
tunings:
  - name: A cap on Intel CPUs' frequency
    harm: medium
    why: https://docs.kernel.org/6.12/admin-guide/pm/intel_pstate.html#global-attributes
    effect: >-
      The driver then uses no P-state above this percentage of the highest. The kernel's documentation gives no figure.
    tradeoff: More power and heat. The cap may be there for a power budget.
    when:
      - facts.virt is none
      - facts.cpufreq_driver in ["intel_pstate", "intel_cpufreq"]
    optional: true
    bad_values: "<80"
    sysfs: {/sys/devices/system/cpu/intel_pstate/max_perf_pct: 100}
