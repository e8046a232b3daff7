# NICs are selected by name, driver, PCI id, PCI address and MAC address. A rule with no match waits, and
# the plan suggests a similar driver or name.
hosts: {web: {}}
