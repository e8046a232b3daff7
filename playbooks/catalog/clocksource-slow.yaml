# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: clocksource-slow
tunings:
  - name: A slow clock although a fast one is offered
    harm: high
    why: https://git.kernel.org/pub/scm/linux/kernel/git/stable/linux.git/tree/arch/x86/kernel/hpet.c?h=v6.12.122
    effect: >-
      The driver's source calls reading the HPET very slow, and warns of a dramatic slowdown when many CPUs do so at
      once. The ACPI timer is rated lower still, and jiffies, which advance only once a tick, lowest of all.
    tradeoff: The slow clock may have been chosen because this machine's TSC drifts.
    when:
      - facts.arch == "x86_64"
      - facts.virt != "container"
      - (facts.clocksources or []) | intersect(["tsc", "kvm-clock", "hyperv_clocksource_tsc_page"])
    optional: true
    bad_values: [hpet, acpi_pm, jiffies, refined-jiffies]
    sysfs:
      /sys/devices/system/clocksource/clocksource0/current_clocksource: >-
        {{ ['kvm-clock', 'hyperv_clocksource_tsc_page', 'tsc'] | select('in', facts.clocksources) | first }}
