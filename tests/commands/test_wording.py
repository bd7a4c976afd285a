"""What people read in the terminal: units, column names, and notes that say what to do."""

import json
import re

from support import ROOT, run

STEPS = ROOT / "examples/training-steps.json.zst"


def span(name, start, duration, **more):
    return {"ph": "X", "name": name, "ts": start, "dur": duration, "pid": 1, "tid": 1, **more}


def callgrind(path, **costs):
    body = "".join(f"fn={name}\n1 {cost}\n" for name, cost in costs.items())
    path.write_text(f"# callgrind format\nevents: Ir\nfl=a.c\n{body}")
    return path


def test_a_ranking_names_what_its_rows_are():
    trace = json.dumps([span("bake", 0, 5, args={"oven": "left"})])
    assert "Max  Argument's value\n" in run("top", "--by", "arg:oven", stdin=trace).stdout
    assert "Max  Operator\n" in run("top", "--by", "operator", STEPS).stdout
    assert "Self  Self %  Total  Total %" in run("top", stdin="main;bake 1\n").stdout


def test_the_limit_of_a_hitch_is_a_time_and_a_rare_group_has_a_count():
    """Without noise the limit is the least one, 15% over the usual 10 ms."""
    events = [span("frame", 10_000 * i, 10_000) for i in range(50)] + [span("save", 10, 100)]
    text = run("frames", stdin=json.dumps(events)).stdout
    assert "100.0 frames/s." in text
    assert "No hitches\nAmong frames of 10.0 ms, one would have to take over 11.5 ms" in text
    assert re.search(r" 0\.020 +100\.0 us +save\n", text)


def test_an_exact_comparison_has_no_interval_and_no_unchanged_rows(tmp_path):
    old = callgrind(tmp_path / "old", knead=500, bake=300, rest=200)
    new = callgrind(tmp_path / "new", knead=600, bake=300, rest=200)
    text = run("diff", old, new).stdout
    assert text.startswith("slower: +10.0%\n")
    assert "knead" in text and "bake" not in text and "2 other functions are unchanged" in text
    assert "bake" in run("diff", old, new, "--top", "0").stdout
    assert len(json.loads(run("diff", old, new, "--json").stdout)["rows"]) == 3


def test_a_number_stays_on_the_line_of_its_unit(tmp_path):
    """The file's name pushes the figures across the end of the line, a column at a time."""
    for length in range(40, 60):
        path = tmp_path / ("t" * length)
        path.write_text(json.dumps([span("bake", 0, 1500)]))
        assert "1.50 ms" in run("show", path).stdout.split("\n\n")[0]


def test_a_track_that_is_cut_keeps_its_thread():
    gaps = run("show", STEPS).stdout.split("Longest gaps")[1]
    assert "thread 657" in gaps


def test_an_empty_metric_names_those_that_have_data(tmp_path):
    path = tmp_path / "callgrind.out"
    path.write_text("# callgrind format\nevents: Locks Waits Bytes\nfl=a.c\nfn=bake\n1 0 0 7\n")
    for command in ("show", "top"):
        assert "has data with --metric: Bytes." in run(command, path).stdout
    assert "has data" not in run("top", path, "--metric", "Bytes").stdout
