# An MTU is a link reset, in batches, however it is spelt. An older snapshot's gaps are noted, and block nothing.
commands:
  - plan playbook.yaml --snapshots hosts --detailed-exitcode
  - plan sysfs.yaml --snapshots hosts --detailed-exitcode
  - plan both.yaml --snapshots hosts -l w1
  - validate by-name.yaml
hosts:
  w1:
    files:
      /etc/systemd/network/10-igb.link: |
        [Match]
        Driver=igb
        [Link]
        MTUBytes=4K
  w2: {base: w1}
  w3: {base: w1}
