# The cases of the conformance test and the fault test. tests/hosts/lab/cases.rs describes the keys.
cases:
  - name: driver
    tuning: {pci: [{match: {pci_address: "0000:3b:00.1"}, driver: vfio-pci}]}
    stored_as: pci
    furnish: add_pci_device 0000:3b:00.1 8086:1592 020000 ice 40
    read: driver_of 0000:3b:00.1
    expected: vfio-pci vfio-pci
    drift: bind_pci 0000:3b:00.1 ice; put '(null)' /sys/bus/pci/devices/0000:3b:00.1/driver_override
    diff: driver
