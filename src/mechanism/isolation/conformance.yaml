# The cases of the conformance test and the fault test. tests/hosts/lab/cases.rs describes the keys.
# The host's threads are real. Its CPUs, interrupts and workqueues are plain files.
cases:
  - name: isolation
    tuning: {isolation: {cpus: 1}}
    stored_as: boot file housekeeping
    needs_reboot: true
    is_partly_live: true
    furnish: |
      add_cpus 2
      config=/boot/config-$(uname -r)
      printf 'CONFIG_%s=y\n' SMP CPU_ISOLATION NO_HZ_FULL RCU_NOCB_CPU >>"$config"
      [ ! -e /proc/config.gz ] || gzip <"$config" | cover /proc/config.gz
      hide /proc/irq
      hide /sys/devices/virtual/workqueue
      put 00000003 /proc/irq/default_smp_affinity /sys/devices/virtual/workqueue/cpumask
      put 0-1 /proc/irq/20/smp_affinity_list
      put 1 /proc/irq/21/smp_affinity_list
      pin_all 0-1
    read: |
      echo $(cat /proc/irq/default_smp_affinity /proc/irq/2?/smp_affinity_list /sys/devices/virtual/workqueue/cpumask) \
          $(taskset -pc 1 | cut -d : -f 2)
    expected: 00000001 0 0 00000001 0
    drift: |
      rm -rf /run/kerntune/housekeeping
      put 00000003 /proc/irq/default_smp_affinity /sys/devices/virtual/workqueue/cpumask
      put 0-1 /proc/irq/20/smp_affinity_list
      put 1 /proc/irq/21/smp_affinity_list
      pin_all 0-1
    diff: CPUs of interrupts

  - name: some CPUs
    tuning: {idle: {cpus: 1-2, states: {C6: off}}}
    stored_as: on_cpus
    repeats_a_step: true
    furnish: |
      add_cpus 4
      for cpu in /sys/devices/system/cpu/cpu?; do
          put C6 $cpu/cpuidle/state1/name
          put 0 $cpu/cpuidle/state1/disable
      done
    read: cat /sys/devices/system/cpu/cpu?/cpuidle/state1/disable | xargs
    expected: 0 1 1 0
    drift: put 0 /sys/devices/system/cpu/cpu?/cpuidle/state1/disable
    diff: state C6
