"""Android's frame timeline and stack samples in Perfetto's protobuf."""

from collections import Counter, defaultdict
from itertools import accumulate, pairwise

import pytest
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace
from perfetto_traces import build, span
from support import CORPUS, DATA, corpus_cases, fold, run, run_json, unpacked

MS = 1_000_000


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def message(*fields):
    """For extensions, which the Python definitions lack. A field is a number and a value."""
    return b"".join(
        varint(number << 3) + varint(value)
        if isinstance(value, int)
        else varint(number << 3 | 2) + varint(len(value)) + value
        for number, value in fields
    )


def entry(cookie, kind, start, end, *fields):
    events = [(start, kind, message((1, cookie), *fields)), (end, 5, message((1, cookie)))]
    packets = [message((8, ms * MS), (10, 9), (76, message((k, one)))) for ms, k, one in events]
    return message(*((1, one) for one in packets))


def frame(token, start, end, jank=1, pid=5, layer=0):
    cookie = 100 * token + 10 * pid + 2 * layer
    fields = (2, token), (4, pid), (5, b"TX - com.oven/Main#1" if pid == 5 else b"bar")
    expected = entry(cookie, 3, start, start + 16, *fields)
    return expected + entry(cookie + 1, 4, start, end, *fields, (9, jank))


def atrace(tid, name, start, end, pid=5):
    events = (
        f'event {{ timestamp: {ms * MS} pid: {tid} print {{ buf: "{text}" }} }}'
        for ms, text in [(start, f"B|{pid}|{name}"), (end, f"E|{pid}")]
    )
    return build(f"ftrace_events {{ cpu: 0 {' '.join(events)} }}")


# The second frame is still being drawn when the third starts, and has two layers.
FRAMES = frame(1, 0, 9) + frame(2, 16, 40, 64) + frame(2, 16, 46, 128, layer=1)
FRAMES += frame(3, 32, 50, 128) + frame(2, 16, 20, pid=8)
WORK = atrace(5, "Choreographer#doFrame 2", 16, 20) + atrace(5, "Choreographer#doFrame 3", 32, 33)
WORK += atrace(6, "DrawFrames 2", 20, 45) + atrace(6, "upload", 34, 44) + atrace(7, "other", 17, 30)
WORK += atrace(8, "Choreographer#doFrame 2", 16, 19, pid=8)


@pytest.mark.parametrize("to", [None, "trace-event", "perfetto"])
def test_frames_have_their_jank_and_the_work_of_their_vsync_id(to):
    data = FRAMES + WORK
    data = run("convert", "--to", to, stdin=data, binary=True).stdout if to else data
    result = run_json("frames", stdin=data)
    keys = "vsync_id", "span_us", "sum_us", "deadline_ms", "overrun_ms", "jank"
    assert [tuple(one[key] for key in keys) for one in result["frames"]] == [
        (1, 9000, 0, 16, -7, None),
        (2, 30000, 29000, 16, 14, "App Deadline Missed, Buffer Stuffing"),
        (3, 18000, 1000, 16, 2, "Buffer Stuffing"),
    ]
    assert result["stream"].startswith("com.oven") and result["summary"]["fps"] is None
    assert result["janky_frames"] == 2
    causes = [(one["cause"], one["frames"], one["group_us"]) for one in result["jank"]]
    assert causes == [("Buffer Stuffing", 2, 15000), ("App Deadline Missed", 1, 15000)]
    assert run_json("top", stdin=data)["total"] == (4 + 1 + 25 + 13 + 3) * 1000


def test_without_doframe_the_main_thread_goes_by_time():
    data = FRAMES + atrace(5, "compose", 17, 27) + atrace(7, "other", 17, 30)
    assert [one["sum_us"] for one in run_json("frames", stdin=data)["frames"]] == [0, 10000, 0]
    assert "Jank, as the system judged it: 2 of 3 frames" in run("frames", stdin=data).stdout
    assert run_json("frames", "--process", "8", stdin=data)["summary"]["frames"] == 1


@pytest.mark.parametrize("row", corpus_cases([("android.perfetto-trace.gz",)]))
def test_a_public_timeline(row):
    """The figures are from decoding its packets with protobuf's Python library."""
    result = run_json("frames", CORPUS / "more" / row[0])
    causes = {one["cause"]: one["frames"] for one in result["jank"]}
    assert result["summary"]["frames"] == 738
    assert causes == {"App Deadline Missed": 16, "Buffer Stuffing": 50}


TABLES = """sequence_flags: 1 interned_data {
    function_names { iid: 1 str: "main" } function_names { iid: 2 str: "bake" }
    mapping_paths { iid: 1 str: "bin" } mapping_paths { iid: 2 str: "oven" }
    build_ids { iid: 1 str: "id" } mappings { iid: 1 build_id: 1 path_string_ids: [1, 2] }
    frames { iid: 1 function_name_id: 1 mapping_id: 1 }
    frames { iid: 2 function_name_id: 2 mapping_id: 1 } frames { iid: 3 mapping_id: 1 rel_pc: 64 }
    callstacks { iid: 1 frame_ids: [1, 2] } callstacks { iid: 2 frame_ids: [1, 3] } }"""
SYMBOLS = """module_symbols { path: "/bin/oven" build_id: "id" address_symbols { address: 64
    lines { function_name: "inner" } lines { function_name: "outer" } } }"""
SAMPLES = [
    f"timestamp: {i * MS} perf_sample {{ pid: 5 tid: 6 callstack_iid: {stack} }}"
    for i, stack in enumerate([1, 1, 1, 2])
]


def test_perf_samples_with_symbols_that_come_later():
    tree = 'process_tree { threads { tid: 6 tgid: 5 name: "baker" } }'
    data = build(TABLES, *SAMPLES, tree, SYMBOLS, "perf_sample { kernel_records_lost: 7 }")
    stacks = fold(stdin=data)
    assert {k.removesuffix("_[i]"): v for k, v in stacks.items()} == {
        "main;bake": 3,
        "main;outer;inner": 1,
    }
    assert fold("--time", "1ms..3ms", "--thread", "baker", stdin=data) == {"main;bake": 2}
    assert "lost 7 events" in run("show", stdin=data).stderr
    assert run_json("top", "--by", "module", stdin=data)["rows"][0]["name"].endswith("oven")


def test_a_file_with_spans_and_samples_is_mainly_a_trace():
    data = build(TABLES, *SAMPLES, *span(1, "work", 0, 5000))
    assert run_json("top", stdin=data)["total"] == 5
    assert "--kind profile" in run("top", stdin=data).stderr
    assert run_json("top", "--kind", "profile", stdin=data)["total"] == 4


def test_chromes_samples():
    thread = "thread_descriptor { pid: 5 tid: 6 reference_timestamp_us: 100 }"
    samples = "streaming_profile_packet { callstack_iid: [1, 1] timestamp_delta_us: [5, 2000] }"
    data = build(TABLES, thread, samples)
    assert fold(stdin=data) == {"main;bake": 2}
    assert fold("--time", "1ms..", stdin=data) == {"main;bake": 1}


def test_stack_samples_have_weights():
    counter = message((2, b"wall"), (3, 1))
    defaults = message((1, message((10, 1), (59, message((100, message((2, counter))))))))
    inline = message((1, message((1, b"main"))), (1, message((1, b"rest"))))
    samples = [message((5, inline), (11, 700)), message((6, 1), (11, 300))]
    data = build(TABLES) + defaults
    data += message(*((1, message((8, 1), (10, 1), (135, one))) for one in samples))
    assert fold("--metric", "wall", stdin=data) == {"main;rest": 700, "main;bake": 300}


def test_followers_of_perf_samples_are_running_totals_of_each_processor():
    defaults = """trace_packet_defaults { perf_sample_defaults { timebase { counter: SW_CPU_CLOCK }
        followers { counter: HW_CACHE_MISSES } followers { name: "mine" } } }"""
    samples = [
        f"timestamp: {i} perf_sample {{ cpu: {cpu} callstack_iid: {stack} follower_counts: {n} }}"
        for i, (cpu, stack, n) in enumerate(
            [(0, 1, [10, 1]), (1, 1, [100, 2]), (0, 2, [17, 5]), (1, 1, [1100, 2])]
        )
    ]
    data = build(f"{TABLES} {defaults}", *samples)
    assert run_json("top", stdin=data)["total"] == 4
    assert sorted(fold("--metric", "cache-misses", stdin=data).values()) == [7, 1110]
    assert sorted(fold("--metric", "mine", stdin=data).values()) == [3, 4]


def test_followers_as_traced_perf_writes_them():
    """Samples of other processes have no stack, and come too early in the file."""
    path = DATA / "followers.pftrace.gz"
    packets = sorted(Trace.FromString(unpacked(path)).packet, key=lambda one: one.timestamp)
    last, expected = {}, Counter()
    for sample in (one.perf_sample for one in packets if one.perf_sample.follower_counts):
        for name, count in zip(("page-faults", "switches"), sample.follower_counts, strict=True):
            if sample.HasField("callstack_iid"):
                expected[name] += count - last.get((name, sample.cpu), 0)
            last[name, sample.cpu] = count
    assert (last["page-faults", 0], last["page-faults", 1]) == (9580, 10615)  # Perfetto's own.
    for name, total in expected.items():
        result = run_json("top", path, "--metric", name)
        assert (result["total"], result["samples"]) == (total, 225)
        assert result["rows"][0]["name"] == "[oven]"


def test_followers_of_stack_samples():
    defaults = message((2, message((2, b"wall"))), (3, message((2, b"faults"))))
    samples = [
        message((6, 1), (11, 700), (14, varint(5))),
        message((6, 1), (11, 300), (12, message((2, b"misses"))), (14, varint(300))),
    ]
    data = build(TABLES) + message((1, message((10, 1), (59, message((100, defaults))))))
    data += message(*((1, message((8, 1), (10, 1), (135, one))) for one in samples))
    totals = [fold("--metric", name, stdin=data) for name in ("wall", "faults", "misses")]
    assert totals == [{"main;bake": total} for total in (1000, 5, 300)]


def test_a_sample_whose_stack_was_lost_is_counted():
    data = build(TABLES, *SAMPLES, "perf_sample { callstack_iid: 9 }")
    assert "need something the file lacks: 1" in run("show", stdin=data).stderr


@pytest.mark.parametrize(
    "row",
    corpus_cases(
        [
            ("android.perfetto-trace.gz", "3122,3933182227,2852743967"),
            ("atrace.txt.gz", "463,361675000,158605000"),
        ]
    ),
)
def test_totals_are_those_of_perfettos_trace_processor(row):
    """From its version 52: the threads' finished slices, their time, and that at depth 0."""
    query = "SELECT count(dur), sum(dur), sum(self_dur) FROM spans"
    assert run("sql", "--csv", CORPUS / "more" / row[0], query).stdout.split()[-1] == row[1]


def test_compact_scheduling_as_traced_probes_writes_it():
    """Perfetto's trace processor gives the same spans, and the same turns but for the first on each
    CPU, which it drops."""
    path = DATA / "compact-sched.pftrace.gz"
    switches = defaultdict(list)
    for packet in Trace.FromString(unpacked(path)).packet:
        compact = packet.ftrace_events.compact_sched
        times = accumulate(compact.switch_timestamp)
        switches[packet.ftrace_events.cpu] += zip(times, compact.switch_next_pid, strict=True)
    turns = [
        {"ts": start, "dur": end - start, "tid": tid}
        for on_cpu in switches.values()
        for (start, tid), (end, _) in pairwise(on_cpu)
        if tid
    ]
    query = "SELECT ts, dur, arg(id, 'tid') AS tid FROM async_spans ORDER BY ts"
    assert run_json("sql", path, query) == sorted(turns, key=lambda turn: turn["ts"])
    query = "SELECT count(dur) AS count, sum(dur) AS ns FROM spans"
    assert run_json("sql", path, query) == [{"count": 79, "ns": 735376008}]
