"""Times commands against each other in interleaved rounds, and prints the results."""

import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

from summary import add_row

ROOT = Path(__file__).resolve().parent.parent
HOTLAP = ROOT / "build" / "hotlap"
WORK = Path(os.environ.get("HOTLAP_BENCH_DIR", ROOT / "build" / "bench"))
WORKLOADS = ROOT / "bench" / "workloads"
MB = 1_000_000

Command = Sequence[str | Path]


class MissingInput(Exception):
    """A suite cannot run here."""


@dataclass(frozen=True)
class Result:
    seconds: float
    peak_mb: float
    cpu_seconds: float = 0


def run_once(command: Command, folder: Path | None = None) -> Result:
    """GNU time starts the command, since a child of Python would inherit its peak memory."""
    with tempfile.NamedTemporaryFile("r") as report:
        start = time.perf_counter()
        subprocess.run(
            ["/usr/bin/time", "-f", "%M %U %S", "-o", report.name, *command],
            cwd=folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            check=True,
        )
        seconds = time.perf_counter() - start
        peak_kb, user, system = map(float, report.read().split())
        return Result(seconds, peak_kb * 1024 / MB, user + system)


def ask(*words: str | Path, folder: Path | None = None) -> Any:
    return json.loads(subprocess.check_output([HOTLAP, *words, "--json"], cwd=folder))


def profile(job: str, command: Command, folder: Path | None = None) -> None:
    """Records the command with hotlap, keeps the profile, and prints its hottest functions."""
    path = WORK / "profiles" / f"{re.sub(r'[^a-z0-9]+', '-', job.lower()).strip('-')}.pprof"
    path.parent.mkdir(parents=True, exist_ok=True)
    recorder: Command = [HOTLAP, "record", "-q", "-F", "5000", "-o", path, "--", *command]
    done = subprocess.run(recorder, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    if done.returncode:
        print(f"No profile of {job}: {done.stderr.decode().strip()}")
        return
    top = ask("top", "-q", "-n", "5", path)
    shares = (f"{row['name']} {row['self'] / top['total']:.0%}" for row in top["rows"])
    print(f"Hottest in {path.name}: {', '.join(shares)}", flush=True)


def summarise(title: str, commands: Mapping[str, Command], results: Mapping[str, Result]) -> None:
    """Profiles each of hotlap's commands, and gives it a row beside its peer: the one in the same
    place, if there are as many, or else the fastest. `wc` is the floor."""
    ours = [name for name, words in commands.items() if HOTLAP in words]
    floor = next((name for name, words in commands.items() if words[0] == "wc"), None)
    peers = [(name, results[name].seconds) for name in commands if name not in (*ours, floor)]
    if len(peers) != len(ours):
        peers = sorted(peers, key=lambda peer: peer[1])[:1] * len(ours)
    for name, peer in zip_longest(ours, peers):
        job = title if len(ours) == 1 else f"{title} ({name})"
        profile(job, commands[name])
        if peer or floor:
            floor_s = results[floor].seconds if floor else None
            add_row(job, results[name].seconds, peer, floor_s, results[name].peak_mb)


def race(
    title: str, commands: Mapping[str, Command], rounds: int = 9, once: Collection[str] = ()
) -> dict[str, Result]:
    """Medians over rounds in random order, after one round that warms the page cache. Commands
    named in `once` are too slow to repeat."""
    runs: dict[str, list[Result]] = {name: [] for name in commands}
    order = list(commands)
    shuffler = random.Random(1)
    for round_number in range(rounds + 1):
        shuffler.shuffle(order)
        for name in order:
            if name in once and round_number != 1:
                continue
            result = run_once(commands[name])
            if round_number:
                runs[name].append(result)
    print(f"\n{title}\n\n| command | median s | range s | peak MB |\n|---|--:|--:|--:|")
    medians = {}
    for name, results in runs.items():
        times = [result.seconds for result in results]
        peak = statistics.median(result.peak_mb for result in results)
        cpu = statistics.median(result.cpu_seconds for result in results)
        medians[name] = Result(statistics.median(times), peak, cpu)
        spread = f"{min(times):.3f} to {max(times):.3f}"
        print(f"| {name} | {medians[name].seconds:.3f} | {spread} | {peak:.0f} |")
    print()
    summarise(title, commands, medians)
    return medians


def at_least(what: str, ratio: float, target: float) -> None:
    print(
        f"{what}: {ratio:.2f}x, target at least {target}x: {'met' if ratio >= target else 'MISSED'}"
    )


def at_most(what: str, ratio: float, target: float) -> None:
    print(
        f"{what}: {ratio:.2f}x, target at most {target}x: {'met' if ratio <= target else 'MISSED'}"
    )


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """The file `name` in the work folder, made by `make` if it is not there yet."""
    path = WORK / name
    if not path.exists():
        print(f"Making {name}", flush=True)
        WORK.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"partial-{name}")
        make(partial)
        partial.rename(path)
    return path


def compiled(name: str, *flags: str, folder: Path = WORKLOADS) -> Path:
    """The program that is built from the C file `name`.c."""
    compiler: Command = ["cc", "-O2", "-g", "-pthread", *flags, folder / f"{name}.c"]
    return cached(name, lambda out: subprocess.check_call([*compiler, "-o", out]))


def write_output(command: Command, path: Path) -> None:
    with path.open("wb") as out:
        subprocess.run(command, stdout=out, check=True)


def generated(script: str, megabytes: int) -> Path:
    """The output of one of the input generators, which are kept outside the project."""
    folder = Path(os.environ.get("HOTLAP_GENERATORS", ROOT.parent / "shared" / "gen"))
    if not (folder / script).exists():
        raise MissingInput(f"{script} is not in {folder}; name its folder in HOTLAP_GENERATORS")
    command: Command = [sys.executable, folder / script, "1", str(megabytes)]
    return cached(f"{Path(script).stem}-{megabytes}", lambda out: write_output(command, out))


def size_of(path: Path) -> str:
    return f"{path.stat().st_size / MB:.0f} MB"
