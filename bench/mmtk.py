"""`convert` of an MMTk log against MMTk's visualize.py, with and without a handler."""

import gzip
import json
import os
import sys
from collections import Counter
from pathlib import Path

from harness import (
    HOTLAP,
    WORK,
    Command,
    at_least,
    at_most,
    cached,
    generated,
    race,
    size_of,
)

HANDLER = """
def enrich_meta_extra(processor, name, tid, ts, gc, packet, fields):
    if name == "code_roots" and packet is not None:
        young, old = int(fields[0]), int(fields[1])
        packet["args"] |= {"young": young, "old": old, "total": young + old}
"""


def add_binding_records(log: Path, out: Path) -> None:
    """Makes every tenth record a binding's. Each goes to another packet, which costs most."""
    added = 0
    with log.open() as lines, out.open("w") as file:
        for number, line in enumerate(lines):
            file.write(line)
            if line.startswith("WORK,B,") and added * 9 < number:
                tid, ts = line.split(",")[2:4]
                file.write(f"code_roots,meta,{tid},{ts},{number % 997},{added % 101}\n")
                added += 1


def events_of(path: Path) -> Counter[int]:
    events = json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
    return Counter(hash(repr({**event, "ts": float(event["ts"])})) for event in events)


def compare(what: str, log: Path, flags: list[str | Path], target: float) -> None:
    output = WORK / "mmtk.json.gz"
    commands: dict[str, Command] = {
        "wc -l": ["wc", "-l", log],
        "hotlap convert": [HOTLAP, "convert", *flags, log, "-o", output],
    }
    if script := os.environ.get("HOTLAP_BENCH_VISUALIZE"):
        commands["visualize.py"] = [sys.executable, script, *flags, log]
    title = f"convert: {size_of(log)} of MMTk log, {what}"
    results = race(title, commands, rounds=5, once=["visualize.py"])
    if not script:
        print("SKIPPED visualize.py: set HOTLAP_BENCH_VISUALIZE to mmtk-core's, of July 2024")
        return
    ours, theirs = results["hotlap convert"], results["visualize.py"]
    if events_of(output) != events_of(log.with_name(f"{log.name}.json.gz")):
        sys.exit("the two outputs do not hold the same events")
    at_least("speed", theirs.seconds / ours.seconds, target)
    if not flags:
        at_most("memory", ours.peak_mb / theirs.peak_mb, 0.25)


def growth(small: Path, large: Path) -> None:
    output = WORK / "mmtk.json.gz"
    results = race(
        "convert: growth",
        {
            size: [HOTLAP, "convert", log, "-o", output]
            for size, log in (("100 MB", small), ("1 GB", large))
        },
        rounds=3,
    )
    at_most("time", results["1 GB"].seconds / results["100 MB"].seconds, 11)
    at_most("memory", results["1 GB"].peak_mb / results["100 MB"].peak_mb, 11)


def main() -> None:
    log = generated("mmtk_log.py", 100)
    compare("no handler", log, [], 30)
    handler = WORK / "mmtk_handler.py"
    handler.write_text(HANDLER)
    extended = cached("mmtk-binding", lambda out: add_binding_records(log, out))
    compare("a tenth of its records for a handler", extended, ["-x", handler], 5)
    growth(log, generated("mmtk_log.py", 1000))
