# yaml-language-server: $schema=../schemas/playbook.schema.json
name: s390x-lazy-iommu
tunings:
  - name: Lazy IOMMU on IBM Z
    why: https://bugs.launchpad.net/bugs/2071471
    effect: >-
      IBM reported up to 72% less PCI network throughput in strict mode. With uperf and 250 connections it
      measured 233,465 transactions a second strict and 835,123 lazy.
    tradeoff: Weakens DMA isolation, as a device can still reach memory for a short time after it is unmapped.
    # Linux 6.7 moved IBM Z to the common DMA layer. Before that the same config had no effect.
    when:
      - facts.arch == "s390x"
      - facts.virt != "container" and facts.iommu != "passthrough"
      - facts.next_kernel is version("6.7", ">=")
    # A kernel that is already lazy is left alone. Any other gets iommu.strict=0 and loses s390_iommu=strict.
    kconfig: {IOMMU_DEFAULT_DMA_LAZY: y}
    expect:
      - file: /sys/bus/pci/drivers/*/*/iommu_group/type
        equals: DMA-FQ
        # ISM functions are always strict. Under an older kernel, which may still be running, no function has a type.
        except: ["/sys/bus/pci/drivers/{{ 'ism' if facts.kernel is version('6.7', '>=') else '*' }}/*/iommu_group/type"]
        if_present: true
    harm: high
