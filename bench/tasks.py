"""What one task costs: to run here, to run on the loopback Slurm cluster, and to merge."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from harness import HOTLAP, ROOT

SLURM = ROOT / "tools" / "slurm.sh"


def time_suite(folder: Path, workloads: int, *flags: str) -> None:
    sections = "".join(f"[workload w{number}]\ncommand = true\n" for number in range(workloads))
    (folder / "suite.ini").write_text(f"[suite]\nversion = 1\nlaunches = 1\n{sections}")
    start = time.perf_counter()
    subprocess.run(
        [HOTLAP, "bench", "--suite=suite.ini", "--work-dir=tasks", *flags],
        cwd=folder,
        env={**os.environ, "SLURM_CONF": f"{folder}/slurm/slurm.conf"},
        stdout=subprocess.DEVNULL,
        check=True,
    )
    each_ms = (time.perf_counter() - start) / workloads * 1000
    print(f"| {flags[0]} | {workloads} | {each_ms:.2f} |", flush=True)


def main() -> None:
    print("\nTasks of one launch of `true`\n\n| how | tasks | ms for each |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        time_suite(folder, 1000, "--shard=1/1", "-o", "shard.jsonl")
        time_suite(folder, 1000, "--merge", "-o", "merged.jsonl")
        try:
            subprocess.run([SLURM, "start", folder / "slurm"], check=True)
            time_suite(folder, 24, "--executor=slurm", "-o", "slurm.jsonl")
        finally:
            subprocess.run([SLURM, "stop", folder / "slurm"], check=True)
