"""Fuzzes each parser with libFuzzer, under ASan and UBSan: fuzz.py [--seconds N] [TARGET...]

`make fuzz` builds what this needs. Every format that hotlap reads is a target, seeded with its
samples from tests/data, examples and HOTLAP_CORPUS, and with what the tests gave to hotlap.
Inputs and faults stay in the work folder."""

import argparse
import gzip
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import fuzz_seeds
from fuzz_seeds import HOTLAP, LONG, ROOT, SHORT, pieces, samples, unpacked

FUZZER = Path(os.environ.get("HOTLAP_FUZZER", ROOT / "build/fuzz/tests/fuzz/hotlap-fuzz")).resolve()

COMMANDS = {
    "profile": [
        "show",
        "top --tree",
        "fold --tid",
        "flame",
        "diff {}",
        "convert --to pprof",
        "convert --to speedscope",
        "report -o -",
    ],
    "trace": [
        "show",
        "top",
        "frames",
        "why",
        "convert --to perfetto",
        "convert --to trace-event",
        "report -o -",
        "diff {}",
    ],
    "runs": ["show", "diff {}", "diff", "report -o -"],
}
# Cut short, these hold nothing to read.
READ_WHOLE = {"hotlap-sqlite", "jfr", "nsys-sqlite", "perf-data"}


@dataclass
class Target:
    commands: list[str]
    seeds: list[bytes] = field(default_factory=list)
    longest: int = SHORT


def for_each_command(seeds: list[bytes], commands: int) -> list[bytes]:
    """An input's length picks its command."""
    return [seed + b"\n" * more for seed in seeds for more in range(commands)]


def side_targets(folder: Path) -> dict[str, Target]:
    """For the files that hotlap finds beside a capture, or by a name inside it."""
    subprocess.run([sys.executable, ROOT / "tests/fuzz/side_files.py", folder], check=True)
    fold = f"fold -j 1 --symfs {folder} {folder}"
    texts = [f"{fold}/jit.data", f"{fold}/p.json", f"pgo show {folder}/app.profdata"]
    texts += [f"show -j 1 {folder}/criterion{below}" for below in ("", "/a/new")]
    targets = {
        "side-files": Target(texts, longest=1_000),
        "elf": Target([f"{fold}/app.data", f"{fold}/app.data --no-inline", "program"], [], 16_000),
    }
    for name, target in targets.items():
        seeds = [path.read_bytes() for path in (folder / name).iterdir()]
        target.seeds = for_each_command(seeds, len(target.commands))
    return targets


def outside_targets() -> dict[str, Target]:
    """For what comes from the command line, other programs and the system. The commands run in the
    folder of side_files.py."""
    suite = "bench --suite suite.ini --executor slurm --work-dir tasks -o launches.jsonl"
    handled = [f"replies {words} -j 1 -x suite.ini gc.log" for words in COMMANDS["trace"][:-1]]
    readers = ["proc-maps", "proc-stat", "stored-tasks", "build-folder"]
    return {
        "lists": Target(["list"], fuzz_seeds.LISTS, 500),
        "slurm": Target([f"replies {suite}"], fuzz_seeds.SLURM_REPLIES, 600),
        "mmtk-handler": Target(handled, fuzz_seeds.HANDLER_REPLIES, 600),
        "protocol": Target(["protocol"], fuzz_seeds.REPORTS, 5_000),
        "python-memory": Target(["python-memory"], [fuzz_seeds.python_memory()], 2_000),
        "jit-logs": Target(["jit-logs"], fuzz_seeds.JIT_LOGS, 2_000),
        "flags": Target(["flags"], fuzz_seeds.command_lines(), 300),
        "small-files": Target(readers, for_each_command(fuzz_seeds.SMALL_FILES, len(readers)), 500),
    }


def find_targets(work: Path) -> dict[str, Target]:
    symbols = (ROOT / "tests/unit/test_demangle.c").read_text()
    names = re.findall(r'"(_[ZR][^"]*|[^"]*::[^"]*)"', symbols)
    targets = {
        "detection": Target(["show -j 1 {}"], longest=2_000),
        "symbols": Target(
            [
                f"fold -j 1 --from folded --demangle --names {style} {{}}"
                for style in ("short", "perf")
            ],
            [f"{name} 1\n".encode() for name in names],
            1_000,
        ),
    }
    targets |= {
        "history": Target(
            ["history -j 1 {}", "history -j 1 --json --fail-above 5 {}"], longest=2_000
        ),
        "suite": Target([f"bench --merge --suite {{}} -o {work}/suite.jsonl"], longest=1_000),
    }
    targets |= side_targets(work / "side") | outside_targets()
    made = fuzz_seeds.recorded(work / "recorded")
    counts = [p for p in (*samples(), *made) if p.suffix in (".proftext", ".profdata", ".gcda")]
    targets["pgo"] = Target(["pgo show {}", "pgo show {} {}"], [p.read_bytes() for p in counts])
    for path in samples():
        if "history" in str(path.relative_to(path.parent.parent)):
            targets["history"].seeds += pieces(unpacked(path), 2_000)
        if ".ini" in path.suffixes:
            targets["suite"].seeds.append(unpacked(path))
    for path in (
        *samples(),
        *sorted((work / "from-tests").glob("*")),
        *made,
        *(work / "side").glob("*.data"),
        *fuzz_seeds.converted(work / "converted"),
    ):
        shown = subprocess.run([HOTLAP, "show", "-q", "--json", path], capture_output=True)
        if shown.returncode:
            continue
        found = json.loads(shown.stdout)
        name, data = found["format"], unpacked(path)
        commands = [f"{words} -j 1 --from {name} {{}}" for words in COMMANDS[found["kind"]]]
        target = targets.setdefault(name, Target([], longest=LONG if name in READ_WHOLE else SHORT))
        if name == "perf-data":
            commands = [f"{command} --symfs {work}/recorded" for command in commands]
        if name == "trace-event":
            commands += ["fold -j 1 --kind profile --from trace-event {}"]
        if name == "launches":
            commands += [f"board -j 1 --json {work}/board x={{}}"]
        target.commands += [command for command in commands if command not in target.commands]
        if name == "nsys-sqlite":
            data = fuzz_seeds.few_rows(data)
        target.seeds += pieces(data, target.longest)
        if name == "trace-event" and b"ProfileChunk" in data and len(data) > LONG:
            target.seeds += fuzz_seeds.v8_events(data)
        packed, wide = gzip.compress(data[:1500]), data[:900].decode("latin1").encode("utf-16")
        targets["detection"].seeds += [data[:2000], packed, wide]
    zstd = subprocess.check_output(["zstd"], input=b"main;work 9\n" * 99)
    targets["detection"].seeds.append(zstd)
    return targets


def fuzz(name: str, target: Target, work: Path, seconds: int, patience: int) -> bool:
    inputs = work / name
    inputs.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seeds):
        (inputs / f"seed-{number}").write_bytes(seed)
    # Small blocks put their boundaries inside small inputs.
    settings = {"HOTLAP_FUZZ_COMMANDS": "\n".join(target.commands), "HOTLAP_BLOCK_SIZE": "1024"}
    settings["LLVM_PROFDATA"] = "/nowhere"  # Starting it would take nearly all of the time.
    flags = {
        "max_len": target.longest,
        "max_total_time": seconds,
        "timeout": patience,
        "close_fd_mask": 3,
        "artifact_prefix": f"{work}/{name}-",
    }
    log = work / f"{name}.log"
    with log.open("w") as out:
        words = [str(FUZZER), str(inputs), *(f"-{flag}={value}" for flag, value in flags.items())]
        env = {**os.environ, **settings}
        child = subprocess.Popen(words, cwd=work / "side", env=env, stdout=out, stderr=out)
        _, status, usage = os.wait4(child.pid, 0)
    clean = status == 0
    runs = ["0", *re.findall(r"^#(\d+)\t", log.read_text(errors="replace"), re.MULTILINE)][-1]
    outcome = "clean" if clean else f"a fault: see {log}"
    spent = usage.ru_utime + usage.ru_stime
    print(f"{name}: {runs} inputs in {spent:.0f} s of CPU, {outcome}", flush=True)
    return clean


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help="default: all")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--patience", type=int, default=25, help="the seconds that make a hang")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--work", type=Path, default=ROOT / "build" / "fuzzing")
    given = parser.parse_args()
    given.work = given.work.resolve()
    targets = find_targets(given.work)
    if unknown := set(given.targets) - set(targets):
        parser.error(f"no target called {min(unknown)}; there are {', '.join(targets)}")
    with ThreadPoolExecutor(given.jobs) as pool:
        chosen = given.targets or list(targets)
        clean = list(
            pool.map(
                lambda n: fuzz(n, targets[n], given.work, given.seconds, given.patience), chosen
            )
        )
    sys.exit(not all(clean))


if __name__ == "__main__":
    main()
