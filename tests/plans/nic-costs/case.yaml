# Which NIC settings reset the link. That depends on the driver.
hosts: {web: {}}
