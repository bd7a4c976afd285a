"""`top`, `show` and `convert --time` on traces of 10 GB under a memory cap of 2 GB, from a file and
from a gzip pipe. Each repeats a smaller trace, so its figures follow from that one's.

    python bench/beyond_memory.py [KIND...] [file|pipe]

It needs up to 35 GB of disk. HOTLAP_BENCH_SCALE scales the traces, and HOTLAP_BENCH_CAP_MB sets
another cap.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from decimal import Decimal
from pathlib import Path
from typing import Any

from harness import HOTLAP, MB, WORK, Result, ask, run_once
from repeated_traces import KINDS, Kind
from summary import add_row

TRACE_BYTES = 10_000 * MB * float(os.environ.get("HOTLAP_BENCH_SCALE", "1"))
CAP_MB = int(os.environ.get("HOTLAP_BENCH_CAP_MB", "2000"))
SOURCES = {"file": "whole", "pipe": "whole.gz"}
# The figures of `show`, outside its table of spans, that are sums over the copies.
SUMS = "spans async_spans gpu.kernels gpu.kernel_us gpu.copy_us gpu.wait_us gc.pauses gc.pause_us"


def capped(words: list[str], path: Path) -> tuple[Result, str, str]:
    """The cap is on address space, which is stricter than one on resident memory."""
    output, notes = path.with_name("output.json"), path.with_name("notes.txt")
    command = shlex.join([str(HOTLAP), *words])
    reading = f"cat {path} | {command}" if path.suffix == ".gz" else f"{command} {path}"
    script = f"ulimit -v {CAP_MB * MB // 1024}; {reading} > {output} 2> {notes}"
    try:
        return run_once(["sh", "-c", script]), output.read_text(), notes.read_text()
    except subprocess.CalledProcessError:
        sys.exit(f"{script} failed: {notes.read_text()}")


def check_rows(rows: list[Any], one_copy: list[Any], copies: int, notes: str) -> None:
    error = 0.002 if "estimates" in notes else 0
    if not rows:
        sys.exit("there are no rows")
    for row, one in zip(rows, one_copy, strict=False):
        sums = all(abs(row[k] - copies * one[k]) < 0.001 for k in ("self", "total", "count"))
        near = all(abs(row[k] - one[k]) <= error * one[k] for k in ("p50", "p99"))
        if not (sums and near and (row["name"], row["max"]) == (one["name"], one["max"])):
            sys.exit(f"{row} is not {copies} times {one}")


def check_sums(shown: Any, one_copy: Any, copies: int) -> None:
    for path in SUMS.split():
        whole, one = shown, one_copy
        for key in path.split("."):
            whole, one = (whole or {}).get(key), (one or {}).get(key)
        if abs((whole or 0) - copies * (one or 0)) >= 0.001:
            sys.exit(f"{path} is {whole}, and not {copies} times {one}")


def slicing(kind: Kind, copy: int) -> list[str]:
    start, end = (copy * kind.period_ns + edge for edge in kind.slice_ns)
    return ["convert", "--to", "json", "--time", f"{start}ns..{end}ns"]


def timed(text: str) -> list[Any]:
    """The events, with times that count from the first one's."""
    events = [it for it in json.loads(text, parse_float=Decimal)["traceEvents"] if it["ph"] != "M"]
    return [event | {"ts": event["ts"] - events[0]["ts"]} for event in events]


def write_trace(kind: Kind, copies: range, path: Path) -> Path:
    with path.open("wb") as out:
        if path.suffix != ".gz":
            kind.write(copies, out)
            return path
        command = [shutil.which("igzip") or "gzip", "-1", "-c"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=out) as packer:
            assert packer.stdin
            kind.write(copies, packer.stdin)
    return path


def check(name: str, source: str, folder: Path) -> None:
    kind = KINDS[name]()
    copy_bytes = write_trace(kind, range(1), folder / "first").stat().st_size
    copies = max(round(TRACE_BYTES / copy_bytes), 1)
    last = write_trace(kind, range(copies - 1, copies), folder / "last")
    whole = write_trace(kind, range(copies), folder / SOURCES[source])
    jobs = {
        "top": ["top", "--json"],
        "show": ["show", "--json"],
        "convert --time": slicing(kind, copies - 1),
    }
    rows, shown = ask("top", "-q", last)["rows"], ask("show", "-q", last)
    cut = timed(subprocess.check_output([HOTLAP, *slicing(kind, 0), "-q", last], text=True))
    floor_s = run_once(["wc", "-l", whole]).seconds if source == "file" else None
    title = f"{copies * copy_bytes / MB:.0f} MB of {name} from a {source}, under {CAP_MB} MB"
    print(f"\n{title}: {copies * shown['spans']:,} spans\n")
    print("| command | s | processor s | peak MB |\n|---|--:|--:|--:|")
    for job, words in jobs.items():
        result, output, notes = capped(words, whole)
        if job == "top":
            check_rows(json.loads(output)["rows"], rows, copies, notes)
        elif job == "show":
            check_rows(json.loads(output)["top_spans"], rows, copies, notes)
            check_sums(json.loads(output), shown, copies)
        elif not cut or timed(output) != cut:
            sys.exit("the slice is not that of the last copy alone")
        figures = f"{result.seconds:.1f} | {result.cpu_seconds:.1f} | {result.peak_mb:.0f}"
        print(f"| {job} | {figures} |", flush=True)
        add_row(f"{job}: {title}", result.seconds, None, floor_s, result.peak_mb)


def main(*words: str) -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    for name in [word for word in words if word not in SOURCES] or list(KINDS):
        for source in [word for word in words if word in SOURCES] or list(SOURCES):
            with tempfile.TemporaryDirectory(dir=WORK) as folder:
                check(name, source, Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
