"""The report's timeline and frames."""

import json
from collections import Counter

import pytest
from encoder_logs import render
from pages import assert_ranks_as, shows
from playwright.sync_api import expect
from support import EXAMPLES, run_json
from trace_events import dumps, events_of, make_spans

pytestmark = pytest.mark.browser

TIMELINE = "Timeline"


def event(phase, name, tid, ts, **rest):
    return {"ph": phase, "name": name, "cat": "app", "pid": 1, "tid": tid, "ts": ts, **rest}


TRACE = json.dumps(
    [
        event("X", "request", 1, 0, dur=600, args={"url": "/a", "client": {"port": 80}}),
        event("X", "parse", 1, 100, dur=200.5, args={"client": {"port": 70}, "id": 2**60 + 1}),
        event("X", "crossing", 1, 500, dur=300),
        event("X", "work", 2, 700, dur=300),
        event("s", "hand-over", 1, 150, id=1),
        event("f", "hand-over", 2, 750, id=1, bp="e"),
        event("i", "tick", 2, 400),
        *(event("C", "memory", 1, 250 * n, args={"heap": 1000 * n + 500}) for n in range(4)),
    ]
)


def window(report):
    return [float(end) for end in report.state("time")["time"].split("_")]


def test_a_click_shows_arguments_and_flows(report):
    page = report.open("report", stdin=TRACE, fragment="view=timeline")
    at = {text: (x, y) for text, x, y in report.labels(TIMELINE)}
    assert at["request"][1] < at["parse"][1] < at["crossing"][1] < at["work"][1]
    tenth = at["parse"][0] - at["request"][0]
    assert at["work"][0] - at["request"][0] == pytest.approx(7 * tenth, abs=7)
    assert "up to 3,500" in at
    report.canvas(TIMELINE).hover(position={"x": at["work"][0], "y": at["up to 3,500"][1]})
    expect(page.get_by_role("tooltip")).to_contain_text("2,500 since 500 µs")

    report.click(TIMELINE, "request")
    # 600, less 200.5 in `parse` and 100 after `crossing` began.
    assert report.facts(".span-details")["Self"] == "299.500 µs"
    page.keyboard.press("ArrowDown")
    expect(page.locator(".panel h3")).to_have_text("parse")
    report.reload()
    details = report.facts(".span-details")
    assert (details["Start"], details["Duration"]) == ("100.000 µs", "200.500 µs")
    assert (details["client.port"], details["id"]) == ("70", str(2**60 + 1))
    page.get_by_role("button", name="work on").click()
    expect(page.locator(".panel h3")).to_have_text("work")
    page.keyboard.press("[")
    expect(page.locator(".panel h3")).to_have_text("parse")


def test_keys_the_minimap_and_the_link_move_the_view(report):
    def press(key):
        page.keyboard.press(key)
        report.settled_state()
        return window(report)

    page = report.open("report", stdin=TRACE, fragment="view=timeline&time=400000_600000")
    page.mouse.move(0, 0)
    low, high = press("w")
    assert 400000 < low < high < 600000
    assert press("a")[0] < low
    wider = press("s")
    assert wider[1] - wider[0] > high - low
    assert press("d")[0] > wider[0]

    box = report.canvas("Minimap").bounding_box()
    page.mouse.move(box["width"] - 1, box["y"] + 9)
    page.mouse.down()
    page.mouse.move(box["width"] - 120, box["y"] + 9)
    page.mouse.up()
    page.wait_for_url(lambda url: "time=8" in url)
    report.reload()
    assert {"work", "request"} & set(report.texts(TIMELINE)) == {"work"}
    page.get_by_label("Find spans").fill("^(parse|request)")
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(page.locator(".matched")).to_have_text("2 of 2")
    expect(page.locator(".panel h3")).to_have_text("parse")


def test_a_dragged_range_adds_up_the_spans_in_it(report):
    spans = make_spans(3, origin=0)
    page = report.open("report", stdin=dumps(events_of(spans)), fragment="view=timeline")
    page.mouse.move(400, 300)
    page.mouse.down()
    page.mouse.move(700, 300)
    page.mouse.up()
    origin = min(span.start for span in spans)
    low, high = (origin + int(end) for end in report.state("range")["range"].split("_"))

    def inside(span):
        return max(0, min(span.end, high) - max(span.start, low))

    own = Counter()
    for span in spans:
        own[span.name] += inside(span) - sum(map(inside, span.children))
    rows = report.table("Spans")
    assert {row[5] for row in rows} == set(+own) and len(rows) > 3
    assert all(shows(row[0], own[row[5]], "ns") for row in rows)
    assert report.texts("Flame graph")[0] == "all"


@pytest.mark.parametrize("cut", [[], ["--time", "30ms..70ms"]])
def test_a_range_of_a_real_trace_equals_top(report, cut):
    capture = EXAMPLES / "training-steps.json.zst"
    report.open("report", capture, *cut, fragment="view=timeline&range=40000000_55000000")
    assert_ranks_as(
        report.table("Spans"), run_json("top", "-n", 0, "--time", "40ms..55ms", capture)
    )


def test_a_range_counts_the_time_of_crossing_spans_once(report):
    report.open("report", stdin=TRACE, fragment="view=timeline&range=450000_650000")
    rows = {row[5]: row[0] for row in report.table("Spans")}
    assert shows(rows["request"], 50000, "ns") and shows(rows["crossing"], 150000, "ns")


def test_a_range_marks_the_totals_that_a_crossing_span_lowers(report):
    report.open("report", stdin=TRACE, fragment="view=timeline&range=50000_900000")
    marked = {row[5] for row in report.table("Spans") if row[2].startswith("≥")}
    assert marked == {"request", "crossing"}
    report.follow("view=timeline&range=50000_400000")
    assert not any(row[2].startswith("≥") for row in report.table("Spans"))


def test_the_whole_view_counts_a_point_at_its_end(report):
    trace = json.dumps([event("X", "long", 1, 0, dur=5), event("X", "point", 2, 5, dur=0)])
    report.open("report", stdin=trace, fragment="view=timeline").keyboard.press("m")
    assert [row[4:] for row in report.table("Spans")] == [["1", "long"], ["1", "point"]]


def test_a_merged_trace_keeps_its_totals_and_says_so(report):
    spans = make_spans(5, roots=300)
    trace = dumps(events_of(spans))
    page = report.open("report", "--max-spans", 400, stdin=trace, fragment="view=timeline")
    expect(page.locator(".notices")).to_contain_text("the timeline merges those under")
    page.get_by_text("Sum up the view").click()
    rows = report.table("Spans")
    assert "[merged]" in [row[5] for row in rows]
    assert sum(int(row[4].lstrip("≥").replace(",", "")) for row in rows) == len(spans)
    assert all(row[0].startswith("≥") == (row[5] != "[merged]") for row in rows)
    total = sum(span.self_time for span in spans)
    assert shows(page.locator(".crumbs output").inner_text(), total, "ns")
    report.go("Profile")
    assert_ranks_as(report.table("Spans"), run_json("top", stdin=trace))


def test_a_kernel_has_its_launch_its_full_name_and_its_gpu(report):
    full = "void ops::scale_kernel<float, 4>(float*, int)"
    on_gpu = {"cat": "kernel", "pid": 0, "dur": 300}
    trace = [
        {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": "python3"}}
        for pid in (0, 1)
    ]
    for n in (1, 2):
        args = {"correlation": n}
        call = event("X", "cudaLaunchKernel", 1, 100 * n, dur=50, args=args)
        trace += [{**call, "cat": "cuda_runtime"}, {**event("X", full, 7, 400 * n), **on_gpu}]
        trace[-1]["args"] = args
    page = report.open("report", stdin=json.dumps(trace), fragment="view=timeline")
    assert {"GPU 0", "python3 (pid 1)"} <= set(report.texts(TIMELINE))
    page.get_by_label("Find spans").fill(full)
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(page.locator(".matched")).to_have_text("2 of 2")
    expect(page.locator(".span-details")).to_contain_text("700.000 µs")
    assert report.facts(".span-details")["Full name"] == full
    page.get_by_role("button", name="cudaLaunchKernel on").click()
    expect(page.locator(".panel h3")).to_have_text("cudaLaunchKernel")
    assert report.facts(".span-details")["correlation"] == "2"


def test_a_match_shows_among_many_spans_to_a_pixel(report):
    trace = [event("X", "rare" if n == 7503 else "usual", 1, n, dur=1) for n in range(10000)]
    report.open("report", stdin=json.dumps(trace), fragment="view=timeline&find=rare")
    columns = """(canvas) => {
      const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, 40);
      const pixels = [...new Uint32Array(data.buffer)];
      return [...new Set(pixels.flatMap((it, i) => (it === 0xffe866e0 ? [i % width] : [])))];
    }"""
    for name, least in [(TIMELINE, 3), ("Minimap", 1)]:
        found = report.canvas(name).evaluate(columns)
        assert len(found) >= least and all(abs(x - (140 + 0.75 * 860)) < 5 for x in found)


def test_a_span_that_never_ends_reaches_the_end(report):
    trace = json.dumps([event("B", "serve", 1, 0), event("X", "reply", 1, 100, dur=900)])
    page = report.open("report", stdin=trace, fragment="view=timeline")
    at = report.point(TIMELINE, "serve (never ended)")
    report.canvas(TIMELINE).click(position={**at, "x": 980})
    expect(page.locator(".panel h3")).to_have_text("serve")
    assert report.facts(".span-details")["Duration"] == "unknown (it never ended)"


@pytest.mark.parametrize(("busy_ms", "cause"), [(5, "unknown"), (9, "mostly unknown")])
def test_a_hitch_of_unknown_cause_says_so(report, busy_ms, cause):
    log = "Application,ProcessID,SwapChainAddress,TimeInSeconds,MsBetweenPresents,MsGPUBusy\n"
    now = 0
    for n in range(100):
        ms, busy = (60, busy_ms) if n == 50 else (10 + n % 3 / 10, 4.9)
        now += ms / 1000
        log += f"game.exe,1,0x1,{now:.6f},{ms},{busy}\n"
    page = report.open("report", stdin=log, fragment="view=frames")
    assert [row[3] for row in report.table("Hitches")] == [cause]
    chosen = page.get_by_label("Chosen frame")
    expect(chosen).to_contain_text("unknown" if cause == "unknown" else "no known cause")
    assert chosen.get_by_text("GPU busy").count() == (cause != "unknown")
    x = sum(report.point("Frame times", label)["x"] for label in ("41", "61")) / 2
    report.canvas("Frame times").hover(position={"x": x, "y": 60})
    expect(page.get_by_role("tooltip").locator("div").last).to_have_text("A hitch")


def test_polls_are_not_called_frames(report):
    log = "fps,frametime,elapsed\n" + "".join(f"100,10,{n}00000000\n" for n in range(1, 50))
    report.open("report", stdin=log, fragment="view=frames")
    tiles = report.facts(".tiles")
    assert (tiles["Polls"], tiles["Hitches"]) == ("49", "unknown")


def test_frames_equal_the_command_and_a_hitch_has_its_cause(report):
    log = "".join(
        render(n, 0, f"{4000 + n % 7 * 20}.0", start=50)
        + render(n, 1, f"{30000 if n == 60 else 3000}.0", start=4300, size="640x480")
        for n in range(1, 101)
    )
    wanted = run_json("frames", "--budget", "7.3ms", stdin=log)
    page = report.open("report", "--budget", "7.3ms", stdin=log, fragment="view=frames&frame=0")
    tiles = report.facts(".tiles")
    for label in ("Mean", "p50", "p99", "Max"):
        assert shows(tiles[label], wanted["summary"][f"{label.lower()}_ms"], "ms")
    assert (tiles["Frames"], tiles["Hitches"], tiles["Over budget"]) == ("100", "1", "1 (1.0%)")
    assert "budget 7.30 ms" in report.texts("Frame times")
    assert [int(row[2]) for row in report.table("Histogram")] == [
        row["frames"] for row in wanted["histogram"]
    ]
    for cells, group in zip(report.table("The mean frame"), wanted["groups"], strict=True):
        assert cells[3] == group["group"] and shows(cells[0], group["us"], "µs")

    labels = {text: x for text, x, _ in report.labels("Frame times")}
    x = labels["41"] + (labels["61"] - labels["41"]) * 0.95
    report.canvas("Frame times").click(position={"x": x, "y": 90})
    expect(page.get_by_label("Chosen frame").locator("h2")).to_contain_text("Frame 60: 34.25 ms")
    [(excess, cause)] = report.table("Causes")
    assert excess == "+27.0 ms" and cause.startswith("640x480")
    assert cause in report.texts(TIMELINE)
    page.get_by_label("Budget").fill("200fps")
    assert report.facts(".tiles")["Over budget"] == "100 (100.0%)"
    page.get_by_text("In the timeline").click()
    assert [row[2] for row in report.table("Spans")] == ["30.0 ms", "4.08 ms"]


def test_the_critical_path_is_drawn(report):
    """It runs through `plan`, `long` and `merge`, and `short` is beside it."""
    spans = [("plan", 1, 0, 200), ("long", 2, 200, 600), ("short", 3, 200, 300)]
    events = [event("X", *span[:3], dur=span[3]) for span in [*spans, ("merge", 1, 800, 200)]]
    hand_overs = [(1, 0, 2, 200), (1, 0, 3, 200), (2, 200, 1, 800), (3, 200, 1, 800)]
    for flow, (source, sent, target, received) in enumerate(hand_overs):
        events.append(event("s", "hand-over", source, sent, id=flow))
        events.append(event("f", "hand-over", target, received, id=flow, bp="e"))
    page = report.open("report", stdin=json.dumps(events), fragment="view=timeline")
    labels = {text: (x, y) for text, x, y in report.labels(TIMELINE)}

    def above_each():
        read = """(canvas, [x, y]) => [...canvas.getContext("2d").getImageData(
            x * devicePixelRatio, y * devicePixelRatio, 1, 1).data]"""
        points = {name: labels[name] for name in ("plan", "long", "short", "merge")}
        canvas = report.canvas(TIMELINE)
        return {name: canvas.evaluate(read, [x + 9, y - 11]) for name, (x, y) in points.items()}

    marked = above_each()
    page.get_by_role("button", name="Critical path").click()
    report.wait_for_paint()
    changed = {name for name, colour in above_each().items() if colour != marked[name]}
    assert changed == {"plan", "long", "merge"}
