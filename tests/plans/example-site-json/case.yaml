# The example site's plan as JSON, which has fields that the text leaves out.
commands:
  - plan examples/site/site.yaml --snapshots examples/site/snapshots --detailed-exitcode --format json
