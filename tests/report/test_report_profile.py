"""The report's flame graph and its tables."""

import random
import re

import pytest
from pages import assert_ranks_as, shows
from playwright.sync_api import expect
from support import DATA, run_json

pytestmark = pytest.mark.browser

STACKS = "main;parse;lex 30\nmain;parse;parse;lex 10\nmain;emit;write 35\nmain 20\nmain;lex 5\n"
FLAME = "Flame graph"


def outline(report):
    """(name, depth, percent from the left) of each box."""
    width = report.canvas(FLAME).bounding_box()["width"]
    return [
        (text, int(y // 19), round(100 * (x - 4) / width)) for text, x, y in report.labels(FLAME)
    ]


def crumbs(page):
    return page.locator(".crumbs button").all_inner_texts()


def test_boxes_in_both_directions(report):
    page = report.open("report", stdin=STACKS, fragment="view=profile")
    assert outline(report) == [
        ("all", 0, 0),
        ("main", 1, 0),
        *[("parse", 2, 0), ("emit", 2, 40), ("lex", 2, 75)],
        *[("lex", 3, 0), ("parse", 3, 30), ("write", 3, 40)],
        ("lex", 4, 30),
    ]
    page.get_by_text("Bottom-up").click()
    assert outline(report) == [
        ("all", 0, 0),
        *[("lex", 1, 0), ("write", 1, 45), ("main", 1, 80)],
        *[("parse", 2, 0), ("main", 2, 40), ("emit", 2, 45)],
        *[("main", 3, 0), ("parse", 3, 30), ("main", 3, 45)],
        ("main", 4, 30),
    ]


def test_zoom_is_kept_in_the_link_and_back_undoes_it(report):
    page = report.open("report", stdin=STACKS)
    report.click(FLAME, "main")
    page.wait_for_selector(".profile-view .crumbs")
    report.canvas(FLAME).hover(position=report.point(FLAME, "parse"))
    expect(page.get_by_role("tooltip")).to_contain_text("parse40 (40.0%)")
    report.click(FLAME, "parse")
    zoomed = [("parse", 2, 0), ("lex", 3, 0), ("parse", 3, 75), ("lex", 4, 75)]
    assert outline(report)[2:] == zoomed
    report.reload()
    assert (outline(report)[2:], crumbs(page)) == (zoomed, ["all", "main", "parse"])
    expect(page.locator("tr.chosen .name")).to_have_text("parse")
    page.locator(".crumbs").get_by_text("all").click()
    assert "emit" in report.texts(FLAME)
    page.go_back()
    expect(page.locator(".crumbs button")).to_have_count(3)


def test_keys_walk_zoom_and_search(report):
    page = report.open("report", stdin=STACKS, fragment="view=profile")
    for key in ("ArrowDown", "ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert crumbs(page) == ["all", "main", "emit"]
    page.keyboard.press("Escape")
    page.keyboard.press("w")
    low, high = map(float, report.state("x")["x"].split("_"))
    assert 0 < low < high < 100
    plain = report.colour(FLAME, "parse")
    page.keyboard.press("/")
    page.keyboard.type("parse|lex")
    expect(page.locator(".matched")).to_have_text("Matched 45.0%, in 2 functions")
    assert [row[4] for row in report.table("Functions")] == ["lex", "parse"]
    assert plain != report.colour(FLAME, "parse") == report.colour(FLAME, "lex")


def test_tables_equal_top(report):
    rng = random.Random(2)
    stacks = "".join(
        f"{';'.join(rng.choices('abcdefg', k=rng.randint(1, 7)))} {rng.randint(1, 999)}\n"
        for _ in range(300)
    )
    page = report.open("report", stdin=stacks, fragment="view=profile")
    top = run_json("top", stdin=stacks)
    assert_ranks_as(report.table("Functions"), top)
    page.get_by_role("button", name="Total").click()
    by_total = sorted(top["rows"], key=lambda row: -row["total"])
    assert [row[4] for row in report.table("Functions")] == [row["name"] for row in by_total]
    page.get_by_role("cell", name="c", exact=True).click()
    for relation in ("Callers", "Callees"):
        rows = run_json("top", f"--{relation.lower()}", "c", stdin=stacks)["rows"]
        shown = {name: total for total, _, name in report.table(relation)}
        assert shown == {row["name"]: f"{row['total']:,}" for row in rows}


def test_choice_of_thread(report):
    capture = DATA / "threads-with-spaces.txt.gz"
    page = report.open("report", capture, fragment="view=profile")
    assert_ranks_as(report.table("Functions"), run_json("top", "-n", 0, capture))
    thread = run_json("top", "--by", "thread", capture)["rows"][1]["name"]
    page.get_by_label("Thread").select_option(thread)
    alone = run_json("top", "-n", 0, "--thread", f"^{re.escape(thread)}$", capture)
    assert_ranks_as(report.table("Functions"), alone)
    page.get_by_label("Thread").select_option("*")
    assert thread in [name for name, depth, _ in outline(report) if depth == 1]


def test_choice_of_metric(report):
    capture = DATA / "two-events.txt.gz"
    page = report.open("report", capture, fragment="view=profile")
    other = page.get_by_label("Metric").locator("option:not(:checked)").inner_text()
    page.get_by_label("Metric").select_option(label=other)
    expect(page.get_by_label("Metric")).to_be_focused()
    top = run_json("top", "-n", 0, "--metric", other.split(" (")[0], capture)
    assert_ranks_as(report.table("Functions"), top)


def test_a_merged_tree_keeps_its_totals_and_says_so(report):
    stacks = "main;big 500.25\n" + "".join(f"main;tiny{n} 0.5\n" for n in range(1000))
    page = report.open("report", "--max-spans", 10, stdin=stacks, fragment="view=profile")
    expect(page.locator(".notices")).to_contain_text("totals stay exact")
    assert outline(report)[2:] == [("big", 2, 0), ("[merged]", 2, 50)]
    page.get_by_label("Search").fill("tiny99")
    assert [row[0] for row in report.table("Functions")] == ["0.5"] * 11
    expect(page.locator(".matched")).to_have_text("Matched at least 0.5%, in 11 functions")
    assert shows(page.locator(".crumbs output").inner_text().split()[0], "1000.25")


def test_a_deep_stack_scrolls(report):
    stack = ";".join(f"f{n}" for n in range(30000))
    page = report.open("report", stdin=f"{stack} 1\n", fragment="view=profile")
    page.locator(".flame .surface").evaluate("it => (it.scrollTop = it.scrollHeight)")
    assert report.texts(FLAME)[-1] == "f29999"


def test_the_summary_folds_deep_stacks_to_show_their_hot_functions(report):
    def chain(name, length):
        return ";".join(f"{name}{n}" for n in range(length))

    to_b = f"{chain('start', 40)};{chain('b', 30)};hot_b"
    stacks = (
        f"{chain('start', 40)};{chain('a', 50)};hot_a 50\n{to_b} 20\n"
        f"{to_b};{chain('c', 300)};hot_c 20\nstart0;shallow 10\n"
    )
    report.open("report", stdin=stacks)
    height = report.canvas("Flame graph").bounding_box()["height"]
    labels = {text: (x, y) for text, x, y in report.labels("Flame graph") if y < height}
    assert {"hot_a", "hot_b", "hot_c", "shallow"} <= labels.keys()
    # Down the left edge, the boxes shown and those folded make up the whole stack.
    left = [text for text, x, _ in report.labels("Flame graph") if x == labels["hot_a"][0]]
    assert sum(int(it.split()[1]) if it.startswith("…") else 1 for it in left[1:]) == 40 + 50 + 1
    report.click("Flame graph", "hot_c")
    expect(report.page.locator("tr.chosen .name")).to_have_text("hot_c")


def test_the_summary_gathers_a_hot_function_that_recursion_spreads_thin(report):
    report.open("report", stdin="".join(f"main{';walk' * n};visit 1\n" for n in range(1, 201)))
    # The calls from the second to the 197th are at least 2% wide.
    assert report.texts("Flame graph") == ["all", "main", "walk", "… 196 frames", "visit"]
