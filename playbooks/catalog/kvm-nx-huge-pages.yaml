# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: kvm-nx-huge-pages
tunings:
  - name: Guests' huge pages split for an erratum that the CPU does not have
    harm: medium
    why: https://docs.kernel.org/6.12/admin-guide/hw-vuln/multihit.html
    effect: >-
      The kernel's documentation says that the workaround breaks each huge page that a guest executes into 4K pages. It
      gives no figure.
    tradeoff: None on these processors. The kernel turns the workaround on by itself where it is needed.
    when:
      - facts.arch == "x86_64"
      - facts.virt is none
      - facts.kvm_host
      # Intel's servers are free of the erratum from Ice Lake on.
      - >-
        facts.cpu_vendor == "amd"
        or (facts.cpu_vendor == "intel" and facts.cpu_family == 6 and facts.cpu_model in [0x6a, 0x6c, 0x8f, 0xcf, 0xad, 0xae, 0xaf])
    optional: true
    bad_values: Y
    modules:
      kvm: {nx_huge_pages: N}
