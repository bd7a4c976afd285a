"""What `show` says of GPU work."""

from decimal import Decimal

import pytest
from support import CORPUS, DATA, needs_corpus, run, run_json
from trace_events import dumps


def x(cat, name, place, ts, dur, **args):
    pid, tid = place
    return dict(ph="X", cat=cat, name=name, pid=pid, tid=tid, ts=ts, dur=dur, args=args)


MAIN, OTHER = (900, 900), (900, 901)
TRACE = dumps(
    [
        x("cpu_op", "step", MAIN, 0, 1000),
        x("kernel", "void gemm<float>(int)", (0, 7), 100, 200),
        x("kernel", "void gemm<half>(int)", (0, 8), 250, 100),
        x("kernel", "relu", (1, 7), 0, 50),
        x("gpu_user_annotation", "label", (0, 7), 100, 800),
        x("gpu_memcpy", "Memcpy DtoH", (0, 7), 400, 100, bytes=64, correlation=1),
        x("gpu_memcpy", "Memcpy DtoH", (0, 7), 700, 50, bytes=36, correlation=2),
        x("gpu_memcpy", "Memcpy DtoD", (0, 7), 800, 5, bytes=1, correlation=3),
        x("cuda_runtime", "cudaMemcpyAsync", MAIN, 380, 130, correlation=1),
        x("cuda_runtime", "cudaMemcpyAsync", MAIN, 690, 20, correlation=2),
        x("cuda_runtime", "cudaMemcpyAsync", MAIN, 790, 20, correlation=3),
        x("cuda_runtime", "cudaDeviceSynchronize", MAIN, 200, 160),
        x("cuda_driver", "cuCtxSynchronize", MAIN, 210, 140),
        x("cuda_runtime", "cudaStreamSynchronize", OTHER, 300, 70),
    ]
)


def table(rows):
    return [tuple(row.values()) for row in rows]


def busy_and_idle(shown):
    keys = ("name", "busy_us", "busy_share", "idle_us", "idle_share")
    return [tuple(device[key] for key in keys) for device in shown["gpu_devices"]]


@pytest.mark.parametrize("ending", ["json", "pftrace"])
def test_figures(tmp_path, ending):
    run("convert", "-o", tmp_path / f"t.{ending}", stdin=TRACE)
    shown = run_json("show", tmp_path / f"t.{ending}")
    assert busy_and_idle(shown) == [
        ("GPU 0", 405, Decimal("0.405"), 595, Decimal("0.595")),
        ("GPU 1", 50, Decimal("0.05"), 950, Decimal("0.95")),
    ]
    assert table(shown["gpu_kernels"]) == [("gemm<>", 2, 300), ("relu", 1, 50)]
    assert table(shown["gpu_copies"]) == [("Memcpy DtoH", 2, 150, 100), ("Memcpy DtoD", 1, 5, 1)]
    assert table(shown["gpu_waits"]) == [
        ("cudaDeviceSynchronize", 1, 160),
        ("cudaMemcpyAsync", 1, 130),
        ("cudaStreamSynchronize", 1, 70),
    ]
    assert (shown["gpu"]["wait_us"], shown["gpu"]["wait_share"]) == (360, Decimal("0.3"))


def test_filters():
    shown = run_json("show", "--time", "275us..475us", stdin=TRACE)
    assert busy_and_idle(shown) == [("GPU 0", 150, Decimal("0.75"), 50, Decimal("0.25"))]
    assert (shown["gpu"]["kernel_us"], shown["gpu"]["wait_us"]) == (100, 85 + 95 + 70)
    assert run_json("show", "--ignore", "gemm", stdin=TRACE)["gpu"]["kernels"] == 1
    assert run_json("show", "--thread", "900", stdin=TRACE)["gpu"]["kernels"] == 0


def test_a_trace_without_a_gpu_has_no_such_part():
    assert "gpu" not in run_json("show", stdin=dumps([x("cpu_op", "step", MAIN, 0, 1)]))


def test_an_nsight_report():
    report = DATA / "nsight-gpu.sqlite.gz"
    gpu = run_json("show", report)["gpu"]
    assert (gpu["kernels"], gpu["kernel_us"], gpu["copies"]) == (1940, Decimal("78224.587"), 370)
    text = run("show", report).stdout
    assert "GPU 0 is busy" in text and len(text.splitlines()) <= 50


@needs_corpus
def test_the_copy_that_slows_pytorch():
    shown = run_json("show", CORPUS / "pytorch" / "slow.json.gz")
    copy, wait = shown["gpu_copies"][0], shown["gpu_waits"][0]
    assert (copy["name"], round(copy["time_us"], -2)) == (
        "Memcpy DtoH (Device -> Pageable)",
        236200,
    )
    assert wait["name"] == "cudaMemcpyAsync" and wait["time_us"] > copy["time_us"]
    assert round(shown["gpu"]["kernel_us"], -1) == 78780


def test_the_time_between_two_runs_is_not_idle(tmp_path):
    for name, start, length in (("a", 0, 1000), ("b", 9_000_000, 2000)):
        step = x("cpu_op", "step", MAIN, start, length)
        (tmp_path / name).write_text(dumps([step, x("kernel", "k", (0, 7), start, 500)]))
    shown = run_json("show", tmp_path)
    assert (shown["duration_us"], shown["recorded_us"]) == (9_002_000, 3000)
    assert [device["idle_us"] for device in shown["gpu_devices"]] == [500, 1500]
    assert shown["busiest_tracks"][0]["busy_share"] == 1
