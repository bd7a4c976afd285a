"""Other tools' benchmark results: hyperfine, Google Benchmark, Go, JMH and pytest-benchmark."""

import json
import re
import sqlite3
import statistics
from contextlib import closing

import pytest
from comparing import Files, diff
from support import CORPUS, DATA, corpus_cases, corpus_table, run

GO = """goos: linux
pkg: example.org/a
BenchmarkEncode
BenchmarkEncode-8 \t 200 \t 30 ns/op \t 10.5 MB/s \t 48 B/op
BenchmarkOther-8 100 1.5 ns/op
BenchmarkEncode-8 200 10 ns/op 48 B/op
pkg: example.org/b
BenchmarkEncode-8 200 700 ns/op
PASS
"""


def show(*words, **options):
    return json.loads(run("show", *words, "--json", **options).stdout)


def summary(text, *flags):
    text = text if isinstance(text, str | bytes) else json.dumps(text)
    rows = show(*flags, stdin=text)["benchmarks"]
    return [(row["name"], row["n"], pytest.approx(row["median_s"], abs=0)) for row in rows]


@pytest.mark.parametrize("row", corpus_cases(corpus_table("results/totals.tsv")[1:]))
def test_corpus(row):
    name, count, first, median = row
    shown = show(CORPUS / "results" / name, "--strict")
    assert (shown["kind"], len(shown["benchmarks"])) == ("runs", int(count))
    assert shown["benchmarks"][0]["name"] == first
    assert shown["benchmarks"][0]["median_s"] == pytest.approx(float(median), rel=1e-8, abs=0)


def test_go_keeps_packages_apart_however_the_file_is_saved():
    expected = [
        ("BenchmarkEncode-8", 2, 20e-9),
        ("BenchmarkOther-8", 1, 1.5e-9),
        ("BenchmarkEncode-8", 1, 700e-9),
    ]
    assert summary(GO, "--strict") == expected
    assert summary(GO.replace("\n", "\r\n").encode("utf-16")) == expected
    [row] = show("--metric", "B/op", stdin=GO)["benchmarks"]
    assert (row["median"], row["n"]) == (48, 2)


def test_go_warns_of_a_result_that_output_broke():
    text = GO + "BenchmarkLoud-8 \t hello\n"
    assert "1, at line 10" in run("show", stdin=text).stderr
    run("show", "--strict", stdin=text, status=1)


def test_hyperfine_keeps_equal_commands_apart_and_warns_of_failures():
    entries = [
        {"command": "a \u00e9", "times": [1, 2, 4, 8], "exit_codes": [0, 1, None, 0]},
        {"command": "a \u00e9", "times": [5]},
    ]
    assert summary({"results": entries}) == [("a \u00e9", 4, 3), ("a \u00e9", 1, 5)]
    assert "2 of the 4 runs" in run("show", stdin=json.dumps({"results": entries})).stderr


def test_google_benchmark_takes_aggregates_only_where_there_are_no_samples():
    def row(name, time, **more):
        return {"name": name, "real_time": time, "time_unit": "us", **more}

    rows = [
        row("only_mean", 7, run_name="only", run_type="aggregate", repetitions=9),
        row("only_median", 6, run_name="only", run_type="aggregate", repetitions=9),
        row("old", 1, counter=float("nan")),
        row("broken", 0, error_occurred=True),
        row("old", 3),
        row("old_mean", 50),
        row("old_stddev", 50),
        row("real_mean", 4, run_type="iteration"),
        {"name": "old_BigO", "big_o": "N", "real_coefficient": 1},
    ]
    expected = [("only", 9, 6e-6), ("old", 2, 2e-6), ("real_mean", 1, 4e-6)]
    assert summary({"benchmarks": rows}, "--strict") == expected


def test_jmh_inverts_rates_and_reads_histograms():
    def entry(mode, unit, **data):
        metric = {"scoreUnit": unit, "scoreError": "NaN", **data}
        return {"benchmark": "b", "mode": mode, "params": {"n": "1"}, "primaryMetric": metric}

    entries = [
        entry("thrpt", "ops/ms", rawData=[[1], [4]]),
        entry("avgt", "min/op", rawData=[[2]]),
        entry("sample", "us/op", rawDataHistogram=[[[[1, 1], [2, 5], [90, 2]]]]),
    ]
    assert summary(entries) == [("b/n=1", 2, 0.000625), ("b/n=1", 1, 120), ("b/n=1", 1, 2e-6)]


def test_pytest_benchmark_with_and_without_samples():
    entries = [
        {"name": "t", "fullname": "a::t", "stats": {"median": 2, "data": [1, 2, 9]}},
        {"name": "t", "fullname": "b::t", "stats": {"median": 5, "rounds": 40, "data": [1]}},
    ]
    assert summary({"benchmarks": entries}) == [("a::t", 3, 2), ("b::t", 40, 5)]


def test_a_file_that_is_cut_anywhere_warns_or_fails():
    text = json.dumps({"results": [{"command": c, "times": [0.25, 0.75]} for c in "ab"]})
    for end in range(1, len(text)):
        done = run("show", "--json", stdin=text[:end], status=(0, 1))
        assert done.stderr
        if done.returncode == 0:
            assert {row["median_s"] for row in json.loads(done.stdout)["benchmarks"]} == {0.5}
    assert "skipped" in run("show", stdin=text + text).stderr


def test_files_merge_but_not_with_other_models(tmp_path):
    files = Files(tmp_path)
    first, second = files.hyperfine({"a": [1, 2]}), files.hyperfine({"a": [9], "b": [4]})
    rows = show(first, second)["benchmarks"]
    assert [(row["name"], row["n"], row["median_s"]) for row in rows] == [("a", 3, 2), ("b", 1, 4)]
    for other in (files.folded({"a;b": 1}), files.spans([("a", 1)])):
        for pair in ((first, other), (other, first)):
            assert "cannot be merged" in run("show", *pair, status=1).stderr


@pytest.mark.parametrize("command", ["top", "fold", "flame", "frames", "convert"])
def test_commands_that_need_stacks_or_a_timeline_say_so(command):
    assert "no stacks or timeline" in run(command, stdin=GO, status=1).stderr


def test_sql(tmp_path):
    def ask(query, *flags):
        rows = json.loads(run("sql", query, "--json", *flags, stdin=GO).stdout)
        return [tuple(row.values()) for row in rows]

    assert ask("SELECT scope, count(*), max(value) FROM runs GROUP BY 1") == [
        ("example.org/a", 3, 30e-9),
        ("example.org/b", 1, 700e-9),
    ]
    joined = "SELECT id, v.value FROM runs JOIN run_values v ON run_id = id WHERE v.unit = 'B/op'"
    assert ask(joined) == [(0, 48), (2, 48)]
    assert ask("SELECT benchmark FROM runs", "--focus", "Other") == [("BenchmarkOther-8",)]
    assert "run_values" in run("sql", "SELECT * FROM spans", stdin=GO, status=2).stderr
    run("convert", "-", "-o", tmp_path / "runs.sqlite", stdin=GO)
    with closing(sqlite3.connect(tmp_path / "runs.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM runs").fetchall() == [(4,)]


def test_a_go_log_that_is_cut_after_a_name():
    assert "line 10" in run("show", "--strict", stdin=GO + "BenchmarkLa", status=1).stderr


FORMATS = DATA / "formats"


def scopes(text, *flags):
    text = text if isinstance(text, str | bytes) else json.dumps(text)
    rows = show(*flags, stdin=text)["benchmarks"]
    return [(row["scope"], row["n"], row.get("median_s", row.get("median"))) for row in rows]


@pytest.mark.parametrize("name", ["go.txt", "go-v.txt", "go.json"])
def test_go_benchmarks_that_print(name):
    """They print whole lines, lines like results and configuration, and text with no newline."""
    text = (FORMATS / name).read_text()
    times = [float(ns) / 1e9 for ns in re.findall(r"([\d.]+) ns/op", text)]
    names = ["Quiet", "Lines", "Dots", "Log/sub", "Quiet"]
    assert len(times) == 10
    assert summary(text, "--strict") == [
        (f"Benchmark{name}-2", 2, (times[2 * i] + times[2 * i + 1]) / 2)
        for i, name in enumerate(names)
    ]
    assert scopes(text, "--metric", "99p-ns/op") == [("oven/a", 2, 7)]


def test_go_prints_in_a_log_whose_tabs_became_blanks():
    text = "pkg: a\nBenchmarkBake-4   warming\n7 12 loaves\n  1000  300 ns/op\n"
    assert summary(text, "--strict") == [("BenchmarkBake-4", 1, 300e-9)]


def test_go_events_of_two_packages_can_split_a_line():
    parts = [("a", "BenchmarkA-2 \t"), ("b", "?   \tb\t[no test files]\n"), ("a", "9\t5 ns/op\n")]
    events = [json.dumps({"Action": "output", "Package": p, "Output": o}) + "\n" for p, o in parts]
    text = "".join(events)
    assert summary(text, "--strict") == [("BenchmarkA-2", 1, 5e-9)]
    for cut in (text + events[0], text + events[0][:20]):
        assert "line 4" in run("show", "--strict", stdin=cut, status=1).stderr


def test_go_configuration_parts_benchmarks_only_where_it_differs(tmp_path):
    def log(cpu, arm_ns):
        return "".join(
            f"goarch: {arch}\npkg: a\ncpu: {cpu}\n" + f"BenchmarkA-2 \t9\t{ns} ns/op\n" * 3
            for arch, ns in (("amd64", 10), ("arm64", arm_ns), ("amd64", 10))
        )

    assert scopes(log("x", 90)) == [("a goarch=amd64", 6, 10e-9), ("a goarch=arm64", 3, 90e-9)]
    files = Files(tmp_path)
    compared = diff(files.text(log("x", 90)), files.text(log("y", 180)))
    assert "machines, which no interval covers: amd64 x, and amd64 y" in str(compared["notes"])
    rows = compared["rows"]
    assert {row["name"]: round(row["change"], 6) for row in rows} == {
        "BenchmarkA-2 (a goarch=arm64)": 1,
        "BenchmarkA-2 (a goarch=amd64)": 0,
    }
    result = "BenchmarkA 9 1 ns/op\n"
    unset = f"{result}cache: warm\n{result}cache:\n{result}"
    assert scopes(unset) == [(None, 2, 1e-9), ("cache=warm", 1, 1e-9)]


def test_go_files_of_two_machines_are_not_repeats(tmp_path):
    files = Files(tmp_path)
    paths = [
        files.text(f"goos: linux\ncpu: {cpu}\nBenchmarkA 9 {ns} ns/op\n")
        for cpu, ns in (("x", 100), ("y", 900), ("x", 100))
    ]
    shown = json.loads(run("show", "--json", *paths).stdout)["benchmarks"]
    assert [(one["scope"], one["n"]) for one in shown] == [("linux x", 2), ("linux y", 1)]


def test_go_names_in_lower_case_need_their_figures():
    text = "Benchmarking the oven\nBenchmarkoven_text 1 5000 text-bytes\nBenchmarks done\n"
    [one] = json.loads(run("show", "--json", "--strict", stdin=text).stdout)["benchmarks"]
    assert (one["name"], one["median"]) == ("Benchmarkoven_text", 5000)


@pytest.mark.parametrize(
    ("declared", "verdict"), [("", "inconclusive"), ("Unit nodes/op assume=exact\n", "slower")]
)
def test_one_value_of_an_exact_unit_is_enough(tmp_path, declared, verdict):
    files = Files(tmp_path)
    sides = [files.text(f"{declared}BenchmarkA 1 {n} nodes/op\n") for n in (100, 105)]
    assert diff(*sides)["verdict"] == verdict


@pytest.mark.parametrize(
    ("unit", "declared", "verdict"),
    [
        ("hits/op", "", "faster"),
        ("hits/op", "Unit hits/op assume=nothing better=higher\n", "slower"),
        ("requests/sec", "", "slower"),
        ("errors/s", "Unit errors/s better=lower\n", "faster"),
    ],
)
def test_go_units_have_a_direction(tmp_path, unit, declared, verdict):
    def log(value):
        return "".join(f"BenchmarkA 9 1 ns/op {value + i / 10} {unit}\n" for i in range(9))

    files = Files(tmp_path)
    sides = [files.text(log(value) + declared) for value in (90, 45)]
    assert diff(*sides, "--metric", unit)["verdict"] == verdict
    if "higher" in declared:
        assert diff(files.text(log(90)), sides[1], "--metric", unit)["verdict"] == verdict


def test_go_results_with_other_times_or_none():
    assert summary("BenchmarkA 9 2.5e-06 sec/op\n") == [("BenchmarkA", 1, 2.5e-6)]
    sizes = "goos: linux\nBenchmarkOven 1 5000 text-bytes\nBenchmarkOven 1 700 data-bytes"
    assert show("--strict", stdin=sizes)["metric"] == "text-bytes"
    assert scopes(sizes) == [(None, 1, 5000)]
    assert scopes(GO + sizes, "--metric", "data-bytes") == [("example.org/b", 1, 700)]
    cut = GO + "BenchmarkOther-8 100 1.5 ns/op 48 B/o"
    assert "line 10" in run("show", "--strict", stdin=cut, status=1).stderr


def schema_2(*entries, **more):
    def entry(seconds, **keys):
        wall = [{"value": seconds + i / 1000, "unit": "second"} for i in range(-4, 5)]
        return {
            "command": "./solve",
            "measurements": [{"time_wall_clock": t} for t in wall],
            **keys,
        }

    return {"schema_version": 2, "results": [entry(**one) for one in entries], **more}


def test_hyperfine_2_benchmarks_match_by_name_and_not_by_place(tmp_path):
    def scan(*counts):
        return schema_2(*({"seconds": 8 / n, "name": f"THREADS={n} ./solve"} for n in counts))

    files = Files(tmp_path)
    compared = diff(files.json(scan(2, 4)), files.json(scan(1, 2, 4)), "--fail-above", 5)
    assert compared["change"] == 0
    assert summary(scan(2)) == [("THREADS=2 ./solve", 9, 4)]


def test_hyperfines_parameters_part_runs_of_one_command():
    rows = scopes((FORMATS / "hyperfine.json").read_text())
    assert [row[0] for row in rows] == [f"dough={d} n={n}" for d in ("rye", "wheat") for n in "12"]
    entries = [{"seconds": 1, "parameters": {"cc": {"value": cc}}} for cc in ("gcc", "clang")]
    assert scopes(schema_2(*entries)) == [("cc=gcc", 9, 1), ("cc=clang", 9, 1)]


def test_hyperfine_1s_memory_is_left_out_where_an_earlier_command_set_it():
    peaks = {"small": 1000, "large": 9000, "unknown": 9000}
    entries = [
        {"command": c, "times": [1, 2], "memory_usage_byte": [b, b]} for c, b in peaks.items()
    ]
    text = json.dumps({"results": entries})
    assert scopes(text, "--metric", "memory") == [(None, 2, 1000), (None, 2, 9000)]
    assert "memory of 2 runs" in run("show", stdin=text).stderr


def test_hyperfine_with_only_a_summary():
    assert summary({"results": [{"command": "a", "mean": 3, "median": 2}]}) == [("a", 1, 2)]


@pytest.mark.parametrize(
    ("document", "words"),
    [
        (schema_2({"seconds": 1}, schema_version=3), "version 3"),
        (schema_2({"seconds": 1}, primary_metric="time_cpu"), "--metric cpu"),
        (
            {"context": {"json_schema_version": 2}, "benchmarks": [{"name": "a", "real_time": 1}]},
            "version 2",
        ),
        ({"benchmarks": [{"name": "a", "stats": {"median": 1}, "cprofile": [{}]}]}, "cprofile"),
    ],
)
def test_what_is_newer_or_not_read_is_said(document, words):
    assert words in run("show", stdin=json.dumps(document)).stderr


def test_google_benchmarks_of_one_name_stay_apart_in_any_order():
    document = json.loads((FORMATS / "gbench.json").read_text())
    medians = [row for row in document["benchmarks"] if row.get("aggregate_name") == "median"]
    first, second = (pytest.approx(row["real_time"] / 1e9, rel=1e-12, abs=0) for row in medians)
    assert scopes(document) == [(None, 3, first), ("#2", 3, second)]
    document["benchmarks"].reverse()
    assert scopes(document) == [("#2", 3, second), (None, 3, first)]


@pytest.mark.parametrize("name", ["gbench.json", "gbench-agg.json"])
def test_google_benchmarks_counters_are_metrics(name):
    text = (FORMATS / name).read_text()
    rows = {row["name"]: row for row in json.loads(text)["benchmarks"] if row["family_index"] == 0}
    rate = pytest.approx(rows["BM_Copy/64_median"]["bytes_per_second"])
    assert scopes(text, "--metric", "bytes_per_second") == [(None, 3, rate)]
    [misses] = show("--metric", "misses", stdin=text)["benchmarks"]
    assert (misses["median"], misses["variation"]) == (3, 0)


def test_a_lower_rate_is_worse(tmp_path):
    def rows(rate):
        row = {"name": "a", "real_time": 1, "odd": float("nan")}
        return {"benchmarks": [{**row, "items_per_second": rate + i} for i in range(9)]}

    files = Files(tmp_path)
    compared = diff(files.json(rows(900)), files.json(rows(400)), "--metric", "items_per_second")
    assert compared["verdict"] == "slower"


@pytest.mark.parametrize("metric", ["gc.alloc.rate.norm", "gc.time"])
def test_jmhs_secondary_results_are_metrics(metric):
    """One iteration has no gc.time."""
    entries = json.loads((FORMATS / "jmh.json").read_text())
    values = [sum(entry["secondaryMetrics"][metric]["rawData"], []) for entry in entries]
    assert scopes(entries, "--metric", metric) == [
        (entry["mode"], len(own), pytest.approx(statistics.median(own)))
        for entry, own in zip(entries, values, strict=True)
    ]
    assert [row[1] for row in scopes(entries)] == [4, 4]


def test_jmhs_threads_and_results_of_a_whole_run():
    def entry(threads, unit, score):
        return {
            "benchmark": "b",
            "mode": "avgt",
            "threads": threads,
            "primaryMetric": {"scoreUnit": "s/op", "rawData": [[threads]]},
            "secondaryMetrics": {
                "·wait": {"score": score, "scoreUnit": unit, "rawData": [[]]},
                "·asm": {"score": "NaN", "scoreUnit": "---", "rawData": [[]]},
            },
        }

    entries = [entry(1, "ms/op", 500), entry(4, "s/op", 2)]
    assert scopes(entries) == [("avgt", 1, 1), ("avgt threads=4", 1, 4)]
    assert scopes(entries, "--metric", "wait") == [("avgt", 1, 0.5), ("avgt threads=4", 1, 2)]
