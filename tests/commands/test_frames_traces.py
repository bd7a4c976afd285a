"""`frames` on traces with a repeated span, and on frame-time captures."""

import gzip
import json

import pytest
from encoder_logs import frames_json
from support import CORPUS, DATA, EXAMPLES, corpus_cases, corpus_table, needs_corpus, run


def span(name, ts, dur, tid=1, pid=1, cat="cpu_op", **args):
    return dict(ph="X", name=name, cat=cat, ts=ts, dur=dur, pid=pid, tid=tid, args=args)


def launch(name, at, start, dur, number, link, tid=1):
    args = {"correlation": number} if link == "correlation" else {}
    events = [
        span("cudaLaunchKernel", at, 2, tid, cat="cuda_runtime", **args),
        span(name, start, dur, 7, 0, "kernel", **args),
    ]
    if link == "flow":
        flow = {"cat": "ac2g", "name": "ac2g", "id": number}
        events.append({**flow, "ph": "s", "ts": at, "pid": 1, "tid": tid})
        events.append({**flow, "ph": "f", "bp": "e", "ts": start, "pid": 0, "tid": 7})
    return events


def of(events, *flags):
    return frames_json(*flags, stdin=json.dumps(events))


def groups(document):
    return {row["group"]: row["us"] for row in document["groups"]}


def steps(link):
    return [
        span("ProfilerStep#4", 0, 100, cat="user_annotation"),
        span("ProfilerStep#5", 100, 100, cat="user_annotation"),
        span("ProfilerStep#4", 110, 20, 7, 0, "gpu_user_annotation"),
        *launch("late", 90, 110, 20, 1, link, tid=2),
        *launch("own", 120, 140, 30, 2, link),
        *launch("after", 210, 215, 5, 3, link),
    ]


@pytest.mark.parametrize("link", ["flow", "correlation"])
def test_gpu_work_belongs_to_the_frame_that_launched_it(link):
    done = run("frames", "--json", stdin=json.dumps(steps(link)))
    rows = json.loads(done.stdout)["frames"]
    figures = [(f["frame"], f["spans"], f["span_us"], f["own_us"], f["gpu_us"]) for f in rows]
    assert figures == [(4, 2, 130, 100, 20), (5, 2, 70, 100, 30)]
    assert "'ProfilerStep'" in done.stderr
    assert "in 1 of 2 frames" in done.stderr
    assert groups(of(steps(link), "--frames", 4)) == {"late": 20, "cudaLaunchKernel": 2}


@pytest.mark.parametrize("call", ["cudaLaunchKernel", "submit"])
def test_a_correlation_is_first_sought_in_the_kernels_own_process(call):
    events = [
        span("ProfilerStep#1", 0, 100, pid=2, cat="user_annotation"),
        span("ProfilerStep#2", 100, 100, pid=2, cat="user_annotation"),
        span(call, 5, 2, pid=1, cat="cuda_runtime", correlation=1),
        span(call, 10, 2, pid=2, cat="cuda_runtime", correlation=1),
        span("gemm", 120, 30, 7, 2, "kernel", correlation=1),
    ]
    assert groups(of(events, "--frames", 1)) == {"gemm": 30, call: 2}


def test_gpu_work_with_no_launch_is_told():
    done = run("frames", "--json", stdin=json.dumps(steps(None)))
    assert [f["gpu_us"] for f in json.loads(done.stdout)["frames"]] == [0, 50]
    assert "go by when they start: 3" in done.stderr
    events = [*steps("flow"), span("earlier", 10, 5, 7, 0, "kernel")]
    done = run("frames", "--json", stdin=json.dumps(events))
    assert "earlier" not in done.stdout
    assert "in no frame: 1" in done.stderr


NESTED = [
    span("main", 0, 1000),
    span("draw", 0, 100),
    span("cull", 10, 50, cat="scene", level="a"),
    span("sort", 20, 30, level="b"),
    span("stream", 80, 500, tid=2),
    span("draw", 200, 100),
    span("draw", 210, 40),
    span("elsewhere", 10, 10, pid=2),
]


def test_groups_have_self_time_within_the_frame():
    document = of(NESTED, "--frame", "draw")
    figures = [(f["frame"], f["sum_us"], f["span_us"], f["idle_us"]) for f in document["frames"]]
    assert figures == [(1, 70, 100, 30), (2, 40, 100, 60)]
    assert groups(document) == {"draw": 20, "sort": 15, "cull": 10, "stream": 10}


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--by", "category"], {"cpu_op": 50, "scene": 20}),
        (["--by", "track"], {"thread 1": 50, "thread 2": 20}),
        (["--by", "arg:level"], {"b": 30, "a": 20, "(none)": 20}),
        (["--hide", "sort"], {"cull": 50, "stream": 20}),
        (["--ignore", "sort"], {"cull": 20, "stream": 20}),
        (["--focus", "cull"], {"sort": 30, "cull": 20}),
        (["--thread", "2"], {"stream": 20}),
    ],
)
def test_groupings_and_filters(flags, expected):
    document = of(NESTED, "--frame", "draw", "--frames", 1, *flags)
    assert groups(document) == expected
    assert document["frames"][0]["span_us"] == 100


def test_the_timeline_of_spans():
    rows = of(NESTED, "--frame", "draw", "--timeline", 1)["timeline"]
    assert [(r["name"], r["start_us"], r["us"], r["self_us"], r["depth"]) for r in rows] == [
        ("cull", 10, 50, 20, 0),
        ("sort", 20, 30, 30, 1),
        ("stream", 80, 500, 20, 0),
    ]


def test_requests_on_several_threads_own_only_their_thread():
    events = [span("request", 0, 50), span("request", 10, 60, tid=2)]
    events += [span("query", 20, 5), span("query", 20, 9, tid=2), span("log", 20, 1, tid=3)]
    assert [f["sum_us"] for f in of(events)["frames"]] == [5, 9]


def test_when_nothing_is_obvious_the_candidates_are_listed():
    trace = json.dumps(NESTED)
    assert "such as 'draw' (2)" in run("frames", stdin=trace, status=1).stderr
    assert "'draw' (2)" in run("frames", "--frame", "drwa", stdin=trace, status=1).stderr
    assert "it is a profile" in run("frames", EXAMPLES / "go-build.perf.zst", status=1).stderr


def test_imports_and_recursion_are_not_taken_for_the_loop():
    """As viztracer records a short script, in which two imports take most of the time."""
    load, run_code = "_find_and_load (<frozen importlib._bootstrap>:1165)", "builtins.exec"
    events = [span(run_code, 0, 1000), span("main (a.py:9)", 700, 300)]
    for start in (1, 350):
        events += [span(load, start, 340), span(run_code, start + 1, 330)]
        events += [span("compile (re/__init__.py:225)", start + 2, 320)]
    events += [span("walk (a.py:1)", 701 + depth, 60 - 2 * depth) for depth in range(20)]
    events += [span("handle (a.py:3)", 770 + 10 * turn, 9) for turn in range(22)]
    assert [frame["span_us"] for frame in of(events)["frames"]] == [9] * 22


@pytest.mark.parametrize("name", ["ProfilerStep", "ProfilerStep#N", "ProfilerStep#"])
def test_a_name_needs_no_number(name):
    assert of(steps("flow"), "--frame", name)["frames"] == of(steps("flow"))["frames"]


def test_a_function_needs_no_location_unless_two_files_have_it():
    events = [span("draw (a.py:3)", 0, 10), span("draw (a.py:3)", 20, 30)]
    events += [span("draw_all (a.py:9)", 60, 5)]
    assert [f["span_us"] for f in of(events, "--frame", "draw")["frames"]] == [10, 30]
    exact = of([*events, span("draw", 70, 7)], "--frame", "draw")
    assert [f["span_us"] for f in exact["frames"]] == [7]
    two = json.dumps([*events, span("draw (b.py:1)", 70, 7)])
    assert "'draw (a.py:3)' (2)" in run("frames", "--frame", "draw", stdin=two, status=1).stderr


def test_an_nsight_export():
    document = frames_json(DATA / "nsight-gpu.sqlite.gz", "--by", "category")
    assert (document["frame_name"], document["summary"]["frames"]) == ("step", 10)
    assert document["frames"][0]["span_us"] == 15392.6
    kernels = next(g for g in document["groups"] if g["group"] == "kernel")
    assert (kernels["count"], kernels["us"]) == (194, 7822.4587)


@needs_corpus
@pytest.mark.parametrize(
    ("name", "mean_ms", "kernel_ms"),
    [("base1", 15.84, 78.50), ("base2", 15.76, 78.47), ("slow", 44.46, 78.78)],
)
def test_pytorch_steps(name, mean_ms, kernel_ms):
    document = frames_json(CORPUS / "pytorch" / f"{name}.json.gz", "--by", "category")
    assert [f["frame"] for f in document["frames"]] == list(range(2, 12))
    assert round(document["summary"]["mean_ms"], 2) == mean_ms
    assert round(groups(document)["kernel"] / 100, 2) == kernel_ms


@needs_corpus
@pytest.mark.parametrize("name", ["plain-2024", "concurrent-2026", "killed-2026", "lossy-2024"])
def test_gc_pauses(name):
    reference = CORPUS / "mmtk" / f"{name}.json.gz"
    events = json.loads(gzip.decompress(reference.read_bytes()))["traceEvents"]
    times = sorted(e["ts"] for e in events if e["name"] == "GC")
    pauses = [end - start for start, end in zip(times[::2], times[1::2], strict=False)]
    document = frames_json(CORPUS / "mmtk" / f"{name}.log")
    assert [f["span_us"] for f in document["frames"]] == pytest.approx(pauses)


@pytest.mark.parametrize("row", corpus_cases(corpus_table("frames/totals.tsv")[1:]))
def test_frame_time_captures(row):
    path = CORPUS / "frames" / row[0]
    # The table has the busiest stream, which in PresentMon's cases 0 to 3 is the desktop's.
    of_desktop = row[0].endswith(tuple(f"case{i}.csv" for i in range(4)))
    assert "dwm.exe" not in frames_json(path)["stream"]
    summary = frames_json(path, *["--process", "dwm.exe"] * of_desktop)["summary"]
    figures = [summary["frames"], summary["mean_ms"], summary["p99_ms"]]
    assert figures == pytest.approx(list(map(float, row[1:])), abs=1e-6)


def presents(*rows):
    header = (
        "Application,ProcessID,SwapChainAddress,Runtime,Dropped,msBetweenPresents,msGPUActive\n"
    )
    return header + "".join(f"{a},{p},{c},DXGI,{d},{ms},{gpu}\n" for a, p, c, d, ms, gpu in rows)


STREAMS = presents(
    ("game.exe", 2, "0x000000AB", 1, 8, 1),
    *[("dwm.exe", 1, "0x1", 0, 16, 1), ("game.exe", 2, "0xCD", 0, 5, 1)] * 2,
)


@pytest.mark.parametrize(
    ("flags", "mean_ms"),
    [
        ([], 5),
        (["--process", "dwm.exe"], 16),
        (["--process", "GAME.exe"], 5),
        (["--process", 2, "--swap-chain", "0xab"], 8),
    ],
)
def test_choosing_a_stream(flags, mean_ms):
    assert frames_json(*flags, stdin=STREAMS)["summary"]["mean_ms"] == mean_ms


def test_the_other_streams_are_named():
    done = run("frames", stdin=STREAMS)
    assert "2 frames of game.exe (2) 0xCD" in done.stdout
    assert "dwm.exe (1) 0x1 with 2, game.exe (2) 0x000000AB with 1" in done.stderr
    assert "dwm.exe (1)" in run("frames", "--process", "x", stdin=STREAMS, status=1).stderr
    assert "hotlap frames" in run("show", stdin=STREAMS).stdout


def test_a_present_s_hitch_is_put_down_to_the_busy_side():
    calm = [("a.exe", 1, "0x1", 0, 10, 6)] * 10
    document = frames_json(stdin=presents(*calm, ("a.exe", 1, "0x1", 1, 40, 35), *calm))
    (hitch,) = document["hitches"]
    assert (hitch["frame"], hitch["excess_us"]) == (11, 30_000)
    assert hitch["causes"] == [{"group": "GPU busy", "excess_us": 29_000}]
    assert document["display"]["dropped"] == 1
