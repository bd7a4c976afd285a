"""The report as a file, and what all its views have in common."""

import json
import re

import pytest
from playwright.sync_api import expect
from support import DATA, EXAMPLES, run
from trace_events import dumps, events_of, make_spans

STACKS = "main;parse 30\nmain;emit 10\n"
HOSTILE = "</script><img src=x onerror=alert(1)><!--"


def test_the_file_names_nothing_outside_itself():
    page = run("report", stdin=STACKS).stdout
    assert page.startswith("<!doctype html>")
    assert "default-src 'none'" in page
    assert set(re.findall(r"https?://[^\"]*", page)) == {"http://www.w3.org/2000/svg"}


@pytest.mark.threaded
@pytest.mark.parametrize("flags", [[], ["--hide", "1$", "--ignore", "nothing", "--max-spans", 10]])
def test_the_same_bytes_and_notes_for_any_thread_count(flags):
    trace = dumps(events_of(make_spans(1)))
    one, *others = (
        run("report", "-j", threads, *flags, stdin=trace, env={"HOTLAP_BLOCK_SIZE": 999})
        for threads in (1, 2, 5)
    )
    assert all((it.stdout, it.stderr) == (one.stdout, one.stderr) for it in others)
    assert not flags or "the timeline merges" in one.stderr


@pytest.mark.parametrize(
    ("words", "stdin", "status", "said"),
    [
        (["-o", "x.svg"], STACKS, 2, "wrong name for a web page"),
        (["-o", "x.html", "--frame", "step"], STACKS, 1, "only a trace"),
        (["-o", "x.html", "--strict"], STACKS + "?\n", 1, "--strict"),
        (["-o", "x.html", "--metric", "none"], STACKS, 1, "none"),
        (["-o", "x.html", "--budget", "soon"], STACKS, 2, "60fps"),
    ],
)
def test_a_failure_leaves_no_file(tmp_path, words, stdin, status, said):
    assert said in run("report", *words, stdin=stdin, status=status, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("words", "blocks"),
    [
        ([EXAMPLES / "go-build.perf.zst"], {"profile"}),
        ([EXAMPLES / "game.log.zst"], {"profile", "timeline", "paths", "frames", "phases", "runs"}),
        (
            [DATA / "nsight-gpu.sqlite.gz", "--max-spans", 99],
            {"profile", "timeline", "paths", "frames"},
        ),
        ([DATA / "bench-v1.json.gz"], {"runs"}),
    ],
)
def test_a_capture_gets_the_views_that_it_has_data_for(words, blocks):
    found = re.findall(r'id="block-([a-z]+)"', run("report", *words).stdout)
    assert set(found) == {"answer", "notices", *blocks}


def test_arguments_can_be_left_out():
    trace = dumps(events_of(make_spans(1)))
    assert "block-args-0" in run("report", stdin=trace).stdout
    assert "block-args-0" not in run("report", "--no-args", stdin=trace).stdout


@pytest.mark.browser
@pytest.mark.parametrize(
    ("capture", "tabs"),
    [
        ("go-build.perf.zst", ["Summary", "Profile"]),
        ("game.log.zst", ["Summary", "Profile", "Timeline", "Frames", "Runs"]),
    ],
)
def test_every_view_draws_and_fits_a_phone(report, capture, tabs):
    report.page.set_viewport_size({"width": 360, "height": 700})
    page = report.open("report", EXAMPLES / capture)
    said = run("show", EXAMPLES / capture, "--markdown").stdout.replace("\\", "")
    assert page.locator(".lead p").first.inner_text() == said.split("\n")[0]
    assert page.locator(".cards h2").all_inner_texts() == re.findall(r"^#+ (.*)", said, re.M)
    assert report.tabs() == tabs
    for title in tabs:
        report.go(title)
        assert page.evaluate("document.querySelector('main').scrollWidth") == 360
        assert page.evaluate("[...document.querySelectorAll('canvas')].every((it) => it.labels[0])")
        assert page.locator("main :is(canvas, svg)").count()


@pytest.mark.browser
def test_names_stay_text(report, tmp_path):
    events = [{"ph": "M", "name": "thread_name", "tid": 1, "args": {"name": HOSTILE}}]
    for n in range(3):
        span = {"ph": "X", "name": HOSTILE, "cat": HOSTILE, "tid": 1, "ts": 100 * n, "dur": 99}
        events += [{**span, "args": {HOSTILE: HOSTILE}}, {**span, "name": "__proto__", "dur": 9}]
    trace = tmp_path / "<img src=x onerror=alert(2)>.json"
    trace.write_text(json.dumps(events))
    page = report.open("report", trace, "--frame", HOSTILE, "--title", f"</title>{HOSTILE}")
    assert page.title() == f"</title>{HOSTILE}"
    expect(page.locator(".lead")).to_contain_text(trace.name)
    for title in ("Profile", "Frames", "Timeline"):
        report.go(title)
        assert page.locator("img").count() == 0
    page.keyboard.press("ArrowRight")
    details = report.facts(".span-details")
    assert details[HOSTILE] == details["Category"] == details["Track"] == HOSTILE

    results = {"results": [{"command": HOSTILE + c, "times": [1, 2, 3]} for c in "ab"]}
    launches = (
        {"wl": HOSTILE, "label": v, "variant": HOSTILE + v, "ok": True, "cpu": 1, "host": HOSTILE}
        for v in "ab"
    )
    for words, stdin in [
        (["diff", "-"], f"{HOSTILE} 10 90\nother 50 50\n"),
        (["report"], json.dumps(results)),
        (["board", tmp_path, "a=-"], "".join(json.dumps(line) + "\n" for line in launches)),
        (["history", "-"], json.dumps({"commits": [HOSTILE, "b"], HOSTILE: [1, 2]})),
    ]:
        report.open(*words, stdin=stdin)
        expect(page.locator("main")).to_contain_text(HOSTILE)
        assert page.locator("img").count() == 0


@pytest.mark.browser
def test_warnings_reach_the_reader(report):
    page = report.open("report", "-q", stdin=STACKS + "?\n")
    assert report.done.stderr == ""
    expect(page.locator(".notices")).to_contain_text("line 3")


@pytest.mark.browser
def test_themes_and_the_pages_own_keys(report):
    def brightness():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return sum(map(int, re.findall(r"\d+", colour))) / 3

    report.page.emulate_media(color_scheme="dark")
    page = report.open("report", stdin=STACKS)
    assert brightness() < 40
    page.keyboard.press("t")
    assert brightness() > 220
    page.emulate_media(color_scheme="light")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Zoom in and out")
    page.keyboard.press("Escape")
    page.keyboard.press("2")
    expect(page.locator(".tabs [aria-current]")).to_have_text("Profile")


@pytest.mark.browser
def test_a_mangled_link_still_shows_the_view(report):
    keys = ["zoom", "x", "thread", "metric", "span", "time", "range", "frame", "frames", "search"]
    report.open("report", "--frame", "run", stdin=dumps(events_of(make_spans(1))))
    for view, value in [("profile", "(9e99"), ("timeline", "-1e99_1e99"), ("frames", "1e9_2e9")]:
        report.page.goto(
            f"{report.path.as_uri()}#view={view}" + "".join(f"&{k}={value}" for k in keys)
        )
        report.page.wait_for_selector(f".{view}-view")
        assert report.settle().evaluate("document.querySelector('canvas').labels.length")


def test_a_table_of_milliseconds_shows_durations(report):
    profile = {"type": "sampled", "unit": "milliseconds", "samples": [[0]], "weights": [1500]}
    capture = {
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "shared": {"frames": [{"name": "work"}]},
        "profiles": [profile],
    }
    page = report.open("top", stdin=json.dumps(capture))
    expect(page.get_by_role("row").filter(has_text="work")).to_contain_text("1.50 s")


@pytest.mark.parametrize("rows", [2, 70])
def test_the_integers_of_a_query_keep_every_digit(report, rows):
    first = 1_712_345_678_901_234_567
    series = f"SELECT {first} UNION ALL SELECT ns + 1 FROM times LIMIT {rows}"
    query = f"WITH times(ns) AS ({series}) SELECT ns, -ns FROM times"
    page = report.open("sql", "-", query, stdin="main;f 1\n")
    shown = page.locator("tbody tr").nth(1).locator("td").all_inner_texts()
    assert shown == [str(first + 1), str(-first - 1)]
