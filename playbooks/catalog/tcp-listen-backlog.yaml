# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: tcp-listen-backlog
tunings:
  - name: A small limit on listen queues
    harm: low
    why: https://docs.kernel.org/6.12/networking/ip-sysctl.html
    effect: No program's backlog can exceed it. The kernel's default rose from 128 to 4096 in Linux 5.4.
    tradeoff: Under overload, clients wait longer before they fail. A program gains only once it listens again.
    optional: true
    bad_values: "<1024"
    sysctl: {net.core.somaxconn: {at_least: 4096}}
