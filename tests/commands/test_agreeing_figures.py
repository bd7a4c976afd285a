"""Figures that are printed together agree, or the output says why they do not."""

import json
import math

import pytest
from comparing import Files, diff
from scipy import stats
from scoreboard import as_lines
from support import run


def prose(done):
    return " ".join(done.stdout.replace("\\", "").split())


def test_bench_explains_a_fall_beside_a_mean_that_rose(tmp_path):
    """The second command is the faster in every round but the first, which it loses by far."""
    once = "if [ -e seen ]; then sleep 0.01; else : > seen; sleep 2; fi"
    words = ["bench", "--runs", 9, "sleep 0.1", once, "--save", "s.json"]
    said = prose(run(*words, cwd=tmp_path))
    saved = json.loads((tmp_path / "s.json").read_text())
    base, new = saved["commands"]
    assert saved["comparisons"][0]["change"] < 0 < new["mean_s"] - base["mean_s"]
    assert "the typical ratio of two runs in one round" in said
    assert f"means by {new['mean_s'] / base['mean_s'] - 1:+.1%}" in said


def test_paired_rounds_have_the_mean_of_their_rows_and_explain_the_change(tmp_path):
    """In one round of ten each new command takes a hundred times as long, and else 10% less."""
    launch = {"hotlap_launch": 1, "ok": True, "round": True}
    new = [0.9 + i / 1000 for i in range(9)] + [100]
    records = [
        {**launch, "wl": wl, "variant": variant, "label": f"{i}", "run": i + 1, "cpu": scale * cpu}
        for wl, scale in (("a", 10), ("b", 40))
        for i, ratio in enumerate(new)
        for variant, cpu in (("base", 1), ("new", ratio))
    ]
    path = Files(tmp_path).text(as_lines(records))
    found = diff(path)
    assert found["noise_covers"] == "pairs" and found["change"] < 0
    for side in ("base", "new"):
        assert found[side] == pytest.approx(stats.gmean([row[side] for row in found["rows"]]))
    assert found["new"] == pytest.approx(0.02 * stats.gmean(new))
    assert "typical ratio of two runs in one round" in prose(run("diff", path))


def test_a_total_that_is_not_the_sum_of_the_rows_says_so(tmp_path):
    files = Files(tmp_path)
    old, new = ([files.folded({"m;a": n, "m;b": n}) for n in ns] for ns in ((100, 900), (400, 400)))
    said = prose(run("diff", *old, "--vs", *new))
    assert "as the geometric mean of the captures: 600 in" in said
    assert "The rows add up to 1,000 and 800" in said
    assert "add up" not in prose(run("diff", old[0], new[0]))

    header = "Application,ProcessID,MsBetweenPresents,MsGPUBusy\n"
    sides = (files.text(header + f"game,1,{ms},{gpu}\n" * 50) for ms, gpu in ((20, 4), (10, 8)))
    assert "The rows add up to 4.00 ms and 8.00 ms" in prose(run("diff", *sides))


def test_a_board_names_the_workloads_that_its_mean_leaves_out(tmp_path, report):
    costs = {("a", "old"): 1, ("a", "new"): 2, ("b", "old"): 1, ("b", "new"): 8, ("c", "new"): 99}
    records = [
        {"wl": wl, "variant": variant, "label": "1", "ok": True, "cpu": cpu}
        for (wl, variant), cpu in costs.items()
    ]
    (tmp_path / "l.jsonl").write_text(as_lines(records))
    words = ["board", tmp_path / "out", f"x={tmp_path}/l.jsonl", "--subject=new", "--baseline=old"]
    said = prose(run(*words))
    assert f"**{math.sqrt(2 * 8):.3f}**" in said
    assert "The mean against old leaves out what has no ratio above 0: c." in said
    assert "mean of 2 of the 3" in report.open(*words).locator("main").inner_text()


def test_a_history_counts_a_jump_in_its_headline_and_its_page(report):
    values = json.dumps([100, 101, 99, 100, 101, 99, 100, 150])
    assert "0 steps and 1 jump in 1 series" in run("history", "-", stdin=values).stdout
    [jump] = json.loads(run("history", "-", "--json", stdin=values).stdout)["jumps"]
    assert jump["change"] == pytest.approx(jump["after"] / jump["before"] - 1)
    assert "now 150, from 100" in report.open("history", "-", stdin=values).inner_text("main")


def test_diff_counts_only_the_measurements_behind_its_mean(tmp_path):
    for name, benchmarks in (("old", "ABC"), ("new", "ABD")):
        lines = (f"Benchmark{one} 9 {10 + i} ns/op\n" for one in benchmarks for i in range(5))
        (tmp_path / name).write_text("".join(lines))
    assert prose(run("diff", "old", "new", cwd=tmp_path)).count("(10 measurements)") == 2
