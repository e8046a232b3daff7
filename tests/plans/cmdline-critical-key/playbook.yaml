name: site
tunings:
  - {name: Root volume, hosts: gains-it, cmdline: rd.lvm.lv=vg/root}
