# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: intel-emerald-rapids-epp
tunings:
  - name: Slow default energy preference on Emerald Rapids
    harm: high
    why: https://git.kernel.org/linus/64a66f4a3c89b4602ee1e6cd23b28729fc4562b3
    effect: >-
      Canonical reported POV-Ray 32%, a kernel build 29% and OpenSSL 12% faster with a preference of 32 in place of 128.
    tradeoff: More power than Linux 6.11 draws, whose own fix is a preference between the two.
    when:
      - facts.virt is none
      - facts.cpufreq_driver == "intel_pstate"
      - facts.cpu_family == 6 and facts.cpu_model == 0xcf
      - facts.kernel is version("6.11", "<")
      # The fix came outside the stable series, and the preference has the same name with it as without.
      - facts.backports == "none"
    optional: true
    bad_values: balance_performance
    cpu: {energy_preference: performance}
