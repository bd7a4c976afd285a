"""The gate of `history`, run commit by commit as CI does."""

import json
import math
import random

import pytest
from support import run

GATE = ["--fail-above", 5]


def noisy(levels, deviation=0.01, seed=1):
    dice = random.Random(seed)
    return [level * math.exp(dice.gauss(0, deviation)) for level in levels]


class Project:
    def __init__(self, folder):
        self.path, self.commits = folder / "history.jsonl", 0

    def add(self, results, *words, status=(0, 3), commit=None):
        if isinstance(results, dict):
            results = "".join(f"Benchmark{name} 9 {ns} ns/op\n" for name, ns in results.items())
        words = ["--add", "-", "--commit", commit or f"c{self.commits}", *GATE, *words]
        self.commits += not commit
        return run("history", self.path, *words, stdin=results, status=status)

    def replay(self, values):
        """The result at each commit, and the commits that it blames."""
        found = [json.loads(self.add({"A": value}, "--json").stdout) for value in values]
        return [(one["gate"], blamed(one)) for one in found]


def blamed(document):
    return [c["where"].split()[1] for c in document["gate_checks"] if c["where"] and c["name"]]


def trips(results):
    return [i for i, (result, _) in enumerate(results) if result == "tripped"]


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_only_the_guilty_commit_trips_and_it_is_named_until_the_fix(project):
    results = project.replay(noisy([100] * 12 + [130] * 35 + [100] * 3))
    assert trips(results) == [12]
    assert results[0] == ("undecided", [])
    assert results[13:47] == [("undecided", ["c12"])] * 34
    assert results[47:] == [("passed", [])] * 3


@pytest.mark.parametrize(
    ("levels", "guilty"),
    [
        ([100] * 15 + [1000] + [100] * 12 + [1000] * 3, [15, 28]),
        ([100] * 8 + [130] * 2 + [100] * 4 + [130] + [100] * 3 + [130] * 3, [8, 14, 18]),
        ([100, 100, 1000, 100, 150, 150], [2, 4]),
        ([1000, 100, 100, 100, 150, 150], [4]),
        ([100] * 9 + [1000] + [130] * 3, [9, 10]),
        ([100] * 9 + [10] + [100] * 3, []),
        ([100, 200, 200, 200], [1]),
        ([100, 100, 100, 140, 140], [3]),
        ([100] * 9 + [130, 170, 170, 170], [9, 10]),
        ([100] * 9 + [50] * 3 + [100] * 5, [12]),
        ([100] * 9 + [103] * 9, []),
    ],
)
def test_spikes_and_short_pasts(project, levels, guilty):
    results = project.replay(noisy(levels))
    assert trips(results) == guilty
    assert all(f"c{last}" in results[-1][1] for last in guilty[-1:])


def test_a_noisy_past(project):
    results = project.replay(noisy([100] * 20 + [200] * 5, 0.1))
    assert trips(results) == [20] and results[-1] == ("undecided", ["c20"])


def test_among_common_spikes_a_step_trips_once_it_has_lasted_and_a_tall_one_at_once(project):
    past = ([100] * 6 + [150]) * 4 + [100] * 6
    results = project.replay(noisy([*past, 150, 150, 150, 150, 1500]))[len(past) :]
    step, tall = f"c{len(past)}", f"c{len(past) + 4}"
    waits = ("undecided", [step])
    assert results == [waits, waits, ("tripped", [step]), waits, ("tripped", [tall, step])]


def test_a_count_that_rises_from_zero(project):
    for count, status in ((0, 0), (0, 0), (2, 3), (2, 0)):
        line = f"BenchmarkA 9 5 ns/op {count} allocs/op\n"
        said = project.add(line, "--metric", "allocs/op", status=status).stdout
    assert "rose from 0 since commit c2" in said.splitlines()[0]


def test_what_later_commits_are_told(project, report):
    project.replay(noisy([100] * 8 + [130]))
    said = project.add({"A": 130}, "--markdown", status=0).stdout.splitlines()[0]
    assert said.startswith("### Gate undecided: BenchmarkA is") and "since commit c8" in said
    project.add({"A": 130}, "--fail-undecided", status=4)
    assert project.add({"A": 130}, "--accept", "c8", status=0).stdout.startswith("Gate passed")
    project.add({"A": 170}, "--accept", "c8", status=3)
    assert "no commit c99" in project.add({"A": 170}, "--accept", "c99", status=1).stderr
    assert "at commit c8" in project.add({"A": 130}, commit="c8", status=3).stdout
    page = report.open("history", project.path, "--commit", "c9", *GATE)
    assert page.locator("main").inner_text().startswith("Gate undecided: BenchmarkA")


def test_without_a_commit_an_old_regression_is_still_named():
    table = "".join(f"c{i},{v}\n" for i, v in enumerate(noisy([100] * 9 + [130] * 40)))
    found = json.loads(run("history", "-", *GATE, "--json", stdin="commit,ms\n" + table).stdout)
    assert (found["gate"], blamed(found)) == ("undecided", ["c9"])


def test_vanished_series_are_named_and_nothing_left_trips(project):
    for _ in range(7):
        project.add({"A-8": 100, "B-8": 100})
    said = project.add({"A-8": 100}, status=0).stdout
    assert said.startswith("Gate undecided: BenchmarkB-8 is missing")
    assert project.add({"A-8": 100, "C-8": 100}, status=0).stdout.startswith("Gate passed")
    said = project.add({"A-16": 1000, "C-16": 1000}, status=3).stdout
    assert said.startswith("Gate tripped: nothing is left to compare")
    assert "BenchmarkA-8, BenchmarkC-8" in said and "BenchmarkA-16, BenchmarkC-16" in said


def test_each_machine_answers_for_its_own_series(project):
    for i in range(7):
        project.add({"A": 100}, "--arch", "x86", commit=f"c{i}", status=0)
    assert "no earlier commit" in project.add({"A": 900}, "--arch", "arm", commit="c6").stdout
    project.add({"A": 200}, "--arch", "x86", commit="c7", status=3)
    assert "x86" not in project.add({"A": 900}, "--arch", "arm", commit="c7", status=0).stderr


def test_failed_runs_trip_it_and_leave_no_value(project):
    def hyperfine(seconds, code):
        return json.dumps({"results": [{"command": "a", "times": [seconds], "exit_codes": [code]}]})

    for _ in range(6):
        project.add(hyperfine(1, 0), status=0)
    for _ in range(4):
        said = project.add(hyperfine(0.01, 1), status=3).stdout
        assert said.startswith("Gate tripped: 1 run of a failed")
    found = json.loads(project.add(hyperfine(1, 0), "--json", status=0).stdout)
    assert (found["gate"], found["series"][0]["n"]) == ("passed", 7)


@pytest.mark.parametrize("deviation", [0.02, 0.1])
def test_a_large_history_raises_few_false_alarms(deviation):
    """Of 50 series that are each tested at 2.5%, one would trip at 72% of the commits."""
    values = [noisy([100] * 100, deviation, seed) for seed in range(50)]
    text = "".join(
        json.dumps({"commit": f"c{i}", "wl": f"b{k}", "value": series[i]}) + "\n"
        for i in range(100)
        for k, series in enumerate(values)
    )
    words = ["history", "-", "--fail-above", 1, "--commit"]
    statuses = [run(*words, f"c{i}", stdin=text, status=(0, 3)).returncode for i in range(100)]
    assert statuses.count(3) <= 5
