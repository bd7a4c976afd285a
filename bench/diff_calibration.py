"""How often `hotlap diff` cries wolf or misses a slower function in real `perf record` profiles, on
a quiet machine and beside a bursty load. It takes under three minutes, times HOTLAP_BENCH_SCALE.

A trial records the program twice as it is, and once with a function that takes a fifth of its time
given 20% more work. The first recording is compared with each of the others.

One stage of the program, count_values, is bound by the cache, so where other work shares that its
time really differs from run to run, which one profile a side cannot know. The same recordings are
therefore also compared without it, and with several a side. Those take every run of
consecutive trials, so neighbouring answers share recordings."""

import statistics
import tempfile
import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from calibration import SCALE, bursty_load, output_of
from harness import HOTLAP, ROOT, ask, cached, race

SAMPLES = 10_000
FREQUENCY = 25_000
SECONDS_FOR_EACH_LOAD = 75
TARGET, SHARE, SLOWDOWN = "checksum", 0.2, 1.2
SEVERAL = (3, 5)

Trial = tuple[Path, Path, Path]


@dataclass(frozen=True)
class Workload:
    program: Path
    batches: float
    target_bytes: float

    def record(self, profile: Path, slowdown: float = 1) -> Path:
        """Leaves perf's text in `profile`."""
        data = profile.with_name("perf.data")
        sizes = (f"{size:.0f}" for size in (self.batches, self.target_bytes * slowdown))
        flags = f"-q -e cpu-clock:u -F {FREQUENCY} --no-buildid --no-bpf-event".split()
        output_of(["perf", "record", *flags, "-o", data, self.program, *sizes])
        profile.write_text(output_of(["perf", "script", "-i", data])[0])
        return profile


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


def record_trial(work: Workload, folder: Path, number: int) -> Trial:
    again = work.record(folder / f"again{number}.txt")
    base = work.record(folder / f"base{number}.txt")
    return base, again, work.record(folder / f"slow{number}.txt", SLOWDOWN)


def compare(trials: Sequence[Trial], *flags: str) -> tuple[Any, Any]:
    """The answers for the rerun and for the slower program, with a file a side for each trial."""
    base, again, slow = zip(*trials, strict=True)
    return ask("diff", *base, "--vs", *again, *flags), ask("diff", *base, "--vs", *slow, *flags)


def print_row(load: str, mode: str, trials: Sequence[tuple[Any, Any]]) -> None:
    count = len(trials)
    alarms = sum(any(row["significant"] for row in same["rows"]) for same, _ in trials)
    firsts = [slow["rows"][0] for _, slow in trials]
    found = sum(row["name"] == TARGET and row["significant"] for row in firsts)
    verdicts = sum(same["verdict"] in ("slower", "faster") for same, _ in trials)
    met = alarms <= 0.05 * count and found >= 0.9 * count
    samples = statistics.median(same["base_n"] for same, _ in trials)  # Of a side.
    moved = statistics.median(abs(same["new_n"] / same["base_n"] - 1) for same, _ in trials)
    print(
        f"| {load} | {mode} | {count} | {samples:.0f} | {moved:.1%} | {verdicts} | {alarms} "
        f"| {found} | {'met' if met else 'MISSED'} |",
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
            "of the time, and the slower function is first and flagged at least 90% of the "
            "time.\n\n"
            "| load | mode | trials | samples | a rerun's total moves by | rerun slower or faster "
            "| rerun has a row flagged | slower function found | targets |\n"
            "|---|---|--:|--:|--:|--:|--:|--:|---|"
        )
        for title, load in (("quiet", nullcontext()), ("bursts", bursty_load())):
            end = time.monotonic() + SECONDS_FOR_EACH_LOAD * SCALE
            with load:
                trials = [record_trial(work, folder, number) for number in range(max(SEVERAL))]
                while time.monotonic() < end:
                    trials.append(record_trial(work, folder, len(trials)))
            print_row(title, "1 a side", [compare([trial]) for trial in trials])
            cpu_bound = [compare([trial], "--ignore", "count_values") for trial in trials]
            print_row(title, "1 a side, without the cache-bound stage", cpu_bound)
            for count in SEVERAL:
                starts = range(len(trials) - count + 1)
                answers = [compare(trials[start : start + count]) for start in starts]
                print_row(title, f"{count} a side", answers)
        base, _, slow = zip(*trials[: max(SEVERAL)], strict=True)
        race(
            f"diff: {len(base)} profiles a side, of {SAMPLES:,} samples",
            {"wc -l": ["wc", "-l", *base, *slow], "hotlap": [HOTLAP, "diff", *base, "--vs", *slow]},
        )
