# The example site, as its README plans it, and with its inventory.
commands:
  - plan examples/site/site.yaml --snapshots examples/site/snapshots --detailed-exitcode
  - plan examples/site/site.yaml --snapshots examples/site/snapshots --detailed-exitcode -v --reboot
