# The cases of the conformance test and the fault test. tests/hosts/lab/cases.rs describes the keys.
cases:
  - name: vfs
    tuning: {link: [{match: {name: vfs0}, vfs: 3}]}
    stored_as: vfs
    furnish: |
      add_pci_device 0000:5e:00.0 8086:10c9 020000 igb 50
      give_nic 0000:5e:00.0 vfs0
      give_sriov 0000:5e:00.0
      set_vfs 0000:5e:00.0 1
    read: cd /sys/class/net/vfs0/device; echo $(cat sriov_numvfs) virtfn*
    expected: 3 virtfn0 virtfn1 virtfn2
    drift: set_vfs 0000:5e:00.0 1
    diff: sriov_numvfs
