"""perf.data from the real perf, against what `perf script` makes of it."""

import os
import resource
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from sampling import (
    FRAME_POINTERS,
    SOURCES,
    built,
    need_root,
    need_sampling,
    perf_record_words,
    share_through,
    tool,
)
from support import fold, parse_folded, run, run_json

pytestmark = pytest.mark.outside


@pytest.fixture(autouse=True)
def at_home(tmp_path, monkeypatch):
    """Keeps perf.data and Node's logs in the test's folder."""
    need_sampling()
    monkeypatch.chdir(tmp_path)


def perf_record(*command, flags=("-g",), events="cpu-clock", cache=False):
    flags = flags if "-o" in flags else [*flags, "-o", "perf.data"]
    common = [
        "-q",
        "-F",
        "1999",
        "-m",
        "512",
        "-e",
        events,
        *["-N"] * (not cache),
    ]
    done = subprocess.run(
        [*perf_record_words(), *common, *flags, "--", *map(str, command)], capture_output=True
    )
    assert done.returncode == 0, done.stderr
    if done.stdout.startswith(b"PERFILE2"):
        Path("perf.data").write_bytes(done.stdout)


def perf_script(*flags):
    return subprocess.run(["perf", "script", *flags], capture_output=True, check=True).stdout


def assert_agrees(script_flags=("--no-inline",), flags=("--no-inline",)):
    """A sample in a stub or a function's last call may differ; the formats page says why."""
    theirs = fold("--names", "full", "--tid", stdin=perf_script("-F", "+pid", *script_flags))
    ours = fold("--names", "full", "--tid", *flags, "perf.data")
    assert ours.total() == theirs.total()
    assert (ours - theirs).total() <= ours.total() / 25, (ours - theirs, theirs - ours)
    return ours


DWARF = ("--call-graph", "dwarf")


@pytest.mark.parametrize(
    ("source", "build", "arguments", "flags", "calls"),
    [
        ("work.c", [FRAME_POINTERS], "split family 40", ["-g"], "main;heavy;burn"),
        ("work.c", [FRAME_POINTERS], "split 60", ["-g", "-o", "-"], "main;heavy;burn"),
        ("work.c", [FRAME_POINTERS], "split 60", [], "burn"),
        ("work.c", [], "split family sort 40", [*DWARF, "-z"], "main;heavy;burn"),
        ("work.c", [], "split 60", [*DWARF, "-o", "-"], "main;heavy;burn"),
        ("shapes.cpp", [FRAME_POINTERS], "15000000", ["-g"], "geometry::scale<unsigned long, 3>"),
        ("shapes.cpp", [FRAME_POINTERS], "15000000", DWARF, "main;run"),
        ("walk.rs", ["-Cforce-frame-pointers"], "60000000", ["-g"], "walk::main;walk::twice"),
        ("walk.rs", ["-Cforce-frame-pointers"], "60000000", DWARF, "walk::main;walk::twice"),
        ("tally.go", [], "40000000", ["-g"], "main.(*tally).count"),
    ],
)
def test_stacks_equal_perfs(source, build, arguments, flags, calls):
    perf_record(built(source, *build), *arguments.split(), flags=flags)
    assert share_through(assert_agrees(), calls) > 0


def test_inlined_frames_equal_perfs():
    tool("addr2line")
    perf_record(built("work.c"), "split", 60, flags=DWARF)
    assert share_through(assert_agrees(["--inline"], []), "main", "heavy", "burn", "churn") > 0.5


def test_nodes_stacks_equal_perfs():
    perf_record(tool("node"), "--perf-basic-prof", SOURCES / "fibonacci.js", 34)
    try:
        assert any("fibonacci" in stack for stack in assert_agrees())
    finally:
        for log in Path().glob("isolate-*.log"):  # Node names it after its process.
            Path(f"/tmp/perf-{log.name.split('-')[2]}.map").unlink()


def in_order(calls, stack):
    rest = iter(stack)
    return all(call in rest for call in calls)


@pytest.mark.parametrize("runtime", ["go", "node"])
def test_dwarf_stacks_hold_the_kernels_own(runtime):
    """perf cannot unwind these, but each page fault can be sampled both ways. The kernel's chain of
    frame pointers lacks only the callers of functions that have set none up."""
    need_root()  # For buffers of this size.
    if runtime == "go":
        command, start = [built("tally.go"), 1], "runtime.systemstack.abi0"
    else:
        command, start = [tool("node"), SOURCES / "fibonacci.js", 1], "node::Start"
    chained = "minor-faults/period=1,call-graph=fp/u"
    copied = "minor-faults/period=1,call-graph=dwarf,stack-size=16384/u"
    perf_record(*command, events=f"{chained},{copied}", flags=("-m", "64M"))

    def from_start(stacks):
        # A thread that is still in clone has its parent's frame pointer, and so a false chain.
        calls = [stack.split(";") for stack in stacks if "runtime.clone" not in stack]
        return {tuple(stack[stack.index(start) :]) for stack in calls if start in stack}

    theirs = from_start(fold("--metric", chained, stdin=perf_script("--no-inline")))
    ours = from_start(fold("--metric", copied, "--no-inline", "perf.data"))
    held = [any(in_order(calls, stack) for stack in ours) for calls in theirs]
    assert len(held) >= 3 and sum(held) >= 0.9 * len(held), theirs - ours


def test_each_events_total_equals_perfs():
    perf_record(built("work.c"), "family", 20, events="page-faults,cpu-clock")
    totals = Counter()
    for line in perf_script("-G", "-F", "event,period").decode().splitlines():
        period, event, *_ = line.split()
        totals[event.removesuffix(":")] += int(period)
    assert len(totals) == 2
    for event, total in totals.items():
        assert run_json("top", "--metric", event, "perf.data")["total"] == total


def test_lines_and_inlined_frames_are_looked_up_on_request():
    perf_record(built("work.c", FRAME_POINTERS), "split", 60)
    assert share_through(fold("perf.data"), "churn") == 0
    assert share_through(fold("--inline", "perf.data"), "burn", "churn") > 0.8
    lines = (SOURCES / "work.c").read_text().splitlines()
    hot = next(number for number, line in enumerate(lines, 1) if "The hot line" in line)
    assert f"work.c:{hot}" in run_json("top", "--by", "line", "perf.data")["rows"][0]["name"]


def rebuild(program):
    program.unlink()
    shutil.copy(built("work.c", FRAME_POINTERS), program)
    os.utime(program, (2**31 - 1,) * 2)


@pytest.mark.parametrize(
    ("flags", "message"), [(DWARF, "another build id"), ([*DWARF, "-o", "-"], "has changed")]
)
def test_a_rebuilt_program_is_a_warning_until_symfs_has_the_old_one(tmp_path, flags, message):
    program = Path(shutil.copy(built("work.c"), tmp_path))
    perf_record(program, "split", 40, flags=flags)
    rebuild(program)
    done = run("fold", "perf.data")
    assert f"{program} " in done.stderr and message in done.stderr
    assert share_through(parse_folded(done.stdout), "[work]") > 0.8
    assert "burn" not in done.stdout
    run("fold", "--strict", "perf.data", status=1)

    old = tmp_path / "root" / program.relative_to("/")
    old.parent.mkdir(parents=True)
    shutil.copy(built("work.c"), old)
    assert share_through(fold("--symfs", "root", "perf.data"), "main", "heavy", "burn") > 0.5


def test_perfs_copy_of_a_rebuilt_program_is_used(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    program = Path(shutil.copy(built("work.c"), tmp_path))
    perf_record(program, "split", 40, cache=True)
    rebuild(program)
    done = run("fold", "perf.data")
    assert "perf's copy" in done.stderr
    assert share_through(parse_folded(done.stdout), "burn") > 0.8


@pytest.mark.native
@pytest.mark.parametrize("too_large", ["program", "debug file", "unpacked DWARF"])
def test_names_are_not_dropped_for_want_of_memory(tmp_path, too_large):
    cap = 100 << 20
    program, debug = tmp_path / "work", tmp_path / "work.debug"
    shutil.copy(built("work.c"), program)
    if too_large == "program":
        os.truncate(program, cap)
    elif too_large == "debug file":
        subprocess.run(["objcopy", "--only-keep-debug", program, debug], check=True)
        subprocess.run(["objcopy", "-S", f"--add-gnu-debuglink={debug}", program], check=True)
        os.truncate(debug, cap)
    else:
        subprocess.run(["objcopy", "--dump-section", ".debug_str=strings", program], check=True)
        os.truncate("strings", cap)
        subprocess.run(["objcopy", "--update-section", ".debug_str=strings", program], check=True)
        subprocess.run(["objcopy", "--compress-debug-sections=zlib", program], check=True)
    perf_record(program, "split", 20)
    words = ["fold", "-j1", "--inline", "perf.data"]
    assert share_through(parse_folded(run(*words).stdout), "burn", "churn") > 0.5
    done = run(
        *words, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    )
    assert "out of memory" in done.stderr and not done.stdout


def test_a_debug_file_is_found_by_build_id(tmp_path):
    program = tmp_path / "work"
    build_id = "ab" + "cd" * 19
    whole = built("work.c", f"-Wl,--build-id=0x{build_id}")
    subprocess.run([tool("strip"), whole, "-o", program], check=True)
    perf_record(program, "split", 40, flags=DWARF)
    assert share_through(fold("perf.data"), "burn") == 0
    debug = tmp_path / "root/usr/lib/debug/.build-id/ab" / f"{build_id[2:]}.debug"
    debug.parent.mkdir(parents=True)
    subprocess.run(["objcopy", "--only-keep-debug", whole, debug], check=True)
    shutil.copy(program, tmp_path / "root")
    assert share_through(fold("--symfs", "root", "perf.data"), "heavy", "burn", "churn") > 0.5
