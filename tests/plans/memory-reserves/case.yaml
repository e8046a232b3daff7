# Nothing may reserve more memory than the host has, alone or with the rest, or leave programs none to start with.
commands: ["plan playbook.yaml --snapshots hosts --detailed-exitcode -l {host}"]
hosts:
  too-much: {}
  together: {}
  fits: {}
  strict: {replace: {/proc/meminfo: {"Committed_AS:": "Committed_AS: 600000 kB\nWas:"}}}
  strict-with-room: {base: strict}
  total-and-node:
    files:
      /sys/devices/system/node/node1/meminfo: "Node 1 MemTotal: 491748 kB"
      /sys/devices/system/node/node1/hugepages/hugepages-2048kB/nr_hugepages: 0
  total-is-the-sum: {base: total-and-node}
