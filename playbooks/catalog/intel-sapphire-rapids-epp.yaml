# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: intel-sapphire-rapids-epp
tunings:
  - name: Slow default energy preference on Sapphire Rapids
    harm: high
    why: https://git.kernel.org/linus/60675225ebeecea248035fd3a0efc82ae9038a98
    effect: >-
      Intel reported that `powersave` was more than 25% slower than `performance` on several workloads, and about 12%
      slower with a preference of 32 or less.
    tradeoff: More power than Linux 6.3 draws, whose own fix is a preference between the two.
    when:
      - facts.virt is none
      - facts.cpufreq_driver == "intel_pstate"
      - facts.cpu_family == 6 and facts.cpu_model == 0x8f
      - facts.kernel is version("6.3", "<")
      # The fix came outside the stable series, and the preference has the same name with it as without.
      - facts.backports == "none"
    optional: true
    bad_values: balance_performance
    cpu: {energy_preference: performance}
