# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: grace-governor
tunings:
  - name: The performance governor on NVIDIA Grace
    harm: low
    why: https://github.com/NVIDIA/grace-cpu-benchmarking-guide/blob/main/src/platform/index.md
    effect: NVIDIA recommends it before benchmarking, and gives no figure.
    tradeoff: The CPUs draw more power.
    when:
      - facts.soc_id == "jep106:036b:0241"
      - facts.virt is none
    optional: true
    cpu: {governor: performance}
