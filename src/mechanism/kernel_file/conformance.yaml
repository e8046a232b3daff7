# The cases of the conformance test and the fault test. tests/hosts/lab/cases.rs describes the keys.
cases:
  - name: sysctl
    tuning: {sysctl: {net.ipv4.ip_default_ttl: 80}}
    stored_as: sysctl
    read: cat /proc/sys/net/ipv4/ip_default_ttl
    expected: 80
    drift: put 64 /proc/sys/net/ipv4/ip_default_ttl
    diff: net.ipv4.ip_default_ttl

  - name: sysfs
    tuning: {sysfs: {/sys/kernel/mm/ksm/pages_to_scan: 500}}
    stored_as: file
    furnish: |
      hide /sys/kernel/mm
      put 100 /sys/kernel/mm/ksm/pages_to_scan
    read: cat /sys/kernel/mm/ksm/pages_to_scan
    expected: 500
    drift: put 100 /sys/kernel/mm/ksm/pages_to_scan
    diff: ksm/pages_to_scan

  - name: modules
    tuning: {modules: {nvme_core: {max_retries: 60}}}
    stored_as: module
    furnish: |
      hide /sys/module
      put live /sys/module/nvme_core/initstate
      put 30 /sys/module/nvme_core/parameters/max_retries
    read: cat /sys/module/nvme_core/parameters/max_retries
    expected: 60
    drift: put 30 /sys/module/nvme_core/parameters/max_retries
    diff: max_retries
