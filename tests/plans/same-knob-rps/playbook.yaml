name: site
tunings:
  - {name: A, hosts: "!owned-as-steering", ethtool: {match: {name: enp0s4}, steering: {rps: 0}}}
  - {name: B, hosts: "disagree,owned-as-steering", sysfs: {/sys/class/net/enp0s4/queues/rx-1/rps_cpus: 2}}
  - {name: B, hosts: agree, sysfs: {/sys/class/net/enp0s4/queues/rx-1/rps_cpus: 1}}
  - {name: B, hosts: other-nic, sysfs: {/sys/class/net/enp0s3/queues/rx-0/rps_cpus: 2}}
