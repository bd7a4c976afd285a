"""Trace Event JSON as its producers really write it."""

import json
import shutil
import subprocess

import pytest
from support import fold, rows_by_name, run, run_json


def x(name, ts, dur, cat="c", tid=1, **args):
    return dict(ph="X", cat=cat, name=name, pid=1, tid=tid, ts=ts, dur=dur, args=args)


def include(path, start, end):
    both = dict(pid=1, tid=1, cat="Source", name="Source", id=0)
    return dict(both, ph="b", ts=start, args={"detail": path}), dict(both, ph="e", ts=end)


def self_times(*words, **options):
    return {row["name"]: row["self"] for row in run_json("top", *words, **options)["rows"]}


@pytest.mark.parametrize("ending", [None, "json", "pftrace"])
def test_clangs_included_files_are_the_threads_own_time(tmp_path, ending):
    path = tmp_path / "clang"
    events = [*include("inner.h", 100, 700), *include("outer.h", 100, 900), x("Frontend", 50, 900)]
    path.write_text(json.dumps(events))
    if ending:
        run("convert", path, "-o", path := tmp_path / f"t.{ending}")
    assert self_times(path, "--strict") == {"Source": 800, "Frontend": 100}
    assert self_times(path, "--by", "detail") == {"inner.h": 600, "outer.h": 200, "(none)": 100}


def test_a_parser_that_looks_ahead_across_an_include_is_cut_there():
    events = [x("Frontend", 0, 1000), *include("a.h", 100, 900), x("Before", 90, 15)]
    events += [x("Last", 800, 120), x("Body", 850, 60)]
    assert fold("--strict", stdin=json.dumps(events)) == {
        "Frontend": 190,
        "Frontend;Before": 10,
        "Frontend;Source": 700,
        "Frontend;Source;Last": 50,
        "Frontend;Source;Last;Body": 50,
    }


@pytest.mark.skipif(not shutil.which("clang-19"), reason="clang-19 is not installed")
def test_a_real_compile_agrees_with_clangs_own_totals(tmp_path):
    trace = tmp_path / "t.json"
    flags = ["-x", "c++", "-c", "-", "-o", tmp_path / "o", "-ftime-trace-granularity=0"]
    subprocess.run(
        ["clang-19", *flags, f"-ftime-trace={trace}"], input=b"#include <map>", check=True
    )
    rows = rows_by_name(run_json("top", trace, "--strict", "-n", 0))
    assert abs(rows["Source"]["total"] - rows["Total Source"]["sum"]) <= 2


def test_bazels_launch_is_before_zero_and_its_critical_path_is_no_more_time():
    events = [x("Launch Blaze", -900, 900), x("Compiling a", 0, 100)]
    events.append(x("action 'Compiling a'", 0, 100, "critical path component", tid=0))
    done = run("top", "--json", stdin=json.dumps(events))
    assert (json.loads(done.stdout)["total"], done.stderr) == (1000, "")
    assert fold("--time", "..500us", stdin=json.dumps(events)) == {"Launch Blaze": 500}


def kineto(*names):
    """PyTorch puts names between quotes as they are."""
    event = '{{"ph": "X", "cat": "python_function", "name": "{}",\n "pid": 1, "ts": {}, "dur": 1}}'
    return '{"traceEvents": [' + ",".join(map(event.format, names, range(len(names)))) + "]}"


@pytest.mark.parametrize("block_size", [64, 10**6])
def test_pytorchs_unescaped_names(block_size):
    names = ['{"mode": "fast"}(3): go', r"lib\model\utils.py(3): go", r"lib\train\net.py(9): tail"]
    names += ['x["a", "b"]', r"\\server\share\a.py(1): f", "plain"]
    env = {"HOTLAP_BLOCK_SIZE": block_size}
    assert self_times("--strict", stdin=kineto(*names * 20), env=env) == dict.fromkeys(names, 20)
    escaped = [x(name, i, 1, "python_function") for i, name in enumerate([*names, "é.py"])]
    assert self_times(stdin=json.dumps(escaped)).keys() == {*names, "é.py"}


def test_an_event_that_is_cut_in_its_name_is_still_damage():
    text = kineto("first", 'cu},{"ph": "X", "name": "second')
    assert self_times(stdin=text).keys() == {"first", "second"}
    assert "no whole event" in run("top", stdin=text).stderr


def test_counters_with_different_ids_are_different():
    ids = [{"id": 1}, {"id": 2}, {"id2": {"local": "0x3"}}]
    events = [dict(ph="C", name="heap", ts=1, args={"used": 5}, **one) for one in ids]
    rows = run_json("sql", "SELECT name FROM counters", stdin=json.dumps(events))
    assert [row["name"] for row in rows] == [f"heap id: {one} used" for one in (1, 2, "0x3")]


def buffers(**counts):
    return {"metadata": {"trace_processor_stats": {"traced_buf": [{}, counts]}}}


@pytest.mark.parametrize(
    ("members", "events", "said"),
    [
        ({"systemTraceEvents": "ETW\n"}, [], "left out systemTraceEvents"),
        ({"samples": [{"ts": 1, "sf": 1}]}, [], "left out the stack samples"),
        ({}, [dict(ph="P", name="sample", ts=1, sf=1)], "left out the stack samples"),
        ({}, [dict(ph="v", name="periodic_interval", ts=1)], "left out the memory dumps"),
        ({}, [dict(ph="M", name="trace_buffer_overflowed")], "the trace ends early"),
        (buffers(chunks_discarded=5), [], "the trace ends early"),
        (buffers(chunks_overwritten=5), [], "the start of the trace is missing"),
        ({"viztracer_metadata": {"overflow": True}}, [], "the start of the trace is missing"),
        ({"WARNING": ["Exceeded max GPU buffer count (33 >= 33)"]}, [], "ends early"),
        ({"schemaVersion": 2}, [], "schemaVersion is 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_read_lost_or_newer_is_said(members, events, said):
    text = json.dumps({"traceEvents": [x("work", 0, 5), *events], **members})
    assert said in run("top", stdin=text).stderr


def test_members_that_tell_of_nothing_are_passed_over():
    members = {"systemTraceEvents": "", "samples": [], "schemaVersion": 1}
    members |= buffers(chunks_discarded=0) | {"viztracer_metadata": {"overflow": False}}
    assert run("top", stdin=json.dumps({"traceEvents": [x("a", 0, 5)], **members})).stderr == ""


def python(name, start, end):
    return x(name, start, end - start, "python_function")


STEP = "torch/profiler/profiler.py(8): step"


def steps_with_stack():
    """Two steps, each with an annotation, as `with_stack=True` records them."""
    events = [python("train", 0, 9000), python("__enter__", 10, 110)]
    for number, at in enumerate([100, 2100]):
        events += [
            x(f"ProfilerStep#{number}", at, 1900, "user_annotation"),
            python("__enter__", at + 100, at + 210),
            x("forward", at + 200, 1000, "user_annotation"),
            x("aten::mm", at + 300, 800, "cpu_op"),
            python("__exit__", at + 1190, at + 1220),
        ]
    events += [python(STEP, 1950, 2120), python("__enter__", 2050, 2110)]
    return [*events, python("hook", 3940, 8010), python(STEP, 3950, 8000)]


@pytest.mark.parametrize("ending", [None, "json", "pftrace", "sqlite"])
def test_annotations_hold_their_work_among_pythons_calls(tmp_path, ending):
    path = tmp_path / "torch"
    path.write_text(json.dumps(steps_with_stack()))
    if ending:
        run("convert", "--strict", path, "-o", path := tmp_path / f"t.{ending}")
    found = run_json("top", "--strict", path, env={"HOTLAP_BLOCK_SIZE": 64})
    rows = rows_by_name(found)
    assert found["total"] == 9000
    assert (rows["forward"]["total"], rows["forward"]["self"]) == (2000, 2 * (1000 - 800 - 10))
    assert (rows["ProfilerStep#N"]["total"], rows["train"]["total"]) == (3800, 9000)
    assert fold(path)["train;ProfilerStep#N;forward;aten::mm"] == 1600


def test_convert_does_not_cut_pythons_calls():
    events = steps_with_stack()
    written = json.loads(run("convert", "--to", "trace-event", stdin=json.dumps(events)).stdout)
    durations = [event["dur"] for event in written["traceEvents"] if event["ph"] == "X"]
    assert sorted(durations) == sorted(event["dur"] for event in events)


@pytest.mark.parametrize("block", [64, 1 << 20])
def test_a_python_call_that_works_on_after_an_annotation_counts_once(block):
    events = [python("__enter__", 0, 20), x("warm-up", 10, 990, "user_annotation")]
    events += [python("train", 500, 9000), x("aten::mm", 2000, 3000, "cpu_op")]
    found = run_json("top", "--strict", stdin=json.dumps(events), env={"HOTLAP_BLOCK_SIZE": block})
    assert found["total"] == 9000
    assert {row["name"]: (row["self"], row["total"], row["count"]) for row in found["rows"]} == {
        "__enter__": (10, 20, 1),
        "warm-up": (490, 990, 1),
        "train": (5500, 8500, 1),
        "aten::mm": (3000, 3000, 1),
    }


def test_a_kernel_that_never_ends_holds_no_other():
    kernel = {"cat": "kernel", "pid": 0, "tid": 7}
    events = [
        {**kernel, "ph": "B", "name": "first", "ts": 0},
        {**kernel, "ph": "X", "name": "second", "ts": 5, "dur": 5},
    ]
    depths = run("sql", "-", "select depth from spans", "--csv", stdin=json.dumps(events)).stdout
    assert depths.split() == ["depth", "0", "0"]
