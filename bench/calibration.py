"""How often `hotlap bench`, hyperfine and benchstat cry wolf or miss a slowdown, on a quiet machine
and beside a bursty load. It takes about ten minutes; HOTLAP_BENCH_SCALE multiplies the trials.

hyperfine gives no verdict, so it is taken to claim a difference when the ratio that it prints, give
or take the deviation that it prints, excludes 1. benchstat is given the times of the same hyperfine
run, which measures one command after the other as `go test -count` does."""

import json
import math
import multiprocessing
import os
import random
import re
import shlex
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import HOTLAP, WORK, Command, at_most, compiled, profile
from summary import add_row

BENCHSTAT = "golang.org/x/perf/cmd/benchstat@v0.0.0-20260908200009-22c9c6c9d4da"
SCALE = float(os.environ.get("HOTLAP_BENCH_SCALE", "1"))
LENGTH_S = 0.020
HYPERFINE_S = 6  # Its default run of two commands.
SHORT_S = 0.5


@dataclass(frozen=True)
class Outcome:
    verdict: str
    seconds: float
    interval: Sequence[float] | None = None


def trials(count: int) -> range:
    return range(max(1, round(count * SCALE)))


def output_of(command: Command) -> tuple[str, float]:
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return done.stdout, time.perf_counter() - start


def benchstat_program() -> Path:
    program = WORK / "tools" / "benchstat"
    if not program.exists():
        print(f"Installing {BENCHSTAT} into {program.parent}", flush=True)
        env = {**os.environ, "GOBIN": str(program.parent)}
        subprocess.run(["go", "install", BENCHSTAT], env=env, check=True)
    return program


def run_hotlap(*words: str) -> tuple[Any, float]:
    text, seconds = output_of([HOTLAP, "bench", "-N", "--json", *words])
    return json.loads(text), seconds


def run_hyperfine(*words: str) -> tuple[Any, float]:
    with tempfile.NamedTemporaryFile("r") as export:
        _, seconds = output_of(["hyperfine", "-N", "--export-json", export.name, *words])
        return json.loads(Path(export.name).read_text())["results"], seconds


def ask_hotlap(commands: Sequence[str], limit_s: float) -> Outcome:
    result, seconds = run_hotlap("--max-time", str(limit_s), *commands)
    [comparison] = result["comparisons"]
    return Outcome(comparison["verdict"], seconds, comparison["interval"])


def ask_benchstat(results: Any) -> str:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("base", "new")]
        for file, result in zip(files, results, strict=True):
            file.write_text(
                "".join(f"BenchmarkWork 1 {t * 1e9:.0f} ns/op\n" for t in result["times"])
            )
        table, _ = output_of([benchstat_program(), *files])
    found = re.search(r"(~|[-+][\d.]+%) \((p|n)=", table)  # It leaves out a p of 0.
    assert found, table
    return {"+": "slower", "-": "faster", "~": "inconclusive"}[found[1][0]]


def ask_peers(commands: Sequence[str], *flags: str) -> tuple[Outcome, Outcome]:
    results, seconds = run_hyperfine(*flags, *commands)
    ratio = results[1]["mean"] / results[0]["mean"]
    deviation = ratio * math.hypot(*(result["stddev"] / result["mean"] for result in results))
    low, high = ratio - 1 - deviation, ratio - 1 + deviation
    verdict = "slower" if low > 0 else "faster" if high < 0 else "inconclusive"
    return Outcome(verdict, seconds, (low, high)), Outcome(ask_benchstat(results), seconds)


def print_row(case: str, tool: str, outcomes: Sequence[Outcome], truth: float | None) -> None:
    verdicts = [outcome.verdict for outcome in outcomes]
    intervals = [o.interval for o in outcomes if o.interval and None not in o.interval]
    covered = "-"
    if truth is not None and intervals:
        covered = str(sum(low <= truth <= high for low, high in intervals))
    counts = " | ".join(
        str(verdicts.count(v)) for v in ("slower", "faster", "same", "inconclusive")
    )
    seconds = statistics.mean(outcome.seconds for outcome in outcomes)
    print(
        f"| {case} | {tool} | {len(outcomes)} | {counts} | {covered} | {seconds:.1f} |", flush=True
    )


def print_peers(
    case: str, note: str, pairs: Sequence[tuple[Outcome, Outcome]], truth: float | None
) -> None:
    for side, tool in enumerate(("hyperfine", "benchstat")):
        print_row(case, f"{tool}, {note}", [pair[side] for pair in pairs], truth)


def burst(parent: int) -> None:
    """Computes and rests for 0.1 to 1 s at a time. All the workers draw the same lengths."""
    lengths = random.Random(1)
    while os.getppid() == parent:
        end = time.monotonic() + lengths.uniform(0.1, 1)
        while time.monotonic() < end:
            pass
        time.sleep(lengths.uniform(0.1, 1))


@contextmanager
def bursty_load() -> Iterator[None]:
    workers = [
        multiprocessing.get_context("fork").Process(target=burst, args=[os.getpid()])
        for _ in os.sched_getaffinity(0)
    ]
    for worker in workers:
        worker.start()
    try:
        yield
    finally:
        for worker in workers:
            worker.kill()
            worker.join()


def workloads(work: str) -> dict[str, tuple[str, str]]:
    """For each kind, a command of 20 ms and one that takes 5% longer, start-up included."""
    steps = 10_000_000
    result, _ = run_hotlap(
        "-r", "30", f"{work} compute 0", f"{work} compute {steps}", f"{work} sleep 1000"
    )
    start_s, compute_s, sleep_s = (command["median_s"] for command in result["commands"])
    lengths = (LENGTH_S, LENGTH_S * 1.05)
    compute = [
        f"{work} compute {steps * (s - start_s) / (compute_s - start_s):.0f}" for s in lengths
    ]
    sleep = [f"{work} sleep {(s - sleep_s + 0.001) * 1e6:.0f}" for s in lengths]
    return {"computing": (compute[0], compute[1]), "sleeping": (sleep[0], sleep[1])}


def verdicts(title: str, work: dict[str, tuple[str, str]]) -> None:
    print(f"\n{title}\n")
    print("| case | tool | trials | slower | faster | same | inconclusive | covers 0 | mean s |")
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|", flush=True)
    twice = [work["computing"][0]] * 2
    print_row(
        "itself", f"hotlap, {SHORT_S} s", [ask_hotlap(twice, SHORT_S) for _ in trials(200)], 0
    )
    runs = str(round(SHORT_S / 2 / LENGTH_S))
    print_peers("itself", f"{runs} runs", [ask_peers(twice, "-r", runs) for _ in trials(40)], 0)
    print_row(
        "itself", f"hotlap, {HYPERFINE_S} s", [ask_hotlap(twice, HYPERFINE_S) for _ in trials(4)], 0
    )
    print_peers("itself", "default run", [ask_peers(twice) for _ in trials(3)], 0)
    for kind, pair in work.items():
        # The load need not lengthen both commands in proportion, so the true change is not known.
        case = f"5% more {kind}"
        print_row(
            case,
            f"hotlap, {HYPERFINE_S} s",
            [ask_hotlap(pair, HYPERFINE_S) for _ in trials(20)],
            None,
        )
        print_peers(case, "default run", [ask_peers(pair) for _ in trials(3)], None)


def overhead() -> None:
    runs = 500
    reported: dict[str, list[float]] = {"hotlap": [], "hyperfine": []}
    elapsed: dict[str, list[float]] = {"hotlap": [], "hyperfine": []}
    for trial in trials(10):
        for tool in sorted(reported, reverse=trial % 2 == 1):
            if tool == "hotlap":
                result, seconds = run_hotlap("-r", str(runs), "/bin/true")
                reported[tool].append(result["commands"][0]["median_s"])
            else:
                result, seconds = run_hyperfine("-r", str(runs), "/bin/true")
                reported[tool].append(result[0]["median"])
            elapsed[tool].append(seconds / runs)
    print(f"\nOverhead: /bin/true with -N, medians of {len(trials(10))} trials of {runs} runs\n")
    print("| tool | reported us | elapsed us for each run |\n|---|--:|--:|")
    for tool in reported:
        cells = (f"{statistics.median(times[tool]) * 1e6:.0f}" for times in (reported, elapsed))
        print(f"| {tool} | {' | '.join(cells)} |")
    print()
    for what, times in (("reported", reported), ("elapsed", elapsed)):
        ratio = statistics.median(times["hotlap"]) / statistics.median(times["hyperfine"])
        at_most(f"Time {what} against hyperfine's", ratio, 1)
    ours, theirs = (statistics.median(elapsed[tool]) for tool in ("hotlap", "hyperfine"))
    add_row("bench: a run of /bin/true", ours, ("hyperfine -N", theirs))
    profile("bench", [HOTLAP, "bench", "-N", "-r", str(runs), "/bin/true"])


def main() -> None:
    program = compiled("work")
    benchstat_program()
    overhead()
    work = workloads(shlex.quote(str(program)))
    for title, load in (("Quiet", nullcontext()), ("Bursts on every core", bursty_load())):
        with load:
            verdicts(title, work)
