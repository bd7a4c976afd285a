"""The report's figures under filters and merging, and its searches."""

import json
import random
import re
from collections import Counter

import pytest
from pages import assert_ranks_as, shows
from playwright.sync_api import expect
from support import EXAMPLES, run_json
from trace_events import dumps, events_of, make_spans

pytestmark = pytest.mark.browser


def awkward_trace():
    """Nested spans, and the kinds whose self time is not their length less their children's."""

    def span(name, tid, ts, dur, cat="app"):
        return {"ph": "X", "name": name, "cat": cat, "pid": 9, "tid": tid, "ts": ts, "dur": dur}

    return dumps(
        [
            *events_of(make_spans(7, origin=0)),
            span("run", 4, 0, 90),
            {"ph": "B", "name": "parse", "pid": 9, "tid": 4, "ts": 5},  # It never ends.
            span("lex", 4, 10, 30),
            span("emit", 4, 50, 20),
            span("emit", 5, 0, 100),
            span("lex", 5, 10, 30, "kernel"),  # These three overlap.
            span("parse", 5, 15, 40, "kernel"),
            span("gemm", 5, 25, 45, "kernel"),
            span("lex", 6, 10, 50),  # A track that has nothing else.
            {"ph": "b", "name": "lex", "cat": "a", "id": 1, "pid": 9, "tid": 1, "ts": 8},
            {"ph": "e", "name": "lex", "cat": "a", "id": 1, "pid": 9, "tid": 1, "ts": 80},
        ]
    )


def check_ranges(report, words, ranges, **options):
    """The whole timeline, each range of it, and the Profile view, against `top`."""
    page = report.open("report", *words, fragment="view=timeline", **options)
    whole = run_json("top", "-n", 0, *words, **options)
    page.get_by_text("Sum up the view").click()
    assert_ranks_as(report.table("Spans"), whole)
    for low, high in ranges:
        report.follow(f"view=timeline&range={low}_{high}")
        top = run_json("top", "-n", 0, *words, "--time", f"{low}ns..{high}ns", **options)
        assert_ranks_as(report.table("Spans"), top)
        assert page.locator(".panel .badge").count() == 0
    report.go("Profile")
    assert_ranks_as(report.table("Spans"), whole)


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--focus parse",
        "--ignore lex",
        "--hide lex",
        "--hide run|parse|emit",
        "--thread ^[45]$",
        "--focus parse --hide parse",
        "--focus run|emit --ignore parse --hide lex --time 3us..95us",
        "--async --hide lex",
        "--collapse-recursion",
    ],
)
def test_ranges_equal_top_under_every_filter(report, flags):
    check_ranges(report, flags.split(), [(20_000, 60_000), (33_333, 88_001)], stdin=awkward_trace())


@pytest.mark.parametrize("flag", ["--focus", "--ignore", "--hide"])
def test_ranges_of_a_real_trace_equal_top(report, flag):
    words = [EXAMPLES / "training-steps.json.zst", "--time", "..80ms", flag, "aten::linear"]
    check_ranges(report, words, [(40_000_000, 55_000_000)])


def test_a_spans_self_time_follows_the_filters(report):
    spans = [("outer", 0, 100), ("ignored", 10, 20), ("hidden", 40, 30), ("inner", 50, 5)]
    trace = json.dumps([{"ph": "X", "name": n, "ts": ts, "dur": dur} for n, ts, dur in spans])
    words = ["report", "--ignore", "ignored", "--hide", "hidden"]
    report.open(*words, stdin=trace, fragment="view=timeline&span=0")
    assert report.facts(".span-details")["Self"] == "75.000 µs"


@pytest.mark.parametrize(
    ("query", "matched"),
    [
        ("[unknown]", "10.0%, in 1 function"),
        ("fib (job.py:2)", "20.0%, in 1 function"),
        ("fib (job.py:2) ", "20.0%, in 1 function"),
        ("a.b", "30.0%, in 1 function"),
        ("^a.b$", "70.0%, in 2 functions"),
        ("[absent]", "0.0%, in 0 functions"),
    ],
)
def test_a_name_is_searched_as_text_first(report, query, matched):
    stacks = "run;[unknown] 10\nrun;fib (job.py:2) 20\nrun;a.b 30\nrun;axb 40\n"
    page = report.open("report", stdin=stacks, fragment="view=profile")
    page.get_by_label("Search").fill(query)
    expect(page.locator(".matched")).to_have_text(f"Matched {matched}")
    report.open_picture("flame", stdin=stacks).get_by_label("Search").fill(query)
    expect(page.locator("#matched")).to_have_text(f"Matched {matched.split('%')[0]}0%")


def assert_exact_or_marked(text, value):
    if text.startswith("≥ "):
        assert float(text[2:].replace(",", "")) <= value
    else:
        assert shows(text, value)


def random_stacks(seed):
    rng = random.Random(seed)
    return [(rng.choices("abcdefg", k=rng.randint(1, 6)), rng.randint(1, 99)) for _ in range(200)]


def folded(stacks):
    return "".join(f"{';'.join(names)} {weight}\n" for names, weight in stacks)


def test_callers_in_a_merged_tree_are_exact_or_marked(report):
    stacks = folded([*random_stacks(1), (["a", "heavy", "b"], 5000)])
    report.open("report", "--max-spans", 40, stdin=stacks, fragment="view=profile&fn=heavy")
    assert report.table("Callers") == [["5,000", report.table("Callers")[0][1], "a"]]
    report.follow("view=profile&fn=c")
    for relation in ("Callers", "Callees"):
        rows = run_json("top", f"--{relation.lower()}", "c", stdin=stacks)["rows"]
        exact = {row["name"]: row["total"] for row in rows}
        shown = [row for row in report.table(relation) if row[2] != "[merged]"]
        assert shown
        for total, _, name in shown:
            assert_exact_or_marked(total, exact[name])
    report.follow("view=profile&stacks=up")
    report.click("Flame graph", "b")
    expect(report.page.locator(".crumbs output")).to_contain_text("≥")


def test_a_search_counts_the_spans_that_were_merged(report):
    spans = make_spans(5, roots=300)
    trace = dumps(events_of(spans))
    page = report.open("report", "--max-spans", 100, stdin=trace, fragment="view=timeline&find=lex")
    count = sum(span.name == "lex" for span in spans)
    expect(page.locator(".matched")).to_have_text(
        re.compile(rf"^{count:,} found, [\d,]+ of them inside merged spans$")
    )


def test_focus_and_hide_from_a_frame_equal_the_flags(report):
    stacks = folded(random_stacks(2))
    page = report.open("report", stdin=stacks, fragment="view=profile&fn=c")
    page.get_by_role("button", name="Focus").click()
    focused = run_json("top", "--focus", "^c$", stdin=stacks)
    assert_ranks_as(report.table("Functions"), focused)
    page.get_by_role("table", name="Functions").get_by_text("d", exact=True).click()
    page.keyboard.press("h")
    report.reload()
    both = run_json("top", "--focus", "^c$", "--hide", "^d$", stdin=stacks)
    assert_ranks_as(report.table("Functions"), both)
    page.get_by_role("button", name="Focus: c").click()
    assert_ranks_as(report.table("Functions"), run_json("top", "--hide", "^d$", stdin=stacks))
    report.back()
    assert_ranks_as(report.table("Functions"), both)


def test_recursion_collapses_for_one_function(report):
    stacks = "main;fib;fib;fib;add 60\nmain;fib;add 10\nmain;walk;walk 30\n"
    page = report.open("report", stdin=stacks, fragment="view=profile&fn=fib")
    page.get_by_role("button", name="Collapse recursion").click()
    report.reload()
    assert Counter(report.texts("Flame graph")) == dict(all=1, main=1, fib=1, add=1, walk=2)
    assert report.table("Callees") == [["70", "70.0%", "add"]]


def test_a_ranges_graph_follows_the_flag_that_collapses_recursion(report):
    trace = json.dumps([{"ph": "X", "name": "fib", "ts": n, "dur": 99 - 2 * n} for n in range(3)])
    report.open(
        "report", "--collapse-recursion", stdin=trace, fragment="view=timeline&range=0_9000"
    )
    assert report.texts("Flame graph") == ["all", "fib"]


def test_a_range_can_be_reshaped_too(report):
    trace = awkward_trace()
    report.open(
        "report", stdin=trace, fragment="view=timeline&range=20000_60000&hide=run&focus=emit"
    )
    flags = ["--hide", "run", "--focus", "emit", "--time", "20us..60us"]
    assert_ranks_as(report.table("Spans"), run_json("top", *flags, stdin=trace))
