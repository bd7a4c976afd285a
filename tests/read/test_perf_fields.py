"""Fields and records of perf.data that change what a sample means, after linux/perf_event.h and
perf's own session.c and evsel.c."""

import struct

import perf_files as pf
import pytest
from support import fold, run, run_json

KERNEL = 0xFFFFFFFF81000000
OUTER, INNER = 0x10010, 0x20010


def started(**options):
    recording = pf.Recording(**options)
    recording.comm(1, 7, "app")
    recording.comm(1, 7, "helper", tid=8)
    recording.mmap(2, 7, 0x10000, 0x1000, "/gone/outer")
    recording.mmap(2, 7, 0x20000, 0x1000, "/gone/inner")
    return recording


def stacks(recording, *flags):
    return fold("--strict", *flags, stdin=recording.as_file())


def shown(recording, *flags):
    return run_json("show", *flags, stdin=recording.as_file())


def warnings(recording):
    return {found["kind"]: found for found in shown(recording)["warnings"]}


@pytest.mark.parametrize(("flags", "helper"), [(pf.INHERIT, 23), (0, 0)])
def test_inherited_counters_count_from_zero_in_each_thread(flags, helper):
    recording = started(fields=pf.USUAL | pf.READ, read_format=4 | 8)
    recording.flags = flags
    counts = [(7, 30), (8, 10), (7, 50), (8, 20), (8, 3)] if flags else [(7, 30), (7, 50)]
    for time, (tid, count) in enumerate(counts, 10):
        recording.sample(time, 7, [OUTER], tid=tid, counts=pf.words(1, count, 100))
    found = stacks(recording)
    assert (found["app;[outer]"], found["helper;[outer]"]) == (50, helper)


def test_a_deferred_stack_joins_every_sample_with_its_cookie():
    recording = started()
    recording.sample(10, 7, [], 1, kernel=[KERNEL], cookie=5)
    recording.sample(11, 7, [], 2, kernel=[KERNEL, KERNEL + 9], cookie=5)
    recording.sample(12, 7, [], 4, kernel=[KERNEL], cookie=5, tid=8)
    recording.records.append(pf.ROUND)
    recording.deferred_chain(13, 7, 5, [INNER, OUTER])
    recording.sample(14, 7, [], 8, cookie=6)
    recording.deferred_chain(15, 7, 6, [OUTER])
    recording.sample(16, 7, [], 16, kernel=[KERNEL], cookie=7)
    recording.deferred_chain(17, 7, 9, [INNER])
    kernel = "[[kernel.kallsyms]]"
    assert stacks(recording) == {
        f"app;[outer];[inner];{kernel}": 1,
        f"app;[outer];[inner];{kernel};{kernel}": 2,
        f"helper;{kernel}": 4,
        "app;[outer]": 8,
        f"app;{kernel}": 16,
    }
    assert float(warnings(recording)["broken_stacks"]["share"]) == 2 / 5


def test_off_cpu_samples_have_their_thread_wait_and_stack_in_the_raw_data():
    recording = started(events=[("offcpu-time", 1, 10)], fields=pf.USUAL & ~pf.CALLCHAIN | pf.RAW)
    raw = struct.pack("<II", 7, 8) + pf.words(2 * 10**9, 3, pf.USER_MARK, INNER, OUTER, 0)
    recording.sample(2**64 - 2**32, 0, [], 0, raw=raw + bytes(4))
    assert stacks(recording) == {"helper;[outer];[inner]": 2 * 10**9}
    assert shown(recording)["unit"] == "ns"


def test_samples_that_a_filter_dropped_are_no_loss():
    recording = started()
    recording.sample(10, 7, [OUTER])
    recording.side_band(13, pf.words(900), 0, 0, misc=1 << 15)
    assert "lost" not in run("show", "--strict", stdin=recording.as_file()).stdout


@pytest.mark.parametrize(
    ("names", "metric"),
    [
        (("cpu_atom/cycles/P", "cpu_core/cycles/P"), "cycles:P"),
        (("cpu_atom/cycles:u/", "cpu_core/cycles:u/"), "cycles:u"),
        (("armv8_cortex_a53/cycles/", "armv8_cortex_a72/cycles/"), "cycles"),
        (
            ("cpu_atom/mem-loads,ldlat=30/P", "cpu_core/mem-loads,ldlat=30/P"),
            "mem-loads/ldlat=30/P",
        ),
        (("cpu_atom/event=0xc2/", "cpu_core/event=0xc2/"), None),
        (("cpu_atom/r01c2/", "cpu_core/r01c2/"), None),
    ],
)
def test_one_event_on_two_kinds_of_core_is_one_metric_unless_it_is_a_raw_code(names, metric):
    recording = started(events=[(name, 0, (8 + i) << 32) for i, name in enumerate(names)])
    recording.sample(10, 7, [OUTER], 1)
    recording.sample(11, 7, [OUTER], 20, event=1)
    found = shown(recording)
    assert (found["metric"], found["total"]) == ((metric, 21) if metric else (names[0], 1))


def test_an_event_that_was_named_twice_does_not_count_double():
    recording = started(events=[("cpu-clock", 1, 0)] * 2)
    recording.sample(10, 7, [OUTER], 5)
    recording.sample(11, 7, [OUTER], 6, event=1)
    assert shown(recording)["total"] == 5
    assert shown(recording, "--metric", "cpu-clock#2")["total"] == 6


@pytest.mark.parametrize(
    ("event", "fields", "flags", "expected"),
    [
        (("sched:sched_stat_runtime", 2, 9), pf.USUAL, 0, (4000, "ns")),
        (("cpu-clock", 1, 0), pf.USUAL & ~pf.PERIOD, pf.FREQUENCY, (1, "samples")),
    ],
)
def test_the_unit_is_that_of_the_weights(event, fields, flags, expected):
    recording = started(events=[event], fields=fields)
    recording.flags, recording.period = flags, 1
    recording.sample(10, 7, [OUTER], 4000)
    assert (shown(recording)["total"], shown(recording)["unit"]) == expected


def test_code_that_the_kernel_made_has_the_name_that_was_recorded():
    recording = started()
    symbol = pf.words(KERNEL) + struct.pack("<IHH", 0x100, 1, 0) + pf.padded("bpf_prog_1a_filter")
    recording.side_band(17, symbol, 5, 0)
    recording.sample(10, 7, [], kernel=[KERNEL + 8])
    assert stacks(recording) == {"app;bpf_prog_1a_filter": 1}


def throttled(recording):
    recording.side_band(5, pf.words(11, 100, 100), 11, 7)


def in_a_guest(recording):
    recording.records[-1] = pf.record(9, recording.records[-1][8:], misc=4)


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        (throttled, "throttled"),
        (lambda recording: recording.side_band(23, b"", 11, 7), "newer_format"),
        (lambda recording: recording.records.append(pf.record(87)), "newer_format"),
        (lambda recording: setattr(recording, "fields", pf.USUAL | 1 << 25), "newer_format"),
        (lambda recording: setattr(recording, "branch_format", 1 << 11), "unread_data"),
        (in_a_guest, "missing_symbols"),
    ],
)
def test_what_puts_the_figures_in_doubt_is_in_the_summary(change, kind):
    recording = pf.Recording()
    recording.sample(10, 7, [OUTER])
    assert kind not in warnings(recording)
    change(recording)
    assert kind in warnings(recording)


def test_data_that_is_not_read_is_named():
    recording = started(fields=pf.USUAL | pf.BRANCHES | 1 << 14)
    recording.sample(10, 7, [OUTER])
    assert "left out its branch records, latencies" in run("top", stdin=recording.as_file()).stderr


def test_the_counts_of_perf_stat_are_refused_by_name():
    recording = started()
    recording.records.append(pf.record(76, bytes(40)))
    assert "perf stat report" in run("top", stdin=recording.as_file(), status=1).stderr


def waits_as_data(waits):
    recording = started(events=[("cpu-clock", 1, 0), ("offcpu-time", 1, 10)])
    recording.sample(50 * 10**9, 7, [OUTER])
    for end, length, address in waits:
        recording.sample(end, 7, [address], length, event=1)
    return recording.as_file()


def waits_as_text(waits):
    text = "app 7 50.000000: 1 cpu-clock:\n\t10010 [unknown] (/gone/outer)\n\n"
    for end, length, address in waits:
        module = "outer" if address == OUTER else "inner"
        text += f"app 7 {end // 10**9}.{end % 10**9 // 1000:06}: {length} offcpu-time:\n"
        text += f"\t{address:x} [unknown] (/gone/{module})\n\n"
    return text


@pytest.mark.parametrize("write", [waits_as_data, waits_as_text])
def test_time_cuts_off_cpu_waits_and_leaves_out_their_undated_sums(write):
    """perf dates a long wait by its end, here from 1 s to 4 s, and a sum to 2^64 - 2^32 ns."""
    data = write([(54 * 10**9, 3 * 10**9, INNER), (2**64 - 2**32, 700, OUTER)])

    def waits(*flags):
        top = run_json("top", "--metric", "offcpu-time", *flags, stdin=data)
        return {row["name"]: row["self"] for row in top["rows"]}

    assert waits("--strict") == {"[inner]": 3 * 10**9, "[outer]": 700}
    assert waits("--time", "2s..2.5s") == {"[inner]": 5 * 10**8}
    assert waits("--time", "3s..") == {"[inner]": 10**9}
    assert waits("--time", "..1s") == {}
    assert "leaves out 1 of the samples" in run("top", "--time", "..1s", stdin=data).stderr
