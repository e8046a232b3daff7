"""The part of the benchmark with thousands of inventory names, which share a fleet's real sshd servers."""

import json
import sys
from collections.abc import Callable, Sequence
from typing import Any

from bench_fleet import Fleet, fleet_of
from timing import Cost, timed
from tools import KERNTUNE, PLAYBOOK, RELEASED, kerntune

SERVERS = 20
SIZES = (1000, 10000)
# Each server takes the logins of many hosts, and by default refuses some once ten are under way.
SSHD_LINES = "MaxStartups 200"
# The server that has drifted, and the one with a fault that the catalog knows.
DRIFTED, FAULTY = 3, 7

Report = dict[str, Any]


class Names:
    """An inventory in which each name has its own `Host` in ssh_config, and its own line in known_hosts."""

    def __init__(self, fleet: Fleet, count: int) -> None:
        self.fleet = fleet
        self.servers = {f"n{number:05}": number % fleet.size + 1 for number in range(count)}
        self.inventory, self.config, known_hosts = (
            fleet.directory / f"{count}-{name}" for name in ("inventory.ini", "ssh_config", "known_hosts")
        )
        key = (fleet.directory / "host_ed25519.pub").read_text()
        known_hosts.write_text("".join(f"{name} {key}" for name in self.servers))
        self.inventory.write_text("\n".join(["[fleet]", *self.servers, ""]))
        blocks = (f"Host {name}\nHostName 192.0.2.{at}\nHostKeyAlias {name}\n" for name, at in self.servers.items())
        shared = (fleet.directory / "ssh_config").read_text()
        self.config.write_text("".join([f"UserKnownHostsFile {known_hosts}\n", *blocks, shared]))

    def run(self, command: Sequence[str], is_right: Callable[[Report], dict[str, bool]]) -> Cost:
        """A name that was quick because it got no answer, or another's, has not been served."""
        where = ["-i", str(self.inventory), "-F", str(self.config), "--timeout", "2m", "--format", "json"]
        cost = timed([*command, *where], self.fleet.environment, self.fleet.on_controller())
        verdicts = is_right(json.loads(cost.output))
        if wrong := [name for name in self.servers if not verdicts.get(name)]:
            sys.exit(f"{command} was wrong about {len(wrong)} names, such as {wrong[0]}")
        return Cost(cost.wall, cost.cpu, cost.megabytes)

    def plan(self, program: str) -> Cost:
        def is_right(host: Report) -> bool:
            live = {row["name"]: row["live"] for row in host["settings"] if row["state"] == "to_change"}
            return len(live) == 13 and live["net.core.somaxconn"] == [backlog_of(self.servers[host["name"]])]

        return self.run(
            [program, "plan", PLAYBOOK], lambda report: {it["name"]: is_right(it) for it in report["hosts"]}
        )

    def status(self) -> Cost:
        def is_right(host: Report) -> bool:
            wanted = "drifted" if self.servers[host["name"]] == DRIFTED else "in_sync"
            return host["status"] == wanted and len(host["settings"]) == 13

        return self.run([KERNTUNE, "status"], lambda report: {it["name"]: is_right(it) for it in report["hosts"]})

    def audit(self) -> Cost:
        def are_right(report: Report) -> dict[str, bool]:
            found = {name for it in report["findings"] if it["entry"] == "tcp-window-scaling" for name in it["hosts"]}
            sampled = [host["name"] for host in report["sample"]["hosts"] if host["load"]]
            return {name: (name in found) == (self.servers[name] == FAULTY) for name in sampled}

        return self.run([KERNTUNE, "audit"], are_right)


def backlog_of(server: int) -> str:
    return str(1000 + server)


def print_row(job: str, hosts: int, cost: Cost) -> None:
    each = f"{1000 * cost.cpu / hosts:.2f}"
    print(f"| {job} | {hosts:,} | {cost.wall:.1f} | {cost.cpu:.2f} | {each} | {cost.megabytes:.0f} |", flush=True)


def scale(sizes: Sequence[int] = SIZES) -> None:
    with fleet_of(SERVERS, SSHD_LINES) as fleet:
        inventories = {count: Names(fleet, count) for count in sizes}
        print(f"\n| names on {SERVERS} servers | hosts | wall s | CPU s | CPU ms a host | peak MB |")
        print("| --- |" + " ---: |" * 5)
        fleet.untune()
        for server in range(1, SERVERS + 1):
            fleet.on(server, f"sysctl -q net.core.somaxconn={backlog_of(server)}")
        print_row("plan, kerntune 0.1.0", sizes[0], inventories[sizes[0]].plan(RELEASED))
        for count, names in inventories.items():
            print_row("plan", count, names.plan(KERNTUNE))

        tool = kerntune(fleet)
        tool.run(fleet, tool.apply or [])
        fleet.require_tuned(tool.name)
        fleet.on(DRIFTED, f"sysctl -q net.core.somaxconn={backlog_of(DRIFTED)}")
        fleet.on(FAULTY, "sysctl -q net.ipv4.tcp_window_scaling=0")
        for job in (Names.status, Names.audit):
            for count, names in inventories.items():
                print_row(job.__name__, count, job(names))
