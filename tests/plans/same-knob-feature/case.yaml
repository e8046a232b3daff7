# A feature's short and long names are one knob, which `validate` knows without a host.
commands: [validate playbook.yaml, validate agree.yaml]
