"""`hotlap bisect` beside `git bisect run` with a hyperfine threshold, on a quiet machine and beside
a bursty load. One of 64 commits makes a program of 10 ms do 5% more work. Each load gets ten
minutes of trials, which HOTLAP_BENCH_SCALE multiplies.

hyperfine gets as many runs as hotlap made in the same trial. Its threshold lies halfway between the
median times of the two ends."""

import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from calibration import SCALE, bursty_load, run_hyperfine
from harness import HOTLAP
from summary import add_row

COMMITS = 64
LENGTH_S = 0.010
BUILD = "cc -O1 work.c -o work"
SOURCE = """/* Revision %d. */
int main(void)
{
    volatile unsigned state = 1;
    for (long i = 0; i < %d; i++)
        state = state * state * 5 + 1;
}
"""
JUDGE = (
    "{build} && hyperfine -N -w 1 -r {runs} --export-json times.json ./work >/dev/null 2>&1 && "
    "awk '/\"median\"/ {{ exit $2 + 0 > {threshold} }}' times.json"
)


@dataclass(frozen=True)
class Search:
    blamed: list[str]
    builds: int
    runs: int
    seconds: float


def git(folder: Path, *words: str) -> str:
    line = ["git", "-c", "user.name=bench", "-c", "user.email=bench@localhost", *words]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True, check=True)
    return done.stdout.strip()


def median_time(folder: Path, runs: int) -> float:
    subprocess.run(BUILD, shell=True, cwd=folder, check=True)
    results, _ = run_hyperfine("-w", "1", "-r", str(runs), str(folder / "work"))
    return float(results[0]["median"])


def steps_for_length() -> int:
    steps = 5_000_000
    with tempfile.TemporaryDirectory() as name:
        Path(name, "work.c").write_text(SOURCE % (0, steps))
        return round(steps * LENGTH_S / median_time(Path(name), 20))


def make_history(folder: Path, steps: int, culprit: int) -> list[str]:
    git(folder, "init")
    for number in range(COMMITS + 1):
        work = steps * 1.05 if number >= culprit else steps
        (folder / "work.c").write_text(SOURCE % (number, work))
        git(folder, "add", "work.c")
        git(folder, "commit", "-m", str(number))
    return git(folder, "rev-list", "--reverse", "HEAD").split()


def ask_hotlap(folder: Path, ids: list[str], cache: str) -> Search:
    line = [str(HOTLAP), "bisect", ids[0], ids[-1], "--build", BUILD, "-N", "./work"]
    start = time.perf_counter()
    printed = subprocess.check_output(
        [*line, "--no-explain", "--json", "-q"],
        cwd=folder,
        env={**os.environ, "XDG_CACHE_HOME": cache},
    )
    result = json.loads(printed)
    blamed = [culprit["commit"] for culprit in result["culprits"]]
    return Search(blamed, result["builds"], result["runs"], time.perf_counter() - start)


def ask_git(folder: Path, ids: list[str], all_runs: int) -> Search:
    builds = 2 + COMMITS.bit_length() - 1
    runs = all_runs // builds
    start = time.perf_counter()
    ends = []
    for commit in (ids[0], ids[-1]):
        git(folder, "checkout", commit)
        ends.append(median_time(folder, runs))
    git(folder, "bisect", "start", ids[-1], ids[0])
    judge = JUDGE.format(build=BUILD, runs=runs, threshold=statistics.mean(ends))
    git(folder, "bisect", "run", "sh", "-c", judge)
    blamed = git(folder, "rev-parse", "refs/bisect/bad")
    return Search([blamed], builds, runs * builds, time.perf_counter() - start)


def print_row(load: str, tool: str, searches: list[tuple[Search, str]]) -> float:
    right = sum(search.blamed == [culprit] for search, culprit in searches)
    innocent = sum(bool(set(search.blamed) - {culprit}) for search, culprit in searches)
    builds = max(search.builds for search, _ in searches)
    runs = statistics.median(search.runs for search, _ in searches)
    seconds = statistics.median(search.seconds for search, _ in searches)
    cells = [load, tool, len(searches), right, innocent, builds, f"{runs:.0f}", f"{seconds:.1f}"]
    print("|", " | ".join(map(str, cells)), "|", flush=True)
    return seconds


def main() -> None:
    steps = steps_for_length()
    culprits = random.Random(1)
    print("\n| load | tool | trials | right | innocent | most builds | median runs | median s |")
    print("|---|---|--:|--:|--:|--:|--:|--:|", flush=True)
    for load, context in (("quiet", nullcontext), ("bursty", bursty_load)):
        ours: list[tuple[Search, str]] = []
        theirs: list[tuple[Search, str]] = []
        end = time.monotonic() + 600 * SCALE
        while not ours or time.monotonic() < end:
            with tempfile.TemporaryDirectory() as name, tempfile.TemporaryDirectory() as cache:
                culprit = culprits.randint(1, COMMITS)
                ids = make_history(Path(name), steps, culprit)
                with context():
                    ours.append((ask_hotlap(Path(name), ids, cache), ids[culprit]))
                    theirs.append((ask_git(Path(name), ids, ours[-1][0].runs), ids[culprit]))
        seconds = print_row(load, "hotlap bisect", ours)
        peer = ("git bisect run", print_row(load, "git bisect run, hyperfine", theirs))
        add_row(f"bisect 5% among {COMMITS} commits, {load}", seconds, peer)
