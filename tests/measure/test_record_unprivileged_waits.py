"""`record --off-cpu` for an ordinary user, whose stacks of waits and wakers come from the agent."""

import json
import os
import subprocess

import pytest
from sampling import SOURCES, as_ordinary_user, built, folder, share_through, tool
from support import environment, fold, run_json

pytestmark = [pytest.mark.linux, pytest.mark.native]

ROUNDS = 5


def record(*command, **options):
    done, home = as_ordinary_user("record", "-q", "--off-cpu", *command, **options)
    assert done.returncode == 0, done.stderr
    return home / "hotlap.pprof"


def check_releasers(path):
    summary = run_json("show", path)
    assert "no_wakers" not in [row["kind"] for row in summary["warnings"]]
    waits = {row["name"]: row for row in sorted(summary["waits"], key=lambda row: row["us"])}
    for kind in ("mutex", "reader", "writer", "condition", "semaphore", "futex"):
        row = waits[f"wait_{kind}"]
        (releaser,) = row["woken_by"]
        assert releaser["stack"].split(";")[-1] == f"free_{kind}"
        assert releaser["us"] >= (ROUNDS - 1) * 2000
    kinds = [waits[f"wait_{kind}"]["kind"] for kind in ("mutex", "reader", "writer", "condition")]
    assert kinds == ["lock", "lock", "lock", "idle"]


@pytest.mark.parametrize("flags", [(), ("-O0",)])
def test_each_kind_of_lock_has_the_stack_that_released_it(flags):
    check_releasers(record(built("locks.c", *flags), ROUNDS))


def test_locks_under_musl():
    program = built("locks.c").with_name("musl")
    source = SOURCES / "locks.c"
    subprocess.run([tool("musl-gcc"), "-O2", "-g", "-o", program, source], check=True)
    check_releasers(record(program, ROUNDS))


SCRIPT = """import multiprocessing, sys, threading, time
def look_up(lock, ready):
    ready.set()
    with lock:
        pass
def await_job(jobs):
    jobs.get()
def hold_table(context, lock, ready):
    jobs = context.Queue()
    threading.Thread(target=await_job, args=(jobs,)).start()
    with lock:
        child = context.Process(target=look_up, args=(lock, ready))
        child.start()
        ready.wait()
        time.sleep(0.3)
    jobs.put(1)
    child.join()
if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    hold_table(context, context.Lock(), context.Event())
"""


@pytest.mark.outside
@pytest.mark.parametrize("start_method", ["spawn", "fork"])
def test_a_lock_and_a_queue_between_python_processes(start_method):
    script = folder() / "shared_lock.py"
    script.write_text(SCRIPT)
    script.chmod(0o644)
    waits = run_json("show", record(tool("/usr/bin/python3"), script, start_method))["waits"]
    longest = {row["name"]: row for row in sorted(waits, key=lambda row: row["us"])}
    assert longest["look_up"]["woken_by"][0]["stack"].endswith("hold_table")
    assert (longest["look_up"]["kind"], longest["await_job"]["kind"]) == ("lock", "idle")


def test_brief_waits_have_their_stacks_on_a_crowded_processor():
    """A thread that was woken and waits for its turn looks as if it ran, from outside."""
    cpu = {min(os.sched_getaffinity(0))}
    crowd = "(while :; do :; done) & one=$!; (while :; do :; done) & $0 300 brief; kill $one $!"
    path = record(
        "sh", "-c", crowd, built("locks.c"), preexec_fn=lambda: os.sched_setaffinity(0, cpu)
    )
    stacks = fold(path, "--thread", "^locks$")
    assert share_through(stacks, "[stack not seen]") < 0.1
    waits = {row["name"]: row for row in run_json("show", path)["waits"]}
    assert waits["ask"]["count"] + waits["echo"]["count"] >= 300


def test_a_static_program_is_said_to_have_no_releasers():
    summary = run_json("show", record(built("locks.c", "-static"), 2))
    assert "no_wakers" in [row["kind"] for row in summary["warnings"]]
    assert "wait_mutex" in [row["name"] for row in summary["waits"]]


@pytest.mark.parametrize(
    "habit", ["forks", "small_stacks", "signal_stacks", "cancels", "sandboxed"]
)
def test_a_habit_is_not_disturbed(habit):
    program = built("habits.c", "-fomit-frame-pointer", "-Wl,-rpath,$ORIGIN")
    alone = subprocess.run([program, habit], capture_output=True, text=True, env=environment())
    done, _ = as_ordinary_user("record", "-q", "--off-cpu", program, habit)
    assert (done.returncode, done.stdout) == (alone.returncode, alone.stdout)


@pytest.mark.parametrize("flags", [(), ("-DRWLOCK",)])
def test_an_allocator_may_wait_while_it_holds_its_lock(flags):
    program = built("locking_malloc.c", "-fno-builtin", *flags)
    done, _ = as_ordinary_user("record", "-q", "--off-cpu", "--duration", 20, program)
    assert (done.returncode, done.stdout) == (0, "done\n")


def test_bench_explains_a_wait():
    commands = [f"{built('backoff.c')} 0 {ms}" for ms in (30, 430)]
    done, _ = as_ordinary_user("bench", "-N", "--runs", 4, "--explain", "--json", *commands)
    (explanation,) = json.loads(done.stdout)["explanations"]
    first = explanation["rows"][0]
    assert explanation["metric"] == "off-cpu"
    assert "sleep" in first["name"] and 320e6 < first["delta"] < 520e6
