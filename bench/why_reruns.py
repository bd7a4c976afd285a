"""Checks the predictions of `why --what-if` by making each change in a real program, and timing it.

    python bench/why_reruns.py [ROUNDS [NAME]]

It needs an idle machine with two processors. HOTLAP_TORCH_PYTHON names a Python that has PyTorch,
for the gloo job. The cases whose titles start with "recorded" take no trace but `hotlap record
--off-cpu`, which needs root. NAME keeps the cases that have it in their title.
"""

import gzip
import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import HOTLAP, ROOT, ask, compiled

TOLERANCE = 0.1


@dataclass(frozen=True)
class Case:
    title: str
    program: str
    change: dict[str, float]  # By the name of a span, how many times as much work it gets.


CASES = [
    Case("pipeline: the slowest stage, a little", "pipeline", {"compress": 0.75}),
    Case("pipeline: the bottleneck moves", "pipeline", {"compress": 0.25}),
    Case("pipeline: a stage that is not the limit", "pipeline", {"fetch": 0.25}),
    Case("pipeline: another stage becomes the limit", "pipeline", {"store": 4}),
    Case("fork and join: the longer branch", "fork_join", {"compress": 0.25}),
    Case("fork and join: the serial part", "fork_join", {"prepare": 0}),
    Case("fork and join: the largest span gains nothing", "fork_join", {"fetch": 0.25}),
    Case("lock: the work under it", "lock", {"commit": 0.25}),
    Case("lock: the largest span gains nothing", "lock", {"fetch": 0.75}),
    Case("gloo: the straggler's span", "gloo", {"augment": 0.25}),
    Case("gloo: slower reading", "gloo", {"read": 4}),
    Case("gloo: the bottleneck moves to the other rank", "gloo", {"augment": 0.25, "log": 2}),
    Case("recorded pipeline: the slowest stage, a little", "pipeline", {"compress": 0.75}),
    Case("recorded pipeline: the bottleneck moves", "pipeline", {"compress": 0.25}),
    Case("recorded pipeline: a stage that is not the limit", "pipeline", {"fetch": 0.25}),
    Case("recorded pipeline: another stage becomes the limit", "pipeline", {"store": 3}),
    Case("recorded fork and join: the longer branch", "fork_join", {"compress": 0.75}),
    Case("recorded fork and join: the bottleneck moves", "fork_join", {"compress": 0.25}),
    Case("recorded fork and join: the serial part", "fork_join", {"prepare": 0}),
    Case("recorded fork and join: the largest wait gains nothing", "fork_join", {"fetch": 0.25}),
    Case("recorded lock: the work under it", "lock", {"commit": 0.75}),
    Case("recorded lock: the bottleneck moves", "lock", {"commit": 0.25}),
    Case("recorded lock: the largest wait gains nothing", "lock", {"fetch": 0.5}),
]


def record(program: str, change: dict[str, float], folder: Path) -> Path:
    folder.mkdir()
    script = ROOT / "bench" / "workloads" / ("gloo_job.py" if program == "gloo" else "threads.py")
    python = os.environ["HOTLAP_TORCH_PYTHON"] if program == "gloo" else sys.executable
    words = [python, str(script), program, json.dumps(change), str(folder)]
    subprocess.run(words, check=True, capture_output=True)
    return folder


def mean_step(folder: Path) -> float:
    """Worked out here, so that hotlap is not its own judge."""
    lengths = []
    for path in folder.iterdir():
        events = json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
        lengths += [it["dur"] for it in events if it["name"].startswith(("step", "ProfilerStep#"))]
    return float(statistics.fmean(lengths))


def predict(path: Path, change: dict[str, float]) -> float:
    flags = [f"--what-if=^{name}$={factor}" for name, factor in change.items()]
    return float(ask("why", "-q", path, *flags)["what_if"]["length_us"])


def try_recorded(case: Case) -> tuple[float, float, float]:
    """The program prints its own time, and the rerun is not recorded."""
    command = [
        str(compiled("waiters", folder=ROOT / "tests" / "data" / "sampled")),
        case.program,
        "30",
    ]
    changes = [f"{name}={factor}" for name, factor in case.change.items()]
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "waits.pprof")
        recorder = [str(HOTLAP), "record", "-q", "--off-cpu", "-o", str(path)]
        before = float(subprocess.check_output([*recorder, *command]))
        after = float(subprocess.check_output([*command, *changes]))
        return before, predict(path, case.change), after


def try_once(case: Case) -> tuple[float, float, float]:
    """The step's time before the change, as predicted, and after it."""
    if case.title.startswith("recorded"):
        return try_recorded(case)
    with tempfile.TemporaryDirectory() as scratch:
        before = record(case.program, {}, Path(scratch, "before"))
        after = record(case.program, case.change, Path(scratch, "after"))
        return mean_step(before), predict(before, case.change), mean_step(after)


def main(rounds: int = 3, name: str = "") -> None:
    cases = [case for case in CASES if name in case.title]
    if "HOTLAP_TORCH_PYTHON" not in os.environ:
        print("Without HOTLAP_TORCH_PYTHON, the gloo job is left out.")
        cases = [case for case in cases if case.program != "gloo"]
    print("| case | before ms | predicted ms | measured ms | error |\n|---|--:|--:|--:|--:|")
    near = 0
    for case in cases:
        trials = [try_once(case) for _ in range(rounds)]
        before, predicted, after = (
            statistics.median(it) / 1000 for it in zip(*trials, strict=True)
        )
        error = predicted / after - 1
        near += abs(error) <= TOLERANCE
        figures = f"{before:.1f} | {predicted:.1f} | {after:.1f} | {error:+.1%}"
        print(f"| {case.title} | {figures} |", flush=True)
    verdict = "met" if near >= 0.9 * len(cases) else "MISSED"
    print(f"\nWithin {TOLERANCE:.0%}: {near} of {len(cases)}, target nine in ten: {verdict}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]), *sys.argv[2:3])  # type: ignore[arg-type]
