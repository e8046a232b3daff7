# The cases of the conformance test and the fault test. tests/hosts/lab/cases.rs describes the keys.
cases:
  - name: qdisc
    # It is optional for the test with BusyBox, whose ip cannot show a NIC's queues.
    tuning: {optional: true, link: [{match: {name: qdisc0}, qdisc: {kind: pfifo, limit: 77}}]}
    stored_as: qdisc
    furnish: add_veth qdisc0 2
    read: tc qdisc show dev qdisc0 | awk '{ print $2, $7 }' | sort | xargs
    expected: mq pfifo 77p pfifo 77p
    drift: "tc qdisc del dev qdisc0 root 2>/dev/null || :"
    diff: qdisc
