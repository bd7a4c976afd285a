"""Each cure that `record`, `show` and `doctor` print is followed, with the flags taken from its own
words, and the fault must then be gone. Those that change a kernel setting are not followed."""

import os
import re
import resource
import shutil
import subprocess
from pathlib import Path

import pytest
from sampling import (
    SOURCES,
    as_ordinary_user,
    built,
    need_sampling,
    perf_record_words,
    share_through,
    tool,
)
from support import fold, run, run_json

SAVED = "out.pprof"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    need_sampling()
    monkeypatch.chdir(tmp_path)


def cures_in(saved):
    return {found["kind"]: found["cure"] for found in run_json("show", saved)["warnings"]}


def cures(*words):
    run("record", "-e", "cpu-clock", "-o", SAVED, *words)
    return cures_in(SAVED)


def perf_cures(flags, *command):
    common = ["-qN", "-e", "cpu-clock", "-F", "999", "-m", "1024"]
    perf = [*perf_record_words(), *common, *flags, "--", *map(str, command)]
    subprocess.run(perf, check=True)
    return cures_in("perf.data")


def words_of(pattern, cure):
    return re.search(pattern, cure)[1].split()


def compiler_flags(cure):
    return words_of(r"(-fno-[a-z-]+)", cure)


def test_stacks_beyond_the_copy():
    cure = cures(built("work.c"), "deep", 40)["truncated_stacks"]
    for flags, build in [(words_of(r"(--stack-size \w+)", cure), []), ([], compiler_flags(cure))]:
        assert "truncated_stacks" not in cures(*flags, built("work.c", *build), "deep", 40)
        assert share_through(fold(SAVED), "main", "descend") > 0.75


def test_stacks_beyond_the_kernels_chain():
    if Path("/proc/sys/kernel/perf_event_max_stack").read_text() != "127\n":
        pytest.skip("kernel.perf_event_max_stack is not the usual 127")
    command = [built("work.c", "-fno-omit-frame-pointer"), "tall", 40]
    cure = cures("--unwind", "fp", *command)["truncated_stacks"]
    assert "truncated_stacks" not in cures(*words_of(r"`(--unwind.*?)`", cure), *command)
    assert share_through(fold(SAVED), "main", "climb") > 0.75


def test_frame_pointers_that_the_program_does_not_keep():
    cure = cures("--unwind", "fp", built("work.c"), "split", 40)["broken_stacks"]
    flags = words_of(r"`hotlap record (.*?)`", cure)
    assert "broken_stacks" not in cures(*flags, built("work.c"), "split", 40)
    rebuilt = built("work.c", *compiler_flags(cure))
    # Long enough to outweigh the start, in the loader and the C library, which keep none.
    assert "broken_stacks" not in cures("--unwind", "fp", rebuilt, "split", 300)


def remove_map():
    Path(f"/tmp/perf-{Path('pid').read_text().strip()}.map").unlink(missing_ok=True)


def cures_of_jit(*command):
    try:
        return cures("sh", "-c", 'echo $$ >pid; exec "$@"', "sh", *command)
    finally:
        remove_map()


def test_generated_code_among_code_without_frame_pointers():
    """As under Python's -X perf, where no size of copy helps."""
    found = cures_of_jit(built("work.c"), "jit", 60)
    assert "--stack-size" not in " ".join(found.values())
    rebuilt = built("work.c", *compiler_flags(found["broken_stacks"]))
    assert "broken_stacks" not in cures_of_jit(rebuilt, "jit", 60)
    assert share_through(fold(SAVED), "_start") > 0.75


@pytest.mark.outside
@pytest.mark.parametrize("runtime", ["node", "java"])
def test_a_jit_without_a_map(runtime):
    without_agent = built("launcher.c", "-static", "-DCLEARS"), "env"
    program = [SOURCES / "busy.js"]
    if runtime == "java":
        subprocess.run([tool("javac"), "-d", ".", SOURCES / "Busy.java"], check=True)
        program = ["Busy"]
    cure = cures_of_jit(*without_agent, tool(runtime), *program)["unknown_symbols"]
    cures_of_jit(*without_agent, *words_of(f"`({runtime} .*?)`", cure), *program)
    found = fold(SAVED)
    assert sum(found[stack] for stack in found if "knead" in stack) > found.total() / 4


def test_a_stripped_program():
    assert "unstripped" in cures(built("work.c", "-s"), "split", 40)["unknown_symbols"]
    assert "unknown_symbols" not in cures(built("work.c"), "split", 40)


def test_a_program_that_was_overwritten_is_not_taken_for_a_stripped_one():
    shutil.copy(built("work.c"), "w")
    found = cures("sh", "-c", "./w split 60; : >w")
    assert found["unknown_symbols"] == found["missing_symbols"]
    assert "in place" in found["missing_symbols"]


def test_few_samples():
    assert "higher rate" in cures(built("work.c"), "split", 100)["few_samples"]
    assert "few_samples" not in cures("-F", 8000, built("work.c"), "split", 100)


def test_lost_samples():
    """The command stops hotlap, so that nobody empties the buffer."""
    command = ["sh", "-c", f"kill -STOP $PPID; {built('work.c')} split 60; kill -CONT $PPID"]
    small = ["--buffer-size", "256K"]
    cure = cures(*small, *command)["lost_events"]
    assert "(-F)" in cure and "--buffer-size" in cure
    unwinding = words_of(r"(--unwind \w+)", cure)
    for flags in (["--buffer-size", "4M"], [*small, "-F", 50], [*small, *unwinding]):
        assert "lost_events" not in cures(*flags, *command)


def test_a_buffer_that_may_not_be_locked():
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (65536, 65536))}
    done, _ = as_ordinary_user("record", "--buffer-size", "8M", "true", **limit)
    assert done.returncode == 1 and "lower --buffer-size" in done.stderr
    assert as_ordinary_user("record", "--buffer-size", "64K", "true", **limit)[0].returncode == 0


def test_a_program_that_only_waits():
    need_sampling("--off-cpu")
    done = run("record", "-F", 10, "-e", "cpu-clock", "-o", SAVED, "sleep", 0.05)
    run("record", *words_of(r"add (--\S+)", done.stderr), "-o", SAVED, "sleep", 0.05)
    assert run_json("show", SAVED)["total"] > 45e6


@pytest.mark.outside
def test_perfs_recordings():
    command = [built("work.c"), "split", 40]
    flags = words_of("`perf record (.*?)`", perf_cures([], *command)["no_stacks"])
    found = perf_cures(flags, *command)
    # Without frame pointers, -g finds a caller only if a sample happens to fall in the kernel.
    cure = found.get("broken_stacks") or found["no_stacks"].partition("If you did")[2]
    flags = words_of("`perf record (.*?)`", cure)
    assert not {"no_stacks", "broken_stacks"} & perf_cures(flags, *command).keys()

    command[1] = "deep"
    flags = words_of("`(--call-graph .*?)`", perf_cures(flags, *command)["truncated_stacks"])
    assert "truncated_stacks" not in perf_cures(flags, *command)
    assert share_through(fold("perf.data"), "main", "descend") > 0.75


@pytest.mark.outside
def test_a_program_that_was_moved_after_perfs_recording():
    shutil.copy(built("work.c", "-O1"), "w")
    perf_cures(["-g"], "./w", "split", 40)
    os.renames("w", "copies/w")
    assert "--symfs" in cures_in("perf.data")["unknown_symbols"]
    assert share_through(fold("perf.data", "--symfs", "copies"), "burn") > 0.5


@pytest.mark.outside
def test_the_packages_that_doctor_names_can_be_installed(tmp_path):
    details = [check["detail"] for check in run_json("doctor", env={"PATH": tmp_path})["checks"]]
    packages = " ".join(re.findall(r"apt install ([^,\n]+)", "\n".join(details))).split()
    if subprocess.run([tool("apt-cache"), "show", "sl"], capture_output=True).returncode:
        pytest.skip("apt has no lists of packages")
    assert "git" in packages
    subprocess.run(["apt-get", "--simulate", "install", *packages], check=True, capture_output=True)
