name: site
tunings:
  - name: Jumbo frames
    hosts: "!other-files"
    sysctl: {net.core.somaxconn: 777}
    expect:
      - {file: /sys/class/net/enp*/mtu, except: ["*/enp0s6/*"], equals: 9000}
  - name: Other files
    hosts: other-files
    expect:
      - {file: /sys/kernel/mm/transparent_hugepage/enabled, equals: always}
      - {file: /sys/class/net/wl*/mtu, equals: 9000, if_present: true}
      - {file: /sys/class/net/ib*/mtu, equals: 9000}
      # The contents of a file outside /sys and /proc/sys are not printed.
      - {file: /etc/os-release, equals: fedora}
