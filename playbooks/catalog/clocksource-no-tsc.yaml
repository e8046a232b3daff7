# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: clocksource-no-tsc
tunings:
  - name: The kernel has given up on the TSC
    harm: high
    why: https://git.kernel.org/pub/scm/linux/kernel/git/stable/linux.git/tree/arch/x86/kernel/hpet.c?h=v6.12.122
    effect: >-
      The driver's source calls reading the HPET very slow, and warns of a dramatic slowdown when many CPUs do so at
      once.
    tradeoff: Forcing a TSC that really drifts makes time jump between CPUs.
    advice: >-
      Look for `tsc` in the kernel's log, and for `tsc=unstable` or `notsc` on its command line. Then update the
      firmware and reboot.
    when:
      - facts.arch == "x86_64"
      - facts.virt is none
      - facts.clocksources is not none and not facts.clocksources | intersect(["tsc", "xen"])
