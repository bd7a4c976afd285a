"""`top`, `show` and `convert --time` take a lone JSON or Perfetto trace in pieces, whose size
follows that of the blocks. Small blocks bring small files to every case, the temporary file too."""

import json
import random
import subprocess
from collections import Counter
from itertools import pairwise

import perfetto_traces as pf
import pytest
from support import HOTLAP, environment, fold, rows_by_name, run, run_json

BLOCK_SIZES = [40, 900, 1 << 18]


def nested_spans(rng):
    """(name, start, duration, self time) under one root, in the order in which they end."""
    spans = []

    def grow(start, depth):
        time, covered = start + 1, 0
        for _ in range(150 if depth == 0 else rng.randrange(4) * (depth < 5)):
            end = grow(time, depth + 1)
            covered += end - time
            time = end + rng.randrange(3)
        time += 1 + rng.randrange(9)
        spans.append((rng.choice("abcd"), start, time - start, time - start - covered))
        return time

    grow(0, 0)
    return spans


def event(phase, name, time, tid=1, **more):
    return {"ph": phase, "name": name, "pid": 1, "tid": tid, "ts": time, **more}


def as_events(spans, layout, rng):
    if layout in ("begins and ends", "Perfetto"):
        edges = [(start, 1, -length, "B", name) for name, start, length, _ in spans]
        edges += [(start + length, 0, -start, "E", name) for name, start, length, _ in spans]
        return [event(phase, name, time) for time, _, _, phase, name in sorted(edges)]
    events = [event("X", name, start, dur=length) for name, start, length, _ in spans]
    if layout == "shuffled":
        rng.shuffle(events)
    return events


def as_packets(events):
    """Perfetto's ends close the innermost span, whatever they are called."""
    kinds = {"B": pf.BEGIN + ' name: "{}"', "E": pf.END + ' name: "not {}"'}
    return pf.build(
        "track_descriptor { uuid: 2 thread { pid: 1 tid: 1 } }",
        *(
            pf.event(1000 * one["ts"], f"track_uuid: 2 {kinds[one['ph']].format(one['name'])}")
            for one in events
        ),
    )


@pytest.mark.parametrize("block", BLOCK_SIZES)
@pytest.mark.parametrize("layout", ["begins and ends", "by their ends", "shuffled", "Perfetto"])
def test_spans_that_outlast_many_pieces(layout, block):
    rng = random.Random(1)
    spans = nested_spans(rng)
    text = (as_packets if layout == "Perfetto" else json.dumps)(as_events(spans, layout, rng))
    rows = rows_by_name(run_json("top", stdin=text, env={"HOTLAP_BLOCK_SIZE": block}))
    for name in "abcd":
        own = [span for span in spans if span[0] == name]
        covered = {time for _, start, length, _ in own for time in range(start, start + length)}
        lengths = sorted(span[2] for span in own)
        assert [rows[name][key] for key in ("count", "self", "total", "p50", "max")] == [
            len(own),
            sum(span[3] for span in own),
            len(covered),
            lengths[(len(own) - 1) // 2],
            lengths[-1],
        ]


def crossing_spans(seed):
    """(name, start, end) of Python calls and of annotations, each of which nest among their own."""
    rng = random.Random(seed)
    calls = [
        (name, 2 * start, 2 * (start + length)) for name, start, length, _ in nested_spans(rng)
    ]
    edges = sorted(rng.sample(range(1, calls[-1][2], 2), 120))
    steps = [(f"step {i}", start, end) for i, (start, end) in enumerate(pairwise(edges))]
    return calls, steps


@pytest.mark.parametrize("block", BLOCK_SIZES)
def test_each_moment_of_crossing_spans_goes_to_the_stack_that_is_open(block):
    calls, steps = crossing_spans(block)
    events = [
        event("X", n, start, dur=end - start, cat="python_function") for n, start, end in calls
    ]
    events += [event("X", name, start, dur=end - start) for name, start, end in steps]
    spans = sorted(calls + [("step N", *times) for _, *times in steps], key=lambda span: span[1])
    stacks = [[] for _ in range(calls[-1][2])]
    for name, start, end in spans:
        for stack in stacks[start:end]:
            stack.append(name)
    text = json.dumps(sorted(events, key=lambda it: it["ts"]))
    assert fold(stdin=text) == Counter(";".join(stack) for stack in stacks)
    rows = rows_by_name(run_json("top", "--strict", stdin=text, env={"HOTLAP_BLOCK_SIZE": block}))
    for name, row in rows.items():
        lengths = [end - start for other, start, end in spans if other == name]
        assert [row[key] for key in ("self", "total", "count", "max")] == [
            sum(stack[-1] == name for stack in stacks),
            sum(name in stack for stack in stacks),
            len(lengths),
            max(lengths),
        ]
    (found,) = run_json("sql", "SELECT sum(self_dur) AS ns FROM spans", stdin=text)
    assert found["ns"] == 1000 * len(stacks)
    for frame in run_json("frames", stdin=text)["frames"]:
        assert frame["sum_us"] <= frame["span_us"]


def test_many_spans_that_all_cross_take_no_more_than_their_time():
    events = [event("X", "job", start, dur=20000) for start in range(20000)]
    assert run_json("top", stdin=json.dumps(events))["total"] == 39999


def untidy_events(seed):
    """With ties, crossing spans, lost begins and ends, GPU work, flows and arguments."""
    rng = random.Random(seed)
    events = []
    for i in range(700):
        tid, name = rng.randrange(1, 4), rng.choice("abc")
        time = i // 2 + rng.randrange(4) - (rng.randrange(200) if rng.random() < 0.02 else 0)
        length = rng.choice([0, 1, 2, 5, 9, rng.randrange(150)])
        phase = rng.choice("XXXBBEEstfk" if tid > 1 else "XXXsf")
        more = {"args": {"i": i}} if rng.random() < 0.5 else {}
        if phase == "k":
            events.append(event("X", name, time, 9, dur=length, cat="kernel" * (seed % 2)))
        elif phase in "stf":
            more |= rng.choice([{}, {"bp": "e"}])
            events.append(event(phase, "flow", time, tid, id=rng.randrange(5), **more))
        else:
            more |= {"dur": length} if phase == "X" else {}
            events.append(event(phase, rng.choice([name, name, ""]), time, tid, **more))
    return events


@pytest.mark.parametrize("seed", range(6))
def test_pieces_give_what_the_whole_trace_does(seed, tmp_path):
    """A trace with one of clang's includes is read whole, and this one changes no result."""
    events = untidy_events(seed)
    include = [event(phase, "Source", 300, 77, cat="Source", id=1) for phase in "be"]
    commands = [
        ["top", "--json", "--thread", "thread [1-3]|9"],
        ["top", "--json", "--thread", "thread [1-3]|9", "--time", "250us..330us", "--hide", "a"],
        ["show", "--json", "--thread", "thread [1-3]|9", "--ignore", "b"],
        ["convert", "--to", "json", "--thread", "thread [1-3]|9", "--time", "280us..290us"],
        ["convert", "--to", "json", "--thread", "thread [1-3]|9", "--min-duration", "20us"],
    ]
    for words in commands:
        whole = run(*words, stdin=json.dumps(events + include))
        for block in BLOCK_SIZES:
            env = {"HOTLAP_BLOCK_SIZE": block, "TMPDIR": tmp_path}
            pieces = run(*words, stdin=json.dumps(events), env=env)
            assert pieces.stderr == whole.stderr
            assert without_async(pieces.stdout) == without_async(whole.stdout)
    assert list(tmp_path.iterdir()) == []


def untidy_packets(seed):
    """Out of order, with ties, lost begins and ends, an async track, flows and arguments. Track 5
    has flows on its ends, and with an odd seed track 3 is thread 1 again."""
    rng = random.Random(seed)
    packets = [
        f"track_descriptor {{ uuid: {uuid} thread {{ pid: 1 tid: {uuid} }} }}" for uuid in (1, 2, 5)
    ]
    for i in range(600):
        track = rng.randrange(1, 6)
        time = 1000 * (300 + i // 2 + rng.randrange(4) - rng.randrange(200) * (rng.random() < 0.02))
        kind = rng.choice([pf.BEGIN, pf.END])
        fields = f'{kind} track_uuid: {track} name: "{rng.choice("abc")}"'
        if rng.random() < 0.5:
            fields += f' debug_annotations {{ name: "i" int_value: {i} }}'
        if rng.random() < 0.1 and (kind == pf.BEGIN or track == 5):
            fields += f" flow_ids: {rng.randrange(5)}"
        if track == 3 and seed % 2:
            fields += " legacy_event { pid_override: 1 tid_override: 1 }"
        packets.append(pf.event(time, fields))
    return pf.build(*packets, "track_descriptor { uuid: 4 parent_uuid: 2 }")


@pytest.mark.parametrize("seed", range(4))
def test_pieces_of_a_perfetto_trace_give_what_the_whole_does(seed):
    """With --hide, `convert` reads the trace whole. Without a filter it uses no store either, and
    so the JSON that it writes then is a second reference."""
    data = untidy_packets(seed)
    as_json = run("convert", "--to", "json", stdin=data).stdout
    rows = run_json("top", "--async", stdin=as_json)["rows"]
    for cut in (["--time", "280us..290us"], ["--min-duration", "20us"]):
        whole = run("convert", "--to", "json", *cut, "--hide", "nothing", stdin=data).stdout
        for block in BLOCK_SIZES:
            env = {"HOTLAP_BLOCK_SIZE": block}
            assert run("convert", "--to", "json", *cut, stdin=data, env=env).stdout == whole
            assert run_json("top", "--async", stdin=data, env=env)["rows"] == rows


def without_async(text):
    return [line for line in text.splitlines() if "async" not in line]


def test_without_a_temporary_folder_the_spans_stay_in_memory(tmp_path):
    text = json.dumps([event("X", "ab"[i % 2], 10 * i, dur=i % 7) for i in range(9000)])
    env = {"HOTLAP_BLOCK_SIZE": 16, "TMPDIR": tmp_path / "missing"}
    expected = Counter()
    for i in range(9000):
        expected["ab"[i % 2]] += i % 7
    rows = run_json("top", stdin=text, env=env)["rows"]
    assert {row["name"]: row["self"] for row in rows} == expected


@pytest.mark.skipif(b"__sanitizer" in HOTLAP.read_bytes(), reason="a sanitizer has its own memory")
@pytest.mark.parametrize("words", ["top", "show", "convert --to json --time 1ms..2ms"])
@pytest.mark.parametrize("form", ["json", "perfetto"])
def test_memory_is_below_that_of_the_spans(words, form, tmp_path):
    """A million spans take 40 MB in the model."""
    path = tmp_path / "million"
    event = '{"ph":"X","name":"a","cat":"c","ts":%d,"dur":1}'
    path.write_text(f"[{','.join(event % (2 * i) for i in range(1_000_000))}]")
    if form == "perfetto":
        run("convert", path, "-o", tmp_path / "million.pftrace")
        (tmp_path / "million.pftrace").replace(path)
    command = ["/usr/bin/time", "-f", "%M", HOTLAP, *words.split(), "-j", "2", path]
    done = subprocess.run(command, capture_output=True, text=True, check=True, env=environment())
    assert int(done.stderr.split()[-1]) < 36_000
    path.unlink()
