"""The page that ansible-doc shows. The work is done by the action plugin of the same name."""

DOCUMENTATION = r"""
module: apply
short_description: Converge a host's kernel, NIC and idle tuning with kerntune
version_added: 0.1.0
author: The kerntune contributors
description:
  - Plans and applies a kerntune playbook over Ansible's own connection and become.
  - A change to the running kernel is confirmed over a new connection. If none can be made within
    C(confirm_within), the host reverts by itself.
  - It never reboots. Use RV(reboot_required) with M(ansible.builtin.reboot), and C(serial) for pacing.
  - A task sees one host, so a rollout's C(canary), C(batch), C(per) and C(max_failures) only get a warning.
  - The playbook's templates see the play's variables, and its C(hosts) patterns the play's groups.
requirements:
  - On the controller, kerntune on the PATH, of the same version as this collection.
  - On the host, a POSIX shell and core utilities, and ethtool for NICs. No Python.
options:
  playbook:
    description:
      - A kerntune playbook on the controller, looked for as the source of M(ansible.builtin.copy) is,
        or C(builtin:NAME).
      - Give either this, or O(name) and O(tunings).
    type: str
  name:
    description:
      - Owns the inline O(tunings) on the host. A setting that leaves them goes back to what it was, so two
        tasks need two names.
    type: str
  tunings:
    description:
      - The C(tunings) of a kerntune playbook.
      - Their templates and C(when) are rendered by kerntune, so they can read C(facts), but not call lookups.
    type: list
    elements: dict
  rollout:
    description: The C(rollout) of a kerntune playbook, for C(confirm_within), C(trial), C(reboot_timeout) and the hooks.
    type: dict
attributes:
  check_mode:
    description: Plans, and writes nothing on the host.
    support: full
  diff_mode:
    description: Shows what changes in the running kernel, and at the next boot.
    support: full
  async:
    description: Can run in the background.
    support: none
notes:
  - Scripts go to the host on standard input, as with pipelining, so become must work without a terminal.
"""

EXAMPLES = r"""
- name: Tune from a kerntune playbook
  kerntune.core.apply:
    playbook: site.yaml
  become: true
  register: tuning

- name: Bring in new boot parameters
  ansible.builtin.reboot:
  become: true
  when: tuning.reboot_required

- name: Tune inline
  kerntune.core.apply:
    name: network
    tunings:
      - name: Long queues on large machines
        when: facts.cpus >= 32
        sysctl:
          net.core.somaxconn: "{{ facts.cpus * 256 }}"
        ethtool:
          - match: {driver: mlx5_core}
            features: {large-receive-offload: off}
  become: true
"""

RETURN = r"""
reboot_required:
  description: The host has settings that only a reboot brings in, from this run or an earlier one.
  type: bool
  returned: success
state:
  description: How the host ended, as in the JSON of C(kerntune apply), or of C(kerntune plan) in check mode.
  type: str
  returned: unless the playbook is wrong or leaves the host out
  sample: awaiting_reboot
settings:
  description: Each setting with its live, next boot and wanted values, as in the JSON of C(kerntune plan).
  type: list
  elements: dict
  returned: unless the playbook is wrong or leaves the host out
failed_trial:
  description: The C(run) whose command line failed its trial at the last reboot, and C(why). It is also a warning.
  type: dict
  returned: unless the playbook is wrong or leaves the host out; null if no trial failed
run:
  description: The id that C(kerntune history) shows and C(kerntune rollback --run) takes. Each host has its own.
  type: str
  returned: when a run was started on the host
"""
