"""Ninja's log of builds."""

from decimal import Decimal
from itertools import permutations

import pytest
from support import run, run_json


def log(*builds):
    """A build is when it began, in seconds, and its entries."""
    return "# ninja log v5\n" + "".join(
        f"{start}\t{end}\t{(1_700_000_000 + began) * 10**9 + end * 10**6}\t{name}\t{name[0]}\n"
        for began, entries in builds
        for start, end, name in entries
    )


FIRST = 0, [(0, 400, "a.o"), (0, 400, "a.d"), (1, 900, "b.o"), (900, 1000, "oven")]
SECOND = 60, [(0, 300, "b.o"), (300, 350, "oven")]


def top(text):
    return {row["name"]: row["self"] / 1000 for row in run_json("top", stdin=text)["rows"]}


def shown(text):
    result = run_json("show", stdin=text)
    return result["spans"], result["tracks"], result["duration_us"] / 1000, result["parallelism"]


def test_an_edge_counts_once_however_many_outputs_it_has():
    assert top(log(FIRST)) == {"a.o": 400, "b.o": 899, "oven": 100}
    assert shown(log(FIRST)) == (3, 2, 1000, Decimal("1.399"))


def test_the_timeline_is_the_last_build_and_top_has_every_edge():
    assert top(log(FIRST, SECOND)) == {"a.o": 400, "b.o": 300, "oven": 50}
    assert shown(log(FIRST, SECOND)) == (2, 1, 350, 1)


def test_diff_compares_every_edge_whichever_were_rebuilt_last(tmp_path):
    (tmp_path / "old").write_text(log(FIRST))
    (tmp_path / "new").write_text(log(FIRST, (60, [(0, 899, "b.o"), (899, 999, "oven")])))
    assert run_json("diff", tmp_path / "old", tmp_path / "new")["change"] == 0


def test_a_longer_build_after_a_short_one_is_told_apart():
    assert shown(log(FIRST, (60, [(0, 2000, "c.o")]))) == (1, 1, 2000, 1)
    assert shown("# ninja log v5\n0\t5\t0\ta\t1\n0\t9\t0\ta\t1\n") == (1, 1, 9, 1)


def test_a_compacted_log_is_in_no_order():
    text = log((60, SECOND[1][1:]), (60, SECOND[1][:1]), (0, FIRST[1][:2]))
    assert shown(text) == (2, 1, 350, 1)


def test_damage_and_an_empty_log():
    assert "no entry: 1, at line 6" in run("top", stdin=log(FIRST) + "5\t9\t1").stderr
    assert "no entries" in run("top", stdin=log(), status=1).stderr


@pytest.mark.parametrize("style", ["v5", "v6", "windows"])
def test_every_order_of_a_compacted_log_gives_the_last_build_and_says_how(style):
    # The earlier build ended a second before the last began, which is less than its jobs take.
    entries = [(0, 0, 4000, "a.o"), (5, 0, 3000, "b.o"), (5, 3000, 9000, "oven")]
    lines = []
    for began, start, end, name in entries:
        changed = (700_000_000 + began) * 10**9 + (end if style == "v5" else start) * 10**6
        changed = changed // 100 if style == "windows" else changed + 10**18
        lines.append(f"{start}\t{end}\t{changed}\t{name}\t{name}\n")
    for order in permutations(lines):
        text = f"# ninja log v{5 if style == 'v5' else 6}\n" + "".join(order)
        assert shown(text) == (2, 1, 9000, 1)
        is_as_written = order == tuple(lines)
        assert ("has been compacted" in run("show", stdin=text).stderr) != is_as_written


def test_a_compacted_log_without_times_says_that_its_last_build_is_unknown():
    text = "# ninja log v5\n5\t9\t0\tb\t2\n0\t5\t0\ta\t1\n"
    assert "cannot be known" in run("show", stdin=text).stderr
    assert "cannot be known" not in run("top", stdin=text).stderr


def test_an_output_with_an_old_time_stays_in_a_build_that_was_not_compacted():
    text = log(FIRST, (60, SECOND[1][:1]), (-500, SECOND[1][1:]))
    assert shown(text) == (2, 1, 350, 1)
