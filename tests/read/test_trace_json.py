"""Reading Trace Event JSON, checked through what `convert` and `top` make of it."""

import gzip
import random
from decimal import Decimal

import pytest
from support import EXAMPLES, fold, rows_by_name, run, run_json, unpacked
from trace_events import canonical, dumps, events_of, loads, make_spans

LAYOUTS = {
    "one line": {"separators": (",", ":"), "ensure_ascii": False},
    "pretty": {"indent": 2},
    "odd blanks": {"separators": (" \t,\r\n", " : "), "sort_keys": True},
}


def converted(text, *flags, **options):
    return loads(run("convert", *flags, stdin=text, **options).stdout)["traceEvents"]


@pytest.mark.threaded
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_event_and_value_agrees_with_pythons_parser(layout, seed):
    events = events_of(make_spans(seed))
    random.Random(seed).shuffle(events)
    document = {"before": events[:3], "traceEvents": events, "after": events[:3]}
    text = dumps(document if seed % 2 else events, **LAYOUTS[layout])
    expected = run("convert", "--strict", "-j", 1, stdin=text).stdout
    assert canonical(loads(expected)["traceEvents"]) == canonical(events)
    top = run("top", "--json", "-j", 1, stdin=text).stdout
    for threads, size in ((2, 1), (3, 97), (8, 4096)):
        env = {"HOTLAP_BLOCK_SIZE": size}
        assert run("convert", "--strict", "-j", threads, stdin=text, env=env).stdout == expected
        assert run("top", "--json", "--strict", "-j", threads, stdin=text, env=env).stdout == top


def test_a_real_trace_survives_whole():
    original = loads(unpacked(EXAMPLES / "training-steps.json.zst"))
    copy = loads(run("convert", EXAMPLES / "training-steps.json.zst", "-o", "-").stdout)

    def without_metadata(document):
        return canonical([event for event in document.pop("traceEvents") if event["ph"] != "M"])

    assert without_metadata(copy) == without_metadata(original)
    assert copy == original


def test_the_other_phases_survive():
    where = {"pid": 1, "tid": "io thread", "cat": "c"}
    events = [
        {
            **where,
            "name": "x",
            "ph": "X",
            "ts": 1,
            "dur": 9,
            "tts": 4,
            "bind_id": "0x1",
            "flow_out": True,
        },
        {
            **where,
            "name": "load",
            "ph": "b",
            "ts": 2,
            "id2": {"local": "0xa"},
            "args": {"url": "/"},
        },
        {**where, "name": "load", "ph": "n", "ts": 3, "id2": {"local": "0xa"}},
        {**where, "name": "load", "ph": "e", "ts": 40, "id2": {"local": "0xa"}, "args": {"ok": 1}},
        {**where, "name": "open", "ph": "b", "ts": 2, "id": 5},
        {**where, "name": "mark", "ph": "i", "ts": 5, "s": "g"},
        {**where, "name": "heap", "ph": "C", "ts": 6, "id": "h", "args": {"used": 1.5, "free": 2}},
        {**where, "name": "go", "ph": "s", "ts": 7, "id": 3},
        {**where, "name": "go", "ph": "f", "ts": 8, "id": 3, "bp": "e"},
        {**where, "name": "Snapshot", "ph": "O", "ts": 9, "id": "0x2", "args": {"snapshot": [1]}},
        {"pid": 1, "tid": "io thread", "name": "thread_name", "ph": "M", "args": {"name": "IO"}},
    ]
    assert canonical(converted(dumps(events), "--strict")) == canonical(events)


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("12", "12"),
        ("1.5e3", "1500"),
        ('"2.25"', "2.25"),
        ("0.0004", "0"),
        ("0.0005", "0.001"),
        ("1712195495519689.047", "1712195495519689.047"),
        ("123456789.1", "123456789.1"),
    ],
)
def test_times_are_exact(written, read):
    padding = " " * 40
    (event,) = converted(f'[{{"ph":"X","ts":{written},"dur":{written}{padding}}}]', "--strict")
    assert event["ts"] == event["dur"] == Decimal(read)


def trace(*rows):
    """Each row is "PHASE NAME TS [DUR]", with - for no name."""
    events = []
    for row in rows:
        phase, name, *times = row.split()
        named = {} if name == "-" else {"name": name}
        events.append(
            {"ph": phase, **named, **dict(zip(("ts", "dur"), map(int, times), strict=False))}
        )
    return dumps(events)


@pytest.mark.parametrize(
    ("rows", "stacks", "warning"),
    [
        (["X b 2 3", "X a 0 10"], {"a": 7, "a;b": 3}, ""),
        (["X b 0 3", "X a 0 10", "X c 10 1"], {"a": 7, "a;b": 3, "c": 1}, ""),
        (["B a 0", "B b 1", "E - 3", "E - 9"], {"a": 7, "a;b": 2}, ""),
        (["E a 9", "B a 0", "X b 0 4"], {"a": 5, "a;b": 4}, ""),
        (["X x 0 1", "B a 5", "E a 5", "B b 6", "E b 8"], {"x": 1, "a": 0, "b": 2}, ""),
        (["X - 0 1"], {"[No name]": 1}, ""),
        (
            ["X a 0 10", "X b 5 10", "X c 6 1"],
            {"a": 5, "a;b": 4, "a;b;c": 1, "b": 5},
            "cross another's end",
        ),
        (["B a 0", "B b 1", "E a 5", "E b 9"], {"a": 1, "a;b": 4, "b": 4}, "cross another's end"),
        (["B a 0", "E b 1", "E a 2"], {"a": 2}, 'span: 1, at 1.00 us (timestamp 1 us): "b"'),
        (["B a 0", "X b 1 2"], {"a;b": 2}, "never end"),
        (["X a 0 9", "B b 1", "X c 2 3", "X d 20 1"], {"a": 6, "a;b;c": 3, "d": 1}, "never end"),
        (["X a 0 1", "X b 1", "X d 1 -1", "b e 1"], {"a": 1}, "ph, ts, dur or id: 3"),
    ],
)
def test_pairing_and_nesting(rows, stacks, warning):
    text = trace(*rows)
    assert fold(stdin=text) == stacks
    assert run_json("top", stdin=text)["total"] == sum(stacks.values())
    assert warning in run("top", "--strict", stdin=text, status=1 if warning else 0).stderr


def test_async_spans_pair_by_lane_and_count_only_when_asked():
    def event(phase, ts, **lane):
        return {"name": "get", "cat": "net", "ph": phase, "ts": ts, "pid": 1, "tid": ts, **lane}

    events = [
        event("b", 0, id=31),
        event("b", 1, id=2),
        event("e", 10, id="0x1f"),
        event("e", 4, id=2),
    ]
    events += [event("S", 20, id=2), event("F", 120, id=2)]
    assert run_json("top", "--strict", stdin=dumps(events))["rows"] == []
    (row,) = run_json("top", "--async", stdin=dumps(events))["rows"]
    assert (row["count"], row["sum"], row["p50"]) == (3, 113, 10)


def test_gpu_work_overlaps_and_never_nests():
    def span(cat, name, ts, dur):
        return {"ph": "X", "cat": cat, "name": name, "ts": ts, "dur": dur}

    events = [span("label", "step", 0, 20), span("kernel", "void k<int>(int)", 1, 10)]
    events += [span("kernel", "inner", 2, 3), span("kernel", "late", 9, 4)]
    assert fold("--strict", stdin=dumps(events)) == {
        "step": 8,
        "step;k<>": 10,
        "step;inner": 3,
        "step;late": 4,
    }


def test_clangs_totals_are_not_counted_twice():
    events = [
        {"ph": "X", "name": name, "tid": tid, "ts": 0, "dur": 50}
        for tid, name in enumerate(["ExecuteCompiler", "Total ExecuteCompiler", "Total Frontend"])
    ]
    top = run_json("top", stdin=dumps(events))
    assert (top["total"], top["spans"], rows_by_name(top)["Total Frontend"]["sum"]) == (50, 3, 50)


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_file_cut_anywhere_gives_its_whole_events(wrapped):
    pieces = [
        dumps({"name": 'a"}', "ph": "X", "ts": n, "dur": 1, "args": {"k": [1.5]}}) for n in range(3)
    ]
    text = ('{"traceEvents": [' if wrapped else "[") + ", ".join(pieces)
    for end in range(text.index(pieces[1]) - 2, len(text) + 1):
        done = run("top", "--json", stdin=text[:end])
        whole = sum(piece in text[:end] for piece in pieces)
        assert loads(done.stdout)["spans"] == whole
        between_events = text[:end].rstrip(", ").endswith(pieces[whole - 1])
        assert (done.stderr == "") == (between_events and not wrapped)


def test_traces_and_events_may_follow_the_first_trace():
    text = trace("X a 0 1")
    joined = f'{text}\n{{"traceEvents": {text}}}\n{text[1:-1]}\n{text[1:-1]}'
    assert run_json("top", "--strict", stdin=joined)["spans"] == 4


def test_a_cut_archive():
    packed = gzip.compress(trace(*(f"X a {n} 1" for n in range(50_000))).encode())
    done = run("top", "--json", stdin=packed[: len(packed) // 2])
    assert 20_000 < loads(done.stdout)["spans"] < 30_000
    assert "cut off" in done.stderr


@pytest.mark.threaded
def test_damage_costs_only_the_damaged_event():
    lines = [dumps({"name": "a", "ph": "X", "ts": n, "dur": 1}) + ",\n" for n in range(300)]
    lines[40] = '{"name": "a", "ph": "X", "ts": 1.2.3},\n'
    lines[90] = "Segmentation fault\n"
    lines[200] = '{"name": "a, "ph": "X", "ts": 5, "dur": 1},\n'
    lines[250] = '{"name": "a", "ph": "X", "ts": 5, "dur": 1, "args": {"cut": \n'
    lines[297] = '{"name": "a", "ph": "X", "ts": 5, "dur": 1, "args": {"cut": 1,\n'
    text = '{"traceEvents": [\n' + "".join(lines) + "{}]}"
    for size in (50, 1 << 20):
        done = run("top", "--json", stdin=text, env={"HOTLAP_BLOCK_SIZE": size})
        assert loads(done.stdout)["spans"] == 295
        assert f"5, the first at byte {text.index(lines[40])}" in done.stderr


def test_bad_arguments_cost_only_the_arguments():
    text = '[{"name":"a","ph":"X","ts":0,"dur":2,"args":{"k":oops}},'
    text += '{"ph":"i","ts":1,"args":{"v":NaN}}]'
    assert [event["args"] for event in converted(text)] == [{}, {"v": "NaN"}]
    assert "not JSON: 1" in run("convert", stdin=text).stderr


def test_large_and_deep_input():
    depth = 200_000
    nested = "[" * depth + "]" * depth
    text = f'{{"systemTraceEvents":"{"x" * (70 << 20)}",'
    text += f'"traceEvents":[{{"ph":"X","ts":0,"dur":1,"args":{{"k":{nested}}}}}]}}'
    assert nested in run("convert", "--strict", stdin=text).stdout
    deep = trace(*(f"X a {n} {2 * (depth - n)}" for n in range(depth)))
    (row,) = run_json("top", "--strict", stdin=deep)["rows"]
    assert (row["total"], row["count"]) == (2 * depth, depth)


@pytest.mark.parametrize(
    "text", ['{"traceEvents": []}', '{"traceEvents": [{"name": "a"}]}', '{"a": 1}', "[]"]
)
def test_no_events_is_an_error(text):
    assert run("show", stdin=text, status=1).stdout == ""
