"""--executor slurm, on a real cluster of two nodes that allows arrays of four."""

import shutil
import signal
import subprocess
import tempfile

import pytest
from pgo_support import CLANG, PROFDATA, calls, install, needs, program, write_inputs
from suites import essence, launches_in, matrix, run_suite, wait_until, whole_matrix, write_suite
from support import HOTLAP, ROOT, environment, run

pytestmark = [pytest.mark.outside, pytest.mark.xdist_group("slurm")]
SLURM = "--executor=slurm"
HANG = "[ -e go ] || { touch hung; sleep 99; }; "


@pytest.fixture(scope="module")
def cluster():
    if not shutil.which("sbatch"):
        pytest.skip("Slurm is not installed")
    # A short path, since it holds sockets.
    with tempfile.TemporaryDirectory(prefix="slurm") as folder:
        try:
            status = subprocess.run([ROOT / "tools" / "slurm.sh", "start", folder]).returncode
            if status == 77:
                pytest.skip("Slurm cannot be kept to the loopback interface here")
            assert status == 0
            yield {"SLURM_CONF": f"{folder}/slurm.conf"}
        finally:
            subprocess.run([ROOT / "tools" / "slurm.sh", "stop", folder], check=True)


def ask(cluster, *words):
    return subprocess.check_output(words, env=environment(cluster), text=True)


def start(cluster, folder, *flags):
    command = [HOTLAP, "bench", "--suite=suite.ini", SLURM, *flags]
    return subprocess.Popen(
        command, cwd=folder, env=environment(cluster), text=True, stderr=subprocess.PIPE
    )


def test_more_workloads_than_an_array_holds_with_one_killed_halfway(cluster, tmp_path):
    note = "echo $SLURM_JOB_ID $SLURMD_NODENAME >>job$SLURM_JOB_ID; "
    cancel = "[ $(wc -l <job$SLURM_JOB_ID) != 3 ] || ! mkdir once || { "
    cancel += 'scancel $SLURM_ARRAY_JOB_ID"_"$SLURM_ARRAY_TASK_ID; sleep 99; }; '
    write_suite(tmp_path, matrix(5, note + cancel))
    done = run_suite(
        tmp_path, SLURM, "--partition=main", "--exclusive", "--time-limit=5min", env=cluster
    )
    assert done.stderr.count("failed") == 1 and "CANCELLED" in done.stderr
    assert essence(launches_in(tmp_path)) == whole_matrix(5)
    jobs = [path.read_text().splitlines() for path in tmp_path.glob("job*")]
    assert sorted(map(len, jobs)) == [3, 4, 4, 4, 4, 4]
    assert {job[0].split()[1] for job in jobs} == {"node1", "node2"}


def test_a_drained_node_is_avoided_or_waited_for(cluster, tmp_path):
    write_suite(tmp_path, matrix(1, "echo $SLURMD_NODENAME >>nodes; "))
    ask(cluster, "scontrol", "update", "nodename=node1", "state=drain", "reason=test")
    try:
        run_suite(tmp_path, SLURM, "-o", "first", env=cluster)
        runner = start(cluster, tmp_path, "--constraint=kind1")
        assert "are waiting" in runner.stderr.readline()
    finally:
        ask(cluster, "scontrol", "update", "nodename=node1", "state=resume")
    runner.communicate()
    assert (tmp_path / "nodes").read_text().split() == ["node2"] * 4 + ["node1"] * 4
    assert essence(launches_in(tmp_path)) == whole_matrix(1)


def test_an_interrupt_cancels_the_jobs_and_the_next_run_goes_on(cluster, tmp_path):
    write_suite(tmp_path, matrix(1) + f"[workload w1]\ncommand = {HANG}echo hotlap: check w1$V\n")
    runner = start(cluster, tmp_path)
    wait_until(lambda: (tmp_path / "hung").exists() and launches_in(tmp_path))
    runner.send_signal(signal.SIGINT)
    assert "interrupted" in runner.communicate()[1]
    assert ask(cluster, "squeue", "--noheader", "--states=pending,running") == ""
    (tmp_path / "go").touch()
    run_suite(tmp_path, SLURM, env=cluster)
    assert essence(launches_in(tmp_path)) == whole_matrix(2)


def test_a_task_that_keeps_timing_out_is_named(cluster, tmp_path):
    write_suite(tmp_path, matrix(1, HANG))
    done = run_suite(tmp_path, SLURM, "--time-limit=300ms", "--retries=1", env=cluster, status=1)
    assert "w0 failed 2 times: it reached the time limit" in done.stderr
    assert "sbatch" in run_suite(tmp_path, SLURM, "--partition=none", env=cluster, status=1).stderr


@needs(CLANG, PROFDATA)
def test_training_counts_a_killed_workload_once(cluster, tmp_path):
    install(tmp_path / "app", program())
    write_inputs(tmp_path)
    dying = "./app small.txt; ! mkdir once || kill -9 $PPID"
    run(
        "pgo",
        "train",
        SLURM,
        "-o",
        "p.profdata",
        dying,
        "./app large.txt",
        cwd=tmp_path,
        env=cluster,
    )
    assert (tmp_path / "once").exists()
    assert calls(tmp_path / "p.profdata") == (100, 3000)


def fake_slurm(folder, **scripts):
    for name, script in {"scontrol": "true", "scancel": "true", **scripts}.items():
        install(folder / "bin" / name, f"#!/bin/sh\n{script}\n")
    return {"PATH": f"{folder}/bin:/usr/bin:/bin"}


@pytest.mark.parametrize(
    ("exit_code", "ending"),
    [
        ("768", " with exit status 3; do the nodes share"),
        ("9", " by signal 9; do the nodes share"),
        ("3:0", " with exit status 3; do the nodes share"),
        ("0:9", " by signal 9; do the nodes share"),
        ("", "\n"),
    ],
)
def test_how_a_job_ended_in_each_version_of_slurm(tmp_path, exit_code, ending):
    """The spellings are those of _print_job_exit_code in squeue's source, at 22.05 and 23.02."""
    write_suite(tmp_path, matrix(1))
    path = fake_slurm(tmp_path, sbatch="echo 7", squeue=f"echo '7|0|FAILED|{exit_code}|n1|None|'")
    done = run_suite(tmp_path, SLURM, "--retries=0", env=path, status=1)
    assert f"job 7_0 on n1 ended as FAILED{ending}" in done.stderr


def test_a_listed_job_that_is_of_no_task_is_cancelled_whatever_its_index(tmp_path):
    write_suite(tmp_path, matrix(1))
    path = fake_slurm(
        tmp_path,
        squeue=f"echo '7|{2**64 - 1}|RUNNING|0|node1|None|'",
        sbatch="echo the queue is closed >&2; exit 1",
        scancel=f"touch {tmp_path}/cancelled",
    )
    assert "the queue is closed" in run_suite(tmp_path, SLURM, env=path, status=1).stderr
    assert (tmp_path / "cancelled").exists()
