"""--fail-above: one rule, stated first in every output."""

import json
import random

import pytest
from comparing import Files, diff
from support import run

WOBBLE = [1.000, 1.004, 0.997, 1.002, 0.999, 0.996, 1.003, 1.001]
FOUR = {"A": 100, "B": 200, "C": 300, "D": 400}
GATE = ["--fail-above", 5]


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


def go(files, times, count=8, more=""):
    lines = [
        f"Benchmark{name}-8 1000 {ns * wobble} ns/op\n"
        for name, ns in times.items()
        for wobble in WOBBLE[:count]
    ]
    return files.text("".join(lines) + more)


def checks(document, result):
    return [(c["kind"], c["name"]) for c in document["gate_checks"] if c["result"] == result]


def test_one_benchmark_of_four_trips_it_unless_only_the_mean_is_asked_for(files):
    base, new = go(files, FOUR), go(files, {**FOUR, "A": 200, "B": 100})
    for words in ([], ["--each"]):
        found = diff(base, new, *GATE, *words, status=3)
        assert checks(found, "tripped") == [("change", "BenchmarkA-8")]
    said = " ".join(run("diff", base, new, "--fail-above", 30, "--mean").stdout.split())
    assert "BenchmarkA-8: +100.0%" in said and "--mean lets it through" in said
    doubled = go(files, {name: 2 * ns for name, ns in FOUR.items()})
    assert diff(base, doubled, *GATE, "--mean", status=3)["gate"] == "tripped"


@pytest.mark.parametrize(
    ("factor", "limit", "result", "status"),
    [(1, 80, "passed", 0), (1.05, 5, "undecided", 4), (2, 5, "tripped", 3)],
)
def test_every_output_starts_with_the_result(files, report, factor, limit, result, status):
    sides = go(files, FOUR), go(files, {**FOUR, "A": 100 * factor})
    words = ["diff", *sides, "--fail-above", limit, "--fail-undecided"]
    assert run(*words, status=status).stdout.startswith(f"Gate {result}: ")
    assert run(*words, "--markdown", status=status).stdout.startswith(f"### Gate {result}: ")
    document = json.loads(run(*words, "--json", status=status).stdout)
    assert next(iter(document.items())) == ("gate", result)
    assert run(*words, "--csv", status=status).stdout.startswith("name,base,new")
    page = report.open(*words, status=status)
    assert page.locator("main").inner_text().startswith(f"Gate {result}: ")
    said = run(*words[:-1], status=3 if status == 3 else 0).stderr
    assert (result in said) == (result != "passed")


def test_there_is_no_gate_without_a_limit(files):
    base = go(files, FOUR)
    assert "gate" not in diff(base, base)
    for flag in ("--fail-undecided", "--each", "--mean"):
        assert "--fail-above" in run("diff", base, base, flag, status=2).stderr


@pytest.mark.parametrize("count", [1, 6])
@pytest.mark.parametrize("words", [[], ["--mean"]])
def test_a_rise_from_zero_trips_it_and_zero_that_stays_passes(files, count, words):
    def allocations(first):
        line = "Benchmark{}-8 9 5 ns/op {} allocs/op\n"
        return files.text((line.format("A", first) + line.format("B", 0)) * count)

    words = ["--metric", "allocs/op", *GATE, *words]
    found = diff(allocations(0), allocations(1), *words, status=3)
    assert checks(found, "tripped") == [("change", "BenchmarkA-8")]
    assert diff(allocations(0), allocations(0), *words)["gate"] == "passed"
    assert diff(allocations(3), allocations(0), *words)["gate"] == "passed"


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("names", ["A", "ABCD"])
def test_a_tenfold_regression_trips_it_however_few_the_runs(files, count, names):
    times = {name: FOUR[name] for name in names}
    found = diff(go(files, times, count), go(files, {**times, "A": 1000}, count), *GATE, status=3)
    assert checks(found, "tripped")[0] == ("change", "BenchmarkA-8")


def test_a_tenfold_regression_trips_it_on_a_busy_machine_too(files):
    def erratic(ns):
        return files.text("".join(f"BenchmarkA-8 9 {ns * k} ns/op\n" for k in (1, 1, 1, 9, 8, 9)))

    assert diff(erratic(100), erratic(1000), *GATE, status=3)["gate"] == "tripped"
    assert diff(erratic(100), erratic(150), *GATE)["gate"] == "undecided"


def test_with_one_run_the_other_benchmarks_show_how_steady_the_machine_was(files):
    base = go(files, FOUR, 1)
    steady, busy = (
        {"A": 200, "B": 201, "C": 298, "D": 402},
        {"A": 300, "B": 150, "C": 390, "D": 400},
    )
    assert diff(base, go(files, steady, 1), *GATE, status=3)["gate"] == "tripped"
    uneasy = {"A": 276, "B": 240, "C": 342, "D": 328}
    assert diff(base, go(files, uneasy, 1), *GATE, status=3)["gate"] == "tripped"
    assert diff(base, go(files, busy, 1), *GATE)["gate"] == "undecided"
    assert diff(base, go(files, {**busy, "A": 1000}, 1), *GATE, status=3)["gate"] == "tripped"


@pytest.mark.parametrize(
    "new",
    [
        {"A": 200, "B": 303, "C": 298, "D": 395},  # Another benchmark is erratic.
        {"A": 200, "B": 400, "C": 301, "D": 398},
        {"A": 200, "B": 202},
    ],
)
def test_a_doubling_with_one_timing_trips_it_if_most_others_stood_still(files, new):
    base = go(files, {name: FOUR[name] for name in new}, 1)
    found = diff(base, go(files, new, 1), *GATE, status=3)
    assert ("change", "BenchmarkA-8") in checks(found, "tripped")


def test_in_a_large_suite_one_doubled_timing_counts_only_if_no_others_jumped(files):
    base = {f"N{i}": 100 for i in range(60)}
    calm = {name: 100 + i % 5 for i, name in enumerate(base)} | {"N0": 200}
    jumpy = calm | {"N1": 140, "N2": 70, "N3": 135}
    assert diff(go(files, base, 1), go(files, calm, 1), *GATE, status=3)["gate"] == "tripped"
    assert diff(go(files, base, 1), go(files, jumpy, 1), *GATE)["gate"] == "undecided"


def test_slow_repeats_alone_do_not_trip_it(files):
    repeats = "".join(f"BenchmarkA-8 9 {ns} ns/op\n" for ns in (100, 101, 700, 650, 720, 690))
    new = go(files, {name: FOUR[name] for name in "BCD"}, 6, repeats)
    assert diff(go(files, FOUR, 6), new, *GATE)["gate"] == "undecided"


def test_one_run_a_side_decides_nothing_about_a_modest_change(files):
    sides = go(files, {"A": 100}, 1), go(files, {"A": 130}, 1)
    assert diff(*sides, *GATE)["gate"] == "undecided"


def test_a_large_suite_raises_few_false_alarms(files):
    """Tested alone at 2.5% each, one of 100 unchanged benchmarks would trip 92% of the time."""
    dice = random.Random(1)

    def suite():
        return go(files, {f"N{i}": dice.lognormvariate(5, 0.05) for i in range(100)}, 1)

    def trial():
        words = [*(suite() for _ in range(5)), "--vs", *(suite() for _ in range(5))]
        return diff(*words, "--fail-above", 0, status=(0, 3))["gate"]

    assert [trial() for _ in range(60)].count("tripped") <= 3


def hyperfine(seconds, code):
    times = [seconds * wobble for wobble in WOBBLE]
    return json.dumps({"results": [{"command": "app", "times": times, "exit_codes": [code] * 8}]})


def google(**flags):
    rows = [{"name": name, "real_time": 5, "run_type": "iteration"} for name in ("good", "app")]
    return json.dumps({"benchmarks": [rows[0], {**rows[1], **flags}]})


def launches(*worked):
    record = {"wl": "app", "variant": "v", "cpu": 5, "err": "secret"}
    return "".join(
        json.dumps({**record, "label": str(i), "ok": ok}) + "\n" for i, ok in enumerate(worked)
    )


GO = "BenchmarkA-8 10 5 ns/op\n"


@pytest.mark.parametrize(
    ("sound", "failed", "named"),
    [
        (hyperfine(0.05, 0), hyperfine(0.005, 1), "8 runs of app failed"),
        (google(), google(error_occurred=True), "1 run of app failed"),
        (launches(True, True), launches(True, False), "1 run of app [v] failed"),
        (GO, GO + "--- FAIL: BenchmarkB\nFAIL\n", "1 run of BenchmarkB failed"),
        (GO, GO + "FAIL\tex/b [build failed]\n", "a build, test or benchmark failed"),
    ],
)
def test_failed_runs_never_pass_and_are_named_without_a_gate_too(files, sound, failed, named):
    sound, failed = files.text(sound), files.text(failed)
    for sides in ((sound, failed), (failed, sound)):
        comment = run("diff", *sides, *GATE, "--markdown", status=3).stdout
        assert named in comment.replace("\\", "").splitlines()[0]
        assert "secret" not in comment
        assert named in run("diff", *sides).stdout


def test_a_failure_that_the_filters_leave_out_does_not_count(files):
    base, new = files.text(google()), files.text(google(error_occurred=True))
    assert checks(diff(base, new, *GATE, "--ignore", "app"), "tripped") == []


def test_unusable_results_never_pass(files):
    whole = json.dumps({"results": [{"command": name, "times": WOBBLE} for name in "ab"]})
    for broken in (whole[:-20], whole[: whole.index(', {"command": "b"')]):
        found = diff(files.text(whole), files.text(broken), "--fail-above", 80, status=3)
        assert ("unusable", None) in checks(found, "tripped")
    not_a_number = go(files, FOUR, more="BenchmarkD-8 0 NaN ns/op\n")
    assert diff(go(files, FOUR), not_a_number, *GATE, status=3)["gate"] == "tripped"


def test_a_profile_that_lost_samples_does_not_pass(files):
    whole = files.perf({"a": 900})
    lossy = files.text(whole.read_text() + "app 7 2.0: PERF_RECORD_LOST lost 2\n")
    assert diff(whole, whole, "--fail-above", 200)["gate"] == "passed"
    assert diff(whole, lossy, "--fail-above", 200)["gate"] == "undecided"


def test_vanished_and_renamed_benchmarks_are_named_beyond_the_rows_shown(files):
    many = {f"N{i}": 100 for i in range(30)}
    sides = go(files, {**many, "Old": 5}), go(files, {**many, "Renamed": 50})
    for words in (["--fail-above", 80], []):
        comment = run("diff", *sides, *words, "--markdown").stdout.replace("\\", "")
        assert "so not compared: BenchmarkOld-8." in comment
        assert "renamed, and so not compared: BenchmarkRenamed-8." in comment
    assert diff(*sides, "--fail-above", 80)["gate"] == "undecided"
    assert diff(go(files, many), sides[1], "--fail-above", 80)["gate"] == "passed"


def test_nothing_left_to_compare_trips_it_and_the_comment_says_why(files, tmp_path):
    sides = go(files, {"A": 1, "B": 1}), go(files, {"C": 1, "D": 1})
    run("diff", *sides, *GATE, "-o", tmp_path / "c.md", status=3)
    comment = (tmp_path / "c.md").read_text()
    assert comment.startswith("### Gate tripped: nothing is left to compare")
    assert all(f"Benchmark{name}" in comment.split("|")[0] for name in "ABCD")


def test_bench_states_failed_runs_first_in_every_output(report, tmp_path):
    words = ["bench", "-i", "-N", "--runs", 5, "sleep 0.01", "false", *GATE]
    heading = "Gate tripped: 5 runs of false failed"
    assert run(*words, "--save", tmp_path / "s.json", status=3).stdout.startswith(heading)
    assert run(*words, "--markdown", status=3).stdout.startswith(f"### {heading}")
    assert next(iter(json.loads(run(*words, "--json", status=3).stdout))) == "gate"
    page = report.open(*words, status=3)
    assert page.locator("main").inner_text().startswith(heading)
    assert page.locator(".verdict h2").inner_text().lower().endswith("false, against sleep 0.01")
    assert diff(tmp_path / "s.json", *GATE, status=3)["gate_checks"][0]["kind"] == "failed"
    assert "false failed in 5 of 5 runs" in run(*words[:-2], "--markdown").stdout


def test_the_cure_for_a_command_whose_normal_status_is_1():
    command = "grep absent /dev/null || test $? = 1"
    said = run("bench", "--runs", 6, command, command, "--fail-above", 10000, "--json").stdout
    assert json.loads(said)["gate"] == "passed"
