"""Nothing that matters is cut off, overprinted or out of sight, on a laptop or a phone."""

import json
from itertools import pairwise

import pytest
from playwright.sync_api import expect
from support import DATA, EXAMPLES

pytestmark = pytest.mark.browser

LAPTOP = {"width": 1280, "height": 800}
PHONE = {"width": 390, "height": 844}
IN_SIGHT = """(all) => all.filter((it) => {
  const { left, right, top, bottom } = it.getBoundingClientRect();
  return [[left + 2, top + 2], [right - 2, bottom - 2]].every(([x, y]) =>
    it.contains(document.elementFromPoint(x, y)));
}).map((it) => it.textContent)"""
# perf script's text, with a sample on each of 60 lines of `parse`.
SAMPLES = "".join(
    f"app {line % 8 + 1} {line}.0: 1000 cpu-clock:\n"
    f"\t10 parse (/app)\n  app.c:{line}\n\t20 main (/app)\n  app.c:70\n\n"
    for line in range(1, 61)
)


def in_sight(page, selector):
    return page.locator(selector).evaluate_all(IN_SIGHT)


def show(report, size, *words, **options):
    report.page.set_viewport_size(size)
    return report.open(*words, **options)


def test_source_gets_the_height_and_the_chosen_row_stays_put(report, tmp_path):
    lines = [f"        step{n}();" for n in range(70)]
    lines[1] = "        call(" + "argument, " * 12 + "last);"
    (tmp_path / "app.c").write_text("\n".join(lines) + "\n")
    words = ["report", "--source-path", tmp_path]
    page = show(report, LAPTOP, *words, stdin=SAMPLES, fragment="view=profile")
    row = page.locator(".lower tbody tr").first
    before = row.bounding_box()["y"]
    row.click()
    page.wait_for_selector(".source tbody tr")
    assert row.bounding_box()["y"] == before
    shown = in_sight(page, ".source .code")
    assert len(shown) >= 30
    assert shown[:2] == [line.strip() for line in lines[:2]]
    assert page.locator(".source").evaluate("it => it.scrollWidth === it.clientWidth")


def test_long_headings_leave_room_for_the_names(report):
    page = show(report, LAPTOP, "pgo", "show", DATA / "pgo" / "app.proftext")
    widths = page.locator("td.name").evaluate_all("all => all.map((it) => it.clientWidth)")
    assert len(widths) > 1
    assert min(widths) > 200


def test_callers_are_in_sight_on_a_phone(report):
    page = show(report, PHONE, "report", stdin=SAMPLES, fragment="view=profile&fn=parse")
    assert in_sight(page, "[aria-label=Callers] td.name") == ["main"]


def test_benchmarks_that_differ_in_the_middle_are_whole_on_a_phone(report):
    names = [f"BenchmarkEncode/a_long_prefix/{it}/and_a_rather_long_common_suffix" for it in "ab"]
    page = show(report, PHONE, "report", stdin="".join(f"{it} 1 5 ns/op\n" for it in names))
    cells = page.locator("td.name")
    expect(cells).to_have_text(names)
    for part in [*cells.all(), *cells.locator(".head, .tail").all()]:
        assert part.evaluate("it => it.scrollWidth <= it.clientWidth")


def test_tables_commands_and_axes_fit_a_phone(report):
    page = show(report, PHONE, "report", EXAMPLES / "game.log.zst")
    assert page.locator("pre").evaluate_all(
        "all => all.length && all.every((it) => it.scrollWidth === it.clientWidth)"
    )
    report.go("Runs")
    boxes = [label.bounding_box() for label in page.locator(".swarm .axis span:visible").all()]
    assert len(boxes) > 1
    assert all(left["x"] + left["width"] < right["x"] for left, right in pairwise(boxes))


def test_a_phone_has_a_scale_and_the_end_of_a_heading(report):
    name = "com.example.an.application.with.a.rather.long.name.for.a.phone"
    events = [
        {"ph": "M", "name": "process_name", "pid": 7, "args": {"name": name}},
        {"ph": "X", "name": "work", "pid": 7, "tid": 1, "ts": 0, "dur": 9000},
        {"ph": "X", "name": "work", "pid": 8, "tid": 2, "ts": 0, "dur": 9000},
        {"ph": "C", "name": "heap", "pid": 8, "ts": 0, "args": {"heap": 12_345_678}},
    ]
    where = "view=timeline&time=1000000_9000000"
    show(report, PHONE, "report", stdin=json.dumps(events), fragment=where)
    texts = report.texts("Timeline")
    assert {"2 ms", "4 ms", "6 ms", "≤ 12.3M"} <= set(texts)
    assert any("…" in text and text.endswith("(pid 7)") for text in texts)


def test_the_keys_open_at_their_start(report):
    page = show(report, PHONE, "report", stdin="main 1\n")
    page.keyboard.press("?")
    assert in_sight(page, "dialog dd")[0] == "Go to a view"
    assert in_sight(page, "dialog button") == ["Close"]


def test_frames_have_no_key_for_a_budget_until_there_is_one(report):
    page = report.open("report", EXAMPLES / "game-loop.json.zst", fragment="view=frames")
    expect(page.get_by_text("within budget")).to_be_hidden()
    # It saves in 3 of the 200 frames.
    assert report.table("The mean frame")[2][2:] == ["<0.1", "autosave (game.py:10)"]
    page.get_by_label("Budget").fill("20ms")
    expect(page.get_by_text("within budget")).to_be_visible()


def test_noise_is_darker_than_change_in_a_dark_picture(report):
    page = report.open_picture("diff", "-", stdin="main;grows 2000 4000\nmain;steady 4000 4000\n")
    read = "it => getComputedStyle(it).fill.match(/\\d+/g).reduce((sum, n) => sum + +n, 0)"
    page.emulate_media(color_scheme="dark")
    grew, noise = (
        page.locator("#frames g", has_text=name).locator("rect").evaluate(read)
        for name in ("grows", "steady")
    )
    page.emulate_media(color_scheme="light")
    assert noise < grew


def test_the_charts_of_a_terminal_are_drawn_to_scale(report):
    times = [10] * 60 + [20] * 20
    log = "Application,ProcessID,SwapChainAddress,TimeInSeconds,MsBetweenPresents\n" + "".join(
        f"game.exe,1,0x1,{sum(times[: n + 1]) / 1000},{ms}\n" for n, ms in enumerate(times)
    )
    page = show(report, PHONE, "frames", stdin=log)
    many, few = (bar.bounding_box() for bar in page.locator(".bar").all())
    assert many["width"] / few["width"] == pytest.approx(3, rel=0.02)
    first, last = (page.locator(".sparkline i").nth(n).bounding_box() for n in (0, -1))
    assert first["height"] < last["height"] and last["x"] + last["width"] < PHONE["width"]
