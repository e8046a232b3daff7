"""The parts of the benchmark that read snapshots, and no host."""

import hashlib
import json
import os
import random
import re
import sys
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench_fleet import Fleet, fleet_of
from timing import Cost, median, print_table, timed
from tools import KERNTUNE, RELEASED, kerntune

PROGRAMS = {"kerntune 0.1.0": RELEASED, "kerntune": KERNTUNE}
SETTINGS = 100
NOT_STORED = 3
KERNEL_BUILDS = 4
# One host in a hundred has another value of it.
DRIFTING = "net.ipv4.ip_default_ttl"


def host_name(number: int) -> str:
    return f"host{number:05}"


def drifted_hosts(count: int) -> list[str]:
    return [host_name(number) for number in range(0, count, 100)]


def own_values(number: int) -> dict[str, str]:
    """What differs between the real hosts of one model: names, ids, counters, and what follows from the free memory."""
    pick = random.Random(number)
    counts = [pick.randrange(1000, 90000) for _ in range(4)]
    return {
        "/proc/loadavg": f"{pick.random() * 4:.2f} 1.00 1.00 2/300 {counts[0]}",
        "/proc/sys/fs/dentry-state": f"{counts[1] * 2} {counts[1]} 45 0 0 0",
        "/proc/sys/fs/file-nr": f"{counts[2]} 0 9223372036854775807",
        "/proc/sys/fs/inode-nr": f"{counts[3] * 2} {counts[3]}",
        "/proc/sys/kernel/hostname": host_name(number),
        "/proc/sys/kernel/ns_last_pid": str(counts[0]),
        "/proc/sys/kernel/random/boot_id": str(uuid.UUID(int=pick.getrandbits(128))),
        "/proc/sys/kernel/random/uuid": str(uuid.UUID(int=pick.getrandbits(128))),
        "/proc/sys/kernel/threads-max": str(192000 + pick.randrange(700)),
        "/sys/class/net/eth0/address": "02:" + pick.randbytes(5).hex(":"),
    }


class Template:
    """A real snapshot in either format, with gaps for a host's own values. The rest stays as its release wrote it."""

    def __init__(self, directory: Path) -> None:
        text = (directory / "h1.json").read_text()
        self.configs = {f"kconfig/{path.name}": path.read_text() for path in directory.glob("kconfig/*")}
        self.is_flat = json.loads(text)["format"] == 1
        for path in own_values(0):
            folder, _, name = path.rpartition("/")
            place = rf'"{path}": ' if self.is_flat else rf'"{folder}/":\{{\n(?:[^}}\n].*\n)*?"{name}":'
            text, found = re.subn(rf'({place})(?:".*"|\d+)', f"\\1\0{path}\0", text)
            # 0.1.0 did not read the load.
            if found != 1 and path != "/proc/loadavg":
                sys.exit(f"{directory} has {found} of {path}")
        text = text.replace('"host": "h1"', '"host": \0host\0', 1)
        self.builds = [self.of_build(text, build) for build in range(KERNEL_BUILDS)]

    def of_build(self, text: str, build: int) -> tuple[list[str], dict[str, str]]:
        option, files = f"CONFIG_BUILD_NUMBER={build}", {}
        if self.is_flat:
            text = re.sub(r'("kconfig": \{\s*"text": ")', rf"\1{option}\\n", text)
        for old_name, old_config in self.configs.items():
            config = f"{option}\n{old_config}"
            name = f"kconfig/{hashlib.sha256(config.encode()).hexdigest()[:32]}.config"
            text, files[name] = text.replace(old_name, name), config
        return text.split("\0"), files

    def write(self, directory: Path, number: int) -> None:
        parts, files = self.builds[number % KERNEL_BUILDS]
        values = {path: self.spelt(value) for path, value in own_values(number).items()}
        values["host"] = json.dumps(host_name(number))
        text = "".join(values[part] if index % 2 else part for index, part in enumerate(parts))
        (directory / f"{host_name(number)}.json").write_text(text)
        for name, config in files.items():
            if not (directory / name).exists():
                (directory / name).parent.mkdir(exist_ok=True)
                (directory / name).write_text(config)

    def spelt(self, line: str) -> str:
        return json.dumps(f"{line}\n") if self.is_flat else line if line.isdigit() else json.dumps(line)


@dataclass
class Release:
    """A release, and its own snapshots of one host."""

    name: str
    program: str
    usual: Template
    drifted: Template
    directory: Path

    def write(self, numbers: range) -> None:
        self.directory.mkdir(exist_ok=True)
        for number in numbers:
            (self.usual if number % 100 else self.drifted).write(self.directory, number)

    def kilobytes(self) -> float:
        return sum(path.stat().st_size for path in self.directory.rglob("*") if path.is_file()) / 1000


def take(fleet: Fleet, program: str, directory: Path) -> Path:
    kerntune(fleet).run(fleet, [program, "snapshot", "-i", str(fleet.inventory), "--out", str(directory)])
    return directory


def write_playbooks(fleet: Fleet, work: Path) -> None:
    """The host has all of site.yaml, and stores all but a few, as a fleet does that is planned for drift."""
    found = fleet.on(1, "cd /proc/sys; grep -sxH '[0-9]*' $(find net/ipv4 -maxdepth 1 -type f -perm -600 | sort) || :")
    wanted = dict(list(dict(line.split(":") for line in found.replace("/", ".").splitlines()).items())[:SETTINGS])
    stored = "".join(f"{key} = {value}\n" for key, value in list(wanted.items())[NOT_STORED:])
    fleet.on(1, f"printf %s '{stored}' >/etc/sysctl.d/50-site.conf")
    for name, sysctls in (("site", wanted), ("entry", {DRIFTING: wanted[DRIFTING]})):
        playbook = {"name": name, "tunings": [{"name": "All", "sysctl": sysctls}]}
        (work / f"{name}.yaml").write_text(json.dumps(playbook))


def prepare(work: Path, memory: Path) -> list[Release]:
    templates = defaultdict(list)
    with fleet_of(1) as fleet:
        write_playbooks(fleet, work)
        for state, change in (("usual", ":"), ("drifted", f"sysctl -q {DRIFTING}=77")):
            fleet.on(1, change)
            for name, program in PROGRAMS.items():
                templates[name].append(Template(take(fleet, program, work / name / state)))
    return [Release(name, PROGRAMS[name], usual, other, memory / name) for name, (usual, other) in templates.items()]


def plan_is_right(output: str, count: int) -> bool:
    """Every host is to change, and the drifted ones are a group of their own."""
    groups = re.findall(r"^host.*  (\d+) hosts", output, re.MULTILINE)
    return groups == [str(count - count // 100), str(count // 100)] and output.count(DRIFTING) == 1


def json_plan_is_right(output: str, count: int) -> bool:
    """It is too large to parse in passing, so its rows are counted."""
    rows = [output.count(f'"state": "{state}"') for state in ("drifted", "to_persist", "in_sync")]
    return rows == [count // 100, count * NOT_STORED, count * (SETTINGS - NOT_STORED) - count // 100]


def audit_is_right(output: str, count: int) -> bool:
    report = json.loads(output)
    found = [finding["hosts"] for finding in report["findings"] if finding["entry"] == "entry"]
    return found == [drifted_hosts(count)] and report["summary"]["blocked"] == 0


def outliers_are_right(output: str, count: int) -> bool:
    [group] = json.loads(output)["groups"]
    hosts: dict[str, list[str]] = defaultdict(list)
    for outliers in group["outliers"]:
        for difference in outliers["differences"]:
            hosts[difference["name"]] += outliers["hosts"]
    other_builds = count - count // KERNEL_BUILDS
    return sorted(hosts[DRIFTING]) == drifted_hosts(count) and len(hosts["BUILD_NUMBER"]) == other_builds


def race(
    releases: list[Release], count: int, command: list[str], is_right: Callable[[str, int], bool], rounds: int = 3
) -> None:
    """The releases take turns. One that was quick because it was wrong has not won."""
    title = " ".join(word for word in command if "/" not in word)
    costs: dict[str, list[Cost]] = defaultdict(list)
    for _ in range(rounds):
        for release in releases:
            cost = timed([release.program, *command, "--snapshots", str(release.directory)], os.environ)
            if not is_right(cost.output, count):
                sys.exit(f"{release.name} gave a wrong answer to {title}:\n{cost.output[:3000]}")
            costs[release.name].append(cost)
    print_table(f"{title}, {count:,} snapshots", {name: median(runs) for name, runs in costs.items()})


def print_sizes(releases: list[Release], counts: list[int], kilobytes: list[list[float]]) -> None:
    print(f"\n| kB on disk for each host, with the kernel configs | {releases[0].name} | {releases[1].name} | ratio |")
    print("| --- | ---: | ---: | ---: |")
    for count, (old, new) in zip(counts, kilobytes, strict=True):
        print(f"| of {count:,} | {old / count:.0f} | {new / count:.0f} | {new / old:.2f} |", flush=True)


def snapshots() -> None:
    """Each release reads its own snapshots of one real host, varied into a fleet."""
    # In memory, so that the disk is not what is measured.
    with tempfile.TemporaryDirectory() as work, tempfile.TemporaryDirectory(dir="/dev/shm") as memory:
        releases = prepare(Path(work), Path(memory))
        plan, as_json = ["plan", f"{work}/site.yaml"], ["--format", "json"]
        counts, kilobytes = [1, 1000, 10000], []
        for start, count in zip([0, *counts], counts, strict=False):
            for release in releases:
                release.write(range(start, count))
            kilobytes.append([release.kilobytes() for release in releases])
            if count == 1000:
                race(releases, count, ["audit", "--catalog", f"{work}/entry.yaml", *as_json], audit_is_right)
                race(releases, count, ["diff", "--outliers", *as_json], outliers_are_right)
            if count >= 1000:
                race(releases, count, plan, plan_is_right)
        race(releases, counts[-1], [*plan, *as_json], json_plan_is_right, rounds=1)
    print_sizes(releases, counts, kilobytes)
