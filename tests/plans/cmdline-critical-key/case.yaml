# A key that booting depends on is set, and given up, as a trial.
commands:
  - plan playbook.yaml --snapshots hosts --detailed-exitcode
  - plan playbook.yaml --snapshots hosts --detailed-exitcode --reboot
hosts:
  gains-it: {}
  gives-it-up:
    files:
      /etc/default/grub.d/zz-kerntune.cfg: |

        # present: rd.lvm.lv=vg/root
        kerntune_edit rd.lvm.lv 'rd.lvm.lv=vg/root' 'rd.lvm.lv=vg/root'
    ledger:
      claims:
        site: [{section: cmdline, label: rd.lvm.lv, setting: {boot: {present: rd.lvm.lv=vg/root}}}]
      boot: {edits: [{present: rd.lvm.lv=vg/root}]}
    replace:
      "{/proc/cmdline,/boot/grub/grub.cfg}": {iommu.strict=1: iommu.strict=1 rd.lvm.lv=vg/root}
