"""`hotlap record`, on programs that the tests start and that spend known times in known places."""

import fcntl
import os
import re
import shutil
import signal
import subprocess
import sys
import termios
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from sampling import (
    FRAME_POINTERS,
    SOURCES,
    as_ordinary_user,
    built,
    need_root,
    need_sampling,
    share_through,
    tool,
    weight_through,
)
from support import HOTLAP, environment, fold, rows_by_name, run, run_json

MS = 1e6
SAVED = "hotlap.pprof"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def record(*words, **options):
    need_sampling()
    return run("record", "-e", "cpu-clock", *words, **options)


def stacks(*words):
    record(*words)
    return fold(SAVED)


@contextmanager
def running(*command, **options):
    """The process, once it has printed a line."""
    words = list(map(str, command))
    with subprocess.Popen(words, stdout=subprocess.PIPE, env=environment(), **options) as process:
        try:
            process.stdout.readline()
            yield process
        finally:
            process.kill()


def has_ended(pid):
    for _ in range(500):
        try:
            if Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z":
                return True
        except OSError:
            return True
        time.sleep(0.01)
    return False


def test_one_command_gives_a_summary_a_picture_and_a_file_that_stands_alone():
    shutil.copy(built("work.c"), "work")
    done = record("-o", "flame.svg", "./work", "split", 200)
    os.remove("work")
    assert done.stdout == run("show", SAVED).stdout
    assert "heavy" in Path("flame.svg").read_text()
    found = fold(SAVED)
    # A virtual machine's clock also counts the time that its host takes away.
    assert 120 < weight_through(found, "main", "heavy", "burn") / MS < 300
    assert 35 < weight_through(found, "main", "light", "burn") / MS < 120
    assert share_through(found, "_start") > 0.95


def test_frames_have_their_lines_and_inlining():
    lines = (SOURCES / "work.c").read_text().splitlines()

    def at(text):
        return f"{SOURCES}/work.c:{next(n for n, line in enumerate(lines, 1) if text in line)}"

    record(built("work.c"), "split", 60)
    calls = f"heavy:{at('void heavy')}", f"burn:{at('  churn();')}", f"churn:{at('The hot line')}"
    assert share_through(fold("--srcline", SAVED), *calls) > 0.5


@pytest.mark.parametrize(
    ("build", "flags", "mode", "calls"),
    [
        ([], [], "sort", ["main", "compare", "burn"]),
        ([], [], "signal", ["main", "on_signal", "burn"]),
        ([], [], "noreturn", ["main", "last_call", "for_good", "burn"]),
        (["-static"], ["--unwind", "dwarf"], "split", ["_start", "main", "burn"]),
        ([], ["--stack-size", "48K"], "deep", ["main", *["descend"] * 60, "burn"]),
        ([FRAME_POINTERS], ["--stack-size", "2K"], "deep", ["main", *["descend"] * 60, "burn"]),
        ([FRAME_POINTERS], ["--unwind", "fp"], "deep", ["main", *["descend"] * 60, "burn"]),
    ],
)
def test_stacks_are_whole(build, flags, mode, calls):
    found = stacks(*flags, built("work.c", *build), mode, 40)
    whole = [s for s in found if [frame for frame in s.split(";") if frame in calls] == calls]
    assert sum(found[stack] for stack in whole) > found.total() * 3 / 4


def test_stacks_that_outgrow_the_copy_are_reported():
    assert "--stack-size" in record("--stack-size", "2K", built("work.c"), "deep", 40).stderr


def test_threads_and_children_are_sampled():
    found = stacks("sh", "-c", f"{built('work.c')} family 50; true")
    assert weight_through(found, "main", "family", "in_child") > 35 * MS
    threads = {stack.split(";")[0] for stack in found if "in_thread;burn" in stack}
    assert threads == {"side worker"}


@pytest.mark.outside
@pytest.mark.parametrize(
    ("source", "flags", "argument", "calls"),
    [
        ("tally.go", [], 40_000_000, ["runtime.main", "main.main", "main.(*tally).count"]),
        ("tally.go", ["-ldflags=-s -w"], 40_000_000, ["main.main", "main.(*tally).count"]),
        ("walk.rs", [], 60_000_000, ["walk::main", "walk::twice"]),
    ],
)
def test_other_languages(source, flags, argument, calls):
    assert share_through(stacks(built(source, *flags), argument), *calls) > 0.2


def test_stripped_go_has_lines_and_inlined_functions():
    if int(subprocess.check_output([tool("go"), "env", "GOVERSION"]).split(b".")[1]) < 20:
        pytest.skip("the table has lines from Go 1.20")
    record(built("tally.go", "-ldflags=-s -w"), 100_000_000)
    lines = (SOURCES / "tally.go").read_text().splitlines()
    call, body = (1 + next(i for i, s in enumerate(lines) if t in s) for t in ("= mix(", "a*31"))
    wanted = rf"count:\S*tally.go:{call};main.mix:\S*tally.go:{body}(;|$)"
    inlined = [stack for stack in fold(SAVED, "--srcline") if "main.mix" in stack]
    assert inlined and all(re.search(wanted, stack) for stack in inlined)


def test_a_jits_map_names_its_code():
    done = record("sh", "-c", f"echo $$; exec {built('work.c', FRAME_POINTERS)} jit 40")
    os.remove(f"/tmp/perf-{done.stdout.split()[0]}.map")
    assert share_through(fold("--jit", SAVED), "compiled at run time_[j]") > 0.7


@pytest.mark.outside
@pytest.mark.parametrize("split", ["debug link", "split DWARF"])
def test_debug_information_may_be_in_another_file(split):
    if split == "debug link":
        subprocess.run(
            [tool("objcopy"), "--only-keep-debug", built("work.c"), "w.debug"], check=True
        )
        link = ["--strip-all", "--add-gnu-debuglink=w.debug"]
        subprocess.run(["objcopy", *link, built("work.c"), "work"], check=True)
    else:
        shutil.copy(built("work.c", "-gsplit-dwarf"), "work")
    assert share_through(stacks("./work", "split", 40), "heavy", "burn", "churn") > 0.5


def test_a_program_in_a_container_has_its_names(tmp_path):
    """Its files and its pid exist only in its own namespaces."""
    need_root()
    apart = [tool("unshare"), "--mount", "--pid", "--fork"]
    if subprocess.run([*apart, "true"]).returncode:
        pytest.skip("namespaces are not permitted")
    program = built("work.c", FRAME_POINTERS)
    inside = f"exec 3<{program}; mount -t tmpfs none /tmp; cat <&3 >/tmp/w; chmod +x /tmp/w"
    found = stacks(*apart, "sh", "-c", f"{inside}; /tmp/w split jit 150")
    assert weight_through(found, "main", "heavy", "burn") > 80 * MS
    assert weight_through(found, "compiled at run time") > 100 * MS


def test_a_program_that_is_overwritten_gets_no_other_programs_names():
    first, second = built("work.c"), built("work.c", "-static")
    done = record("sh", "-c", f"cp {second} w; ./w split 100; cp {first} w; ./w sort 100")
    assert "was removed or replaced" in done.stderr
    found = fold(SAVED)
    assert share_through(found, "[w]") > 0.3 and share_through(found, "compare", "burn") > 0.3


def test_the_kernels_functions_have_names():
    need_root()
    record("dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=20")
    assert share_through(fold("--kernel", SAVED), "vfs_read_[k]") > 0.5


def test_off_cpu_times_the_waits():
    need_sampling("--off-cpu")
    found = stacks("--off-cpu", built("work.c"), "split", "nap", 100)
    assert 95 * MS < weight_through(found, "main", "nap") < 1000 * MS
    assert weight_through(found, "heavy") < 10 * MS
    assert share_through(fold("--metric", "cpu-clock", SAVED), "heavy") > 0.5


def test_a_wait_that_spans_the_recording_counts():
    need_sampling("--off-cpu")
    with running(built("work.c"), "ready", "nap", 30_000) as process:
        while Path(f"/proc/{process.pid}/stat").read_text().split()[2] != "S":
            time.sleep(0.01)
        found = stacks("--off-cpu", "-p", process.pid, "--duration", "100ms")
    assert weight_through(found, "main", "nap") >= 100 * MS


def test_a_running_process_and_its_children_are_sampled_and_left_running():
    shutil.copy(built("work.c"), "work")
    with running("sh", "-c", "./work ready split 30000; true", start_new_session=True) as process:
        try:
            os.remove("work")
            found = stacks("-p", process.pid, "--duration", 0.3)
            assert process.poll() is None
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    assert share_through(found, "main", "heavy", "burn") > 0.9


def test_recording_a_process_ends_with_it():
    with running(built("work.c"), "ready", "nap", "split", 400) as process:
        assert share_through(stacks("-p", process.pid), "main", "light") > 0.1


def test_the_rate_and_the_period_set_the_number_of_samples():
    record("-F", 4000, built("work.c"), "split", 50)
    shown = run_json("show", SAVED)
    assert shown["total"] == shown["samples"] * 250_000 and shown["samples"] > 150
    touch = "bytearray(b'x') * (4096 * 400)"

    run("record", "-e", "page-faults:u", "-c", 10, sys.executable, "-S", "-c", touch)
    shown = run_json("show", SAVED)
    assert shown["metric"] == "page-faults:u"
    assert shown["total"] == shown["samples"] * 10 and shown["total"] >= 400


def test_the_default_event_works_without_hardware_counters():
    need_sampling()
    shown = run("record", "--json", built("work.c"), "split", 20).stdout
    assert re.search('"metric": ?"(cycles|cpu-clock)', shown)


def test_lost_samples_are_reported_and_saved():
    """The command stops hotlap, so that nobody empties the buffer."""
    script = f"kill -STOP $PPID; {built('work.c')} split 100; kill -CONT $PPID; sleep 0.1"
    done = record("--buffer-size", "64K", "sh", "-c", script)
    assert int(re.search(r"lost (\d+) samples", done.stderr)[1]) > 60
    assert "lost" in run("show", SAVED).stdout


@pytest.mark.parametrize(("script", "status"), [("exit 0", 0), ("exit 7", 7), ("kill -9 $$", 137)])
def test_the_commands_streams_and_status_are_passed_on(script, status):
    done = record("-q", "sh", "-c", f"cat; echo err >&2; {script}", stdin="in", status=status)
    assert (done.stdout, done.stderr) == ("in", "err\n")
    run("show", SAVED)


def test_a_duration_ends_the_command_and_its_children():
    done = record("-q", "--duration", "300ms", "sh", "-c", "sleep 60 & echo $!; wait")
    assert has_ended(int(done.stdout))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_command_and_keeps_the_profile(number):
    need_sampling()
    command = [built("work.c"), "split", "ready", *["nap"] * 999, 30]
    restore = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with running(HOTLAP, "record", *command, **restore) as process:
        process.send_signal(number)
        assert process.wait(20) == 128 + number
    assert "heavy" in rows_by_name(run_json("top", "--top", 0, SAVED))


def test_ctrl_c_reaches_the_command_once_and_it_can_use_the_terminal():
    need_sampling()
    ours, theirs = os.openpty()
    script = "trap 'echo caught; n=1' INT; echo; until [ $n ]; do :; done; read x; echo $x; exit 5"

    def take_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    options = {"stdin": theirs, "start_new_session": True, "preexec_fn": take_terminal}
    with running(HOTLAP, "record", "-q", "sh", "-c", script, **options) as process:
        os.write(ours, b"\x03")
        assert process.stdout.readline() == b"caught\n"
        os.write(ours, b"typed\n")
        assert process.stdout.read() == b"typed\n"
        assert process.wait(20) == 5
    os.close(ours)
    os.close(theirs)


def test_the_command_ends_with_hotlap():
    need_sampling()
    with running(HOTLAP, "record", "sh", "-c", "echo $$ >pid; echo; exec sleep 60"):
        pass
    assert has_ended(int(Path("pid").read_text()))


def test_an_unprivileged_user_gets_a_profile_or_the_setting_to_change():
    done, home = as_ordinary_user("record", built("work.c"), "split", 50)
    assert "time in the kernel is left out" in done.stderr
    assert share_through(fold(home / SAVED), "main", "heavy", "burn") > 0.5
    done, _ = as_ordinary_user("record", "-e", "cpu-clock:k", "true")
    assert done.returncode == 1 and "sysctl kernel.perf_event_paranoid=1" in done.stderr


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("", 2, "name a command"),
        ("-a -p 1", 2, "not both"),
        ("-p 12,x", 2, "not a process id"),
        ("-F 99 -c 5 true", 2, "not both"),
        ("-F 0 true", 2, "whole number"),
        ("--duration 0 true", 2, "above zero"),
        ("--stack-size 64K true", 2, "up to 63K"),
        ("--unwind fp --stack-size 8K true", 2, "copies no stack"),
        ("-o - true", 2, "name a file"),
        ("-o x.html true", 2, "pprof"),
        ("-e cylces true", 2, "no event"),
        ("-e no:such true", 1, "no tracepoint"),
        ("-p 2147483647", 1, "no process 2147483647"),
        ("./absent", 1, "cannot start ./absent: No such file"),
        ("-o absent/x.pprof touch ran", 1, "absent/x.pprof"),
        (f"cat {SAVED}", 1, "the command names it too"),
    ],
)
def test_mistakes_leave_an_earlier_profile_alone(words, status, message):
    need_sampling()
    Path(SAVED).write_text("earlier")
    assert message in run("record", *words.split(), status=status).stderr
    assert os.listdir() == [SAVED] and Path(SAVED).read_text() == "earlier"


def test_children_that_outlive_the_command_are_told_of():
    assert "before its children" in record("--", "sh", "-c", "sleep 1 >&- 2>&- &").stderr
    assert "before its children" not in record("--", "sh", "-c", "sleep 0.01 & wait").stderr
    assert "before its children" not in record("--", "sh", "-c", "sleep 0.03 &").stderr
