# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: amd-zen-idle-wait
tunings:
  - name: Needless wait on leaving idle states on AMD Zen
    harm: medium
    why: https://git.kernel.org/linus/e400ad8b7e6a1b9102123c6240289a811501f7d9
    effect: >-
      AMD reported that the wait takes thousands of cycles and counts as idle time, which draws the governor to deeper
      states and slows workloads that often switch between busy and idle.
    tradeoff: A new kernel needs a reboot.
    advice: Upgrade to Linux 5.10.167, 5.15.92, 6.0 or later.
    when:
      - facts.cpu_vendor == "amd"
      - facts.cpu_family >= 23
      - facts.virt is none
      - >-
        facts.stable_kernel is version("5.10.167", "<")
        or (facts.stable_kernel is version("5.11", ">=") and facts.stable_kernel is version("5.15.92", "<"))
        or (facts.stable_kernel is version("5.16", ">=") and facts.stable_kernel is version("5.19", "<"))
      - facts.backports != "unknown"
