# The cases of the conformance test and the fault test. tests/hosts/lab/cases.rs describes the keys.
# A fleet host has no systemd, so systemctl and the daemon are stand-ins.
cases:
  - name: take_over
    tuning: {take_over: [tuned]}
    stored_as: take_over
    furnish: add_service tuned
    read: if grep -qsx tuned /proc/[0-9]*/comm; then echo running; else echo stopped; fi
    expected: stopped
    drift: rm -f /run/systemd/system/tuned.service; systemctl start-anyway tuned.service
    diff: tuned
