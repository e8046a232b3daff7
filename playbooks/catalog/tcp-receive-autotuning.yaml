# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: tcp-receive-autotuning
tunings:
  - name: TCP receive buffers that never grow
    harm: medium
    why: https://docs.kernel.org/6.12/networking/ip-sysctl.html
    effect: >-
      The kernel's documentation says that auto-tuning sizes each buffer for the path's full throughput. It gives no
      figure.
    tradeoff: Connections may take more memory, up to the last number of net.ipv4.tcp_rmem.
    optional: true
    sysctl: {net.ipv4.tcp_moderate_rcvbuf: 1}
