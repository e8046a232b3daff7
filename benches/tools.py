"""kerntune and its peers, each with the commands that plan and apply the benchmark's job."""

import os
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass, field

from bench_fleet import HERE, Fleet
from timing import Cost, timed

KERNTUNE = os.environ.get("KERNTUNE", "kerntune")
RELEASED = os.environ.get("KERNTUNE_RELEASED", "kerntune-0.1.0")
PEERS = HERE / "peers"
PLAYBOOK = str(PEERS / "kerntune.yaml")
ROUNDS = 5

# The costs of each job, by tool.
Results = dict[str, dict[str, Cost]]


@dataclass
class Tool:
    name: str
    plan: list[str]
    apply: list[str] | None
    rounds: int
    environment: dict[str, str] = field(default_factory=dict)

    def run(self, fleet: Fleet, command: list[str]) -> Cost:
        return timed(command, {**fleet.environment, **self.environment}, fleet.on_controller())


def kerntune(fleet: Fleet, name: str = "kerntune", program: Sequence[str] = (KERNTUNE,)) -> Tool:
    where = [PLAYBOOK, "-i", str(fleet.inventory)]
    return Tool(name, [*program, "plan", *where], [*program, "apply", *where, "--yes"], ROUNDS)


def released(fleet: Fleet) -> Tool:
    return kerntune(fleet, "kerntune 0.1.0", [RELEASED])


def floor(fleet: Fleet) -> Tool:
    command = [os.environ["FLOOR"], str(fleet.directory / "id_ed25519"), str(fleet.addresses)]
    return Tool("bare ssh2", command, None, ROUNDS)


def pyinfra(rounds: int) -> Tool:
    command = ["pyinfra", "--parallel", "64", str(PEERS / "inventory.py"), str(PEERS / "deploy.py")]
    return Tool("pyinfra", [*command, "--dry"], [*command, "--yes"], rounds)


def ansibles(fleet: Fleet) -> list[Tool]:
    def ansible(name: str, playbook: str, rounds: int, **environment: str) -> Tool:
        command = ["ansible-playbook", "-i", str(fleet.inventory), str(PEERS / playbook)]
        own = {"ANSIBLE_CONFIG": str(PEERS / "ansible.cfg"), "ANSIBLE_HOME": str(fleet.directory / "ansible")}
        own["ANSIBLE_SSH_CONTROL_PATH_DIR"] = str(fleet.directory / "masters")
        return Tool(name, [*command, "--check"], command, rounds, own | environment)

    plugins = f"{sysconfig.get_path('purelib')}/ansible_mitogen/plugins/strategy"
    mitogen = {"ANSIBLE_STRATEGY": "mitogen_linear", "ANSIBLE_STRATEGY_PLUGINS": plugins}
    return [ansible("Mitogen", "ansible-batched.yml", 3, **mitogen), ansible("Ansible", "ansible.yml", 1)]
