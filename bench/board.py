"""`board` against Python merely parsing its input, and `history` against Apache Otava."""

import json
import math
import random
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from harness import HOTLAP, WORK, Command, at_least, cached, generated, race, size_of
from summary import add_row

OTAVA = "apache-otava==0.8.0"
LOADS = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"
# With the settings of its command line. It prints the time that the search alone took, too.
OTAVA_SEARCH = """
import json, sys, time
from otava.analysis import compute_change_points as find
series = json.load(open(sys.argv[1]))
start = time.perf_counter()
found = {k: [int(p.index) for p in find(v, 50, 0.001, 0.0)[0]] for k, v in series.items()}
print(json.dumps([found, time.perf_counter() - start]))
"""
COUNT = 100
Case = tuple[list[float], list[int]]
Noise = Callable[[random.Random, float], float]
NOISES: dict[str, Noise] = {
    "normal": lambda rng, _: rng.gauss(0, 0.02),
    "spiky": lambda rng, _: (
        rng.gauss(0, 0.02) + (rng.uniform(0.1, 0.5) if rng.random() < 0.03 else 0)
    ),
    "wandering": lambda rng, last: rng.gauss(0.4 * last, 0.02),
}


def board() -> None:
    launches = generated("launches.py", 100)
    folder = WORK / "board"
    shutil.rmtree(folder, ignore_errors=True)
    commands: dict[str, Command] = {
        "hotlap, a new folder": [
            "sh",
            "-c",
            'exec "$0" board "$1/$$" x="$2"',
            HOTLAP,
            folder,
            launches,
        ],
        "wc -l": ["wc", "-l", launches],
        "json.loads": [sys.executable, "-c", LOADS, launches],
    }
    ours, _, python = race(f"board: {size_of(launches)} of launches", commands, 21).values()
    at_least("Against json.loads", python.seconds / ours.seconds, 2)


def series_of(rng: random.Random, noise: Noise, steps: int) -> Case:
    """Steps are 1.5 to 5 times the noise, at least ten values apart."""
    length = rng.choice([50, 100, 200])
    places = sorted(
        place + rng.randrange(5)
        for place in rng.sample(range(10, length - 10, 15), min(steps, length // 25))
    )
    level, error, values = 0.0, 0.0, []
    for index in range(length):
        if index in places:
            level += rng.choice([-1, 1]) * rng.uniform(0.03, 0.1)
        error = noise(rng, error)
        values.append(100 * math.exp(level + error))
    return values, places


def score(cases: dict[str, Case], found: dict[str, list[int]]) -> str:
    planted = hits = strays = stepped = 0
    for name, (_, places) in cases.items():
        own = found.get(name, [])
        planted += len(places)
        hits += sum(any(abs(place - other) <= 2 for other in own) for place in places)
        strays += sum(all(abs(place - other) > 2 for place in places) for other in own)
        stepped += bool(own) and not places
    return f"{hits} of {planted} | {strays} | {stepped} of {COUNT}"


def install_otava(folder: Path) -> None:
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin" / "python", "-m", "pip", "install", "-q", OTAVA], check=True)


def history() -> None:
    python = cached("otava", install_otava) / "bin" / "python"
    path = WORK / "series.json"
    otava_s = hotlap_s = 0.0
    rows = []
    for name, noise in NOISES.items():
        rng = random.Random(name)
        cases = {
            f"s{n}": series_of(rng, noise, 0 if n < COUNT else 1 + n % 3) for n in range(2 * COUNT)
        }
        path.write_text(json.dumps({key: values for key, (values, _) in cases.items()}))
        command: Command = [HOTLAP, "history", path, "--json"]
        ours: dict[str, list[int]] = {}
        for change in json.loads(subprocess.check_output(command))["changes"]:
            ours.setdefault(change["series"], []).append(change["index"])
        theirs, seconds = json.loads(subprocess.check_output([python, "-c", OTAVA_SEARCH, path]))
        otava_s += seconds
        hotlap_s += race(f"history: {name} noise", {"hotlap": command})["hotlap"].seconds
        rows += [
            f"| {name} | hotlap | {score(cases, ours)} |",
            f"| {name} | Otava | {score(cases, theirs)} |",
        ]
    print("| noise | tool | steps found | false steps | flat series with a step |")
    print("|---|---|--:|--:|--:|")
    print("\n".join(rows) + "\n")
    add_row(f"history: {len(NOISES) * 2 * COUNT} series", hotlap_s, ("Otava's search", otava_s))
    at_least("Against Otava's search alone", otava_s / hotlap_s, 50)


def main() -> None:
    board()
    history()
