# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: grace-init-on-alloc
tunings:
  - name: No zeroing of new memory on NVIDIA Grace
    harm: low
    why: https://github.com/NVIDIA/grace-cpu-benchmarking-guide/blob/main/src/platform/index.md
    effect: NVIDIA recommends `init_on_alloc=0`, and gives no figure.
    tradeoff: New memory keeps its old contents, so a kernel bug can leak them.
    when:
      - facts.soc_id == "jep106:036b:0241"
      - facts.virt is none
    optional: true
    kconfig: {INIT_ON_ALLOC_DEFAULT_ON: n}
