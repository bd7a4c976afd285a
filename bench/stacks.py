"""`fold` and `flame` against inferno, and how `fold` scales."""

import os
import random
import subprocess
from pathlib import Path

import recordings
from harness import HOTLAP, MB, WORK, at_least, at_most, cached, race, size_of, write_output

INFERNO_VERSION = "0.12.8"


def inferno(tool: str) -> Path:
    folder = Path(os.environ.get("HOTLAP_BENCH_INFERNO", WORK / "inferno" / "bin"))
    if not (folder / tool).exists():
        print(f"Installing inferno {INFERNO_VERSION} from crates.io into {folder.parent}")
        install = ["cargo", "install", "--locked", "inferno", "--version", INFERNO_VERSION]
        subprocess.run([*install, "--root", str(folder.parent)], check=True)
    return folder / tool


def fold(perf: Path) -> None:
    peer = inferno("inferno-collapse-perf")
    stacks = len(
        cached("perf.folded", lambda out: write_output([peer, perf], out)).read_bytes().splitlines()
    )
    results = race(
        f"fold: {size_of(perf)} of perf script text, {stacks:,} distinct stacks",
        {
            "wc -l": ["wc", "-l", perf],
            "hotlap fold -j 1": [HOTLAP, "fold", "-j", "1", perf],
            "inferno-collapse-perf -n 1": [peer, "-n", "1", perf],
            "hotlap fold -j 2": [HOTLAP, "fold", "-j", "2", perf],
            "inferno-collapse-perf -n 2": [peer, "-n", "2", perf],
        },
    )
    for threads in (1, 2):
        ours = results[f"hotlap fold -j {threads}"]
        theirs = results[f"inferno-collapse-perf -n {threads}"]
        at_least(f"speed on {threads} thread(s)", theirs.seconds / ours.seconds, 3)
        at_most(f"memory on {threads} thread(s)", ours.peak_mb / theirs.peak_mb, 1)


def write_folded(out: Path, shuffled: bool) -> None:
    """100 MB of the recordings' stacks, chosen at random, in the peer's order or in none."""
    lines = (WORK / "perf.folded").read_bytes().splitlines(keepends=True)
    random.Random(1).shuffle(lines)
    size = 0
    chosen = []
    for line in lines:
        if size < 100 * MB:
            size += len(line)
            chosen.append(line)
    out.write_bytes(b"".join(chosen if shuffled else sorted(chosen)))


def flame(shuffled: bool) -> None:
    order = "shuffled" if shuffled else "sorted"
    folded = cached(f"{order}.folded", lambda out: write_folded(out, shuffled))
    results = race(
        f"flame: {size_of(folded)} of folded stacks, {order}",
        {
            "wc -l": ["wc", "-l", folded],
            "hotlap flame": [HOTLAP, "flame", folded],
            "inferno-flamegraph": [inferno("inferno-flamegraph"), folded],
        },
        rounds=21,
    )
    at_least("speed", results["inferno-flamegraph"].seconds / results["hotlap flame"].seconds, 5)


def scaling(perf: Path) -> None:
    def every_fifth(out: Path) -> None:
        out.write_bytes(b"\n\n".join(perf.read_bytes().split(b"\n\n")[::5]) + b"\n\n")

    once = cached("perf-1x.txt", every_fifth)
    tenfold = cached("perf-10x.txt", lambda out: out.write_bytes(once.read_bytes() * 10))
    results = race(
        f"fold: the same stacks in {size_of(once)} and in {size_of(tenfold)}",
        {"1x": [HOTLAP, "fold", once], "10x": [HOTLAP, "fold", tenfold]},
    )
    at_most("time", results["10x"].seconds / results["1x"].seconds, 11)
    at_most("memory", results["10x"].peak_mb / results["1x"].peak_mb, 1.2)


def main() -> None:
    perf = recordings.perf_script()
    fold(perf)
    flame(shuffled=False)
    flame(shuffled=True)
    scaling(perf)
