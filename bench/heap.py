"""`record --heap` beside heaptrack and memray: its cost, its accuracy, and what it grows with.

HOTLAP_MEMRAY_PYTHON names a Python that has memray. `python3 bench/heap.py PART [PROGRAM...]` runs
one part: cost, cpu, accuracy, reruns or growth."""

import itertools
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
from collections import Counter
from pathlib import Path

from harness import (
    HOTLAP,
    ROOT,
    WORK,
    WORKLOADS,
    Command,
    MissingInput,
    ask,
    at_most,
    cached,
    compiled,
    run_once,
)
from summary import add_row

ROUNDS = int(os.environ.get("HOTLAP_BENCH_ROUNDS", 15))
REPEATS = 10  # Sampled recordings that are checked against each exact one.
RERUNS = 7  # Recordings of which every pair is compared.
LARGE_SHARE = 0.05
PROFILE = WORK / "heap.pprof"
MEMRAY_FILE = WORK / "heap.memray"
MEMRAY_SITES = """
import collections, json, sys, memray
from memray._memray import compute_statistics
stats = compute_statistics(sys.argv[1], num_largest=1000)
allocated, held = collections.Counter(), collections.Counter()
for (function, file, line), size in stats.top_locations_by_size:
    allocated[f"{file}:{line}"] += size
for record in memray.FileReader(sys.argv[1]).get_high_watermark_allocation_records():
    for function, file, line in record.stack_trace(max_stacks=1):
        held[f"{file}:{line}"] += record.size
print(json.dumps([allocated, held]))
"""

Sites = Counter[str]


def memray_python() -> str:
    if "HOTLAP_MEMRAY_PYTHON" not in os.environ:
        raise MissingInput("name a Python that has memray in HOTLAP_MEMRAY_PYTHON")
    return os.environ["HOTLAP_MEMRAY_PYTHON"]


def programs() -> dict[str, Command]:
    sources = sorted(Path("/usr/share/cargo/registry").glob("lua52-sys-*/lua/src"))
    if not sources or not all(map(shutil.which, ("heaptrack", "sqlite3"))):
        raise MissingInput("it needs Debian's heaptrack, sqlite3 and librust-lua52-sys-dev")
    files = [file for file in sources[-1].glob("*.c") if file.name != "luac.c"]
    build: Command = ["cc", "-O2", "-g1", "-w", *files, "-lm", "-o"]
    lua = cached("lua", lambda out: subprocess.check_call([*build, out]))

    def compiling(name: str, *modules: str) -> Command:
        text = "".join(f'#include "{sources[-1] / module}.c"\n' for module in modules)
        expand: Command = ["cc", "-E", "-w", "-o"]
        unit = cached(
            name, lambda out: subprocess.run([*expand, out, "-"], input=text.encode(), check=True)
        )
        cc1 = subprocess.check_output(["gcc", "-print-prog-name=cc1"], text=True).strip()
        return [cc1, "-quiet", "-O2", "-w", "-fpreprocessed", unit, "-o", "/dev/null"]

    core = "lapi lcode ldebug ldo lfunc lgc llex lobject lparser lstate lstring ltable lvm"
    return {
        "GCC": compiling("lparser.i", "lparser"),
        "GCC-long": compiling("lcore.i", *core.split()),
        "SQLite": ["sqlite3", ":memory:", f".read {WORKLOADS / 'orders.sql'}"],
        "Lua": [lua, "-e", f"for _ = 1, 5 do dofile '{ROOT}/bench/pgo/lua/train/logscan.lua' end"],
        "Python": [memray_python(), WORKLOADS / "survey.py"],
    }


def recorder(command: Command, *flags: str) -> Command:
    return [HOTLAP, "record", "--heap", "-q", "-o", PROFILE, *flags, "--", *command]


def peer_of(command: Command) -> tuple[str, Command]:
    if command[0] == memray_python():
        flags = ["-m", "memray", "run", "-q", "-f", "--trace-python-allocators", "-o"]
        return "memray", [command[0], *flags, MEMRAY_FILE, *command[1:]]
    return "heaptrack", ["heaptrack", "--raw", "-o", WORK / "heaptrack", *command]


def cpu_ratio(command: Command) -> float:
    """Runs the program with and without hotlap at once, on one core, so that whatever else slows
    the machine slows both alike. That resolves half a percent, which times in turns do not."""
    first, *_, last = map(str, sorted(os.sched_getaffinity(0)))
    timed: Command = ["taskset", "-c", last, "bash", "-c", 'TIMEFORMAT="%U %S"; time "$@"', "-"]
    sides: list[Command] = [
        ["taskset", "-c", first, *recorder([*timed, *command])],
        [*timed, *command],
    ]
    running = [
        subprocess.Popen(side, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) for side in sides
    ]
    recorded, plain = (
        sum(map(float, one.communicate()[1].splitlines()[-1].split())) for one in running
    )
    return recorded / plain


def cpu_costs(names: list[str]) -> None:
    for name, command in programs().items():
        if name in names or not names:
            low, ratio, high = statistics.quantiles(cpu_ratio(command) for _ in range(ROUNDS))
            print(f"{name}: {ratio:.3f}x the CPU time (quartiles {low:.3f} to {high:.3f})")
            at_most(f"{name}'s CPU time under record --heap", ratio, 1.05)


def cost(name: str, command: Command, target: float) -> None:
    """The ratio is the median over rounds, each of which runs both in turns. The program's own time
    is the recording's duration; hotlap's start and its naming of the stacks come on top."""
    plain, whole, own = [], [], []
    for round_number in range(ROUNDS):
        for is_recorded in (True, False) if round_number % 2 else (False, True):
            if is_recorded:
                whole.append(run_once(recorder(command)).seconds)
                own.append(ask("show", "-q", PROFILE)["duration_us"] / 1e6)
            else:
                plain.append(run_once(command).seconds)
    ratios = [a / b for a, b in zip(own, plain, strict=True)]
    low, ratio, high = statistics.quantiles(ratios)
    peer, tracing = peer_of(command)
    peer_s = run_once(tracing).seconds
    plain_s, whole_s = statistics.median(plain), statistics.median(whole)
    print(
        f"{name}: {plain_s:.3f} s alone, then {ratio:.3f}x (quartiles {low:.3f} to {high:.3f}), "
        f"{whole_s:.3f} s with all of hotlap; {peer} {peer_s / plain_s:.1f}x"
    )
    at_most(f"{name} under record --heap", ratio, target)
    add_row(f"record --heap, {name}", whole_s, (peer, peer_s))


def costs(names: list[str]) -> None:
    loops: dict[str, Command] = {f"loop-{n}": [compiled("churn"), n, "30000000"] for n in "12"}
    for name, command in (programs() | loops).items():
        if name in names or not names:
            cost(name, command, 1.5 if name in loops else 1.05)


def weights(metric: str, column: str, *flags: str) -> Sites:
    answer = ask("top", "-q", "--top", "0", "--metric", metric, *flags, PROFILE)
    found = Counter({row["name"]: row[column] for row in answer["rows"]})
    found["[all]"] = answer["total"]
    return found


def sites_of(metric: str) -> Sites:
    """Every function, both by itself and with all that it calls."""
    own = {f"{name} (self)": size for name, size in weights(metric, "self").items()}
    return weights(metric, "total") + Counter(own)


def python_lines(metric: str) -> Sites:
    """By the innermost line of Python, as memray has it."""
    flags = ["--by", "line", "--own", "--own-code", r"\.py$|^<frozen"]
    found: Sites = Counter()
    for row in ask("top", "-q", "--top", "0", "--metric", metric, *flags, PROFILE)["rows"]:
        found[f"{row['file']}:{row['line']}"] += row["self"]
    return found


def listed_sites(metric: str) -> dict[tuple[str, int], tuple[float, float]]:
    """The summary's sites, each with its figure and the margin of that."""
    return {
        (site["name"], site["line"]): (site[metric], site[f"{metric}_margin"])
        for site in ask("show", "-q", PROFILE)["heap_sites"]
    }


def judge(title: str, exact: Sites, estimates: list[Sites]) -> None:
    total = exact["[all]"] or exact.total()
    large = [name for name, size in exact.items() if size >= LARGE_SHARE * total]
    errors = [(abs(one[name] / exact[name] - 1), name) for one in estimates for name in large]
    worst, name = max(errors)
    misses = sum(error > 0.1 for error, _ in errors)
    print(
        f"{title}: {len(large)} sites in {len(estimates)} recordings; median error "
        f"{statistics.median(error for error, _ in errors):.1%}, worst {worst:.1%} ({name}); "
        f"{misses} beyond 10%: {'MISSED' if misses else 'met'}"
    )


def heaptrack_totals() -> tuple[int, int]:
    """The allocations, and their bytes."""
    events = subprocess.check_output(["zstdcat", WORK / "heaptrack.raw.zst"])
    sizes = [int(size, 16) for size in re.findall(rb"^\+ (\w+)", events, re.M)]
    return len(sizes), sum(sizes)


def heaptrack_overhead() -> tuple[int, int]:
    """heaptrack brings libstdc++ into a C program, and counts the pool that this sets aside."""
    run_once(peer_of(["/bin/true"])[1])
    return heaptrack_totals()


def against_exact(name: str, command: Command) -> None:
    metrics = ("alloc_space", "peak_space")
    same_addresses: Command = ["setarch", "-R"]  # What GCC allocates depends on them.
    run_once([*same_addresses, *recorder(command, "--heap-interval", "0")])
    exact = [sites_of(metric) for metric in metrics]
    exact_sites = [listed_sites(metric) for metric in metrics]
    ours = [
        weights(metric, "self", "--by", "label:allocator")["malloc"]
        for metric in ("alloc_objects", "alloc_space")
    ]
    run_once(peer_of(command)[1])
    theirs = [a - b for a, b in zip(heaptrack_totals(), heaptrack_overhead(), strict=True)]
    print(f"{name}: allocations and bytes {ours}; heaptrack {theirs}")
    estimates, intervals = [], []
    for _ in range(REPEATS):
        run_once([*same_addresses, *recorder(command)])
        estimates.append([sites_of(metric) for metric in metrics])
        intervals.append([listed_sites(metric) for metric in metrics])
    for i, metric in enumerate(metrics):
        judge(f"{name}, {metric}", exact[i], [one[i] for one in estimates])
        covered = [
            abs(one[i][site][0] - size) <= one[i][site][1]
            for site, (size, _) in exact_sites[i].items()
            for one in intervals
            if site in one[i] and size > exact[i]["[all]"] / 100
        ]
        print(f"{name}, {metric}: {sum(covered)} of {len(covered)} intervals hold the exact figure")


def against_memray(command: Command) -> None:
    """memray's profiling hook makes Python allocate a frame object for every call, which memray
    counts at the calling line. Those are gone by the peak, but they inflate its bytes allocated.
    So these are judged by a recording at interval 0, which is printed beside memray."""
    run_once(peer_of(command)[1])
    theirs = json.loads(subprocess.check_output([memray_python(), "-c", MEMRAY_SITES, MEMRAY_FILE]))
    allocated, held = (Counter[str](sites) for sites in theirs)
    MEMRAY_FILE.unlink()
    run_once(recorder(command, "--heap-interval", "0"))
    exact = python_lines("alloc_space")
    for line, size in exact.most_common(6):
        print(
            f"Python, {Path(line).name}: {size:,} bytes at interval 0; memray {allocated[line]:,}"
        )
    estimates = []
    for _ in range(REPEATS):
        run_once(recorder(command))
        estimates.append((python_lines("alloc_space"), python_lines("peak_space")))
    judge("Python, alloc_space", exact, [one[0] for one in estimates])
    judge("Python, peak_space, against memray", held, [one[1] for one in estimates])


def accuracy(names: list[str]) -> None:
    for name, command in programs().items():
        if name in names or not names:
            against_memray(command) if name == "Python" else against_exact(name, command)


def is_flagged(base: Path, new: Path, metric: str) -> bool:
    answer = ask("diff", "-q", "--metric", metric, base, new)
    rows = answer["rows"] + answer["paths"]
    return answer["verdict"] in ("slower", "faster") or any(row["significant"] for row in rows)


def reruns(names: list[str]) -> None:
    """How often `diff` finds a change between two recordings of the same command."""
    files = [WORK / f"heap-{number}.pprof" for number in range(RERUNS)]
    pairs = list(itertools.combinations(files, 2))
    for name, command in programs().items():
        if name not in names and (names or name == "GCC-long"):
            continue
        for file in files:
            run_once(recorder(command))
            PROFILE.replace(file)
        for metric in ("alloc_space", "alloc_objects", "peak_space", "inuse_space"):
            flagged = sum(is_flagged(base, new, metric) for base, new in pairs)
            outcome = "met" if flagged <= 0.05 * len(pairs) else "MISSED"
            print(f"{name}, {metric}: {flagged} of {len(pairs)} pairs are flagged: {outcome}")


def growth(names: list[str]) -> None:
    for pairs in (10**6, 10**7, 10**8, 10**9):
        peak_mb = run_once(recorder([compiled("churn"), "1", str(pairs)])).peak_mb
        size = PROFILE.stat().st_size
        print(
            f"{pairs:,} allocations: hotlap takes {peak_mb:.0f} MB, the file {size / 1000:.1f} KB"
        )


PARTS = {"cost": costs, "cpu": cpu_costs, "accuracy": accuracy, "reruns": reruns, "growth": growth}


def main() -> None:
    for part in PARTS.values():
        part([])


if __name__ == "__main__":
    PARTS[sys.argv[1]](sys.argv[2:]) if sys.argv[1:] else main()
