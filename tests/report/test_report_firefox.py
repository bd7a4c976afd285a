"""The main paths through the report and the SVG flame graph, in Firefox."""

import json

import pytest
from firefox import Firefox
from pages import DRAWN, READ_TABLE, assert_ranks_as
from support import DATA, EXAMPLES, run, run_json
from trace_events import dumps, events_of, make_spans

pytestmark = [pytest.mark.browser, pytest.mark.xdist_group("firefox")]

STACKS = "main;parse;lex 40\nmain;emit;write 35\nmain;[unknown] 25\n"
SETTLED = "!!document.querySelector('main[aria-busy=false]')"


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    browser = Firefox(tmp_path_factory.mktemp("firefox"))
    try:
        browser.connect()
        yield browser
    finally:
        browser.close()


def visit(firefox, path, *words, fragment="", **options):
    run(*words, "-o", path, **options)
    firefox.visit(path.as_uri() + (fragment and f"#{fragment}"))
    if path.suffix == ".html":
        firefox.wait_for(SETTLED)
    firefox.evaluate(DRAWN)


def table(firefox, label):
    found = f"document.querySelector('table[aria-label={label}]')"
    firefox.wait_for(f"!!{found}")
    return firefox.evaluate(f"({READ_TABLE})({found})")


def test_zoom_back_search_and_focus(firefox, tmp_path):
    visit(firefox, tmp_path / "a.html", "report", stdin=STACKS, fragment="view=profile")
    assert_ranks_as(table(firefox, "Functions"), run_json("top", stdin=STACKS))
    top = firefox.evaluate("document.querySelector('canvas').getBoundingClientRect().top")
    firefox.drag(*[(100, top + 2.5 * 19)] * 2)
    assert firefox.text(".crumbs output") == "40 (40.0%)"
    firefox.press("f")
    assert_ranks_as(table(firefox, "Functions"), run_json("top", "--focus", "parse", stdin=STACKS))
    for _ in range(2):
        firefox.send("Back")
    firefox.wait_for(f"{SETTLED} && document.querySelector('.relatives').hidden")
    assert firefox.evaluate("location.hash") == "#view=profile"
    firefox.press("/", *"[unknown]")
    assert firefox.text(".matched") == "Matched 25.0%, in 1 function"


def test_a_dragged_range_of_a_profile_equals_top(firefox, tmp_path):
    capture = DATA / "threads-with-spaces.txt.gz"
    visit(
        firefox, tmp_path / "a.html", "report", capture, fragment="view=profile&stacks=time&own=1"
    )
    top = firefox.evaluate("document.querySelector('canvas').getBoundingClientRect().top")
    firefox.drag((400, top + 30), (700, top + 30))
    time = firefox.text(".range code").split()
    assert_ranks_as(table(firefox, "Functions"), run_json("top", "-n", 0, "--own", *time, capture))


def test_a_dragged_range_equals_top(firefox, tmp_path):
    trace = dumps(events_of(make_spans(3, origin=0)))
    words = ["--ignore", "lex"]
    visit(firefox, tmp_path / "a.html", "report", *words, stdin=trace, fragment="view=timeline")
    firefox.drag((400, 300), (700, 300))
    rows = table(firefox, "Spans")
    low, high = firefox.evaluate("new URLSearchParams(location.hash).get('range')").split("_")
    assert_ranks_as(rows, run_json("top", *words, "--time", f"{low}ns..{high}ns", stdin=trace))


@pytest.mark.parametrize(
    ("words", "stdin", "views"),
    [
        (["report", EXAMPLES / "game.log.zst"], None, 5),
        (["diff", "-"], "main;grows 2000 4000\nmain;steady 4000 4010\n", 2),
        (["history", "-"], json.dumps({"commits": ["a", "b", "c"], "time": [1, 2, 3]}), 1),
    ],
)
def test_every_view_draws(firefox, tmp_path, words, stdin, views):
    visit(firefox, tmp_path / "a.html", *words, stdin=stdin)
    assert firefox.evaluate("document.querySelectorAll('.tabs a').length") == views
    colours = """[...document.querySelectorAll("main canvas")].map((it) => {
      const { data } = it.getContext("2d").getImageData(0, 0, it.width, it.height);
      return new Set(new Uint32Array(data.buffer)).size;
    })"""
    for number in range(1, views + 1):
        firefox.press(str(number))
        firefox.wait_for(f"!!document.querySelector('.tabs :nth-child({number})[aria-current]')")
        firefox.wait_for(SETTLED)
        firefox.evaluate(DRAWN)
        assert "cannot be shown" not in firefox.text("main")
        assert firefox.evaluate("!!document.querySelector('main :is(canvas, svg, .interval)')")
        assert all(count > 5 for count in firefox.evaluate(colours))


def test_the_picture(firefox, tmp_path):
    visit(firefox, tmp_path / "a.svg", "flame", stdin=STACKS)
    firefox.press("ArrowUp", "ArrowUp", "Enter")
    assert firefox.text("#details").startswith("parse (40 samples, 40.00%)")
    widths = "[...document.querySelectorAll('#frames rect')].map((it) => it.getBBox().width)"
    assert firefox.evaluate(widths) == [firefox.evaluate("innerWidth") - 20] * 4
    firefox.send("Back")
    firefox.wait_for("document.querySelectorAll('#frames rect').length === 7")
    firefox.press("/", *"[unknown]")
    assert firefox.text("#matched") == "Matched 25.00%"
