"""What `bench` writes: its figures against SciPy, its exports against hyperfine's, and reading its
saved results."""

import csv
import json
import math
import re
import shutil
import statistics
import subprocess

import pytest
from scipy import stats
from support import DATA, run, unpacked

SAMPLE = DATA / "bench-v1.json.gz"


def bench(*words):
    return json.loads(run("bench", "--json", "-N", *words).stdout)


def column(result, index, key="wall_s"):
    return [one[key] for one in result["runs"] if one["index"] == index]


def log_ratios(result, index=1):
    return [math.log(b / a) for a, b in zip(column(result, 0), column(result, index), strict=True)]


def hodges_lehmann(values):
    return statistics.median((a + b) / 2 for i, a in enumerate(values) for b in values[i:])


@pytest.mark.parametrize(("runs", "commands"), [(6, 2), (7, 2), (25, 4), (100, 2), (150, 2)])
def test_the_interval_is_what_wilcoxons_test_does_not_reject(runs, commands):
    result = bench("-r", runs, *["true"] * commands)
    for index, comparison in enumerate(result["comparisons"], 1):
        ratios = log_ratios(result, index)
        assert math.log1p(comparison["change"]) == pytest.approx(hodges_lehmann(ratios), abs=1e-12)
        low, high = map(math.log1p, comparison["interval"])
        method = "exact" if runs <= 100 else "approx"
        outside_low, inside_low, inside_high, outside_high = (
            stats.wilcoxon([r - shift for r in ratios], method=method, correction=True).pvalue
            for shift in (low - 1e-12, low + 1e-12, high - 1e-12, high + 1e-12)
        )
        level = 0.05 / (commands - 1)
        assert max(outside_low, outside_high) <= level < min(inside_low, inside_high)


@pytest.mark.parametrize("runs", [2, 5])
def test_a_few_rounds_get_students_interval(runs):
    result = bench("-r", runs, "true", "true")
    expected = stats.ttest_1samp(log_ratios(result), 0).confidence_interval()
    assert result["comparisons"][0]["interval"] == pytest.approx(
        [math.expm1(end) for end in expected], abs=1e-7, rel=1e-9
    )


def test_blocks_are_judged_by_their_best_runs_with_an_allowance_for_reruns():
    result = bench("-r", 8, "-L", "v", "1,2", "-s", ": {v}", "true")
    base, new = ([math.log(value) for value in column(result, index)] for index in (0, 1))
    low, high = stats.ttest_ind(new, base, equal_var=False).confidence_interval()
    gaps = [sorted(side)[2] - min(side) for side in (base, new)]
    measured = stats.norm.ppf(0.975) * math.hypot(*gaps) / math.sqrt(6)
    u = math.hypot(stats.tstd(base), stats.tstd(new)) / math.sqrt(2)

    def reach(side, gap, other):
        s = stats.tstd(side)
        lasting = max(math.hypot(1.3 * s, 20 * s**2), stats.tstd(other))
        terms = 0.03, min(120 * u**2, 0.08), lasting, 5e5 * gap * s * u / 8**2.5
        return math.hypot(measured, min(math.hypot(*terms), 4.6))

    best, shift = min(new) - min(base), (low + high) / 2
    ends = (
        min(best - reach(new, gaps[1], base), shift),
        max(best + reach(base, gaps[0], new), shift),
    )
    expected = [
        math.expm1(ends[0] if ends[0] > 0 else min(ends[0], low)),
        math.expm1(ends[1] if ends[1] < 0 else max(ends[1], high)),
    ]
    assert result["comparisons"][0]["interval"] == pytest.approx(expected, abs=1e-7, rel=1e-7)


def test_summaries_follow_from_the_runs(tmp_path):
    result = bench("-r", 8, "true", "--export-json", tmp_path / "h.json")
    times = column(result, 0)
    [exported] = json.loads((tmp_path / "h.json").read_text())["results"]
    assert exported["times"] == pytest.approx(times)
    expected = {
        "mean": statistics.mean(times),
        "median": statistics.median(times),
        "stddev": statistics.stdev(times),
        "min": min(times),
        "max": max(times),
        "user": statistics.mean(column(result, 0, "user_s")),
        "system": statistics.mean(column(result, 0, "system_s")),
    }
    for key, value in expected.items():
        assert result["commands"][0][f"{key}_s"] == exported[key] == pytest.approx(value)


@pytest.mark.skipif(not shutil.which("hyperfine"), reason="hyperfine is not installed")
@pytest.mark.parametrize(
    "words",
    [
        ["-r", "2", "-L", "z", "1,2", "-L", "a", r"x\,y,", "-n", "n{z}{a}", "true {z} {a}"],
        ["-r", "2", "-L", "v", "1,2", "true {v} | cat", "true {v} {w}"],
        ["-r", "1", "-P", "v", "0.30", "0.7", "-D", "0.2", "true {v}"],
        ["-r", "2", "-P", "v", "1", "6", "-D", "2", "true {v}"],
        ["-r", "2", "-i", "-n", "first", "true", 'false "a,b"'],
    ],
)
def test_exports_have_the_shape_of_hyperfines(tmp_path, words):
    def shapes(folder):
        results = json.loads((folder / "json").read_text())["results"]
        head, *rows = csv.reader((folder / "csv").read_text().splitlines())
        table = (folder / "markdown").read_text()
        return (
            [
                (
                    list(r),
                    r["command"],
                    r.get("parameters"),
                    r["exit_codes"],
                    len(r["times"]),
                    r["stddev"] is None,
                )
                for r in results
            ],
            head,
            [[row[0], *row[8:]] for row in rows],
            re.sub(r"\d+\.\d( |$)|\d+\.\d\d( ± \d+\.\d\d)? \|$", "#", table, flags=re.M),
        )

    words = ["-N", "-u", "millisecond", *words]
    words += [f"--export-{kind}={kind}" for kind in ("json", "csv", "markdown")]
    subprocess.run(["hyperfine", *words], cwd=tmp_path, check=True, capture_output=True)
    expected = shapes(tmp_path)
    for path in tmp_path.iterdir():
        path.unlink()
    run("bench", *words, cwd=tmp_path)
    assert shapes(tmp_path) == expected


def read(command, *words, **options):
    return json.loads(run(command, *words, "--json", **options).stdout)


def test_version_1_is_still_read():
    saved = json.loads(unpacked(SAMPLE))
    shown = read("show", SAMPLE)
    assert shown["format"] == "hotlap-bench"
    assert [(b["name"], b["n"], b["median_s"]) for b in shown["benchmarks"]] == [
        (name, 12, pytest.approx(statistics.median(column(saved, index))))
        for index, name in enumerate(("short", "long"))
    ]
    compared = read("diff", SAMPLE)
    assert compared["verdict"] == "slower"
    assert compared["change"] == pytest.approx(math.expm1(hodges_lehmann(log_ratios(saved))))
    assert read("diff", SAMPLE, "--metric", "memory")["unit"] == "bytes"


@pytest.mark.parametrize(
    "words", [["-r", 4, "true", "true"], ["-r", 30, "true", "true"], ["true", "sleep 0.1"]]
)
def test_diff_repeats_the_verdict_on_one_saved_file(tmp_path, words):
    [expected] = bench(*words, "--save", tmp_path / "a.json")["comparisons"]
    compared = read("diff", tmp_path / "a.json")
    assert compared["verdict"] == expected["verdict"]
    assert compared["interval"] == pytest.approx(expected["interval"], abs=1e-7)


def test_two_saved_files_are_compared_by_name(tmp_path):
    saved = json.loads(unpacked(SAMPLE))
    for one in saved["runs"]:
        one["wall_s"] *= 1 + one["index"]
    (tmp_path / "new.json").write_text(json.dumps(saved, sort_keys=True, indent=1))
    rows = read("diff", SAMPLE, tmp_path / "new.json")["rows"]
    assert [(row["name"], row["new"] / row["base"], row["significant"]) for row in rows] == [
        ("long", pytest.approx(2), True),
        ("short", pytest.approx(1), False),
    ]


def test_a_newer_version_is_refused():
    newer = unpacked(SAMPLE).replace(b'"version": 1', b'"version": 2')
    assert "version 2" in run("show", stdin=newer, status=1).stderr


@pytest.mark.parametrize("index", [b"2", b"-1", b"0.5", b"null"])
def test_a_damaged_run_is_skipped_with_a_warning(index):
    done = run(
        "show", "--json", stdin=unpacked(SAMPLE).replace(b'"index": 0', b'"index": ' + index, 1)
    )
    assert [one["n"] for one in json.loads(done.stdout)["benchmarks"]] == [11, 12]
    assert "skipped" in done.stderr


def test_a_cut_file_never_passes_in_silence():
    whole = unpacked(SAMPLE)
    for length in range(1, len(whole) - 2, 97):
        assert run("show", stdin=whole[:length], status=(0, 1)).stderr
