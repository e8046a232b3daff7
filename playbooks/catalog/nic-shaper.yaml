# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: nic-shaper
tunings:
  - name: A shaper that holds a NIC under 100 Mbit/s
    harm: high
    why: https://man7.org/linux/man-pages/man8/tc-tbf.8.html
    effect: tc's manual says that tbf holds packets back so that its rate is never exceeded.
    tradeoff: The limit may be there on purpose. An include of the entry gives every PCI NIC fq_codel, whatever it has now.
    when:
      - facts.nics | selectattr("pci_address") | list
      # Hosts that shape nothing need no tc.
      - '"sch_tbf" in (facts.modules or []) or (facts.kconfig is not none and facts.kconfig.NET_SCH_TBF == "y")'
    optional: true
    # A rate is shown in the largest unit that keeps it whole, so its digits tell its size.
    bad_values:
      - "*tbf* rate [0-9]Mbit*"
      - "*tbf* rate ?[0-9]Mbit*"
      - "*tbf* rate [0-9]Kbit*"
      - "*tbf* rate ?[0-9]Kbit*"
      - "*tbf* rate ??[0-9]Kbit*"
      - "*tbf* rate ???[0-9]Kbit*"
      - "*tbf* rate ????[0-9]Kbit*"
      - "*tbf* rate [0-9]bit*"
      - "*tbf* rate ?[0-9]bit*"
      - "*tbf* rate ??[0-9]bit*"
      - "*tbf* rate ???[0-9]bit*"
      - "*tbf* rate ????[0-9]bit*"
      - "*tbf* rate ?????[0-9]bit*"
      - "*tbf* rate ??????[0-9]bit*"
      - "*tbf* rate ???????[0-9]bit*"
    link:
      - match: {name: "{{ facts.nics | selectattr('pci_address') | map(attribute='name') | list }}"}
        qdisc: fq_codel
