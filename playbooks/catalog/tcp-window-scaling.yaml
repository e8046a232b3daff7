# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: tcp-window-scaling
tunings:
  - name: TCP windows limited to 64 KiB
    harm: high
    why: https://www.rfc-editor.org/rfc/rfc1323
    effect: Without scaling, a connection has at most 64 KiB in flight for each round trip, whatever the link's speed.
    tradeoff: It may be off to work around a firewall that mangles the option.
    optional: true
    sysctl: {net.ipv4.tcp_window_scaling: 1}
