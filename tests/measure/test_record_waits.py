"""`record --off-cpu` and `why`, on a program whose threads wait in known ways."""

import gzip
import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from sampling import SOURCES, as_ordinary_user, built, folder, need_sampling, tool
from support import fold, run

ROUNDS = 10
NAP_US = 10_000


def ask(*words):
    return json.loads(run(*words, "--json").stdout)


def has_tracepoints():
    roots = "/sys/kernel/tracing", "/sys/kernel/debug/tracing"
    in_first_namespace = os.readlink("/proc/self/ns/pid") == "pid:[4026531836]"
    return in_first_namespace and any(
        os.access(f"{root}/events/sched/sched_waking/id", os.R_OK) for root in roots
    )


def record(home, *words):
    need_sampling("--off-cpu")
    path = home / "waits.pprof"
    done = run("record", "-q", "--off-cpu", "-o", path, built("waiters.c"), *words)
    if not has_tracepoints():
        pytest.skip("the tracepoint sched_waking is out of reach")
    return path, float(done.stdout)


def line_of(function, text):
    lines = (SOURCES / "waiters.c").read_text().splitlines()
    start = next(i for i, line in enumerate(lines) if re.search(rf"void \*?{function}\(", line))
    return next(i + 1 for i in range(start, len(lines)) if text in lines[i])


def longest_waits(summary):
    rows = sorted(summary["waits"], key=lambda row: row["us"])
    return {row["name"]: row for row in rows}


def check_kinds(summary, least_us):
    waits = longest_waits(summary)
    wanted = {"look_up": "lock", "receive": "io", "nap": "sleep", "await_job": "idle"}
    assert {name: waits[name]["kind"] for name in wanted} == wanted
    assert all(waits[name]["us"] > least_us for name in wanted)
    assert waits["look_up"]["line"] == line_of("look_up", "pthread_mutex_lock")
    for rows in (summary["waits"], summary["wait_kinds"]):
        assert sum(row["us"] for row in rows) == pytest.approx(summary["total"] / 1000)
    return waits


def test_waits_have_a_kind_a_function_and_a_releaser(tmp_path):
    path, _ = record(tmp_path, "kinds", ROUNDS)
    waits = check_kinds(ask("show", path), 0.3 * ROUNDS * NAP_US)
    assert (waits["nap"]["count"], waits["nap"]["woken_by"]) == (ROUNDS, [])
    releaser = waits["look_up"]["woken_by"][0]
    assert releaser["stack"] == "main;kinds;hold_table"
    assert releaser["line"] == line_of("hold_table", "pthread_mutex_unlock")
    assert releaser["us"] == pytest.approx(waits["look_up"]["us"], rel=0.2)
    assert re.search(r"look_up +hold_table \(waiters.c:\d+\) ← kinds", run("show", path).stdout)
    assert "hotlap why" in run("show", path).stdout
    joined = fold("--metric", "off-wake", path)
    assert any(re.search(r"look_up;.*\[woken by\];.*hold_table", stack) for stack in joined)
    assert "look_up" not in longest_waits(ask("show", path, "--ignore", "looker"))


def test_waits_that_began_before_the_recording_have_their_kind_and_function(tmp_path):
    need_sampling("--off-cpu")
    script = tmp_path / "stuck.py"
    script.write_text(
        "import os, threading, time\n"
        "lock = threading.Lock()\n"
        "def stuck(): lock.acquire(), lock.acquire()\n"
        "def listen(): os.read(0, 1)\n"
        "def nap(): print(flush=True), time.sleep(600)\n"
        "for job in stuck, listen: threading.Thread(target=job).start()\n"
        "nap()\n"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, script], **pipes) as process:
        try:
            process.stdout.readline()
            run("record", "--off-cpu", "-p", process.pid, "-d", "0.1", "-o", tmp_path / "early")
            # By now all three have long been waiting.
            summary = ask(
                "record", "--off-cpu", "-p", process.pid, "-d", "0.1", "-o", tmp_path / "w"
            )
        finally:
            process.kill()
    kinds = {name: row["kind"] for name, row in longest_waits(summary).items()}
    assert kinds == {"stuck": "lock", "listen": "io", "nap": "sleep"}


@pytest.mark.parametrize("flags", [(), ("-O0",), ("-fno-omit-frame-pointer",)])
def test_an_ordinary_user_gets_all_but_why(flags):
    words = ["--off-cpu", built("waiters.c", *flags), "kinds", ROUNDS]
    done, home = as_ordinary_user("record", *words)
    assert done.returncode == 0
    path = home / "hotlap.pprof"
    releaser = check_kinds(ask("show", path), 0.2 * ROUNDS * NAP_US)["look_up"]["woken_by"][0]
    assert releaser["stack"] == "main;kinds;hold_table"
    assert releaser["line"] == line_of("hold_table", "pthread_mutex_unlock")
    if os.uname().machine == "x86_64":
        assert any(";main;kinds;hold_table;nap;" in stack for stack in fold(path))
    assert "record as root" in run("why", path, status=1).stderr
    assert "hotlap why" not in done.stdout


def test_why_follows_wake_ups_to_the_holder_of_the_lock(tmp_path):
    path, elapsed_us = record(tmp_path, "kinds", ROUNDS)
    result = ask("why", path, "--what-if", "^nap$=1")
    assert result["length_us"] >= elapsed_us
    assert result["what_if"]["length_us"] == pytest.approx(result["length_us"])
    assert sum(row["us"] for row in result["rows"]) == pytest.approx(result["length_us"], abs=1)
    assert not [row for row in result["warnings"] if row["kind"] == "missing_links"]

    def gain(change):
        return result["length_us"] - ask("why", path, "--what-if", change)["what_if"]["length_us"]

    # Five threads are blocked for about as long, and only one of those waits costs any time.
    assert gain("^nap$=0.5") > 0.3 * ROUNDS * NAP_US
    for function in ("look_up", "receive", "await_job", "housekeeping"):
        assert gain(f"^{function}$=0.5") < 0.5 * gain("^nap$=0.5"), function


def test_why_follows_a_child_process(tmp_path):
    record(tmp_path, "kinds", 1)
    path = tmp_path / "shell.pprof"
    script = f"{built('waiters.c')} kinds {ROUNDS}; true"
    run("record", "-q", "--off-cpu", "-o", path, "sh", "-c", script)
    result = ask("why", path, "--what-if", "^nap$=0.5")
    assert result["length_us"] - result["what_if"]["length_us"] > 0.3 * ROUNDS * NAP_US


def test_why_refuses_what_has_lost_the_order_of_events(tmp_path):
    path, _ = record(tmp_path, "kinds", 1)
    assert "which thread woke" in run("why", path, path, status=1).stderr
    assert "--frame" in run("why", path, "--frame", "nap", status=2).stderr
    # A later field 100 replaces the schedule: one that is cut short, and one of an unknown kind.
    for event, message in ((b"\x01\x01", "cut short"), (b"\x09" + b"\0" * 6, "out of range")):
        damaged = gzip.decompress(path.read_bytes()) + b"\xa2\x06" + bytes([len(event)]) + event
        (tmp_path / "damaged.pprof").write_bytes(damaged)
        assert message in run("why", tmp_path / "damaged.pprof", status=1).stderr


@pytest.mark.outside
def test_pprof_opens_a_recording_with_a_schedule(tmp_path):
    path, _ = record(tmp_path, "kinds", 2)
    text = subprocess.check_output([tool("go"), "tool", "pprof", "-traces", path], text=True)
    assert "look_up" in text


def test_why_counts_a_join_that_did_not_block(tmp_path):
    """Without `compress`, each round still waits 8 ms for the threads that sleep."""
    path, _ = record(tmp_path, "fork_join", 5)
    result = ask("why", path, "--what-if", "^(compress|prepare)$=0")
    assert 5 * 8000 <= result["what_if"]["length_us"] < result["length_us"]


SCRIPT = """import queue, threading, time
lock, jobs = threading.Lock(), queue.Queue()
simple_jobs = queue.SimpleQueue()
def await_job():
    jobs.get()
def await_simple_job():
    simple_jobs.get()
def crunch():
    end = time.monotonic() + 0.3
    while time.monotonic() < end:
        pass
def join_all(threads):
    for thread in threads:
        thread.join()
def look_up():
    with lock:
        pass
def hold_table():
    with lock:
        threading.Thread(target=look_up).start()
        time.sleep(0.3)
threading.Thread(target=await_job).start()
threading.Thread(target=await_simple_job).start()
hold_table()
jobs.put(1)
simple_jobs.put(1)
rivals = [threading.Thread(target=crunch) for _ in range(2)]
for rival in rivals:
    rival.start()
join_all(rivals)
"""


@pytest.mark.parametrize("as_root", [True, False])
def test_python_functions_are_named(as_root, tmp_path):
    need_sampling("--off-cpu")
    python = shutil.which("python3", path="/usr/bin") or pytest.skip("there is no system Python")
    script = folder() / "waiters.py"
    script.write_text(SCRIPT)
    script.chmod(0o644)
    if as_root:
        run("record", "-q", "--off-cpu", "-o", tmp_path / "hotlap.pprof", python, script)
    home = tmp_path if as_root else as_ordinary_user("record", "--off-cpu", python, script)[1]
    waits = longest_waits(ask("show", home / "hotlap.pprof"))
    wanted = {"look_up": "lock", "hold_table": "sleep", "await_job": "idle"}
    wanted |= {"crunch": "lock", "join_all": "join"}  # The GIL is a lock.
    if (
        subprocess.run([python, "-c", "import _queue; _queue.__file__"], check=False).returncode
        == 0
    ):
        wanted["await_simple_job"] = "idle"
    assert {name: waits[name]["kind"] for name in wanted} == wanted
    assert waits["look_up"]["woken_by"][0]["stack"].endswith("hold_table")


NODE_SCRIPT = """function child() { require("child_process").execSync("sleep 0.2"); }
child();
"""


def test_the_users_waits_come_before_those_of_the_runtime_and_of_children(tmp_path):
    need_sampling("--off-cpu")
    script, path = tmp_path / "waiters.js", tmp_path / "waits.pprof"
    script.write_text(NODE_SCRIPT)
    run("record", "-q", "--off-cpu", "-o", path, tool("node"), script)
    waits = ask("show", path)["waits"]
    assert [row["own"] for row in waits] == sorted((row["own"] for row in waits), reverse=True)
    joins = [row for row in waits if row["own"] and row["kind"] == "join"]
    assert sum(row["us"] for row in joins if row["name"] == "child") > 150_000
    assert not [row for row in waits if row["us"] > 100_000 and "futex" in row["name"]]
    if has_tracepoints():
        result = ask("why", path, "--what-if", "^child$=0")
        assert result["length_us"] - result["what_if"]["length_us"] > 150_000


PARENT_SCRIPT = """import subprocess, threading, time
def nap():
    time.sleep(0.2)
def fan_out():
    thread = threading.Thread(target=nap)
    thread.start()
    thread.join()
def run_child():
    subprocess.run(["sleep", "0.2"])
def start_only():
    thread = threading.Thread(target=nap)
    thread.start()
    return thread
fan_out()
run_child()
start_only().join()
"""


def test_why_scales_what_a_function_starts_and_waits_for(tmp_path):
    record(tmp_path, "kinds", 1)
    python = shutil.which("python3", path="/usr/bin") or pytest.skip("there is no system Python")
    script, path = tmp_path / "parent.py", tmp_path / "parent.pprof"
    script.write_text(PARENT_SCRIPT)
    run("record", "-q", "--off-cpu", "-o", path, python, script)

    def gain(change):
        result = ask("why", path, "--what-if", change)
        return result["length_us"] - result["what_if"]["length_us"]

    assert gain("^fan_out$=0") > 150_000
    assert gain("^run_child$=0") > 150_000
    assert gain("^start_only$=0") < gain("^nap$=0") / 2
    # Neither a library's function nor a process is the user's code.
    assert gain("nanosleep|__select=0") > 450_000
    assert gain(r"^\[sleep]$=0") > 150_000
    assert "[sleep in sleep]" in [row["name"] for row in ask("why", path)["rows"]]
