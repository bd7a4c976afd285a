"""`frames`: the distribution, hitches, warm-up, drift, and --follow."""

import json
import random
import statistics
import subprocess

import pytest
from encoder_logs import frames_json, log_of_times, render, totals
from support import HOTLAP, environment, run

SIZES = [f"{100 * n}x100" for n in range(1, 13)]


def noisy_log(seed, hitch_rate, frames=1500):
    """Scenes of different weights, with overlaps and idle gaps. Returns the planted causes too."""
    rng = random.Random(seed)
    lines, planted = [], {}
    for frame in range(frames):
        if frame % 50 == 0:
            scene = [rng.uniform(100, 1200) for _ in SIZES]
        is_hitch = frame > 0 and rng.random() < hitch_rate
        cause = rng.choice([*SIZES, "idle"]) if is_hitch else None
        extra = sum(scene) * rng.uniform(0.5, 1.5)
        load, end = rng.uniform(0.95, 1.05), 0
        for index, (size, us) in enumerate(zip(SIZES, scene, strict=True)):
            us = us * load * rng.gauss(1, 0.05) + (extra if cause == size else 0)
            gap = rng.uniform(0, 300) if rng.random() < 0.05 else rng.uniform(-40, 5)
            start = end + gap + (extra if cause == "idle" and index == 6 else 0)
            lines.append(render(frame, index, f"{us:.1f}", start, size))
            end = start + us
        if cause:
            planted[frame] = (cause, extra)
    return "".join(lines), planted


@pytest.mark.parametrize("seed", range(4))
def test_planted_hitches_are_found_with_their_cause(seed):
    log, planted = noisy_log(seed, 0.04)
    found = {hitch["frame"]: hitch for hitch in frames_json(stdin=log)["hitches"]}
    right = [f for f in found if found[f]["causes"][0]["group"].split()[0] == planted[f][0]]
    assert len(right) >= 0.95 * len(planted) > 30
    errors = [abs(found[f]["causes"][0]["excess_us"] / planted[f][1] - 1) for f in right]
    assert statistics.median(errors) < 0.02
    for hitch in found.values():
        excesses = [cause["excess_us"] for cause in hitch["causes"]]
        assert excesses == sorted(excesses, reverse=True)


@pytest.mark.parametrize("seed", range(4))
def test_a_steady_log_has_no_hitches(seed):
    assert frames_json(stdin=noisy_log(seed, 0)[0])["hitches"] == []


def test_one_pass_s_leap_shows_through_a_varying_load():
    rng = random.Random(1)
    lines = []
    for frame in range(200):
        load = 1 if frame == 99 else rng.uniform(0.9, 1.1)
        lines.append(render(frame, 0, f"{9000 * load:.1f}"))
        lines.append(render(frame, 1, 3800 if frame == 99 else 1000, 9000 * load, "32x32"))
    (hitch,) = frames_json("--by", "class", stdin="".join(lines))["hitches"]
    assert hitch["frame"] == 99
    assert hitch["causes"][0] == {"group": "tiny (<=64x64)", "excess_us": 2800}


def test_a_chosen_frame_is_judged_among_all():
    log = log_of_times([1000] * 20 + [3000] + [1000] * 20 + [3000, 1000])
    (hitch,) = frames_json("--frames", 21, 22, stdin=log)["hitches"]
    assert (hitch["frame"], hitch["excess_us"]) == (21, 2000)
    assert hitch["causes"] == [{"group": "1920x1080 1c RGBA8Unorm", "excess_us": 2000}]
    assert "It is a hitch" in run("frames", "--timeline", 21, stdin=log).stdout


def test_the_distribution():
    times = [10.0 * n for n in range(1, 2001)]
    random.Random(1).shuffle(times)
    document = frames_json("--budget", "60fps", stdin=log_of_times(times))
    assert document["summary"] == pytest.approx(
        {
            "frames": 2000,
            "mean_ms": 10.005,
            "min_ms": 0.01,
            "p50_ms": 10,
            "p90_ms": 18,
            "p99_ms": 19.8,
            "p999_ms": 19.98,
            "max_ms": 20,
            "fps": 1000 / 10.005,
            "low_1_fps": 1000 / 19.905,
            "low_01_fps": 1000 / 19.995,
            "budget_ms": 1000 / 60,
            "over_budget": 334,
        }
    )
    text = run("frames", "--budget", "18ms", stdin=log_of_times(times)).stdout
    assert "Over the budget of 18.00 ms: 200 of 2,000 (10.0%)" in text
    assert "fps (1% low)" in text


@pytest.mark.parametrize(
    "times",
    [[0] * 12, [5000] * 12, [1, *range(8000, 8500, 5), 900_000], list(range(0, 10**6, 7919))],
    ids=["zero", "equal", "tails", "wide"],
)
def test_the_histogram_holds_every_frame(times):
    bins = frames_json(stdin=log_of_times(times))["histogram"]
    assert sum(b["frames"] for b in bins) == len(times)
    for b in bins[:-1]:
        assert b["frames"] == sum(b["from_ms"] <= us / 1000 < b["to_ms"] for us in times)
    assert "█" in run("frames", stdin=log_of_times(times)).stdout


def jittered(levels, seed=1):
    rng = random.Random(seed)
    return frames_json(stdin=log_of_times([10_000 * x * rng.gauss(1, 0.02) for x in levels]))


def test_warm_up_is_set_apart():
    document = jittered([3, 2.5, 2, 1.7, 1.4, 1.2] + [1] * 100 + [2] + [1] * 93)
    assert document["warm_up"]["frames"] == 6
    assert document["steady"]["first_frame"] == 7
    assert document["steady"]["p50_ms"] == pytest.approx(10, rel=0.01)
    assert document["summary"]["frames"] == 200
    assert document["drift"] is None
    assert [hitch["frame"] for hitch in document["hitches"]] == [107]


@pytest.mark.parametrize(
    ("levels", "first"),
    [
        ([1] * 400 + [1.25] * 200, range(390, 411)),
        ([1] * 300 + [1 + n / 1100 for n in range(300)], range(300, 411)),
        ([1 + n / 2000 for n in range(600)], range(50, 260)),
    ],
    ids=["step", "late ramp", "ramp"],
)
def test_drift_is_set_apart(levels, first):
    document = jittered(levels)
    assert document["drift"]["change"] == pytest.approx(0.25, abs=0.03)
    assert document["drift"]["first_frame"] in first
    assert document["steady"]["frames"] + document["drift"]["frames"] == 600
    assert (document["warm_up"], document["hitches"]) == (None, [])


def test_noise_is_neither():
    for seed in range(20):
        document = jittered([1] * (40 + 20 * seed), seed)
        assert (document["warm_up"], document["drift"], document["hitches"]) == (None, None, [])


def follow(*words, **options):
    command = ["timeout", "30", HOTLAP, "frames", "--follow", "--json", *words]
    pipe = subprocess.PIPE
    return subprocess.Popen(
        command, stdout=pipe, stderr=pipe, text=True, env=environment(), **options
    )


def next_update(process):
    lines = []
    while not lines or lines[-1] != "}\n":
        lines.append(process.stdout.readline())
        assert lines[-1]
    return [frame["draws"] for frame in json.loads("".join(lines))["frames"]]


def test_following_a_file(tmp_path):
    log = tmp_path / "run.log"
    log.write_text("[host] starting\n")
    second = render(2, 0, 10, draws=77)
    cut = second.index(" load ")  # So far it would pass for an older host's line.
    with follow(log) as process, log.open("a", buffering=1) as out:
        try:
            assert "waiting" in process.stderr.readline()
            out.write(render(1, 0, 10) + second[:cut])
            assert next_update(process) == [5]
            out.write(second[cut:])
            assert next_update(process) == [5, 77]
            (tmp_path / "new").write_text(render(1, 0, 10, draws=9) + totals(1, 1) + second)
            (tmp_path / "new").replace(log)
            assert next_update(process) == [9]
        finally:
            process.terminate()


def test_following_a_pipe_ends_with_it():
    with follow(stdin=subprocess.PIPE) as process:
        process.stdin.write(render(1, 0, 10))
        process.stdin.flush()
        assert next_update(process) == [5]
        process.stdin.write(render(2, 0, 10, draws=6)[:-1])
        process.stdin.close()
        while (update := next_update(process)) == [5]:
            pass
        assert update == [5, 6]
        assert process.wait() == 0
    assert "DM_NVN_GPUPROF" in run("frames", "--follow", stdin="hello\n", status=1).stderr
