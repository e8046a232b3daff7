name: site
tunings:
  - name: Beyond this host
    optional: "{{ is_optional }}"
    sysctl:
      net.core.somaxcon: 1
      net.core.somaxconn: off
      vm.swappiness: 199
    sysfs:
      /sys/kernel/mm/ksm/full_scans: 999
      /sys/kernel/nothing: 1
    ethtool:
      - {match: {name: eth9}, features: {gro: on}}
      - {match: {name: enp0s6}, features: {lro: on}}
      - {match: {name: lo}, rings: {rx: 512}}
      - {match: {name: enp0s2}, private_flags: {x: on}}
      - {match: {name: enp0s6}, channels: {combined: 99999}}
      - {match: {name: "enp0s[26]"}, rings: {tx: 512}}
    idle: {states: {nothing: off}}
    cmdline: psi=1
    kconfig: {HZ: 123}
  - {name: Possible, sysctl: {net.ipv4.tcp_fin_timeout: 9}}
  - {name: Required, hosts: also-required, sysctl: {vm.swappiness: 199}}
