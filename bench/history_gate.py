"""How often the gate of `history` is right, over simulated CI runs that judge each commit in turn.

bench/history_gate.py [TRIALS] prints the table of docs/internals/performance.md.
"""

import json
import math
import os
import random
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

HOTLAP = os.environ.get("HOTLAP", str(Path(__file__).resolve().parent.parent / "build" / "hotlap"))
LIMIT = 5
FOLLOWING = 12

# Each yields the logarithms of one series' errors.
Noise = Callable[[random.Random], Iterator[float]]


def normal(deviation: float, likeness: float = 0, spikes: float = 0) -> Noise:
    def errors(dice: random.Random) -> Iterator[float]:
        error = dice.gauss(0, deviation)
        while True:
            yield error + (math.log(dice.uniform(1.1, 1.6)) if dice.random() < spikes else 0)
            error = dice.gauss(likeness * error, deviation * math.sqrt(1 - likeness**2))

    return errors


# A name, the noise, the commits before the guilty one, its factor, and an earlier spike's.
CASES: list[tuple[str, Noise, int, float, float]] = [
    ("2% noise, 20% slower", normal(0.02), 30, 1.2, 1),
    ("the same after a tenfold spike", normal(0.02), 30, 1.2, 10),
    ("the same after a spike of 20%", normal(0.02), 30, 1.2, 1.2),
    ("2% noise, 10% slower", normal(0.02), 30, 1.1, 1),
    ("3 earlier commits, 50% slower", normal(0.02), 3, 1.5, 1),
    ("1 earlier commit, twice as slow", normal(0.02), 1, 2, 1),
    ("10% noise, twice as slow", normal(0.1), 30, 2, 1),
    ("10% noise, 30% slower", normal(0.1), 30, 1.3, 1),
    ("3% noise that correlates by 0.6, 30% slower", normal(0.03, 0.6), 30, 1.3, 1),
    ("2% of values spike by 10 to 60%, 30% slower", normal(0.02, spikes=0.02), 60, 1.3, 1),
    ("the same spikes, three times as slow", normal(0.02, spikes=0.02), 60, 3, 1),
]


def judge(lines: list[str], commit: int) -> tuple[int, str]:
    words = ["history", "-", "--commit", f"c{commit}", "--fail-above", str(LIMIT), "--json", "-j1"]
    done = subprocess.run([HOTLAP, *words], input="".join(lines), capture_output=True, text=True)
    blamed = (c["where"] for c in json.loads(done.stdout)["gate_checks"] if c["name"] == "b0")
    return done.returncode, " ".join(where for where in blamed if where)


def trial(
    dice: random.Random, series: int, noise: Noise, past: int, factor: float, spike: float
) -> list[tuple[int, str]]:
    """The exit status at each commit, and the commits that are blamed for the first series."""
    errors = [noise(dice) for _ in range(series)]
    lines, results = [], []
    for commit in range(past + 1 + FOLLOWING):
        for i, error in enumerate(errors):
            planted = factor if commit >= past else spike if commit == past // 2 else 1
            value = math.exp(next(error)) * (planted if i == 0 else 1)
            lines.append(json.dumps({"commit": f"c{commit}", "wl": f"b{i}", "value": value}) + "\n")
        results.append(judge(lines, commit))
    return results


def score(trials: list[list[tuple[int, str]]], past: int, has_spike: bool) -> str:
    """The cells of one row of the table."""
    at_once = soon = rightly = false = innocent = later = forgotten = 0
    for results in trials:
        trips = [i for i, (status, _) in enumerate(results) if status == 3]
        found = next((i for i in trips if i >= past and results[i][1]), None)
        false += len(set(trips) - {found, past // 2 if has_spike else None})
        innocent += len(results) - 2 - has_spike
        if found is None:
            continue
        at_once += found == past
        soon += found <= past + 3
        rightly += f"c{past}" in results[found][1].split()
        later += len(results[found + 1 :])
        forgotten += sum(not blamed for _, blamed in results[found + 1 :])
    shares = [f"{count / len(trials):.0%}" for count in (at_once, soon, rightly)]
    return " | ".join([*shares, f"{false / innocent:.1%}", f"{forgotten / max(later, 1):.1%}"])


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    print("| case | series | at once | within 3 | rightly blamed | false alarms | forgotten |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, noise, past, factor, spike in CASES:
        for series in (1, 20):
            dice = random.Random(f"{name} {series}")
            trials = [trial(dice, series, noise, past, factor, spike) for _ in range(count)]
            print(f"| {name} | {series} | {score(trials, past, spike > 1)} |", flush=True)


if __name__ == "__main__":
    main()
