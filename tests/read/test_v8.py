"""V8's CPU profiles, as files and inside traces."""

import gzip
import json
from collections import Counter, defaultdict
from itertools import pairwise

import pytest
from support import CORPUS, fold, needs_corpus, run, run_json, unpacked


def node(id_, name, **more):
    frame = {"functionName": name, "url": "file:///my%20app/a.js", "lineNumber": 9}
    return {"id": id_, "callFrame": frame, **more}


BY_CHILDREN = [node(1, "(root)", children=[5, 3]), node(3, "idle"), node(5, "", children=[9])]
BY_CHILDREN.append(node(9, "f"))
BY_PARENT = [node(9, "f", parent=5), node(1, "(root)"), node(3, "idle", parent=1)]
BY_PARENT.append(node(5, "", parent=1))
SAMPLES, DELTAS = [9, 3, 5, 9, 3], [500, 30, -10, 17, 100]  # At 500, 530, 520, 537 and 637.
STACKS = {"(anonymous);f": 120, "(anonymous)": 10, "idle": 7}


def profile(nodes, samples=SAMPLES, deltas=DELTAS):
    return json.dumps({"nodes": nodes, "startTime": 7, "samples": samples, "timeDeltas": deltas})


@pytest.mark.parametrize("nodes", [BY_CHILDREN, BY_PARENT])
def test_a_sample_lasts_until_the_next_in_time(nodes):
    assert fold(stdin=profile(nodes)) == STACKS
    counts = fold("--metric", "samples", stdin=profile(nodes))
    assert counts == {"(anonymous);f": 2, "(anonymous)": 1, "idle": 2}
    assert fold("--time", "20us..37us", stdin=profile(nodes)) == {"(anonymous)": 10, "idle": 7}


def test_the_old_tree_counts_lines_from_one_and_may_have_no_times():
    """As Chrome's DevTools reads it."""
    leaf = {"functionName": "f", "url": "a.js", "lineNumber": 10, "id": 2, "hitCount": 3}
    head = {"functionName": "(root)", "id": 1, "hitCount": 0, "children": [leaf]}
    old = json.dumps({"head": head, "startTime": 1, "endTime": 2, "samples": [2, 2, 2]})
    assert fold("--strict", stdin=old) == {"f": 3}
    for text in (old, profile(BY_PARENT)):
        saved = run("convert", "--to", "pprof", "-o", "-", stdin=text, binary=True).stdout
        assert b"\x28\x0a" in gzip.decompress(saved)  # A function's field start_line, of 10.


def test_the_root_of_cpuprofilifys_tree_shares_its_id():
    head = {"functionName": "node", "id": 0, "children": [{"functionName": "f", "id": 0}]}
    head["children"][0]["hitCount"] = 2
    text = json.dumps({"head": head, "startTime": 1, "endTime": 2, "samples": [0, 0]})
    assert fold("--strict", stdin=text) == {"node;f": 2}


def test_the_old_tree_may_be_of_any_depth():
    depth = 20_000
    opening = "".join(f'{{"functionName":"f","id":{i},"children":[' for i in range(depth))
    text = f'{{"head":{opening}{"]}" * depth},"samples":[{depth - 1},0],"timestamps":[1,4,9]}}'
    assert fold(stdin=text) == {";".join("f" * depth): 3, "f": 5}


def test_hit_counts_stand_in_for_missing_samples():
    nodes = [node(1, "(root)", children=[2]), node(2, "f", hitCount=6)]
    top = run_json("top", stdin=json.dumps({"nodes": nodes}))
    assert (top["metric"], top["total"]) == ("samples", 6)


def test_ticks_share_a_function_among_its_lines():
    ticks = [{"line": 12, "ticks": 3}, {"line": 14, "ticks": 1}]
    text = profile([node(1, "f", positionTicks=ticks)], [1] * 4, [0, 100, 100, 201])
    rows = run_json("top", "--by", "line", stdin=text)["rows"]
    assert [(row["name"], row["self"], row["count"]) for row in rows] == [
        ("f /my app/a.js:12", 300, 3),
        ("f /my app/a.js:14", 101, 1),
    ]


@pytest.mark.parametrize(
    ("nodes", "fault"),
    [
        ([node(1, "a", parent=2), node(2, "b", parent=1)], "its own ancestor"),
        ([node(1, "a", children=[1])], "its own ancestor"),
        ([node(1, "a"), node(1, "b")], "two nodes have the id 1"),
        ([node(1, "a", children=[3]), node(2, "b", children=[3]), node(3, "c")], "two parents"),
        ([node(7, "a")], "no usable samples"),
    ],
)
def test_faults_are_named(nodes, fault):
    assert fault in run("top", stdin=profile(nodes, [1], [1]), status=1).stderr


def test_a_cut_file_gives_the_samples_that_have_times():
    done = run("fold", stdin=profile(BY_PARENT)[: -len("00]}")])
    assert done.stdout == "(anonymous) 10\n(anonymous);f 20\nidle 7\n"
    assert "cut off" in done.stderr


def event(name, time, data, tid=2, pid=1):
    place = {"pid": pid, "tid": tid, "ts": time, "id": "0x1"}
    return {"name": name, "ph": "P", **place, "args": {"data": data}}


def chunk(time, nodes, part, pid=1):
    data = {"cpuProfile": {"nodes": nodes, "samples": SAMPLES[part]}, "timeDeltas": DELTAS[part]}
    return event("ProfileChunk", time, data, tid=99, pid=pid)


SPAN = {"name": "Task", "ph": "X", "pid": 1, "tid": 2, "ts": 1000, "dur": 800}
TRACE = [
    chunk(1900, BY_PARENT[2:], slice(2, None)),
    chunk(1600, BY_PARENT[:2], slice(2)),
    event("Profile", 1001, {"startTime": 1000}),
    event("Profile", 1001, {"startTime": 1000}, pid=5),
    chunk(1600, BY_CHILDREN, slice(None), pid=5),
    {"name": "thread_name", "ph": "M", "pid": 1, "tid": 2, "args": {"name": "Main"}},
    SPAN,
]


@pytest.mark.threaded
def test_samples_inside_a_trace():
    text = json.dumps({"traceEvents": TRACE})
    done = run("fold", "--kind", "trace", stdin=text)
    assert (done.stdout, done.stderr) == ("Task 800\n", "")
    assert "--kind profile" in run("show", stdin=text).stderr
    words = ["--kind", "profile", "--strict", "-j", 3]
    both = fold(*words, stdin=text, env={"HOTLAP_BLOCK_SIZE": 64})
    assert both == {stack: 2 * weight for stack, weight in STACKS.items()}
    assert fold(*words, "--thread", "Main", stdin=text) == STACKS
    assert fold(*words, "--thread", "Main", "--time", "..525us", stdin=text) == {
        "(anonymous);f": 20,
        "(anonymous)": 10,
    }


def test_an_old_trace_has_the_whole_profile_in_one_event():
    whole = event("CpuProfile", 5, {"cpuProfile": json.loads(profile(BY_CHILDREN))})
    assert fold("--kind", "profile", stdin=json.dumps([{**whole, "ph": "I"}])) == STACKS


def test_a_trace_without_samples_says_so():
    assert (
        "no samples" in run("top", "--kind", "profile", stdin=json.dumps([SPAN]), status=1).stderr
    )


@needs_corpus
@pytest.mark.parametrize("name", ["116-trace.json.gz", "69-simple.json.gz"])
def test_real_traces(name):
    path = CORPUS / "trace" / "chrome" / name
    events = json.loads(unpacked(path))
    chunks = defaultdict(list)
    for one in events["traceEvents"] if isinstance(events, dict) else events:
        if one["name"] == "ProfileChunk":
            chunks[one["pid"], one["id"]].append(one["args"]["data"])
    expected = Counter()
    for parts in chunks.values():
        names, samples, time = {}, [], 0
        for data in parts:
            tree = data.get("cpuProfile", {})
            names |= {n["id"]: n["callFrame"]["functionName"] for n in tree.get("nodes", [])}
            for leaf, delta in zip(
                tree.get("samples", []), data.get("timeDeltas", []), strict=True
            ):
                samples.append((time := time + delta, names[leaf] or "(anonymous)"))
        for (start, leaf), (end, _) in pairwise(sorted(samples, key=lambda sample: sample[0])):
            expected[leaf] += end - start
    top = run_json("top", path, "--kind", "profile", "--top", 0)
    assert top["total"] == expected.total()
    del expected["(root)"]
    assert {row["name"]: row["self"] for row in top["rows"] if row["self"]} == +expected
