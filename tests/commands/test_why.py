"""`why`: its predictions against reruns of a simulator, and its paths against worked examples."""

import json
import random
from functools import partial

import pytest
from simulator import LOADER, gloo_training, pipeline, service, training
from support import CORPUS, DATA, EXAMPLES, needs_corpus, run, run_json


def save(world, folder):
    """Each rank's clock is seconds away from the others'."""
    for rank, events in world.events.items():
        moved = [{**event, "ts": round(event["ts"] + 3e6 * rank, 3)} for event in events]
        job = {"distributedInfo": {"rank": rank}} if len(world.events) > 1 else {}
        (folder / f"{rank}.json").write_text(json.dumps({**job, "traceEvents": moved}))
    return folder


def why(*words, scales=None, **options):
    changes = [f"--what-if={pattern}={factor}" for pattern, factor in (scales or {}).items()]
    return json.loads(run("why", *words, *changes, "--json", **options).stdout)


def times(rows, key="name"):
    return {row[key]: row["us"] for row in rows}


def check_sums(result):
    for rows in (result["kinds"], result["rows"]):
        assert sum(row["us"] for row in rows) == pytest.approx(result["length_us"], abs=0.2)


ON_GPU = [{"gemm": 0.25}, {"gemm_backward": 3}, {"DataLoader": 0}, {"DataLoader": 8, "update": 0}]
ON_RANKS = [{"nccl": 0.1}, {"nccl": 5}, {"gemm": 0.2}, {"augment": 0}, {"gemm_forward": 4}]
STAGES = {"read": 500, "decode": 900, "write": 700}
PROGRAMS = {
    "bound by the GPU": (training, [*ON_GPU, {"LaunchKernel": 20}]),
    "bound by the CPU": (partial(training, op_us=200), ON_GPU),
    "running ahead": (partial(training, ending=None), ON_GPU),
    "stream sync": (partial(training, ending="StreamSynchronize", op_us=100), ON_GPU),
    "pageable copy": (partial(training, ending="copy"), [*ON_GPU, {"DtoH": 0}]),
    "graph": (partial(training, graph=True), ON_GPU),
    "ROCm": (partial(training, prefix="hip", op_us=100), ON_GPU),
    "ranks": (partial(training, ranks=3), ON_RANKS),
    "stated event waits": (partial(training, ranks=2, states_waits=True), ON_RANKS),
    "ranks running ahead": (partial(training, ranks=2, ending=None), ON_RANKS),
    "straggler": (partial(training, ranks=4, slow_rank=2), ON_RANKS),
    "gloo": (gloo_training, [{"augment": 0.1}, {"gloo": 0}, {"gloo": 3}, {"aten::sum": 5}]),
    "pipeline": (
        partial(pipeline, stages=STAGES),
        [{"decode": 0.3}, {"read": 0}, {"read": 3}, {"write": 2}, {"decode|write": 0.2}],
    ),
    "service": (service, [{"search": 0.2}, {"ads": 0}, {"ads": 3}, {"render": 4}]),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_predictions_meet_reruns(name, tmp_path):
    program, changes = PROGRAMS[name]
    world = program()
    result = why(save(world, tmp_path), scales={".": 1})
    assert result["length_us"] == pytest.approx(world.mean_step(), rel=0.001)
    assert result["what_if"] == {"length_us": result["length_us"], "change": 0}
    assert result["warnings"] == []
    check_sums(result)
    for scales in changes:
        predicted = why(tmp_path, scales=scales)["what_if"]["length_us"]
        assert predicted == pytest.approx(program(1, scales).mean_step(), rel=0.02), scales


@pytest.mark.parametrize("saved_as", [None, "json", "pftrace", "sqlite"])
def test_opentelemetry_requests(saved_as, tmp_path):
    world = service()
    spans = [
        {
            "traceId": f"{request + 1:032x}",
            "spanId": f"{number:016x}",
            "parentSpanId": f"{parent:016x}" if parent else "",
            "name": name,
            "startTimeUnixNano": str(10**18 + start),
            "endTimeUnixNano": str(10**18 + end),
        }
        for request, number, parent, name, start, end in world.calls
    ]
    path = tmp_path / "spans.otlp"
    path.write_text(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}))
    for copy in ("copy", "again") if saved_as else ():
        run("convert", path, "-o", path := tmp_path / f"{copy}.{saved_as}")
    for scales in PROGRAMS["service"][1]:
        result = why(path, scales=scales)
        rerun = service(1, scales).mean_step()
        assert result["what_if"]["length_us"] == pytest.approx(rerun, rel=0.02), scales
    assert result["length_us"] == pytest.approx(world.mean_step(), rel=0.001)
    assert result["warnings"] == []
    assert "cpu" not in times(result["kinds"], "kind")
    check_sums(result)


def test_launches_by_flow_alone(tmp_path):
    world = training(graph=True)
    for event in list(world.events[0]):
        if correlation := event["args"].pop("correlation", None):
            phase = "f" if event["cat"] == "kernel" else "s"
            point = {"ph": phase, "name": "ac2g", "cat": "ac2g", "id": correlation, "bp": "e"}
            world.events[0].append({**event, **point})
    predicted = why(save(world, tmp_path), scales={"gemm": 0.3})["what_if"]["length_us"]
    assert predicted == pytest.approx(training(1, {"gemm": 0.3}, graph=True).mean_step(), rel=0.02)


@pytest.mark.parametrize(
    ("options", "pattern", "cured"),
    [
        ({"load_us": 5000}, "input_pipeline", {"scales": {"DataLoader": 0}}),
        ({"ending": "copy", "kernel_us": 5, "op_us": 1}, "pageable_copy", {"scales": {"DtoH": 0}}),
        ({"ranks": 2, "exchange_us": 3000}, "exposed_communication", {"scales": {"nccl": 0}}),
        ({"ranks": 4, "slow_rank": 2}, "straggler", {"slow_rank": None}),
        ({"load_us": 1500}, "synchronisation", {"ending": None}),
        ({"kernel_us": 30, "layers": 24}, "tiny_launches", {"op_us": 0, "scales": {"Launch": 0}}),
    ],
)
def test_advice_gains_what_its_cure_does(options, pattern, cured, tmp_path):
    world = training(**options)
    advice = why(save(world, tmp_path))["advice"]
    gains = [row["gain_us"] for row in advice]
    assert gains == sorted(gains, reverse=True)
    row = next(row for row in advice if row["pattern"] == pattern)
    after = training(**{**options, **cured}).mean_step()
    assert world.mean_step() - row["gain_us"] == pytest.approx(after, rel=0.03)
    assert row["cure"].split()[0] in run("why", tmp_path).stdout


def test_advice_is_by_gain_and_not_by_busy_time(tmp_path):
    world = training(op_us=200, kernel_us=90, load_us=800)
    busiest = run_json("top", save(world, tmp_path), "--thread", "7")["rows"][0]
    gains = {row["name"]: row["gain_us"] for row in why(tmp_path)["advice"]}
    assert busiest["name"] == "gemm_backward"
    assert gains.get("gemm_backward", 0) < gains[LOADER] / 2


def span(name, tid, start, end, **fields):
    return {"ph": "X", "name": name, "pid": 1, "tid": tid, "ts": start, "dur": end - start} | fields


def flow(number, source, sent, target, received):
    common = {"name": "f", "cat": "f", "id": number, "pid": 1, "bp": "e"}
    return [
        {**common, "ph": "s", "tid": source, "ts": sent},
        {**common, "ph": "f", "tid": target, "ts": received},
    ]


def on_gpu(name, stream, start, end, call):
    return span(name, stream, start, end, pid=0, cat="kernel", args={"correlation": call})


def call(name, start, end, number):
    return span(name, 1, start, end, cat="cuda_runtime", args={"correlation": number})


def why_of(events, *words, **options):
    return why(*words, stdin=json.dumps(events), **options)


FORK_AND_JOIN = [
    span("plan", 1, 0, 100),
    span("long", 2, 110, 900),
    span("short", 3, 110, 600),
    span("merge", 1, 920, 1000),
    *flow(1, 1, 0, 2, 110),
    *flow(2, 1, 0, 3, 110),
    *flow(3, 2, 110, 1, 920),
    *flow(4, 3, 110, 1, 920),
]


def test_worked_example():
    result = why_of(FORK_AND_JOIN, scales={"long": 0.5})
    assert times(result["rows"]) == {"long": 790, "plan": 100, "merge": 80, "[hand-over]": 30}
    assert times(result["kinds"], "kind") == {"cpu": 970, "waiting": 30}
    assert result["what_if"]["length_us"] == pytest.approx(700, abs=10)  # `short` takes over.
    assert result["advice"][0]["name"] == "long"
    assert "short" not in [row["name"] for row in result["advice"]]


def test_a_wait_before_the_flow_is_no_work():
    events = [span("make", 1, 0, 800), span("queue.get", 2, 0, 805), span("use", 2, 806, 1000)]
    result = why_of([*events, *flow(1, 1, 0, 2, 806)], scales={"make": 0.5})
    assert result["what_if"]["length_us"] == 600


def test_scaling_covers_what_a_span_holds_once():
    events = [span("f", 1, 0, 1000), span("f", 1, 100, 500), span("g", 1, 200, 300)]
    assert why_of(events, scales={"f": 0.5})["what_if"]["length_us"] == 500
    assert why_of(events, scales={"f": 0.5, "g": 0})["what_if"]["length_us"] == 450


def test_overlapping_kernels_of_one_stream():
    events = [
        call("cudaGraphLaunch", 0, 10, 1),
        on_gpu("long", 7, 10, 1000, 1),
        on_gpu("short", 7, 20, 400, 1),
        on_gpu("last", 7, 1000, 1100, 1),
    ]
    result = why_of(events, scales={"long": 0.1})
    assert times(result["rows"]) == {"long": 990, "last": 100, "cudaGraphLaunch": 10}
    assert result["what_if"]["length_us"] == pytest.approx(491, abs=10)


@pytest.mark.parametrize("then", [[], [call("cudaDeviceSynchronize", 10, 1000, 2)]])
def test_the_kernel_that_starts_last_need_not_end_last(then):
    kernels = [on_gpu("long", 7, 10, 1000, 1), on_gpu("short", 7, 20, 400, 1)]
    result = why_of([call("cudaGraphLaunch", 0, 10, 1), *kernels, *then])
    assert times(result["rows"]) == {"long": 990, "cudaGraphLaunch": 10}


@pytest.mark.parametrize("seed", range(40))
def test_any_trace_replays_exactly(seed):
    """Spans cross, clocks disagree and flows run in circles."""
    rng = random.Random(seed)
    names = ["a", "wait", "c10d::x", "gloo:all_reduce", "autograd::engine::evaluate_function"]
    names += [rng.choice(["step", "request", "b"])]
    calls = ["LaunchKernel", "Memcpy", "StreamSynchronize", "DeviceSynchronize", "StreamWaitEvent"]
    events = []
    for number in range(40):
        start, other = (100 * rng.randrange(100) for _ in range(2))
        end = start + 100 * rng.choice([0, 1, 2, 5, 40])
        events.append(span(rng.choice(names), rng.randint(1, 3), start, end))
        events.append(call(f"cuda{rng.choice(calls)}", other, other + rng.choice([0, 90]), number))
        events.append(on_gpu("k", rng.randint(7, 8), start, end, rng.randrange(50)))
        events += flow(number, rng.randint(1, 3), min(start, other), rng.randint(1, 3), end)
    result = why_of(events, scales={".": 1})
    check_sums(result)
    assert result["what_if"]["length_us"] == result["length_us"]


def test_a_launch_into_a_full_queue_is_a_wait():
    events, now = [], 0
    for i in range(1500):
        end = max(now + 2, 10 + 100 * (i - 1023) + 1)
        events += [
            call("cudaLaunchKernel", now, end, i),
            on_gpu("k", 7, 10 + 100 * i, 110 + 100 * i, i),
        ]
        now = end
    result = why_of(events, scales={"^k$": 0.1})
    assert result["what_if"]["length_us"] == pytest.approx(15010, rel=0.01)


def test_a_long_delay_is_not_called_launch_latency():
    events = [call("cudaLaunchKernel", 0, 10, 1), on_gpu("k", 7, 5010, 5100, 1)]
    assert times(why_of(events)["kinds"], "kind") == {"launch": 10, "waiting": 5000, "compute": 90}


def test_a_backward_pass_that_the_main_thread_shares():
    backward = "autograd::engine::evaluate_function: Mm"
    events = [
        span("ProfilerStep#1", 1, 0, 9100),
        span("forward", 1, 0, 3000),
        span(backward, 2, 3010, 6000),
        span("on the CPU", 1, 3020, 4000),
        span(backward, 2, 6000, 9000),
    ]
    result = why_of(events, scales={"forward": 0, "autograd": 0.5})
    assert times(result["rows"])[backward] == 5990
    assert result["what_if"]["length_us"] == pytest.approx(3105, abs=10)


def test_steps_are_chosen():
    events = [span("tick", 1, 0, 100), span("tick", 1, 200, 500), span("part", 1, 200, 250)]
    lengths = {(): 200, ("--whole",): 500, ("--frame", "part"): 50, ("--time", "150us.."): 300}
    for flags, length in lengths.items():
        assert why_of(events, *flags)["length_us"] == length


def test_missing_links_are_named():
    def problems(*words, **options):
        result = why(*words, **options)
        check_sums(result)
        return " ".join(row["problem"] for row in result["warnings"] if row["cure"])

    assert "no flow links" in problems(stdin=json.dumps(FORK_AND_JOIN[:4]))
    assert "launch is not in" in problems(stdin=json.dumps([on_gpu("k", 7, 0, 9, 1)]))
    assert "no other rank" in problems(DATA / "ranks" / "slow" / "rank0.json.gz")
    circle = [span("a", 1, 0, 9), span("b", 2, 0, 9), *flow(1, 1, 5, 2, 5), *flow(2, 2, 5, 1, 5)]
    assert "cycles" in problems(stdin=json.dumps(circle))
    assert "which thread woke" in run("why", stdin="a;b 1\n", status=1).stderr


@pytest.mark.parametrize(
    "change", ["long", "=1", "long=", "long=-1", "long=fast", "long=nan", "(=1"]
)
def test_wrong_changes_are_refused(change):
    assert "--what-if" in run("why", "--what-if", change, stdin="[]", status=2).stderr


def complete(name, ts, dur, **rest):
    return {"ph": "X", "name": name, "ts": ts, "dur": dur, "pid": 1, "tid": 1, **rest}


@pytest.mark.parametrize(("last_has_work", "steps", "mean"), [(False, 2, 9000), (True, 3, 6010)])
def test_the_stub_of_a_last_step_is_left_out(last_has_work, steps, mean):
    events = [
        complete(f"ProfilerStep#{i}", 9000 * i, 9000 if i < 2 else 30, cat="user_annotation")
        for i in range(3)
    ]
    events += [complete("aten::mm", 9000 * i + 5, 20, cat="cpu_op") for i in range(steps)]
    result = why(stdin=json.dumps(events))
    assert (result["steps"], result["length_us"]) == (3 if last_has_work else 2, mean)


def test_work_that_waits_for_nothing_known_is_a_doubt():
    link = {"args": {"correlation": 1}}
    events = [
        complete("cudaLaunchKernel", 0, 10, cat="cuda_runtime", **link),
        complete("gemm", 5000, 100, cat="kernel", pid=0, tid=7, **link),
    ]
    warnings = why(stdin=json.dumps(events))["warnings"]
    assert [row["kind"] for row in warnings] == ["missing_links"]
    assert warnings[0]["share"] == pytest.approx(4990 / 5100)


def test_a_change_must_match():
    done = run("why", "--what-if", "lnog=0", stdin=json.dumps(FORK_AND_JOIN), status=1)
    assert "'lnog' matches no span" in done.stderr


@pytest.mark.parametrize(
    "path", [EXAMPLES / "training-steps.json.zst", DATA / "nsight-gpu.sqlite.gz"]
)
def test_real_steps_replay_exactly(path):
    result = why(path, scales={".": 1})
    frames = json.loads(run("sql", "--json", path, MEAN_STEP).stdout)
    assert result["length_us"] == pytest.approx(frames[0]["us"], rel=0.001)
    assert result["what_if"]["change"] == 0
    assert result["links"]["launches"] > 2000
    assert result["advice"][0]["pattern"] == "tiny_launches"
    check_sums(result)


MEAN_STEP = (
    "select avg(dur) / 1000.0 as us from spans where category in ('user_annotation', 'nvtx') "
    "and (name like 'ProfilerStep%' or name = 'step')"
)


def test_the_real_straggler_is_on_the_path():
    result = why(DATA / "ranks" / "slow")
    assert result["rows"][0]["name"] == "aten::sort"
    assert "rank 2, a straggler" in [row["name"] for row in result["advice"][:2]]
    assert "straggler" not in [row["pattern"] for row in why(DATA / "ranks" / "even")["advice"]]


@needs_corpus
def test_the_added_copy_is_the_first_advice():
    """The corpus's notes give the copy 236.2 ms over ten steps of 44.46 ms."""
    result = why(CORPUS / "pytorch" / "slow.json.gz")
    assert result["length_us"] == pytest.approx(44460, rel=0.001)
    assert result["advice"][0]["name"] == "Memcpy DtoH (Device -> Pageable)"
    assert result["advice"][0]["gain_us"] == pytest.approx(23620, rel=0.01)
