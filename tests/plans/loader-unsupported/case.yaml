# A host whose command line kerntune does not edit is blocked, with the way to do it. Each sign outranks the last.
every_host:
  remove: {paths: [/boot/grub, /etc/default], outputs: [/boot/grub/grub.cfg]}
  files: {/proc/cmdline: root=/dev/vda2 ro}
hosts:
  unknown: {}
  extlinux: {names: [/boot/extlinux/extlinux.conf]}
  raspberry-pi: {names: [/boot/cmdline.txt, /boot/firmware/cmdline.txt]}
  uki: {base: raspberry-pi, outputs: {efi StubInfo: systemd-stub 257}}
  proxmox: {base: uki, files: {/etc/kernel/proxmox-boot-uuids: AB12-CD34}}
  ostree: {base: proxmox, names: [/run/ostree-booted]}
  container: {base: ostree, names: [/.dockerenv]}
