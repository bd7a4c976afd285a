"""A profile over time, its own code and its source, each against `top`."""

import json
import random
import re
from decimal import Decimal

import perf_files
import perfetto_traces
import pytest
from jfr_files import TICKS_PER_MS, Chunk
from pages import assert_ranks_as, shows
from playwright.sync_api import expect
from sampling import need_sampling
from support import DATA, EXAMPLES, run, run_json

pytestmark = pytest.mark.browser

ACTIVITY = "Activity"
CHART = "Stacks over time"
SOURCE = "int parse(void)\n{\n\tlex();\n\treturn memcpy(); /* </script> */\n}\n\nint secret;\n"


def sample(tid, seconds, period, *frames):
    """One of `perf script -F +srcline`. A frame is a function, or that and its line in app.c."""
    lines = [f"app 7/{tid} {seconds:.6f}: {period} cpu-clock:"]
    for frame in reversed(frames):
        name, _, line = frame.partition(":")
        module = "/home/me/app" if line else "/usr/lib/libc.so.6"
        lines += [f"\t  1000 {name}+0x1 ({module})", *([f"  app.c:{line}"] if line else [])]
    return "\n".join(lines) + "\n\n"


def two_phases():
    """Thread 7 parses for a second and then emits for one. Thread 8 works in the second alone."""
    rng = random.Random(1)
    parsing = [("main:20", "parse:3", "lex:30"), ("main:20", "parse:4", "memcpy")]
    text = ""
    for ms in range(0, 2000, 4):
        stack = rng.choice(parsing) if ms < 1000 else ("main:21", "emit:40")
        text += sample(7, 50 + ms / 1000, rng.randint(3, 5) * 10**6, *stack)
        if ms >= 1000:
            text += sample(8, 50.001 + ms / 1000, 4 * 10**6, "worker:50", "memcpy")
    return text


PHASES = two_phases()


def drag(report, start, end):
    """Over the activity, between two fractions of the time in view."""
    box = report.canvas(ACTIVITY).bounding_box()
    mouse = report.page.mouse
    mouse.move(box["x"] + 180 + start * (box["width"] - 188), box["y"] + 30)
    mouse.down()
    mouse.move(box["x"] + 180 + end * (box["width"] - 188), box["y"] + 30)
    mouse.up()
    return report.page.locator(".range code").last.inner_text().split()


def top(*words, **options):
    return run_json("top", "-n", 0, *words, **options)


@pytest.mark.parametrize(
    ("capture", "flags"),
    [
        (EXAMPLES / "go-build.perf.zst", ["--thread", "^(go|asm)$"]),
        (EXAMPLES / "nsight-samples.sqlite", []),
        (DATA / "threads-with-spaces.txt.gz", ["--hide", "main"]),
        (DATA / "samply.json.gz", []),
        (DATA / "samply.json.gz", ["--metric", "cpu"]),
        *[
            (DATA / "formats" / name, [])
            for name in ("gecko.json.gz", "node.cpuprofile", "async-profiler.jfr.gz", "xctrace.xml")
        ],
    ],
)
def test_a_dragged_range_equals_top(report, capture, flags):
    report.open("report", capture, *flags, fragment="view=profile")
    time = drag(report, 0.001, 0.7)
    part = top(capture, *flags, *time)
    assert 0 < part["total"] < top(capture, *flags)["total"]
    assert_ranks_as(report.table("Functions"), part)


def perf_data(event="cpu-clock", config=0):
    recording = perf_files.Recording(events=[(event, 1, config)])
    for n in range(3):
        recording.mmap(1, 7, n << 16, 1 << 16, f"/gone/lib{n}")
    for n in range(20):
        recording.sample(10**9 + n * 10**7, 7, [(n // 7 << 16) + 16], 9 * 10**6 - n * 10**5)
    return recording.as_file()


def perf_waits():
    return perf_data("offcpu-time", 10)


def perfetto_samples():
    tables = "".join(
        f"""function_names {{ iid: {n} str: "f{n}" }} frames {{ iid: {n} function_name_id: {n} }}
        callstacks {{ iid: {n} frame_ids: [{n}] }}"""
        for n in (1, 2, 3)
    )
    samples = [
        f"timestamp: {(n + 9) * 10**7} perf_sample {{ pid: 5 tid: 6 callstack_iid: {1 + n // 7} }}"
        for n in range(20)
    ]
    return perfetto_traces.build(f"sequence_flags: 1 interned_data {{ {tables} }}", *samples)


def java_waits():
    chunk = Chunk()
    for ms, method in [(100, "Oven.heat"), (500, "Oven.cool")]:
        chunk.sample("jdk.ThreadPark", ms, method, 350 * TICKS_PER_MS, chunk.type("Timer"))
    return chunk.bytes()


def firefox_fractions():
    samples = {"stack": [0, 1] * 5, "time": [*range(10)], "weight": [0.25, 0.75] * 5}
    thread = {
        "name": "main",
        "samples": samples | {"weightType": "tracing-ms"},
        "stackTable": {"frame": [0, 1], "prefix": [None, 0]},
        "frameTable": {"func": [0, 1]},
        "funcTable": {"name": [0, 1]},
        "stringArray": ["main", "paint"],
    }
    return json.dumps({"meta": {"preprocessedProfileVersion": 49}, "threads": [thread]})


@pytest.mark.parametrize(
    "make", [perf_data, perf_waits, perfetto_samples, java_waits, firefox_fractions]
)
def test_a_range_in_the_middle_equals_top(report, make):
    data = make()
    report.open("report", stdin=data, fragment="view=profile")
    part = top(*drag(report, 0.27, 0.72), stdin=data)
    assert 0 < part["total"] < top(stdin=data)["total"]
    assert_ranks_as(report.table("Functions"), part)


def test_rounded_times_still_equal_top(report, tmp_path):
    """Past 131,072 samples, times are rounded down on a clock that does not start at 0."""
    rng = random.Random(1)
    capture = tmp_path / "long.txt"
    line = "app 7 {:.6f}: 1 cycles:\n\t1 f{} (/app)\n\n"
    capture.write_text(
        "".join(line.format(9.0137 + n / 1e4, rng.randrange(3)) for n in range(140000))
    )
    report.open("report", capture, fragment="view=profile")
    time = drag(report, 0.31, 0.33)
    assert_ranks_as(report.table("Functions"), top(capture, *time))


def test_a_recorded_wait_counts_for_its_part_of_a_range(report, tmp_path):
    need_sampling("--off-cpu")
    capture = tmp_path / "sleep.pprof"
    run("record", "--off-cpu", "-o", capture, "sleep", "0.2")
    for flags in ([], ["--time", "50ms.."]):
        report.open("report", capture, *flags, fragment="view=profile")
        time = drag(report, 0.4, 0.6)
        assert_ranks_as(report.table("Functions"), top(capture, *time))


def test_ranges_threads_and_filters_add_up_and_stay_in_the_link(report):
    page = report.open("report", stdin=PHASES, fragment="view=profile")
    assert [text for text, x, _ in report.labels(ACTIVITY) if x < 100] == [
        *["All threads", "app 7", "app 7/8"]
    ]
    time = drag(report, 0.25, 0.75)
    page.get_by_role("button", name="Own code").click()
    expect(page.get_by_role("button", name="Own code")).to_have_attribute("aria-pressed", "true")
    assert_ranks_as(report.table("Functions"), top("--own", *time, stdin=PHASES))
    page.get_by_role("cell", name="main", exact=True).click()
    page.get_by_role("button", name="Focus", exact=True).click()
    report.reload()
    assert_ranks_as(report.table("Functions"), top("--own", "--focus", "main", *time, stdin=PHASES))
    report.back()
    report.click(ACTIVITY, "app 7/8")
    report.reload()
    assert_ranks_as(report.table("Functions"), top("--own", "--thread", 8, *time, stdin=PHASES))
    page.get_by_role("button", name="Clear").click()
    assert report.table("Functions") == [
        ["1.00 s", "100.0%", "1.00 s", "100.0%", "250", "worker", "app"]
    ]


def test_own_code_equals_top(report):
    capture = DATA / "dwarf-inlined.txt.gz"
    report.open("report", capture, fragment="view=profile&own=1")
    assert_ranks_as(report.table("Functions"), top("--own", capture))
    page = report.open(
        "report", "--own-code", "libc", stdin=PHASES, fragment="view=profile&focus=main"
    )
    page.get_by_role("button", name="Own code").click()
    assert "focus" not in report.state("own")  # That function is no longer there.
    expect(page.locator(".chips button")).to_have_count(0)
    assert_ranks_as(report.table("Functions"), top("--own-code", "libc", stdin=PHASES))


def test_stacks_over_time(report):
    page = report.open("report", stdin=PHASES, fragment="view=profile")
    page.get_by_text("Over time").click()
    width = report.canvas(CHART).bounding_box()["width"] - 188
    boxes = {text: (y // 17, round((x - 184) / width, 1)) for text, x, y in report.labels(CHART)}
    assert [boxes[name] for name in ("main", "parse", "emit", "worker")] == [
        *[(0, 0), (1, 0), (1, 0.5), (4, 0.5)]
    ]
    report.click(CHART, "emit")
    expect(page.locator("tr.chosen .name")).to_have_text("emit")


def test_two_ranges_compared(report):
    page = report.open("report", stdin=PHASES, fragment="view=profile")
    first = top(*drag(report, 0.1, 0.4), stdin=PHASES)
    page.get_by_role("button", name="Compare with").click()
    second = top(*drag(report, 0.6, 0.8), stdin=PHASES)
    report.reload()
    rows = {row[6]: row for row in report.table("Functions")}
    assert rows.keys() == {"main", "parse", "lex", "memcpy", "emit", "worker"}
    for name, cells in rows.items():
        for key, (*sides, change) in (("self", cells[:3]), ("total", cells[3:6])):
            shares = []
            for cell, side in zip(sides, (first, second), strict=True):
                weight = sum(row[key] for row in side["rows"] if row["name"] == name)
                shares.append(Decimal(weight) / side["total"])
                figure, share = re.fullmatch(r"(.*) \((.*)\)", cell).groups()
                assert shows(figure, weight, "ns") and shows(share, shares[-1])
            assert shows(change.replace(" pt", "%"), shares[1] - shares[0])
    assert report.colour("Flame graph", "emit") == (0xFB, 0xB7, 0x24)  # Only in B.
    red, _, blue = report.colour("Flame graph", "main")
    assert blue > red


def test_several_files_have_no_common_clock(report):
    capture = DATA / "threads-with-spaces.txt.gz"
    report.open("report", capture, DATA / "dwarf-inlined.txt.gz", fragment="view=profile")
    expect(report.canvas(ACTIVITY)).to_have_count(0)


def source_rows(page):
    read = "all => all.map((tr) => [...tr.cells].map((it) => it.textContent))"
    page.wait_for_selector(".source tbody tr")
    return page.locator(".source tbody tr").evaluate_all(read)


def test_source_equals_top_under_a_range(report, tmp_path):
    (tmp_path / "app.c").write_text(SOURCE)
    where = ["--source-path", tmp_path]
    page = report.open("report", *where, stdin=PHASES, fragment="view=profile&fn=parse")
    assert "holds source code from 1 of the 1 file" in report.done.stderr
    for ranged in (False, True):
        time = drag(report, 0.1, 0.7) if ranged else []
        listing = top("--source", "parse", *where, *time, stdin=PHASES)
        shown = source_rows(page)
        assert [(int(row[4]), row[5]) for row in shown] == [
            (row["line"], row["source"]) for row in listing["rows"]
        ]
        assert shown[3][5] == SOURCE.splitlines()[3]
        for cells, row in zip(shown, listing["rows"], strict=True):
            assert shows(cells[0] or "0", row["self"], "ns")
            assert shows(cells[3] or "0", Decimal(row["total"]) / listing["total"])
    page.get_by_role("button", name="Own code").click()
    expect(page.locator(".source tbody tr").nth(3).locator("td").first).to_have_text(shown[3][2])


def test_source_is_left_out_unless_asked_for(report, tmp_path):
    (tmp_path / "app.c").write_text(SOURCE)
    page = report.open("report", stdin=PHASES, cwd=tmp_path, fragment="view=profile&fn=parse")
    assert "-lines" not in " ".join(re.findall('id="(block-.*?)"', report.path.read_text()))
    expect(page.locator(".relatives")).to_contain_text("hotlap report --source")
    done = run("report", "--source", "-o", tmp_path / "a.html", stdin="main;f 1\n", status=1)
    assert "no source lines" in done.stderr
