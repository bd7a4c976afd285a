"""How often `hotlap diff` cries wolf or misses a slower function in real `perf record` profiles, on
a quiet machine and beside a bursty load. It takes under three minutes; HOTLAP_BENCH_SCALE multiplies
that.

A trial records the program twice as it is, and once with a function that takes a fifth of its time
given 20% more work. The first recording is compared with each of the others."""

import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from calibration import SCALE, bursty_load, output_of
from harness import HOTLAP, ROOT, cached

SAMPLES = 10_000
FREQUENCY = 25_000
SECONDS_FOR_EACH_LOAD = 75
TARGET, SHARE, SLOWDOWN = "checksum", 0.2, 1.2
MODES = {"absolute": (), "--normalize": ("--normalize",)}


@dataclass(frozen=True)
class Workload:
    program: Path
    batches: float
    target_bytes: float

    def record(self, profile: Path, slowdown: float = 1) -> Path:
        """Leaves perf's text in `profile`."""
        data = profile.with_suffix(".data")
        sizes = (f"{size:.0f}" for size in (self.batches, self.target_bytes * slowdown))
        flags = f"-q -e cpu-clock:u -F {FREQUENCY} --no-buildid --no-bpf-event".split()
        output_of(["perf", "record", *flags, "-o", data, self.program, *sizes])
        profile.write_text(output_of(["perf", "script", "-i", data])[0])
        return profile


def ask(*words: str | Path) -> Any:
    return json.loads(subprocess.check_output([HOTLAP, *words, "--json"]))


def size_workload(program: Path, folder: Path) -> Workload:
    """Finds the sizes that give SAMPLES samples, SHARE of them in TARGET."""
    work = Workload(program, 1000, 5000)
    for _ in range(2):
        top = ask("top", *(work.record(folder / f"pilot{i}.txt") for i in range(3)))
        inside = next(row["count"] for row in top["rows"] if row["name"] == TARGET) / 3
        outside = top["samples"] / 3 - inside
        work = Workload(
            program,
            work.batches * SAMPLES * (1 - SHARE) / outside,
            work.target_bytes * SHARE / (1 - SHARE) * outside / inside,
        )
    return work


def run_trial(work: Workload, folder: Path) -> dict[str, tuple[Any, Any]]:
    again = work.record(folder / "again.txt")
    base = work.record(folder / "base.txt")
    slow = work.record(folder / "slow.txt", SLOWDOWN)
    return {
        mode: (ask("diff", base, again, *flags), ask("diff", base, slow, *flags))
        for mode, flags in MODES.items()
    }


def print_row(load: str, mode: str, trials: Sequence[tuple[Any, Any]]) -> None:
    count = len(trials)
    alarms = sum(any(row["significant"] for row in same["rows"]) for same, _ in trials)
    firsts = [slow["rows"][0] for _, slow in trials]
    found = sum(row["name"] == TARGET and row["significant"] for row in firsts)
    verdicts = sum(same["verdict"] in ("slower", "faster") for same, _ in trials)
    met = alarms <= 0.05 * count and found >= 0.9 * count
    samples = statistics.median(same["base_n"] for same, _ in trials)
    moved = statistics.median(abs(same["new_n"] / same["base_n"] - 1) for same, _ in trials)
    print(
        f"| {load} | {mode} | {count} | {samples:.0f} | {moved:.1%} | {verdicts} | {alarms} | {found} "
        f"| {'met' if met else 'MISSED'} |",
        flush=True,
    )


def main() -> None:
    source = ROOT / "bench" / "workloads" / "pipeline.c"
    program = cached("pipeline", lambda out: output_of(["cc", "-O2", source, "-o", out]))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        work = size_workload(program, folder)
        print(
            f"\nProfiles of about {SAMPLES} samples. Targets: a rerun has a row flagged at most 5% "
            f"of the time, and the slower function is first and flagged at least 90% of the time.\n\n"
            "| load | mode | trials | samples | a rerun's total moves by | rerun slower or faster "
            "| rerun has a row flagged | slower function found | targets |\n"
            "|---|---|--:|--:|--:|--:|--:|--:|---|"
        )
        for title, load in (("quiet", nullcontext()), ("bursts", bursty_load())):
            end = time.monotonic() + SECONDS_FOR_EACH_LOAD * SCALE
            with load:
                trials = [run_trial(work, folder)]
                while time.monotonic() < end:
                    trials.append(run_trial(work, folder))
            for mode in MODES:
                print_row(title, mode, [trial[mode] for trial in trials])
