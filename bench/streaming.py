"""Peak memory of the readers that stream JSON and text, on large files: streaming.py [MEGABYTES]

Each file repeats a record as its tool writes it. Memory should follow what is kept: nothing for a
sample of a profile, and one span or measurement for a record of a trace or of benchmark results."""

import json
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from harness import HOTLAP, MB, cached, run_once, size_of
from summary import add_row

MANY = "\0"  # Stands in a document for the part that is repeated.
Text = Iterator[str]


def repeated(record: Callable[[int], str], size: int, separator: str = "") -> Text:
    count = 0
    while size > 0:
        text = (separator if count else "") + record(count)
        yield text
        size -= len(text)
        count += 1


def document(outline: Any, record: Callable[[int], str], size: int) -> Text:
    before, after = json.dumps(outline).split(json.dumps(MANY))
    yield before
    yield from repeated(record, size, ",")
    yield after


def gecko(size: int) -> Text:
    stacks = [[i // 3 - 1 if i > 2 else None, i % 500] for i in range(5000)]
    thread = {
        "samples": {"schema": {"stack": 0, "time": 1, "threadCPUDelta": 3}, "data": [MANY]},
        "stackTable": {"schema": {"prefix": 0, "frame": 1}, "data": stacks},
        "frameTable": {"schema": {"location": 0}, "data": [[i] for i in range(500)]},
        "stringTable": [f"f{i}" for i in range(500)],
    }
    outline = {"meta": {"interval": 1, "stackwalk": 1}, "threads": [thread]}
    return document(outline, lambda i: f"[{i * 7 % 5000},{i}.123456,0,990]", size)


def heapprofile(size: int) -> Text:
    def node(number: int, children: list[Any]) -> Any:
        frame = {"functionName": f"f{number}", "url": "file:///app.js", "lineNumber": number}
        return {"callFrame": frame, "selfSize": 4096, "id": number, "children": children}

    outline = {"head": node(0, [node(i, []) for i in range(1, 5000)]), "samples": [MANY]}
    return document(outline, lambda i: f'{{"size":64,"nodeId":{i % 5000},"ordinal":{i}}}', size)


def otlp(size: int) -> Text:
    attributes = json.dumps([{"key": f"http.{i}", "value": {"intValue": "200"}} for i in range(8)])

    def span(i: int) -> str:
        request, step = divmod(i, 10)
        start = 1_700_000_000 * 10**9 + request * 10**6 + step * 1000
        return (
            f'{{"traceId":"{request + 1:032x}","spanId":"{step + 1:016x}",'
            f'"parentSpanId":"{min(step, 1):016x}","name":"step {step}",'
            f'"startTimeUnixNano":"{start}","endTimeUnixNano":"{start + (900 if step else 10**5)}",'
            f'"attributes":{attributes}}}'
        )

    return document({"resourceSpans": [{"scopeSpans": [{"spans": [MANY]}]}]}, span, size)


def capframex(size: int) -> Text:
    times = "TimeInSeconds MsBetweenPresents MsInPresentAPI MsBetweenDisplayChange"
    times += " MsUntilRenderComplete MsUntilDisplayed QPCTime CpuActive GpuActive"
    data: dict[str, Any] = {name: [16.6123456789] * 10_000 for name in times.split()}
    data |= {name: [1] * 10_000 for name in ("PresentMode", "AllowsTearing", "SyncInterval")}
    run = json.dumps({"CaptureData": data | {"Dropped": [False] * 10_000}})
    return document({"Runs": [MANY]}, lambda _: run, size)


def unreal(size: int) -> Text:
    """The last header has a column that the first lacks."""
    header = "EVENTS,FrameTime,GameThreadTime," + ",".join(f"Stat{i}" for i in range(200))
    yield header + "\n"
    yield from repeated(lambda _: ",16.6123,9.1234" + ",0.1234" * 200 + ",8.1234\n", size)
    yield header + ",GPUTime\n[HasHeaderRowAtEnd],1\n"


def system_trace(size: int) -> Text:
    def event(us: int, mark: str) -> str:
        return f"  RenderThread-312 (300) [001] ...1 {us / 1e6:.6f}: tracing_mark_write: {mark}\\n"

    yield '{"traceEvents": [], "systemTraceEvents": "'
    yield from repeated(lambda i: event(9 * i, "B|300|Draw") + event(9 * i + 5, "E|300"), size)
    yield '"}'


def benchmarkdotnet(size: int) -> Text:
    stages = ["Pilot"] * 16 + ["Warmup"] * 14 + ["Actual"] * 30 + ["Result"] * 15
    steps = [{"IterationStage": stage, "LaunchIndex": 1, "Nanoseconds": 5e8} for stage in stages]
    rest = {"Statistics": {"OriginalValues": [24.4] * 15, "N": 15}, "Measurements": steps}
    text = json.dumps(rest, indent=3)[1:]
    outline = {"HostEnvironmentInfo": {}, "Benchmarks": [MANY]}
    return document(outline, lambda i: f'{{"FullName":"Bake{i}",{text}', size)


def pyperf(size: int) -> Text:
    facts = "cpu_freq cpu_temp date duration load_avg_1min mem_max_rss runnable_threads uptime"
    metadata = dict.fromkeys(facts.split(), "2024-01-01 12:00:00.000000")
    run = json.dumps({"metadata": metadata, "values": [0.0123456789] * 3, "warmups": [[8, 0.01]]})
    outline = {"benchmarks": [{"runs": [MANY]}], "metadata": {"name": "bake"}, "version": "1.0"}
    return document(outline, lambda _: run, size)


def libtest(size: int) -> Text:
    """With --nocapture, between what the benchmarks print."""
    prints = "a line that the benchmark printed\n" * 1000
    return repeated(lambda i: f"test bake{i} ... bench: 9,100 ns/iter (+/- 300)\n{prints}", size)


def write(make: Callable[[int], Text], size: int, path: Path) -> None:
    with path.open("w") as out:
        out.writelines(make(size))


def main(megabytes: int = 100) -> None:
    print("| file | size | command | seconds | peak memory |\n|---|--:|---|--:|--:|")
    jobs = [(make, "top") for make in (gecko, heapprofile, otlp, capframex, unreal, system_trace)]
    for make, command in (*jobs, *((make, "show") for make in (benchmarkdotnet, pyperf, libtest))):
        name = make.__name__
        path = cached(f"{name}-{megabytes}", partial(write, make, megabytes * MB))
        done = run_once([HOTLAP, command, "--strict", path])
        print(
            f"| {name} | {size_of(path)} | {command} | {done.seconds:.2f} | {done.peak_mb:.0f} MB |"
        )
        add_row(f"{command}: {size_of(path)} of {name}", done.seconds, peak_mb=done.peak_mb)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
