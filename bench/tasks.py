"""What one task costs: to run here, to run on the loopback Slurm cluster, and to merge."""

import subprocess
import tempfile
from pathlib import Path

from harness import HOTLAP, ROOT, Command, profile, run_once
from summary import add_row

SLURM = ROOT / "tools" / "slurm.sh"


def prepare(folder: Path, workloads: int, *flags: str) -> Command:
    sections = "".join(f"[workload w{number}]\ncommand = true\n" for number in range(workloads))
    folder.mkdir(exist_ok=True)
    (folder / "suite.ini").write_text(f"[suite]\nversion = 1\nlaunches = 1\n{sections}")
    cluster = f"SLURM_CONF={folder.parent}/slurm/slurm.conf"
    return ["env", cluster, HOTLAP, "bench", "--suite=suite.ini", "--work-dir=tasks", *flags]


def main() -> None:
    """Each is run twice, in folders of their own: to be timed, and to be profiled."""
    steps = [
        ("run here", 1000, ["--shard=1/1", "-o", "shard.jsonl"]),
        ("merged", 1000, ["--merge", "-o", "merged.jsonl"]),
        ("on Slurm", 24, ["--executor=slurm", "-o", "slurm.jsonl"]),
    ]
    print()
    with tempfile.TemporaryDirectory() as name:
        timed, profiled, cluster = (Path(name, part) for part in ("timed", "profiled", "slurm"))
        try:
            for how, count, flags in steps:
                if how == "on Slurm":
                    subprocess.run([SLURM, "start", cluster], check=True)
                job = f"bench --suite: a task of one launch of `true`, of {count:,} {how}"
                result = run_once(prepare(timed, count, *flags), timed)
                print(f"{job}: {result.seconds / count * 1000:.2f} ms")
                add_row(job, result.seconds / count, peak_mb=result.peak_mb)
                profile(f"tasks {how}", prepare(profiled, count, *flags), profiled)
        finally:
            subprocess.run([SLURM, "stop", cluster], check=True)
