"""The parts of the benchmark that read snapshots, and no host."""

import json
import os
import tempfile
from pathlib import Path

from bench_fleet import fleet_of
from timing import median, print_table, timed
from tools import KERNTUNE, kerntune


def snapshots() -> None:
    """Copies of a whole, real snapshot, in which one host in a hundred has a value of its own."""
    with tempfile.TemporaryDirectory() as work:
        with fleet_of(1) as fleet:
            kerntune(fleet).run(fleet, [KERNTUNE, "snapshot", "-i", str(fleet.inventory), "--out", work])
        text = Path(work, "h1.json").read_text()
        files = json.loads(text)["state"]["files"]
        numeric = [path for path, value in files.items() if value.strip().isdigit()]
        keys = [path for path in numeric if path.startswith("/proc/sys/net/ipv4/") and "/conf/" not in path]
        refused = json.loads(text)["state"]["refused"] + json.loads(text)["state"]["read_only"]
        keys = [path for path in keys if path not in refused][:100]
        # Stored already, as on a fleet that is planned for drift, but for three new settings.
        stored = "".join(f"{path.removeprefix('/proc/sys/')} = {files[path]}" for path in keys[3:])
        text = text.replace('"files": {', f'"files": {{"/etc/sysctl.d/50-site.conf": {json.dumps(stored)},', 1)
        wanted = {path.removeprefix("/proc/sys/"): files[path].strip() for path in keys}
        playbook = Path(work, "site.yaml")
        playbook.write_text(json.dumps({"name": "site", "tunings": [{"name": "All", "sysctl": wanted}]}))
        drifted = text.replace(f'"{keys[50]}": "', f'"{keys[50]}": "1', 1)
        costs = {}
        for count in (1000, 10000):
            # In memory, so that the disk is not what is measured.
            with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
                for number in range(count):
                    own = (text if number % 100 else drifted).replace('"h1"', f'"host{number:05}"', 1)
                    Path(directory, f"{number}.json").write_text(own)
                command = [KERNTUNE, "plan", str(playbook), "--snapshots", directory]
                cost = median([timed(command, os.environ) for _ in range(3)])
                costs[f"{count:,}, in {len(cost.output.splitlines())} lines"] = cost
    print_table(f"plan, snapshots of {len(text) // 1024} kB, {len(keys)} settings", costs)
