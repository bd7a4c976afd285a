"""`fold` on perf.data against `perf script`, and what `record` costs against `perf record`."""

import shlex
import statistics
import subprocess
from pathlib import Path

import recordings
from harness import (
    HOTLAP,
    MB,
    WORK,
    ask,
    at_least,
    at_most,
    cached,
    compiled,
    profile,
    race,
    size_of,
)
from stacks import inferno
from summary import add_row

PERF_RECORD = ["perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock"]


def record_programs(out: Path, call_graph: str, rate_hz: int) -> None:
    """A few seconds of each of three programs, over and over until there are 200 MB."""
    folder = WORK / "sampled"
    folder.mkdir(exist_ok=True)
    workloads = (recordings.type_check, recordings.index_logs, recordings.go_build)
    turns = [f"timeout 3 {shlex.join(map(str, workload(folder)))}" for workload in workloads]
    forever = f"while :; do {'; '.join(turns)}; done"
    flags = ["-F", str(rate_hz), "--call-graph", call_graph, "-m", "8M", "--max-size", "200M"]
    subprocess.run(
        [*PERF_RECORD, *flags, "-o", out, "--", "sh", "-c", forever],
        cwd=folder,
        stdout=subprocess.DEVNULL,
    )
    assert out.stat().st_size >= 200 * MB


def fold(call_graph: str, rate_hz: int, target: float) -> None:
    data = cached(f"{call_graph}.data", lambda out: record_programs(out, call_graph, rate_hz))
    # Without --no-inline, perf asks addr2line about every frame, and takes minutes.
    peer = f"perf script --no-inline -i {data} | {inferno('inferno-collapse-perf')}"
    results = race(
        f"fold: {size_of(data)} of perf.data, --call-graph {call_graph}",
        {
            "wc -l": ["wc", "-l", data],
            "hotlap fold": [HOTLAP, "fold", data],
            "hotlap fold --no-inline": [HOTLAP, "fold", "--no-inline", data],
            "perf script, inferno": ["sh", "-c", peer],
        },
        rounds=5,
        once=["perf script, inferno"],
    )
    at_least(
        "speed", results["perf script, inferno"].seconds / results["hotlap fold"].seconds, target
    )


def overhead() -> None:
    program = compiled("steady", "-fno-omit-frame-pointer")
    recorders = {
        "perf record -g": f"{shlex.join(PERF_RECORD)} -F 1000 -g -o {WORK}/steady.data --",
        "hotlap record": f"{HOTLAP} record -e cpu-clock -F 1000 -o {WORK}/steady.pprof --",
        "alone": "",
    }
    logs = {name: WORK / f"steady-{index}.log" for index, name in enumerate(recorders)}
    for log in logs.values():
        log.unlink(missing_ok=True)
    commands = [f"{recorder} {program} {logs[name]}" for name, recorder in recorders.items()]
    timed = ask("bench", "-N", "--runs", "20", *commands)
    whole = {
        name: float(row["median_s"]) for name, row in zip(recorders, timed["commands"], strict=True)
    }
    own = {name: list(map(float, log.read_text().split())) for name, log in logs.items()}
    print("\nrecord at 1 kHz\n\n| under | whole command s | the program itself s |\n|---|--:|--:|")
    for name in recorders:
        print(f"| {name} | {whole[name]:.3f} | {statistics.median(own[name]):.3f} |")
    print()
    peer = ("perf record -g", whole["perf record -g"])
    add_row("record: a whole command, at 1 kHz", whole["hotlap record"], peer)
    profile("record", shlex.split(commands[1]))
    at_most("whole command", whole["hotlap record"] / whole["perf record -g"], 1)
    ratios = [a / b for a, b in zip(own["hotlap record"], own["perf record -g"], strict=True)]
    low, median, high = statistics.quantiles(ratios)
    print(f"the program itself, by rounds: {median:.3f}x, quartiles {low:.3f} to {high:.3f}")


def main() -> None:
    fold("fp", 20000, 10)
    fold("dwarf", 2500, 5)
    overhead()
