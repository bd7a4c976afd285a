"""Heap profiles that other tools made: their summary, their sampling error, and sizes in units."""

import math
import random
import re

import pytest
from pprof_files import Profile, field, message
from support import rows_by_name, run, run_json

INTERVAL = 512 * 1024
GO_TYPES = [
    ("alloc_objects", "count"),
    ("alloc_space", "bytes"),
    ("inuse_objects", "count"),
    ("inuse_space", "bytes"),
]


def chance(size):
    return 1 - math.exp(-size / INTERVAL)


def go_heap(*sites):
    """As Go writes it. A site is a stack, a size, and its sampled blocks: all, and those live."""
    profile = Profile(GO_TYPES)
    profile.parts[-1] = field(11, message(f1=profile.text("space"), f2=profile.text("bytes")))
    profile.parts.append(field(12, INTERVAL))
    for stack, size, sampled, live in sites:
        figures = [sampled, sampled * size, live, live * size]
        profile.add(stack.split(";"), *(round(n / chance(size)) for n in figures), bytes=size)
    return profile.encode()


def test_a_comparison_names_the_metric_without_its_unit(tmp_path):
    (tmp_path / "heap").write_bytes(go_heap(("main.main;main.parse", 64, 400, 400)))
    assert "Total inuse_space: " in run("diff", tmp_path / "heap", tmp_path / "heap").stdout


@pytest.mark.parametrize(
    ("base", "new", "verdict", "gate"),
    [
        (0, 0, "same", "passed"),
        (0, 400, "slower", "tripped"),
        (400, 0, "faster", "passed"),
        (0, 1, "inconclusive", "undecided"),  # One sample is within the error of none.
    ],
)
def test_a_heap_without_leaks_can_be_compared(tmp_path, base, new, verdict, gate):
    for name, live in (("base", base), ("new", new)):
        (tmp_path / name).write_bytes(go_heap(("main.main;main.parse", 64, 400, live)))
    words = ["diff", "base", "new", "--metric", "inuse_space", "--fail-above", 5]
    answer = run_json(*words, cwd=tmp_path, status=3 if gate == "tripped" else 0)
    assert (answer["verdict"], answer["gate"]) == (verdict, gate)
    assert "nothing to compare" in run(*words, "--focus", "typo", cwd=tmp_path, status=1).stderr


def test_the_summary_of_a_go_heap_has_sites_with_their_errors():
    data = go_heap(("main.main;main.cache", 10**8, 3, 3), ("main.main;main.parse", 64, 400, 0))
    answer = run_json("show", "-", stdin=data)
    sites = {site["name"]: site for site in answer["heap_sites"]}
    assert sites["main.cache"]["inuse_space"] == 3 * 10**8
    # Small blocks of the same site might have got no sample: the rule of three.
    assert sites["main.cache"]["inuse_space_margin"] == pytest.approx(3 * INTERVAL, rel=0.001)
    small = sites["main.parse"]
    # 400 samples leave a relative error of 1 / √400.
    margin = pytest.approx(math.hypot(1.96 / 20, 3 / 400), rel=0.001)
    assert small["alloc_space_margin"] / small["alloc_space"] == margin
    assert small["alloc_objects_margin"] / small["alloc_objects"] == margin
    assert answer["functions"][0]["name"] == "main.cache" and answer["heap_over_time"] == []
    assert "leaving out" not in run("show", "-", stdin=data).stderr
    text = run("show", "-", stdin=data).stdout
    assert "300.0 MB ±0.5% live at the end" in text and "±9.8%" in text
    assert "Hottest" not in text and "With only" not in text


def test_a_figure_that_rests_on_few_samples_has_a_range_and_no_percentage():
    """n samples of 524.3 KB have a margin of 524.3 KB x √(1.96² n + 3²)."""
    text = run("show", "-", stdin=go_heap(("main;one", 32, 1, 1), ("main;nine", 32, 9, 0))).stdout
    text = " ".join(text.split())
    assert "524.3 KB (up to 2.40 MB) live at the end" in text
    assert "4.72 MB 1.26 MB to 8.18 MB 90.0%" in text and not re.search(r"±\d", text)


def test_a_metric_that_the_heaps_summary_leaves_out_is_named():
    data = Profile([("cpu", "nanoseconds"), ("inuse_space", "bytes")]).add(["f"], 5, 7).encode()
    assert "leaving out cpu" in run("show", "-", stdin=data).stderr


def test_a_metrics_unit_is_named_once(tmp_path):
    (path := tmp_path / "p").write_bytes(go_heap(("main.main", 10**8, 3, 3)))
    said = run("top", path).stderr
    assert "showing inuse_space (bytes) and leaving out alloc_objects (count)," in said
    assert run_json("top", path, "--metric", "alloc_objects (count)")["total"] == 3


def test_a_wrapper_that_several_functions_call_is_no_site():
    stacks = ["main;lex;xmalloc;raw_alloc", "main;emit;xmalloc;raw_alloc", "main;alloc_table"]
    data = go_heap(*((stack, 10**8, 1, 1) for stack in stacks))
    names = {site["name"] for site in run_json("show", "-", stdin=data)["heap_sites"]}
    assert names == {"lex", "emit", "alloc_table"}


@pytest.mark.parametrize(
    "size, text",
    [(999, "999 B"), (1000, "1.00 KB"), (999_949, "999.9 KB"), (999_950, "1.00 MB")]
    + [(1_500_000_000, "1.50 GB"), (12_300_000_000_000, "12.3 TB")],
)
def test_sizes_have_units_for_people_and_are_bytes_for_programs(size, text):
    data = Profile([("inuse_space", "bytes")]).add(["main", "load"], size).encode()
    for command in (["top"], ["top", "--tree"], ["show"], ["flame"]):
        assert text in run(*command, "-", stdin=data).stdout
    assert rows_by_name(run_json("top", "-", stdin=data))["load"]["self"] == size


def compare(tmp_path, base, new, *flags, status=0):
    (tmp_path / "base").write_bytes(go_heap(*base))
    (tmp_path / "new").write_bytes(go_heap(*new))
    words = ["diff", "base", "new", "--metric", "alloc_space", *flags]
    return run_json(*words, cwd=tmp_path, status=status)


def test_large_blocks_are_certain_so_a_few_settle_the_gate(tmp_path):
    sides = [("main;load", 10**8, 10, 0)], [("main;load", 10**8, 11, 0)]
    answer = compare(tmp_path, *sides, "--fail-above", 5, status=3)
    assert answer["gate"] == "tripped" and answer["rows"][0]["significant"]
    assert list(map(float, answer["interval"])) == pytest.approx([0.1, 0.1], abs=1e-6)


def test_the_interval_of_a_diff_is_that_of_the_samples(tmp_path):
    answer = compare(tmp_path, [("main;lex", 32, 100, 0)], [("main;lex", 32, 110, 0)])
    low, high = (math.log1p(end) for end in answer["interval"])
    # Each side's samples, and the rule of three.
    margin = math.hypot(1.96 * math.sqrt(1 / 100 + 1 / 110), 3 / 100, 3 / 110)
    assert (high - low) / 2 == pytest.approx(margin, rel=0.001)
    assert answer["verdict"] == "inconclusive"


def test_reruns_of_a_sampled_heap_are_seldom_called_different(tmp_path):
    rng = random.Random(5)

    def recording():
        counts = {size: 200 * INTERVAL // size for size in (200_000, 400_000, 3_000_000)}
        return [
            (f"main;f{size}", size, sum(rng.random() < chance(size) for _ in range(count)), 0)
            for size, count in counts.items()
        ]

    intervals = [compare(tmp_path, recording(), recording())["interval"] for _ in range(40)]
    assert sum(low > 0 or high < 0 for low, high in intervals) <= 5
