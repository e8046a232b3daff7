# Two spellings of one value are no conflict. Values that really differ still are.
commands:
  - validate playbook.yaml
  - plan playbook.yaml --snapshots hosts --detailed-exitcode -v
  - validate unequal.yaml
hosts: {stock: {}}
