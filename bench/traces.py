"""`top` on Trace Event JSON, against programs that only parse the file."""

import gzip
import re
import shutil
import subprocess
import sys
from pathlib import Path

from harness import HOTLAP, MB, ROOT, Command, at_least, at_most, cached, generated, race, size_of

JSON_LOAD = "import json, sys; json.load(open(sys.argv[1], 'rb'))"


def simdjson() -> Path:
    source = Path(__file__).parent / "workloads" / "parse_json.cpp"

    def build(out: Path) -> None:
        subprocess.run(["c++", "-O2", "-DNDEBUG", source, "-lsimdjson", "-o", out], check=True)

    return cached("parse_json", build)


def enlarge_pytorch(out: Path) -> None:
    """The example trace, as PyTorch lays it out, repeated a second apart until it is 1 GB."""
    text = subprocess.check_output(["zstd", "-dc", ROOT / "examples" / "training-steps.json.zst"])
    start = text.index(b"[", text.index(b'"traceEvents"')) + 1
    end = text.rindex(b"]")
    pieces = re.split(rb'(?<="ts": )(\d+)', text[start:end].rstrip())
    times = [int(piece) for piece in pieces[1::2]]
    with out.open("wb") as file:
        file.write(text[:start])
        for copy in range(1000 * MB // (end - start) + 1):
            pieces[1::2] = [b"%d" % (time + copy * 10**6) for time in times]
            file.write((b"," if copy else b"") + b"".join(pieces))
        file.write(text[end:])


def rewrite(source: Path, out: Path, changes: dict[bytes, bytes]) -> None:
    with source.open("rb") as reading, out.open("wb") as writing:
        while chunk := reading.read(64 * MB) + reading.readline():
            for old, new in changes.items():
                chunk = chunk.replace(old, new)
            writing.write(chunk)


def pack(source: Path, out: Path) -> None:
    with source.open("rb") as reading, gzip.open(out, "wb", compresslevel=6) as writing:
        shutil.copyfileobj(reading, writing)


def against_parsers(what: str, path: Path, with_python: bool) -> None:
    commands: dict[str, Command] = {
        "wc -l": ["wc", "-l", path],
        "hotlap top": [HOTLAP, "top", path],
        "simdjson": [simdjson(), path],
    }
    if with_python:
        commands["json.load"] = [sys.executable, "-c", JSON_LOAD, path]
    results = race(f"top: {size_of(path)} of JSON, {what}", commands, rounds=3, once=["json.load"])
    ours = results["hotlap top"]
    at_least("against simdjson", results["simdjson"].seconds / ours.seconds, 3)
    if with_python:
        at_least("against json.load", results["json.load"].seconds / ours.seconds, 30)
    at_most("memory against the file's size", ours.peak_mb * MB / path.stat().st_size, 0.5)


def growth(small: Path, large: Path) -> None:
    sizes: dict[str, Command] = {"100 MB": [HOTLAP, "top", small], "1 GB": [HOTLAP, "top", large]}
    results = race("top: growth", sizes, rounds=5)
    at_most("time", results["1 GB"].seconds / results["100 MB"].seconds, 11)
    at_most("memory", results["1 GB"].peak_mb / results["100 MB"].peak_mb, 11)


def gzipped(path: Path) -> None:
    packed = cached("trace.json.gz", lambda out: pack(path, out))
    race(
        f"top: {size_of(path)} of JSON, gzipped",
        {"hotlap top": [HOTLAP, "top", packed], "gzip -t": ["gzip", "-t", packed]},
        rounds=5,
        once=["gzip -t"],
    )


def main() -> None:
    large = generated("trace_json.py", 1000)
    against_parsers("PyTorch's", cached("pytorch.json", enlarge_pytorch), with_python=True)
    one_line = cached("one-line.json", lambda out: rewrite(large, out, {b"\n": b""}))
    against_parsers("on one line", one_line, with_python=False)
    spread = {
        b'\n{"': b'\n  {\n    "',
        b',"': b',\n    "',
        b'":': b'": ',
        b"},\n  {": b"\n  },\n  {",
    }
    pretty = cached("pretty.json", lambda out: rewrite(large, out, spread))
    against_parsers("pretty-printed", pretty, with_python=False)
    growth(generated("trace_json.py", 100), large)
    gzipped(large)
