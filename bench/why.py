"""The speed and memory of `why` against HolisticTraceAnalysis, on real steps repeated.

    python bench/why.py [MEGABYTES]

HOTLAP_HTA_PYTHON names a Python that has HolisticTraceAnalysis and pandas below 2.3.
"""

import itertools
import json
import os
import re
import subprocess
import sys
from pathlib import Path

from harness import HOTLAP, MB, ROOT, Command, at_least, at_most, cached, race, size_of

PEER = """
import sys
from hta.trace_analysis import TraceAnalysis
analysis = TraceAnalysis(trace_files={0: sys.argv[1]}, trace_dir="/")
steps = analysis.t.get_trace(0)["iteration"].max() - 2
graph, found = analysis.critical_path_analysis(0, "ProfilerStep", (0, int(steps)))
assert found
graph.get_critical_path_breakdown()
"""
ID_STRIDE = 1_000_000
NUMBERED_ARGS = ("correlation", "External id")


def repeat_steps(megabytes: int, out: Path) -> None:
    """The example's steps over and over, with fresh times, ids and step numbers."""
    example = ROOT / "examples" / "training-steps.json.zst"
    everything = json.loads(subprocess.check_output(["zstd", "-dc", example]))["traceEvents"]
    events = [it for it in everything if it["ph"] in "Xsf" and it["cat"] != "Trace"]
    first = min(it["ts"] for it in events)
    period = int(max(it["ts"] + it.get("dur", 0) for it in events) - first) + 10
    steps = sum(it["cat"] == "user_annotation" and "ProfilerStep#" in it["name"] for it in events)
    # Formatting one template is several times as fast as encoding every event again.
    lines, moving = [], []
    for event in events:
        holders = [(event, "ts", period), (event, "id", ID_STRIDE)]
        holders += [(event.get("args", {}), key, ID_STRIDE) for key in NUMBERED_ARGS]
        event["ts"] = round(event["ts"] - first + 1000, 3)
        for holder, key, stride in holders:
            if key in holder:
                moving.append((holder[key], stride))
                holder[key] = f"<{len(moving) - 1}{':.3f' if key == 'ts' else ''}>"
        if event["name"].startswith("ProfilerStep#"):
            moving.append((int(event["name"].split("#")[1]), steps))
            event["name"] = f"ProfilerStep#@{len(moving) - 1}@"
        lines.append(json.dumps(event).replace("{", "{{").replace("}", "}}"))
    template = re.sub(r'"<(\d+(?::\.3f)?)>"|@(\d+)@', r"{\1\2}", ",\n".join(lines))
    with out.open("w") as file:
        file.write('{"schemaVersion": 1, "distributedInfo": {"rank": 0}, "traceEvents": [\n')
        for turn in itertools.count():
            file.write(template.format(*(value + turn * stride for value, stride in moving)))
            if file.tell() >= megabytes * MB:
                break
            file.write(",\n")
        file.write("\n]}\n")


def steps_file(megabytes: int) -> Path:
    return cached(f"steps-{megabytes}.json", lambda out: repeat_steps(megabytes, out))


def main(megabytes: int = 200) -> None:
    small, large = steps_file(megabytes), steps_file(10 * megabytes)
    commands: dict[str, Command] = {"hotlap why": [HOTLAP, "why", small]}
    if python := os.environ.get("HOTLAP_HTA_PYTHON"):
        commands["HolisticTraceAnalysis"] = [python, "-c", PEER, small]
    results = race(f"why, {size_of(small)} of steps", commands, 3, once=["HolisticTraceAnalysis"])
    ours = results["hotlap why"]
    if peer := results.get("HolisticTraceAnalysis"):
        at_least("Speed against HolisticTraceAnalysis", peer.seconds / ours.seconds, 50)
        at_least("The same in processor time", peer.cpu_seconds / ours.cpu_seconds, 50)
        at_most("Memory against HolisticTraceAnalysis", ours.peak_mb / peer.peak_mb, 0.1)
    more = race(f"why, {size_of(large)} of steps", {"hotlap why": [HOTLAP, "why", large]}, 3)
    growth = large.stat().st_size / small.stat().st_size
    slower = more["hotlap why"].cpu_seconds / ours.cpu_seconds
    at_most("Processor time for each byte", slower / growth, 1.25)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
