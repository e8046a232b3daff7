# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: tcp-selective-ack
tunings:
  - name: TCP without selective acknowledgements
    harm: medium
    why: https://www.rfc-editor.org/rfc/rfc2018
    effect: The RFC says that TCP may perform poorly without them when one window loses several packets.
    tradeoff: It was a workaround for the SACK flaws of 2019, which matters on a kernel that is not patched.
    optional: true
    sysctl: {net.ipv4.tcp_sack: 1}
