"""How often `diff --fail-above 5` trips on real reruns of the Go suite that reruns.py records.

Usage: diff_gate.py HOTLAP FOLDER..., where each folder has quiet/suite and bursts/suite.
"""

import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

Timings = dict[str, list[float]]
FACTORS = (1, 2, 10)
REPEATS = 6


def read(path: Path) -> Timings:
    timings: Timings = defaultdict(list)
    for words in map(str.split, path.read_text().splitlines()):
        if words[3:4] == ["ns/op"]:
            timings[words[0]].append(float(words[2]))
    return timings


def write(path: Path, timings: Timings, names: list[str], taken: slice, factor: float) -> None:
    """The first of the names is made slower by the factor."""
    lines = [
        f"{name} 100 {time * (factor if name == names[0] else 1)} ns/op\n"
        for name in names
        for time in timings[name][taken]
    ]
    path.write_text("".join(lines))


def rates(hotlap: str, pairs: list[tuple[Timings, Timings]], size: int, repeats: int) -> list[str]:
    chance = random.Random(1)
    trips = dict.fromkeys(FACTORS, 0)
    trials = [(*pair, slice(i, i + repeats)) for pair in pairs for i in range(0, REPEATS, repeats)]
    with tempfile.TemporaryDirectory() as folder:
        old, new = Path(folder, "old"), Path(folder, "new")
        for base, again, taken in trials:
            names = chance.sample(sorted(base), size)
            write(old, base, names, taken, 1)
            for factor in FACTORS:
                write(new, again, names, taken, factor)
                command = [hotlap, "diff", str(old), str(new), "--fail-above", "5"]
                trips[factor] += subprocess.run(command, capture_output=True).returncode == 3
    return [str(len(trials)), *(f"{count / len(trials):.1%}" for count in trips.values())]


def main() -> None:
    hotlap, *folders = sys.argv[1:]
    for load in ("quiet", "bursts"):
        files = [
            f for folder in folders for f in sorted(Path(folder).glob(f"{load}/suite/*-base*"))
        ]
        pairs = [(read(f), read(f.with_name(f.name.replace("base", "again")))) for f in files]
        pairs += [(again, base) for base, again in pairs]
        for repeats in (1, REPEATS):
            for size in (4, 8):
                cells = [load, str(repeats), str(size), *rates(hotlap, pairs, size, repeats)]
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
