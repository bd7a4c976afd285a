"""Java Flight Recorder's files, against the JDK's `jfr print` and against chunks made by hand."""

import json
import re
import subprocess
from collections import Counter
from decimal import Decimal

import pytest
from jfr_files import STRING, TICKS_PER_MS, Chunk, encode
from samples import sample_of
from support import CORPUS, DATA, fold, needs_corpus, run, run_json

LOCKS = ("JavaMonitorEnter", "ThreadPark")


def printed(path, *kinds):
    command = ["jfr", "-J-XX:TieredStopAtLevel=1", "print", "--json", "--stack-depth", "999"]
    text = subprocess.check_output([*command, "--events", ",".join(kinds), path])
    events = json.loads(text)["recording"]["events"]
    return [event["values"] | {"kind": event["type"].split(".")[1]} for event in events]


def nanoseconds(event):
    return Decimal(event["duration"].strip("PTS")) * 10**9


def java_stacks(events, weigh):
    stacks = Counter()
    for event in events:
        frames = reversed((event["stackTrace"] or {"frames": []})["frames"])
        methods = [(f["method"]["type"]["name"], f["method"]["name"]) for f in frames]
        names = [re.sub(r"(?<=\$\$Lambda).*|[+/.]\d.*", "", c) + f".{m}" for c, m in methods]
        stacks[";".join(names).replace("/", ".")] += weigh(event)
    return {stack: weight for stack, weight in stacks.items() if stack and weight}


def own(stacks):
    """Those through the test's program. `fold` has a spelling of its own for an empty stack."""
    return {stack: weight for stack, weight in stacks.items() if "Oven." in stack}


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """A real one, which a second recording's start splits into chunks."""
    folder = tmp_path_factory.mktemp("jfr")
    quick = "-XX:TieredStopAtLevel=1"
    subprocess.run(["javac", f"-J{quick}", "-d", folder, DATA / "sampled/Oven.java"], check=True)
    flags = [f"-XX:StartFlightRecording=settings=profile,filename={n}.jfr" for n in "ab"]
    command = ["java", quick, "-Xmx64m", "-XX:+UseG1GC", *flags, "Oven", "960"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    path = folder / "a.jfr"
    kinds = ("ExecutionSample", "ObjectAllocationSample", "GCPhasePause", *LOCKS)
    events = printed(path, *kinds)
    return path, {kind: [e for e in events if e["kind"] == kind] for kind in kinds}


@pytest.mark.outside
@pytest.mark.xdist_group("jfr")
def test_a_recording_by_the_jdk_agrees_with_jfr_print(recording):
    path, events = recording
    data = path.read_bytes()
    assert int.from_bytes(data[8:16], "big") < len(data)
    samples = events["ExecutionSample"]
    assert fold(path, "--strict", "--metric", "cpu") == java_stacks(samples, lambda event: 1)
    shown = run_json("show", path)
    assert (shown["metric"], shown["total"]) == ("cpu", len(samples))
    threads = Counter(event["sampledThread"]["javaName"] for event in samples)
    assert {thread["name"]: thread["total"] for thread in shown["threads"]} == threads

    allocations = java_stacks(events["ObjectAllocationSample"], lambda event: event["weight"])
    assert own(fold(path, "--metric", "alloc")) == own(allocations) != {}
    allocated = sum(event["weight"] for event in events["ObjectAllocationSample"])
    assert run_json("top", path, "--metric", "alloc")["total"] == allocated
    waits = events["JavaMonitorEnter"] + events["ThreadPark"]
    expected = java_stacks(waits, nanoseconds)
    assert own(fold(path, "--metric", "lock")) == pytest.approx(own(expected), abs=len(waits))


@pytest.mark.outside
@pytest.mark.xdist_group("jfr")
def test_its_gc_pauses_agree_with_jfr_print(recording):
    path, events = recording
    pauses = [nanoseconds(event) for event in events["GCPhasePause"]]
    shown = run_json("show", path, "--kind", "trace")
    assert shown["gc"]["pauses"] == len(pauses)
    assert shown["gc"]["pause_us"] * 1000 == pytest.approx(sum(pauses), abs=len(pauses))
    assert "full heap" in [row["kind"] for row in shown["gc_pauses"]]


@pytest.mark.outside
def test_a_recording_by_async_profiler_agrees_with_jfr_print(tmp_path):
    path = tmp_path / "a.jfr"
    path.write_bytes(sample_of("jfr"))
    events = printed(path, "*Sample", "ObjectAllocationInNewTLAB", *LOCKS)
    for metric, kinds, weigh in [
        ("cpu", ["ExecutionSample"], lambda event: 1),
        ("wall", ["WallClockSample"], lambda event: event["samples"]),
        ("alloc", ["ObjectAllocationInNewTLAB"], lambda event: event["tlabSize"]),
        ("lock", LOCKS, nanoseconds),
    ]:
        chosen = [event for event in events if event["kind"] in kinds]
        total = run_json("top", path, "--strict", "--metric", metric)["total"]
        assert total == pytest.approx(sum(map(weigh, chosen)), abs=len(chosen) * (metric == "lock"))
    leaves = [e["stackTrace"]["frames"][0]["method"] for e in events if "Exec" in e["kind"]]
    rows = {row["name"]: row for row in run_json("top", path, "-n", "0")["rows"]}
    assert rows["Oven.knead"]["self"] == sum(leaf["name"] == "knead" for leaf in leaves) > 0
    assert rows["NTarjan::DFS"]["module"] == "libjvm.so"


@needs_corpus
def test_the_public_recording():
    top = run_json("top", "--strict", CORPUS / "more/async-profiler.jfr.gz")
    first = top["rows"][0]
    assert (top["total"], first["self"]) == (1031, 702)
    assert first["name"] == "_platform_bzero$VARIANT$Haswell"


def test_a_method_is_one_function_in_every_tier_and_keeps_its_lines():
    chunk = Chunk()
    for tier, line in enumerate([9, 9, 10]):
        chunk.cpu(1, chunk.stack(f"a/Oven.main:3;a/Oven.knead:{line}", tier))
    data = chunk.bytes()
    assert fold(stdin=data) == {"a.Oven.main;a.Oven.knead": 3}
    lines = run("top", "--by", "line", stdin=data).stdout
    assert re.search(r"^ +2 .* a\.Oven:9 .*\n +1 .* a\.Oven:10 ", lines, re.M)


def test_names_that_differ_from_run_to_run_are_one():
    chunk = Chunk()
    for made in ["$14+0x00007f31c4000a08/1324119927", "/0x0000000800c01200", "$3.558638686"]:
        chunk.cpu(1, f"Oven$$Lambda{made}.run;a/LambdaForm$MH+0x00007f31c4000c00.12.invoke")
    assert fold(stdin=chunk.bytes()) == {"Oven$$Lambda.run;a.LambdaForm$MH.invoke": 3}


def two_chunks():
    first, second = Chunk(), Chunk(second=1, first_id=300)
    first.cpu(100, "Oven.knead")
    first.cpu(900, "Oven.knead")
    second.cpu(100, "Oven.bake")
    second.flush(500)
    second.cpu(900, "Oven.cool")
    return first.bytes(), second.bytes()


def test_each_chunk_has_its_own_types_keys_and_clock():
    data = b"".join(two_chunks())
    assert fold("--strict", stdin=data) == {"Oven.knead": 2, "Oven.bake": 1, "Oven.cool": 1}
    assert fold("--time", "0.5s..1.5s", stdin=data) == {"Oven.knead": 1, "Oven.bake": 1}


def test_a_cut_recording_gives_what_was_flushed():
    first, second = two_chunks()
    assert fold(stdin=first + second[:-5]) == {"Oven.knead": 2, "Oven.bake": 1}
    for kept in (3, 80):
        assert fold(stdin=first + second[:kept]) == {"Oven.knead": 2}
        assert "cut off" in run("top", "--strict", stdin=first + second[:kept], status=1).stderr
    assert "cut off" in run("top", stdin=first[:-5], status=1).stderr


def test_corruption_that_hides_most_of_a_recording_is_refused():
    first, second = two_chunks()
    data = first + second[:68] + b"\0" + second[69:] + first * 20
    assert f"corrupt at byte {len(first)}" in run("top", stdin=data, status=1).stderr
    assert fold("--from", "jfr", stdin=data) == {"Oven.knead": 2}


def test_each_encoding_of_a_string():
    chunk = Chunk()
    pooled = encode(2, chunk.constant(STRING, "pool"))
    for name in [encode(4, [0xE4, 0xD83C, 0xDF5E]), encode(5, 1, b"\xe9"), pooled, b"\0"]:
        chunk.cpu(1, "Oven.knead", thread=name)
    threads = run_json("show", stdin=chunk.bytes())["threads"]
    assert {thread["name"] for thread in threads} == {"ä🍞", "é", "pool", "os"}


def test_events_are_weighed_by_their_own_fields():
    chunk = Chunk()
    chunk.sample("jdk.ObjectAllocationSample", 1, "Oven.shape", chunk.type("[[I"), 700)
    chunk.sample("jdk.ObjectAllocationInNewTLAB", 1, "Oven.shape", chunk.type("[La/Bun;"), 512)
    chunk.sample("jdk.CPUTimeSample", 1, "Oven.knead", b"\xff" * 8, 20 * TICKS_PER_MS)
    for ms, blocker in [(3, "ReentrantLock$Sync"), (50, "AbstractQueuedSynchronizer$Condition")]:
        parked_on = chunk.type(f"java/util/concurrent/locks/{blocker}")
        chunk.sample("jdk.ThreadPark", 1, "Oven.wait", ms * TICKS_PER_MS, parked_on)
    data = chunk.bytes()
    assert fold(stdin=data) == {"Oven.knead": 20_000_000}
    assert fold("--metric", "lock", stdin=data) == {"Oven.wait": 3_000_000}
    assert fold("--metric", "park", stdin=data) == {"Oven.wait": 50_000_000}
    for metric, name, size in [("alloc", "a.Bun[]", 512), ("alloc_sampled", "int[][]", 700)]:
        rows = run_json("top", "--metric", metric, "--by", "label:class", stdin=data)["rows"]
        assert [(row["name"], row["total"]) for row in rows] == [(name, size)]


def test_a_wait_counts_for_its_part_inside_the_time_range():
    chunk = Chunk()
    chunk.sample("jdk.ThreadPark", 100, "Oven.wait", 800 * TICKS_PER_MS, chunk.type("Timer"))
    for time, ms in [("300ms..500ms", 200), ("..150ms", 50), ("850ms..", 50)]:
        assert fold("--time", time, stdin=chunk.bytes()) == {"Oven.wait": ms * 10**6}
    assert fold("--metric", "park", "--time", "900ms..", stdin=chunk.bytes()) == {}


def test_a_run_of_wall_samples_is_spread_over_its_time():
    chunk = Chunk()
    chunk.sample("profiler.WallClockSample", 100, "Oven.wait", 9, 800 * TICKS_PER_MS)
    data = chunk.bytes()
    assert fold(stdin=data) == {"Oven.wait": 9}
    assert fold("--time", "250ms..550ms", stdin=data) == {"Oven.wait": 3}


@pytest.mark.parametrize(("event", "metric"), [("itimer", "cpu"), ("wall",) * 2, ("cycles",) * 2])
def test_async_profilers_event_names_the_metric(event, metric):
    chunk = Chunk()
    chunk.setting("jdk.ActiveRecording", "event", event)
    chunk.cpu(1, "Oven.knead")
    assert run_json("top", stdin=chunk.bytes())["metric"] == metric


def test_wall_samples_among_those_of_the_cpu_are_told_by_their_state():
    chunk = Chunk()
    for key, state in enumerate(["DEFAULT", "RUNNABLE", "SLEEPING"]):
        chunk.constant("jdk.types.ThreadState", f"STATE_{state}", key=key)
        chunk.sample("jdk.ExecutionSample", 1, f"Oven.{state}", key)
    data = chunk.bytes()
    assert fold(stdin=data) == {"Oven.DEFAULT": 1}
    assert fold("--metric", "wall", stdin=data) == {"Oven.RUNNABLE": 1, "Oven.SLEEPING": 1}


def test_what_makes_a_recording_doubtful():
    chunk = Chunk()
    chunk.cpu(1, chunk.stack("Oven.knead", truncated=True))
    chunk.cpu(2, "Oven.bake")
    chunk.event("jdk.DataLoss", 3, 4096)
    data = chunk.bytes()
    said = run("top", stdin=data).stderr
    assert "50.0% of the metric cpu is in stacks that the JVM cut off" in said
    assert "lost 4096 bytes" in said


def test_what_a_thread_allocated_before_the_recording_is_no_methods():
    chunk = Chunk()
    for ms, size, thread in [(0, 900, "main"), (5, 30, "idle"), (9, 500, "new"), (990, 70, "main")]:
        chunk.sample("jdk.ObjectAllocationSample", ms, f"Oven.{thread}", 0, size, thread=thread)
    # The JVM reports its main thread's start after the recording's.
    for thread in ("main", "new"):
        chunk.sample("jdk.ThreadStart", 7, 0, thread=thread)
    data = chunk.bytes()
    recorded = {"Oven.main": 70, "Oven.idle": 30, "Oven.new": 500}
    assert fold(stdin=data) == recorded | {"[before the recording]": 900}
    assert "60% of the allocation is [before the recording]" in run("top", stdin=data).stderr
    assert fold("--ignore", "before the recording", stdin=data) == recorded
    assert "before" not in run("top", "--time", "0.5s..", stdin=data).stderr


def test_recordings_at_different_rates_compare_as_time(tmp_path):
    for period in (10, 20):
        chunk = Chunk()
        chunk.setting("jdk.ExecutionSample", "period", f"{period} ms")
        for ms in range(0, 1000, period):
            chunk.cpu(ms, "Oven.knead")
        (tmp_path / f"{period}.jfr").write_bytes(chunk.bytes())
    assert run_json("diff", tmp_path / "10.jfr", tmp_path / "20.jfr")["change"] == 0


@pytest.mark.parametrize("output", [None, "gc.json", "gc.pftrace"])
def test_gc_pauses_keep_their_kinds_and_share_when_converted(tmp_path, output):
    chunk = Chunk()
    chunk.cpu(1, "Oven.knead")
    pauses = [(100, 10, "GC Pause", "G1New"), (300, 30, "Pause Remark", "G1Old")]
    for gc_id, (ms, length, name, collector) in enumerate([*pauses, (500, 60, "P", "G1Full")]):
        chunk.event("jdk.GCPhasePause", ms, length * TICKS_PER_MS, gc_id, name)
        chunk.event("jdk.GarbageCollection", ms, gc_id, collector, "Allocation Failure")
    path = tmp_path / "a.jfr"
    path.write_bytes(chunk.bytes())
    assert "3 GC pauses, which `hotlap show --kind trace`" in run("show", path).stderr
    if output:
        run("convert", path, "-o", path := tmp_path / output)
    shown = run_json("show", path, "--kind", "trace")
    assert shown["gc"]["pause_share"] == Decimal("0.1")
    sums = {row["kind"]: row["sum_us"] for row in shown["gc_pauses"]}
    assert sums == {"all": 100_000, "nursery": 10_000, "final mark": 30_000, "full heap": 60_000}
    assert "packets" not in run("show", path, "--kind", "trace").stdout


def with_pauses(*pauses, second=0):
    chunk = Chunk(second)
    for gc_id, (ms, length, collector) in enumerate(pauses):
        chunk.event("jdk.GCPhasePause", ms, length * TICKS_PER_MS, gc_id, "GC Pause")
        chunk.event("jdk.GarbageCollection", ms, gc_id, collector, "Allocation Failure")
    return chunk.bytes()


@pytest.mark.parametrize("second", [60, 0, -60])
def test_joined_runs_keep_their_own_time_and_collections(tmp_path, second):
    path = tmp_path / "a.jfr"
    path.write_bytes(
        with_pauses((5, 100, "G1New")) + with_pauses((9, 300, "G1Full"), second=second)
    )
    run("convert", path, "-o", tmp_path / "a.json")
    for file in (path, tmp_path / "a.json"):
        shown = run_json("show", "--strict", file)
        assert shown["gc"]["pause_share"] == Decimal("0.2")
        sums = {row["kind"]: row["sum_us"] for row in shown["gc_pauses"]}
        assert sums == {"all": 400_000, "nursery": 100_000, "full heap": 300_000}


def test_a_gate_on_gc_sees_more_pauses_and_other_kinds(tmp_path):
    young = [(ms, 4, "G1New") for ms in range(0, 500, 10)]
    more = [(ms, 4, "G1New") for ms in range(500, 900, 10)]
    (tmp_path / "a.jfr").write_bytes(with_pauses(*young))
    (tmp_path / "b.jfr").write_bytes(with_pauses(*young, *more, (900, 40, "G1Full")))
    files = (tmp_path / "a.jfr", tmp_path / "b.jfr")
    assert run_json("diff", *files)["change"] == 1
    run("diff", *files, "--fail-above", 10, status=3)
