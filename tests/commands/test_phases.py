"""The phases that `show` finds in a profile with sample times."""

import random

from support import run_json


def script(functions, step_s=0.001):
    return "".join(
        f"app 1 {500 + i * step_s:.6f}: 1 cycles:\n\t1 {name} (/app)\n\t2 main (/app)\n\n"
        for i, name in enumerate(functions)
    )


def phases(text, *words):
    found = run_json("show", *words, stdin=text)["phases"]
    return [(phase["from_us"] / 1000, phase["to_us"] / 1000, phase["name"]) for phase in found]


def test_phases_have_the_bounds_that_time_takes():
    text = script(["load"] * 300 + ["solve", "solve", "solve", "load"] * 150 + ["save"] * 100)
    assert phases(text) == [(0, 300, "load"), (300, 900, "solve"), (900, 1000, "save")]
    assert phases(text, "--time", "500ms..") == [(500, 900, "solve"), (900, 1000, "save")]
    assert float(run_json("show", stdin=text)["phases"][1]["share"]) == 0.75


def test_an_even_mix_or_a_quick_alternation_has_none():
    rng = random.Random(1)
    for functions, samples in [(2, 40), (5, 100), (40, 300), (400, 3000)]:
        assert phases(script(f"f{rng.randrange(functions)}" for _ in range(samples))) == []
    assert phases(script((["a"] * 100 + ["b"] * 100) * 8)) == []


def test_a_long_recording_keeps_its_phases_and_counts():
    """It has enough samples that their times are rounded and merged."""
    text = script(["load"] * 100_000 + ["solve"] * 60_000)
    found = run_json("show", stdin=text)["phases"]
    assert [(phase["to_us"], phase["samples"]) for phase in found] == [
        (100_000_000, 100_000),
        (160_000_000, 60_000),
    ]
