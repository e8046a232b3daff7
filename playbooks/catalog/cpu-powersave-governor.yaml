# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: cpu-powersave-governor
tunings:
  - name: CPUs held at their lowest frequency
    harm: high
    why: https://docs.kernel.org/6.12/admin-guide/pm/cpufreq.html#powersave
    effect: The kernel's documentation says that the generic `powersave` governor always asks for the lowest frequency.
    tradeoff: The `performance` governor draws more power. `schedutil` or `ondemand` would follow the load.
    # Under these two drivers `powersave` is another algorithm, which follows the load.
    when:
      - facts.virt != "container"
      - facts.cpufreq_driver not in [none, "intel_pstate", "amd-pstate-epp"]
    optional: true
    bad_values: powersave
    cpu: {governor: performance}
