name: site
tunings:
  - {name: Backlog, sysctl: {net.core.somaxconn: 5}}
