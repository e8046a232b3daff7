name: site
tunings:
  - name: Fits
    hosts: fits
    memory:
      thp: never
      hugepages:
        - {size: 1GiB, count: 2}
        - {size: 2MiB, count: {at_least: 64}, node: each}
  - {name: Host, hosts: over-host, memory: {hugepages: {size: 1GiB, count: 7}}}
  - {name: Node, hosts: over-node, memory: {hugepages: {size: 2M, count: 2100, node: 0}}}
  - {name: Together, hosts: over-together, memory: {hugepages: {size: 2M, count: 2000, node: each}}}
  - {name: No node, hosts: no-node, memory: {hugepages: {size: 2M, count: 1, node: 2}}}
  - {name: No size, hosts: no-size, memory: {hugepages: {size: 16MiB, count: 1}}}
