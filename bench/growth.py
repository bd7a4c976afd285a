"""What must not grow: the samples that `record` loses among many threads, its memory among many
programs, and the memory of `top` and `diff` among many names and files."""

import json
import os
import re
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import HOTLAP, MB, Command, at_most, cached, compiled, race, run_once
from perf_data import PERF_RECORD
from stacks import inferno

NOBODY = 65534


def hotlap_loss(workload: list[str], user: int, locked: int | None = None) -> float:
    def limit() -> None:
        if locked:
            resource.setrlimit(resource.RLIMIT_MEMLOCK, (locked, locked))

    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, user, -1)
        hotlap, crowd = (shutil.copy(program, folder) for program in (HOTLAP, compiled("crowd")))
        command = [hotlap, "record", "--json", crowd, *workload]
        done = subprocess.run(
            command, cwd=folder, user=user, preexec_fn=limit, capture_output=True, check=True
        )
    warnings = json.loads(done.stdout)["warnings"]
    return float(sum(found["share"] for found in warnings if found["kind"] == "lost_events"))


def perf_loss(workload: list[str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        record: Command = [*PERF_RECORD, "-F999", "-g", "-odata", compiled("crowd"), *workload]
        subprocess.run(record, cwd=folder, check=True)
        script = ["perf", "script", "-idata", "-Ftid", "--show-lost-events"]
        text = subprocess.check_output(script, cwd=folder, text=True)
    losses = [int(count) for count in re.findall(r"PERF_RECORD_LOST lost (\d+)", text)]
    kept = len(text.splitlines()) - len(losses)
    return sum(losses) / (kept + sum(losses))


def crowds() -> None:
    print("\nSamples lost in 3 s, by the kernel's count; the target is under 2%\n")
    ordinary = "as an ordinary user | with `ulimit -Hl 64`"
    print(f"| threads | start | hotlap record | {ordinary} | perf record -g |")
    print("|--:|---|--:|--:|--:|--:|")
    users = [os.geteuid(), os.geteuid() or NOBODY]
    for threads in ("200", "400"):
        for start in ([], ["together"]):
            workload = [threads, "3000", *start]
            losses = [hotlap_loss(workload, user) for user in users]
            losses += [hotlap_loss(workload, users[1], 64 << 10), perf_loss(workload)]
            cells = [threads, "".join(start) or "apart", *(f"{loss:.1%}" for loss in losses)]
            print(f"| {' | '.join(cells)} |", flush=True)


def write_programs(folder: Path) -> None:
    """Fifty programs of 30 MB, without the build id that would make them one."""
    folder.mkdir()
    padding = folder / "padding"
    padding.write_bytes(bytes(30 * MB))
    objcopy = ["objcopy", "-R.note.gnu.build-id", f"--add-section=.debug_macinfo={padding}"]
    subprocess.run([*objcopy, compiled("crowd"), padding], check=True)
    for number in range(50):
        subprocess.run(["cp", "--sparse=always", padding, folder / f"p{number}"], check=True)
    padding.unlink()


def large_programs() -> None:
    programs = cached("large-programs", write_programs)
    print("\nPeak memory in MB, to record and name programs of 30 MB\n")
    print("| programs | hotlap record | perf record -g | perf report |\n|--:|--:|--:|--:|")
    for count in (5, 50):
        script = ["sh", "-c", "; ".join(f"{programs}/p{i} 1 30" for i in range(count))]
        commands: list[Command] = [
            [HOTLAP, "record", *script],
            [*PERF_RECORD, "-g", "-odata", "--", *script],
            ["perf", "report", "-idata", "--stdio"],
        ]
        with tempfile.TemporaryDirectory() as folder:
            peaks = [f"{run_once(command, Path(folder)).peak_mb:.0f}" for command in commands]
        print(f"| {count} | {' | '.join(peaks)} |")


def write_names(path: Path, step: int) -> None:
    path.write_text("".join(f"main;f_{i:07}_x {1 + i * step % 97}\n" for i in range(1_000_000)))


def many_names() -> None:
    """The targets are a third of what hotlap 0.1.0 took."""
    old = cached("names-old.folded", lambda out: write_names(out, 1))
    new = cached("names-new.folded", lambda out: write_names(out, 2))
    jobs: dict[str, tuple[Command, Command, float]] = {
        "top": ([HOTLAP, "top", old], [inferno("inferno-flamegraph"), old], 536 / 3),
        "diff": ([HOTLAP, "diff", old, new], [inferno("inferno-diff-folded"), old, new], 1300 / 3),
    }
    for job, (ours, theirs, most_mb) in jobs.items():
        commands = {"hotlap": ours, Path(theirs[0]).name: theirs}
        results = race(f"{job}: a million distinct names", commands, rounds=3)
        at_most(f"memory against {most_mb:.0f} MB", results["hotlap"].peak_mb / most_mb, 1)


def write_small_files(folder: Path) -> None:
    """Each has 1,000 stacks, and half of its names are its own."""
    folder.mkdir()
    for i in range(200):
        names = (k if k < 500 else f"{folder.name[-1]}{i}_{k}" for k in range(1000))
        lines = (f"main;m{k % 50};f{name} {100 + k % 20}\n" for k, name in enumerate(names))
        (folder / f"{i}.txt").write_text("".join(lines))


def many_files() -> None:
    old, new = (cached(f"small-files-{side}", write_small_files) for side in "ab")
    peer = f"{inferno('inferno-diff-folded')} <(cat {old}/*) <(cat {new}/*)"
    commands: dict[str, Command] = {
        "hotlap": [HOTLAP, "diff", old, new],
        "inferno-diff-folded": ["bash", "-c", peer],
    }
    race("diff: 200 small files a side", commands, rounds=3)


def main() -> None:
    crowds()
    large_programs()
    many_names()
    many_files()
