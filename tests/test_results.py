"""Other tools' benchmark results: hyperfine, Google Benchmark, Go, JMH and pytest-benchmark."""

import json
import sqlite3
from contextlib import closing

import pytest
from comparing import Files
from support import CORPUS, corpus_cases, corpus_table, run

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
