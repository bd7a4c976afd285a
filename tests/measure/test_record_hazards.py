"""`record` among crowds of threads, programs that change, and maps that are not theirs."""

import os
import re
import resource
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from sampling import (
    as_ordinary_user,
    built,
    need_root,
    need_sampling,
    perf_record_words,
    share_through,
    tool,
)
from support import HOTLAP, fold, run, run_json

SAVED = "out.pprof"
JIT_NAME = "compiled at run time"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    need_sampling()
    monkeypatch.chdir(tmp_path)


def record(*words, **options):
    return run("record", "-e", "cpu-clock", "-o", SAVED, *words, **options)


def problems(*words):
    return " ".join(found["problem"] for found in run_json("show", *words)["warnings"])


@pytest.mark.native
@pytest.mark.parametrize("user", ["own", "ordinary", "with little locked memory"])
def test_the_samples_of_hundreds_of_busy_threads_are_kept(user):
    """The crowd stays on one processor, to spare the other tests."""

    def confine():
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        if "locked" in user:
            resource.setrlimit(resource.RLIMIT_MEMLOCK, (65536, 65536))

    one = {"preexec_fn": confine}
    command = [built("crowd.c"), 200, 2000]
    if user == "own":
        record(*command, **one)
        saved = SAVED
    else:
        saved = as_ordinary_user("record", "-o", SAVED, *command, **one)[1] / SAVED
    shown = run_json("show", saved)
    assert shown["samples"] > (100 if "locked" in user else 500)
    assert share_through(fold(saved), "member", "toil") > 0.8
    assert sum(w["share"] for w in shown["warnings"] if w["kind"] == "lost_events") < 0.02


@pytest.mark.native
def test_memory_does_not_follow_the_size_of_the_programs():
    """Debug sections are unpacked when a program is named, so each takes 20 MB meanwhile."""
    Path("pad").write_bytes(bytes(20_000_000))
    objcopy = [tool("objcopy"), "--add-section=.debug_macinfo=pad"]
    subprocess.run([*objcopy, built("work.c"), "padded"], check=True)
    subprocess.run(["objcopy", "--compress-debug-sections", "padded"], check=True)
    subprocess.run(["objcopy", "--remove-section=.note.gnu.build-id", "padded"], check=True)
    os.truncate("padded", 30_000_000)
    for number in range(16):
        subprocess.run(["cp", "--sparse=always", "padded", f"w{number}"], check=True)
    script = "for w in ./w*; do $w split 10; done"
    timed = [tool("time"), "-f%M", "-opeak", HOTLAP, "record", "-o", SAVED, "sh", "-c", script]
    subprocess.run(
        timed,
        check=True,
        preexec_fn=lambda: os.sched_setaffinity(0, {min(os.sched_getaffinity(0))}),
    )
    assert int(Path("peak").read_text()) < 150_000
    assert share_through(fold(SAVED), "burn", "churn") > 0.3


@pytest.mark.parametrize("size", ["30K", "100M"])
@pytest.mark.parametrize("change", [": >w", "truncate -s 5000 w", "cp /bin/sh w"])
def test_the_recording_is_saved_when_its_program_is_spoilt(size, change):
    shutil.copy(built("work.c"), "w")
    subprocess.run(["truncate", "-s", f">{size}", "w"], check=True)
    record("sh", "-c", f"./w split 80; {change}; {built('work.c')} sort 40")
    found = fold(SAVED)
    assert share_through(found, "[w]") > 0.3 and share_through(found, "compare", "burn") > 0.1
    assert "/w was removed or replaced" in problems(SAVED)


def test_a_program_that_is_removed_or_renamed_over_keeps_its_names():
    shutil.copy(built("work.c"), "w")
    record("sh", "-c", "./w split 150; cp /bin/sh new; mv new w")
    assert share_through(fold(SAVED), "heavy", "burn") > 0.5


@pytest.fixture
def jit():
    """A command that runs JIT-compiled code, and then does something to its map `$m`."""
    yield lambda after: [
        "sh",
        "-c",
        f"{built('work.c')} jit 100 & m=/tmp/perf-$!.map; echo $m >map; wait; {after}",
    ]
    if Path("map").exists():  # The test may have been skipped.
        Path(Path("map").read_text().strip()).unlink()


def perf_record(*command):
    flags = ["-qN", "-e", "cpu-clock", "-g"]
    subprocess.run([*perf_record_words(), *flags, "--", *command], check=True)


@pytest.mark.parametrize("recorder", ["hotlap", pytest.param("perf", marks=pytest.mark.outside)])
@pytest.mark.parametrize(
    ("after", "refusal"),
    [
        ("true", None),
        ("touch -d '-20 seconds' $m", "is older than its process"),
        ("chown 1234 $m", "belongs to another user"),
    ],
)
def test_a_map_names_code_only_if_its_process_can_have_written_it(jit, recorder, after, refusal):
    if "chown" in after:
        need_root()
    (record if recorder == "hotlap" else perf_record)(*jit(after))
    saved = SAVED if recorder == "hotlap" else "perf.data"
    assert (share_through(fold(saved), JIT_NAME) > 0.5) == (not refusal)
    assert refusal in problems(saved) if refusal else ".map" not in problems(saved)
    if refusal and recorder == "perf":
        assert "add --symfs /" in run("top", saved).stderr
        assert share_through(fold(saved, "--symfs", "/"), JIT_NAME) > 0.5


def test_root_takes_the_map_of_another_users_process():
    need_root()
    user = [tool("setpriv"), "--reuid=65534", "sh", "-c"]
    done = record(*user, f"echo $$; exec {built('work.c')} jit 300")
    os.remove(f"/tmp/perf-{done.stdout.split()[0]}.map")
    assert share_through(fold(SAVED), JIT_NAME) > 0.5


@pytest.mark.outside
def test_a_copy_of_perf_data_has_its_map_but_a_later_map_or_another_machines_file_does_not(jit):
    perf_record(*jit("true"))
    data, now = Path("perf.data").read_bytes(), time.time()
    Path("copy").write_bytes(data)
    os.utime("copy", (now + 3600, now + 3600))
    assert share_through(fold("copy"), JIT_NAME) > 0.5

    host = os.uname().nodename.encode()
    Path("foreign").write_bytes(
        re.sub(b"(?<=\0\0\0)" + re.escape(host) + b"\0", b"?" * len(host) + b"\0", data)
    )
    assert "the recording of another" in problems("foreign")

    os.utime(Path("map").read_text().strip(), (now + 60, now + 60))
    assert "after its process had ended" in problems("perf.data")
    assert share_through(fold("perf.data"), JIT_NAME) == 0
