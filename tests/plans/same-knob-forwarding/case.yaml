# net.ipv4.conf.all.forwarding is net.ipv4.ip_forward, in one playbook and across two.
hosts:
  disagree: {}
  agree: {}
  owned:
    ledger:
      claims:
        router:
          - section: sysctl
            label: net.ipv4.conf.all.forwarding
            setting: {sysctl: {path: net/ipv4/conf/all/forwarding, value: {exactly: "0"}}}
