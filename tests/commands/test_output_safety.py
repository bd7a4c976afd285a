"""No output destroys a file that it was not asked to, and no finished run goes unsaved."""

import gzip
import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest
from sampling import need_sampling
from scoreboard import as_lines, contest
from support import HOTLAP, environment, fold, run, run_json

STACKS = "main;work 3\n"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.txt").write_text(STACKS)


def shell(script, status=0):
    """In `script`, $0 is hotlap."""
    done = subprocess.run(
        ["sh", "-c", script, HOTLAP], capture_output=True, text=True, env=environment(), timeout=60
    )
    assert done.returncode == status, done.stderr
    return done


def trace_of(name):
    return json.dumps([{"ph": "X", "name": name, "ts": 0, "dur": 5, "pid": 1, "tid": 1}])


@pytest.mark.parametrize("redirect", [">", ">>"])
@pytest.mark.parametrize(
    "name",
    [
        "/dev/stderr",
        "/dev/fd/1",
        "/dev/fd/5",
        "/dev//fd/../fd/5",
        "link-to-link",
        pytest.param("/proc/self/fd/5", marks=pytest.mark.linux),
        pytest.param("/proc/thread-self/fd/2", marks=pytest.mark.linux),
    ],
)
def test_a_descriptor_is_written_where_it_stands(name, redirect):
    os.symlink("/dev/stderr", "link")
    os.symlink("link", "link-to-link")
    shell(f'{{ echo before; "$0" fold in.txt -o {name}; echo after; }} {redirect} log 2>&1 5>&1')
    assert Path("log").read_text() == f"before\n{STACKS}after\n"


@pytest.mark.linux
def test_the_descriptor_of_another_process_is_appended_to():
    shell('exec >> log; echo before; "$0" fold in.txt -o /proc/$$/fd/1; echo after')
    assert Path("log").read_text() == f"before\n{STACKS}after\n"


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("bench -q -r 2 --save /dev/fd/5 true", "hotlap-bench"),
        ("bench -q -r 2 --export-csv /dev/fd/5 --export-markdown /dev/fd/5 true", "command,mean"),
        ("bench -q -r 2 --output /dev/fd/5 'echo printed'", "printed\nprinted"),
        ("convert trace.json -o /dev/fd/5", "traceEvents"),
        ("report in.txt -o /dev/fd/5", "<html"),
    ],
)
def test_every_kind_of_output_can_be_a_descriptor(words, text):
    Path("trace.json").write_text(trace_of("a"))
    shell(f'{{ echo before >&5; "$0" {words}; echo after >&5; }} 5> log')
    log = Path("log").read_text()
    assert log.startswith("before\n") and log.endswith("after\n") and text in log


@pytest.mark.parametrize("number", [3, 4, 5])
def test_a_descriptor_that_was_not_opened_is_an_error(number):
    done = run("bench", "-r", "2", "--save", "r.json", "-o", f"/dev/fd/{number}", "true", status=1)
    assert f"cannot write /dev/fd/{number}" in done.stderr and os.listdir() == ["in.txt"]


def test_a_descriptor_that_is_open_for_reading_is_left_alone():
    Path("other").write_text("mine")
    shell('"$0" fold in.txt -o /dev/stdin < other', status=1)
    assert Path("other").read_text() == "mine"


def test_a_history_is_not_rewritten_through_a_descriptor():
    run("bench", "-r", "2", "--save", "r.json", "true")
    done = shell('"$0" history /dev/fd/5 --add r.json --commit c 5>> log', status=1)
    assert "no plain file" in done.stderr and Path("log").read_text() == ""


def test_a_pipe_and_a_link_to_it_stay():
    os.mkfifo("pipe")
    os.symlink("pipe", "link")
    assert shell('"$0" fold in.txt -o link & cat pipe; wait').stdout == STACKS
    assert Path("pipe").is_fifo() and Path("link").is_symlink()


def test_a_link_to_a_file_that_is_yet_to_be_made_stays():
    os.mkdir("store")
    os.symlink("store/today", "latest")
    run("fold", "in.txt", "-o", "latest")
    assert Path("latest").is_symlink() and Path("store/today").read_text() == STACKS


def test_record_keeps_every_earlier_recording():
    need_sampling()
    saved = []
    for rate in (101, 102, 103):
        done = run("record", "-F", rate, "true")
        saved.append(Path("hotlap.pprof").read_bytes())
    assert "kept the earlier hotlap.pprof as hotlap.pprof.old.2" in done.stderr
    assert [Path(f"hotlap.pprof.old.{n}").read_bytes() for n in (1, 2)] == saved[:2]
    assert len(set(saved)) == 3
    run("record", "-o", "hotlap.pprof", "true")
    assert len(os.listdir()) == 4


def test_convert_keeps_an_earlier_file_unless_it_is_the_same():
    for name in ("first", "second", "second", "third"):
        Path("t.json").write_text(trace_of(name))
        run("convert", "t.json")
    names = ["t.json.json.gz.old.1", "t.json.json.gz.old.2", "t.json.json.gz"]
    assert sorted(os.listdir()) == sorted([*names, "in.txt", "t.json"])
    assert [run_json("top", name)["rows"][0]["name"] for name in names] == [
        "first",
        "second",
        "third",
    ]


def test_earlier_results_are_numbered_in_order_after_some_are_removed():
    Path("t.json").write_text(trace_of("a"))
    Path("t.json.json.gz").write_bytes(gzip.compress(b"mine"))
    Path("t.json.json.gz.old.7").write_text("older")
    run("convert", "t.json")
    assert gzip.decompress(Path("t.json.json.gz.old.8").read_bytes()) == b"mine"


def test_a_folder_is_read_without_its_earlier_results():
    Path("in.txt.old.1").write_text("main;work 100\n")
    assert fold(".") == {"main;work": 3}
    assert fold("in.txt.old.1") == {"main;work": 100}


def board(arch, cost, *flags):
    Path("l.jsonl").write_text(as_lines(contest("w", [cost], [1])))
    run("board", "out", f"{arch}=l.jsonl", *flags)
    return {path.name: path.read_text() for path in Path("out").iterdir()}


def test_a_newer_board_of_the_same_contest_takes_the_place_of_the_last():
    board("x86", 2)
    assert board("x86", 3).keys() == {"summary.json", "scoreboard.md", "history.jsonl"}


@pytest.mark.parametrize("words", [("arm", 3), ("x86", 3, "--subject", "ncpu")])
def test_a_board_of_another_machine_or_contest_is_kept(words):
    before, after = board("x86", 2), board(*words)
    for name in ("summary.json", "scoreboard.md"):
        assert after[f"{name}.old.1"] == before[name] != after[name]


def test_a_board_with_a_workload_that_the_next_lacks_is_kept():
    Path("l.jsonl").write_text(as_lines(contest('a"', [2], [1]) + contest("b", [2], [1])))
    for flags, kept in (([], 0), ([], 0), (["--focus", "b"], 2), ([], 2)):
        run("board", "out", "x86=l.jsonl", *flags)
        assert len(list(Path("out").glob("*.old.*"))) == kept


def test_a_board_keeps_files_that_are_not_boards():
    os.mkdir("out")
    Path("out/summary.json").write_text('{"mine": 1}')
    Path("out/scoreboard.md").write_text("notes")
    files = board("x86", 2)
    assert (files["summary.json.old.1"], files["scoreboard.md.old.1"]) == ('{"mine": 1}', "notes")


CLEANINGS = {
    "folder made again": "rm -rf {0}/out; mkdir {0}/out",
    "folder removed": "rm -rf {0}/out",
    "current folder removed": "rm -rf {0}",
    "current folder made again": "rm -rf {0}; mkdir -p {0}/out",
    "files removed": "find {0} -type f -delete",
}


@pytest.fixture(params=CLEANINGS)
def cleaning(request, tmp_path):
    (tmp_path / "work" / "out").mkdir(parents=True)
    return CLEANINGS[request.param].format(shlex.quote(str(tmp_path / "work")))


def test_bench_saves_every_output_after_a_cleaning(cleaning):
    flags = ["-o", "--save", "--export-json", "--export-csv", "--export-markdown"]
    outputs = [word for flag in flags for word in (flag, f"out/x{flag}")]
    run("bench", "-r", "3", "-n", "timed", "--prepare", cleaning, *outputs, "true", cwd="work")
    for flag in flags:
        assert "timed" in Path(f"work/out/x{flag}").read_text()
    assert len(json.loads(Path("work/out/x--save").read_text())["runs"]) == 3


@pytest.mark.parametrize("name", ["out/p.pprof", None])
def test_record_saves_every_output_after_a_cleaning(cleaning, name):
    need_sampling()
    work = f"i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done; {cleaning}"
    flags = ["-o", name] if name else []
    run("record", *flags, "--flame", "out/f.svg", "sh", "-c", work, cwd="work")
    assert run_json("top", Path("work", name or "hotlap.pprof"))["samples"] > 0
    assert "<svg" in Path("work/out/f.svg").read_text()


def test_an_output_behind_a_link_survives_the_cleaning_of_its_target():
    os.makedirs("build/out")
    os.symlink("build/out", "out")
    run("bench", "-r", "2", "--save", "out/r.json", "rm -rf build")
    assert Path("out").is_symlink() and Path("build/out/r.json").exists()


def test_the_command_does_not_see_an_unfinished_output():
    run("bench", "-r", "2", "--save", "r.json", 'test "$(ls -A)" = in.txt')


@pytest.mark.parametrize(
    "words",
    [
        ["bench", "--save", "in.txt", "sort in.txt"],
        ["bench", "-o", "./in.txt", "sort <in.txt"],
        ["bench", "--output", "./in.txt", "sort 'in.txt' | uniq"],
        ["bench", "--export-json", "in.txt", "-L", "n", "a,in", "echo --in={n}.txt"],
        ["record", "-o", "in.txt", "sh", "-c", "sort in.txt"],
        ["record", "--flame", "in.txt", "dd", "if=in.txt"],
    ],
)
def test_a_file_that_the_command_names_is_not_replaced(words):
    assert "the command names it too" in run(*words, status=1).stderr
    assert Path("in.txt").read_text() == STACKS


def test_the_input_of_a_recorded_command_is_not_replaced():
    shell('"$0" record -o in.txt cat < in.txt', status=1)
    assert Path("in.txt").read_text() == STACKS


@pytest.mark.parametrize("other", ["./r", "link"])
def test_two_outputs_cannot_be_one_file_under_different_names(other):
    os.symlink("r", "link")
    assert "two outputs" in run("bench", "--save", "r", "-o", other, "true", status=2).stderr
    assert "two outputs" in run("record", "-o", "r", "--flame", other, "true", status=2).stderr


@pytest.mark.parametrize("output", ["kept", "link", "hard-link", "folder/../kept"])
@pytest.mark.parametrize(
    "words",
    [
        *(f"{command} kept" for command in ("show", "top", "fold", "flame", "report", "frames")),
        "convert kept --to json",
        "sql kept SELECT+1",
        "diff in.txt kept",
        "diff kept --vs in.txt",
        "top @kept",
        "history kept",
        "history new.jsonl --commit c --add kept",
        "board out x=kept",
        "bench --input kept cat",
        "bench --suite kept",
    ],
)
def test_no_command_replaces_its_input_under_any_name(words, output):
    Path("kept").write_text(STACKS)
    os.symlink("kept", "link")
    os.link("kept", "hard-link")
    os.mkdir("folder")
    assert f"cannot write {output}" in run(*words.split(), "-o", output, status=1).stderr
    assert Path("kept").read_text() == STACKS
