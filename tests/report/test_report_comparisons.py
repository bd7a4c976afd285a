"""The pages of diff, bench, board and history."""

import json
import re
from itertools import pairwise

import pytest
from pages import shows
from playwright.sync_api import expect
from support import run_json

pytestmark = pytest.mark.browser

TWO_COLUMNS = (
    "main;grows 2000 4000\nmain;shrinks 3000 1500\nmain;fresh 0 1500\n"
    "main;steady 4000 4010\nmain;calm 3000 2990\nmain;still 2000 2000\n"
)


def shows_interval(text, interval):
    return all(shows(end, value) for end, value in zip(text.split(" to "), interval, strict=True))


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2


def test_a_diff_equals_its_json_and_draws_its_intervals(report):
    wanted = run_json("diff", "-", stdin=TWO_COLUMNS)
    page = report.open("diff", "-", "--fail-above", 1, stdin=TWO_COLUMNS, status=3)
    expect(page.locator(".verdict h2")).to_contain_text("slower: +14.3%")
    for cells, row in zip(report.table("Functions"), wanted["rows"], strict=True):
        assert (cells[0], bool(cells[7])) == (row["name"], row["significant"])
        assert all(map(shows, cells[1:4], (row["base"], row["new"], row["delta"])))
        assert row["name"] == "fresh" or shows_interval(cells[6], row["interval"])

    table = page.get_by_role("table", name="Functions")
    dots = {
        name: middle(table.locator("tr", has_text=name).locator(".dot"))
        for name in ("grows", "shrinks", "still")
    }
    assert dots["grows"] - dots["still"] == pytest.approx(dots["still"] - dots["shrinks"], abs=1)
    assert dots["grows"] > dots["still"] + 20
    page.get_by_text("3 significant").click()
    assert {row[0] for row in report.table("Functions")} == {"grows", "shrinks", "fresh"}

    report.go("Flame graph")
    grew, shrank, noise = (report.colour("Flame graph", n) for n in ("grows", "shrinks", "steady"))
    assert grew[0] > grew[2] + 99 and shrank[2] > shrank[0] + 99 and max(noise) - min(noise) < 12
    report.click("Flame graph", "grows")
    expect(page.locator(".crumbs output")).to_have_text("2,000 → 4,000, +100.0%")


def test_changed_paths_come_first_and_lead_to_the_graph(report):
    page = report.open("diff", "-", stdin=TWO_COLUMNS + "other;grows 500 500\n")
    paths, functions = (page.get_by_role("table", name=it) for it in ("Call paths", "Functions"))
    assert paths.bounding_box()["y"] < functions.bounding_box()["y"]
    paths.get_by_text("main;grows").click()
    expect(page.locator(".crumbs button")).to_have_text(["all", "main", "grows"])
    expect(page.locator(".crumbs output")).to_have_text("2,000 → 4,000, +100.0%")


def test_results_are_distributions_side_by_side(report, tmp_path):
    for name, times in {"old.txt": (10, 11, 12), "new.txt": (20, 22, 29)}.items():
        lines = (f"BenchmarkSort 100 {time} ns/op {2 * time} B/op\n" for time in times)
        (tmp_path / name).write_text("".join(lines))
    page = report.open("diff", tmp_path / "old.txt", tmp_path / "new.txt", fragment="view=runs")
    assert report.tabs() == ["Diff", "Runs"]
    assert report.table("BenchmarkSort") == [
        ["old.txt", "", "11 ns", "3"],
        ["new.txt", "", "22 ns", "3"],
    ]
    paths = page.locator(".points").evaluate_all("all => all.map((it) => it.getAttribute('d'))")
    places = [float(dot.split()[0]) for path in paths for dot in path.split("M")[1:]]
    steps = [(place - places[0]) / (places[1] - places[0]) for place in places]
    assert steps == pytest.approx([0, 1, 2, 10, 12, 19], abs=0.1)
    page.get_by_label("Metric").select_option(index=1)
    assert [row[2].split()[0] for row in report.table("BenchmarkSort")] == ["22", "44"]


def test_bench_equals_what_it_saved(report, tmp_path):
    saved = tmp_path / "saved.json"
    page = report.open("bench", "-N", "--runs", 6, "--save", saved, "true", "sleep 0.01")
    wanted = json.loads(saved.read_text())
    verdict = wanted["comparisons"][0]["verdict"]
    expect(page.locator(".verdict h2")).to_have_text(f"{verdict}: sleep 0.01, against true")
    for cells, command in zip(report.table("Distributions"), wanted["commands"], strict=True):
        assert (cells[0], cells[3]) == (command["command"], "6")
        assert shows(cells[2], command["median_s"], "s")


def test_the_scoreboard_equals_its_summary(report, tmp_path):
    costs = {("sort", "jit"): 15, ("sort", "ncpu"): 10, ("fft", "jit"): 4, ("fft", "ncpu"): 5}
    launches = [
        {"wl": wl, "variant": variant, "label": f"r{n}", "run": n, "ok": True, "cpu": cost + n / 10}
        for (wl, variant), cost in costs.items()
        for n in (-1, 0, 1)
    ]
    launches.append({"wl": "fft", "variant": "jit", "label": "r9", "run": 9, "err": "crashed"})
    text = "".join(json.dumps(launch) + "\n" for launch in launches)
    page = report.open("board", tmp_path, "x86=-", stdin=text)
    arch = json.loads((tmp_path / "summary.json").read_text())["arch"]["x86"]
    rows = report.table("x86")
    assert [(row[0], row[1], row[-1]) for row in rows] == [
        ("sort", "1.50×", ""),
        ("fft", "0.80×", "FAIL 1"),
    ]
    assert shows_interval(rows[0][3], arch["rows"][0]["x_cpu_interval"])
    assert list(report.facts(".tiles").values())[0] == f"{(1.5 * 0.8) ** 0.5:.3f}×"
    expect(page.locator("main details")).to_contain_text("fft: jit r9: crashed")


@pytest.mark.parametrize("width", [360, 1000])
@pytest.mark.parametrize(
    ("spelling", "last"),
    [
        ("202403151222{:02}", "20240315122219"),
        ("nightly-build-of-the-release-branch-{}", "nightly-build-of-the-release-branch-19"),
        ("{:02}" + "ab" * 19, "19abababab"),
    ],
)
def test_history_leads_with_a_jump_and_keeps_labels_apart(report, spelling, last, width):
    commits = [spelling.format(n) for n in range(20)]
    history = json.dumps({"commits": commits, "time": [100 + n % 3 for n in range(19)] + [150]})
    assert len(run_json("history", "-", stdin=history)["jumps"]) == 1
    report.page.set_viewport_size({"width": width, "height": 700})
    page = report.open("history", "-", stdin=history)
    expect(page.locator(".lead p")).to_have_text(
        re.compile(r"^1 jump \(\w+ \w+\) at the last value")
    )
    assert report.table("Steps of time")[0][0] == last
    labels = page.locator(".from-left span")
    boxes = labels.evaluate_all("all => all.map((it) => it.getBoundingClientRect())")
    assert boxes and boxes[0]["left"] >= 0 and boxes[-1]["right"] <= width
    assert all(a["right"] < b["left"] for a, b in pairwise(boxes))


def test_history_does_not_say_no_step_under_a_tripped_gate(report):
    history = json.dumps({"time": [98.8, 99.2, 99.6, 97.7, 100.4, 100.2, 102.5, 102, 109.7, 108.8]})
    page = report.open("history", "-", "--fail-above", 2, stdin=history, status=3)
    expect(page.locator(".lead p")).to_contain_text("The gate tripped")


def test_history_marks_the_commit_of_a_step(report):
    noise = [0, 0.75, -0.5, 0.25, -0.75, 0.5, -0.25, 0]
    history = json.dumps(
        {
            "commits": [f"c{n}" for n in range(16)],
            "flat": [50 + n for n in noise * 2],
            "stepped": [level + n for level in (100, 120) for n in noise],
        }
    )
    [wanted] = run_json("history", "-", stdin=history)["changes"]
    page = report.open("history", "-", stdin=history)
    [cells] = report.table("Steps of stepped")
    assert cells[:4] == ["c8", "100", "120", "+20.0%"]
    assert shows_interval(cells[4], wanted["interval"])
    chart = page.get_by_role("img", name="History of stepped")
    assert middle(chart.locator(".step")) == pytest.approx(middle(chart), abs=1)
    chart.hover(position={"x": chart.bounding_box()["width"] - 2, "y": 9})
    expect(page.get_by_role("tooltip")).to_have_text("c15120")
    page.get_by_text("With steps").click()
    expect(page.locator(".trend")).to_have_count(1)


def test_the_runs_axis_stays_legible_when_the_window_narrows(report):
    results = "".join(f"BenchmarkSort 1 {ns} ns/op\n" for ns in (29610, 29900, 30220))
    page = report.open("report", stdin=results, fragment="view=runs")
    page.set_viewport_size({"width": 390, "height": 800})
    report.settle()
    boxes = [label.bounding_box() for label in page.locator(".swarm .axis span:visible").all()]
    assert len(boxes) > 1
    assert all(left["x"] + left["width"] < right["x"] for left, right in pairwise(boxes))


@pytest.mark.parametrize("name", ["ProfilerStep#{}", "frame"])
def test_a_step_that_grew_by_itself_grows_in_the_graph(report, tmp_path, name):
    """A step is 1 ms of `work`, 2 ms of waiting for `helper`, and 1 ms (then 5 ms) of its own."""
    for file, own in {"old.json": 1000, "new.json": 5000}.items():
        events = []
        for step in range(20):
            start = step * (3000 + own)
            spans = [(name.format(step), 1, 0, 3000 + own), ("work", 1, 0, 1000)]
            for span, tid, after, length in [*spans, ("helper", 2, 1000, 2000)]:
                place = {"pid": 1, "tid": tid, "ts": start + after, "dur": length}
                events.append({"ph": "X", "name": span, **place})
        (tmp_path / file).write_text(json.dumps(events))
    page = report.open("diff", tmp_path / "old.json", tmp_path / "new.json")
    page.get_by_role("table", name="Spans").get_by_role("link").first.click()
    expect(page.locator(".crumbs output")).to_have_text("4.00 ms → 8.00 ms, +100.0%")
    report.click("Flame graph", name.format("N"))
    expect(page.locator(".crumbs output")).to_have_text("2.00 ms → 6.00 ms, +200.0%")
