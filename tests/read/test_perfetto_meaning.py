"""Perfetto's fields that say whose an event is, when it was, and what is missing."""

import json

import pytest
from perfetto_traces import BEGIN, END, build, event, span
from support import fold, run, run_json

MAIN = 'track_descriptor { uuid: 1 thread { pid: 5 tid: 5 thread_name: "main" } }'
WORK = (MAIN, *span(1, "work", 0, 10_000))


def query(text, *files, **options):
    return [tuple(row.values()) for row in run_json("sql", *files, text, **options)]


def on_thread(pid, *events):
    """A sequence as Chrome starts it, then legacy events that set its default track aside."""
    return build(
        "sequence_flags: 1 "
        f"trace_packet_defaults {{ track_event_defaults {{ track_uuid: {pid} }} }}",
        f"track_descriptor {{ uuid: {pid} thread {{ pid: {pid} tid: {pid} }} }}",
        *(event(time, f"track_uuid: 0 {body}", "sequence_flags: 2") for time, body in events),
        sequence=pid,
    )


def legacy(name, phase, more=""):
    return f'name: "{name}" legacy_event {{ phase: {ord(phase)} {more} }}'


def test_a_legacy_event_on_track_0_is_its_sequences_threads():
    data = b"".join(
        on_thread(
            pid,
            (start, legacy("load", "b", "local_id: 1")),
            (start + 10_000, legacy("load", "e", "local_id: 1")),
            (start, legacy("run", "X", "duration_us: 8")),
            (start, 'type: TYPE_INSTANT name: "global"'),
        )
        for pid, start in ((10, 0), (20, 5000))
    )
    place = "JOIN tracks ON tracks.id = track_id"
    assert query(f"SELECT pid, dur FROM async_spans {place}", stdin=data) == [
        (10, 10**4),
        (20, 10**4),
    ]
    assert query(f"SELECT tid, self_dur FROM spans {place}", stdin=data) == [(10, 8000), (20, 8000)]
    assert query("SELECT DISTINCT thread FROM instants", stdin=data) == [("global",)]


def test_legacy_metadata_names_threads_and_processes():
    def naming(what, name):
        return 0, legacy(
            what, "M"
        ) + f' debug_annotations {{ name: "name" string_value: "{name}" }}'

    work = (0, legacy("run", "X", "duration_us: 8"))
    data = on_thread(10, naming("thread_name", "IO"), naming("process_name", "Browser"), work)
    assert query("SELECT process, thread FROM spans", stdin=data) == [("Browser", "IO")]


def clocks(**readings):
    listed = (f"clocks {{ clock_id: {id[1:]} timestamp: {ns} }}" for id, ns in readings.items())
    return " ".join(listed)


def snapshot(**readings):
    return f"clock_snapshot {{ {clocks(**readings)} }}"


def begin(clock, time):
    return event(time, f'{BEGIN} track_uuid: 1 name: "work"', f"timestamp_clock_id: {clock}")


def end(clock, time):
    return event(time, f"{END} track_uuid: 1", f"timestamp_clock_id: {clock}")


@pytest.mark.parametrize(
    "packets",
    [
        # Through another clock, whose own snapshot comes second.
        [snapshot(c200=0, c3=100), snapshot(c3=100, c6=5100), begin(200, 0), end(6, 5110)],
        # The snapshot comes between the events, or after them.
        [begin(3, 100), snapshot(c3=105, c6=5105), end(3, 110)],
        [begin(3, 100), end(6, 5110), snapshot(c3=200, c6=5200)],
        # One of a sequence's own clocks through another, in either order.
        [snapshot(c64=0, c6=5000), snapshot(c65=0, c64=100), begin(65, 0), end(6, 5110)],
        [snapshot(c65=0, c64=100), begin(65, 0), snapshot(c64=200, c6=5200), end(6, 5110)],
        # A sequence starts its clock anew.
        [snapshot(c64=90, c6=5090), begin(64, 100), snapshot(c64=0, c6=5105), end(64, 5)],
        # Each step goes by its own latest snapshot: the machine slept for 5000 ns.
        [
            *(snapshot(c3=0, c6=0), snapshot(c200=7, c3=0), snapshot(c3=50, c6=5050)),
            *(begin(200, 107), end(200, 117)),
        ],
    ],
)
def test_times_reach_the_traces_clock_along_any_path(packets):
    data = build(MAIN, *packets)
    assert query("SELECT ts, dur FROM spans", "--strict", stdin=data) == [(5100, 10)]


def test_the_example_in_perfettos_guide_to_clocks():
    packets = [snapshot(c200=1000, c3=1100), snapshot(c3=1200, c6=5200)]
    packets += [snapshot(c200=3000, c3=3200), snapshot(c3=4000, c6=9000)]
    data = build(MAIN, *packets, begin(200, 3503), end(200, 3504))
    assert query("SELECT ts FROM spans", stdin=data) == [(7703,)]


def test_another_machine_has_its_own_ids_and_clocks():
    exchanges = "".join(
        f"synced_clocks {{ client_clocks {{ {clocks(c6=remote)} }} "
        f"host_clocks {{ {clocks(c6=host)} }} }}"
        for remote, host in ((1000, 51_010), (1020, 51_030))
    )
    remote = [f"remote_clock_sync {{ {exchanges} }}", MAIN, *span(1, "far", 2000, 3000)]
    data = build(*WORK) + build(*(f"machine_id: 7 {packet}" for packet in remote), sequence=2)
    assert query("SELECT process, ts, dur FROM spans", "--strict", stdin=data) == [
        ("process 5", 0, 10_000),
        ("process 5 on machine 7", 52_000, 1000),
    ]


@pytest.mark.parametrize("in_containers", [False, True])
def test_two_descriptors_of_one_tid_are_two_threads(in_containers):
    packets = []
    for uuid, name in ((1, "web"), (2, "db")):
        parent = f"parent_uuid: {uuid + 10}" * in_containers
        process = (
            f'track_descriptor {{ uuid: {uuid + 10} process {{ pid: 1 process_name: "{name}" }} }}'
        )
        packets += [process] * in_containers
        packets.append(f"track_descriptor {{ uuid: {uuid} {parent} thread {{ pid: 1 tid: 1 }} }}")
        packets += span(uuid, name, 1000 * uuid, 9000 - 1000 * uuid)
    assert fold(stdin=build(*packets)) == {"web": 7, "db": 5}
    processes = query("SELECT process FROM spans", stdin=build(*packets))
    assert processes == ([("web",), ("db",)] if in_containers else [("process 1",)] * 2)


def namesakes(*parents):
    packets = [
        'track_descriptor { uuid: 9 process { pid: 5 process_name: "app" } }',
        'track_descriptor { uuid: 1 thread { pid: 5 tid: 6 thread_name: "left" } }',
        'track_descriptor { uuid: 2 thread { pid: 5 tid: 7 thread_name: "right" } }',
        *span(1, "work", 0, 9000),
    ]
    for uuid, parent, value in zip((11, 12), parents, (10, 1000), strict=True):
        packets.append(
            f'track_descriptor {{ uuid: {uuid} name: "queue" parent_uuid: {parent} counter {{}} }}'
        )
        reading = f"type: TYPE_COUNTER track_uuid: {uuid} counter_value: {value}"
        packets += [event(time + uuid, reading) for time in (1000, 2000)]
    return build(*packets)


@pytest.mark.parametrize("ending", [None, "json", "pftrace"])
@pytest.mark.parametrize(
    ("parents", "names"),
    [((1, 2), ["queue (left)", "queue (right)"]), ((9, 9), ["queue #1", "queue #2"])],
)
def test_namesake_counters_stay_apart(tmp_path, ending, parents, names):
    path = tmp_path / "trace"
    path.write_bytes(namesakes(*parents))
    if ending:
        run("convert", path, "-o", path := tmp_path / f"t.{ending}")
    rows = query("SELECT trim(name), min(value), max(value) FROM counters GROUP BY 1", path)
    assert rows == [(names[0], 10, 10), (names[1], 1000, 1000)]


def test_namesake_counters_stay_apart_in_the_report(report):
    report.open("report", stdin=namesakes(1, 2), fragment="view=timeline")
    assert {"up to 10", "up to 1,000"} <= set(report.texts("Timeline"))


def v8(name, data):
    text = json.dumps(json.dumps(data))
    annotation = f'debug_annotations {{ name: "data" legacy_json_value: {text} }}'
    return f"{legacy(name, 'P', 'unscoped_id: 1')} {annotation}"


@pytest.mark.parametrize("ending", [None, "json", "pftrace"])
def test_v8s_samples(tmp_path, ending):
    nodes = [{"id": 1, "callFrame": {"functionName": "(root)"}}]
    nodes.append({"id": 2, "parent": 1, "callFrame": {"functionName": "spin"}})
    chunk = {"cpuProfile": {"nodes": nodes, "samples": [2, 2, 2]}, "timeDeltas": [1000] * 3}
    path = tmp_path / "trace"
    start = (10**6, v8("Profile", {"startTime": 1000}))
    path.write_bytes(on_thread(10, start, (5 * 10**6, v8("ProfileChunk", chunk))))
    if ending:
        run("convert", path, "-o", path := tmp_path / f"t.{ending}")
    assert "--kind profile" in run("top", path).stderr
    samples = ("--kind", "profile", "--metric", "samples", path)
    assert list(fold(*samples).values()) == [3]
    assert list(fold(*samples, "--time", "1.5ms..").values()) == [2]


def raw_packet(field):
    """A packet with an empty message in a field that the Python definitions may lack."""
    tag = field << 3 | 2
    return bytes([0x0A, 3, tag & 0x7F | 0x80, tag >> 7, 0])


@pytest.mark.parametrize(
    ("field", "said"),
    [
        (52, "GPU counters"),
        (57, "Android's graphics buffer events"),
        (117, "scheduling"),
        (37, "heap profiles"),
        (1500, "data of a kind that this version of hotlap does not know"),
    ],
)
def test_packets_that_are_not_read_are_named(field, said):
    assert (
        f"left out 1 packet of {said}" in run("top", stdin=build(*WORK) + raw_packet(field)).stderr
    )
    assert said in run("top", stdin=build(MAIN) + raw_packet(field), status=1).stderr


@pytest.mark.parametrize(
    ("packet", "said"),
    [
        ("trace_stats { buffer_stats { chunks_discarded: 500 } }", "the trace ends early"),
        ("trace_stats { buffer_stats { chunks_overwritten: 9 } }", "start of the trace is missing"),
        ("trace_stats { buffer_stats { trace_writer_packet_loss: 3 } }", "lost packets: 3"),
        ("trace_stats { final_flush_outcome: FINAL_FLUSH_FAILED }", "last events may be missing"),
        ("previous_packet_dropped: 1", "lost packets: 1"),
        ('chrome_events { legacy_ftrace_output: "x" }', "Chrome's events in an older form"),
        (event(5, "type: TYPE_INSTANT track_uuid: 1 callstack_iid: 1"), "call stacks of events"),
    ],
)
def test_losses_and_other_data_are_said(packet, said):
    assert said in run("top", stdin=build(*WORK, packet)).stderr


def test_packets_that_only_describe_the_recording_are_passed_over():
    packets = ["trace_stats { buffer_stats { chunks_written: 5 } }", "trace_config {}"]
    packets += ["system_info {}", "service_event {}", 'chrome_events { metadata { name: "os" } }']
    assert run("top", stdin=build(*WORK, *packets)).stderr == ""
