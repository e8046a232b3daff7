# What a host cannot take blocks it, unless the tuning is optional. Then the rest goes ahead.
commands:
  - plan playbook.yaml --snapshots hosts --detailed-exitcode -l web -e is_optional=false
  - plan playbook.yaml --snapshots hosts --detailed-exitcode -l {host} -e is_optional=true
every_host:
  remove: {paths: [/boot/grub], outputs: [/boot/grub/grub.cfg]}
  refused: [/proc/sys/vm/swappiness]
  read: [/sys/kernel/nothing]
hosts: {web: {}, also-required: {}}
