# A queue's rps_cpus is part of its NIC's `steering`, in one playbook and across two.
hosts:
  disagree: {}
  agree: {}
  other-nic: {}
  owned-as-steering:
    ledger:
      claims:
        other:
          - section: ethtool
            label: steering rps
            setting: {steering: {selector: {name: [enp0s4]}, work: rps, cpus: "0"}}
  owned-as-file:
    ledger:
      claims:
        other:
          - section: sysfs
            label: /sys/class/net/enp0s4/queues/rx-1/rps_cpus
            setting:
              file: {pattern: /sys/class/net/enp0s4/queues/rx-1/rps_cpus, guards: [], value: {exactly: "2"}, must_match: true}
