# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: kvm-intel-ept
tunings:
  - name: Extended page tables on Intel KVM hosts
    harm: high
    why: https://openstack-in-production.blogspot.com/2015/09/ept-huge-pages-and-benchmarking.html
    effect: CERN turned EPT off for a 6% gain in one benchmark, and reported real workloads up to several times slower.
    tradeoff: A TLB miss in a guest costs more.
    # Older processors may have EPT off against L1TF, so only servers from Ice Lake on are named.
    when:
      - facts.virt is none
      - facts.kvm_host
      - facts.cpu_vendor == "intel"
      - facts.cpu_family == 6
      - facts.cpu_model in [0x6a, 0x6c, 0x8f, 0xcf, 0xad, 0xae, 0xaf]
      - '"ept" in facts.cpu_flags'
    optional: true
    modules:
      kvm_intel: {ept: Y}
