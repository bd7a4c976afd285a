"""Traces of any size for the suite `beyond-memory`. Each repeats one small trace with later times.
A copy's number goes in front of each time's digits, so writing one takes only a `join`."""

import json
import random
import re
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any

from harness import HOTLAP, ROOT, generated

Writer = Callable[[range, IO[bytes]], None]


@dataclass(frozen=True)
class Kind:
    write: Writer
    period_ns: int  # From the start of one copy to that of the next.
    slice_ns: tuple[int, int] = (500_000_000, 600_000_000)  # A part of a copy that has events.


def trace_json() -> Kind:
    """The generator's times have ten digits of microseconds."""
    text = generated("trace_json.py", 100).read_bytes()
    start, end = text.index(b"[") + 1, text.rindex(b"]")
    pieces = text[start:end].split(b'"ts":')

    def write(copies: range, out: IO[bytes]) -> None:
        for copy in copies:
            out.write(text[:start] if copy == copies[0] else b",")
            out.write((b'"ts":%d' % (100 + copy)).join(pieces))
        out.write(text[end:])

    return Kind(write, 10**13)


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number: int, content: int | bytes) -> bytes:
    if isinstance(content, int):
        return varint(number << 3) + varint(content)
    return varint(number << 3 | 2) + varint(len(content)) + content


def perfetto() -> Kind:
    """Each copy's first packet clears its sequence. A descriptor after that moves its times, with
    the note that io/perfetto_tags.h calls `shift`."""
    source = generated("trace_json.py", 100)
    packets = subprocess.check_output([HOTLAP, "convert", source, "--to", "perfetto"])
    first_end = 2 + packets[1]

    def write(copies: range, out: IO[bytes]) -> None:
        for copy in copies:
            note = field(14, b'hotlap {"shift":%d}' % (-copy * 10**13))
            out.write(packets[:first_end])
            out.write(field(1, field(10, 1) + field(60, field(1, 1) + note)))
            out.write(packets[first_end:])

    return Kind(write, 10**13)


def python_calls(events: list[Any]) -> Iterator[Any]:
    """What `with_stack=True` adds: calls around the outermost operators, and calls that cross the
    edges of each annotation."""

    def call(name: str, beside: Any, start_us: float, length_us: float) -> Any:
        place = {"pid": beside["pid"], "tid": beside["tid"], "ts": start_us, "dur": length_us}
        args = {"Python parent id": 1, "Python id": 2, "Ev Idx": 3}
        return {"ph": "X", "cat": "python_function", "name": name, **place, "args": args}

    busy_to = 0.0
    for event in sorted(events, key=lambda event: event["ts"]):
        if event["cat"] == "user_annotation":
            for name, edge in (("enter", event["ts"]), ("exit", event["ts"] + event["dur"])):
                name = f"torch/autograd/profiler.py(800): __{name}__"
                yield call(name, event, edge - 0.01, 0.02)
        elif event["cat"] == "cpu_op" and event["tid"] == event["pid"] and event["ts"] > busy_to:
            busy_to = event["ts"] + event["dur"]
            for depth, name in enumerate(("<built-in method apply>", "model.py(40): forward"), 1):
                yield call(name, event, event["ts"] - depth / 1000, event["dur"] + depth / 500)


def pytorch() -> Kind:
    """The example's ten training steps on a GPU, with Python calls. As in the profiler's own files,
    all operators come first, then all Python calls, and then the rest."""
    example = ROOT / "examples" / "training-steps.json.zst"
    everything = json.loads(subprocess.check_output(["zstd", "-dc", example]))["traceEvents"]
    events = [it for it in everything if it["ph"] in "Xsf" and it["cat"] != "Trace"]
    first = min(it["ts"] for it in events)
    parts: list[list[str]] = [[], [], []]
    for event in [*events, *python_calls(events)]:
        part = {"cpu_op": 0, "fwdbwd": 0, "user_annotation": 0, "python_function": 1}
        text = json.dumps(event | {"ts": f"{event['ts'] - first + 1:010.3f}"})
        text = re.sub(r'"ts": "([\d.]+)"', '"ts": \1\\1', text)
        text = re.sub(
            r'("id": |"correlation": |"External id": |Step#)(\d+)',
            lambda found: f"{found[1]}\1{int(found[2]):06}",
            text,
        )
        parts[part.get(event["cat"], 2)].append(text)
    templates = [",\n".join(part).encode().split(b"\1") for part in parts]

    def write(copies: range, out: IO[bytes]) -> None:
        before = b'{"schemaVersion": 1, "distributedInfo": {"rank": 0}, "traceEvents": [\n'
        for pieces in templates:
            for copy in copies:
                out.write(before + (b"%d" % (1000 + copy)).join(pieces))
                before = b",\n"
        out.write(b"\n]}\n")

    return Kind(write, 10**9, (50_000_000, 60_000_000))


def mmtk() -> Kind:
    """The generator's times have fourteen digits of nanoseconds."""
    text = generated("mmtk_log.py", 20).read_bytes()
    start, end = text.index(b"\n") + 1, text.index(b"\n\n") + 1
    pieces = re.sub(rb"(?m)^(\w+,\w+,\d+,)", b"\\1\1", text[start:end]).split(b"\1")

    def write(copies: range, out: IO[bytes]) -> None:
        out.write(text[:start])
        for copy in copies:
            out.write((b"%d" % (100 + copy)).join(pieces))
        out.write(text[end:])

    return Kind(write, 10**14)


CPUS = 8
APP = 300
# A time in microseconds, a CPU, the thread that runs on it, and a marker or the next thread.
KernelEvent = tuple[int, int, int, str | int]


def kernel_events() -> list[KernelEvent]:
    """0.9 s in which five threads take turns on each CPU, and write atrace's markers."""
    rng = random.Random(1)
    events: list[KernelEvent] = []
    for cpu in range(CPUS):
        time = cpu
        while time < 900_000:
            tid = APP + 5 * cpu + rng.randrange(5)
            name, cookie = f"android.view.Stage{rng.randrange(50)}#perform", rng.randrange(999)
            markers = [f"B|{APP}|{name}", f"B|{APP}|{name} inner", f"E|{APP}", f"E|{APP}"]
            markers += rng.choice([[], [], [f"C|{APP}|queued buffers|{cookie}"]])
            if rng.random() < 0.1:
                markers = [f"S|{APP}|fetch{cpu}|{cookie}", *markers, f"F|{APP}|fetch{cpu}|{cookie}"]
            turn: list[tuple[int, str | int]] = [(0, tid), *((tid, it) for it in markers), (tid, 0)]
            for runner, what in turn:
                time += 1 + rng.randrange(100)
                events.append((time, cpu, runner, what))
    return sorted(events, key=lambda event: event[0])


def thread_name(tid: int) -> str:
    return f"worker-{tid}" if tid else "swapper"


def ftrace_text() -> Kind:
    lines = []
    for time, cpu, tid, what in kernel_events():
        if isinstance(what, int):
            old = f"prev_comm={thread_name(tid)} prev_pid={tid} prev_prio=120 prev_state=S"
            new = f"next_comm={thread_name(what)} next_pid={what} next_prio=120"
            details = f"sched_switch: {old} ==> {new}"
        else:
            details = f"tracing_mark_write: {what}"
        task = f"{thread_name(tid):>16}-{tid:<5} ({APP if tid else '-----':>5})"
        lines.append(f"{task} [{cpu:03}] d..2 \1.{time:06}: {details}\n")
    pieces = "".join(lines).encode().split(b"\1")

    def write(copies: range, out: IO[bytes]) -> None:
        out.write(b"# tracer: nop\n#\n")
        for copy in copies:
            out.write((b"%d" % (1000 + copy)).join(pieces))

    return Kind(write, 10**9)


def perfetto_ftrace() -> Kind:
    """A bundle has one CPU's events of 20 ms. The last three bytes of a time are the copy's."""
    stand_in = 2**21 - 1
    bundles: dict[tuple[int, int], list[bytes]] = {}
    for time, cpu, tid, what in kernel_events():
        if isinstance(what, int):
            values: list[int | bytes] = [thread_name(tid).encode(), tid, 120, 1]
            values += [thread_name(what).encode(), what, 120]
            content = field(4, b"".join(field(i, it) for i, it in enumerate(values, 1)))
        else:
            content = field(3, field(2, f"{what}\n".encode()))
        event = field(1, stand_in << 35 | 1000 * time) + field(2, tid) + content
        bundles.setdefault((time // 20_000, cpu), [field(1, cpu)]).append(field(2, event))
    packets = (field(1, field(1, b"".join(it)) + field(10, 1)) for it in bundles.values())
    pieces = b"".join(packets).split(varint(stand_in))

    def write(copies: range, out: IO[bytes]) -> None:
        for copy in copies:
            out.write(varint(2**14 + copy).join(pieces))

    return Kind(write, 2**35)


KINDS: dict[str, Callable[[], Kind]] = {
    "JSON": trace_json,
    "Perfetto": perfetto,
    "PyTorch": pytorch,
    "MMTk": mmtk,
    "ftrace": ftrace_text,
    "Perfetto-ftrace": perfetto_ftrace,
}
