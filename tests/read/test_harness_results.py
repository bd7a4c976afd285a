"""The results of pyperf, pytest-benchmark, Criterion, libtest and BenchmarkDotNet."""

import json
import shutil
import statistics
import subprocess

import pytest
from support import CORPUS, DATA, corpus_cases, rows_by_name, run

FORMATS = DATA / "formats"
LONG = "a name that is too long for one line"


def report(*words, **options):
    return json.loads(run(*words, "--json", **options).stdout)


def medians(*words, **options):
    rows = report("show", *words, **options)["benchmarks"]
    found = {row["name"]: row.get("median_s", row.get("median")) for row in rows}
    return {name: pytest.approx(value, rel=1e-9, abs=0) for name, value in found.items()}


def forks(path):
    query = "select count(distinct value) as n from run_labels where key = 'fork'"
    return run("sql", path, query, "--csv").stdout.split()[-1]


def test_pyperf_has_its_values_and_not_its_warm_ups():
    saved = json.loads((FORMATS / "pyperf.json").read_text())
    runs = saved["benchmarks"][0]["runs"]
    median = statistics.median(value for one in runs for value in one["values"])
    runs.insert(0, {"warmups": [[1, 9.0]]})
    assert medians("--strict", stdin=json.dumps(saved)) == {"knead": median}
    assert forks(FORMATS / "pyperf.json") == "3"


def test_pyperf_keeps_bytes_from_seconds():
    benchmarks = [{"metadata": {"name": name}, "runs": [{"values": [4096]}]} for name in "ab"]
    text = json.dumps({"benchmarks": benchmarks, "metadata": {"unit": "byte"}, "version": "1.0"})
    assert report("show", stdin=text)["metric"] == "memory"
    assert medians(stdin=text) == {"a": 4096, "b": 4096}
    run("show", stdin=text[: text.index('"unit"')], status=1)


def test_benchmarkdotnet():
    path = FORMATS / "benchmarkdotnet.json"
    assert medians(path, "--strict") == {"Bakery.Oven.Knead": 425e-9, "Bakery.Oven.Rest": 9100e-9}
    assert medians(path, "--metric", "B/op")["Bakery.Oven.Rest"] == 48
    assert forks(path) == "2"


def test_benchmarkdotnet_jobs_summaries_and_failures():
    def entry(job, stats):
        return {"DisplayInfo": f"T.M: {job} [N=1]", "Type": "T", "Method": "M", "Statistics": stats}

    summary = {"N": 15, "Median": 70, "Mean": 80, "StandardDeviation": 4}
    entries = [entry("Job-QWERTY(Runtime=.NET 8.0)", summary), entry("Short", summary)]
    text = json.dumps({"HostEnvironmentInfo": {}, "Benchmarks": [*entries, entry("Long", None)]})
    shown = report("show", stdin=text)
    assert [(row["scope"], row["n"], row["median_s"]) for row in shown["benchmarks"]] == [
        ("Runtime=.NET 8.0", 15, pytest.approx(70e-9)),
        ("Short", 15, pytest.approx(70e-9)),
    ]
    assert [row["name"] for row in shown["failures"]] == ["T.M"]


@pytest.mark.parametrize("row", corpus_cases([("benchmarkdotnet.json",)]))
def test_public_benchmarkdotnet(row):
    path = CORPUS / "more" / row[0]
    entries = json.loads(path.read_text("utf-8-sig"))["Benchmarks"]
    assert medians(path) == {one["FullName"]: one["Statistics"]["Median"] / 1e9 for one in entries}


def test_libtest_however_it_is_saved():
    text = (FORMATS / "libtest.txt").read_text()
    for data in (
        text,
        text.replace("\n", "\r\n").encode("utf-16"),
        text.replace("... b", "... hi\nb"),
    ):
        assert medians("--strict", stdin=data) == {"knead": 312.18e-9, "rest": 34345.25e-9}
    assert medians("--metric", "MB/s", stdin=text) == {"rest": 119}
    cut = text[: text.index("345.25")]
    assert medians(stdin=cut) == {"knead": 312.18e-9} and "line 10" in run("show", stdin=cut).stderr


def test_libtest_tells_targets_from_repeats():
    def target(**times):
        lines = (f"test {name} ... bench: {ns} ns/iter (+/- 1)\n" for name, ns in times.items())
        return f"running {len(times)} tests\n{''.join(lines)}"

    text = (target(a=1, new=10) + target(b=2, new=900)) * 2 + "test c ... FAILED\n"
    shown = report("show", stdin=text)
    assert [(row["name"], row["n"]) for row in shown["benchmarks"]] == [
        (name, 2 * 50) for name in ("a", "new", "b", "new")
    ]
    assert [row["name"] for row in shown["failures"]] == ["c"]


@pytest.mark.parametrize(("new", "spread", "status"), [(840, 12, 3), (840, 9000, 0), (421, 0, 0)])
def test_libtests_spread_decides_a_gate(tmp_path, new, spread, status):
    for name, ns in [("a", 420), ("b", new)]:
        (tmp_path / name).write_text(f"test knead ... bench: {ns} ns/iter (+/- {spread:,})\n")
    run("diff", tmp_path / "a", tmp_path / "b", "--fail-above", 5, status=status)


@pytest.mark.parametrize(
    ("factor", "rounds", "verdict"),
    [(1.01, 10_000, "inconclusive"), (1.3, 10_000, "slower"), (1.3, 5, "inconclusive")],
)
def test_outliers_in_pytest_benchmarks_summary_hide_no_change(tmp_path, factor, rounds, verdict):
    for name, us in [("a", 1e-6), ("b", factor * 1e-6)]:
        stats = {"median": us, "mean": 1.1 * us, "stddev": us, "iqr": us / 25, "rounds": rounds}
        (tmp_path / name).write_text(json.dumps({"benchmarks": [{"name": "t", "stats": stats}]}))
    assert run("diff", tmp_path / "a", tmp_path / "b").stdout.startswith(verdict)


def test_criterions_text():
    text = (FORMATS / "criterion.txt").read_text()
    coloured = text.replace(
        "[1.0458 µs 1.5502 µs", "[\x1b[2m1.0458 µs\x1b[0m \x1b[1m1.5502 µs\x1b[0m"
    )
    for data in (text, coloured, text.replace("µ", "u"), text.replace("µ", "┬╡").encode("utf-16")):
        expected = {"knead": 1.5502e-6, LONG: 213.24e-9, "bake/rye/4096": 70.474e-6}
        assert medians("--strict", stdin=data) == expected
    assert "median" not in run("show", stdin=text).stdout
    assert medians(stdin="x time:   [990.00 ps 999.00 ps 1.0100 ns]\n") == {"x": 999e-12}


@pytest.fixture
def criterion(tmp_path):
    subprocess.run(["tar", "-xf", DATA / "criterion.tar.gz"], cwd=tmp_path, check=True)
    return tmp_path / "criterion"


def test_criterions_folder_agrees_with_its_own_estimates(criterion):
    expected = {}
    for name in ("knead", LONG, "bake/rye/4096"):
        estimates = json.loads((criterion / name / "new/estimates.json").read_text())
        expected[name] = estimates["median"]["point_estimate"] / 1e9
    assert medians(criterion, "--strict") == medians(criterion.parent) == expected
    assert list(medians(criterion / "bake", "--strict")) == ["bake/rye/4096"]
    assert list(medians(criterion / "knead/base", "--strict")) == ["knead"]
    assert "name the folder" in run("show", criterion / "knead/new/sample.json", status=1).stderr


def test_no_output_replaces_a_file_in_criterions_folder(criterion):
    path = criterion / "knead/new/sample.json"
    before = path.read_bytes()
    for given in (criterion, criterion.parent):
        assert "part of the input" in run("report", given, "-o", path, status=1).stderr
    assert path.read_bytes() == before


def test_criterions_folders_compare_and_damage_is_counted(criterion):
    slower = shutil.copytree(criterion, criterion.parent / "slower")
    path = slower / "knead/new/sample.json"
    sample = json.loads(path.read_text())
    path.write_text(json.dumps(sample | {"times": [2 * time for time in sample["times"]]}))
    assert rows_by_name(report("diff", criterion.parent))["knead"]["change"] == pytest.approx(1)
    path.write_text(path.read_text()[:-9])
    assert "knead" not in medians(slower) and "not whole: 1" in run("show", slower).stderr
    run("diff", criterion, slower, "--fail-above", 500, status=3)
