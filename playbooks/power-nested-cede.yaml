# yaml-language-server: $schema=../schemas/playbook.schema.json
name: power-nested-cede
vars:
  # Set to true on the guests that are to have the workaround.
  power_cede_workaround: false
  # The kernel release of the partition that runs a guest. A release without the fault retires the workaround.
  power_hypervisor_kernel: ""
tunings:
  - name: Fixed kernel for KVM in a PowerVM partition
    harm: high
    why: https://git.kernel.org/linus/7be6ce7043b4cf293c8826a48fd9f56931cef2cf
    effect: >-
      IBM reported that its guests ran pgbench at 181,761 transactions a second with CEDE and 315,015 without.
      The fix's own benchmark shows 70% fewer guest exits and 5% more throughput.
    tradeoff: A new kernel needs a reboot of the partition, and so of its guests.
    advice: >-
      Upgrade this partition to Linux 6.9.4 or later, unless your distribution has backported commit
      7be6ce7043b4. The fault is in the host's kernel, not in the guests'.
    when:
      - facts.virt == "powervm" and facts.kvm_host
      - facts.kernel is version("6.8", ">=") and facts.kernel is version("6.9.4", "<")
      - facts.backports != "unknown"

  - name: No CEDE in guests until their host is fixed
    why: https://git.kernel.org/linus/7be6ce7043b4cf293c8826a48fd9f56931cef2cf
    effect: IBM reported 315,015 pgbench transactions a second against 181,761, and 3,570 against 2,341 in DayTrader7.
    tradeoff: An idle guest spins, and burns CPU time that others share. IBM does not accept this as the fix.
    when: >-
      power_cede_workaround | bool and facts.arch in ["ppc64le", "ppc64"] and facts.virt in ["kvm", "qemu"]
      and (not power_hypervisor_kernel
      or (power_hypervisor_kernel is version("6.8", ">=") and power_hypervisor_kernel is version("6.9.4", "<")))
    idle:
      states: {"*cede": off}
    expect:
      - {file: /sys/devices/system/cpu/cpuidle/current_driver, equals: pseries_idle}
    harm: high
