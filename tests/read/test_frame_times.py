"""Reading frame-time CSV into a trace."""

import json

import pytest
from support import CORPUS, corpus_cases, corpus_table, run, run_json

V1 = """\
Application,ProcessID,SwapChainAddress,Dropped,msBetweenPresents,msBetweenDisplayChange,Comment
game.exe,7,0xA,0,16.5,16.7,"fast, cold"
dwm.exe,9,0xB,0,8.25,8.3
game.exe,7,0xA,1,33.125,0
game.exe,7,0xC,0,100,100
"""


def frames(text, *flags):
    """(pid, swap chain, start, duration, arguments), in microseconds."""
    events = json.loads(run("convert", *flags, stdin=text).stdout)["traceEvents"]
    spans = [event for event in events if event["ph"] == "X"]
    return [(e.get("pid"), e.get("tid"), e["ts"], e["dur"], e["args"]) for e in spans]


def durations(text):
    return [frame[3] for frame in frames(text, "--strict")]


def test_each_swap_chain_is_a_track():
    assert frames(V1, "--strict") == [
        (7, "0xA", 0, 16500, {"dropped": False, "displayed_ms": 16.7}),
        (7, "0xA", 16500, 33125, {"dropped": True}),
        (9, "0xB", 0, 8250, {"dropped": False, "displayed_ms": 8.3}),
        (7, "0xC", 0, 100000, {"dropped": False, "displayed_ms": 100}),
    ]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace(",", ";").replace(".5", ",5").replace(".125", ",125"),
        lambda text: text.replace("16.5", '"16,5"'),
        lambda text: text.replace(",", "\t"),
        lambda text: "//GameName=x,,,\nMy capture\n\n" + text.replace("\n", "\r\n,,,\r\n"),
        lambda text: text.replace("msBetweenPresents", ' "MSBETWEENPRESENTS" ').rstrip(),
        lambda text: text.encode("utf-16"),
    ],
)
def test_as_spreadsheets_save_it(save):
    assert frames(save(V1), "--strict") == frames(V1)


def test_which_column_is_the_frame_time():
    assert durations("CPUBusy,CPUWait,X\n1,2,0\n") == [3000]
    assert durations("CPUBusy,CPUWait,FrameTime\n1,2,4\n") == [4000]
    assert durations("FrameTime,MsBetweenPresents\n4,5\n") == [5000]
    assert durations("FrameTime,X\n4,0\nNA,0\n0,0\n-1,0\nX,FrameTime\n0,6\n") == [4000, 6000]


def test_mangohud_units_and_samples():
    header = "os,cpu\nLinux,CPU, 6 cores\nfps,frametime,elapsed\n"
    assert durations(header + "125,8,8000000\n100,10,18000000\n") == [8000, 10000]
    assert durations(header + "125,8000,8000000\n100,10000,18000000\n") == [8000, 10000]
    sampled = header + "".join(f"100,10,{n}00000000\n" for n in range(1, 50))
    assert "every 10 frames" in run("top", stdin=sampled).stderr


def test_mangohuds_polls_are_not_taken_for_every_frame():
    # Five seconds at 100 fps and five at 25 are 625 frames. One poll catches a slow frame.
    rates = [100] * 50 + [25] * 50
    rates[20] = 50
    log = "fps,frametime,elapsed\n"
    log += "".join(f"{fps},{1000 / fps},{n + 1}00000000\n" for n, fps in enumerate(rates))
    result = run_json("frames", stdin=log)
    assert (result["polled"], result["summary"]["fps"], result["hitches"]) == (True, 62, [])
    assert result["frames"][-1]["start_us"] == 9_900_000
    assert [warning["kind"] for warning in result["warnings"]] == ["polled_frames"]
    for text in (log, run("convert", stdin=log).stdout):
        report = run("frames", stdin=text).stdout
        assert "100 polls" in report and "\n62.0 " in report and "Hitches: unknown" in report


def test_rows_that_do_not_fit_are_counted():
    text = (
        V1
        + "game.exe,7,0xA,0,fast,1\nTotal,30,,1,157.875,125\n"
        + "game.exe,7,0xA,0,16,5,16,7,x\ngame.exe,7,0xA,0,1"
    )
    assert frames(text) == frames(V1)
    assert "4, the first at line 6" in run("top", "--strict", stdin=text, status=1).stderr
    assert "no row with a frame time" in run("top", stdin=V1.split("\n")[0], status=1).stderr


def test_a_folded_stack_is_no_header():
    assert run_json("show", stdin="main;FrameTime;f 12\n")["format"] == "folded"


@pytest.mark.parametrize("row", corpus_cases(corpus_table("frames/totals.tsv")[1:]))
def test_corpus(row):
    name, count, mean_ms, p99_ms = row
    words = [
        "top",
        CORPUS / "frames" / name,
        "--strict",
        "--by",
        "track",
        "--tid",
        "--sort",
        "count",
    ]
    busiest = run_json(*words)["rows"][0]
    assert busiest["count"] == int(count)
    assert float(busiest["mean"]) / 1000 == pytest.approx(float(mean_ms), abs=1e-6)
    assert float(busiest["p99"]) / 1000 == pytest.approx(float(p99_ms), abs=1e-6)


def test_a_last_row_that_is_cut_is_damage():
    rows = "ProcessID,MsBetweenPresents,Dropped,MsGPUBusy,Note\n1,10,0,5.25,x\n1,20,0,5"
    assert "line 3" in run("frames", "--strict", stdin=rows, status=1).stderr
    assert durations(rows + ".25,x") == durations(rows + "\n") == [10000, 20000]


def presents(header, *rows):
    """Fifty presents of 20 ms, each with these rows, in which {t} is its time."""
    lines = (f"game.exe,9,0x1,{row.format(t=20 * i)}\n" for i in range(50) for row in rows)
    return f"Application,ProcessID,SwapChainAddress,FrameType,{header}\n" + "".join(lines)


DEFAULT = "TimeInMs,MsBetweenPresents,MsBetweenDisplayChange,MsCPUBusy,MsCPUWait"
V2 = "CPUStartTime,FrameTime,CPUBusy,CPUWait,DisplayedTime"


@pytest.mark.parametrize(
    ("text", "generated"),
    [
        (presents(DEFAULT, "AMD AFMF,{t},20,10,0,0", "Application,{t},20,10,15,5"), 50),
        (presents(V2, "AMD AFMF,{t},0,0,0,10", "Application,{t},20,15,5,10"), 50),
        (presents(DEFAULT, "Application,{t},20,10,15,5", "Application,{t},20,10,0,0"), 0),
        (presents(DEFAULT[9:], "AMD AFMF,20,10,0,0", "Application,20,10,15,5"), 50),
    ],
    ids=["generated", "v2 metrics", "repeated", "no time stamps"],
)
def test_a_present_that_is_shown_twice_is_one_frame(text, generated):
    done = run("frames", "--json", stdin=text)
    report = json.loads(done.stdout)
    assert done.stderr == ""
    assert [(f["span_us"], f["cpu_busy_ms"]) for f in report["frames"]] == [(20000, 15)] * 50
    display = report["display"]
    assert (display["shown"], display["generated"], display["mean_ms"]) == (100, generated, 10)


def test_rows_of_different_presents_stay_apart():
    own_presents = presents(DEFAULT, "Intel XeSS-FG,{t},19,10,0,0", "Application,{t}.5,1,10,15,5")
    assert durations(own_presents) == [19000, 1000] * 50
    assert "CPU busy: mean 15.00 ms" in run("frames", stdin=own_presents).stdout
    rounded_stamps = presents(DEFAULT, "Application,5.5E+10,20,20,15,5")
    assert durations(rounded_stamps) == [20000] * 50


def test_a_first_frame_with_no_change_of_display_before_it_was_not_dropped():
    text = "MsBetweenPresents,MsBetweenDisplayChange,MsUntilDisplayed\n9,NA,4\n9,NA,NA\n9,18,4\n"
    assert [frame[4]["dropped"] for frame in frames(text)] == [False, True, False]


def test_presentmons_lost_events_are_reported():
    text = "MsCPUBusy,MsCPUWait,EtwEventsLost\n9,1,0\n9,1,7\n9,1,7\n"
    assert "PresentMon lost 7 events" in run("frames", stdin=text).stderr
    assert durations(text) == [10000] * 3


@pytest.mark.parametrize(("value", "words"), [("0.0167", "too small"), ("16700", "too large")])
def test_an_unknown_programs_frame_times_must_look_like_milliseconds(value, words):
    text = "frame,frametime\n" + f"1,{value}\n" * 9
    assert words in run("frames", stdin=text, status=1).stderr
    assert len(durations(text.replace("frametime", "MsBetweenPresents"))) == 9
