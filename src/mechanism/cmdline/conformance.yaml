# The cases of the conformance test and the fault test. tests/hosts/lab/cases.rs describes the keys.
cases:
  - name: parameter
    tuning: {cmdline: preempt=full}
    stored_as: boot
    needs_reboot: true
    read: grep -o 'preempt=[a-z]*' /proc/cmdline || echo unset
    expected: preempt=full
    drift: put "$(sed 's/ preempt=full//' /proc/cmdline)" /proc/cmdline
    diff: preempt
