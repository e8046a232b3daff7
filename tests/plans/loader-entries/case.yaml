# Boot entries, as on RHEL 9: the default entry and the template for later kernels are judged apart.
every_host:
  remove: {paths: [/boot/grub, /etc/default, /usr/sbin/grub-mkconfig], outputs: [/boot/grub/grub.cfg]}
  names: [/boot/grub2/grub.cfg, /usr/sbin/grub2-mkconfig]
  files:
    /proc/cmdline: BOOT_IMAGE=/vmlinuz root=/dev/vda2 ro
    /etc/default/grub: GRUB_CMDLINE_LINUX="ro"
    /boot/loader/entries/id-5.14.0-362.conf: |
      title Linux
      linux /vmlinuz
      initrd /initramfs.img
      options root=/dev/vda2 ro
  outputs:
    /boot/grub2/grub.cfg: |
      load_env
      set default="${saved_entry}"
      insmod blscfg
      blscfg
hosts:
  neither: {}
  only-entry: {replace: {/boot/loader/entries: {vda2 ro: vda2 ro nosmt}}}
  only-defaults: {files: {/etc/default/grub: GRUB_CMDLINE_LINUX="nosmt"}}
  unreadable:
    remove: {paths: [/boot/loader]}
    unreadable: {/boot/loader/entries/*.conf: Permission denied}
  not-started-by-grub: {files: {/proc/cmdline: initrd=\initrd root=/dev/vda2}}
  systemd-boot:
    base: not-started-by-grub
    outputs: {efi LoaderInfo: systemd-boot 257}
