# The cases of the conformance test and the fault test. tests/hosts/lab/cases.rs describes the keys.
cases:
  - name: features
    tuning: {ethtool: [{match: {name: eth0}, features: {tso: off}}]}
    stored_as: nic
    read: ethtool -k eth0 | grep -E '(tcp-segmentation-offload|tx-tcp6-segmentation):' | cut -d ' ' -f 2 | xargs
    expected: off off
    drift: ethtool -K eth0 tso on
    diff: features tx-tcp-segmentation

  - name: channels
    tuning: {ethtool: [{match: {name: channels0, driver: veth}, channels: {rx: 2}}]}
    stored_as: nic
    repeats_a_step: true
    furnish: add_veth channels0 4
    read: cd /sys/class/net/channels0/queues; echo rx-*
    expected: rx-0 rx-1
    drift: ethtool -L channels0 rx 4
    diff: channels rx
