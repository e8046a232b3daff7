name: site
tunings:
  - name: Fast
    cpu:
      governor: [ondemand, schedutil, performance]
      boost: off
      smt: off
