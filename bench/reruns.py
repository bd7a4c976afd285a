"""Records the reruns on which diff_calibration.py and diff_gate.py judge `hotlap diff`.

    python3 bench/reruns.py FOLDER LOAD SECONDS [short|results]

adds rounds to FOLDER/LOAD for that long. The load `bursts` runs beside bursty_load, and any other
name beside whatever else the machine is doing. A round runs every program in each of its variants,
and leaves FOLDER/LOAD/PROGRAM/ROUND-VARIANT.pprof (from `hotlap record`), .json (a trace) or .txt
(Go's results), each dated when its run ended.

A run takes a second, and a repeat of a Go benchmark 100 ms. With `short` they take 0.3 s and 15 ms,
so that one burst can cover a whole run, and profiles are the text of perf script (.perf). With
`results` a round is just one run of the Go suite, and one of twelve benchmarks of the package
`strings` that comes with Go.
"""

import json
import random
import shutil
import sys
import tempfile
import time
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from calibration import bursty_load, output_of
from harness import HOTLAP, WORKLOADS, cached, compiled, write_output

SECONDS_A_RUN = 0.3
LONG_RUN_FACTOR = 3.3
SHARE = 0.2
GO_REPEATS = "-test.count=10"
# What each multiplies: the work of the function that has SHARE of the time, and that of the whole.
VARIANTS = {"base": (1, 1), "again": (1, 1), "x1.2": (1.2, 1), "x3": (3, 1)}
SHORT_VARIANTS = {**VARIANTS, "all1.5": (1, 1.5)}
LIBRARY_BENCHMARKS = (
    "GenericMatch1|SingleMatch|ByteByteMatch|HTMLEscapeNew|ByteReplacerWriteString|IndexRune|"
    "MapNoChanges|Trim|IndexHard3|CountTorture|SplitSingleByteSeparator|ReplaceAll"
)


def profile(stem: Path, command: list[str | Path]) -> None:
    output_of([HOTLAP, "record", "-q", "-o", f"{stem}.pprof", "--", *command])


@dataclass(frozen=True)
class Program:
    source: str
    target: str  # Part of the name of the function that is made slower.
    frequency: int = 10_000

    def command(self) -> list[str | Path]:
        source = WORKLOADS / self.source
        if source.suffix == ".mjs":
            flags = "--perf-basic-prof", "--no-turbo-inlining", "--no-logfile-per-isolate"
            return ["node", *flags, "--logfile=/dev/null", source]
        if source.suffix == ".py":
            return [sys.executable, "-S", source]
        return [compiled(source.stem)]

    def record(self, stem: Path, batches: float, target_bytes: float, short: bool) -> None:
        words = [*self.command(), f"{batches:.0f}", f"{target_bytes:.0f}"]
        if not self.source.endswith(".c"):
            words.append(f"{stem}.json")
        if not short:
            profile(stem, words)
            return
        flags = f"-q -e cpu-clock:u -F {self.frequency} --no-buildid --no-bpf-event".split()
        output_of(["perf", "record", *flags, "-o", f"{stem}.data", *words])


PROGRAMS = {
    "pipeline": Program("pipeline.c", "checksum", 25_000),
    "tables": Program("tables.c", "checksum"),
    "orders": Program("orders.mjs", "checksum"),
    "words": Program("words.py", "crc_hqx"),
}


def to_text(data: Path) -> Path:
    text = data.with_suffix(".perf")
    text.write_text(output_of(["perf", "script", "-i", data])[0])
    shutil.copystat(data, text)
    data.unlink()
    return text


def find_sizes(program: Program) -> tuple[float, float]:
    """The arguments with which a run takes SECONDS_A_RUN, SHARE of it in the target."""
    batches, target_bytes = 300.0, 20_000.0
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(3):
            program.record(Path(folder, "pilot"), batches, target_bytes, short=True)
            samples = to_text(Path(folder, "pilot.data")).read_text().splitlines()
            inside = sum(program.target in sample for sample in samples)
            outside = len(samples) - inside
            batches *= SECONDS_A_RUN * program.frequency * (1 - SHARE) / outside
            target_bytes *= SHARE / (1 - SHARE) * outside / inside
    return batches, target_bytes


def go_suite() -> list[str | Path]:
    build = ["go", "test", "-C", str(WORKLOADS / "suite"), "-c", "-o"]
    return [cached("suite", lambda out: output_of([*build, out])), "-test.bench=."]


def record_suite(folder: Path, number: int, order: random.Random, short: bool) -> None:
    suite = go_suite()
    for variant in () if short else order.sample(["base", "again"], 2):
        profile(folder / f"{number:03}-{variant}", [*suite, "-test.benchtime=2000x"])
    flags = GO_REPEATS, f"-test.benchtime={15 if short else 100}ms", "-test.benchmem"
    for variant in order.sample(["base", "again", "third"], 3):
        write_output([*suite, *flags], folder / f"{number:03}-{variant}.txt")


def record_results(folder: Path, number: int) -> None:
    tests = cached("strings", lambda out: output_of(["go", "test", "-c", "-o", out, "strings"]))
    flags = "-test.run=^$", GO_REPEATS, "-test.benchtime=100ms"
    chosen = f"-test.bench=^Benchmark({LIBRARY_BENCHMARKS})$"
    write_output([tests, chosen, *flags], folder / "library" / f"{number:03}-base.txt")
    write_output([*go_suite(), *flags], folder / "suite" / f"{number:03}-base.txt")


def record_round(folder: Path, number: int, sizes: dict[str, list[float]], short: bool) -> None:
    order = random.Random(number)
    variants = SHORT_VARIANTS if short else VARIANTS
    for name, program in PROGRAMS.items():
        batches, target_bytes = sizes[name]
        batches *= 1 if short else LONG_RUN_FACTOR
        for variant in order.sample(list(variants), len(variants)):
            target, whole = variants[variant]
            stem = folder / name / f"{number:03}-{variant}"
            program.record(stem, batches * whole, target_bytes * target, short)
    record_suite(folder / "suite", number, order, short)


def record(folder: Path, load: str, seconds: float, kind: str = "") -> None:
    for name in ["suite", *(["library"] if kind == "results" else PROGRAMS)]:
        (folder / load / name).mkdir(parents=True, exist_ok=True)
    saved = folder / "sizes.json"
    if not saved.exists():
        saved.write_text(json.dumps({name: find_sizes(one) for name, one in PROGRAMS.items()}))
    number = len(list(folder.glob(f"{load}/suite/*-base.txt")))
    end = time.monotonic() + seconds
    with bursty_load() if load == "bursts" else nullcontext():
        while time.monotonic() < end:
            if kind == "results":
                record_results(folder / load, number)
            else:
                record_round(folder / load, number, json.loads(saved.read_text()), kind == "short")
            number += 1
    for data in folder.glob(f"{load}/*/*.data"):
        to_text(data)


if __name__ == "__main__":
    record(Path(sys.argv[1]), sys.argv[2], float(sys.argv[3]), *sys.argv[4:])
