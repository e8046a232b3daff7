# Qdiscs, offload sizes and RSS: their plans, a snapshot that is too old for them, and mistakes in a playbook.
commands:
  - plan playbook.yaml --snapshots hosts --detailed-exitcode -v -l {host}
  - plan mistakes.yaml --snapshots hosts -l stock
hosts:
  old-snapshot:
    remove: {outputs: [link details, qdisc trees, ethtool -x *, ethtool -n *]}
  stock:
    files: {/sys/class/net/enp0s6/flags: '0x1003'}
    outputs:
      link details: enp0s6 numtxqueues 2 gso_max_size 65536 tso_max_size 524280 gso_ipv4_max_size 65536
      qdiscs with filters: ''
      qdisc trees: >-
        [{"kind":"mq","handle":"0:","dev":"enp0s6","root":true,"options":{}},
        {"kind":"pfifo_fast","handle":"0:","dev":"enp0s6","parent":":1","options":{}},
        {"kind":"pfifo_fast","handle":"0:","dev":"enp0s6","parent":":2","options":{}}]
      ethtool -x enp0s6: |
        RX flow hash indirection table for enp0s6 with 2 RX ring(s):
            0:      0     0     1     1
      ethtool -n enp0s6 rx-flow-hash udp4: |
        UDP over IPV4 flows use these fields for computing Hash flow key:
        IP SA
        IP DA
  shaped:
    base: stock
    outputs:
      qdisc trees: '[{"kind":"htb","handle":"1:","dev":"enp0s6","root":true,"options":{ r2q 10 default 0}}]'
  no-tc:
    base: stock
    outputs:
      qdisc trees: {status: 127, text: 'sh: tc: not found'}
