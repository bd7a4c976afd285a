"""What `hotlap pgo auto` gains on Lua, on a Cargo and a Go project, and on hotlap itself."""

import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness import HOTLAP, ROOT, WORK, MissingInput, ask, generated
from summary import add_row

PROJECTS = ROOT / "bench" / "pgo"
LUA_TARGET = -0.15


def spelt(result: Any) -> str:
    low, high = result["interval"]
    return f"{result['change']:+.1%} ({low:+.1%} to {high:+.1%})"


def auto(title: str, project: Path, *flags: str, train: Sequence[str], prove: Sequence[str]) -> Any:
    with tempfile.TemporaryDirectory() as scratch:
        words = ("-o", f"{scratch}/results", "--train", *train, "--prove", *prove)
        result = ask("pgo", "auto", *flags, *words, folder=project)
    print(f"\n{title}: {result['verdict']}, {spelt(result)} in {result['rounds']} rounds\n")
    print("| workload | baseline s | optimised s | change |\n|---|--:|--:|--:|")
    for row in result["workloads"]:
        name = row["name"].removeprefix("{} ").split("/")[-1]
        print(f"| {name} | {row['base_s']:.3f} | {row['new_s']:.3f} | {spelt(row)} |")
    for stage in result["stages"]:
        outcome = stage["fault"] or spelt(stage)
        print(f"{stage['stage']}, in training: {outcome}, {'kept' if stage['kept'] else 'dropped'}")
    new_s = statistics.geometric_mean(row["new_s"] for row in result["workloads"])
    add_row(f"pgo auto: {title}", new_s, ("its plain build", new_s / (1 + result["change"])))
    return result


def lua() -> None:
    sources = sorted(Path("/usr/share/cargo/registry").glob("lua52-sys-*/lua"))
    if not sources:
        raise MissingInput("Lua's sources come with Debian's librust-lua52-sys-dev")
    train, prove = (
        [f"{{}} {path}" for path in sorted((PROJECTS / "lua" / use).glob("*.lua"))]
        for use in ("train", "prove")
    )
    flags = ("--build", "make -j2 posix", "--binary", "src/lua", "--cc", "clang-19", "--lto")
    result = auto("Lua 5.2", sources[-1], *flags, train=train, prove=prove)
    met = result["change"] <= LUA_TARGET and result["interval"][1] < 0
    print(f"target at most {LUA_TARGET:.0%}: {'met' if met else 'MISSED'}")


def cargo() -> None:
    flags = ("--build", "cargo build --release", "--binary", "target/release/words")
    train = ["{} count 200000", "{} sort 100000"]
    auto("Cargo", PROJECTS / "cargo", *flags, train=train, prove=["{} sort 300000"])


def go() -> None:
    flags = ("--build", "go build -o formulas", "--binary", "formulas")
    train = ["{} 1 1000000", "{} 2 1000000"]
    auto("Go", PROJECTS / "go", *flags, train=train, prove=["{} 3 300000", "{} 4 300000"])


def main() -> None:
    lua()
    cargo()
    go()


def release() -> None:
    """On generated captures, which are nothing like the files that the release trains on."""
    workloads = {
        "top": generated("trace_json.py", 100),
        "show": generated("mmtk_log.py", 100),
        "frames": generated("gpu_log.py", 100),
    }
    script = ROOT / "tools" / "release.sh"
    subprocess.run([script, HOTLAP, WORK / "release"], stdout=sys.stdout, check=True)
    results = WORK / "release" / "results"
    print("\n`make release` against `make`\n\n| command | plain s | release s | change |")
    print("|---|--:|--:|--:|")
    for command, path in workloads.items():
        pair = [f"{results / side}/hotlap {command} {path}" for side in ("baseline", "optimised")]
        result = ask("bench", "-N", "--check-output", "--max-time", "20", *pair)
        plain_s, release_s = (each["median_s"] for each in result["commands"])
        add_row(f"`make release`: {command} {path.name}", release_s, ("`make`", plain_s))
        times = f"{plain_s:.3f} | {release_s:.3f}"
        print(f"| {command} {path.name} | {times} | {spelt(result['comparisons'][0])} |")
