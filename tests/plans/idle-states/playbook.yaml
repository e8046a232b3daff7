name: site
tunings:
  - name: Shallow
    hosts: "!refused"
    idle:
      max_latency_us: 70
      states: {c2: off}
      governor: ladder
  - name: Refused
    hosts: refused
    idle:
      states: {nothing: off}
      governor: teo
