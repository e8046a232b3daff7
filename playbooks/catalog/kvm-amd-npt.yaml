# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: kvm-amd-npt
tunings:
  - name: Nested page tables on AMD KVM hosts
    harm: medium
    why: https://docs.kernel.org/6.12/admin-guide/kernel-parameters.html
    effect: The kernel's documentation gives them as the default wherever the processor has them, and gives no figure.
    tradeoff: A TLB miss in a guest costs more.
    when:
      - facts.virt is none
      - facts.kvm_host
      - facts.cpu_vendor == "amd"
      - '"npt" in (facts.cpu_flags or [])'
    optional: true
    bad_values: [N, "0"]
    modules:
      kvm_amd: {npt: Y}
