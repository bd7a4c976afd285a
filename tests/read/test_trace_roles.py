"""What spans mean in every command: steps, their copies on a GPU's track, wrappers and kernels."""

import json
from decimal import Decimal

import pytest
from encoder_logs import frames_json
from support import CORPUS, EXAMPLES, fold, needs_corpus, rows_by_name, run, run_json

CPU, STREAM = (1, 1), (0, 7)


def x(cat, name, place, ts, dur, **args):
    pid, tid = place
    return dict(ph="X", cat=cat, name=name, pid=pid, tid=tid, ts=ts, dur=dur, args=args)


def training(cpu_us, gpu_us=100_000, steps=20, gpu_free=0):
    """Each step launches one kernel, which starts 30 us later or when the GPU is free."""
    events = []
    for step in range(steps):
        start = step * cpu_us
        runs = max(start + 30, gpu_free)
        gpu_free = runs + gpu_us
        events += [
            x("user_annotation", f"ProfilerStep#{step}", CPU, start, cpu_us),
            x("cuda_runtime", "cudaLaunchKernel", CPU, start + 10, 10, correlation=step),
            x("kernel", "gemm", STREAM, runs, gpu_us, correlation=step),
        ]
    return events


def step_times(events, *flags):
    return [frame["span_us"] for frame in frames_json(*flags, stdin=json.dumps(events))["frames"]]


def test_steps_that_overlap_take_the_interval_between_them():
    frames = frames_json(stdin=json.dumps(training(60_000)))["frames"]
    assert [frame["span_us"] for frame in frames] == [100_030] + [100_000] * 19
    assert [frame["latency_us"] for frame in frames] == [100_030 + 40_000 * i for i in range(20)]
    assert [frame["idle_us"] for frame in frames[1:]] == [0] * 19


def test_a_cpu_that_runs_ahead_is_faster(tmp_path):
    for name, cpu_us in (("before", 120_000), ("after", 60_000)):
        (tmp_path / name).write_text(json.dumps(training(cpu_us)))
    result = run_json("diff", tmp_path / "before", tmp_path / "after")
    assert float(result["change"]) == pytest.approx(100 / 120 - 1, abs=0.001)


def test_the_first_step_does_not_pay_for_work_from_before_the_recording():
    earlier = x("kernel", "gemm", STREAM, 0, 90_000, correlation=999)
    assert step_times([earlier, *training(60_000, steps=3, gpu_free=90_000)]) == [100_000] * 3


def test_a_copy_in_the_background_holds_up_no_step():
    checkpoint = [
        x("cuda_runtime", "cudaMemcpyAsync", CPU, 120_100, 10, correlation=99),
        x("gpu_memcpy", "Memcpy DtoH", (0, 8), 120_200, 600_000, correlation=99),
    ]
    assert step_times([*training(120_000, steps=8), *checkpoint]) == [120_000] * 8


@pytest.mark.parametrize(("name", "times"), [("frame", [30, 10, 10]), ("request", [30, 30, 30])])
def test_pipelined_frames_have_intervals_and_concurrent_requests_their_own_times(name, times):
    events = [
        {"ph": phase, "name": name, "cat": "c", "id": i, "ts": 10 * i + after}
        for i in range(3)
        for phase, after in (("b", 0), ("e", 30))
    ]
    assert step_times(events) == times


WRAPPER = x("Trace", "PyTorch Profiler (0)", ("Spans", "PyTorch Profiler"), 0, 9_000_000)
WINDOW_END = dict(ph="i", s="g", name="Record Window End", pid="", tid="", ts=9_000_000)


@pytest.mark.parametrize(
    ("events", "flags", "busy", "idle"),
    [
        (training(120_000, steps=5), [], 500_000, 100_000),
        (training(60_000, steps=5), [], 500_000, 30),
        # Work after the last step is not part of the steps.
        ([*training(120_000, steps=5), x("kernel", "k", STREAM, 10**6, 5)], [], 500_000, 100_000),
        # With no steps, the first and last span stand in.
        ([x("cpu_op", "mm", CPU, 500, 100), x("kernel", "k", STREAM, 550, 150)], [], 150, 50),
        (training(120_000, steps=5), ["--time", "480030us..1480030us"], 100_000, 900_000),
    ],
)
def test_gpu_idle_time_leaves_out_the_profilers_start_and_end(events, flags, busy, idle):
    shown = run_json("show", *flags, stdin=json.dumps([*events, WRAPPER, WINDOW_END]))
    (device,) = shown["gpu_devices"]
    assert (device["busy_us"], device["idle_us"]) == (busy, idle)
    assert float(device["idle_share"]) == pytest.approx(idle / (busy + idle), abs=1e-6)


@needs_corpus
def test_real_steps():
    """The figures are from the files' own events: steps' starts and ends, and the GPU's work."""
    kineto = CORPUS / "trace" / "kineto"
    (device,) = run_json("show", kineto / "sampled-rank0.json.gz")["gpu_devices"]
    assert round(device["idle_share"], 3) == Decimal("0.555")
    summary = frames_json(kineto / "ns-resolution.json.gz")["summary"]
    assert summary["mean_ms"] == pytest.approx((578.859370 - 95.341768) / 5)


ANNOTATED = json.dumps(
    [
        WRAPPER,
        x("user_annotation", "ProfilerStep#1", CPU, 0, 16_000),
        x("user_annotation", "ProfilerStep#2", CPU, 16_000, 10_000),
        x("cuda_runtime", "cudaStreamSynchronize", CPU, 50, 7000),
        x("cuda_sync", "Stream Sync", STREAM, 60, 6980),
        x("cuda_sync", "Context Sync", (0, -1), 9000, 500),
        x("gpu_user_annotation", "ProfilerStep#1", STREAM, 100, 6500),
        x("kernel", "gemm", STREAM, 100, 6000),
    ]
)


@pytest.fixture(params=["json", "pftrace"])
def annotated(request, tmp_path):
    path = tmp_path / f"t.{request.param}"
    run("convert", "-o", path, stdin=ANNOTATED)
    return path


@pytest.mark.parametrize("order", ["self", "total", "sum", "count", "max"])
def test_copies_and_the_wrapper_are_no_calls_and_steps_are_one_row(annotated, order):
    top = run_json("top", annotated, "--sort", order, "--strict")
    figures = {row["name"]: (row["count"], row["self"], row["total"]) for row in top["rows"]}
    assert figures == {
        "ProfilerStep#N": (2, 19_000, 26_000),
        "cudaStreamSynchronize": (1, 7000, 7000),
        "gemm": (1, 6000, 6000),
    }
    assert top["total"] == 32_000


@pytest.mark.parametrize("through", [None, "pprof"])
def test_stacks_agree(annotated, tmp_path, through):
    if through:
        run("convert", annotated, "-o", annotated := tmp_path / f"t.{through}")
    stacks = fold(annotated)
    assert {stack.removeprefix("thread_1;").removeprefix("stream_7;") for stack in stacks} == {
        "ProfilerStep#N",
        "ProfilerStep#N;cudaStreamSynchronize",
        "ProfilerStep#N [GPU];gemm",
    }
    assert sorted(stacks.values()) == [6000, 7000, 19_000]


def test_sql_tells_them_apart(annotated):
    rows = run_json("sql", annotated, "SELECT name, kind, self_dur FROM spans")
    assert {row["name"]: (row["kind"], row["self_dur"]) for row in rows} == {
        "PyTorch Profiler (0)": ("wrapper", 0),
        "ProfilerStep#1": ("other", 9_000_000),
        "ProfilerStep#2": ("other", 10_000_000),
        "cudaStreamSynchronize": ("wait", 7_000_000),
        "Stream Sync [GPU]": ("mirror", 0),
        "Context Sync [GPU]": ("mirror", 0),
        "ProfilerStep#1 [GPU]": ("mirror", 0),
        "gemm": ("kernel", 6_000_000),
    }


def test_show_and_a_diff_of_whole_traces_agree(annotated):
    shown = run_json("show", annotated)
    assert [row["busy_us"] for row in shown["busiest_tracks"]] == [26_000, 6000]
    assert shown["gpu"]["wait_us"] == 7000
    rows = run_json("diff", annotated, annotated, "--no-frames")["rows"]
    assert {row["name"] for row in rows} == {"ProfilerStep#N", "cudaStreamSynchronize", "gemm"}


@pytest.mark.parametrize(("pattern", "total"), [("Step#1", 22_000), ("Step#N", 32_000)])
def test_a_pattern_finds_a_step_by_its_number_or_its_row(pattern, total):
    assert run_json("top", "--focus", pattern, stdin=ANNOTATED)["total"] == total
    assert sum(fold("--focus", pattern, stdin=ANNOTATED).values()) == total


def test_only_serial_numbers_go():
    names = ["step 1", "step 2", "Iteration_7", "EvalStep#8", "fix #1", "layer 2", "md5_step_1"]
    trace = json.dumps([x("nvtx", name, CPU, i, 1) for i, name in enumerate(names)])
    rows = {"step N", "Iteration_N", "EvalStep#N", "fix #1", "layer 2", "md5_step_1"}
    assert rows_by_name(run_json("top", stdin=trace)).keys() == rows
    assert rows_by_name(run_json("top", "--names", "full", stdin=trace)).keys() == set(names)


KERNELS = {
    "void at::each<4, at::FillFunctor<float>, std::array<char*, 1ul> >()": "at::each<FillFunctor>",
    "void at::each<4, at::BinaryFunctor<float, float, float, at::in::MulFunctor<float> >, "
    "at::detail::Array<char*, 3> >(int)": "at::each<MulFunctor>",
    "void at::each<4, at::(anonymous namespace)::exp_cuda(at::Iter&)::{lambda()#2}::operator()() "
    "const::{lambda(float)#1}>(int)": "at::each<exp_cuda>",
    "void at::each<(int)4, at::<unnamed>::log_cuda(at::Iter &)::[lambda() (instance 2)]::"
    "operator ()() const::[lambda(float) (instance 1)]>(int, T2)": "at::each<log_cuda>",
    "void apply<TensorListMetadata<2>, ListFunctor<float, 2>, std::plus<float> >(int)": (
        "apply<ListFunctor, plus>"
    ),
    "void cutlass::Kernel<cutlass_80_gemm_nn>(cutlass_80_gemm_nn::Params)": (
        "cutlass::Kernel<cutlass_80_gemm_nn>"
    ),
    "std::enable_if<!(false), void>::type v::kernel<Point*, c10::BFloat16, __half, true>(int)": (
        "v::kernel<>"
    ),
    "_Z3mapI3AddEvi": "map<Add>",
}


def test_kernels_keep_the_argument_that_names_their_operation():
    trace = json.dumps([x("kernel", name, STREAM, i, 1) for i, name in enumerate(KERNELS)])
    wanted = set(KERNELS.values())
    assert rows_by_name(run_json("top", stdin=trace)).keys() == wanted
    assert fold(stdin=trace).keys() == wanted
    assert {row["name"] for row in run_json("show", stdin=trace)["gpu_kernels"]} == wanted
    assert {row["name"] for row in run_json("sql", "SELECT * FROM spans", stdin=trace)} == wanted


def test_idle_columns_say_whose():
    assert "CPU+GPU idle" in run("frames", EXAMPLES / "training-steps.json.zst").stdout
    assert "GPU idle ms" in run("frames", EXAMPLES / "game.log.zst").stdout
    steps = json.dumps([x("c", "step", CPU, 0, 5), x("c", "step", CPU, 9, 5)])
    assert "Threads idle" in run("frames", stdin=steps).stdout
    assert "Track idle" in run("show", stdin=steps).stdout
