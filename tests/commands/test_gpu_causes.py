"""What launched a GPU's work, and why it was idle: `show`, `top --by operator`, `--callers`."""

import json
import re
import sqlite3

import pytest
from support import CORPUS, DATA, needs_corpus, rows_by_name, run, run_json, unpacked


def span(name, category, start, end, call=None, pid=9, tid=9):
    where = {"pid": pid, "tid": tid, "ts": start, "dur": end - start}
    return {"ph": "X", "name": name, "cat": category, **where, "args": {"correlation": call}}


TRACE = json.dumps(
    [
        span("ProfilerStep#1", "user_annotation", 0, 2000),
        span("load", "user_annotation", 0, 400),
        span("aten::linear", "cpu_op", 400, 600),
        span("aten::mm", "cpu_op", 420, 560),
        span("cudaLaunchKernel", "cuda_runtime", 480, 490, 1),
        span("cudaLaunchKernel", "cuda_runtime", 570, 580, 2),
        span("exchange", "user_annotation", 600, 700),
        span("cudaLaunchKernel", "cuda_runtime", 610, 620, 3),
        span("cudaLaunchKernel", "cuda_runtime", 630, 640, 4),
        span("gemm", "kernel", 500, 800, 1, 0, 7),
        span("bias", "kernel", 810, 1000, 2, 0, 7),
        span("ncclKernel_AllReduce", "kernel", 900, 1300, 3, 0, 8),
        span("scale", "kernel", 1400, 1500, 4, 0, 8),
        span("stray", "kernel", 1450, 1470, 5, 0, 7),
    ]
)


def times(rows, key):
    return {row[key]: row["us"] for row in rows}


def test_idle_time_by_cause():
    (device,) = run_json("show", stdin=TRACE)["gpu_devices"]
    assert times(device["idle_causes"], "cause") == {"host": 1000, "launch": 10, "other": 100}
    assert times(device["host_spans"], "name") == {
        "ProfilerStep#N": 500,
        "load": 400,
        "aten::mm": 70,
        "aten::linear": 20,
        "cudaLaunchKernel": 10,
    }
    assert (device["communication_us"], device["overlap_us"]) == (400, 100)
    text = " ".join(run("show", stdin=TRACE).stdout.split())
    assert "90.1% waiting for the CPU" in text
    assert "computes during 25.0%" in text
    assert "hotlap why" in text


def test_work_that_stays_queued_does_not_wait_for_the_cpu():
    events = [
        span("cudaLaunchKernel", "cuda_runtime", 0, 10, 1),
        span("first", "kernel", 10, 20, 1, 0, 7),
        span("cudaLaunchKernel", "cuda_runtime", 50, 60, 2),
        span("cudaStreamSynchronize", "cuda_runtime", 70, 9010),
        span("second", "kernel", 9000, 9010, 2, 0, 7),
    ]
    (device,) = run_json("show", stdin=json.dumps(events))["gpu_devices"]
    causes = times(device["idle_causes"], "cause")
    assert causes == {"host": 10 + 40, "launch": 0, "other": 9000 - 60}
    assert "the CPU is in" not in " ".join(run("show", stdin=json.dumps(events)).stdout.split())


@pytest.mark.parametrize("flags", [("--ignore", "load|bias"), ("--time", "450us..1350us")])
def test_idle_causes_add_up_under_filters(flags):
    (device,) = run_json("show", *flags, stdin=TRACE)["gpu_devices"]
    assert sum(times(device["idle_causes"], "cause").values()) == device["idle_us"]
    assert "load" not in times(device["host_spans"], "name")


@needs_corpus
@pytest.mark.parametrize(
    ("name", "host_share"), [("base1", 68426 / 72382), ("slow", 113499 / 117791)]
)
def test_idle_causes_agree_with_holistic_trace_analysis(name, host_share):
    """The shares are from its get_idle_time_breakdown, in version 0.5.0."""
    (device,) = run_json("show", CORPUS / "pytorch" / f"{name}.json.gz")["gpu_devices"]
    share = times(device["idle_causes"], "cause")["host"] / device["idle_us"]
    assert float(share) == pytest.approx(host_share, abs=0.03)


def test_gpu_time_by_operator():
    top = run_json("top", "--by", "operator", stdin=TRACE)
    assert {name: row["self"] for name, row in rows_by_name(top).items()} == {
        "exchange": 500,
        "aten::mm": 300,
        "aten::linear": 190,
        "[no operator]": 20,
    }
    assert top["total"] == 1010


def test_operators_cover_all_of_an_nsight_trace(tmp_path):
    path = tmp_path / "gpu.sqlite"
    path.write_bytes(unpacked(DATA / "nsight-gpu.sqlite.gz"))
    work = " union all ".join(
        f"select end - start as ns, correlationId from CUPTI_ACTIVITY_KIND_{kind}"
        for kind in ("KERNEL", "MEMCPY", "MEMSET")
    )
    in_step = (
        "correlationId in (select correlationId from CUPTI_ACTIVITY_KIND_RUNTIME call, "
        "NVTX_EVENTS range where call.start between range.start and range.end)"
    )
    database = sqlite3.connect(path)
    total, owned = database.execute(
        f"select sum(ns), sum(ns * ({in_step})) from ({work})"
    ).fetchone()
    assert owned == total
    top = run_json("top", "--by", "operator", path)
    assert sum(row["self"] for row in top["rows"]) * 1000 == total
    assert "[no operator]" not in rows_by_name(top)

    # Only the thread of the backward pass is known to work for the one that has the ranges.
    database.execute("update StringIds set value = 'loader' where value = 'pt_autograd_0'")
    database.commit()
    in_own_range = in_step.replace("where", "where call.globalTid = range.globalTid and")
    (owned,) = database.execute(f"select sum(ns * ({in_own_range})) from ({work})").fetchone()
    database.close()
    top = run_json("top", "--by", "operator", path)
    assert rows_by_name(top)["[no operator]"]["self"] * 1000 == total - owned


def test_a_kernel_lies_under_its_launch():
    callers = run("top", "--callers", "gemm", "--tree", stdin=TRACE).stdout
    assert callers.index("cudaLaunchKernel") < callers.index("aten::mm")
    boxes = re.findall(r"<title>([^<]*) \(([\d.]+) us", run("flame", stdin=TRACE).stdout)
    assert boxes[3:6] == [("aten::mm", "300.0"), ("cudaLaunchKernel", "300.0"), ("gemm", "300.0")]
    assert "gemm 300" in run("fold", stdin=TRACE).stdout.splitlines()
