# Live changes go out together after a canary. Link resets and reboots go in batches, within the `per` limit.
commands:
  - plan playbook.yaml --snapshots hosts -i inventory.ini --detailed-exitcode -l 'live*'
  - plan playbook.yaml --snapshots hosts -i inventory.ini --detailed-exitcode -l 'reset*'
  - plan playbook.yaml --snapshots hosts -i inventory.ini --detailed-exitcode --reboot
hosts: {live1: {}, live2: {}, live3: {}, reset1: {}, reset2: {}, reset3: {}, reset4: {}, boot1: {}, boot2: {}}
