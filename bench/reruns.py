"""Records the reruns on which diff_calibration.py judges `hotlap diff`.

    python3 bench/reruns.py FOLDER LOAD SECONDS

adds rounds to FOLDER/LOAD for that long; the load `bursts` runs beside bursty_load. A round runs
every program in each of VARIANTS, and leaves FOLDER/LOAD/PROGRAM/ROUND-VARIANT.perf (the text of
perf script), .json (a trace) or .txt (Go's results), each dated when its run ended."""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from calibration import bursty_load, output_of
from harness import ROOT, cached

WORKLOADS = ROOT / "bench" / "workloads"
SECONDS_A_RUN = 0.3
SHARE = 0.2
# What each multiplies: the work of the function that has SHARE of the time, and that of the whole.
VARIANTS = {"base": (1, 1), "again": (1, 1), "x1.2": (1.2, 1), "x3": (3, 1), "all1.5": (1, 1.5)}
BENCHMARKS = ("Hash", "Sort", "Map", "JSON", "Regexp", "Format", "Deflate", "Walk")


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
        return [cached(source.stem, lambda out: output_of(["cc", "-O2", source, "-o", out]))]

    def record(self, stem: Path, batches: float, target_bytes: float) -> None:
        words = [*self.command(), f"{batches:.0f}", f"{target_bytes:.0f}"]
        if not self.source.endswith(".c"):
            words.append(f"{stem}.json")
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
            program.record(Path(folder, "pilot"), batches, target_bytes)
            samples = to_text(Path(folder, "pilot.data")).read_text().splitlines()
            inside = sum(program.target in sample for sample in samples)
            outside = len(samples) - inside
            batches *= SECONDS_A_RUN * program.frequency * (1 - SHARE) / outside
            target_bytes *= SHARE / (1 - SHARE) * outside / inside
    return batches, target_bytes


def slowed_in(round_number: int) -> str:
    return BENCHMARKS[round_number % len(BENCHMARKS)]


def run_suite(results: Path, slower: str) -> None:
    build = ["go", "test", "-C", str(WORKLOADS / "suite"), "-c", "-o"]
    suite = cached("suite", lambda out: output_of([*build, out]))
    flags = "-test.bench=.", "-test.count=6", "-test.benchtime=15ms", "-test.benchmem"
    with results.open("w") as out:
        subprocess.run(
            [suite, *flags], stdout=out, env={**os.environ, "SLOWER": slower}, check=True
        )


def record_round(folder: Path, number: int, sizes: dict[str, list[float]]) -> None:
    order = random.Random(number)
    for name, program in PROGRAMS.items():
        batches, target_bytes = sizes[name]
        for variant in order.sample(list(VARIANTS), len(VARIANTS)):
            target, whole = VARIANTS[variant]
            stem = folder / name / f"{number:03}-{variant}"
            program.record(stem, batches * whole, target_bytes * target)
    for variant in order.sample(["base", "again", "x1.15"], 3):
        slower = slowed_in(number) if variant == "x1.15" else ""
        run_suite(folder / "suite" / f"{number:03}-{variant}.txt", slower)


def record(folder: Path, load: str, seconds: float) -> None:
    for name in (*PROGRAMS, "suite"):
        (folder / load / name).mkdir(parents=True, exist_ok=True)
    saved = folder / "sizes.json"
    if not saved.exists():
        saved.write_text(json.dumps({name: find_sizes(one) for name, one in PROGRAMS.items()}))
    number = len(list(folder.glob(f"{load}/suite/*-base.txt")))
    end = time.monotonic() + seconds
    with bursty_load() if load == "bursts" else nullcontext():
        while time.monotonic() < end:
            record_round(folder / load, number, json.loads(saved.read_text()))
            number += 1
    for data in folder.glob(f"{load}/*/*.data"):
        to_text(data)


if __name__ == "__main__":
    record(Path(sys.argv[1]), sys.argv[2], float(sys.argv[3]))
