"""The namespace hosts that the benchmark runs on."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).parent
SCRIPT = HERE.parent / "tests/lab/fleet.sh"
WORKLOAD = json.loads((HERE / "peers/vars.json").read_text())
FIRST_RELAY_PORT = 20000


class Fleet:
    def __init__(self, size: int, directory: Path) -> None:
        self.size = size
        self.directory = directory
        self.inventory = directory / "inventory.ini"
        self.addresses = directory / "addresses"
        self.environment = {
            **os.environ,
            "FLEET_DIR": str(directory),
            "BENCH_ADDRESSES": str(self.addresses),
        }

    def on(self, number: int, script: str) -> str:
        command = [str(SCRIPT), "on", str(number), "sh", "-ec", script]
        return subprocess.run(command, env=self.environment, check=True, stdout=subprocess.PIPE, text=True).stdout

    def on_all(self, script: str) -> list[str]:
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(lambda number: self.on(number, script), range(1, self.size + 1)))

    def on_controller(self, *command: str | Path) -> list[str]:
        return [str(SCRIPT), "exec", *map(str, command)]

    def untune(self) -> None:
        """Makes every setting of the workload differ, and removes what any tool has stored."""
        wrong = {1: "1", 2: "20000 30000", 3: "4096 8192 65536"}
        sysctls = [
            f"'{key}={0 if value == '1' else wrong[len(value.split())]}'" for key, value in WORKLOAD["sysctls"].items()
        ]
        features = [f"{name} {'off' if value == 'on' else 'on'}" for name, value in WORKLOAD["features"].items()]
        self.on_all(
            f"sysctl -q {' '.join(sysctls)}; ethtool -K eth0 {' '.join(features)}; "
            "rm -rf /etc/sysctl.d/* /var/lib/kerntune /etc/kerntune* /etc/udev/rules.d/* /etc/systemd/system/*"
        )

    def require_tuned(self, tool: str) -> None:
        """A tool that was quick because it did nothing has not won."""
        answers = self.on_all(f"sysctl -n {' '.join(WORKLOAD['sysctls'])}; ethtool -k eth0")
        values = " ".join(WORKLOAD["sysctls"].values()).split()
        for answer in answers:
            has_features = all(f"{name}: {value}" in answer for name, value in WORKLOAD["features"].items())
            if answer.split()[: len(values)] != values or not has_features:
                sys.exit(f"{tool} left a host untuned:\n{answer}")

    def reach_at(self, places: list[tuple[str, int]]) -> None:
        self.addresses.write_text("".join(f"{address}:{port}\n" for address, port in places))
        hosts = [f"h{n} ansible_host={address} ansible_port={port}" for n, (address, port) in enumerate(places, 1)]
        variables = self.inventory.read_text().partition("[fleet:vars]")[2]
        self.inventory.write_text("\n".join(["[fleet]", *hosts, "[fleet:vars]"]) + variables)

    @contextmanager
    def behind_delay(self, round_trip: float) -> Iterator[None]:
        ports = range(FIRST_RELAY_PORT + 1, FIRST_RELAY_PORT + self.size + 1)
        known_hosts = self.directory / "known_hosts"
        key = known_hosts.read_text().split(maxsplit=1)[1].splitlines()[0]
        with known_hosts.open("a") as file:
            file.writelines(f"[127.0.0.1]:{port} {key}\n" for port in ports)
        arguments = [str(round_trip), str(FIRST_RELAY_PORT), *self.addresses.read_text().split()]
        command = self.on_controller(sys.executable, HERE / "relay.py", *arguments)
        with subprocess.Popen(command, env=self.environment, stdout=subprocess.PIPE) as relay:
            try:
                if not relay.stdout or not relay.stdout.readline():
                    sys.exit("the relay did not start")
                self.reach_at([("127.0.0.1", port) for port in ports])
                yield
            finally:
                relay.terminate()


@contextmanager
def fleet_of(size: int, sshd_lines: str = "") -> Iterator[Fleet]:
    fleet = Fleet(size, Path(tempfile.mkdtemp(prefix="kerntune-bench-", dir="/tmp")))
    environment = {**fleet.environment, "FLEET_SSHD_EXTRA": sshd_lines}
    subprocess.run([SCRIPT, "up", str(size)], env=environment, check=True, stdout=subprocess.DEVNULL)
    try:
        fleet.reach_at([(f"192.0.2.{number}", 22) for number in range(1, size + 1)])
        yield fleet
    finally:
        subprocess.run([SCRIPT, "down"], env=fleet.environment, check=False)
