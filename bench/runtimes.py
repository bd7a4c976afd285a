"""Recording each runtime with each sampler, beside its own profilers:
runtimes.py [ROUNDS [RUNTIME...]]

For each runtime there is a program built to split its time 3 to 1 between two callers of one
function, and a real program. This measures that split, the share of the main thread's stacks
that reach its entry point, how much slower the program runs, what is added to its start, and
how long the summary takes to appear after a recording of ten seconds."""

import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from harness import HOTLAP, ROOT, WORK, WORKLOADS, Command, MissingInput, ask, cached, compiled
from summary import add_row

SAMPLERS = ("perf", "timer")
PY_SPY = os.environ.get("HOTLAP_PY_SPY", "py-spy")
SHORT_S, LONG_S = 3, 10

# Makes the command that profiles a program. It runs in a scratch folder.
Profiler = Callable[[Command], Command]


def timed(program: Command) -> Command:
    """Leaves the program's own start and end in the file `times`, so that what a profiler does
    before and after it is not counted."""
    script = 'start=$EPOCHREALTIME; "$@" && echo "$start $EPOCHREALTIME" > times'
    return ["bash", "-c", script, "bash", *program]


def hotlap(sampler: str) -> Profiler:
    recorder: Command = [HOTLAP, "record", "--sampler", sampler, "-o", "out.pprof", "--"]
    return lambda program: [*recorder, *timed(program)]


def perf(*flags: str, program_flags: Command = ()) -> Profiler:
    recorder = ["perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", "999", *flags, "--"]
    return lambda program: [*recorder, *with_flags(*program_flags)(program)]


def with_flags(*flags: str | Path) -> Profiler:
    return lambda program: timed([program[0], *flags, *program[1:]])


@dataclass(frozen=True)
class Runtime:
    needs: str  # A program on the PATH.
    split: Callable[[float], Command]  # Runs for about this many seconds, in `heavy` and `light`.
    real_name: str
    real: Callable[[], Command]
    entry: str  # Matches the name of one of the main thread's outermost functions.
    peers: Mapping[str, Profiler]


def c_split(seconds: float) -> Command:
    return [compiled("split"), str(int(2000 * seconds))]


def gzip() -> Command:
    text = Path(sysconfig.get_path("stdlib"), "_pydecimal.py").read_text()
    return ["gzip", "-9", "-c", cached("many-decimals.py", lambda out: out.write_text(100 * text))]


def java_split(seconds: float) -> Command:
    build: Command = ["javac", WORKLOADS / "Split.java", "-d"]
    classes = cached("split-classes", lambda out: subprocess.run([*build, out], check=True))
    return ["java", "-cp", classes, "Split", str(int(2000 * seconds))]


def write_java_sources(folder: Path) -> None:
    folder.mkdir()
    text = (WORKLOADS / "Split.java").read_text()
    for i in range(1500):
        (folder / f"Split{i}.java").write_text(text.replace("Split", f"Split{i}"))


def javac() -> Command:
    sources = sorted(cached("java-sources", write_java_sources).iterdir())
    return ["java", "-m", "jdk.compiler/com.sun.tools.javac.Main", "-d", ".", *sources]


def tsc() -> Command:
    compiler = ROOT / "node_modules" / "typescript" / "lib" / "tsc.js"
    if not compiler.exists():
        raise MissingInput("run `npm ci` for TypeScript's compiler")
    sources = [WORKLOADS / "orders.mjs", ROOT / "node_modules" / "acorn" / "dist" / "acorn.js"]
    return ["node", compiler, "--allowJs", "--target", "es2020", "--outDir", ".", *sources]


def pygments() -> Command:
    """Highlights a large file of the standard library, nine times over."""
    text = Path(sysconfig.get_path("stdlib"), "_pydecimal.py").read_text()
    source = cached("nine-decimals.py", lambda out: out.write_text(9 * text))
    return [sys.executable, "-m", "pygments", "-l", "python", "-f", "html", source]


def py_spy(*flags: str) -> Profiler:
    recorder = [PY_SPY, "record", "--subprocesses", "--rate", "999", "--output", "out", *flags]
    return lambda program: [*recorder, "--format", "raw", "--", *timed(program)]


RUNTIMES = {
    "c": Runtime(
        "cc",
        c_split,
        "gzip",
        gzip,
        "_start|__libc_start_main.*",
        {"perf": perf("--call-graph", "dwarf")},
    ),
    "python": Runtime(
        PY_SPY,
        lambda seconds: [sys.executable, WORKLOADS / "split.py", str(int(2000 * seconds))],
        "pygments",
        pygments,
        r"<module> \(split.py\)|_run_module_as_main.*",
        {"py-spy --native": py_spy("--native"), "py-spy": py_spy()},
    ),
    "node": Runtime(
        "node",
        lambda seconds: ["node", WORKLOADS / "split.mjs", str(int(2000 * seconds))],
        "tsc",
        tsc,
        "_start|node::Start",
        {
            "node --cpu-prof": with_flags("--cpu-prof"),
            "perf": perf("-g", program_flags=["--perf-prof", "--interpreted-frames-native-stack"]),
        },
    ),
    "java": Runtime(
        "javac",
        java_split,
        "javac",
        javac,
        "JavaMain",
        {
            "JFR": with_flags("-XX:StartFlightRecording=settings=profile,filename=out.jfr"),
            "perf": perf("-g", program_flags=["-XX:+PreserveFramePointer"]),
        },
    ),
}


@dataclass(frozen=True)
class Run:
    seconds: float  # Of the program.
    delay_s: float  # From its end to the profiler's.


def run(command: Command, keep: Path | None = None) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True
        )
        now = time.time()
        start, end = map(float, Path(folder, "times").read_text().replace(",", ".").split())
        if keep:
            shutil.copy(Path(folder, "out.pprof"), keep)
    return Run(end - start, now - end)


def main_thread_stacks(profile: Path) -> dict[tuple[str, ...], float]:
    """In all these programs, that is the busiest thread."""
    busiest = "select tid from samples group by tid order by sum(weight) desc limit 1"
    query = f"select stack, sum(weight) as weight from samples where tid = ({busiest}) group by 1"
    rows = ask("sql", "-q", profile, query)
    return {tuple((row["stack"] or "").split(";")): row["weight"] for row in rows}


def weight_under(stacks: Mapping[tuple[str, ...], float], pattern: str) -> float:
    names = re.compile(pattern)
    return sum(weight for stack, weight in stacks.items() if any(map(names.fullmatch, stack)))


def judge(what: str, figure: str, is_met: bool) -> None:
    print(f"{what}: {figure}: {'met' if is_met else 'MISSED'}", flush=True)


def check_stacks(title: str, runtime: Runtime, profile: Path, is_split: bool) -> None:
    stacks = main_thread_stacks(profile)
    whole = weight_under(stacks, runtime.entry) / sum(stacks.values())
    judge(title, f"{whole:.1%} of stacks reach the entry point, target 98%", whole >= 0.98)
    if is_split:
        heavy, light = (weight_under(stacks, rf"(.*\.)?{name}\b.*") for name in ("heavy", "light"))
        share = heavy / (heavy + light)
        judge(title, f"{share:.1%} under heavy, target 70% to 80%", abs(share - 0.75) <= 0.05)


def compare(title: str, runtime: Runtime, program: Command, rounds: int, is_split: bool) -> None:
    """A slowdown is the median over rounds, in random order, of the ratio to the program alone.
    The peers, of which some are many times slower, run in every third round."""
    ours = {f"hotlap, {sampler}": hotlap(sampler) for sampler in SAMPLERS}
    profilers: dict[str, Profiler] = {"alone": timed, **ours, **runtime.peers}
    profiles = {name: WORK / f"{re.sub(r'[^a-z]+', '-', f'{title} {name}')}.pprof" for name in ours}
    runs: dict[str, dict[int, Run]] = {name: {} for name in profilers}
    shuffler = random.Random(1)
    for turn in range(rounds):
        for name in shuffler.sample(list(profilers), len(profilers)):
            if turn % 3 == 1 % rounds or name not in runtime.peers:
                runs[name][turn] = run(profilers[name](program), profiles.get(name))

    print(
        f"\n{title}\n\n| profiler | program s | slowdown | range | then s |\n|---|--:|--:|--:|--:|"
    )
    seconds, slowdowns = {}, {}
    for name, by_turn in runs.items():
        done = by_turn.values()
        ratios = [one.seconds / runs["alone"][turn].seconds - 1 for turn, one in by_turn.items()]
        seconds[name] = statistics.median(one.seconds for one in done)
        slowdowns[name] = statistics.median(ratios)
        print(
            f"| {name} | {seconds[name]:.3f} | {slowdowns[name]:+.1%} | {min(ratios):+.1%} to "
            f"{max(ratios):+.1%} | {statistics.median(one.delay_s for one in done):.3f} |"
        )
    print()
    peer = next(iter(runtime.peers))
    for name, profile in profiles.items():
        judge(f"{title}, {name}", f"{slowdowns[name]:+.1%}, target 5%", slowdowns[name] <= 0.05)
        check_stacks(f"{title}, {name}", runtime, profile, is_split)
        add_row(f"record {title} ({name})", seconds[name], (peer, seconds[peer]))


def measure_start(name: str, program: Command, rounds: int) -> None:
    """What recording adds to a program that does nothing, and so to any run, however short."""
    profilers: dict[str, Profiler] = {"alone": timed, **{one: hotlap(one) for one in SAMPLERS}}
    runs = [
        {key: run(wrap(program)).seconds for key, wrap in profilers.items()} for _ in range(rounds)
    ]
    for sampler in SAMPLERS:
        added_ms = 1000 * statistics.median(one[sampler] - one["alone"] for one in runs)
        print(f"{name}, {sampler}: starting takes {added_ms:+.0f} ms")


def measure(name: str, rounds: int) -> None:
    runtime = RUNTIMES[name]
    if not shutil.which(runtime.needs):
        raise MissingInput(f"{runtime.needs} is not installed")
    WORK.mkdir(parents=True, exist_ok=True)
    measure_start(name, runtime.split(0), rounds)
    compare(f"{name}, split", runtime, runtime.split(SHORT_S), rounds, True)
    compare(f"{name}, {runtime.real_name}", runtime, runtime.real(), rounds, False)
    measure_delay(name, runtime)


def measure_delay(name: str, runtime: Runtime) -> None:
    for sampler in SAMPLERS:
        done = run(hotlap(sampler)(runtime.split(LONG_S)))
        figure = f"the summary came {done.delay_s:.3f} s after {done.seconds:.1f} s, target 0.3 s"
        judge(f"{name}, {sampler}", figure, done.delay_s <= 0.3)
        add_row(f"summary after recording {name} ({sampler})", done.delay_s)


def main(rounds: int = 9, *names: str) -> None:
    for name in names or RUNTIMES:
        measure(name, rounds)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 9, *sys.argv[2:])
