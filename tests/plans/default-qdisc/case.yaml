# A NIC that is up keeps its qdisc, so a new default is in effect only after a boot.
commands: ["plan playbook.yaml --snapshots hosts --detailed-exitcode -l {host}"]
hosts:
  new:
    outputs:
      qdiscs: |
        qdisc noqueue 0: dev lo root refcnt 2
        qdisc fq_codel 0: dev enp0s2 root refcnt 2 limit 10240p
        qdisc htb 1: dev enp0s3 root refcnt 2
        qdisc sfq 10: dev enp0s3 parent 1:10 limit 127p
        qdisc mq 0: dev enp0s6 root
        qdisc fq_codel 0: dev enp0s6 parent :1 limit 10240p
        qdisc ingress ffff: dev enp0s6 parent ffff:fff1
  kconfig: {base: new}
  stored:
    base: new
    files: {/proc/sys/net/core/default_qdisc: fq, /etc/sysctl.d/50-fq.conf: net.core.default_qdisc = fq}
  booted: {base: stored, replace: {qdiscs: {fq_codel: fq}}}
  dropped:
    base: booted
    remove: {paths: [/etc/sysctl.d/50-fq.conf]}
    ledger:
      claims:
        site: [{section: sysctl, label: net.core.default_qdisc, setting: {sysctl: {path: net/core/default_qdisc, value: {exactly: fq}}}}]
      originals:
        - {section: sysctl, label: net.core.default_qdisc, knob: {file: /proc/sys/net/core/default_qdisc}, value: {text: fq_codel}}
  no-tc: {}
  no-tc-stored: {base: stored, outputs: {qdiscs: {status: 127}}, files: {/sys/module/sch_fq/refcnt: 1}}
  no-tc-taken-back: {base: no-tc-stored, remove: {paths: [/etc/sysctl.d/50-fq.conf]}}
  no-tc-built-in: {base: stored, outputs: {qdiscs: {status: 127}}}
