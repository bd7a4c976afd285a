"""Links, Back, keys and small screens, in the report and in the SVG flame graph."""

import json

import pytest
from pages import Report
from playwright.sync_api import expect
from support import EXAMPLES

pytestmark = pytest.mark.browser

FLAME = "Flame graph"
STACKS = "main;parse;lex 30\nmain;parse;parse;lex 10\nmain;emit;write 35\nmain 20\nmain;lex 5\n"
DEEP = ";".join(f"f{n}" for n in range(200)) + " 1\n"
LONG = "torch/nn/modules/a_rather_long_package/and_a_module.py(1501): _call_with_every_hook_impl"


@pytest.fixture(scope="module")
def phone(browser, tmp_path_factory):
    size = {"width": 360, "height": 640}
    folder = tmp_path_factory.mktemp("phone")
    made = Report(browser, folder, viewport=size, is_mobile=True, has_touch=True)
    yield made
    made.page.close()
    assert made.faults == []


def box_of(page, name):
    return page.locator("#frames g").filter(has_text=f"{name} (").first.locator("rect")


def is_in_sight(locator):
    """Whether both its ends are on the screen, and nothing covers or clips them."""
    return locator.evaluate("""(it) => {
      const { left, right, top, bottom } = it.getBoundingClientRect();
      const at = (x) => document.elementFromPoint(x, (top + bottom) / 2);
      return [left + 2, right - 2].every((x) => it.contains(at(x)));
    }""")


def test_a_link_and_back_show_a_deep_zoom(report):
    page = report.open("report", stdin=DEEP, fragment="view=profile")
    page.locator(".flame .surface").evaluate("it => (it.scrollTop = 150 * 19)")
    report.click(FLAME, "f155")
    report.reload()
    assert {"f154", "f155", "f160"} <= set(report.texts(FLAME))
    page.keyboard.press("Escape")
    assert "f155" not in report.texts(FLAME)
    report.back()
    assert "f155" in report.texts(FLAME)


@pytest.mark.parametrize("flags", [[], ["--icicle"]])
def test_the_same_in_the_picture(report, flags):
    page = report.open_picture("flame", *flags, stdin=DEEP)
    box_of(page, "f100").evaluate("it => it.scrollIntoView({ block: 'center' })")
    box_of(page, "f100").click()
    for step in (page.reload, lambda: (page.keyboard.press("Escape"), page.go_back())):
        step()
        expect(page.locator("#reset")).to_be_visible()
        report.wait_for_paint()
        assert is_in_sight(box_of(page, "f100")) and is_in_sight(box_of(page, "f110"))


def test_back_undoes_each_gesture(report):
    page = report.open("report", stdin=STACKS, fragment="view=profile")
    gestures = [
        lambda: report.click(FLAME, "parse"),
        lambda: page.keyboard.press("w"),
        lambda: page.get_by_role("cell", name="emit").click(),
        lambda: page.get_by_label("Search").press_sequentially("lex"),
        lambda: page.get_by_role("button", name="Total").click(),
        lambda: page.get_by_text("Bottom-up").click(),
    ]
    check_back(report, gestures)


def test_back_undoes_each_gesture_in_the_timeline(report):
    trace = json.dumps([{"ph": "X", "name": f"s{n}", "ts": 100 * n, "dur": 90} for n in range(4)])
    page = report.open("report", stdin=trace, fragment="view=timeline")
    gestures = [
        lambda: report.click("Timeline", "s1"),
        lambda: report.click("Timeline", "s2"),
        lambda: page.keyboard.press("f"),
        lambda: page.keyboard.press("m"),
        lambda: page.get_by_text("Show all").click(),
    ]
    check_back(report, gestures)


def check_back(report, gestures):
    states = []
    for gesture in gestures:
        states.append(report.settled_state())
        gesture()
    assert len({str(state) for state in [*states, report.settled_state()]}) == len(gestures) + 1
    for state in reversed(states):
        report.back()
        assert report.state() == state


def test_a_frame_leads_to_its_own_track(report):
    def span(name, tid, ts, dur):
        return {"ph": "X", "name": name, "pid": 1, "tid": tid, "ts": ts, "dur": dur}

    others = [span("idle", tid, 0, 1000) for tid in range(1, 60)]
    steps = [span("step", 99, 100 * n, 100) for n in range(10)]
    trace = json.dumps(others + steps)
    page = report.open("report", "--frame", "step", stdin=trace, fragment="view=frames&frame=0")
    assert "step" in report.texts("Timeline")
    page.get_by_text("In the timeline").click()
    page.wait_for_selector(".timeline-view .explorer")
    report.settle()
    assert "step" in report.texts("Timeline")


def test_arrows_stay_in_the_tables_and_keep_the_selection(report):
    page = report.open("report", stdin=STACKS, fragment="view=profile")
    chosen = page.locator("tr.chosen .name")
    page.get_by_role("cell", name="lex").click()
    for key in ("ArrowUp", "ArrowLeft", "ArrowRight"):
        page.keyboard.press(key)
        expect(chosen).to_have_text("lex")
    page.keyboard.press("ArrowDown")
    expect(chosen).to_have_text("write")
    page.get_by_role("table", name="Callers").get_by_text("emit").click()
    for key in ("ArrowDown", "ArrowDown", "ArrowUp"):
        page.keyboard.press(key)
    expect(chosen).to_have_text("emit")
    page.keyboard.press("Enter")
    expect(chosen).to_have_text("main")


def test_keys_and_the_dark_theme_in_the_picture(report):
    page = report.open_picture("flame", stdin=STACKS)
    for key in ("ArrowUp", "ArrowUp", "ArrowLeft", "ArrowLeft"):
        page.keyboard.press(key)
    expect(page.locator("#details")).to_contain_text("emit (35 samples, 35.00%)")
    page.keyboard.press("Enter")
    expect(box_of(page, "parse")).to_have_count(0)
    page.keyboard.press("ArrowRight")
    expect(page.locator(".cursor")).to_contain_text("lex (5 samples")
    paper = "getComputedStyle(document.querySelector('.paper')).fill.match(/\\d+/g).map(Number)"
    page.emulate_media(color_scheme="dark")
    assert max(page.evaluate(paper)) < 50
    page.emulate_media(color_scheme="light")
    assert min(page.evaluate(paper)) > 240


def test_the_picture_on_a_phone(phone):
    page = phone.open_picture("flame", stdin=f"main;{LONG} 3\nmain;other 1\n")
    assert page.evaluate("[visualViewport.width, visualViewport.scale]") == [360, 1]
    assert page.locator("#frames text").nth(3).text_content().endswith("_hook_impl")
    page.get_by_label("Search").fill("hook")
    box_of(page, LONG).tap()
    assert all(is_in_sight(page.locator(it)) for it in ("#search", "#reset", "#matched"))
    figures = page.locator("#details span")
    expect(figures).to_contain_text("(3 samples, 75.00%)")
    box, room = figures.bounding_box(), page.locator("#details").bounding_box()
    assert box["x"] + box["width"] <= 360 and box["y"] + box["height"] <= room["y"] + room["height"]


def test_a_tapped_box_and_long_names_on_a_phone(phone):
    stack = ";".join(f"{LONG}{n}" for n in range(9))
    page = phone.open("report", stdin=f"{stack} 3\n", fragment="view=profile")
    label = next(text for text in phone.texts(FLAME) if text.endswith("impl6"))
    phone.canvas(FLAME).tap(position=phone.point(FLAME, label))
    expect(page.locator(".crumbs output")).to_have_text("3 (100.0%)")
    assert is_in_sight(page.locator(".crumbs output"))
    end = page.locator("tr.chosen .name")
    expect(end).to_have_text(f"{LONG}6")
    assert end.evaluate("""(cell) => {
      const text = cell.querySelector("bdi").firstChild;
      const range = new Range();
      range.setStart(text, text.length - 5);
      range.setEnd(text, text.length);
      const { left, right, y } = range.getBoundingClientRect();
      const at = (x) => document.elementFromPoint(x, y + 6);
      return at(left + 1) === text.parentNode && at(right - 1) === text.parentNode;
    }""")


def test_the_summary_shows_its_names_on_a_phone(phone):
    page = phone.open("report", EXAMPLES / "training-steps.json.zst", "--time", "..100ms")
    boxes = page.locator("td.name").evaluate_all(
        "all => all.map((it) => it.getBoundingClientRect())"
    )
    assert len(boxes) > 10
    assert all(box["left"] >= 0 and box["right"] <= 360 and box["width"] > 120 for box in boxes)


def test_a_wide_table_keeps_its_columns_on_a_phone(phone):
    page = phone.open("report", EXAMPLES / "game.log.zst", fragment="view=runs")
    rows = page.get_by_role("table", name="Against base").evaluate("""(table) =>
      [...table.rows].map((row) => [...row.querySelectorAll(":scope > :not(.name)")].map((it) =>
        ({ ...it.getBoundingClientRect().toJSON(), spills: it.scrollWidth > it.clientWidth })))""")
    assert len(rows) == 3
    for row in rows:
        assert [cell["right"] for cell in row] == [cell["right"] for cell in rows[0]]
        assert len({cell["top"] for cell in row}) == 1
        assert not any(cell["spills"] for cell in row)
