# The cases of the conformance test and the fault test. tests/hosts/lab/cases.rs describes the keys.
# A fleet host shares this machine's kernel, so modprobe and /sys/module are stand-ins.
cases:
  - name: load
    tuning: {modules_load: [lab_leaf]}
    stored_as: load
    outlasts_a_rollback: true
    furnish: add_modules lab_root lab_leaf
    read: cd /sys/module; echo lab_*
    expected: lab_leaf lab_root
    drift: rm -rf /sys/module/lab_* /run/kerntune/loaded
    diff: lab_leaf
