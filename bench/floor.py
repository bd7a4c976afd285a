"""How near the commonest jobs come to the floor, which is `wc -l` on the same file."""

import os
import random
from pathlib import Path

import perf_data
from harness import (
    HOTLAP,
    MB,
    Command,
    Result,
    at_least,
    at_most,
    cached,
    generated,
    race,
    size_of,
    write_output,
)
from stacks import inferno

SUM_BY_NAME = "SELECT name, sum(dur) FROM spans GROUP BY name"


def against_floor(path: Path, results: dict[str, Result], time: float, memory: float) -> None:
    """The second command is hotlap's."""
    floor, ours = list(results.values())[:2]
    at_most("time of wc -l", ours.seconds / floor.seconds, time)
    at_most("memory of the file's size", ours.peak_mb * MB / path.stat().st_size, memory)


def trace() -> None:
    path = generated("trace_json.py", 500)
    to_perfetto: Command = [HOTLAP, "convert", path, "--to", "perfetto"]
    packets = cached("trace-500.pftrace", lambda out: write_output(to_perfetto, out))
    commands: dict[str, Command] = {
        "wc -l": ["wc", "-l", path],
        "top": [HOTLAP, "top", path],
        "sql": [HOTLAP, "sql", path, SUM_BY_NAME],
        "top of it as Perfetto": [HOTLAP, "top", packets],
    }
    results = race(f"floor: {size_of(path)} of JSON", commands, rounds=5)
    against_floor(path, results, 3, 0.2)
    top = results["top"].seconds
    at_most("sql against top", results["sql"].seconds / top, 1.5)
    at_most("Perfetto against JSON", results["top of it as Perfetto"].seconds / top, 1)


def mmtk_log() -> None:
    path = generated("mmtk_log.py", 100)
    commands: dict[str, Command] = {"wc -l": ["wc", "-l", path], "show": [HOTLAP, "show", path]}
    against_floor(path, race(f"floor: show of {size_of(path)} of MMTk log", commands), 8, 0.6)


def encoder_log() -> None:
    path = generated("gpu_log.py", 100)
    commands: dict[str, Command] = {"wc -l": ["wc", "-l", path], "frames": [HOTLAP, "frames", path]}
    others = ["frames --by class", "frames --json", "frames --ab"]
    commands |= {name: [HOTLAP, *name.split(), path] for name in others}
    results = race(f"floor: {size_of(path)} of encoder log", commands)
    against_floor(path, results, 4, 1)
    for name in others:
        at_most(f"{name}: time of wc -l", results[name].seconds / results["wc -l"].seconds, 10)
        at_most(f"{name}: memory of 100 MB", results[name].peak_mb / 100, 1)


def write_long_names(out: Path) -> None:
    """300 MB of samples, in random order, of 40,000 stacks that branch off each other."""
    rng = random.Random(1)
    words = ["Layout", "Paint", "Node", "Buffer", "Task", "Frame", "Script", "Style", "Cache"]

    def frame(number: int) -> str:
        kind, item, method = ("".join(rng.choices(words, k=k)) for k in (2, 2, 3))
        items = f"std::vector<app::{item}, std::allocator<app::{item}> >"
        name = f"app::detail::{kind}<{items} >::{method}{number}({items} const&, unsigned long)"
        address = 0x55D0_0000_0000 + 4096 * number
        return f"\t    {address:x} {name}+0x{rng.randrange(4096):x} (/usr/lib/libapp.so)\n"

    frames = [frame(number) for number in range(5000)]
    stacks = [[frames[0]]]
    while len(stacks) < 40_000:
        callers = rng.choice(stacks)[-rng.randrange(8, 30) :]
        stacks.append(rng.choices(frames, k=rng.randrange(1, 7)) + callers)
    texts = ["".join(stack) for stack in stacks]
    with out.open("w") as file:
        size = sample = 0
        while size < 300 * MB:
            sample += 1
            header = f"app {700 + rng.randrange(4)} {sample / 4000:.6f}: 250000 cpu-clock:\n"
            size += file.write(f"{header}{rng.choice(texts)}\n")


def long_names() -> None:
    path = cached("long-names.txt", write_long_names)
    commands: dict[str, Command] = {
        "wc -l": ["wc", "-l", path],
        "fold": [HOTLAP, "fold", path],
        "inferno": [inferno("inferno-collapse-perf"), path],
    }
    title = f"floor: fold of {size_of(path)} of long C++ names"
    results = race(title, commands, rounds=5, once=["inferno"])
    at_least("against inferno", results["inferno"].seconds / results["fold"].seconds, 6)


def frame_pointers() -> None:
    released = os.environ.get("HOTLAP_BENCH_RELEASED")
    if not released:
        print("SKIPPED perf.data: set HOTLAP_BENCH_RELEASED to a build of commit 806cd7f")
        return
    path = cached("fp.data", lambda out: perf_data.record_programs(out, "fp", 20000))
    commands: dict[str, Command] = {
        "wc -l": ["wc", "-l", path],
        "fold": [HOTLAP, "fold", path],
        "806cd7f": [released, "fold", path],
    }
    results = race(f"floor: fold of {size_of(path)} of perf.data", commands, rounds=5)
    at_least("against 806cd7f", results["806cd7f"].seconds / results["fold"].seconds, 2)


def main() -> None:
    trace()
    mmtk_log()
    encoder_log()
    long_names()
    frame_pointers()
