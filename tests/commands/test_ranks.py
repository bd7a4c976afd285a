"""The ranks of a training job: the straggler, the waiting, and one timeline."""

import json
import random
from collections import defaultdict
from decimal import Decimal

import pytest
from support import CORPUS, DATA, needs_corpus, run, run_json, unpacked

SLOW, EVEN = DATA / "ranks" / "slow", DATA / "ranks" / "even"


def events_of(path):
    return json.loads(unpacked(path), parse_float=Decimal)["traceEvents"]


def test_the_slowed_rank_of_a_real_job_is_found():
    shown = run_json("show", SLOW, "--strict")
    assert (shown["straggler"]["rank"], shown["straggler"]["confirmed"]) == (2, True)
    worst = shown["straggler_spans"][0]
    assert (worst["name"], worst["within"]) == ("aten::sort", "augment")

    starts = [
        sorted(e["ts"] for e in events_of(path) if e["name"] == "gloo:all_reduce")
        for path in sorted(SLOW.iterdir())
    ]
    last = [max(arrivals) for arrivals in zip(*starts, strict=True)]
    for rank, own in zip(shown["ranks"], starts, strict=True):
        assert rank["wait_us"] == sum(last) - sum(own)
    assert "Rank 2 is the straggler" in run("show", SLOW).stdout


def test_no_rank_of_an_even_job_is_named():
    assert run_json("show", EVEN)["straggler"] is None


def test_the_span_around_the_recording_is_no_hot_spot():
    for words in (["show", SLOW], ["show", SLOW / "rank0.json.gz"], ["top", SLOW, "--by", "input"]):
        assert "PyTorch Profiler" not in run(*words).stdout


def write_job(folder, work, skews=(0, 0, 0, 0), on_gpu=False):
    """`work[step][rank]` is how long the rank computes before the step's collective."""
    for rank, skew in enumerate(skews):
        events, now = [], 10**7 + skew

        def add(name, start, length, events=events, **more):
            where = {"pid": 7, "tid": 7, "cat": "cpu_op", **more}
            events.append({"name": name, "ph": "X", "ts": start, "dur": length, **where})

        for step, lengths in enumerate(work):
            own, end = lengths[rank], max(lengths) + 100
            add(f"ProfilerStep#{step}", now, end, cat="user_annotation")
            add("compute", now, own)
            if on_gpu:
                link = {"args": {"correlation": step + 1}}
                add("cudaLaunchKernel", now + own, 1, cat="cuda_runtime", **link)
                add("ncclDevKernel_AllReduce", now + own, end - own, cat="kernel", pid=0, **link)
            else:
                add("gloo:all_reduce", now + own, end - own, tid=8)
            now += end
        job = {"distributedInfo": {"rank": rank, "world_size": len(skews)}, "traceEvents": events}
        (folder / f"worker{rank}.json").write_text(json.dumps(job))
    return folder


def straggler(folder):
    return (run_json("show", folder)["straggler"] or {}).get("rank")


@pytest.mark.parametrize("on_gpu", [False, True])
def test_clocks_that_differ_change_nothing(on_gpu, tmp_path):
    skews = (0, 250_000, -3_000_000, 9000)
    write_job(tmp_path, [[1000, 1000, 1000, 1400]] * 5, skews, on_gpu)
    shown = run_json("show", tmp_path)
    assert [rank["clock_shift_us"] for rank in shown["ranks"]] == [-skew for skew in skews]
    assert [rank["wait_us"] for rank in shown["ranks"]] == [2000, 2000, 2000, 0]
    assert (shown["straggler"]["rank"], shown["straggler"]["others_wait_us"]) == (3, 2000)
    worst = shown["straggler_spans"][0]
    assert (worst["name"], worst["excess_us"]) == ("compute", 2000)


def test_one_timeline_has_aligned_clocks_and_separate_processes(tmp_path):
    (tmp_path / "job").mkdir()
    write_job(tmp_path / "job", [[1000, 1400, 1000, 1000]] * 5, (0, 250_000, -3_000_000, 9000))
    run("convert", tmp_path / "job", "-o", tmp_path / "all.json")
    events = events_of(tmp_path / "all.json")
    ends = defaultdict(list)
    for event in events:
        if event["name"] == "gloo:all_reduce":
            ends[event["pid"]].append(event["ts"] + event["dur"])
    assert list(ends.values()) == [[10**7 + 1500 * step for step in range(1, 6)]] * 4
    names = sorted(e["args"]["name"] for e in events if e["name"] == "process_name")
    assert [name[:7] for name in names] == [f"rank {rank}:" for rank in range(4)]
    assert straggler(tmp_path / "all.json") == 1


def test_noise_is_seldom_a_straggler_and_a_slow_rank_nearly_always(tmp_path):
    rng = random.Random(1)

    def verdict(extra):
        work = [
            [1000 + int(rng.expovariate(1 / 100)) + extra * (rank == 1) for rank in range(4)]
            for _ in range(8)
        ]
        return straggler(write_job(tmp_path, work))

    assert sum(verdict(0) is not None for _ in range(40)) <= 4
    assert sum(verdict(300) == 1 for _ in range(10)) >= 9


def test_one_stall_is_no_straggler_but_frequent_ones_are(tmp_path):
    steady, stalled = [1000] * 4, [1000, 1000, 9000, 1000]
    shown = run_json("show", write_job(tmp_path, [steady] * 9 + [stalled]))
    assert shown["straggler"] is None
    assert (shown["longest_wait"]["rank"], shown["longest_wait"]["wait_us"]) == (2, 8000)
    assert straggler(write_job(tmp_path, [steady, steady, stalled] * 8)) == 2


def test_missing_and_repeated_ranks_are_said():
    some = sorted(SLOW.iterdir())[:2]
    assert "Ranks whose traces are missing: 2" in run("show", *some).stdout
    assert "Give one run's traces" in run("show", SLOW, EVEN).stdout


@needs_corpus
def test_a_real_nccl_trace_against_its_own_copy(tmp_path):
    source = CORPUS / "trace" / "kineto" / "sampled-rank0.json.gz"
    job = json.loads(unpacked(source))
    job["distributedInfo"]["rank"] = 1
    for event in job["traceEvents"]:
        event["ts"] += 5_000_000
    (tmp_path / "copy.json").write_text(json.dumps(job))
    shown = run_json("show", source, tmp_path / "copy.json")
    assert shown["collectives"]["matched"] > 0
    assert [(r["clock_shift_us"], r["wait_us"]) for r in shown["ranks"]] == [
        (0, 0),
        (-5_000_000, 0),
    ]
