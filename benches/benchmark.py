"""Runs kerntune, its peers and the floor in turn, and prints medians and ratios. Start it with benches/run."""

import argparse
import json
import os
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from bench_fleet import Fleet, fleet_of
from host_cpu import host_cpu
from offline import snapshots
from scale import scale
from timing import Cost, median, print_table, timed, write_chart
from tools import KERNTUNE, ROUNDS, Results, Tool, ansibles, floor, kerntune, pyinfra, released


def race(fleet: Fleet, tools: list[Tool], title: str, *, applies: bool = True) -> Results:
    """The tools take turns, so that a slow spell of the machine falls on all of them."""
    costs: dict[str, dict[str, list[Cost]]] = defaultdict(lambda: defaultdict(list))
    fleet.untune()
    for round_number in range(ROUNDS):
        for tool in (tool for tool in tools if round_number < tool.rounds):
            costs["plan"][tool.name].append(tool.run(fleet, tool.plan))
            if applies and tool.apply:
                costs["first apply"][tool.name].append(tool.run(fleet, tool.apply))
                fleet.require_tuned(tool.name)
                costs["no-op apply"][tool.name].append(tool.run(fleet, tool.apply))
                fleet.untune()
    results = {job: {name: median(runs) for name, runs in by_tool.items()} for job, by_tool in costs.items()}
    for job, by_tool in results.items():
        print_table(f"{job}, {title}", by_tool)
    return results


def peers(chart: Path | None) -> None:
    with fleet_of(20) as fleet:
        results = race(
            fleet, [kerntune(fleet), released(fleet), floor(fleet), pyinfra(3), *ansibles(fleet)], "20 hosts"
        )
    if chart:
        write_chart(chart, "A dry run of 13 settings on 20 hosts (logarithmic scale)", results["plan"])


def latency() -> None:
    with fleet_of(20) as fleet, fleet.behind_delay(0.05):
        tools = [kerntune(fleet), released(fleet), floor(fleet), pyinfra(3), *ansibles(fleet)]
        race(fleet, tools, "20 hosts at 50 ms", applies=False)


def large() -> None:
    with fleet_of(200) as fleet:
        limited = kerntune(fleet, "kerntune, ulimit -n 256", ["prlimit", "--nofile=256:256", KERNTUNE])
        tools = [kerntune(fleet), limited, floor(fleet), pyinfra(1)]
        tools[0].rounds, limited.rounds = 3, 1
        race(fleet, tools, "200 hosts")


def tree() -> None:
    """One host, with a generated cpuidle tree and real veths."""
    playbook = {
        "name": "large",
        "tunings": [
            {"name": "Idle", "idle": {"max_latency_us": 15}},
            {"name": "NICs", "ethtool": [{"match": {"name": "nic*"}, "features": {"gro": "on"}}]},
        ],
    }
    costs: Results = defaultdict(dict)
    for cpus, nics in ((256, 64), (512, 128), (1024, 256)):
        with fleet_of(1) as fleet:
            fleet.on(
                1,
                f"""cd /sys/devices/system; mount -t tmpfs tmpfs cpu
                for cpu in $(seq 0 {cpus - 1}); do
                    mkdir -p $(seq -f "cpu/cpu$cpu/cpuidle/state%g" 0 3)
                    for state in 0 1 2 3; do
                        d=cpu/cpu$cpu/cpuidle/state$state
                        echo C$state >$d/name; echo ${{state}}0 >$d/latency; echo 0 >$d/disable
                    done
                done
                for n in $(seq 1 2 {nics}); do echo link add nic$n type veth peer name nic$((n + 1)); done |
                    ip -batch -""",
            )
            path = fleet.directory / "large.yaml"
            path.write_text(json.dumps(playbook))
            tool, where = kerntune(fleet), [str(path), "-i", str(fleet.inventory)]
            plan = median([tool.run(fleet, [KERNTUNE, "plan", *where]) for _ in range(3)])
            size = f"{cpus:,} CPUs and {nics} NICs"
            costs["plan"][f"{size}, in {plan.output.count('  ~ ')} rows"] = plan
            costs["first apply"][size] = tool.run(fleet, [KERNTUNE, "apply", *where, "--yes"])
    for job, by_size in costs.items():
        print_table(f"{job}, one host", by_size)


def stalled() -> None:
    """A stalled host accepts the login, and then never answers."""
    with fleet_of(100) as fleet:
        command = [*kerntune(fleet).plan, "--timeout", "5", "--ignore-unreachable", "--format", "json"]
        costs = {"none stalled": median([kerntune(fleet).run(fleet, command) for _ in range(3)])}
        for number in range(10, 101, 10):
            fleet.on(number, "cd /usr/local/sbin; printf '#!/bin/sh\\nexec sleep 60' >grep; chmod 755 grep")
        costs["10 stalled"] = median([kerntune(fleet).run(fleet, command) for _ in range(3)])
    healthy, partial = (json.loads(cost.output)["hosts"] for cost in costs.values())
    if sum(one == other for one, other in zip(healthy, partial, strict=True)) != 90:
        sys.exit("the healthy hosts' results are not whole")
    print_table("plan, 100 hosts, deadline 5 s", costs)


def history() -> None:
    """A rollback of one run on a host that has had ten, and in turn on one that has had a thousand."""
    with fleet_of(2) as fleet:
        script = "cd /proc/sys; grep -sxH '[0-9]*' $(find net/ipv4 net/ipv6/icmp -maxdepth 1 -type f -perm -200) || :"
        kept = dict(line.split(":") for line in fleet.on(1, script).splitlines() if "/tcp_" in line)
        for value in (70, 71):
            sysctls = dict(list(kept.items())[:59]) | {"net.ipv4.ip_default_ttl": str(value)}
            playbook = {"name": "site", "tunings": [{"name": "All", "sysctl": sysctls}]}
            (fleet.directory / f"{value}.yaml").write_text(json.dumps(playbook))

        def run(host: int, *command: str) -> Cost:
            where = ["-i", str(fleet.inventory), "-l", f"h{host}", "--yes"]
            return kerntune(fleet).run(fleet, [KERNTUNE, *command, *where])

        totals = {1: 10, 2: 1000}
        for host, total in totals.items():
            for number in range(total):
                run(host, "apply", str(fleet.directory / f"{70 + number % 2}.yaml"))
        rounds = [{host: run(host, "rollback") for host in totals} for _ in range(ROUNDS)]
        costs = {}
        for host, total in totals.items():
            journals = fleet.on(host, "ls /var/lib/kerntune/history/*.journal | wc -l").strip()
            costs[f"after {total:,} runs, with {journals} journals"] = median([each[host] for each in rounds])
    print_table(f"rollback, {len(sysctls)} settings", costs)


def inventory() -> None:
    """5,000 hosts in 50 groups, each group with a plain and an encrypted file of variables."""
    with tempfile.TemporaryDirectory() as work:
        environment = {**os.environ, "ANSIBLE_CONFIG": f"{work}/ansible.cfg", "LC_ALL": "C.UTF-8"}
        Path(work, "ansible.cfg").write_text("[defaults]\ninventory = hosts\nvault_password_file = password\n")
        Path(work, "password").write_text("benchmark\n")
        groups = range(50)
        Path(work, "hosts").write_text("".join(f"[g{n}]\ng{n}-[001:100] rack={n}\n" for n in groups))
        for n in groups:
            directory = Path(work, "group_vars", f"g{n}")
            directory.mkdir(parents=True)
            for name in ("main", "vault"):
                (directory / f"{name}.yml").write_text("".join(f"{name}_{key}: {n * key}\n" for key in range(10)))
        timed(["ansible-vault", "encrypt", *map(str, Path(work).glob("group_vars/*/vault.yml"))], environment)
        commands = {
            "kerntune": [KERNTUNE, "inventory", "--list", "--show-secrets"],
            "ansible-inventory": ["ansible-inventory", "--list", "--playbook-dir", work],
        }
        rounds = [{tool: timed(command, environment) for tool, command in commands.items()} for _ in range(3)]
    ours, theirs = (json.loads(cost.output)["_meta"]["hostvars"] for cost in rounds[0].values())
    if ours != theirs or len(ours) != 5000:
        sys.exit("the two listings differ")
    print_table("inventory, 5,000 hosts, 50 vaults", {tool: median([it[tool] for it in rounds]) for tool in commands})


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/run")
    parser.add_argument("--chart", type=Path, help="write an SVG of the plan on 20 hosts")
    parser.add_argument("parts", nargs="*", metavar="PART")
    arguments = parser.parse_args()
    parts: dict[str, Callable[[], None]] = {"peers": lambda: peers(arguments.chart)}
    others = (host_cpu, latency, large, scale, snapshots, tree, stalled, history, inventory)
    parts |= {part.__name__: part for part in others}
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no part is named {', '.join(sorted(unknown))}; there are {', '.join(parts)}")
    for name in arguments.parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()
