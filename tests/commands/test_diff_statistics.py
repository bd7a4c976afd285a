"""The figures of `hotlap diff` against SciPy's, and its error rates in seeded simulations."""

import numpy as np
import pytest
from comparing import Files, diff, flagged, in_turns
from scipy import optimize, stats
from support import rows_by_name

TRIALS = 200
MOST_FALSE_ALARMS = 16  # Of 200, what a true rate of 5% stays within 97 times in 100.
SHARES = np.array([0.2, 0.23, 0.17, 0.14, 0.1, 0.06, 0.04, 0.03, *[0.003] * 10])
SAMPLES = 10_000


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def welch(base, new):
    return stats.ttest_ind(np.log(new), np.log(base), equal_var=False)


def interval(test):
    return pytest.approx(np.expm1(test.confidence_interval()), rel=1e-6)


def test_benchmarks_get_welch_on_logarithms_and_benjamini_hochberg(files, rng):
    base = {f"b{i}": rng.lognormal(-i, 0.05, 3 + i) for i in range(12)}
    new = {f"b{i}": rng.lognormal(-i + 0.01 * i, 0.08, 14 - i) for i in range(12)}
    result = diff(files.hyperfine(base), files.hyperfine(new), "--noise", 0)
    rows = rows_by_name(result)
    tests = [welch(base[name], new[name]) for name in base]
    adjusted = stats.false_discovery_control([test.pvalue for test in tests])
    for name, test, p in zip(base, tests, adjusted, strict=True):
        assert rows[name]["base"] == pytest.approx(stats.gmean(base[name]))
        assert rows[name]["interval"] == interval(test)
        assert (rows[name]["p"], rows[name]["significant"]) == (pytest.approx(p), p <= 0.05)

    shift = np.log(stats.gmean([stats.gmean(new[n]) / stats.gmean(base[n]) for n in base]))
    series = [*base.values(), *new.values()]
    variances = np.array([(stats.sem(np.log(times)) / 12) ** 2 for times in series])
    freedom = variances.sum() ** 2 / sum(variances**2 / [len(times) - 1 for times in series])
    ends = stats.t.interval(0.95, freedom, shift, variances.sum() ** 0.5)
    assert [result["change"], *result["interval"]] == pytest.approx(np.expm1([shift, *ends]))


def test_assumed_noise_widens_the_interval_and_the_p_value_alike(files, rng):
    base, new = rng.lognormal(0, 0.02, 4), rng.lognormal(0.06, 0.02, 5)
    [row] = diff(files.hyperfine({"a": base}), files.hyperfine({"a": new}), "--noise", 3)["rows"]
    test, shift = welch(base, new), np.log(stats.gmean(new) / stats.gmean(base))

    def reach(p):
        assumed = np.log(1.03) * stats.norm.isf(p / 2) / stats.norm.isf(0.025)
        return np.hypot(test.confidence_interval(1 - p).high - shift, assumed)

    assert row["interval"] == pytest.approx(np.expm1([shift - reach(0.05), shift + reach(0.05)]))
    assert row["p"] == pytest.approx(optimize.brentq(lambda p: reach(p) - shift, 1e-9, 0.9), 1e-5)


def test_files_and_forks_count_as_one_observation_each(files, rng):
    base, new = (
        rng.lognormal(rng.normal(0, 0.1, (count, 1)), 0.01, (count, 6)) for count in (3, 4)
    )
    expected = interval(welch(stats.gmean(base, axis=1), stats.gmean(new, axis=1)))
    old, fresh = ([files.hyperfine({"a": times}) for times in side] for side in (base, new))
    result = diff(*in_turns(old, fresh))
    assert (result["interval"], result["assumed_noise"]) == (expected, 0)
    jmh = (
        files.json(
            [{"benchmark": "a", "primaryMetric": {"scoreUnit": "s/op", "rawData": s.tolist()}}]
        )
        for s in (base, new)
    )
    assert diff(*jmh, "--noise", 0)["interval"] == expected


def test_samples_are_poisson(files):
    base, new = np.array([900, 400, 200]), np.array([1000, 480, 190])
    sides = (files.folded(dict(zip("abc", side, strict=True))) for side in (base, new))
    result = diff(*sides, "--noise", 0)
    ends = stats.norm.interval(0.95, np.log(1670 / 1500), (1 / 1500 + 1 / 1670) ** 0.5)
    assert result["interval"] == pytest.approx(np.expm1(ends))
    exact = [stats.binomtest(a, a + b).pvalue for a, b in zip(base, new, strict=True)]
    found = [rows_by_name(result)[name]["p"] for name in "abc"]
    assert found == pytest.approx(stats.false_discovery_control(exact), rel=0.01)


def test_several_profiles_a_side_get_welch(files):
    base, new = [10_000, 11_000, 10_400], [13_000, 12_100, 12_900, 13_800]
    old, fresh = ([files.folded({"m;a": weight}) for weight in side] for side in (base, new))
    result = diff(*in_turns(old, fresh))
    assert (result["interval"], result["noise_covers"]) == (interval(welch(base, new)), "runs")
    assert result["rows"][0]["p"] == pytest.approx(
        stats.ttest_ind(base, new, equal_var=False).pvalue
    )


def test_frames_are_tested_in_blocks(files, rng):
    base, new = rng.integers(900, 1100, 100), rng.integers(950, 1200, 1100)
    sides = (files.frames([[("work", int(time))] for time in side]) for side in (base, new))
    means = base.reshape(5, -1).mean(axis=1), new.reshape(10, -1).mean(axis=1)
    first = diff(*sides, "--noise", 0)["rows"][0]
    assert first["p"] == pytest.approx(
        stats.ttest_ind(*means, equal_var=False).pvalue, abs=0, rel=1e-5
    )


def test_spans_without_frames_go_by_how_their_calls_vary(files, rng):
    base, new = rng.integers(50, 150, 30), rng.integers(60, 170, 30)
    sides = (files.spans([("work", int(time)) for time in side]) for side in (base, new))
    [row] = diff(*sides, "--noise", 0)["rows"]
    assert row["p"] == pytest.approx(stats.ttest_ind(base, new, equal_var=False).pvalue)


def profile(files, rng, slowdown=1.0):
    """A run whose speed varies by 4% as a whole, and each function's by 1% more."""
    rates = SAMPLES * SHARES * rng.lognormal(0, 0.04) * rng.lognormal(0, 0.01, len(SHARES))
    rates[0] *= slowdown
    return files.folded({f"main;f{i}": count for i, count in enumerate(rng.poisson(rates))})


@pytest.mark.parametrize("flags", [(), ("--normalize",)])
def test_reruns_of_a_profile_seldom_have_a_row_flagged(files, rng, flags):
    results = (diff(profile(files, rng), profile(files, rng), *flags) for _ in range(TRIALS))
    assert sum(bool(flagged(result)) for result in results) <= MOST_FALSE_ALARMS


def test_a_fifth_made_a_fifth_slower_is_first_and_flagged_if_the_noise_is_given(files, rng):
    pairs = ((profile(files, rng), profile(files, rng, 1.2)) for _ in range(TRIALS))
    firsts = (diff(*pair, "--noise", 3)["rows"][0] for pair in pairs)
    assert sum(row["name"] == "f0" and row["significant"] for row in firsts) >= 0.9 * TRIALS


def test_three_runs_a_side_cover_the_truth(files, rng):
    misses = 0
    for _ in range(TRIALS):
        old, new = ([profile(files, rng) for _ in range(3)] for _ in range(2))
        low, high = diff(*in_turns(old, new))["interval"]
        misses += not low <= 0 <= high
    assert misses <= MOST_FALSE_ALARMS


def shared_machine(rng, count, slowdown=1.0):
    """Runs beside a neighbour that slows some functions five times as much as others."""
    sensitivity = np.resize([0.4, 1.3, 0.8, 1.1, 2.0], len(SHARES))
    rates = SAMPLES * SHARES * np.exp(rng.normal(0, 0.12, (count, 1)) * sensitivity)
    rates[:, 0] *= slowdown
    return rng.poisson(rates)


def diff_runs(files, base, new):
    old, fresh = (
        [files.folded({f"main;f{i}": count for i, count in enumerate(run)}) for run in side]
        for side in (base, new)
    )
    return diff(*in_turns(old, fresh))


def test_rows_are_also_tested_at_equal_pace(files, rng):
    base, new = (
        np.round(1e6 * rng.lognormal(0, 0.15, (count, 1)) * rng.lognormal(0, 0.02, (count, 5)))
        for count in (4, 5)
    )
    new[:, 0] = np.round(new[:, 0] * 1.5)
    runs, is_new = np.vstack([base, new]), np.repeat([0, 1], [4, 5])
    pace = np.median(runs / ((base.mean(axis=0) + new.mean(axis=0)) / 2), axis=1)
    design = np.column_stack([np.ones(9), is_new, pace])
    expected = []
    for row in runs.T:
        fit, [squares], *_ = np.linalg.lstsq(design, row)
        error = (max(squares / 6, row.mean()) * np.linalg.inv(design.T @ design)[1, 1]) ** 0.5
        plain = stats.ttest_ind(row[4:], row[:4], equal_var=False)
        adjusted = 2 * stats.t.sf(abs(fit[1]) / error, 6) if fit[1] * plain.statistic > 0 else 1
        expected.append(min(2 * plain.pvalue, 2 * adjusted, 1.0))
    rows = rows_by_name(diff_runs(files, base.astype(int), new.astype(int)))
    found = [rows[f"f{i}"]["p"] for i in range(5)]
    assert found == pytest.approx(stats.false_discovery_control(expected), rel=1e-5)


def test_five_runs_a_side_see_through_a_shared_machine(files, rng):
    alarms = found = 0
    for _ in range(TRIALS):
        base = shared_machine(rng, 5)
        alarms += bool(flagged(diff_runs(files, base, shared_machine(rng, 5))))
        found += "f0" in flagged(diff_runs(files, base, shared_machine(rng, 5, 1.2)))
    assert alarms <= MOST_FALSE_ALARMS
    assert found >= 0.9 * TRIALS


def test_correlated_frames_raise_few_false_alarms(files, rng):
    def trace():
        level, frames = rng.normal(0, 50), []
        for step in rng.normal(0, 50 * (1 - 0.9**2) ** 0.5, 500):
            level = 0.9 * level + step
            frames.append([("work", round(1000 + level))])
        return files.frames(frames)

    verdicts = [diff(trace(), trace(), "--noise", 0)["verdict"] for _ in range(TRIALS)]
    assert verdicts.count("slower") + verdicts.count("faster") <= MOST_FALSE_ALARMS


def test_many_equal_benchmarks_seldom_have_one_flagged(files, rng):
    def suite():
        return files.hyperfine({f"b{i}": rng.lognormal(0, 0.1, 6) for i in range(40)})

    results = (diff(suite(), suite(), "--noise", 0) for _ in range(TRIALS))
    assert sum(bool(flagged(result)) for result in results) <= MOST_FALSE_ALARMS
