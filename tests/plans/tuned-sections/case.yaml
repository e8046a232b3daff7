# A host's profile is merged, and its devices are shared out, as TuneD does it.
every_host:
  files:
    /etc/tuned/active_profile: site
    /etc/tuned/site/tuned.conf: "[main]\ninclude=base"
    /usr/lib/tuned/base/tuned.conf: |
      [vm]
      transparent_hugepages=never
      [disk]
      elevator=bfq
      [net]
      features=tso off rx-gro off
      channels=rx 1 tx 4
      mtu=<4000
hosts:
  thp-included: {}
  thp-disabled: {files: {/etc/tuned/site/tuned.conf: "[main]\ninclude=base\n[vm]\nenabled=false"}}
  thp-dropped: {files: {/etc/tuned/site/tuned.conf: "[main]\ninclude=base\n[vm]\ndrop=transparent_hugepages"}}
  thp-replaced: {files: {/etc/tuned/site/tuned.conf: "[main]\ninclude=base\n[vm]\nreplace=true"}}
  thp-post-loaded:
    base: thp-dropped
    files:
      /etc/tuned/post_loaded_profile: last
      /etc/tuned/last/tuned.conf: "[sysfs]\n/sys/kernel/mm/*/enabled=always"
  thp-by-variables-file:
    files:
      /etc/tuned/site/tuned.conf: "[variables]\ninclude=/etc/tuned/site.conf\n[vm]\ntransparent_hugepages=${thp}"
      /etc/tuned/site.conf: thp=${f:cpuinfo_check:GenuineIntel:madvise:AuthenticAMD:never}
    outputs: {TuneD cpuinfo: "vendor_id\t: AuthenticAMD"}
  thp-in-other-directory:
    files:
      /etc/tuned/tuned-main.conf: profile_dirs = /usr/lib/tuned, /opt/profiles
      /opt/profiles/site/tuned.conf: "[vm]\ntransparent_hugepages=always"
  # TuneD applies nothing of a profile that does not load.
  thp-missing-include: {files: {/etc/tuned/site/tuned.conf: "[main]\ninclude=base,absent"}}
  thp-failed-assertion:
    files:
      /etc/tuned/site/tuned.conf: |
        [main]
        include=base
        [variables]
        unset=\\${cores}
        cores=${cores}
        check=${f:assertion_non_equal:cores are given:${cores}:${unset}}
  disk-of-other-name: {files: {/etc/tuned/site/tuned.conf: "[main]\ninclude=base\n[disk]\ndevices=sd*, vd*, !vda"}}
  disk-in-later-section:
    files: {/etc/tuned/site/tuned.conf: "[main]\ninclude=base\n[own]\ntype=disk\ndevices=vda\nelevator=none"}
  disk-in-earlier-section:
    files: {/etc/tuned/site/tuned.conf: "[main]\ninclude=base\n[own]\ntype=disk\npriority=-1\ndevices=vda"}
  disk-by-udev:
    files: {/etc/tuned/site/tuned.conf: "[main]\ninclude=base\n[disk]\ndevices=sda\ndevices_udev_regex=^ID_MODEL=Big$"}
    outputs: {TuneD udev: "DEVPATH=/devices/virtio1/block/vda\nSUBSYSTEM=block\nID_MODEL=Big\n"}
  disk-not-by-udev: {base: disk-by-udev, replace: {TuneD udev: {Big: Bigger}}}
  disk-without-that-scheduler: {files: {/etc/tuned/site/tuned.conf: "[disk]\nelevator=cfq"}}
  depth: {files: {/sys/block/vda/queue/nr_requests: 256}}
  # TuneD passes over the name rx-gro, and asks for combined channels where there are no others.
  nic: {}
  nic-of-other-name: {files: {/etc/tuned/site/tuned.conf: "[main]\ninclude=base\n[net]\ndevices=eth*"}}
