"""Each tool's way to say that a run failed reaches the runs model."""

import json

import pytest
from support import run, run_json

# As Go 1.26 prints them.
GO_FAILS = """pkg: ex/m/a
BenchmarkOk-2      \t    1000\t         1.152 ns/op
--- FAIL: BenchmarkEarly
    a_test.go:4: boom
BenchmarkLate-2    \t--- FAIL: BenchmarkLate-2
    a_test.go:5: boom
--- FAIL: BenchmarkSub/x
    a_test.go:6: no
BenchmarkSub/y-2   \t    1000\t         0.2410 ns/op
--- FAIL: BenchmarkSub
FAIL
exit status 1
FAIL\tex/m/a\t0.025s
"""
GO_OK = "pkg: ex/m/b\nBenchmarkOk2-2 \t 1000\t 0.7120 ns/op\n"
GO_PANIC = "panic: x\n\ngoroutine 10 [running]:\nexit status 2\nFAIL\tex/m/b\t0.040s\nFAIL\n"
NAMED = [(f"Benchmark{name}", 1, False) for name in ("Early", "Late-2", "Sub/x")]
UNNAMED = [(None, 1, False)]


def google(**flags):
    row = {"run_type": "iteration", "real_time": 5, "cpu_time": 5, "time_unit": "ns"}
    return json.dumps({"benchmarks": [{"name": "good", **row}, {"name": "bad", **row, **flags}]})


def launch(label, **more):
    return json.dumps({"wl": "w", "variant": "v", "label": label, "cpu": 5, **more}) + "\n"


def failures(text, *words):
    found = run_json("show", *words, stdin=text)["failures"]
    return [(one["name"], one["runs"], one["timed"]) for one in found]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (GO_OK + "PASS\nok  \tex/m/b\t0.019s\n", []),
        (GO_FAILS + "FAIL\n", NAMED),
        (GO_OK + GO_PANIC, UNNAMED),
        (GO_FAILS + GO_OK + GO_PANIC, NAMED + UNNAMED),
        (GO_OK + "--- FAIL: BenchmarkEarly\n" + GO_PANIC, NAMED[:1] + UNNAMED),
        ("FAIL\tex/m/c [build failed]\n" + GO_OK + "PASS\nFAIL\n", UNNAMED),
        (GO_OK + "--- FAIL: TestOther (0.00s)\nFAIL\n", UNNAMED),
        (google(error_occurred=True), [("bad", 1, False)]),
        (google(skipped=True), []),
        (
            '{"results": [{"command": "a", "times": [1, 2, 4], "exit_codes": [0, 1, null]}]}',
            [("a", 2, True)],
        ),
        (launch("1", ok=True) + launch("2", ok=False, err="secret"), [("w [v]", 1, False)]),
    ],
)
def test_failed_runs_are_counted_by_benchmark(text, expected):
    assert failures(text) == expected
    assert "secret" not in run("show", stdin=text).stdout


def test_bench_saves_its_failures():
    saved = run("bench", "-i", "-N", "--runs", 3, "true", "false", "--json").stdout
    assert failures(saved) == [("false", 3, True)]


def test_filters_leave_out_named_failures_only():
    assert failures(GO_FAILS + GO_OK + GO_PANIC, "--ignore", "Early|Late|Sub") == UNNAMED


def test_results_of_which_all_failed_say_so():
    text = json.dumps({"benchmarks": json.loads(google(error_occurred=True))["benchmarks"][1:]})
    assert "failed" in run("show", stdin=text, status=1).stderr
