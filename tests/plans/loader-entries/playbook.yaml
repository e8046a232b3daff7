name: site
tunings:
  - {name: No SMT, cmdline: nosmt}
