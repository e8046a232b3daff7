# Another playbook's rule blocks a different value, by the same selector or by one that meets it on this host.
every_host:
  ledger:
    claims:
      other:
        - section: ethtool
          label: gro
          setting: {nic: {selector: {driver: [igb]}, group: features, key: gro, value: "on"}}
        - section: ethtool
          label: lro
          setting: {nic: {selector: {driver: [ice]}, group: features, key: lro, value: "on"}}
        - {section: cmdline, label: mitigations, setting: {boot: {present: mitigations=off}}}
hosts: {web: {}}
