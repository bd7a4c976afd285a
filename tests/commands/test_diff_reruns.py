"""What `hotlap diff` allows for the machine when the sides did not run in turns. The figures follow
docs/internals/statistics.md, and the simulated machine follows recordings of a shared one."""

import json
import os
import subprocess

import numpy as np
import perf_files
import pytest
from comparing import Files, dated, diff, flagged, in_turns
from pprof_files import Profile, field, message
from scipy import stats
from support import HOTLAP, environment, run

TRIALS = 100
MOST_FALSE_ALARMS = 9  # Of 100, what a true rate of 5% stays within 97 times in 100.
SHARES = np.array([0.2, 0.23, 0.17, 0.14, 0.1, 0.06, 0.04, 0.03, *[0.003] * 10])
# A neighbour on the same core slows some code several times as much as other code.
SENSITIVITY = np.resize([0.4, 1.3, 0.8, 1.1, 1.0, 1.7], len(SHARES))
REPEATS = np.array([1.00, 1.01, 0.99, 1.02, 0.98, 1.00])


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


@pytest.fixture
def rng():
    return np.random.default_rng(17)


def profile(files, weights):
    return files.folded({f"main;f{i}": round(weight) for i, weight in enumerate(weights)})


def results(files, benchmarks, unit="ns/op"):
    lines = (
        f"BenchmarkB{i} 100 {value} {unit}\n" for i, one in enumerate(benchmarks) for value in one
    )
    return files.text("".join(lines))


def has_verdict(result):
    return result["verdict"] in ("slower", "faster")


def loads(rng, count):
    """How busy the machine is in each of some runs: it changes now and then, and stays so."""
    levels = rng.choice([0, 0, 0, 0, 0.1, 0.3], count) * rng.uniform(0.7, 1.3, count)
    for i in range(1, count):
        levels[i] = levels[i - 1] if rng.random() < 0.7 else levels[i]
    return levels


def speeds(rng, load):
    return np.exp(load * SENSITIVITY + rng.normal(0, 0.02) + rng.normal(0, 0.02, len(SHARES)))


def simulated_profile(files, rng, load, slowdown=1):
    rates = 10_000 * SHARES * speeds(rng, load)
    rates[0] *= slowdown
    return profile(files, rng.poisson(rates))


def simulated_frames(files, rng, load, slowdown=1):
    costs = 10_000 * (SHARES * speeds(rng, load))[:6] * rng.lognormal(0, 0.05, (20, 6))
    costs[:, 0] *= slowdown
    return files.frames([[(f"f{i}", round(us)) for i, us in enumerate(one)] for one in costs])


def simulated_suite(files, rng, load, slowdown=1):
    means = 1000 * np.exp(load * SENSITIVITY[:8] + rng.normal(0, 0.01) + rng.normal(0, 0.01, 8))
    means[0] *= slowdown
    return results(files, means[:, None] * rng.lognormal(0, 0.015 + load / 5, (8, 6)))


SIMULATED = [simulated_profile, simulated_frames, simulated_suite]


@pytest.mark.parametrize("capture", SIMULATED)
def test_one_rerun_on_a_shared_machine_seldom_differs(files, rng, capture):
    answers = [diff(*(capture(files, rng, *loads(rng, 1)) for _ in "ab")) for _ in range(TRIALS)]
    assert sum(map(has_verdict, answers)) <= MOST_FALSE_ALARMS
    assert sum(bool(flagged(answer)) for answer in answers) <= MOST_FALSE_ALARMS


@pytest.mark.parametrize("capture", [simulated_profile, simulated_suite])
@pytest.mark.parametrize("order", ["turns", "blocks", None])
def test_several_reruns_seldom_differ_in_any_order(files, rng, capture, order):
    answers = []
    for _ in range(TRIALS):
        runs = [capture(files, rng, load) for load in loads(rng, 8)]
        dated(runs, range(8) if order else [0] * 8)
        old, new = (runs[::2], runs[1::2]) if order == "turns" else (runs[:4], runs[4:])
        answers.append(diff(*old, "--vs", *new))
    assert {answer["order"] for answer in answers} == {order}
    assert sum(map(has_verdict, answers)) <= MOST_FALSE_ALARMS
    assert sum(bool(flagged(answer)) for answer in answers) <= MOST_FALSE_ALARMS


@pytest.mark.parametrize("capture", [simulated_profile, simulated_frames])
def test_a_fifth_made_three_times_slower_is_found_on_a_shared_machine(files, rng, capture):
    pairs = ([capture(files, rng, *loads(rng, 1), k) for k in (1, 3)] for _ in range(TRIALS))
    assert sum("f0" in flagged(diff(*pair)) for pair in pairs) >= 0.9 * TRIALS


def test_reruns_of_a_program_with_two_phases_bound_by_the_cache_seldom_differ(files, rng):
    def rerun():
        # Like bench/workloads/tables.c, whose four phases vary by about this much.
        rates = [1500, 2300, 2000, 1700] * rng.lognormal(0, [0.02, 0.06, 0.25, 0.25])
        return profile(files, rates)

    answers = [diff(rerun(), rerun()) for _ in range(TRIALS)]
    assert sum(map(has_verdict, answers)) <= MOST_FALSE_ALARMS
    assert sum(bool(flagged(answer)) for answer in answers) <= MOST_FALSE_ALARMS


def test_one_benchmark_made_15_percent_slower_is_found_on_a_quiet_machine(files, rng):
    pairs = ([simulated_suite(files, rng, 0, k) for k in (1, 1.15)] for _ in range(TRIALS))
    assert sum(flagged(diff(*pair)) == ["BenchmarkB0"] for pair in pairs) >= 0.8 * TRIALS


def steady_suite(files, rng, benchmarks, repeats, between_runs, slowdown=1):
    means = 1000 * rng.lognormal(0, between_runs, benchmarks)
    means[0] *= slowdown
    return results(files, means[:, None] * rng.lognormal(0, 0.01, (benchmarks, repeats)))


@pytest.mark.parametrize(("benchmarks", "repeats"), [(4, 3), (24, 6)])
def test_it_is_found_with_three_repeats_and_in_a_large_suite(files, rng, benchmarks, repeats):
    def pair():
        return (steady_suite(files, rng, benchmarks, repeats, 0.005, k) for k in (1, 1.15))

    assert sum(flagged(diff(*pair())) == ["BenchmarkB0"] for _ in range(TRIALS)) >= 0.8 * TRIALS


def test_benchmarks_that_differ_between_runs_more_than_their_repeats_do_seldom_differ(files, rng):
    answers = [diff(*(steady_suite(files, rng, 8, 6, 0.025) for _ in "ab")) for _ in range(TRIALS)]
    assert sum(bool(flagged(answer)) for answer in answers) <= MOST_FALSE_ALARMS


@pytest.mark.parametrize("rows", [1, 2, 8])
@pytest.mark.parametrize("factor", [1.5, 2])
def test_large_changes_trip_a_gate_with_one_capture_a_side(files, rows, factor):
    weights = 10_000 * SHARES[:rows]
    for capture in (
        lambda k: profile(files, k * weights),
        lambda k: results(files, k * weights[:, None] * REPEATS),
        lambda k: files.frames([[(f"f{i}", round(k * w)) for i, w in enumerate(weights)]] * 20),
    ):
        assert (
            diff(capture(1), capture(factor), "--fail-above", 20, status=3)["verdict"] == "slower"
        )


def test_a_doubling_of_many_rows_is_sure_however_unevenly_they_moved(files):
    sides = profile(files, [1e4] * 12), profile(files, [4e4, 2.5e4, 1.8e4, 1e4] * 3)
    assert diff(*sides, "--fail-above", 20, status=3)["assumed_noise"] == pytest.approx(
        np.expm1(np.hypot(0.5, 0.03))
    )


# Samples in the four phases of bench/workloads/tables.c, in pairs of identical runs.
@pytest.mark.parametrize(
    ("base", "new"),
    [
        ([720, 930, 600, 1160], [2420, 3960, 610, 1320]),
        ([600, 1000, 640, 1040], [1440, 960, 610, 890]),
        ([193, 279, 186, 276], [356, 295, 188, 154]),
        ([176, 281, 234, 188], [147, 282, 131, 187]),
        ([157, 272, 234, 188], [267, 279, 234, 189]),
    ],
)
def test_a_few_rows_that_moved_unevenly_may_be_phases_bound_by_the_cache(files, base, new):
    result = diff(profile(files, base), profile(files, new))
    assert (result["verdict"], flagged(result)) == ("inconclusive", [])


def test_a_phase_that_tripled_stands_out_from_phases_that_moved_a_little(files):
    sides = profile(files, [700, 950, 600, 600]), profile(files, [850, 930, 1800, 520])
    assert flagged(diff(*sides)) == ["f2"]


def test_only_phases_that_moved_the_same_way_cast_doubt_on_one(files):
    base = profile(files, [700, 950, 600, 600])
    assert flagged(diff(base, profile(files, [400, 930, 1800, 610]))) == ["f2"]
    assert flagged(diff(base, profile(files, [1200, 930, 1800, 610]))) == []


def test_a_change_of_the_total_that_no_row_accounts_for_is_no_verdict(files):
    base = [400] * 4 + [40] * 40
    result = diff(profile(files, base), profile(files, [400] * 4 + [52] * 40))
    assert (result["verdict"], flagged(result)) == ("inconclusive", [])


def stalled_frames(files, rng, stall_rate, slowdown=1):
    """Another process takes the core for 4 ms, so many times for each millisecond of work."""
    costs = 400 * rng.lognormal(0, 0.03, (100, 5)) * [slowdown, 1, 1, 1, 1]
    costs += 4000 * rng.poisson(stall_rate * costs / 1000)
    return files.frames([[(f"f{i}", round(us)) for i, us in enumerate(one)] for one in costs])


@pytest.mark.parametrize("flags", [[], ["--no-frames"]])
def test_stalls_in_a_trace_are_no_change_and_hide_none(files, rng, flags):
    stalled = diff(stalled_frames(files, rng, 0), stalled_frames(files, rng, 0.5), *flags)
    assert stalled["change"] > 1.5
    assert (stalled["verdict"], flagged(stalled)) == ("inconclusive", [])
    old, new = (
        [stalled_frames(files, rng, rate, k) for rate in (0, 0.1, 0.2, 0.3, 0.4)] for k in (1, 1.3)
    )
    assert flagged(diff(*in_turns(old, new), *flags)) == ["f0"]


def test_a_span_that_hitches_is_no_stall(files):
    def frames(hitch):
        costs = [[400 + hitch * (frame % 10 == 0), 400, 400, 400] for frame in range(100)]
        return files.frames([[(f"f{i}", us) for i, us in enumerate(one)] for one in costs])

    result = diff(frames(0), frames(8000))
    assert (result["verdict"], flagged(result)) == ("slower", ["f0"])


def test_the_other_rows_decide_what_the_same_total_means(files):
    base = profile(files, [1e5] * 5)
    alone = diff(base, profile(files, [1.75e5, 1e5, 1e5, 1e5, 1e5]))
    assert (alone["verdict"], flagged(alone)) == ("slower", ["f0"])
    assert alone["assumed_noise"] == pytest.approx(np.expm1(0.03))
    together = diff(base, profile(files, [1.15e5] * 5))
    assert (together["verdict"], flagged(together)) == ("inconclusive", [])
    assert together["assumed_noise"] == pytest.approx(np.expm1(np.hypot(0.19, 0.03)))
    assert alone["change"] == pytest.approx(together["change"])


def test_two_of_four_rows_can_change(files):
    sides = profile(files, [1e4] * 4), profile(files, [2e4, 1.8e4, 1e4, 1e4])
    assert (diff(*sides)["verdict"], flagged(diff(*sides))) == ("slower", ["f0", "f1"])


def test_an_inconclusive_comparison_is_still_ranked(files):
    result = diff(profile(files, [1e4] * 3), profile(files, [1.05e4, 1.15e4, 1.1e4]))
    assert result["verdict"] == "inconclusive"
    assert [row["name"] for row in result["rows"]] == ["f1", "f2", "f0"]


def test_each_end_of_the_interval_allows_for_the_run_that_may_be_disturbed(files):
    base, new = 100 * REPEATS, 150 * np.array([1.0, 1.002, 1.004, 1.004, 1.01, 1.012])
    [row] = diff(results(files, [base]), results(files, [new]))["rows"]
    gaps = np.array([np.log(np.sort(side)[2] / side.min()) for side in (base, new)])
    measured = stats.norm.ppf(0.975) * np.sqrt((gaps**2).sum() / 6)
    u = np.sqrt(np.mean([np.var(np.log(side), ddof=1) for side in (base, new)]))

    def reach(side, gap, other):
        s, v = (np.std(np.log(one), ddof=1) for one in (side, other))
        own = 5e5 * gap * s * u / 6**2.5
        return np.linalg.norm(
            [measured, 0.03, 120 * u**2, max(np.hypot(1.3 * s, 20 * s**2), v), own]
        )

    ends = np.log(new.min() / base.min()) + np.array(
        [-reach(new, gaps[1], base), reach(base, gaps[0], new)]
    )
    assert (row["interval"], row["significant"]) == (pytest.approx(np.expm1(ends)), True)


@pytest.mark.parametrize("unit", ["ns/op", "MB/s"])
def test_a_disturbed_run_explains_only_that_it_looks_slower(files, unit):
    disturbed = np.array([1.3, 1.9, 1.5, 2.2, 1.6, 2.0])

    def compare(base, new):
        values = (100 * t if unit == "ns/op" else 100 / t for t in (base, new))
        sides = (results(files, [[f"9 x/op {value}" for value in side]], unit) for side in values)
        return diff(*sides, "--metric", "time" if unit == "ns/op" else unit)["verdict"]

    assert compare(REPEATS, disturbed) == "inconclusive"
    assert compare(disturbed, 3 * REPEATS) == "slower"


def test_a_change_in_the_slow_repeats_alone_is_neither_flagged_nor_passed(files):
    sides = (results(files, [100 * REPEATS * [1, k, 1, k, 1, k]]) for k in (1, 1.5))
    result = diff(*sides, "--fail-above", 20)
    assert (result["gate"], flagged(result)) == ("undecided", [])


def test_a_time_among_the_slow_repeats_of_the_base_is_no_change(files):
    sometimes = 100 * REPEATS * [1, 1, 1, 1, 1.3, 1.5]
    others = [100 * REPEATS] * 7
    slow = results(files, [120 * REPEATS, *others])
    assert flagged(diff(results(files, [sometimes, *others]), slow)) == []
    assert flagged(diff(results(files, [100 * REPEATS, *others]), slow)) == ["BenchmarkB0"]


def test_rare_interruptions_among_many_repeats_hide_no_change(files, rng):
    def repeats():
        return 100 * rng.lognormal(0, 0.02, 2000) * rng.choice([1, 500], 2000, p=[0.99, 0.01])

    assert flagged(diff(*(results(files, [k * repeats()]) for k in (1, 1.3)))) == ["BenchmarkB0"]


def test_jitter_that_all_benchmarks_share_is_no_disturbance(files):
    repeats = 100 * np.array([1.0, 1.02, 1.035, 1.05, 1.06, 1.08])
    new = [1.15 * repeats] + [repeats] * 7
    assert flagged(diff(results(files, [repeats] * 8), results(files, new))) == ["BenchmarkB0"]


def test_a_steady_benchmark_is_not_judged_by_an_erratic_one(files):
    erratic = 100 * np.array([1.0, 1.3, 1.6, 1.1, 2.0, 1.4])
    base = [100 * REPEATS] * 7 + [erratic]
    new = [115 * REPEATS] + [100 * REPEATS] * 6 + [1.04 * erratic]
    assert flagged(diff(results(files, base), results(files, new))) == ["BenchmarkB0"]


def test_one_timing_that_a_neighbour_slowed_is_not_flagged(files):
    assert (
        flagged(diff(results(files, [[100]] * 4), results(files, [[150], [101], [99], [100]])))
        == []
    )


def test_benchmarks_that_ran_once_are_each_others_controls(files):
    sides = results(files, [[100]] * 4), results(files, [[200], [101], [99], [100]])
    assert flagged(diff(*sides, "--fail-above", 20, status=3)) == ["BenchmarkB0"]


def timed_profile(files, functions, start=1):
    """A sample every millisecond, in each of the functions in turn."""
    return files.text(
        "".join(
            f"app 7 {start + i / 1000:.6f}: 1000000 cpu-clock: 1 {name}+0x1 (/app)\n"
            for i, name in enumerate(functions)
        )
    )


def timed_perf_data(files, functions):
    """The same as perf.data. The names are in a JIT's map, under the files' folder as the root."""
    addresses = {name: 0x10000 + 0x100 * i for i, name in enumerate("abcde")}
    (files.folder / "tmp").mkdir(exist_ok=True)
    lines = (f"{address:x} 100 {name}\n" for name, address in addresses.items())
    (files.folder / "tmp" / "perf-7.map").write_text("".join(lines))
    recording = perf_files.Recording()
    recording.mmap(1, 7, 0x10000, 0x1000, "//anon")
    for i, name in enumerate(functions, 1):
        recording.sample(i * 1_000_000, 7, [addresses[name]], 1_000_000)
    path = files.text("")
    path.write_bytes(recording.as_file())
    return path


@pytest.mark.parametrize("capture", [timed_profile, timed_perf_data])
def test_a_function_in_a_phase_of_its_own_has_no_control(files, rng, capture):
    def compare(samples, arrange):
        sides = (arrange(["a"] * count + list("bcde") * 2000) for count in (2000, samples))
        return flagged(diff(*(capture(files, side) for side in sides), "--symfs", files.folder))

    assert compare(3000, rng.permutation) == ["a"]
    assert compare(3000, sorted) == []
    assert compare(6000, sorted) == ["a"]


@pytest.mark.parametrize(
    ("starts", "order"),
    [
        ([0, 2, 4, 1, 3, 5], "turns"),
        ([0, 3, 4, 1, 2, 5], "turns"),
        ([0, 1, 2, 3, 4, 5], "blocks"),
        ([0, 1, 5, 2, 3, 4], "blocks"),
        ([0, 0.02, 0.04, 0.01, 0.03, 0.05], None),
    ],
)
def test_the_order_comes_from_the_captures_clocks_or_else_their_dates(files, starts, order):
    timed = dated([timed_profile(files, "ab" * 50, 9 + start) for start in starts], [0] * 6)
    plain = dated([profile(files, [100 + i, 200]) for i in range(6)], starts)
    for runs in (timed, plain):
        assert diff(*runs[:3], "--vs", *runs[3:])["order"] == order


def test_a_common_move_needs_turns(files):
    runs = [profile(files, k * 1e5 * SHARES[:5]) for k in (1, 1.01, 0.99, 1.1, 1.11, 1.09)]
    words = *runs[:3], "--vs", *runs[3:]
    dated(runs, [0, 2, 4, 1, 3, 5])
    assert (diff(*words)["verdict"], diff(*words)["assumed_noise"]) == ("slower", 0)
    dated(runs, range(6))
    assert diff(*words)["verdict"] == "inconclusive"
    assert "one side was taken after the other" in " ".join(run("diff", *words).stdout.split())
    assert diff(*words, "--noise", 0)["verdict"] == "slower"


def test_counts_get_no_assumed_noise(files):
    def compare(unit, repeats):
        sides = (results(files, [[f"9 ns/op {n}"] * repeats], unit) for n in (100, 102))
        return diff(*sides, "--metric", unit)

    for result in compare("allocs/op", 1), compare("B/op", 3), compare("probes/op", 3):
        assert (result["verdict"], result["assumed_noise"]) == ("slower", 0)
        assert result["interval"] == pytest.approx([0.02, 0.02])
    assert compare("B/op", 1)["verdict"] == "inconclusive"


def test_a_heap_profile_of_every_allocation_is_exact(tmp_path):
    def heap(objects, period):
        made = Profile([("alloc_objects", "count")])
        made.add(["main", "grow"], objects)
        kind = field(11, message(f1=made.text("space"), f2=made.text("bytes")))
        path = tmp_path / f"{objects}.pprof"
        path.write_bytes(made.encode(kind + field(12, period)))
        return path

    exact = diff(heap(100, 1), heap(102, 1))
    assert (exact["interval"], flagged(exact)) == (pytest.approx([0.02, 0.02]), ["grow"])
    sampled = diff(heap(100, 512), heap(102, 512))
    assert (sampled["verdict"], sampled["assumed_noise"]) == ("inconclusive", 0)


def follow(cure, old, new):
    """Runs the cure as a user would, with their commands in it."""
    command = cure.replace("OLD", old).replace("NEW", new) + " --json"
    path = f"{HOTLAP.parent}{os.pathsep}{os.environ['PATH']}"
    return json.loads(subprocess.check_output(command, shell=True, env=environment({"PATH": path})))


def test_the_cure_for_results_settles_them(files, tmp_path):
    """The suite is 8% slower, on a machine that slows down by 0.5% with each run."""
    script = tmp_path / "suite.sh"
    script.write_text(
        f"echo >> {tmp_path}/runs; runs=$(wc -l < {tmp_path}/runs)\n"
        "for name in A B C; do for repeat in 0 1 2 3; do\n"
        '    echo "Benchmark$name 100 $(($1 * (200 + runs) + repeat)) ns/op"\n'
        "done; done\n"
    )
    old, new = f"sh {script} 100", f"sh {script} 108"
    sides = (files.text(subprocess.getoutput(command) + "\n") for command in (old, new))
    first = diff(*sides)
    assert first["verdict"] == "inconclusive"
    settled = follow(first["cure"], old, new)
    assert (settled["verdict"], len(flagged(settled)), settled["cure"]) == ("slower", 3, None)


def test_the_cure_for_profiles_settles_them(files):
    sides = profile(files, [1000, 2000]), profile(files, [1150, 2300])
    cure = diff(*sides)["cure"]
    assert f"  {cure}\n" in run("diff", *sides).stdout
    [comparison] = follow(cure, "sleep 0.02", "sleep 0.06")["comparisons"]
    assert comparison["verdict"] == "slower"


def test_the_cure_for_rounds_has_four_times_as_many(files, tmp_path):
    saved = tmp_path / "rounds.json"
    run("bench", "-r", 3, "--save", saved, "sleep 0.01", "sleep 0.010")
    cure = diff(saved, "--noise", 5000)["cure"]
    commands = follow(cure, "sleep 0.01", "sleep 0.010")["commands"]
    assert [command["n"] for command in commands] == [12, 12]
