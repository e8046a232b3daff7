# Writing vm.dirty_bytes zeroes vm.dirty_ratio, and the reverse: in a playbook, and at boot.
hosts:
  alone: {}
  both-wanted: {}
  other-set-later:
    files: {/etc/sysctl.d/zzz.conf: vm.dirty_ratio = 40}
