# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: nic-small-gso-size
tunings:
  - name: A tiny limit on segmentation offload
    harm: medium
    why: https://git.kernel.org/pub/scm/linux/kernel/git/stable/linux.git/tree/net/ipv4/tcp_output.c?h=v6.12.122
    effect: >-
      TCP hands the NIC no more than this at a time, where the default is 64 KiB, so the same data takes more trips
      through the stack. The source gives no figure.
    tradeoff: Larger bursts on the wire. An include of the entry sets every PCI NIC, also one that has more for BIG TCP.
    when: facts.nics | selectattr("pci_address") | list
    optional: true
    bad_values: "<16384"
    link:
      - match: {name: "{{ facts.nics | selectattr('pci_address') | map(attribute='name') | list }}"}
        gso_max_size: 65536
