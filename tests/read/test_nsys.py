"""Nsight Systems CPU samples, from an export and through a stand-in for nsys."""

import os
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest
from support import DATA, EXAMPLES, HOTLAP, environment, fold, parse_folded, run, run_json, unpacked

EXPORT = EXAMPLES / "nsight-samples.sqlite"


def test_every_stack_keeps_its_own_samples():
    done = run("fold", EXPORT, "--full_function_names")
    stacks = parse_folded(done.stdout)
    assert stacks == parse_folded(unpacked(DATA / "nsight-samples.folded.gz").decode())
    assert list(stacks.values()) == sorted(stacks.values(), reverse=True)


def test_callers_of_the_shared_leaf():
    rows = run_json("top", EXPORT, "--callers", "spin")["rows"]
    assert {row["name"]: row["total"] for row in rows} == {
        "heavy_caller": 412,
        "light_caller": 155,
        "recurse": 138,
        "sim::Grid<>::operator()": 138,
    }


def test_collapse_recursion_keeps_the_root():
    stacks = fold(EXPORT, "--collapse-recursion")
    assert stacks["[Broken backtraces];__libc_start_call_main;main;recurse;spin"] == 138


def test_a_packed_export_on_standard_input():
    packed = subprocess.run(["zstd", "-c", EXPORT], capture_output=True, check=True).stdout
    assert fold(stdin=packed) == fold(EXPORT)


def edited(tmp_path, script):
    path = tmp_path / "edited.sqlite"
    shutil.copyfile(EXPORT, path)
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)
    return path


def test_weights_markers_and_other_schemas(tmp_path):
    path = edited(
        tmp_path,
        """
        UPDATE COMPOSITE_EVENTS SET cpuCycles = id;
        ALTER TABLE COMPOSITE_EVENTS RENAME cpuCycles TO CPUCYCLES;
        ALTER TABLE SAMPLING_CALLCHAINS DROP kernelMode;
        DROP TABLE ThreadNames;
        UPDATE StringIds SET value = '[Max depth]' WHERE value = '[Broken backtraces]';
        """,
    )
    stacks = fold(path, "--strict")
    assert sum(stacks.values()) == 888 * 889 // 2
    assert "__libc_start_call_main;main;heavy_caller;spin" in stacks
    assert not any("Max depth" in stack for stack in stacks)


def test_frames_without_a_sample_are_counted(tmp_path):
    path = edited(tmp_path, "DELETE FROM COMPOSITE_EVENTS WHERE id = 1")
    assert sum(fold(path).values()) == 887
    assert "no sample: 1, the first with id 1" in run("fold", path, "--strict", status=1).stderr


def test_time_and_thread_filters_agree_with_sql():
    with closing(sqlite3.connect(f"file:{EXPORT}?mode=ro", uri=True)) as db:
        (count,) = db.execute(
            "SELECT count(*) FROM COMPOSITE_EVENTS WHERE start >= 1e7 AND start < 8e7"
            " AND globalTid & 0xffffff = 13273"
        ).fetchone()
    assert run_json("top", EXPORT, "--time", "10ms..0.08s", "--thread", 13273)["total"] == count > 0


def test_no_samples_leaves_no_file(tmp_path):
    done = run("fold", DATA / "nsight-gpu.sqlite.gz", "-o", tmp_path / "out", status=1)
    assert "no CPU samples" in done.stderr
    assert not list(tmp_path.iterdir())


def test_damaged_and_foreign_databases(tmp_path):
    assert (
        "SQLite cannot read it" in run("fold", stdin=EXPORT.read_bytes()[:30000], status=1).stderr
    )
    assert "StringIds" in run("fold", edited(tmp_path, "DROP TABLE StringIds"), status=1).stderr


class StandIn:
    """A folder with an `nsys` that runs `body`, in which $out is the value of -o."""

    def __init__(self, tmp_path, body):
        self.folder, self.temp = tmp_path / "bin", tmp_path / "temp"
        self.folder.mkdir()
        self.temp.mkdir()
        self.report = tmp_path / "my run.nsys-rep"
        self.report.write_bytes(b"NVIDIA Tegra Profiler Report 1.\n")
        (self.folder / "nsys").write_text(
            '#!/bin/sh\nprintf "%s\\n" "$@" > "$0.arguments"\n'
            f'while [ "$1" != -o ]; do shift; done; out=$2\n{body}\n'
        )
        (self.folder / "nsys").chmod(0o755)
        self.env = {"TMPDIR": self.temp, "PATH": f"{self.folder}:{os.environ['PATH']}"}


@pytest.mark.parametrize("found_by", ["PATH", "folder", "program"])
def test_a_report_is_exported_quietly(tmp_path, found_by):
    nsys = StandIn(tmp_path, f'echo "[=== 50%]"; sleep 600 & cp "{EXPORT}" "$out"')
    flags = {
        "PATH": [],
        "folder": ["--nsys", nsys.folder],
        "program": ["--nsys", nsys.folder / "nsys"],
    }
    env = nsys.env if found_by == "PATH" else {"TMPDIR": nsys.temp}
    done = run("fold", nsys.report, *flags[found_by], env=env)
    assert (done.stdout, done.stderr) == (run("fold", EXPORT).stdout, "")
    arguments = (nsys.folder / "nsys.arguments").read_text().splitlines()
    assert arguments[:3] == ["export", "--type", "sqlite"]
    assert arguments[-1] == str(nsys.report)
    assert not list(nsys.temp.iterdir())


def test_a_failing_nsys_is_quoted(tmp_path):
    nsys = StandIn(tmp_path, 'touch "$out"; echo "report is too new" >&2; exit 7')
    message = run("fold", nsys.report, env=nsys.env, status=1).stderr
    assert "exit status 7" in message and "report is too new" in message
    assert not list(nsys.temp.iterdir())


def test_a_wrong_nsys_is_not_replaced_by_another(tmp_path):
    nsys = StandIn(tmp_path, f'cp "{EXPORT}" "$out"')
    done = run("fold", nsys.report, "--nsys", tmp_path / "nowhere", env=nsys.env, status=1)
    assert str(tmp_path / "nowhere") in done.stderr


@pytest.mark.threaded
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_nothing_behind(tmp_path, stop):
    nsys = StandIn(
        tmp_path, 'touch "$out"; echo $$ > "$0.new"; mv "$0.new" "$0.pid"; exec sleep 600'
    )
    with subprocess.Popen(
        [HOTLAP, "fold", nsys.report, "-o", nsys.temp / "out"],
        env=environment(nsys.env),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not (nsys.folder / "nsys.pid").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(stop)
        assert process.wait(30) == -stop
    assert not list(nsys.temp.iterdir())
    assert not Path("/proc", (nsys.folder / "nsys.pid").read_text().strip()).exists()


def test_the_timeline_beside_the_samples_is_mentioned():
    both = EXAMPLES / "nsight-samples.sqlite"
    assert "--kind trace shows its timeline" in run("top", both).stderr
    assert run("top", both, "--kind", "profile").stderr == ""
