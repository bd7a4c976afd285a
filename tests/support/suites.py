"""Suite files for tests, and what their runs leave."""

import json
import time

from support import run


def write_suite(folder, text):
    (folder / "suite.ini").write_text("[suite]\nversion = 1\n" + text)


def launches_in(folder, name="launches.jsonl"):
    path = folder / name
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def run_suite(folder, *flags, **options):
    return run("bench", "--suite", "suite.ini", *flags, cwd=folder, **options)


def matrix(workloads, more=""):
    """Each launch's checksum says which it is."""
    variants = "".join(f"[variant {name}]\nenv = V={name}\n" for name in "ab")
    commands = (
        f'[workload w{n}]\ncommand = {more}echo "hotlap: check w{n}$V"\n' for n in range(workloads)
    )
    return "launches = 2\n" + variants + "".join(commands)


def essence(launches):
    return sorted((one["wl"], one["label"], one["ok"], one.get("check")) for one in launches)


def whole_matrix(workloads):
    return [
        (f"w{n}", f"{v}-r{r}", True, f"w{n}{v}")
        for n in range(workloads)
        for v in "ab"
        for r in (1, 2)
    ]


def wait_until(condition, seconds=60):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)
