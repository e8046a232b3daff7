# An owned setting counts as stored only while the replay script, its unit and its udev rule are all in place.
# On every host GRO has drifted. The script's functions are left out: only its calls say what it restores.
every_host:
  names: [/etc/systemd/system/multi-user.target.wants/kerntune.service]
  files:
    /sys/kernel/mm/transparent_hugepage/enabled: always madvise [never]
    /etc/tmpfiles.d/thp.conf: w /sys/kernel/mm/transparent_hugepage/enabled - - - - madvise
    /etc/systemd/system/kerntune.service: ExecStart=/bin/sh /etc/kerntune-replay.sh
    /etc/udev/rules.d/zz-kerntune.rules: |
      ACTION=="add|move", SUBSYSTEM=="net", RUN+="/bin/sh /etc/kerntune-replay.sh net $name"
    /etc/kerntune-replay.sh: |
      kt_main() {
      :
      kt_set '' /sys/kernel/mm/transparent_hugepage/enabled never '' ''
      kt_select '' igb '' '' ''
      kt_tune -k -K gro off
      kt_select '' ice '' '' ''
      kt_tune -k -K tso off
      kt_replay_end
      }
  ledger:
    claims:
      site:
        - section: sysfs
          label: /sys/kernel/mm/transparent_hugepage/enabled
          setting:
            file: {pattern: /sys/kernel/mm/transparent_hugepage/enabled, value: {exactly: never}, must_match: true}
        - section: ethtool
          label: gro
          setting: {nic: {selector: {driver: [igb]}, group: features, key: gro, value: "off"}}
        - section: ethtool
          label: tso
          setting: {nic: {selector: {driver: [ice]}, group: features, key: tso, value: "off"}}
hosts:
  in-place: {}
  unit-disabled: {remove: {names: ["*/kerntune.service"]}}
  udev-rule-removed: {remove: {paths: [/etc/udev]}}
  call-edited: {replace: {/etc/kerntune-replay.sh: {gro off: gro on}}}
