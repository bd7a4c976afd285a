"""The same measurements get the same answer, whichever command compares them."""

import base64
import gzip
import json
import math
import os
import re
import statistics

import pytest
from comparing import diff
from encoder_logs import phase, render
from scipy import stats
from support import all_bytes, run

ANSWER = ("verdict", "change", "interval")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def bench(*words):
    return json.loads(run("bench", "--json", "--save", "saved.json", *words).stdout)


@pytest.mark.parametrize(
    ("words", "diff_words"),
    [
        (["-N", "-r", 12, "true", "sleep 0.002"], []),
        (["-N", "-r", 3, "true", "true"], []),
        (["-N", "--max-time", 1, "true", "sleep 0.01"], []),
        (["-r", 20, "", ":"], []),
        (["-r", 12, "", "sleep 0.002"], []),
        (["-r", 12, "--metric", "cpu", "", ":"], ["--metric", "cpu"]),
        (["-N", "-r", 6, "--metric", "memory", "true", "sleep 0"], ["--metric", "memory"]),
        (["-N", "-r", 6, "-s", "true", "-s", ":", "true", "sleep 0.002"], []),
        (["-r", 12, "-s", "true", "-s", ":", "", ":"], []),
    ],
)
def test_diff_of_a_saved_file_repeats_bench(words, diff_words):
    [timed] = bench(*words)["comparisons"]
    compared = diff("saved.json", *diff_words)
    assert compared["verdict"] == timed["verdict"]
    assert compared["change"] == pytest.approx(timed["change"], abs=1e-9)
    assert compared["interval"] == pytest.approx(timed["interval"], abs=1e-9)


def saved_runs(base, new, shell):
    """A saved file of runs that took these times, with a shell that starts in `shell` seconds."""
    runs = [
        {"index": i, "round": n, "wall_s": max(t - shell, 0), "shell_wall_s": min(t, shell)}
        for i, times in enumerate((base, new))
        for n, t in enumerate(times, 1)
    ]
    commands = [{"label": "a"}, {"label": "b"}]
    return json.dumps({"format": "hotlap-bench", "version": 1, "commands": commands, "runs": runs})


def test_runs_that_are_mostly_the_shell_are_compared_with_it():
    base, new = [0.9, 1.1, 1.0, 1.3], [1.2, 1.3, 1.4, 1.5]
    compared = diff(stdin=saved_runs(base, new, shell=1))
    shifts = [math.log(b / a) for a, b in zip(base, new, strict=True)]
    expected = [math.expm1(end) for end in stats.ttest_1samp(shifts, 0).confidence_interval()]
    assert compared["interval"] == pytest.approx(expected, abs=1e-6)
    assert any("shell included" in note["text"] for note in compared["notes"])
    assert diff(stdin=saved_runs([2, 2], [3, 3], shell=1))["change"] == pytest.approx(1)


BASE, OTHER = [10.1, 10.4, 9.9, 10.2], [10.9, 11.2, 10.8, 11.0]
LOG = phase(0, "base", 99) + "".join(
    phase(2 * i + 1, "other", other) + phase(2 * i + 2, "base", base)
    for i, (base, other) in enumerate(zip(BASE, OTHER, strict=True))
)


def test_diff_of_a_log_repeats_its_phases_verdict():
    configs = json.loads(run("frames", "--ab", "--json", stdin=LOG).stdout)["configs"]
    [phases] = [config for config in configs if config["config"] == "other"]
    compared = diff(stdin=LOG)
    assert [compared[key] for key in ANSWER] == [phases[key] for key in ANSWER]
    welch = stats.ttest_ind([*map(math.log, OTHER)], [*map(math.log, BASE)], equal_var=False)
    assert compared["interval"] == pytest.approx([*map(math.expm1, welch.confidence_interval())])
    assert compared["verdict"] == "slower"


def runs_block(page):
    found = re.search(r'id="block-runs">([^<]*)', page)
    return found and json.loads(gzip.decompress(base64.b64decode(found[1])).split(b"\n")[0])


def test_the_runs_plot_leaves_out_the_warm_up_as_its_text_says():
    first = runs_block(run("report", stdin=LOG).stdout)["metrics"][0]
    assert {one["name"]: (one["n"], one["median"]) for one in first["series"]} == {
        "base": (4, pytest.approx(statistics.median(BASE))),
        "other": (4, pytest.approx(statistics.median(OTHER))),
    }


def test_a_log_of_warm_up_alone_has_no_runs_plot():
    log = render(1, 0, "5.0") + phase(0, "base", 99)
    assert runs_block(run("report", stdin=log).stdout) is None


def test_a_page_or_board_of_named_commands_lacks_their_lines(tmp_path):
    """Only `--json` and `--csv` have the line that a name replaces."""
    words = ["-N", "-r", 3, "-n", "old", "-n", "fresh", "true secret", "true secret too"]
    run("bench", *words, "--json", "-o", "whole.json")
    assert b"secret" in all_bytes(tmp_path / "whole.json")
    run("report", "whole.json", "-o", "report.html")
    run("diff", "whole.json", "-o", "diff.html")
    run("board", "board", "x=whole.json", "-o", "board.html")
    for path in [*tmp_path.glob("*.html"), *tmp_path.glob("board/*")]:
        assert b"secret" not in all_bytes(path)


@pytest.mark.parametrize(
    ("order", "flags", "is_plain"),
    [("onononon", [], True), ("oooonnnn", [], False), ("oooonnnn", ["--noise", 0], True)],
)
def test_a_board_of_several_files_a_side_has_the_interval_of_diff(tmp_path, order, flags, is_plain):
    times = {"o": [100, 101, 99, 102], "n": [106, 108, 105, 107]}
    for minute, side in enumerate(order, 1):
        path = tmp_path / side / str(minute)
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"BenchmarkA 9 {times[side][order[: minute - 1].count(side)]} ns/op\n")
        os.utime(path, (60 * minute, 60 * minute))
    words = ["out", "x/o=o", "x/n=n", "--subject=n", "--baseline=o", "--json", *flags]
    [row] = json.loads(run("board", *words).stdout)["arch"]["x"]["rows"]
    interval = pytest.approx([end - 1 for end in row["x_cpu_interval"]], abs=6e-4)
    assert diff("o", "n", *flags)["interval"] == interval
    welch = stats.ttest_ind(*([math.log(t) for t in times[side]] for side in "no"), equal_var=False)
    assert ([math.expm1(end) for end in welch.confidence_interval()] == interval) == is_plain
