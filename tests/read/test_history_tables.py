"""Tables as people and spreadsheets save them give the right step, or name what is unclear."""

import datetime
import json

import pytest
from support import run

VALUES = [900 + i % 5 for i in range(15)] + [1300 + i % 5 for i in range(9)]
START = datetime.datetime(2025, 12, 22, 9, 30)


def history(text, *words, **options):
    return json.loads(run("history", "-", "--json", *words, stdin=text, **options).stdout)


def step_of(text, *words):
    [step] = history(text, *words)["changes"]
    return step["index"], round(step["before"]), round(step["after"])


def dated(style, start=START, hours=24):
    days = [start + datetime.timedelta(hours=hours * i) for i in range(len(VALUES))]
    return [f'"{day.strftime(style)}",{ms}\n' for day, ms in zip(days, VALUES, strict=True)]


@pytest.mark.parametrize("header", ["date,ms\n", "Datum,ms\n", ""])
@pytest.mark.parametrize(
    "style",
    [
        "%d/%m/%Y",
        "%-m/%-d/%Y",
        "%d.%m.%y",
        "%Y/%-m/%-d",
        "%d-%b-%y",
        "%B %-d, %Y",
        "%a %b %-d %H:%M:%S %Y +0100",
        "%Y-%m-%dT%H:%M:%S.%fZ",
    ],
)
def test_dates_give_the_order_in_any_spelling(header, style):
    rows = dated(style)
    for ordered in (rows, rows[::-1], rows[::2] + rows[1::2]):
        assert step_of(header + "".join(ordered), "--strict") == (15, 902, 1302)


@pytest.mark.parametrize(
    "rows",
    [
        dated("%s"),
        dated("%Y%m%d"),
        dated("%m/%d/%Y %I:%M %p", hours=1),
        dated("%d/%m/%Y %H:%M", datetime.datetime(2026, 3, 1), hours=6),
        dated("%d/%m/%Y", datetime.datetime(2026, 3, 1), hours=6),
    ],
)
def test_newest_first(rows):
    assert step_of("date,ms\n" + "".join(rows[::-1])) == (15, 902, 1302)


def test_a_rebased_commit_does_not_turn_the_table_around():
    rows = dated("%Y-%m-%d")
    rows[20] = f"2020-01-01,{VALUES[20]}\n"
    assert step_of("date,ms\n" + "".join(rows[::-1])) == (15, 902, 1302)


def test_dates_that_allow_two_orders_are_named():
    table = "date,ms\n01/03/2026,1\n02/02/2026,2\n03/01/2026,3\n"
    assert "01/03/2026 is ambiguous" in run("history", "-", stdin=table, status=1).stderr
    assert "'spring'" in run("history", "-", stdin="date,ms\nspring,1\nsummer,2\n").stderr


def spelt(delimiter, spell, values=VALUES):
    rows = [("commit", "ms"), *((f"c{i}x", spell(v)) for i, v in enumerate(values))]
    return "".join(delimiter.join(row) + "\n" for row in rows)


def german(value, places=0):
    return f"{value:,.{places}f}".translate(str.maketrans(",.", ".,"))


@pytest.mark.parametrize(
    "table",
    [
        spelt(";", german),
        spelt(";", lambda v: german(v, 1)),
        spelt(",", lambda v: f'"{v:,}"'),
        spelt("\t", lambda v: f"{v:,}"),
        spelt("\t", lambda v: german(v, int(v < 1000))),
        spelt(";", lambda v: f"{v:,}".replace(",", "'")),
        spelt(",", lambda v: f"{v}.000"),
        spelt(",", lambda v: f"{v} ms" if v < 1000 else f"{v / 1000}s"),
        spelt(",", str).replace("c9x", "commit,ms\nc9x") + ",\n,\n",
    ],
)
def test_marks_and_units(table):
    assert step_of(table, "--strict") == (15, 902, 1302)
    assert history(table, "--fail-above", 5, status=3)["gate_checks"][0]["where"] == "commit c15x"


def test_millions_and_decimals_keep_their_size():
    assert step_of(spelt(";", lambda v: german(v * 1000))) == (15, 901_999, 1_301_777)
    for delimiter, mark in (",.", ";,", ";."):
        table = spelt(delimiter, lambda v, mark=mark: f"{v / 1000:g}".replace(".", mark))
        assert history(table)["series"][0]["last"] == 1.303


def test_a_mark_that_may_hide_a_thousandfold_step_is_named_and_both_cures_work():
    table = spelt(",", german)
    assert (
        "1.300 in the column 'ms' is ambiguous" in run("history", "-", stdin=table, status=1).stderr
    )
    assert step_of(table.replace(".", "")) == (15, 902, 1302)
    assert step_of(table.replace("1.300", "1.3000", 1)) == (15, 902, 1)


@pytest.mark.parametrize("cell", ["#DIV/0!", "#WERT!", "#NAME?", "Err:502", "timeout"])
@pytest.mark.parametrize("place", [0, 7, 23])
def test_an_error_cell_is_a_gap_with_a_warning_and_never_passes_for_the_last_commit(cell, place):
    cells = [cell if i == place else f"{v} ms" for i, v in enumerate(VALUES)]
    done = run("history", "-", "--json", stdin=spelt(",", str, cells))
    [step] = json.loads(done.stdout)["changes"]
    assert (step["series"], step["index"], step["commit"]) == ("ms", 15, "c15x")
    assert f"line {place + 2}" in done.stderr
    status = 3 if place == 23 else 0
    found = history(spelt(",", str, cells), "--fail-above", 90, status=status)
    assert (found["gate_checks"][0]["kind"] == "unusable") == (place == 23)


def test_a_unit_that_cannot_be_converted_is_damage():
    done = run("history", "-", "--json", stdin=spelt(",", str, ["5 ms"] * 9 + ["7 MB"]))
    assert "line 11" in done.stderr and json.loads(done.stdout)["series"][0]["n"] == 9


def test_a_series_that_the_last_commit_lacks_is_named():
    wide = "commit,a,b\n" + "".join(f"c{i},5,7\n" for i in range(8)) + "c8,5,\n"
    rows = "".join(f"c{i},{name},5\n" for i in range(9) for name in "ab"[: 1 + (i < 8)])
    for table in (wide, "commit,name,value\n" + rows):
        said = run("history", "-", "--fail-above", 5, stdin=table).stdout
        assert said.startswith("Gate undecided: b is missing")


def test_a_history_whose_last_line_is_cut_off_does_not_pass():
    lines = "".join(json.dumps({"commit": f"c{i}", "wl": "a", "value": 5}) + "\n" for i in range(9))
    for whole, cut in ((spelt(",", str, [5] * 9), "c9"), (lines, '{"commit": "c9", "wl')):
        assert history(whole, "--fail-above", 5)["gate"] == "passed"
        assert history(whole + cut, "--fail-above", 5)["gate"] == "undecided"


@pytest.mark.parametrize("name", ["99%", "8", "10 ms"])
def test_a_column_may_be_called_by_a_number(name):
    rows = "".join(f"c{i},{value}\n" for i, value in enumerate(VALUES))
    assert step_of(f"commit,{name}\n{rows}", "--strict") == step_of(f"commit,ms\n{rows}")
    assert step_of(f"commit,{name}\n{rows}")[0] == 15
    assert step_of("".join(f"time,{value}\n" for value in VALUES))[0] == 15
