# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: bpf-jit
tunings:
  - name: BPF programs interpreted
    harm: medium
    why: https://docs.kernel.org/6.12/admin-guide/sysctl/net.html#bpf-jit-enable
    effect: >-
      With the JIT, filters for XDP, tc, tracing and seccomp run as native instructions. The kernel's documentation
      gives no figure.
    tradeoff: >-
      Compiled programs widen the surface for attack; see net.core.bpf_jit_harden. Programs that are loaded stay
      interpreted.
    when: facts.virt != "container"
    optional: true
    bad_values: 0
    sysctl: {net.core.bpf_jit_enable: 1}
