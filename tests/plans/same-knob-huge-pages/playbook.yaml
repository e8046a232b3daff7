name: site
tunings:
  - {name: Section, hosts: section-too-many, memory: {hugepages: {size: 2MiB, count: 4000}}}
  - {name: Sysctl, hosts: sysctl-too-many, sysctl: {vm.nr_hugepages: 4000}}
  - {name: A, hosts: "disagree,agree,other-size", sysctl: {vm.nr_hugepages: 64}}
  - {name: B, hosts: disagree, memory: {hugepages: {size: 2MiB, count: 128}}}
  - {name: B, hosts: agree, memory: {hugepages: {size: 2MiB, count: 64}}}
  - {name: B, hosts: other-size, memory: {hugepages: {size: 1GiB, count: 1}}}
