"""Writing Perfetto's protobuf, and reading it back."""

import json
import random
from collections import Counter

import pytest
from perfetto_traces import Decoded
from support import CORPUS, DATA, corpus_cases, corpus_table, run, run_json
from trace_events import canonical, dumps, events_of, loads, make_spans, us


def to_perfetto(tmp_path, events):
    run("convert", "-o", tmp_path / "t.pftrace", stdin=dumps(events))
    return tmp_path / "t.pftrace"


def events_in(*sources, **options):
    return loads(run("convert", *sources, "--to", "json", **options).stdout)["traceEvents"]


@pytest.mark.parametrize("seed", range(3))
def test_nested_spans_with_any_arguments(tmp_path, seed):
    spans = make_spans(seed)
    path = to_perfetto(tmp_path, events_of(spans))
    decoded = Decoded(path.read_bytes())
    found = [
        (s["start"], s["track"].thread.tid, s["end"], s["name"], s["cat"], s["args"])
        for s in decoded.slices
    ]
    wanted = [(s.start, s.tid, s.end, s.name, s.cat, s.args) for s in spans]
    assert sorted(found) == sorted(wanted)
    assert canonical(events_in(path, "--strict")) == canonical(events_of(spans))


@pytest.mark.parametrize("seed", range(4))
def test_spans_that_cannot_nest(tmp_path, seed):
    rng = random.Random(seed)
    events, wanted = [], Counter()
    for i in range(300):
        start, length = rng.randrange(200), rng.choice([0, 1, 5, rng.randrange(60)])
        kind = rng.choice(["plain", "plain", "kernel", "async", "open", "open async"])
        head = {"name": f"s{i}", "cat": kind, "pid": 1, "tid": i % 3 + 1, "ts": us(start)}
        if "async" in kind:
            events.append({**head, "ph": "b", "id": i})
            events += [{**head, "ph": "e", "id": i, "ts": us(start + length)}] * (kind == "async")
        else:
            events.append({**head, **({"ph": "B"} if kind == "open" else {"ph": "X"})})
            events[-1].update({} if kind == "open" else {"dur": us(length)})
        wanted[head["name"], head["tid"], start, None if "open" in kind else start + length] += 1
    path = to_perfetto(tmp_path, events)
    decoded = Decoded(path.read_bytes())
    assert wanted == Counter(
        (s["name"], decoded.thread_of(s["track"]).tid, s["start"], s["end"]) for s in decoded.slices
    )
    assert canonical(events_in(path)) == canonical(events)
    top = ("top", "--top", 0, "--async")
    assert run_json(*top, path) == run_json(*top, stdin=dumps(events))


def x(name, tid, ts, dur, **more):
    return {"name": name, "ph": "X", "pid": 1, "tid": tid, "ts": ts, "dur": dur, **more}


def mark(ph, name, tid, ts, **more):
    return {"name": name, "ph": ph, "pid": 1, "tid": tid, "ts": ts, **more}


def test_flows(tmp_path):
    events = [
        *(x("send", 1, 10, 10), x("relay", 2, 30, 10), x("loop", 3, 0, 99), x("next", 2, 70, 5)),
        mark("s", "message", 1, 12, cat="ipc", id=7, args={"size": 3}),
        mark("t", "message", 2, 33, cat="ipc", id=7),
        mark("f", "message", 3, 50, cat="ipc", id=7, bp="e"),
        *(mark("s", "task", 1, 13, id="0x1f"), mark("f", "task", 2, 60, id="0x1f")),
        mark("s", "on no span", 1, 25, id=9),
        x("out", 1, 200, 5, bind_id="0x5", flow_out=True),
        x("in", 2, 210, 5, bind_id="0x5", flow_in=True),
    ]
    path = to_perfetto(tmp_path, events)
    arrows = [("send", "relay"), ("relay", "loop"), ("send", "next"), ("out", "in")]
    assert Decoded(path.read_bytes()).arrows == Counter(arrows)
    assert canonical(events_in(path, "--strict")) == canonical(events)


def test_instants_counters_and_other_events(tmp_path):
    events = [
        mark("i", "tick", 1, 1, s="t", args={"n": 1}),
        mark("I", "process", 2, 2, s="p"),
        mark("i", "everywhere", 2, 3, s="g"),
        mark("n", "step", 1, 4, cat="c", id="0x2"),
        mark("C", "heap size", 1, 5, cat="mem", args={"used": 2**62 + 1, "a b": 0.25}),
        mark("C", "heap size", 2, 5, args={"used": -4}),
        mark("C", "pool", 1, 6, id="x", args={"": 3}),
        mark("C", "odd", 1, 7, args={"text": "12", "flag": True}),
        mark("P", "Profile", 1, 8, id="0x1", args={"data": {"startTime": 8}}),
        mark("M", "thread_sort_index", 1, 0, args={"sort_index": -1}),
    ]
    path = to_perfetto(tmp_path, events)
    decoded = Decoded(path.read_bytes())
    assert decoded.counters == [
        ("heap size used", 5000, 2**62 + 1),
        ("heap size a b", 5000, 0.25),
        ("heap size used", 5000, -4),
        ("pool id: x", 6000, 3),
        ("odd text", 7000, 12),
    ]
    scopes = [
        (i["track"].HasField("thread"), i["track"].HasField("process")) for i in decoded.instants
    ]
    assert scopes == [(True, False), (False, True), (False, False), (True, False)]
    assert canonical(events_in(path, "--strict")) == canonical(events)


def test_identities_names_and_facts(tmp_path):
    places = [(1, 1), ("Spans", "main"), ("", ""), (0, 0), (2**40, -3), ("7", 7), (7, "7")]
    events = [{**x("work", tid, 1, 1), "pid": pid} for pid, tid in places]
    for what, (pid, tid) in [("process", places[0]), ("thread", places[0]), ("thread", places[1])]:
        events.append({"name": f"{what}_name", "ph": "M", "pid": pid, "tid": tid})
        events[-1]["args"] = {"name": f"a {what}"}
    path = to_perfetto(tmp_path, {"rank": {"of": 8}, "traceEvents": events})
    tracks = Decoded(path.read_bytes()).tracks.values()
    processes = {t.process.pid: t.process.process_name for t in tracks if t.HasField("process")}
    assert len(processes) == len(places)
    assert processes[1] == "a process" and "Spans" in processes.values()
    document = loads(run("convert", path, "--to", "json").stdout)
    assert canonical(document["traceEvents"]) == canonical(events)
    assert document["rank"] == {"of": 8}


def test_values_that_annotations_cannot_hold(tmp_path):
    deep = "[" * 200 + "1" + "]" * 200
    args = f'{{"deep":{deep},"long":0.12345678901234567890123,"huge":1e999,"":{{}},"none":[]}}'
    text = f'[{{"name":"a","ph":"X","pid":1,"tid":1,"ts":1,"dur":1,"args":{args}}}]'
    run("convert", "--to", "perfetto", "-o", tmp_path / "out", stdin=text)
    (decoded,) = Decoded((tmp_path / "out").read_bytes()).slices
    assert decoded["args"] == json.loads(args)
    assert events_in(tmp_path / "out") == loads(text)


def test_merged_files_keep_their_processes_apart(tmp_path):
    (tmp_path / "a.json").write_text(dumps([x("a", 1, 0, 10)]))
    (tmp_path / "b.json").write_text(dumps([x("b", 1, 5, 10)]))
    run("convert", tmp_path / "a.json", tmp_path / "b.json", "-o", tmp_path / "t.perfetto-trace.gz")
    assert run_json("show", tmp_path / "t.perfetto-trace.gz", "--strict")["tracks"] == 2


def test_a_gc_pause_is_still_one(tmp_path):
    events = [{"name": "GC", "ph": ph, "tid": 0, "ts": ts} for ph, ts in ("B1", "E8")]
    assert run_json("show", to_perfetto(tmp_path, events))["gc"]["pause_us"] == 7


def test_launches_of_an_nsight_report(tmp_path):
    report = DATA / "nsight-gpu.sqlite.gz"
    run("convert", report, "-o", tmp_path / "t.perfetto")
    decoded = Decoded((tmp_path / "t.perfetto").read_bytes())
    assert sum(s["end"] - s["start"] for s in decoded.slices if s["cat"] == "kernel") == 78224587
    assert decoded.arrows.total() == 1940 + 70 + 300
    assert decoded.arrows["cudaMemsetAsync_v3020", "Memset (Device)"] == 300
    assert canonical(events_in(tmp_path / "t.perfetto")) == canonical(events_in(report))


@pytest.mark.parametrize("row", corpus_cases(corpus_table("trace/totals.tsv")))
def test_the_corpus_survives_a_round_trip(row, tmp_path):
    source, path = CORPUS / "trace" / row[0], tmp_path / "t.pftrace"
    run("convert", source, "-o", path)
    top = ("top", "--top", 0, "--async")
    without_warnings = {"warnings": None}  # What was skipped is not in the copy.
    assert run_json(*top, path) | without_warnings == run_json(*top, source) | without_warnings
    assert canonical(events_in(path)) == canonical(events_in(source))
