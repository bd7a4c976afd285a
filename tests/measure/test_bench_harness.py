"""`bench --harness`. Scripts print figures that the tests chose, so no time must be steady."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from sampling import need_sampling
from support import DATA, environment, rows_by_name, run

# `harness NAME NS...`: Knead takes the next of those times in each run, and Rest is always 900 ns.
HARNESS = """#!/bin/sh
echo x >> $1.count; shift $(( ($(wc -l < $1.count) - 1) % ($# - 1) + 1 ))
printf 'pkg: a\\nBenchmarkKnead 9 %s ns/op 8 B/op\\nBenchmarkRest 9 900 ns/op 8 B/op\\n' $1
"""


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    Path("harness").write_text(HARNESS)
    Path("harness").chmod(0o755)


def git(*words):
    command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.org", *words]
    return subprocess.check_output(command, env=environment(), text=True).strip()


def commit_all():
    git("init", "-q", "-b", "main")
    git("add", ".")
    git("commit", "-qm", "first")
    return git("rev-parse", "HEAD")


def report(*words, **options):
    return json.loads(run(*words, "--json", **options).stdout)


def harness(*words, **options):
    return report("bench", "--harness", *words, **options)


def test_each_benchmark_is_gated_and_the_run_stops_when_settled():
    result = harness("./harness a 100", "./harness b 200", "--fail-above", 50, status=3)
    rows = rows_by_name(result)
    assert (rows["BenchmarkKnead"]["change"], rows["BenchmarkRest"]["change"]) == pytest.approx(
        (1, 0)
    )
    assert result["change"] == pytest.approx(2**0.5 - 1)
    assert (result["gate"], result["gate_checks"][0]["name"]) == ("tripped", "BenchmarkKnead")
    assert (result["stopped"], result["rounds"], result["noise_covers"]) == ("settled", 10, "pairs")


def test_rounds_are_pairs():
    """The machine's speed varies ninefold, and the new side is 10% slower in each round."""
    rows = rows_by_name(harness("./harness a 100 900 300", "./harness b 110 990 330"))
    assert rows["BenchmarkKnead"]["interval"] == pytest.approx([0.1, 0.1])
    assert rows["BenchmarkKnead"]["significant"]


def test_one_open_benchmark_keeps_it_running():
    words = ["bench", "--harness", "-M", 16, "./harness a 100", "./harness b 80 125"]
    text = run(*words).stdout
    assert "16 rounds" in text and "BenchmarkKnead: a change below -20." in text
    assert "BenchmarkRest: a change" not in text and "'OLD'" not in text


def test_repeats_in_one_run_count_once_and_packages_stay_apart():
    for name, times in {"a": (10, 20, 90, 500), "b": (40, 30, 990, 500)}.items():
        line = "BenchmarkX 9 {} ns/op\n"
        Path(name).write_text(f"pkg: p\n{line * 3}pkg: q\n{line}".format(*times))
    rows = harness("-r", 3, "cat a", "cat b")["rows"]
    assert [(row["name"], row["base_n"], round(row["change"], 6)) for row in rows] == [
        ("BenchmarkX (p)", 3, 1),
        ("BenchmarkX (q)", 3, 0),
    ]


def test_the_metric_is_one_of_the_harness():
    assert harness("-r", 2, "--metric", "B/op", "./harness a 1", "./harness b 2")["change"] == 0
    done = run("bench", "--harness", "--metric", "x", "./harness c 1", "./harness d 2", status=1)
    assert "they have: time, B/op" in done.stderr and Path("c.count").read_text() == "x\n"


def test_one_side_alone_is_summarised():
    rows = harness("./harness a 100 300")["benchmarks"]
    assert (rows[0]["n"], rows[0]["median_s"]) == (10, pytest.approx(200e-9))


@pytest.mark.parametrize(
    "name",
    ["pytest.json", "gbench.json", "jmh.json", "pyperf.json", "criterion.txt", "libtest.txt"],
)
def test_a_file_that_the_command_names(name):
    command = f"echo working; cp {DATA / 'formats' / name} out"
    shown = report("show", DATA / "formats" / name)["benchmarks"]
    rows = harness("-r", 2, command, command)["rows"]
    assert sorted(row["new"] for row in rows) == pytest.approx(sorted(b["median_s"] for b in shown))


def test_what_earlier_runs_left_is_not_taken():
    subprocess.run(["tar", "-xf", DATA / "criterion.tar.gz"], check=True)
    touch = "touch criterion/knead/*/*.json"
    result = report("bench", "-r", 2, "--results", "criterion", touch, touch)
    assert list(rows_by_name(result)) == ["knead"]
    done = run("bench", "--results", "criterion", touch, "true", status=1)
    assert "`true`" in done.stderr and "wrote nothing to criterion" in done.stderr
    appending = ["bench", "--harness", "-r", 2, "./harness a 1 >> out", "./harness b 2 >> out"]
    assert "appends to out" in run(*appending, status=1).stderr
    run(*appending, "--prepare", "rm -f out")


def test_failures():
    failing = "./harness b 100; echo '--- FAIL: BenchmarkBake'; exit 1"
    words = ["bench", "--harness", "-r", 2, "./harness a 100"]
    assert "FAIL: BenchmarkBake" in run(*words, failing, status=1).stderr
    done = run(*words, failing, "-i", "--fail-above", 5, status=3)
    assert "BenchmarkBake" in done.stdout and done.stderr.count("packages that failed") == 1
    assert "no benchmark results" in run(*words, "echo hello", status=1).stderr
    assert "two sides" in run(*words, "b", "c", status=2).stderr
    assert "--save" in run(*words, "b", "--export-csv", "x.csv", status=2).stderr
    run(*words, failing, "-i", "--save", "failed.json")
    assert "BenchmarkBake" in run("diff", "failed.json", "--fail-above", 5, status=3).stdout


def test_saved_figures_keep_their_pairs_and_metrics():
    sides = ["./harness a 100 900 300", "./harness b 111 990 333"]
    live = rows_by_name(harness("-r", 6, *sides, "--save", "both.json"))["BenchmarkKnead"]
    saved = rows_by_name(report("diff", "both.json"))["BenchmarkKnead"]
    assert 0.1 <= saved["change"] <= 0.11 + 1e-9
    assert saved["interval"] == pytest.approx(live["interval"])
    assert (
        rows_by_name(report("diff", "both.json", "--metric", "B/op"))["BenchmarkRest"]["new"] == 8
    )
    for name, ns in (("old", 100), ("new", 150)):
        harness("-r", 2, f"./harness {name} {ns}", "--save", f"{name}.json")
    rows = rows_by_name(report("diff", "old.json", "new.json"))
    assert rows["BenchmarkKnead"]["change"] == pytest.approx(0.5)


def test_a_page():
    run("bench", "--harness", "-r", 2, "./harness a 1", "./harness b 2", "-o", "page.html")
    assert "./harness a 1 and ./harness b 2" in Path("page.html").read_text()


def test_the_hint():
    done = run("bench", "--json", "-r", 2, "./harness a 100", "./harness b 200")
    assert "add --harness" in done.stderr and "add --harness" in json.loads(done.stdout)["hint"]
    assert Path("a.count").read_text() == "x\n" * 2
    text = run("bench", "-r", 1, f"cat {DATA / 'other/gbench.txt'}").stdout
    assert "--benchmark_out=out.json`, and add --harness" in " ".join(text.split())
    assert "hint" not in report("bench", "-r", 1, "echo bench")
    Path("Makefile").write_text("perf:\n\t@./harness c 100\n")
    assert "add --harness" in report("bench", "-r", 1, "make perf")["hint"]
    Path("plain").write_text("BenchmarkKnead 9 100 ns/op\n")
    assert "add --harness" in report("bench", "-r", 1, "true", "true", "cat pla?n")["hint"]


@pytest.mark.parametrize(
    "command, runs",
    [("echo hello", 2), ("echo hello | grep h", 3), ("head -c 1000000 /dev/zero", 3)],
)
def test_a_first_run_that_the_look_at_its_output_may_have_slowed_is_repeated(command, runs):
    run("bench", "-r", 2, f"echo >> runs; {command}")
    assert Path("runs").read_text() == "\n" * runs


def test_one_round_gives_no_verdict():
    sides = ["./harness a 150 100 100", "./harness b 100"]
    result = harness("--max-time", 0.001, *sides)
    assert result["rounds"] == 3 and not any(row["significant"] for row in result["rows"])
    result = harness("-r", 1, *sides)
    assert result["verdict"] == "inconclusive"
    assert not any(row["significant"] for row in result["rows"])


# Like a real harness, it works for a set time. The times that it prints are those of one loop a ns.
OVEN = """#include <stdio.h>
#include <stdlib.h>
#include <time.h>
volatile long sum;
void mix(long n) { for (long i = 0; i < n; i++) sum += i; }
void fold(long n) { for (long i = 0; i < n; i++) sum += i; }
void BenchmarkKnead(long n) { mix(1000000); fold(n); }
void BenchmarkRest(long n) { mix(n); }
void measure(const char *name, void (*work)(long), long n, long ns) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;) work(n);
    printf("Benchmark%s-2 9 %ld ns/op\\n", name, ns);
}
int main(int count, char **words) {
    measure("Knead", BenchmarkKnead, atol(words[1]), 1000000 + atol(words[1]));
    measure("Rest", BenchmarkRest, 1000000, 1000000);
}
"""


@pytest.mark.native
def test_explanations_are_for_one_iteration():
    need_sampling()
    Path("oven.c").write_text(OVEN)
    subprocess.run(["cc", "oven.c", "-o", "oven"], check=True)
    [why] = harness("-r", 2, "--explain", "./oven 1000000", "./oven 7000000")["explanations"]
    assert why["benchmark"].startswith("BenchmarkKnead") and why["per_iteration"]
    assert sum(row["delta"] for row in why["rows"]) == pytest.approx(6e6, rel=0.05)
    assert why["rows"][0]["name"] == "fold"
    assert why["rows"][0]["delta"] == pytest.approx(6e6, rel=0.3)


@pytest.mark.native
def test_go_with_uncommitted_work():
    """Go holds the length of its process constant, whatever the benchmark costs."""
    source = """package oven
import ("testing"; "time")
func BenchmarkRest(b *testing.B) { for i := 0; i < b.N; i++ { time.Sleep(%d * time.Millisecond) } }
"""
    Path("go.mod").write_text("module oven\ngo 1.19\n")
    Path("oven_test.go").write_text(source % 1)
    head = commit_all()
    Path("oven_test.go").write_text(source % 100)
    build = "go test -vet=off -c -o oven.test"
    result = harness(
        *("-r", 2, "--git", "HEAD", ".", "--build", build),
        "./oven.test -test.bench . -test.benchtime 1x",
    )
    [row] = result["rows"]
    assert row["name"].startswith("BenchmarkRest") and 1e-3 <= row["base"] < 0.1 <= row["new"]
    assert result["trees"] == [
        {"name": "HEAD", "commit": head, "uncommitted": False},
        {"name": "working tree", "commit": head, "uncommitted": True},
    ]


@pytest.mark.native
def test_google_benchmark():
    Path("oven.cc").write_text("""#include <benchmark/benchmark.h>
#include <cstdlib>
static void Rest(benchmark::State& state) {
  for (auto _ : state) state.SetIterationTime(atof(getenv("SECONDS_EACH")));
}
BENCHMARK(Rest)->UseManualTime()->Iterations(3);
BENCHMARK_MAIN();
""")
    subprocess.run(["c++", "oven.cc", "-lbenchmark", "-o", "oven"], check=True)
    sides = [f"SECONDS_EACH={seconds} ./oven" for seconds in (2, 3)]
    assert "--benchmark_out=out.json" in report("bench", "-r", 1, *sides)["hint"]
    for flag in ("--benchmark_out=out.json", "--benchmark_format=json"):
        [row] = harness("-r", 2, *(f"{side} {flag}" for side in sides))["rows"]
        assert (row["base"], row["new"]) == pytest.approx((2, 3))
