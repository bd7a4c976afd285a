"""Reading Perfetto's protobuf, as its own message definitions encode it."""

import random
import subprocess
import zlib
from decimal import Decimal

import pytest
from perfetto_traces import BEGIN, END, Trace, build, event, span
from support import fold, run, run_json
from trace_events import loads

THREADS = (
    'track_descriptor { uuid: 1 process { pid: 5 cmdline: "server" cmdline: "-v" } }',
    'track_descriptor { uuid: 2 thread { pid: 5 tid: 6 thread_name: "main" } }',
    "track_descriptor { uuid: 3 thread { pid: 5 tid: 7 } }",
)
NESTED = (*span(2, "outer", 1000, 9000), *span(2, "inner", 2000, 5000), *span(3, "other", 0, 500))


def events_in(data, phases, *flags):
    events = loads(run("convert", "--to", "json", *flags, stdin=data).stdout)["traceEvents"]
    return [one for one in events if one["ph"] in phases]


def spans_in(data, *flags):
    """Names, starts and durations in nanoseconds."""
    spans = events_in(data, "X", *flags)
    return sorted((one["name"], one["ts"] * 1000, one["dur"] * 1000) for one in spans)


@pytest.mark.parametrize("descriptors_first", [True, False])
def test_unsorted_spans_on_named_threads(descriptors_first):
    data = build(*THREADS, *NESTED) if descriptors_first else build(*NESTED, *THREADS)
    assert run_json("show", "--strict", stdin=data)["format"] == "perfetto"
    rows = run_json("top", stdin=data)["rows"]
    assert {r["name"]: r["self"] for r in rows} == {"outer": 5, "inner": 3, "other": Decimal("0.5")}
    names = {(m["name"], m["pid"], m["args"]["name"]) for m in events_in(data, "M")}
    assert names == {("process_name", 5, "server"), ("thread_name", 5, "main")}


def test_tracks_that_are_not_threads():
    data = build(
        *THREADS,
        'track_descriptor { uuid: 4 parent_uuid: 1 name: "queue" }',
        'track_descriptor { uuid: 5 parent_uuid: 1 static_name: "queue" }',
        "track_descriptor { uuid: 6 parent_uuid: 2 }",
        'track_descriptor { uuid: 7 parent_uuid: 7 name: "its own parent" }',
        *(*span(4, "a", 0, 5000), *span(4, "b", 1000, 2000), *span(5, "c", 4000, 9000)),
        *(*span(6, "request", 0, 7000), *span(7, "d", 0, 1000)),
        *(event(0, f'{BEGIN} name: "global"'), event(3000, END)),
    )
    stacks = fold("--strict", stdin=data)
    unit = stacks["d"]
    assert stacks == {"a": 4 * unit, "a;b": unit, "c": 5 * unit, "d": unit, "global": 3 * unit}
    assert [(e["name"], e["tid"], e["ts"]) for e in events_in(data, "be")] == [
        ("request", 6, 0),
        ("request", 6, 7),
    ]


def defining(name, track):
    return (
        f'sequence_flags: 3 interned_data {{ event_names {{ iid: 1 name: "{name}" }}'
        ' event_categories { iid: 1 name: "io" } event_categories { iid: 2 name: "net" } }'
        f" trace_packet_defaults {{ track_event_defaults {{ track_uuid: {track} }} }}"
    )


def interned_span(start):
    begin = f"{BEGIN} name_iid: 1 category_iids: [1, 2]"
    return event(start, begin, "sequence_flags: 2"), event(start + 10, END, "sequence_flags: 2")


def test_each_sequence_has_its_own_names_and_defaults_until_a_clear():
    data = (
        build(*THREADS, defining("first", 2))
        + build(defining("second", 3), *interned_span(0), sequence=2)
        + build(*interned_span(20), defining("third", 3), *interned_span(40))
    )
    spans = events_in(data, "X", "--strict")
    assert sorted((e["name"], e["tid"], e["cat"]) for e in spans) == [
        ("first", 6, "io,net"),
        ("second", 7, "io,net"),
        ("third", 7, "io,net"),
    ]


def test_packets_without_their_state_are_counted():
    data = build(
        *THREADS,
        *interned_span(0),
        *(defining("kept", 2), *interned_span(20)),
        *("previous_packet_dropped: 1", *interned_span(40)),
        *(defining("again", 2), *interned_span(60)),
    )
    assert spans_in(data) == [("again", 60, 10), ("kept", 20, 10)]
    warnings = run("top", stdin=data).stderr
    assert "the file lacks: 4, the first at byte" in warnings and "lost packets: 1" in warnings


def test_clocks():
    def snapshot(*clocks):
        return "clock_snapshot {" + "".join(f"clocks {{ {one} }}" for one in clocks) + "}"

    def on_monotonic(time, body):
        return event(time, f"track_uuid: 3 {body}", "timestamp_clock_id: 3")

    data = build(
        *THREADS,
        snapshot("clock_id: 6 timestamp: 1000000", "clock_id: 3 timestamp: 0"),
        snapshot("clock_id: 6 timestamp: 5000000", "clock_id: 3 timestamp: 100000"),
        "sequence_flags: 1 trace_packet_defaults { timestamp_clock_id: 64 }"
        + snapshot(
            "clock_id: 3 timestamp: 7000",
            "clock_id: 64 timestamp: 50 is_incremental: true unit_multiplier_ns: 1000",
        ),
        event(2, f'{BEGIN} track_uuid: 2 name: "by deltas"'),
        "timestamp: 10",
        on_monotonic(500, f'{BEGIN} name: "over a sleep"'),
        event(3, f"{END} track_uuid: 2"),
        on_monotonic(100700, END),
    )
    assert spans_in(data, "--strict") == [
        ("by deltas", 1009000, 13000),
        ("over a sleep", 1000500, 4000200),
    ]
    unrelated = build(*THREADS, *NESTED, on_monotonic(1, "type: TYPE_INSTANT"))
    assert "no snapshot relates" in run("top", stdin=unrelated).stderr


def test_every_kind_of_annotation():
    values = {
        "bool_value: true": True,
        f"uint_value: {2**64 - 1}": 2**64 - 1,
        "int_value: -5": -5,
        "double_value: 0.5": Decimal("0.5"),
        'string_value: "é"': "é",
        "string_value_iid: 1": "interned",
        "pointer_value: 255": "0xff",
        "legacy_json_value: '{\"a\": [null, 12]}'": {"a": [None, 12]},
        "legacy_json_value: '12'": 12,
        "dict_entries { name_iid: 1 array_values { int_value: 1 } array_values {} }": {
            "key": [1, None]
        },
        'nested_value { nested_type: DICT dict_keys: "k" dict_values { int_value: 2 } }': {"k": 2},
    }
    annotations = "".join(f'debug_annotations {{ name: "{i}" {v} }}' for i, v in enumerate(values))
    data = build(
        'sequence_flags: 1 interned_data { debug_annotation_names { iid: 1 name: "key" }'
        ' debug_annotation_string_values { iid: 1 str: "interned" } }',
        *span(2, "a", 0, 1, annotations),
    )
    (one,) = events_in(data, "X", "--strict")
    assert list(one["args"].values()) == list(values.values())


def test_counters():
    def value(time, track, text):
        return event(time, f"type: TYPE_COUNTER track_uuid: {track} {text}")

    data = build(
        *THREADS,
        'track_descriptor { uuid: 8 parent_uuid: 1 name: "load" counter {} }',
        'track_descriptor { uuid: 9 parent_uuid: 1 name: "sent"'
        " counter { is_incremental: true unit_multiplier: 10 } }",
        *(value(1, 8, "double_counter_value: 0.25"), value(2, 8, "counter_value: -3")),
        value(3, 9, "counter_value: 4"),
        *span(2, "a", 4, 5, "extra_counter_track_uuids: 9 extra_counter_values: 2"),
        "trace_packet_defaults { track_event_defaults { extra_double_counter_track_uuids: 8 } }",
        *span(2, "b", 6, 7, "extra_double_counter_values: 1.5"),
    )
    assert [
        (e["name"], e["pid"], *e["args"].values()) for e in events_in(data, "C", "--strict")
    ] == [
        ("load", 5, 0.25),
        ("load", 5, -3),
        ("sent", 5, 40),
        ("sent", 5, 60),
        ("load", 5, 1.5),
    ]


def test_flows_join_in_order_of_time():
    data = build(
        *THREADS,
        *span(2, "last", 5000, 6000, "terminating_flow_ids: 9"),
        *span(3, "middle", 3000, 4000, "flow_ids_old: 9"),
        event(1000, f'{BEGIN} track_uuid: 2 name: "first"'),
        event(2000, f"{END} track_uuid: 2 flow_ids: 9"),
    )
    points = events_in(data, "stf", "--strict")
    assert [(e["ph"], e["tid"], e["ts"]) for e in points] == [("s", 6, 1), ("t", 7, 3), ("f", 6, 5)]
    assert len({e["id"] for e in points}) == 1


def test_packed_numbers():
    def field(number, content):
        return (
            (bytes([number << 3 | 2]) if number < 16 else b"\xfa\x02")
            + bytes([len(content)])
            + content
        )

    flows = field(47, (8).to_bytes(8, "little") + (9).to_bytes(8, "little"))
    begin = b"\x48\x01\x50\x01" + field(3, b"\x02\x01") + flows
    packed = field(1, b"\x40\x00\x50\x01" + field(11, begin))
    assert list(Trace.FromString(packed).packet[0].track_event.flow_ids) == [8, 9]
    data = build(*THREADS, defining("a", 2)) + packed + build(event(5, END))
    assert [e["cat"] for e in events_in(data, "X", "--strict")] == ["net,io"]
    assert [e["id"] for e in events_in(data, "s")] == ["0x8", "0x9"]


def test_legacy_events():
    def legacy(delta, name, phase, more=""):
        body = f'name: "{name}" legacy_event {{ phase: {ord(phase)} {more} }}'
        return f"track_event {{ timestamp_delta_us: {delta} {body} }}"

    data = build(
        "sequence_flags: 1 thread_descriptor { pid: 5 tid: 6 reference_timestamp_us: 100 }",
        legacy(1, "whole", "X", "duration_us: 50"),
        *(legacy(1, "pair", "B"), legacy(1, "hop", "s", "unscoped_id: 3"), legacy(1, "pair", "E")),
        legacy(1, "load", "b", "local_id: 10"),
        legacy(1, "load", "e", "local_id: 10 tid_override: 8"),
        legacy(1, "tick", "I", "instant_event_scope: SCOPE_GLOBAL"),
    )
    assert spans_in(data, "--strict") == [("whole", 101000, 50000)]
    assert [e["ts"] for e in events_in(data, "BE")] == [102, 104]
    others = {e["ph"]: e for e in events_in(data, "beIs")}
    assert (others["b"]["ts"], others["e"]["ts"], others["b"]["id2"]) == (
        105,
        106,
        {"local": "0xa"},
    )
    assert (others["I"]["s"], others["s"]["id"], others["s"]["tid"]) == ("g", "0x3", 6)


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


@pytest.mark.threaded
@pytest.mark.parametrize("pack", [zlib.compress, zstd])
def test_compressed_packets(pack):
    def packed(content):
        field = "zstd_compressed_packets" if pack is zstd else "compressed_packets"
        return Trace(packet=[{field: content}]).SerializeToString()

    rng = random.Random(1)
    names = [rng.randbytes(200).hex() for _ in range(2000)]
    many = build(*THREADS, *(p for i, n in enumerate(names) for p in span(3, n, i, i + 1)))
    data = packed(pack(many)) + packed(pack(build(*NESTED[:4])))
    assert run_json("show", "--strict", "-j", 4, stdin=data)["spans"] == 2002
    done = run("top", stdin=data + packed(pack(many)[:-9]) + packed(pack(data)))
    assert "2,002 spans" in done.stdout and "malformed packets: 2" in done.stderr


def test_a_cut_off_file_gives_its_whole_packets():
    start = build(*THREADS, *NESTED[:4])
    last = build(NESTED[4])
    for kept in range(1, len(last)):
        done = run("top", stdin=start + last[:kept])
        assert (
            "2 spans" in done.stdout and f"cut off or corrupt at byte {len(start)}" in done.stderr
        )
    run("top", "--strict", stdin=start + last[:-1], status=1)


def test_omnitraces_nul_byte_between_packets_is_no_damage():
    start, rest = build(*THREADS, *NESTED[:2]), build(*NESTED[2:])
    for size in (len(start), len(start) + 1, 10**6):
        env = {"HOTLAP_BLOCK_SIZE": size}
        assert run_json("top", "--strict", stdin=start + b"\0" + rest, env=env)["spans"] == 3
    assert "corrupt" in run("top", stdin=start + b"\0\0" + rest[:9]).stderr


def test_unmatched_and_unfinished_spans_are_counted():
    data = build(*THREADS, *NESTED, event(0, f"{END} track_uuid: 2"), span(3, "open", 900, 0)[0])
    warnings = run("top", stdin=data).stderr
    assert "match no open span: 1" in warnings and "never end, and are in no total: 1" in warnings


def test_other_data_is_named():
    ftrace = "ftrace_events { cpu: 1 event { timestamp: 1 ipi_entry {} } }"
    assert "no track events" in run("top", stdin=build(ftrace), status=1).stderr
    assert "left out ftrace events" in run("top", stdin=build(ftrace, *NESTED)).stderr


def test_text_that_is_a_valid_packet_stays_text():
    text = b"\n " + b"P1" * 14 + b"Pa 7\n"
    assert Trace.FromString(text[:34]).packet[0].trusted_packet_sequence_id
    assert run_json("show", stdin=text)["format"] == "folded"


def test_random_damage_never_crashes(tmp_path):
    source = (
        '[{"name":"a","ph":"X","pid":"p","tid":1,"ts":1,"dur":9,"tts":4,"args":{"k":[1,{"b":null}]}},'
        '{"name":"b","ph":"X","pid":"p","tid":1,"ts":5,"dur":9},{"name":"f","ph":"s","pid":"p",'
        '"tid":1,"ts":2,"id":1},{"name":"c","ph":"C","pid":2,"ts":3,"args":{"x":1,"y":2.5}}]'
    )
    run("convert", "-o", tmp_path / "t.pftrace", stdin=source)
    sound = (tmp_path / "t.pftrace").read_bytes() + build(*THREADS, *NESTED, sequence=2)
    rng = random.Random(2)
    for i in range(150):
        data = bytearray(sound)
        for _ in range(rng.randint(1, 4)):
            data[rng.randrange(len(data))] = rng.choice([rng.randrange(256), rng.randrange(12)])
        output = tmp_path / ("out.json", "out.pftrace")[i % 2]
        run("convert", "--from", "perfetto", "-o", output, stdin=bytes(data), status=(0, 1))


def test_a_process_that_is_described_outside_a_track():
    data = build('process_descriptor { pid: 5 process_name: "old" }', THREADS[1], *NESTED[:2])
    names = {m["name"]: m["args"]["name"] for m in events_in(data, "M")}
    assert names == {"process_name": "old", "thread_name": "main"}
