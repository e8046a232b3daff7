"""A host's variables as the play has them, and as kerntune's command line would find them."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from functools import reduce
from pathlib import Path
from typing import Any

import jinja2
from ansible.constants import CONFIG_FILE, PLAYBOOK_DIR
from ansible.errors import AnsibleUndefinedVariable, AnsibleValueOmittedError
from ansible.inventory.helpers import get_group_vars, sort_groups
from ansible.template import is_trusted_as_template, trust_as_template
from ansible.utils.vars import combine_vars
from ansible.vars.plugins import get_vars_from_inventory_sources, get_vars_from_path

Vars = dict[str, Any]


class Views:
    """`tuning_dir` is the directory of kerntune's playbook, whose group_vars/ and host_vars/ count as well."""

    def __init__(self, manager: Any, loader: Any, task_vars: Vars, tuning_dir: str | None) -> None:
        self._manager, self._loader, self._task_vars = manager, loader, task_vars
        self._tuning_dir = tuning_dir

    def of_play(self, other_host: str | None) -> Vars:
        """The task's variables, or a member of its `hostvars`."""
        if other_host is None:
            return self._with_tuning_dir(self._task_vars["inventory_hostname"], self._task_vars)
        hostvars = self._task_vars["hostvars"]
        return self._with_tuning_dir(other_host, {**hostvars.raw_get(other_host), "hostvars": hostvars})

    def of_command_line(self, host: str) -> Vars:
        implied = {"playbook_dir": self._task_vars["playbook_dir"]}
        return implied | self._from_inventory(host, [*_project_dirs(), self._tuning_dir], self._made_by_tasks())

    def inventory_groups(self) -> dict[str, list[str]]:
        added, groups = self._made_by_tasks(), self._task_vars["groups"]
        return {group: [host for host in hosts if (host, group) not in added] for group, hosts in groups.items()}

    def _made_by_tasks(self) -> set[tuple[str, str]]:
        """Each host and group that `group_by` has joined. Ansible's record of them differs by version."""
        return {
            (str(host), group["add_group"] if isinstance(group, dict) else group.group_name)
            for host, group in self._manager._inventory._cached_dynamic_grouping
        }

    def _with_tuning_dir(self, host: str, variables: Vars) -> Vars:
        """What the play itself defines stays above the files beside kerntune's playbook."""
        if not self._tuning_dir or not any(Path(self._tuning_dir, it).is_dir() for it in ("group_vars", "host_vars")):
            return variables
        play_dir = self._loader.get_basedir()
        without = self._from_inventory(host, [play_dir], set())
        changed = {
            name: value
            for name, value in self._from_inventory(host, [play_dir, self._tuning_dir], set()).items()
            if value is not without.get(name) and (name not in variables or variables[name] == without.get(name))
        }
        return variables | changed

    def _from_inventory(self, name: str, directories: list[str | None], left_out: set[tuple[str, str]]) -> Vars:
        """Ansible's own order, with several directories where it has the play's."""
        inventory = self._manager._inventory
        host, everyone = inventory.get_host(name), inventory.groups["all"]
        groups = sort_groups([it for it in host.get_groups() if it is not everyone and (name, it.name) not in left_out])

        def files(entities: list[Any]) -> list[Vars]:
            beside_sources = get_vars_from_inventory_sources(self._loader, inventory._sources, entities, "task")
            others = [get_vars_from_path(self._loader, path, entities, "task") for path in directories if path]
            return [beside_sources, *others]

        layers = [everyone.get_vars(), get_group_vars(groups), *files([everyone]), *files(groups)]
        return dict(reduce(combine_vars, [*layers, host.get_vars(), *files([host]), self._manager.extra_vars]))


def _project_dirs() -> list[str | None]:
    """Where the command line takes Ansible's plays to be."""
    if not CONFIG_FILE:
        return []
    directory = Path(CONFIG_FILE).parent
    is_of_project = "ANSIBLE_CONFIG" in os.environ or directory == Path.cwd()
    return [str(directory), PLAYBOOK_DIR] if is_of_project else []


def value_of(name: str, variables: Vars, own: list[str], templar: Any) -> object:
    """Rendered by Ansible, unless it reads what only kerntune knows, for which a `default` must not stand in."""
    read = _names_read(name, variables)
    is_kerntunes = any(other in own or other.startswith("ansible_") for other in read - variables.keys())
    if is_kerntunes:
        return variables[name]
    try:
        return templar.copy_with_new_env(available_variables=variables).evaluate_expression(trust_as_template(name))
    except AnsibleValueOmittedError:
        return trust_as_template("{{ omit }}")
    except AnsibleUndefinedVariable:
        # kerntune names what is missing where it is used.
        return variables[name]


def _names_read(name: str, variables: Vars) -> set[str]:
    found, waiting = {name}, [name]
    while waiting:
        current = waiting.pop()
        for text in _templates(None if current in ("groups", "hostvars", "vars") else variables.get(current)):
            try:
                names = {node.name for node in jinja2.Environment().parse(text).find_all(jinja2.nodes.Name)}
            except jinja2.TemplateSyntaxError:
                continue
            waiting += names - found
            found |= names
    return found


def _templates(value: object) -> Iterator[str]:
    if isinstance(value, (Mapping, list, tuple)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _templates(item)
    elif isinstance(value, str) and "{" in value and is_trusted_as_template(value):
        yield value
