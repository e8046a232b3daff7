# What a NIC cannot take blocks the host. So does a NIC that could not be read.
hosts:
  refused: {}
  no-ethtool:
    outputs: {"ethtool -k enp0s6": {status: 127, text: "sh: 1: ethtool: not found"}}
