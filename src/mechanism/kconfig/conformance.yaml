# The cases of the conformance test and the fault test. tests/hosts/lab/cases.rs describes the keys.
cases:
  # The twins run one build, so `diff` and `capture` see the option's equivalent. The ledger keeps that too.
  - name: option
    tuning: {kconfig: {INIT_ON_ALLOC_DEFAULT_ON: n}}
    stored_as: boot
    needs_reboot: true
    furnish: |
      # The fault test also gives this host preempt= and psi=, which need the last two options.
      config=/boot/config-$(uname -r)
      printf 'CONFIG_%s=y\n' INIT_ON_ALLOC_DEFAULT_ON PREEMPT_DYNAMIC PSI >"$config"
      [ ! -e /proc/config.gz ] || gzip <"$config" | cover /proc/config.gz
    read: grep -o 'init_on_alloc=[01]' /proc/cmdline || echo unset
    expected: init_on_alloc=0
    drift: put "$(sed 's/ init_on_alloc=0//' /proc/cmdline)" /proc/cmdline
    diff: init_on_alloc
