namespace: kerntune
name: core
version: 0.2.0
readme: README.md
authors: [The kerntune contributors]
description: Apply kerntune playbooks (kernel, NIC and idle tuning) over Ansible's own connection
license: [MIT, Apache-2.0]
tags: [linux, system, networking]
