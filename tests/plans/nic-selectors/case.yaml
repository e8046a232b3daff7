# NICs are selected by name, driver, PCI id, PCI address and MAC address. A rule with no match waits.
hosts: {web: {}}
