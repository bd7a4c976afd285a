"""What `diff --fail-above 5` makes of real reruns of the Go suites that reruns.py records, with one
file a side. diff_calibration.py runs it, or:

    python3 bench/diff_gate.py FOLDER/LOAD...

Each file is compared with the next three, both ways round, so the trials are not independent. A
trial takes some of the benchmarks at random, and a regression is planted by multiplying the times
of one of them."""

import json
import math
import random
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import HOTLAP

Timings = dict[str, list[float]]
Pairs = list[tuple[Timings, Timings]]
Form = Callable[[list[float]], list[float]]
SMALL_FACTOR = 1.15
# The machine counts as quiet in a trial if no benchmark's mean moved further than this.
QUIET_FACTOR = 1.05
# The mean of the repeats stands for one timing of about the usual length.
FORMS: dict[str, Form] = {
    "10 repeats": lambda times: times,
    "6 repeats": lambda times: times[:6],
    "3 repeats": lambda times: times[:3],
    "1 timing": lambda times: [statistics.mean(times)],
}
COLUMNS = (
    "false verdict",
    "false row",
    "false trip",
    "15% slower: flagged",
    "the same, if none moved by 5%",
    "twice: trips",
    "ten times: trips",
    "any of these passed",
)


def read(path: Path) -> Timings:
    timings: Timings = defaultdict(list)
    for words in map(str.split, path.read_text().splitlines()):
        if words[3:4] == ["ns/op"]:
            timings[words[0]].append(float(words[2]))
    return timings


def read_pairs(suite: Path) -> Pairs:
    paths = [p for p in suite.glob("*.txt") if p.stem.endswith(("base", "again", "third"))]
    runs = [read(path) for path in sorted(paths, key=lambda path: path.stat().st_mtime)]
    pairs = [(base, new) for i, base in enumerate(runs) for new in runs[i + 1 : i + 4]]
    return pairs + [(new, base) for base, new in pairs]


def write(path: Path, timings: Timings, names: list[str], form: Form, factor: float) -> None:
    """The first of the names is made slower by the factor."""
    lines = [
        f"{name} 100 {time * (factor if name == names[0] else 1)} ns/op\n"
        for name in names
        for time in form(timings[name])
    ]
    path.write_text("".join(lines))


def stood_still(base: list[float], new: list[float]) -> bool:
    return 1 / QUIET_FACTOR < statistics.mean(new) / statistics.mean(base) < QUIET_FACTOR


def trial(
    folder: Path, base: Timings, new: Timings, names: list[str], form: Form
) -> list[bool | None]:
    """An outcome for each of COLUMNS, or None where it does not apply."""

    def answer(factor: float) -> Any:
        write(folder / "new", new, names, form, factor)
        command = [str(HOTLAP), "diff", "old", "new", "--fail-above", "5", "--json"]
        return json.loads(subprocess.run(command, cwd=folder, capture_output=True).stdout)

    write(folder / "old", base, names, form, 1)
    unchanged, small, twice, tenfold = map(answer, (1, SMALL_FACTOR, 2, 10))
    slowed = next(row for row in small["rows"] if row["name"] == names[0])
    is_found = slowed["significant"] and slowed["delta"] > 0
    return [
        unchanged["verdict"] in ("slower", "faster"),
        any(row["significant"] for row in unchanged["rows"]),
        unchanged["gate"] == "tripped",
        is_found,
        is_found if all(stood_still(form(base[n]), form(new[n])) for n in names) else None,
        twice["gate"] == "tripped",
        tenfold["gate"] == "tripped",
        any(planted["gate"] == "passed" for planted in (small, twice, tenfold)),
    ]


def counts(pairs: Pairs, size: int, form: Form) -> list[str]:
    chance = random.Random(1)
    with tempfile.TemporaryDirectory() as folder:
        outcomes = [
            trial(Path(folder), base, new, chance.sample(sorted(base), size), form)
            for base, new in pairs
        ]
    columns = [[one for one in column if one is not None] for column in zip(*outcomes, strict=True)]
    return [f"{sum(c)}" + ("" if len(c) == len(pairs) else f" of {len(c)}") for c in columns]


def print_limits(pairs: Pairs) -> None:
    """What the reruns themselves allow, whatever the test."""
    shifts = [[math.log(min(new[name]) / min(base[name])) for name in base] for base, new in pairs]
    largest = sorted(max(map(abs, suite)) for suite in shifts)
    threshold = largest[math.ceil(0.95 * len(largest)) - 1]
    found = statistics.mean(s + math.log(SMALL_FACTOR) > threshold for one in shifts for s in one)
    print(
        f"\nIn 5% of reruns, a benchmark's best repeat moves by over {math.expm1(threshold):.0%}."
        f" That threshold finds 15% more in {found:.0%} of trials."
    )
    ratios = [new[name][0] / base[name][0] for base, new in pairs for name in base]
    print(
        f"A single repeat rises by 70% in {statistics.mean(r > 1.7 for r in ratios):.1%} of reruns."
    )


def print_tables(load: Path) -> None:
    for suite in (load / "suite", load / "library"):
        if not (pairs := read_pairs(suite)):
            continue
        print(f"\nGo's results: {suite.name}, {load.name}. Counts of {len(pairs)} trials.\n")
        print(f"| benchmarks | each | {' | '.join(COLUMNS)} |\n|--:|---|{'--:|' * len(COLUMNS)}")
        for name, form in FORMS.items():
            for size in (1, 4, len(pairs[0][0])):
                print(f"| {size} | {name} | {' | '.join(counts(pairs, size, form))} |", flush=True)
        print_limits(pairs)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print_tables(Path(name))
