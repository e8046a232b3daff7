# The cases of the conformance test and the fault test. tests/hosts/lab/cases.rs describes the keys.
cases:
  - name: mtu
    tuning: {link: [{match: {name: mtu0, driver: veth}, mtu: 1400}]}
    stored_as: link
    furnish: ip link add mtu0 type veth peer name mtu1; ip link add mtu2 link mtu0 type macvlan
    read: cat /sys/class/net/mtu0/mtu /sys/class/net/mtu2/mtu | xargs
    expected: 1400 1400
    drift: ip link set dev mtu0 mtu 1500; ip link set dev mtu2 mtu 1500
    diff: mtu

  - name: txqueuelen
    tuning: {link: [{match: {name: eth0}, txqueuelen: 10000}]}
    stored_as: link
    repeats_a_step: true
    read: cat /sys/class/net/eth0/tx_queue_len
    expected: "10000"
    drift: ip link set dev eth0 txqueuelen 1000
    diff: tx_queue_len

  - name: gso_max_size
    tuning: {link: [{match: {name: gso0}, gso_max_size: 185000}]}
    stored_as: link
    repeats_a_step: true
    furnish: add_veth gso0 1
    read: ip -d link show dev gso0 | grep -o 'gso_max_size [0-9]*'
    expected: gso_max_size 185000
    drift: ip link set dev gso0 gso_max_size 65536
    diff: gso_max_size
