"""atrace's markers and scheduling, in every form that they come in."""

import json
import re
import zlib

import pytest
from perfetto_traces import build
from support import CORPUS, DATA, corpus_cases, rows_by_name, run, run_json

TEXT = (DATA / "formats/atrace.txt").read_text()
EVENTS = re.findall(r"-(\d+) +\(.*\) \[001\] \S+ +(\d+)\.(\d+): (\w+): (.*)", TEXT)
SWITCH = r"prev_comm=(.*) prev_pid=(\d+) .*state=(\S+) ==> next_comm=(.*) next_pid=(\d+) .*"


def as_trace_cmd():
    text = re.sub(r"\([ \d-]+\) (\[001\]) \S+", r"\1", TEXT.split("\n", 3)[3])
    text = re.sub(SWITCH, r"\1:\2 [120] \3 ==> \4:\5 [120]", text)
    text = re.sub(r"comm=(.*) pid=(\d+) .*", r"\1:\2 [120] CPU:001", text)
    return "cpus=2\n" + text.replace("tracing_mark_write", "print:   tracing_mark_write")


def as_packets(compact):
    """With a packet for each event, the latest first. Compact events share one."""
    packets, arrays, before = [], 'intern_table: ["oven ui", "pool-1", "swapper/1"]', 0
    for tid, seconds, micros, name, details in EVENTS:
        ns = int(seconds + micros) * 1000
        if name == "sched_switch":
            old, old_tid, letter, new, new_tid = re.match(SWITCH, details).groups()
            state = {"R": 0, "S": 1, "D": 2, "R+": 256}[letter]
            body = f'sched_switch {{ prev_comm: "{old}" prev_pid: {old_tid} prev_state: {state} '
            body += f'next_comm: "{new}" next_pid: {new_tid} }}'
            arrays += f" switch_timestamp: {ns - before} switch_prev_state: {state} "
            arrays += f"switch_next_pid: {new_tid} "
            arrays += f"switch_next_comm_index: {['300', '301', '0'].index(new_tid)}"
            before = ns
        elif name == "sched_waking":
            body = 'sched_waking { comm: "oven ui" pid: 300 }'
            arrays += f" waking_timestamp: {ns} waking_pid: 300 waking_comm_index: 0"
        elif name == "cpu_frequency":
            body = "cpu_frequency { state: 1800000 cpu_id: 1 }"
        else:
            body = f'print {{ buf: "{details}\\n" }}'
        if not (compact and name.startswith("sched")):
            packets.insert(0, f"event {{ timestamp: {ns} pid: {tid} {body} }}")
    packets += [f"compact_sched {{ {arrays} }}"] * compact
    return build(*(f"ftrace_events {{ cpu: 1 {one} }}" for one in packets))


PAGE = "<!DOCTYPE html>\n<html>\n<title>Android System Trace</title>\n{}\n</script></html>\n"
FORMS = {
    "text": TEXT,
    "adb": ("capturing trace... done\nTRACE:\n" + TEXT).replace("\n", "\r\n"),
    "no pids": re.sub(r"\([ \d-]+\) ", "", TEXT),
    "atrace -z": b"TRACE:\n" + zlib.compress(TEXT.encode()),
    "page": PAGE.format(f'<script class="trace-data" type="application/text">\n{TEXT}'),
    "old page": PAGE.format('var linuxPerfData = "\\\n' + TEXT.replace("\n", "\\n\\\n") + '";'),
    "trace-cmd": as_trace_cmd(),
    "json": json.dumps({"traceEvents": [], "systemTraceEvents": TEXT}),
    "packets": as_packets(False),
    "compact": as_packets(True),
}


def select(query, data):
    return [tuple(row.values()) for row in run_json("sql", query, stdin=data)]


def self_times(*words, **options):
    return {row["name"]: row["self"] for row in run_json("top", *words, **options)["rows"]}


@pytest.mark.parametrize("form", [*FORMS, "trace-event", "perfetto"])
def test_every_form_gives_the_same_spans_counters_and_scheduling(form):
    data = FORMS.get(form) or run("convert", "--to", form, stdin=TEXT, binary=True).stdout
    spans = {"layout|all": 8000, "Choreographer#doFrame": 3000}
    assert {k.rstrip(" #N"): v for k, v in self_times("--strict", stdin=data).items()} == spans
    with_async = self_times("--async", stdin=data)
    assert [with_async[name] for name in ("fetch", "oven ui", "pool-1")] == [2000, 12000, 2000]
    counters = select("SELECT name, value FROM counters ORDER BY name", data)
    assert counters == [("CPU 1 frequency (kHz)", 1800000), ("queue", -3)]
    events = json.loads(run("convert", "--to", "trace-event", stdin=data).stdout)["traceEvents"]
    turns = [one["args"] for one in events if one.get("cat") == "sched" and one["ph"] == "b"]
    assert [(one["tid"], one["end_state"], one.get("runnable_ns")) for one in turns] == [
        (300, "R+", 1_000_000),
        (301, "D", None),
        (300, "S", 2_000_000),
    ]


def without(word):
    return "".join(line for line in TEXT.splitlines(True) if word not in line)


def test_scheduling_alone_ranks_the_threads():
    assert self_times(stdin=without("tracing_mark")) == {"oven ui": 12000, "pool-1": 2000}


def test_a_turn_whose_end_was_lost_is_not_counted():
    lines = without("tracing_mark").splitlines(True)
    text = "".join(lines[:5] + ["CPU:1 [LOST 9 EVENTS]\n"] + lines[6:])
    assert self_times(stdin=text) == {"oven ui": 8000}
    assert run_json("show", stdin=text)["lost_events"] == 9


def test_damage_and_overwritten_events_are_said():
    said = run("top", stdin=TEXT.replace("15/15", "15/40") + "oven-3 [0\n").stderr
    assert "overwrote 25 events" in said and "no ftrace event: 1, at line 19" in said
    text = "# tracer: function\n sh-1 [000] .... 1.000000: vfs_read <-ksys_read\n"
    assert "none of the ftrace events" in run("top", stdin=text, status=1).stderr


def test_async_spans_pair_by_process_name_and_cookie():
    markers = "S|1|a|1 S|1|a|1 S|2|a|1 G|1|lane|b|1 F|1|a|1 H|1|lane|1 S|1|c|2 F|2|a|1 F|1|c|2"
    text = "".join(
        f"app-1 [000] 1.00000{i}: tracing_mark_write: {one}\n"
        for i, one in enumerate(markers.split())
    )
    assert self_times("--async", stdin=text) == {"a": 4 + 5, "b": 2, "c": 2}


def test_doframe_is_the_frame():
    frames = run_json("frames", stdin=TEXT)["frames"]
    assert [(one["frame"], one["span_us"]) for one in frames] == [(7, 10000), (8, 1000)]


def test_a_kernel_message_of_several_lines_is_no_damage():
    message = "ls-4 [002] 99.000001: bprint: select_task: cpu=0\n gid=4\n"
    assert "skipped" not in run("top", stdin=TEXT + message).stderr
    assert "skipped" in run("top", stdin=TEXT + "gid=4\n").stderr


def test_packed_text_is_read_across_blocks():
    packed = b"TRACE:\n" + zlib.compress(("#\n" * 131_000 + TEXT).rstrip().encode())
    assert run_json("top", stdin=packed, env={"HOTLAP_BLOCK_SIZE": "64"})["total"] == 11000
    assert "cut off" in run("top", stdin=packed[:-30], status=1).stderr


def test_a_system_trace_is_read_across_blocks():
    text = json.dumps({"systemTraceEvents": TEXT, "traceEvents": []})
    assert run_json("top", stdin=text, env={"HOTLAP_BLOCK_SIZE": "64"})["total"] == 11000


@pytest.mark.parametrize("row", corpus_cases([("atrace.txt.gz",)]))
def test_a_public_trace(row):
    result = run_json("top", CORPUS / "more" / row[0])
    assert (result["total"], rows_by_name(result)["DrawFrame"]["self"]) == (158605, 37748)


@pytest.mark.parametrize(("period_ms", "rate"), [(4, "."), (16, " if they ran back to back.")])
def test_frames_with_gaps_between_them_do_not_claim_their_rate(period_ms, rate):
    text = "# tracer: nop\n" + "".join(
        f"ui-7 [001] ...1 {1 + (i * period_ms + ms) / 1000:.6f}: tracing_mark_write: {mark}\n"
        for i in range(9)
        for ms, mark in [(0, "B|7|Choreographer#doFrame"), (4, "E|7")]
    )
    assert f"250.0 frames/s{rate}" in run("frames", stdin=text).stdout
