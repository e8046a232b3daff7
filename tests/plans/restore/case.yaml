# What the playbook no longer names goes back to the value in the ledger.
hosts:
  nic:
    replace: {ethtool -g enp0s6: {"RX:\t\t256": "RX:\t\t1024"}}
    outputs: {steering rps enp0s2: "2"}
    ledger:
      claims:
        site:
          - section: ethtool
            label: rings.rx
            setting: {nic: {selector: {driver: [igb]}, group: rings, key: rx, value: "1024"}}
          - section: ethtool
            label: steering.rps
            setting: {steering: {selector: {name: [enp0s2]}, work: rps, cpus: "1"}}
      originals:
        - {section: ethtool, label: rings.rx, knob: {nic: {name: enp0s6, group: rings, key: rx}}, value: {text: "256"}}
        - {section: ethtool, label: steering.rps, knob: {steering: {name: enp0s2, work: rps}}, value: {text: none}}
  nic-gone:
    base: nic
    remove: {paths: [/sys/class/net/enp0s6], outputs: ["* enp0s6"]}
  nic-unreadable:
    base: nic
    outputs: {ethtool -g enp0s6: {status: 127, text: "sh: 1: ethtool: not found"}}
  # cpu1 came after the apply, so it has no original of its own and gets that of cpu0.
  later-cpu:
    files: {"/sys/devices/system/cpu/cpu{0,1}/cpuidle/state3/disable": 1}
    ledger:
      claims:
        site:
          - &deep_states
            section: idle
            label: max_latency_us
            setting:
              file:
                pattern: /sys/devices/system/cpu/cpu*/cpuidle/state*/disable
                guards: [{sibling: latency, test: {above: 100}}]
                value: {exactly: "1"}
      originals:
        - section: idle
          label: max_latency_us
          knob: {file: /sys/devices/system/cpu/cpu0/cpuidle/state3/disable}
          value: {text: "0"}
  no-original:
    base: later-cpu
    ledger: {claims: {site: [*deep_states]}}
  already-back:
    base: later-cpu
    files: {"/sys/devices/system/cpu/cpu{0,1}/cpuidle/state3/disable": 0}
  module:
    files:
      /sys/module/e1000e/parameters/copybreak: 0
      /etc/modprobe.d/zz-kerntune.conf: options e1000e copybreak=0
    ledger:
      claims:
        site:
          - {section: modules, label: e1000e.copybreak, setting: {module: {module: e1000e, parameter: copybreak, value: "0"}}}
      originals:
        - {section: modules, label: e1000e.copybreak, knob: {file: /sys/module/e1000e/parameters/copybreak}, value: {text: "256"}}
