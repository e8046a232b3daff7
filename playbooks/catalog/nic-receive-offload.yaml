# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: nic-receive-offload
tunings:
  - name: Generic receive offload turned off
    harm: medium
    why: https://docs.kernel.org/6.12/networking/segmentation-offloads.html
    effect: >-
      Without it the stack handles every packet of a flow alone, and not merged into large ones. The kernel's
      documentation gives no figure.
    tradeoff: >-
      A packet capture on the host shows merged packets, so a host that inspects traffic may have it off on purpose.
    when: facts.nics | selectattr("pci_address") | list
    optional: true
    ethtool:
      - match: {name: "{{ facts.nics | selectattr('pci_address') | map(attribute='name') | list }}"}
        features: {gro: on}
