"""Where a host's CPU time goes in a plan and in a first apply, by program. perf follows its sshd."""

import signal
import subprocess
import time
from collections import Counter

from bench_fleet import Fleet, fleet_of
from tools import Tool, floor, kerntune, released

RUNS = 10
SAMPLES_A_MILLISECOND = 5
PROGRAMS = ("sshd", "sh", "grep", "stat", "ip", "ethtool", "sync")


def child_of(parent: str, *pgrep_flags: str) -> str:
    return subprocess.check_output(["pgrep", "-o", "-P", parent, *pgrep_flags], text=True).strip()


def samples_by_program(fleet: Fleet, tool: Tool, command: list[str]) -> Counter[str]:
    """Each run finds the host untuned."""
    unshare = (fleet.directory / "pids/h1").read_text().split()[0]
    sshd, samples = child_of(child_of(unshare), "-x", "sshd"), str(fleet.directory / "perf.data")
    record = ["perf", "record", "-q", "-e", "cpu-clock", "-F", str(SAMPLES_A_MILLISECOND * 1000)]
    with subprocess.Popen([*record, "-p", sshd, "-o", samples]) as perf:
        try:
            time.sleep(2)
            for _ in range(RUNS):
                fleet.untune()
                tool.run(fleet, command)
        finally:
            perf.send_signal(signal.SIGINT)
    names = subprocess.check_output(["perf", "script", "-i", samples, "-F", "comm"], text=True).split()
    return Counter(name if name in PROGRAMS else "others" for name in names)


def host_cpu() -> None:
    columns = [*PROGRAMS, "others"]
    print(f"\n| CPU ms of one host | {' | '.join(columns)} | all |")
    print("| --- |" + " ---: |" * (len(columns) + 1))
    with fleet_of(1) as fleet:
        tools = [floor(fleet), released(fleet), kerntune(fleet)]
        jobs = [("plan", tool, tool.plan) for tool in tools]
        jobs += [("first apply", tool, tool.apply) for tool in tools if tool.apply]
        for job, tool, command in jobs:
            counts = samples_by_program(fleet, tool, command)
            shares = [counts[name] for name in columns] + [counts.total()]
            cells = [f"{count / SAMPLES_A_MILLISECOND / RUNS:.0f}" for count in shares]
            print(f"| {job}, {tool.name} | {' | '.join(cells)} |", flush=True)
