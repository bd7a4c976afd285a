"""A warning from recording or reading reaches every output, and the files that are saved."""

import json

import pytest
from samples import sample_of
from sampling import as_ordinary_user, built, need_sampling
from support import run, run_json

SAMPLE = "app 7 1.000000: 1000 cpu-clock:\n\t1 work (/app)\n\t2 main (/app)\n\n"
LOSSY = SAMPLE * 500 + "app 7 2.000000: PERF_RECORD_LOST lost 12\n"
CUT_TRACE = json.dumps(
    {"traceEvents": [{"name": "a", "ph": "X", "ts": n, "dur": 1} for n in (0, 5, 9)]}
)[:-9]
CUT_RESULTS = '{"results": [{"command": "a", "mean": 1, "times": [1, 1]}, {"comm'


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def flat(text):
    return " ".join(text.split())


def problems(*words, **options):
    return {w["kind"]: w["problem"] for w in run_json(*words, **options)["warnings"]}


@pytest.mark.parametrize(
    ("text", "commands", "kind", "words"),
    [
        (LOSSY, ["show", "top"], "lost_events", "lost 12 events"),
        ("a;b 500\n" * 30 + "?\n", ["show", "top"], "damaged_input", "line 31"),
        (CUT_TRACE, ["show", "top"], "damaged_input", "no whole event"),
        (CUT_RESULTS, ["show"], "damaged_input", "not usable"),
    ],
    ids=["lost", "profile", "trace", "results"],
)
def test_a_readers_warning_is_in_the_summary_the_json_and_the_markdown(text, commands, kind, words):
    assert words in flat(run("show", "-q", stdin=text).stdout)
    for command in commands:
        assert words in problems(command, "-q", stdin=text)[kind]
        assert words in run(command, "-q", "--markdown", stdin=text).stdout


def test_flame_graphs_carry_the_first_warning(tmp_path):
    assert "Warning" not in run("flame", stdin=SAMPLE).stdout
    assert "Warning: perf lost 12 events" in run("flame", stdin=LOSSY).stdout
    (tmp_path / "a").write_text(SAMPLE * 500)
    (tmp_path / "b").write_text(LOSSY)
    run("diff", "a", "b", "-o", "d.svg")
    assert "Warning: perf lost 12 events" in (tmp_path / "d.svg").read_text()


def test_a_board_carries_the_warnings_of_its_files(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/l.jsonl").write_bytes(sample_of("launches") + b'{"err": "secret\n')
    (tmp_path / "in/notes.txt").write_text("secret\n")
    warnings = run_json("board", "out", "x=in")["warnings"]
    assert {(w["kind"], w["file"]) for w in warnings} == {
        ("damaged_input", "l.jsonl"),
        ("damaged_input", None),
    }
    markdown = (tmp_path / "out/scoreboard.md").read_text()
    assert (
        "Before you trust this" in markdown and "- the results cover 1 of the 2 files" in markdown
    )
    assert "secret" not in markdown + str(warnings)


def test_a_diff_says_that_files_were_left_out(tmp_path):
    for side in ("old", "new"):
        (tmp_path / side).mkdir()
        for n in "12":
            (tmp_path / side / n).write_text(SAMPLE * 500)
    (tmp_path / "new/3").write_text("Killed\n")
    [warning] = run_json("diff", "old", "new")["warnings"]
    assert "2 of the 3 files" in warning["problem"]
    assert "2 of the 3 files" in run("diff", "old", "new", "--markdown").stdout


def test_a_sound_file_adds_nothing_to_a_ranking():
    assert "warnings" not in run_json("top", stdin=SAMPLE)


def test_a_converted_file_keeps_the_warnings_but_no_path_or_text_of_its_source(tmp_path):
    (tmp_path / "private.txt").write_text(LOSSY + "a secret line\n")
    run("convert", "private.txt", "-o", "first.pb")
    run("convert", "first.pb", "-o", "second.pb")
    for name in ("first.pb", "second.pb"):
        found = run_json("show", name)["warnings"]
        assert sorted(w["kind"] for w in found) == ["damaged_input", "lost_events"]
        assert "lost 12 events" in run("top", "--strict", name).stderr
        saved = (tmp_path / name).read_bytes()
        assert b"private" not in saved and b"secret" not in saved
        assert saved.count(b"made from") == 1


def test_speedscopes_format_keeps_the_warnings_too():
    run("convert", "-o", "a.speedscope.json", stdin=LOSSY)
    assert "lost 12 events" in problems("top", "a.speedscope.json")["lost_events"]


@pytest.mark.parametrize("ending", ["json", "pftrace"])
def test_a_converted_trace_keeps_its_warnings_once(ending):
    run("convert", "-o", f"first.{ending}", stdin=CUT_TRACE)
    run("convert", f"first.{ending}", "-o", f"second.{ending}")
    (found,) = run_json("show", "--strict", f"second.{ending}")["warnings"]
    assert "made from, skipped text that is no whole event" in found["problem"]


def test_a_historys_warning_is_in_its_json():
    rows = [f"c{number},{100 + number % 2}" for number in range(20)]
    text = "\n".join(["commit,time", *rows, 'c20,"1'])
    assert "damaged_input" in problems("history", "-", stdin=text)


def test_kernel_time_that_an_ordinary_user_cannot_sample_is_saved_if_there_is_much():
    command = ["dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=100"]
    home = as_ordinary_user("record", "-o", "a.pprof", *command)[1]
    assert "in the kernel" in problems("show", home / "a.pprof")["kernel_left_out"]
    run("record", "-o", "root.pprof", *command)
    assert "kernel_left_out" not in problems("show", "root.pprof")


def test_merged_files_name_the_doubtful_ones_and_count_the_rest(tmp_path):
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs" / "sound").write_text(SAMPLE)
    for number in range(20):
        (tmp_path / "runs" / f"lossy{number}").write_text(LOSSY)
    found = [w["problem"] for w in run_json("show", "runs")["warnings"]]
    assert len(found) == 8 and "lossy0" in found[0] and "12 more" in found[-1]


def test_a_file_that_was_left_out_of_a_folder_is_in_the_json(tmp_path):
    for name, text in {"a": SAMPLE, "b": SAMPLE, "c": "\0\1\2"}.items():
        (tmp_path / name).write_text(text)
    assert "2 of the 3 files" in problems("top", ".")["damaged_input"]


def test_lost_callers_are_saved_by_record_and_shown_by_later_commands():
    need_sampling()
    done = run("record", "-o", "a.pprof", "--stack-size", "2K", built("work.c"), "deep", 40)
    assert done.stdout == run("show", "a.pprof").stdout
    for words in (["show"], ["top", "--markdown"], ["top", "--json"], ["diff", "a.pprof"]):
        assert "lack their outer callers" in flat(run(*words, "-q", "a.pprof").stdout)
    shares = {w["kind"]: w["share"] for w in run_json("show", "a.pprof")["warnings"]}
    assert shares["truncated_stacks"] > 0.75
