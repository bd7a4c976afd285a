"""What `diff --fail-above 5` makes of real reruns of the Go suite that reruns.py records, with one
file a side. diff_calibration.py runs it, or:

    python3 bench/diff_gate.py FOLDER/LOAD...

Each file is compared with the next three, both ways round, so the trials are not independent. A
trial takes some of the benchmarks and some of their repeats at random. A regression is planted by
multiplying the times of one benchmark."""

import json
import math
import random
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from harness import HOTLAP

Timings = dict[str, list[float]]
Pairs = list[tuple[Timings, Timings]]
REPEATS = 6
SMALL_FACTOR = 1.15
COLUMNS = "verdict", "row", "gate", "15% more: row", "twice: gate", "10 times: gate"


def read(path: Path) -> Timings:
    timings: Timings = defaultdict(list)
    for words in map(str.split, path.read_text().splitlines()):
        if words[3:4] == ["ns/op"]:
            timings[words[0]].append(float(words[2]))
    return timings


def read_pairs(load: Path) -> Pairs:
    paths = [p for p in load.glob("suite/*.txt") if p.stem.endswith(("base", "again", "third"))]
    runs = [read(path) for path in sorted(paths, key=lambda path: path.stat().st_mtime)]
    pairs = [(base, new) for i, base in enumerate(runs) for new in runs[i + 1 : i + 4]]
    return pairs + [(new, base) for base, new in pairs]


def write(path: Path, timings: Timings, names: list[str], taken: slice, factor: float) -> None:
    """The first of the names is made slower by the factor."""
    lines = [
        f"{name} 100 {time * (factor if name == names[0] else 1)} ns/op\n"
        for name in names
        for time in timings[name][taken]
    ]
    path.write_text("".join(lines))


def trial(folder: Path, base: Timings, new: Timings, names: list[str], taken: slice) -> list[bool]:
    """An outcome for each of COLUMNS."""

    def answer(factor: float) -> Any:
        write(folder / "new", new, names, taken, factor)
        command = [str(HOTLAP), "diff", "old", "new", "--fail-above", "5", "--json"]
        return json.loads(subprocess.run(command, cwd=folder, capture_output=True).stdout)

    write(folder / "old", base, names, taken, 1)
    unchanged = answer(1)
    slowed = next(row for row in answer(SMALL_FACTOR)["rows"] if row["name"] == names[0])
    return [
        unchanged["verdict"] in ("slower", "faster"),
        any(row["significant"] for row in unchanged["rows"]),
        unchanged["gate"] == "tripped",
        slowed["significant"] and slowed["delta"] > 0,
        answer(2)["gate"] == "tripped",
        answer(10)["gate"] == "tripped",
    ]


def rates(pairs: Pairs, size: int, repeats: int) -> list[str]:
    chance = random.Random(1)
    outcomes = []
    with tempfile.TemporaryDirectory() as folder:
        for base, new in pairs:
            first = chance.randrange(REPEATS - repeats + 1)
            names = chance.sample(sorted(base), size)
            outcomes.append(trial(Path(folder), base, new, names, slice(first, first + repeats)))
    return [f"{statistics.mean(column):.1%}" for column in zip(*outcomes, strict=True)]


def print_best_threshold(pairs: Pairs) -> None:
    """A test with hindsight: it flags a benchmark whose best repeat moved by more than the least
    amount that only 5% of these very reruns exceed."""
    shifts = [[math.log(min(new[name]) / min(base[name])) for name in base] for base, new in pairs]
    largest = sorted(max(map(abs, suite)) for suite in shifts)
    threshold = largest[math.ceil(0.95 * len(largest)) - 1]
    found = [
        statistics.mean(shift + math.log(factor) > threshold for suite in shifts for shift in suite)
        for factor in (SMALL_FACTOR, 2)
    ]
    print(
        f"\nIn 5% of reruns, a benchmark's best repeat moves by over {math.expm1(threshold):.0%}."
        f" That threshold finds 15% more in {found[0]:.0%} of trials, and twice in {found[1]:.0%}."
    )


def print_table(load: Path) -> None:
    pairs = read_pairs(load)
    print(f"\nThe Go suite, {load.name}, {len(pairs)} trials. The first three are false alarms.\n")
    print(f"| benchmarks | repeats | {' | '.join(COLUMNS)} |\n|{'--:|' * (len(COLUMNS) + 2)}")
    for size in (1, 4, 8):
        for repeats in (1, REPEATS):
            print(f"| {size} | {repeats} | {' | '.join(rates(pairs, size, repeats))} |", flush=True)
    print_best_threshold(pairs)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print_table(Path(name))
