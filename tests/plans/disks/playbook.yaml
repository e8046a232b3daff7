name: site
tunings:
  - name: Selected
    hosts: "selected*"
    disk:
      - {match: {rotational: no}, read_ahead_kb: 16}
      - {match: {rotational: yes, except: sdb}, read_ahead_kb: {at_least: 4096}}
      - {match: {model: [other, "samsung ssd*"]}, scheduler: kyber}
  - name: Refused
    hosts: refused
    disk:
      - {match: {name: dm-0}, scheduler: bfq}
      - {match: {name: sda}, scheduler: noop}
      - {match: {name: sdz}, scheduler: none}
