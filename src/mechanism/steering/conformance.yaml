# The cases of the conformance test and the fault test. tests/hosts/lab/cases.rs describes the keys.
# A real mask is as wide as the machine has CPUs, so its leading zeros are dropped.
cases:
  - name: rps
    tuning: {ethtool: [{match: {name: rps0}, steering: {rps: 0}}]}
    stored_as: steering
    furnish: add_veth rps0 2
    read: sed 's/^[0,]*\(.\)/\1/' /sys/class/net/rps0/queues/rx-*/rps_cpus | xargs
    expected: 1 1
    drift: put 0 /sys/class/net/rps0/queues/rx-*/rps_cpus
    diff: rps_cpus

  - name: xps
    tuning: {ethtool: [{match: {name: xps0}, steering: {xps: 0}}]}
    stored_as: steering
    repeats_a_step: true
    furnish: add_veth xps0 2
    read: sed 's/^[0,]*\(.\)/\1/' /sys/class/net/xps0/queues/tx-*/xps_cpus | xargs
    expected: 1 1
    drift: put 0 /sys/class/net/xps0/queues/tx-*/xps_cpus
    diff: steering xps

  - name: irqs
    tuning: {ethtool: [{match: {name: irqs0}, steering: {irqs: "4,6"}}]}
    stored_as: steering
    repeats_a_step: true
    furnish: |
      add_plain_nic irqs0
      hide /proc/irq
      echo 0-7 | cover /sys/devices/system/cpu/online
      for irq in 40 41 42; do
          put msix /sys/class/net/irqs0/device/msi_irqs/$irq
          put 0-7 /proc/irq/$irq/smp_affinity_list
      done
    read: cat /proc/irq/*/smp_affinity_list | xargs
    expected: 4 6 4
    drift: put 0-7 /proc/irq/*/smp_affinity_list
    diff: steering irqs
