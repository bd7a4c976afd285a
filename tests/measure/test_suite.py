"""`hotlap bench --suite`, here and in shards."""

import gzip
import os
import signal
import subprocess
import sys

import pytest
from suites import essence, launches_in, matrix, run_suite, wait_until, whole_matrix, write_suite
from support import DATA, HOTLAP, environment, run, run_json

# Each operation takes 6 ms of CPU at first, and 2 ms from the 50th on. A child does the work.
WARMING = """
import ctypes, os, threading, time
def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: pass
def compile_all():
    ctypes.CDLL(None).prctl(15, b"compiler")
    burn(0.15)
    open("idle", "w").write(str(time.monotonic() - start))
    time.sleep(99)
start = time.monotonic()
if os.fork(): os.wait()
memory = b"x" * 40_000_000
print("hotlap: first", flush=True)
threading.Thread(target=compile_all, daemon=True).start()
for done in range(1, 10**6):
    burn(0.006 if done < 50 else 0.002)
    time.sleep(0.004)
    if done == 50: open("peak", "w").write(str(time.monotonic() - start))
    print("other output\\nhotlap: ops", done, flush=True)
"""


def test_variants_take_turns_and_the_board_reads_the_result(tmp_path):
    write_suite(tmp_path, matrix(1))
    assert "40 of 40 launches worked" in run_suite(tmp_path, "--runs=20").stdout
    launches = launches_in(tmp_path)
    assert [one["run"] for one in launches] == [n // 2 + 1 for n in range(40)]
    assert {one["variant"] for one in launches[::2]} == {"a", "b"}
    board = run_json("board", "out", "x=launches.jsonl", cwd=tmp_path)
    assert (board["subject"], board["baselines"]) == ("b", ["a"])
    assert board["arch"]["x"]["rows"][0]["a"]["checks"] == ["w0a"]
    assert sorted(os.listdir(tmp_path)) == ["launches.jsonl", "out", "suite.ini"]


@pytest.mark.linux
@pytest.mark.outside
def test_a_program_that_warms_up(tmp_path):
    (tmp_path / "work.py").write_text(WARMING)
    settings = "launches = 1\nsettle = 2.5\nduration = 700ms\nbackground = ^compiler$\n"
    write_suite(tmp_path, f"{settings}[workload w]\ncommand = {sys.executable} -S work.py\n")
    run_suite(tmp_path)
    [one] = launches_in(tmp_path)
    peak, idle = (float((tmp_path / name).read_text()) for name in ("peak", "idle"))
    assert (one["unit"], one["exit"]) == ("op", 0)
    assert 1.9 < one["cpu"] < 2.6
    assert 0 < one["first"] < one["tti"] < 3
    assert peak - 0.15 < one["ttfp"] < 3.2
    assert one["tti"] == pytest.approx(idle, abs=0.35)
    assert 0.15 < one["cpu_to_idle"] < one["cpu_total"]
    assert 40 < one["rss"] <= one["rss_peak"] < 120


@pytest.mark.linux
def test_an_orphans_time_counts_and_nothing_is_left(tmp_path):
    burn = "import time\nwhile time.process_time() < 0.2: pass"
    (tmp_path / "burn.py").write_text(f"{burn}\nopen('done', 'w').write('.')")
    command = f"mkfifo done; ({sys.executable} -S burn.py &); "
    command += "setsid sleep 99 & echo $! >pid; read x <done"
    write_suite(tmp_path, f"launches = 1\n[workload w]\ncommand = {command}; echo hotlap: ops 4\n")
    run_suite(tmp_path)
    assert 50 <= launches_in(tmp_path)[0]["cpu"] < 75
    assert not os.path.exists(f"/proc/{(tmp_path / 'pid').read_text().strip()}")


def test_cold_launches_setup_and_commit(tmp_path):
    write_suite(
        tmp_path,
        "launches = 3\n[workload w]\nsetup = echo s >>log\n"
        "cold = echo c >>log\ncommand = echo r >>log\n",
    )
    git = ["git", "-C", tmp_path, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "."], check=True)
    head = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True)
    run_suite(tmp_path)
    assert (tmp_path / "log").read_text().split() == list("scrrr")
    assert [one["mode"] for one in launches_in(tmp_path)] == ["cold", "warm", "warm"]
    assert {(one["commit"], one["host"]) for one in launches_in(tmp_path)} == {
        (head[:12], os.uname().nodename)
    }


def test_failures_are_recorded_and_tried_again_next_time(tmp_path):
    write_suite(
        tmp_path,
        "launches = 1\n[workload good]\ncommand = true\n"
        "[workload bad]\ncommand = test -e fixed || { echo oh no >&2; exit 7; }\n"
        "[workload slow]\ntimeout = 100ms\ncommand = sleep 99\n"
        "[workload buffered]\nsettle = 1ms\ncommand = printf 'hotlap: ops 1\\nhotlap: ops 2\\n'\n",
    )
    assert "1 of 4 launches worked" in run_suite(tmp_path).stdout
    _, bad, slow, buffered = launches_in(tmp_path)
    assert (bad["ok"], bad["exit"]) == (False, 7) and "oh no" in bad["err"]
    assert "timed out" in slow["err"] and "flush" in buffered["err"]
    (tmp_path / "fixed").touch()
    assert "2 of 4 launches worked" in run_suite(tmp_path).stdout
    assert [one["wl"] for one in launches_in(tmp_path)[4:]] == ["bad", "slow", "buffered"]
    write_suite(tmp_path, "[workload bad]\ncommand = false\n")
    run_suite(tmp_path, status=1)


@pytest.mark.parametrize(
    "stop", [pytest.param(signal.SIGKILL, marks=pytest.mark.linux), signal.SIGINT]
)
def test_a_killed_run_resumes(tmp_path, stop):
    hang = (
        "echo >>count; [ $(wc -l <count) != 6 ] || { echo $$ >pid; mv pid hung; exec sleep 99; }; "
    )
    write_suite(tmp_path, matrix(2, hang))
    command = [HOTLAP, "bench", "--suite", "suite.ini"]
    with subprocess.Popen(
        command, cwd=tmp_path, env=environment(), stderr=subprocess.DEVNULL
    ) as runner:
        wait_until((tmp_path / "hung").exists)
        runner.send_signal(stop)
    assert (runner.returncode, len(launches_in(tmp_path))) == (-stop, 5)
    assert "has 5 of the 8" in run_suite(tmp_path).stderr
    run_suite(tmp_path)
    assert essence(launches_in(tmp_path)) == whole_matrix(2)
    run_suite(tmp_path, "--fresh")
    for name in ("launches.jsonl", "launches.jsonl.old"):
        assert essence(launches_in(tmp_path, name)) == whole_matrix(2)


def test_launches_of_another_commit_are_moved_aside(tmp_path):
    for commit, workloads in (("A", 2), ("B", 1), ("A", 1)):
        write_suite(tmp_path, f"commit = {commit}\n" + matrix(workloads))
        run_suite(tmp_path)
        assert [one["commit"] for one in launches_in(tmp_path)] == [commit] * 4 * workloads
    assert len(launches_in(tmp_path, "launches.jsonl.old")) == 12


def test_a_merge_takes_repaired_launches(tmp_path):
    write_suite(tmp_path, "launches = 1\n[workload w]\ncommand = test -e fixed\n")
    for status in (1, 0):
        run_suite(tmp_path, "--shard=1/1", "-o", "shard", "--work-dir=tasks", status=status)
        run_suite(tmp_path, "--merge", "--work-dir=tasks", status=status)
        (tmp_path / "fixed").touch()
    assert [one["ok"] for one in launches_in(tmp_path)] == [False, True]


@pytest.mark.parametrize("counts", ["1,001", "5 4"])
def test_a_wrong_count_fails_the_launch(tmp_path, counts):
    write_suite(tmp_path, f"[workload w]\ncommand = printf 'hotlap: ops %s\\n' {counts}\n")
    assert "no plain count" in run_suite(tmp_path, status=1).stderr


def test_a_task_that_dies_is_tried_again_and_counted_once(tmp_path):
    write_suite(tmp_path, matrix(3, "echo >>count; [ $(wc -l <count) != 3 ] || kill -9 $PPID; "))
    assert "try 1 of 3 failed" in run_suite(tmp_path).stderr
    assert essence(launches_in(tmp_path)) == whole_matrix(3)


def test_shards_merge_to_the_whole_and_a_missing_one_is_named(tmp_path):
    write_suite(tmp_path, matrix(5))
    for shard in (1, 3):
        run_suite(tmp_path, f"--shard={shard}/3", "-o", f"{shard}.jsonl", "--work-dir=tasks")
    assert "w1, w4" in run_suite(tmp_path, "--merge", "--work-dir=tasks", status=1).stderr
    run_suite(tmp_path, "--shard=2/3", "-o", "2.jsonl", "--work-dir=tasks")
    run_suite(tmp_path, "--merge", "--work-dir=tasks")
    assert essence(launches_in(tmp_path)) == whole_matrix(5)
    (tmp_path / "all").write_text("".join((tmp_path / f"{n}.jsonl").read_text() for n in "123"))
    run_suite(tmp_path, "--merge", "-o", "all")
    assert essence(launches_in(tmp_path, "all")) == whole_matrix(5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no [workload NAME]"),
        ("[workload w]\n", "has no command"),
        ("[workload w]\ncomand = x\n", "line 4: this section has no key 'comand'"),
        ("launches = 0\n", "line 3: launches"),
        ("settle = soon\n", "is not a time"),
        ("[workload w]\n[workload w]\n", "twice"),
        ("[variant tree]\n[workload w]\ncommand = true\n", "cannot have that name"),
    ],
)
def test_a_wrong_suite(tmp_path, text, message):
    write_suite(tmp_path, text)
    assert message in run_suite(tmp_path, status=1).stderr
    assert os.listdir(tmp_path) == ["suite.ini"]


def test_wrong_usage(tmp_path):
    write_suite(tmp_path, matrix(1))
    for flags in (["true"], ["--warmup=1"], ["--shard=3/2"], ["--partition=p"], ["-o", "x.gz"]):
        run_suite(tmp_path, *flags, status=2)
    run("bench", "--shard=1/2", "true", status=2)
    (tmp_path / "notes").write_text("mine\n")
    for name in ("notes", "suite.ini"):
        run_suite(tmp_path, "-o", name, status=1)
    assert (tmp_path / "notes").read_text() == "mine\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_suite_of_version_1_runs(tmp_path, encoding):
    text = gzip.decompress((DATA / "suite-v1.ini.gz").read_bytes()).decode()
    (tmp_path / "suite.ini").write_text(text, encoding=encoding, newline="\r\n")
    run_suite(tmp_path)
    assert essence(launches_in(tmp_path)) == [("greet", "quiet-r1", True, "hello you")]


def test_a_report_that_is_too_long_fails_the_launch_and_other_lines_do_not(tmp_path):
    long = "head -c 70000 /dev/zero | tr '\\0' x; echo"
    write_suite(tmp_path, f"launches = 1\n[workload w]\ncommand = {long}; echo hotlap: check a\n")
    run_suite(tmp_path)
    assert [one["check"] for one in launches_in(tmp_path)] == ["a"]
    write_suite(tmp_path, f"[workload w]\ncommand = printf 'hotlap: check '; {long}\n")
    assert "more than 4096 bytes" in run_suite(tmp_path, status=1).stderr
