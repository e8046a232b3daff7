# The running line and the next boot's are judged apart. A new console is shown with the others, in order.
hosts:
  neither: {}
  only-running:
    replace: {/proc/cmdline: {quiet: quiet audit=0}}
  only-stored:
    replace:
      "{/boot/grub/grub.cfg,/etc/default/grub.d/10-lab.cfg}": {mitigations=off: mitigations=off audit=0}
  both:
    base: only-stored
    replace: {/proc/cmdline: {quiet: quiet audit=0}}
  edits: {}
