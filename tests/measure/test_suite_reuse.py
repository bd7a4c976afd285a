"""What a suite launches, and which launches of earlier runs it keeps."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest
from scoreboard import as_lines, contest
from suites import essence, launches_in, matrix, run_suite, whole_matrix, write_suite
from support import DATA, all_bytes, run, run_json

HERE = Path()


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    (tmp_path / "suite").mkdir()
    monkeypatch.chdir(tmp_path / "suite")


def write(name, text, mode=0o644):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    Path(name).chmod(mode)


def git(*words):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
    return subprocess.check_output(["git", *identity, *words], text=True)


def checks():
    return [one.get("check") for one in launches_in(HERE)]


def board_row():
    return run_json("board", "out", "x=launches.jsonl")["arch"]["x"]["rows"][0]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("[variant a]\ncommand = say  # the usual one\n[workload w]\ncommand = {} 1 2\n", "1 2"),
        ("[variant a]\ncommand = say #it's usual\n[workload w]\ncommand = 1 2\n", "1 2"),
        ("[variant a] # first\ncommand = say\n[workload w]\ncommand = 1 # not {}\n", "1"),
        ("[workload w]\ncommand = say 1 \\\n  # 2 \\\n  3\n", "1 3"),
        ("[workload w]\ncommand = say 1 \\\n  # next comes\n  # the size\n  3\n", "1 3"),
        ("[workload w]\ncommand = say 1 \\\n  # 2\nunit = op\n", "1"),
        ("[workload w]\ncommand = say 1 \\ # one\n  2 # two \\\n  3\n", "1 2 3"),
        ("[workload w]\ncommand = say '1 # 2' \"#\" a#b \\# $#\n", "1 # 2 # a#b # 0"),
        ("[workload w]\ncommand = say '1 \\\n  # 2'\n", "1 # 2"),
        ("[workload w]\nenv = N=1 # small\nenv = M=a #fff\ncommand = say $N $M\n", "1 a #fff"),
        ("[workload w]\nfolder = . # here\ntimeout = 9s # long\ncommand = say 1\n", "1"),
    ],
)
def test_a_comment_hides_nothing_else(text, wanted):
    write("say", '#!/bin/sh\necho hotlap: check "$@"\n', 0o755)
    write_suite(HERE, "launches = 1\nenv = PATH=.:$PATH\n" + text)
    run_suite(HERE)
    assert checks() == [wanted]


@pytest.mark.parametrize(
    ("settings", "file"),
    [
        ("command = ./program", "program"),
        ("command = sh ../tools/program", "../tools/program"),
        ("command = sh <../tools/program", "../tools/program"),
        ("command = cat ../tools/*.txt | sh", "../tools/a.txt"),
        ("command = cd lib && ./program", "lib/program"),
        ("command = sh main", "lib/module.sh"),
        ("command = sh $TOOL\nenv = TOOL=../tools/program", "../tools/program"),
        ("command = env program\nenv = PATH={}/tools:$PATH", "../tools/program"),
        ("command = sh made\nsetup = cp ../tools/source made", "../tools/source"),
    ],
)
def test_launches_of_a_changed_program_are_made_again(settings, file, tmp_path):
    write("main", ". lib/module.sh")
    write_suite(HERE, f"launches = 2\n[workload w]\n{settings.format(tmp_path)}\n")
    mode = 0o755 if file.endswith("program") else 0o644
    for word, reused in (("old", False), ("old", True), ("new", False)):
        write(file, f"#!/bin/sh\necho hotlap: check {word}\n", mode)
        assert ("has 2 of the 2" in run_suite(HERE).stderr) == reused
        assert checks() == [word] * 2
    assert [one["check"] for one in launches_in(HERE, "launches.jsonl.old")] == ["old"] * 2


def test_a_merge_refuses_a_shard_of_an_earlier_program_but_needs_none():
    def shard():
        run_suite(HERE, "--shard=1/1", "--work-dir=../tasks", "-o", "../part")

    def merge(status=0):
        return run_suite(HERE, "--merge", "--work-dir=../tasks", status=status).stderr

    def build(word):
        write("program", f"#!/bin/sh\necho hotlap: check {word}\n", 0o755)

    write_suite(HERE, "launches = 1\n[workload w]\ncommand = ./program\n")
    build("old")
    shard()
    time.sleep(0.02)
    build("new")
    assert "run that shard again" in merge(status=1)
    shard()
    os.remove("program")
    merge()
    assert checks() == ["new"]
    time.sleep(0.02)
    build("newer")
    merge(status=1)
    assert checks() == []


def test_all_variants_are_made_again_together():
    variants = "".join(f"[variant {name}]\ncommand = sh {name}\n" for name in "ab")
    write_suite(HERE, f"launches = 1\n{variants}[workload w]\ncommand = {{}}\n")
    write("a", "true")
    for text in ("true", ":"):
        write("b", text)
        run_suite(HERE)
    assert len(launches_in(HERE, "launches.jsonl.old")) == 2


def test_a_variable_of_the_caller_is_part_of_the_program():
    write_suite(HERE, "launches = 1\n[workload w]\ncommand = echo hotlap: check $SIZE\n")
    for size in "12":
        run_suite(HERE, env={"SIZE": size})
        assert checks() == [size]


def test_uncommitted_changes_are_part_of_the_program():
    write_suite(HERE, "launches = 1\n[workload w]\ncommand = sh main\n")
    write("main", "echo hotlap: check $(cat ../setting)")
    write("../setting", "committed")
    git("init", "..")
    git("add", "..")
    git("commit", "-m", "first")
    for word in ("committed", "edited", "edited-again"):
        write("../setting", word)
        run_suite(HERE)
        assert checks() == [word]
    with Path("suite.ini").open("a") as suite:
        suite.write("[workload other]\ncommand = true\n")
    assert "has 1 of the 2" in run_suite(HERE).stderr


def test_the_variables_of_a_hook_reach_neither_the_commit_nor_the_launches():
    write_suite(HERE, "launches = 1\n[workload w]\ncommand = echo hotlap: check x$GIT_INDEX_FILE\n")
    git("init", "..")
    git("commit", "--allow-empty", "-m", "first")
    env = {"GIT_DIR": ".git", "GIT_INDEX_FILE": ".git/index"}
    run("bench", "--suite", "suite/suite.ini", "-o", "suite/launches.jsonl", cwd="..", env=env)
    (launch,) = launches_in(HERE)
    assert (launch["check"], launch["commit"]) == ("x", git("rev-parse", "HEAD")[:12])


def test_what_launches_and_reports_write_is_no_change():
    write("out.txt", "")
    write_suite(HERE, matrix(2, "date +%N > out.txt; "))
    run_suite(HERE)
    run("board", "results", "x=launches.jsonl")
    assert "has 8 of the 8" in run_suite(HERE).stderr


def test_a_setup_that_changes_the_program_ends_the_reuse():
    write("fetch", "cp ../upstream program")
    write_suite(HERE, "[workload w]\nsetup = sh fetch\ncommand = sh program\n")
    for word, count in (("old", 1), ("new", 2)):
        write("../upstream", f"echo hotlap: check {word}")
        run_suite(HERE, "--runs", count)
    assert board_row()["default"]["checks"] == ["new"]


def test_what_left_the_suite_leaves_its_launches_but_another_suite_keeps_its_own():
    write("other.ini", "[suite]\nversion = 1\nlaunches = 1\n[workload theirs]\ncommand = true\n")
    run("bench", "--suite", "other.ini")
    for variant, workload in (("a", "w"), ("b", "w"), ("b", "v")):
        write_suite(HERE, f"[variant {variant}]\n[workload {workload}]\ncommand = true\n")
        run_suite(HERE, "--runs", 1)
        found = [(one["wl"], one["variant"]) for one in launches_in(HERE)]
        assert found == [("theirs", "default"), (workload, variant)]


def test_launches_of_0_1_0_are_reused_until_the_program_is_newer():
    write_suite(HERE, "launches = 2\ncommit = c\n[workload w]\ncommand = ./program\n")
    write("program", "#!/bin/sh\necho hotlap: check old\n", 0o755)
    text = (DATA / "launches-0.1.0.jsonl").read_text()
    write("launches.jsonl", text.replace('"somewhere"', json.dumps(os.uname().nodename)))
    assert "has 2 of the 2" in run_suite(HERE).stderr
    write("program", "#!/bin/sh\necho hotlap: check new\n", 0o755)
    run_suite(HERE)
    assert checks() == ["new"] * 2


def move_to_host(name):
    write("launches.jsonl", as_lines({**one, "host": name} for one in launches_in(HERE)))


def test_each_host_makes_its_own_launches_and_all_count():
    write_suite(HERE, matrix(1))
    run_suite(HERE)
    move_to_host("elsewhere")
    run_suite(HERE)
    assert essence(launches_in(HERE)) == sorted(whole_matrix(1) * 2)
    assert board_row()["a"]["n"] == 4


def test_a_failure_that_another_host_repaired_no_longer_counts():
    write_suite(HERE, "launches = 1\n[workload w]\ncommand = test -e fixed\n")
    run_suite(HERE, status=1)
    move_to_host("elsewhere")
    write("fixed", "")
    run_suite(HERE)
    assert board_row()["fail"] == []


def test_a_label_repeats_only_on_its_own_host():
    launches = contest("w", [50, 60], [1, 1], host="h1") + contest("w", [9, 9], [2, 2], host="h2")
    launches += contest("w", [3, 5], [1, 1], host="h1") + contest("w", [7, 9], [2, 2], host="h2")
    write("launches.jsonl", as_lines(launches))
    arch = run_json("board", "out", "x=launches.jsonl")["arch"]["x"]
    assert arch["host"] == "h1, h2"
    (row,) = arch["rows"]
    assert (row["jit"]["n"], row["jit"]["cpu"], row["x_cpu"]) == (4, 6, 4)


def test_rounds_are_paired_within_each_host():
    launches = []
    for host, level in (("h1", 1), ("h2", 100)):
        base = [level * (1 + n / 7) for n in range(6)]
        launches += contest("w", [2 * cost for cost in base], base, host=host, hotlap_launch=1)
    write("launches.jsonl", as_lines(launches))
    assert board_row()["x_cpu_interval"] == [2, 2]
    query = "SELECT count(DISTINCT value) AS n FROM run_labels WHERE key = 'round'"
    rounds = run_json("sql", "launches.jsonl", query)
    assert rounds == [{"n": 12}]


@pytest.mark.parametrize("flags", [[], ["-j", 2], ["--shard", "1/1"]])
@pytest.mark.parametrize("key", ["setup", "cold"])
@pytest.mark.parametrize("cwd", [".", "out"])
def test_launches_survive_the_cleaning_of_their_folder(key, flags, cwd):
    os.mkdir("out")
    write("out/launches.jsonl", as_lines(contest("theirs", [1], [])))
    # Moved and not removed, since rm fails if a task beside it adds a file.
    write_suite(HERE, f"{key} = mv out ../gone-$$ || true\n" + matrix(3))
    output = os.path.relpath("out/launches.jsonl", cwd)
    done = run("bench", "--suite", Path("suite.ini").resolve(), "-o", output, *flags, cwd=cwd)
    assert "12 of 12 launches worked" in done.stdout
    found = essence(launches_in(Path("out")))
    assert set(found) == {("theirs", "jit-r1", True, None), *whole_matrix(3)}
    assert len(found) == 13 or "-j" in flags  # There a task may be tried again.


def test_a_link_to_the_launches_stays_a_link():
    os.symlink("../stored", "launches.jsonl")
    write_suite(HERE, matrix(1))
    run_suite(HERE)
    run_suite(HERE, "--fresh")
    assert Path("launches.jsonl").is_symlink() and len(launches_in(HERE, "../stored")) == 4


@pytest.mark.parametrize("key", ["command", "setup", "cold"])
def test_what_a_failed_launch_printed_stays_in_the_launches(key):
    write("fail", 'echo "cannot log in with $TOKEN" >&2; exit 7')
    rest = "" if key == "command" else "command = true\n"
    write_suite(HERE, matrix(1) + f"[workload bad]\n{key} = sh fail\n{rest}")
    printed = run_suite(HERE, "--markdown", env={"TOKEN": "made-up"}).stdout
    assert any("made-up" in one.get("err", "") for one in launches_in(HERE))
    for flag in ("--json", "--csv", "--markdown", "--out=out/page.html"):
        printed += run("board", "out", "x=launches.jsonl", flag).stdout
    run("convert", "launches.jsonl", "-o", "out/all.sqlite")
    assert "exit status 7" in printed and "made-up" not in printed
    assert not any(b"made-up" in all_bytes(path) for path in Path("out").iterdir())
