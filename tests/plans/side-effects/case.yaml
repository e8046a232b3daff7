commands:
  - plan playbook.yaml --snapshots hosts -l stock,later-file
  - plan dropped.yaml --snapshots hosts -l tuned
hosts:
  stock: {}
  # A file that is read after kerntune's turns forwarding on again with another text, and so for every NIC.
  later-file:
    files: {/etc/sysctl.d/zzz-app.conf: "net.ipv4.conf.all.forwarding = 2\n"}
  # One side effect is as the change left it, one was changed since, and one's NIC is gone.
  tuned:
    files:
      /proc/sys/net/ipv4/ip_forward: 1
      /proc/sys/net/ipv4/conf/all/accept_redirects: 0
      /proc/sys/net/ipv4/conf/enp0s2/forwarding: 2
    ledger:
      claims:
        site:
          - section: sysctl
            label: net.ipv4.ip_forward
            setting: {sysctl: {path: net/ipv4/ip_forward, value: {exactly: "1"}}}
      originals:
        - {section: sysctl, label: net.ipv4.ip_forward, knob: &cause {file: /proc/sys/net/ipv4/ip_forward}, value: {text: "0"}}
      side_effects:
        moved:
          - {neighbour: {knob: {file: /proc/sys/net/ipv4/conf/all/accept_redirects}}, before: "1", after: "0", causes: [*cause]}
          - {neighbour: {knob: {file: /proc/sys/net/ipv4/conf/enp0s2/forwarding}}, before: "0", after: "1", causes: [*cause]}
          - {neighbour: {knob: {file: /proc/sys/net/ipv4/conf/veth9/forwarding}}, before: "0", after: "1", causes: [*cause]}
