# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: swiotlb-forced
tunings:
  - name: All DMA copied through bounce buffers
    harm: medium
    why: https://docs.kernel.org/6.12/core-api/swiotlb.html
    effect: >-
      The kernel's documentation says that bouncing is slower than direct DMA and takes more CPU time. It gives no
      figure.
    tradeoff: >-
      The parameter may work around a device that cannot reach all memory. The fix removes all of it, so put back a size
      that the host needs.
    # A confidential guest needs the buffers.
    when: facts.virt is none
    optional: true
    bad_values: ["force*", "*[, ]force*"]
    cmdline: {absent: [swiotlb]}
