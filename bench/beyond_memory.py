"""`top`, `show` and `convert --time` on traces of 10 GB under a memory cap of 2 GB, from a file and
from a gzip pipe. Each repeats a smaller trace, so its figures follow from that one's."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from harness import HOTLAP, MB, WORK, Result, ask, cached, generated, run_once, size_of
from summary import add_row

SCALE = float(os.environ.get("HOTLAP_BENCH_SCALE", "1"))
CAP_MB = 2000
# The generator's times have ten digits of microseconds, and each copy puts three in front.
COPY_S = 10_000

Writer = Callable[[range, IO[bytes]], None]


def write_json(copies: range, out: IO[bytes]) -> None:
    text = generated("trace_json.py", 100).read_bytes()
    start, end = text.index(b"[") + 1, text.rindex(b"]")
    pieces = text[start:end].split(b'"ts":')
    for copy in copies:
        out.write(text[:start] if copy == copies[0] else b",")
        out.write((b'"ts":%d' % (100 + copy)).join(pieces))
    out.write(text[end:])


def write_perfetto(copies: range, out: IO[bytes]) -> None:
    """Each copy's first packet clears its sequence. A descriptor after that moves its times, with
    the note that io/perfetto_tags.h calls `shift`."""

    def field(tag: bytes, content: bytes) -> bytes:
        return tag + bytes([len(content)]) + content

    source = generated("trace_json.py", 100)
    packets = subprocess.check_output([HOTLAP, "convert", source, "--to", "perfetto"])
    first_end = 2 + packets[1]
    for copy in copies:
        note = field(b"\x72", b'hotlap {"shift":%d}' % (-copy * COPY_S * 10**9))
        out.write(packets[:first_end])
        out.write(field(b"\x0a", b"\x50\x01" + field(b"\xe2\x03", b"\x08\x01" + note)))
        out.write(packets[first_end:])


def repeated(name: str, write: Writer, copies: range) -> Path:
    def make(path: Path) -> None:
        with path.open("wb") as out:
            write(copies, out)

    return cached(name, make)


def packed(path: Path) -> Path:
    def make(out: Path) -> None:
        with out.open("wb") as file:
            packer = shutil.which("igzip") or "gzip"
            subprocess.run([packer, "-1", "-c", path], stdout=file, check=True)

    return cached(f"{path.name}.gz", make)


def capped(words: list[str], path: Path) -> tuple[Result, Any, str]:
    """The cap is on address space, which is stricter than one on resident memory."""
    output, notes = WORK / "capped.json", WORK / "capped.txt"
    command = shlex.join([str(HOTLAP), *words])
    reading = f"cat {path} | {command}" if path.suffix == ".gz" else f"{command} {path}"
    script = f"ulimit -v {CAP_MB * MB // 1024}; {reading} > {output} 2> {notes}"
    return run_once(["sh", "-c", script]), json.loads(output.read_text()), notes.read_text()


def check_rows(rows: list[Any], one_copy: list[Any], copies: int, notes: str) -> None:
    error = 0.002 if "estimates" in notes else 0
    for row, one in zip(rows, one_copy, strict=False):
        sums = all(abs(row[k] - copies * one[k]) < 0.001 for k in ("self", "total", "count"))
        near = all(abs(row[k] - one[k]) <= error * one[k] for k in ("p50", "p99"))
        if not (sums and near and (row["name"], row["max"]) == (one["name"], one["max"])):
            sys.exit(f"{row} is not {copies} times {one}")


def check(form: str, write: Writer, copies_in_10_gb: int) -> None:
    copies = max(round(copies_in_10_gb * SCALE), 1)
    last = repeated(f"copy-{copies}.{form.lower()}", write, range(copies - 1, copies))
    whole = repeated(f"copies-{copies}.{form.lower()}", write, range(copies))
    last_s = (copies - 1) * COPY_S
    jobs = {
        "top": ["top", "--json"],
        "show": ["show", "--json"],
        "convert --time": ["convert", "--to", "json", "--time", f"{last_s}.5s..{last_s}.6s"],
    }
    rows = ask("top", last)["rows"]
    cut = subprocess.check_output([HOTLAP, "convert", "--to", "json", "--time", ".5s...6s", last])
    floor_s = run_once(["wc", "-l", whole]).seconds
    print(f"\n{size_of(whole)} of {form} under {CAP_MB} MB; wc -l takes {floor_s:.2f} s\n")
    print("| command | from | s | peak MB |\n|---|---|--:|--:|")
    for job, words in jobs.items():
        for source, path in (("a file", whole), ("a gzip pipe", packed(whole))):
            result, answer, notes = capped(words, path)
            if "traceEvents" not in answer:
                check_rows(answer["rows" if job == "top" else "top_spans"], rows, copies, notes)
            elif timed(answer) != timed(json.loads(cut)):
                sys.exit("the slice is not that of the last copy alone")
            print(f"| {job} | {source} | {result.seconds:.2f} | {result.peak_mb:.0f} |", flush=True)
            title = f"{job}: {size_of(whole)} of {form} from {source}, under {CAP_MB} MB"
            add_row(title, result.seconds, None, floor_s, result.peak_mb)


def timed(trace: Any) -> list[Any]:
    return [event for event in trace["traceEvents"] if event["ph"] != "M"]


def main() -> None:
    check("JSON", write_json, 100)
    check("Perfetto", write_perfetto, 306)
