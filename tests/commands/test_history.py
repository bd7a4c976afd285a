"""`hotlap history`: its inputs, the steps that it finds, adding, and the gate."""

import json
import math
import random

import pytest
from scipy import stats
from scoreboard import as_lines, random_launches
from support import CORPUS, DATA, needs_corpus, run, unpacked

NOISE = [0, 3, -2, 1, -3, 2, -1, 0]
STEPPED = [100 + n / 4 for n in NOISE] + [120 + n / 4 for n in NOISE]


def history(text, *flags, **options):
    text = text if isinstance(text, str | bytes) else json.dumps(text)
    return json.loads(run("history", "-", "--json", *flags, stdin=text, **options).stdout)


def places(found):
    return [change["index"] for change in found["changes"]]


def test_benchmarks_with_one_metric_keep_their_own_directions():
    lines = [
        {"commit": f"c{i}", "wl": better, "metric": "score", "better": better, "value": value}
        for i, value in enumerate(STEPPED)
        for better in ("lower", "higher")
    ]
    changes = history(as_lines(lines))["changes"]
    assert {one["series"]: one["worse"] for one in changes} == {
        "lower score": True,
        "higher score": False,
    }


@needs_corpus
@pytest.mark.parametrize(
    ("name", "clear", "most"),
    [
        ("tigerbeetle.json", [15, 71], 11),
        ("mongo-robust.json", [25, 69, 114], 4),
        ("mongo-robust-twice.json", [25, 69, 114, 173, 198, 242, 287], 9),
        ("mongo-outliers.json", [], 0),
        ("mongo-long.json", [205, 395, 594, 794], 4),
        ("mongo-flat.json", [], 0),
        ("otava-sample.csv", [6], 1),
    ],
)
def test_the_corpus(name, clear, most):
    found = places(history((CORPUS / "history" / name).read_text()))
    assert all(any(abs(place - other) <= 2 for other in found) for place in clear)
    assert len(found) <= most


def test_a_step_has_students_interval():
    [step] = history(STEPPED)["changes"]
    logs = [math.log(value) for value in STEPPED]
    ends = stats.ttest_ind(logs[8:], logs[:8]).confidence_interval()
    assert step["index"] == 8
    assert step["interval"] == pytest.approx([math.expm1(end) for end in ends])
    assert step["change"] == pytest.approx(stats.gmean(STEPPED[8:]) / stats.gmean(STEPPED[:8]) - 1)


@pytest.mark.threaded
@pytest.mark.parametrize("length", [10, 40, 300])
@pytest.mark.parametrize("noise", ["normal", "spikes", "wandering"])
def test_flat_series_seldom_step(length, noise):
    rng = random.Random(length)

    def flat():
        level = 0
        for _ in range(length):
            level = rng.gauss(0.3 * level * (noise == "wandering"), 0.03)
            yield math.exp(level) * (1.5 if noise == "spikes" and rng.random() < 0.03 else 1)

    found = history({f"s{n}": list(flat()) for n in range(300)})
    # Noise that wanders is partly a real change of level.
    most = 0.08 if noise == "wandering" else 0.05
    assert sum(series["steps"] > 0 for series in found["series"]) <= most * 300


def test_planted_steps_are_found():
    rng = random.Random(1)
    levels = [1] * 40 + [1.06] * 12 + [1] * 40 + [0.9] * 8
    found = history({f"s{n}": [rng.gauss(v, 0.02) for v in levels] for n in range(100)})
    for place in (40, 52, 92):
        assert len({c["series"] for c in found["changes"] if abs(c["index"] - place) <= 2}) >= 88
    assert len(found["changes"]) <= 310


@pytest.mark.parametrize(
    ("values", "wanted"),
    [
        ([5], []),
        ([100, 101] * 15 + [200, 201, 200, 100], [30]),
        ([0] * 20, []),
        ([7] * 9 + [8] * 9, [9]),
        ([0] * 9 + [8] * 9, [9]),
        ([-3] * 9 + [1e300] * 9, [9]),
        ([7] * 9 + [70] + [7] * 9, []),
        ([1000] * 9 + [1001] * 9, []),
        ([7, None] + [7] * 7 + [8] * 9, [9]),
    ],
)
def test_series_without_noise(values, wanted):
    assert places(history(values)) == wanted


def table(delimiter=",", comma=False, rows=None):
    rows = rows or [(f"2026-01-{i + 1:02}", f"{1000 + i}", str(v)) for i, v in enumerate(STEPPED)]
    text = "\n".join(delimiter.join(row) for row in [("time", "commit", "speed"), *rows])
    return text.replace(".", ",") if comma else text


ROWS = [{"commit": f"{1000 + i}", "speed": v} for i, v in enumerate(STEPPED)]
COMMITS = [row["commit"] for row in ROWS]


@pytest.mark.parametrize(
    "text",
    [
        table(),
        table("\t"),
        table(";", comma=True),
        "Nightly results\n\n" + table(),
        table().replace("\n", "\r\n").encode("utf-16"),
        table(rows=[line.split(",") for line in table().split("\n")[:0:-1]]),
        "commit,name,value\n" + "".join(f"{r['commit']},speed,{r['speed']}\n" for r in ROWS),
        json.dumps(ROWS, indent=1),
        "".join(json.dumps(row) + "\n" for row in ROWS),
        {"commits": COMMITS, "speed": STEPPED},
        {"commits": COMMITS, "series": [{"name": "speed", "values": STEPPED}]},
    ],
    ids=lambda text: "",
)
def test_every_syntax_gives_the_same_step(text):
    [step] = history(text, "--strict")["changes"]
    assert (step["series"], step["index"], step["commit"]) == ("speed", 8, "1008")
    assert step["change"] == pytest.approx(0.2, abs=1e-3)


def test_damage_is_counted():
    done = run("history", "-", stdin=table() + "\n2026-02-01,1,oops\ncut")
    assert ": 2, the first at line 18" in done.stderr
    assert "commit 1008" in done.stdout and "▁" in done.stdout
    assert "at line 18" in run("history", "-", stdin=table() + "\nTotal,,1760").stderr
    assert "at line 2" in run("history", "-", stdin="a,b\n1,oops\n2,3\n").stderr
    assert history("a;b\n1 200,5;1\n")["series"][0]["last"] == 1200.5
    assert "line 1" in run("history", "-", stdin="[1, 2, 3").stderr
    for text in ("", "words\nonly\n", "{}", "[[1]]"):
        assert "no series" in run("history", "-", stdin=text, status=1).stderr


@pytest.mark.parametrize(
    ("values", "flags", "status"),
    [
        (STEPPED, ["--fail-above=10"], 3),
        (STEPPED, ["--fail-above=20"], 0),
        (STEPPED, ["--fail-above=10", "--recent=7"], 0),
        (STEPPED, ["--fail-above=10", "--higher-is-better"], 0),
        (STEPPED[::-1], ["--fail-above=10"], 0),
        (STEPPED[::-1], ["--fail-above=10", "--higher-is-better"], 3),
        (STEPPED[:8] + [300] + STEPPED[:8] * 9 + [150], ["--fail-above=10"], 3),
        ((STEPPED[:8] + [150]) * 9, ["--fail-above=10"], 0),
        (STEPPED[:9], ["--fail-above=10"], 3),
        (STEPPED[:12] + STEPPED[:4], ["--fail-above=10"], 0),
    ],
)
def test_the_gate(values, flags, status):
    assert history(values, *flags, status=status)["series"][0]["n"] == len(values)


def test_adding_results(tmp_path):
    path = tmp_path / "h.jsonl"

    def add(commit, ns, status=0):
        text = "".join(f"BenchmarkWork 9 {ns + extra} ns/op\n" for extra in (-9, 0, 50))
        flags = ["--add", "-", "--commit", commit, "--fail-above=5", "--json"]
        return json.loads(run("history", path, *flags, stdin=text, status=status).stdout)

    for number, value in enumerate(STEPPED[:8]):
        add(f"c{number}", value)
    add("c7", STEPPED[7])
    assert len(path.read_text().splitlines()) == 8
    assert add("c8", 150, status=3)["jumps"][0]["commit"] == "c8"
    [series] = add("c8", 100)["series"]
    assert (series["n"], series["last"], series["unit"]) == (9, pytest.approx(1e-7), "s")
    path.write_text(table())
    run("history", path, "--add=-", "--commit=c", stdin="BenchmarkWork 9 1 ns/op\n", status=1)
    assert path.read_text() == table()
    run("history", path, "--add=-", status=2)


def test_a_history_of_version_1_opens():
    text = unpacked(DATA / "history-v1.jsonl.gz")
    lines = [json.loads(line) for line in text.splitlines()]
    wanted = [line.get("value", line.get("x_cpu")) for line in lines]
    assert [series["last"] for series in history(text)["series"]] == wanted
    newer = text.replace(b'"hotlap_history": 1', b'"hotlap_history": 2')
    assert "update it" in run("history", "-", stdin=newer, status=1).stderr


def test_a_benchmark_that_has_gone_stops_tripping_the_gate():
    def lines(name, values, first):
        rows = ({"wl": name, "commit": f"c{first + i}", "value": v} for i, v in enumerate(values))
        return "".join(json.dumps(row) + "\n" for row in rows)

    history(lines("gone", STEPPED[:9], 0) + lines("other", [1] * 9, 9), "--fail-above=5", status=3)
    history(lines("gone", STEPPED[:9], 0) + lines("other", [1] * 10, 9), "--fail-above=5")


def test_columns_that_name_series_and_a_time_that_is_a_value():
    rows = "".join(f"{i},a,w,{v * 9e6}\n{i},b,w,5\n" for i, v in enumerate(STEPPED))
    [step] = history("commit,arch,name,time\n" + rows)["changes"]
    assert (step["series"], step["index"]) == ("a w time", 8)


def test_drift_is_told():
    text = json.dumps([1.03**n for n in range(30)])
    assert f"drifts by {1.03**20 - 1:+.0%}" in run("history", "-", stdin=text).stdout


def test_dates_that_go_both_ways_are_noted():
    table = "date,name,ms\n2024-01-01,a,1\n2024-01-03,a,1\n2024-01-02,{},1\n"
    assert (
        "2024-01-02 comes after 2024-01-03" in run("history", "-", stdin=table.format("a")).stderr
    )
    assert "comes after" not in run("history", "-", stdin=table.format("b")).stderr


@pytest.mark.parametrize(
    "capture",
    [
        '{"traceEvents":[{"ph":"X","name":"a","ts":1,"dur":2},{"ph":"X","name":"a","ts":5,"dur":2}]}',
        '{"results":[{"command":"a","mean":1,"times":[1,2,3]}]}',
        "Application,ProcessID,MsBetweenPresents\ngame,1,16\ngame,1,17\n",
    ],
)
def test_one_capture_is_no_history(capture):
    assert "not a history" in run("history", "-", stdin=capture, status=1).stderr


def test_frame_times_by_commit_are_a_history():
    rows = "".join(f"c{i},{ms}\n" for i, ms in enumerate(STEPPED))
    assert places(history("commit,frametime\n" + rows)) == [8]


def test_launches_are_neither_read_as_a_history_nor_added_to(tmp_path):
    path, text = tmp_path / "launches.jsonl", as_lines(random_launches(1, 3))
    path.write_text(text)
    assert "--add" in run("history", path, status=1).stderr
    run("history", path, "--add", path, "--commit", "a", status=1)
    assert path.read_text() == text


def test_a_line_past_the_limit():
    said = run("history", "-", stdin=b"ms\n" + b"1," * (33 << 20), status=1).stderr
    assert "line 2 is longer than the limit of 64 MiB" in said
