"""`hotlap record` on CPython, with a script that spends known times in known places."""

import functools
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from pythons import FILES, MINORS, facts_of, python_of, python_with
from sampling import (
    as_ordinary_user,
    built,
    folder,
    need_root,
    need_sampling,
    share_through,
    tool,
    weight_through,
)
from support import HOTLAP, environment, fold, run

pytestmark = [pytest.mark.linux, pytest.mark.outside]

MS = 1e6
SAVED = "hotlap.pprof"
ENTRY = "<module> (jobs.py)"
SAMPLERS = ["perf", "timer"]
each_sampler = pytest.mark.parametrize("sampler", SAMPLERS)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@functools.cache
def jobs():
    """A copy that anyone may read, at a path that no rule takes for a library's."""
    return shutil.copy(FILES / "jobs.py", folder())


def line_of(comment):
    lines = Path(jobs()).read_text().splitlines()
    (number,) = (i for i, line in enumerate(lines, 1) if line.endswith(f"# {comment}"))
    return number


def record(sampler, *words, **options):
    need_sampling("--sampler", sampler)
    return run("record", "--sampler", sampler, *words, **options)


def stacks_of(sampler, scene, python=sys.executable, seconds=0.1, flags=()):
    record(sampler, *flags, "--", python, jobs(), scene, seconds)
    return fold(SAVED)


def only(stacks, pattern):
    return {stack: weight for stack, weight in stacks.items() if re.search(pattern, stack)}


def cpu_ms(stacks, *calls):
    """What a scene has spent there, to compare with its 100 ms."""
    return weight_through(stacks, *calls) / MS


def assert_three_to_one(stacks):
    """The bounds are four standard errors of the 100 samples that the slowest timer takes."""
    working = only(stacks, ";work")
    assert 0.57 < share_through(working, ENTRY, "split", "heavy", "work") < 0.93
    assert share_through(working, ENTRY, "split") == 1


@contextmanager
def running(*command):
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield process.pid
        finally:
            process.kill()


@each_sampler
@pytest.mark.parametrize("minor", MINORS)
def test_each_version_has_whole_stacks(sampler, minor):
    scenes = "generator,coroutines,deep,threads,fork,callback,names"
    stacks = stacks_of(sampler, scenes, python_of(minor))
    assert cpu_ms(stacks, ENTRY, "generator", "produce", "work") > 50
    assert cpu_ms(only(stacks, re.escape(ENTRY)), "outer_task", "leaf_task", "work") > 50
    assert cpu_ms(stacks, ENTRY, "deep", *["descend"] * 1501, "spin", "work") > 50
    for worker in ("first_worker", "second_worker"):
        assert cpu_ms(only(stacks, r"run \(threading"), worker, "spin", "work") > 50
        assert (
            cpu_ms(only(stacks, r";fork;.*run \(multiprocessing/process"), worker, "spin", "work")
            > 50
        )
    through_c = only(stacks, r";callback;.*ffi_call.*;[^;]*qsort.*compare;spin")
    assert cpu_ms(through_c, "spin", "work") > 50
    methods = {m[1] for stack in stacks if (m := re.search(";names;([^;]*);spin", stack))}
    assert len(methods) == 3 and "größe_計算" in methods
    assert minor < 11 or methods == {"Left.run", "Right.run", "größe_計算"}
    assert not only(stacks, "_PyEval_EvalFrame|Py_RunMain|__libc_start_main.*jobs.py")


@each_sampler
def test_the_first_screen_names_the_slow_function_and_line(sampler):
    done = record(sampler, "--", sys.executable, jobs(), "split", 1 if sampler == "timer" else 0.3)
    first_row = done.stdout.split("Your code")[1].splitlines()[2].split()
    assert first_row[-2] == "work"
    assert first_row[-1] in (f"jobs.py:{line_of('sum')}", f"jobs.py:{line_of('loop')}")
    assert "Taken as yours: jobs.py." in done.stdout
    assert_three_to_one(fold(SAVED))
    callers = only(fold(SAVED, "--srcline"), ";heavy:[^;]*;work")
    assert callers and callers == only(callers, f"jobs.py:{line_of('heavy calls')};work")


@each_sampler
def test_native_frames_stand_under_the_function_that_called_them(sampler):
    """The two calls take turns every few hundred microseconds."""
    stacks = stacks_of(sampler, "native", seconds=0.4)
    packing, hashing = only(stacks, ";deflate"), only(stacks, "(?i);(EVP_Digest|sha256)")
    assert packing and hashing
    assert not only(packing, ";digest;") and not only(hashing, ";pack;")
    assert share_through(packing, ENTRY, "native", "pack") > 0.9


@each_sampler
def test_numpy_is_merged_and_is_not_the_users(sampler):
    pytest.importorskip("numpy")
    done = record(sampler, "--", sys.executable, jobs(), "arrays", 0.2)
    assert "Taken as yours: jobs.py." in done.stdout
    sorting = only(fold(SAVED), r";arrays;(.*;)?sort \(numpy/_core/fromnumeric.py\);array_sort")
    assert cpu_ms(sorting, ENTRY) > 100


@each_sampler
def test_a_wrapper_a_virtual_environment_and_spawn(sampler):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "--copies", "env"], check=True)
    Path("wrapper").write_text(f'#!/bin/sh\nenv -i env/bin/python "{jobs()}" spawn\ntrue\n')
    os.chmod("wrapper", 0o755)
    record(sampler, "./wrapper")
    for worker in ("first_worker", "second_worker"):
        assert cpu_ms(fold(SAVED), worker, "spin", "work") > 50


@each_sampler
def test_a_stripped_system_python(sampler):
    python = tool("/usr/bin/python3")
    assert cpu_ms(stacks_of(sampler, "generator", python), ENTRY, "generator", "produce") > 50


@each_sampler
def test_an_interpreter_that_is_loaded_later(sampler):
    def library_of(python):
        facts = facts_of(python)
        return Path(facts["LIBDIR"], facts["INSTSONAME"])

    def has_library(python):
        return ".so" in library_of(python).name and library_of(python).exists()

    python = python_with("with a shared library", has_library)
    command = [built("python/embed.c"), library_of(python), jobs(), "generator"]
    record(sampler, *command, env={"PYTHONHOME": facts_of(python)["prefix"]})
    assert cpu_ms(fold(SAVED), "main", ENTRY, "generator", "produce") > 50


@each_sampler
def test_the_interpreters_frames_can_be_kept(sampler):
    stacks = stacks_of(sampler, "generator", flags=["--interpreter-frames"])
    in_order = r";Py_BytesMain;.*;generator;.*_PyEval_EvalFrameDefault.*;produce"
    assert cpu_ms(only(stacks, in_order), "produce") > 50


def test_perf_trampolines_change_nothing():
    python = python_with(
        "from 3.12", lambda python: facts_of(python).get("PY_HAVE_PERF_TRAMPOLINE")
    )
    done = record(
        "perf", "--", "sh", "-c", f'echo $$; exec "{python}" -X perf "{jobs()}" generator'
    )
    Path(f"/tmp/perf-{int(done.stdout.split()[0])}.map").unlink(missing_ok=True)
    assert cpu_ms(fold(SAVED), ENTRY, "generator", "produce", "work") > 50


def test_namesakes_stay_apart_and_a_library_changes_no_name():
    Path("other.py").write_text("from jobs import spin\ndef step(): spin()\n")
    Path("pool.py").write_text(
        "import multiprocessing.pool, other\n"
        "from jobs import spin\n"
        "def step(): spin()\n"
        "step(), other.step()\n"
    )
    record("perf", sys.executable, "pool.py", env={"PYTHONPATH": Path(jobs()).parent})
    for name in ("step (pool.py)", "step (other.py)"):
        assert cpu_ms(fold(SAVED), "<module> (pool.py)", name, "spin") > 50


def test_an_installed_programs_launcher_is_not_the_users():
    packages = Path("env/lib/python3.12/site-packages").absolute()
    packages.mkdir(parents=True)
    (packages / "tool.py").write_text(
        "import gc\ndef work(): return [[] for _ in range(1000000)]\ngc.disable()\nkept = work()\n"
    )
    Path("env/bin").mkdir()
    Path("env/bin/tool").write_text("import tool\n")
    out = record("perf", sys.executable, "env/bin/tool", env={"PYTHONPATH": packages}).stdout
    assert "(tool.py)" in out.split("Your code")[1].splitlines()[2]
    # Freeing the lists at the exit takes a large share, in stacks that are one frame deep.
    assert only(fold(SAVED), "start-up and exit") and "broken stacks" not in out


def test_a_running_process():
    with running(sys.executable, jobs(), "forever") as pid:
        record("perf", "-p", pid, "-d", "0.5")
    working = only(fold(SAVED), ";work")
    assert share_through(working, ENTRY, "forever", "split") == 1


def test_waits_have_their_function_and_line():
    need_root()
    record("perf", "--off-cpu", sys.executable, jobs(), "naps")
    stacks = fold(SAVED)
    assert weight_through(stacks, ENTRY, "naps", "long_nap") > 200 * MS
    assert weight_through(stacks, ENTRY, "naps", "short_nap") > 60 * MS
    assert only(fold(SAVED, "--srcline"), f"jobs.py:{line_of('long nap')};")


def in_sandbox(flags, *words):
    """Returns the messages of a recording for which no other process's memory can be read."""
    command = [built("refuse.c", *flags), "errno", HOTLAP, "record", *words, sys.executable, jobs()]
    options = {"capture_output": True, "text": True, "env": environment(), "check": True}
    return subprocess.run([*command, "generator"], **options).stderr


def test_a_container_that_refuses_perf_events():
    assert "CPU timers" in in_sandbox([])
    assert cpu_ms(fold(SAVED), ENTRY, "generator", "produce", "work") > 50


def test_timers_are_chosen_where_a_reader_cannot_take_the_processor():
    """That is so for an ordinary user on Linux 6.6 to 6.11."""
    need_sampling("--sampler", "perf")
    no_priority = ["-DREFUSED=SYS_sched_getattr"]
    assert "in time from outside here, so sampling with CPU timers" in in_sandbox(no_priority)
    assert cpu_ms(fold(SAVED), ENTRY, "generator", "produce", "work") > 50
    assert "CPU timers" not in in_sandbox(no_priority, "--sampler", "perf")


def test_timers_supply_the_stacks_of_a_python_that_the_command_does_not_name():
    """On one processor, a reader without priority would always come too late."""
    need_sampling("--sampler", "perf")
    held_back = [tool("taskset"), "-c", str(min(os.sched_getaffinity(0))), tool("chrt"), "-b", "0"]
    job = f"{sys.executable} {jobs()} split 0.4; {built('work.c')} split 40"
    command = [*held_back, HOTLAP, "record", "sh", "-c", 'eval "$JOB"']
    done = subprocess.run(
        command, env={**environment(), "JOB": job}, capture_output=True, text=True
    )
    assert done.returncode == 0 and "CPU timers" not in done.stderr
    stacks = fold(SAVED)
    assert weight_through(stacks, "[Python frames not read]") < 0.1 * weight_through(stacks, ENTRY)
    assert weight_through(stacks, ENTRY) > weight_through(stacks, "churn") > 0


def test_frames_that_are_read_late_are_never_misnamed():
    """Under SCHED_BATCH the reader cannot take the processor, as on Linux 6.6 to 6.11. With only
    one processor it then runs mostly when the program asks for its CPU time, since the scheduler
    notices there that its turn is over."""
    need_sampling("--sampler", "perf")
    Path("quick.py").write_text(
        "import time\n"
        "def clock(): return time.thread_time()\n"
        "def work():\n"
        "    for i in range(10000): i * i\n"
        "while clock() < 0.2: work()\n"
    )
    cpu = str(min(os.sched_getaffinity(0)))
    held_back = [tool("taskset"), "-c", cpu, tool("chrt"), "-b", "0"]
    command = [*held_back, HOTLAP, "record", "-q", "--sampler", "perf", sys.executable, "quick.py"]
    subprocess.run(command, env=environment(), check=True)
    assert share_through(fold(SAVED), "clock") < 0.1
    assert "could be read" in run("show", SAVED).stderr


def test_memory_that_cannot_be_read_gets_a_cure_that_works():
    need_sampling("--sampler", "perf")
    allows_perf = ["-DREFUSED=SYS_ptrace"]
    message = in_sandbox(allows_perf)
    assert "does not let hotlap read" in message and "--sampler timer" in message
    assert not only(fold(SAVED), "jobs.py|produce")
    in_sandbox(allows_perf, "--sampler", "timer")
    assert cpu_ms(fold(SAVED), ENTRY, "generator", "produce", "work") > 50


def test_an_ordinary_user():
    done, home = as_ordinary_user("record", tool("/usr/bin/python3"), jobs(), "split", 0.3)
    assert done.returncode == 0, done.stderr
    assert_three_to_one(fold(home / SAVED))


@each_sampler
@pytest.mark.parametrize(
    "version, sign, words",
    [
        ("0x036300f0", "other", "Python 3.99 is a version whose frames hotlap cannot read"),
        ("0x030e00a1", "other", "Python 3.14 is a version whose frames hotlap cannot read"),
        ("0x030d00f0", "_Py_DecRefShared", "Python 3.13 is a free-threaded build"),
        ("0x030c00f0", "_Py_NegativeRefcount", "Python 3.12 is a debug build"),
    ],
)
def test_other_builds_get_a_note_and_native_names(sampler, version, sign, words):
    program = built(
        "python/stand_in.c", "-O0", "-rdynamic", f"-DVERSION={version}", f"-DSIGN={sign}"
    )
    done = record(sampler, shutil.copy(program, "./python3"))
    assert words in done.stderr
    assert share_through(fold(SAVED), "main", "PyEval_EvalCode") > 0.8


@each_sampler
@pytest.mark.parametrize(
    "setting, words", [("Py_GIL_DISABLED", "free-threaded"), ("Py_DEBUG", "debug")]
)
def test_real_builds_that_are_not_read(sampler, setting, words):
    python = python_with(f"that is a {words} build", lambda python: facts_of(python).get(setting))
    assert f"is a {words} build" in record(sampler, python, jobs(), "generator").stderr
    assert not only(fold(SAVED), "jobs.py|produce")
