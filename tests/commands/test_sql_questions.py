"""The worked questions of the SQL page, against answers calculated from the files' own text."""

import json
import math
import re
from collections import Counter, defaultdict
from decimal import Decimal
from functools import cache
from types import SimpleNamespace

import pytest
from support import EXAMPLES, ROOT, run, run_json, unpacked

TRACE = EXAMPLES / "training-steps.json.zst"
PROFILE = EXAMPLES / "go-build.perf.zst"
QUERIES = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/reference/sql.md").read_text(), re.S)
COPIES = ("gpu_memcpy", "gpu_memset")
GPU_WORK = ("kernel", *COPIES)


@cache
def spans():
    events = json.loads(unpacked(TRACE), parse_float=Decimal)["traceEvents"]
    found = [SimpleNamespace(**event) for event in events if event["ph"] == "X"]
    for span in found:
        span.ts, span.dur = int(span.ts * 1000), int(span.dur * 1000)
        span.end, span.self = span.ts + span.dur, span.dur
    found.sort(key=lambda span: (span.ts, -span.dur))
    stacks = defaultdict(list)
    for span in found:
        stack = stacks[span.pid, span.tid]
        while stack and stack[-1].end <= span.ts:
            stack.pop()
        span.holders = stack.copy()
        if stack:
            stack[-1].self -= span.dur
        stack.append(span)
    return found


def of(*categories):
    return [span for span in spans() if span.cat in categories]


def launches(*categories):
    """Pairs of a call and its GPU work, found by their arguments and not by the flows."""
    calls = {span.args["correlation"]: span for span in of("cuda_runtime", "cuda_driver")}
    return [(calls[work.args["correlation"]], work) for work in of(*categories)]


def grouped(pairs):
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups.items()


def largest(rows, key=lambda row: row[-1], count=5):
    return sorted(rows, key=lambda row: (-key(row), row[0]))[:count]


def rank(values, percent):
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


@cache
def samples():
    """Each sample's thread, period, and frames as (function, module), innermost first."""
    found = []
    for record in unpacked(PROFILE).decode().strip().split("\n\n"):
        header, *lines = record.split("\n")
        thread, period = re.match(
            r"(.*?) +[\d/]+ +(?:\[\d+\] +)?\d+\.\d+: +(\d+) ", header
        ).groups()
        frames = [re.match(r"\s+\w+ (.*?)(?:\+0x\w+)? \((.*)\)$", line).groups() for line in lines]
        found.append((thread, int(period), frames))
    return found


def operators():
    groups = grouped((span.name, span.self) for span in of("cpu_op"))
    return largest((name, len(times), sum(times)) for name, times in groups)


def tails():
    groups = grouped((span.name, span.dur) for span in of("kernel"))
    rows = [(name, rank(times, 50), rank(times, 99)) for name, times in groups]
    return largest(rows, key=lambda row: row[2] - row[1])


def steps():
    return [
        (step.name, step.dur, sum(k.dur for k in of("kernel") if step.ts <= k.ts < step.end))
        for step in of("user_annotation")
        if step.name.startswith("ProfilerStep#")
    ]


def waits():
    delays = [work.ts - call.ts for call, work in launches("kernel")]
    return [(len(delays), rank(delays, 50), max(delays))]


def launchers():
    groups = grouped((call.holders[-1].name, work.dur) for call, work in launches(*GPU_WORK))
    return largest((name, sum(times)) for name, times in groups)


def copies():
    rows = [
        (name, sum(span.args["bytes"] for span in group), sum(span.dur for span in group))
        for name, group in grouped((span.name, span) for span in of(*COPIES))
    ]
    return largest(rows, key=lambda row: row[1])


def idleness():
    first, *rest = of(*GPU_WORK)
    busy_to, gaps = first.end, []
    for work in rest:
        gaps.append((work.name, work.ts - busy_to))
        busy_to = max(busy_to, work.end)
    return largest(gaps)


def optimiser():
    times = Counter()
    for span in spans():
        around = [*span.holders, span]
        if any(s.cat == "user_annotation" and s.name.startswith("Optimizer.step") for s in around):
            times[span.name] += span.self
    return largest(times.items())


def kernel_shares():
    groups = grouped((thread, (period, frames[0][1])) for thread, period, frames in samples())
    rows = [
        (thread, sum(p for p, _ in group), sum(p for p, m in group if m == "[kernel.kallsyms]"))
        for thread, group in groups
    ]
    return largest(rows, key=lambda row: row[1], count=3)


def runtime_totals():
    totals = Counter()
    for _, period, frames in samples():
        totals.update({name: period for name, _ in frames if name.startswith("runtime.")})
    return largest(totals.items())


OF_TRACE = [operators, tails, steps, waits, launchers, copies, idleness, optimiser]
ANSWERS = [*OF_TRACE, kernel_shares, runtime_totals]


@pytest.mark.parametrize(
    ("query", "answer"), list(zip(QUERIES, ANSWERS, strict=True)), ids=range(1, 11)
)
def test_question(query, answer):
    done = run("sql", TRACE if answer in OF_TRACE else PROFILE, query, "--json", "--names", "full")
    rows = [tuple(row.values()) for row in json.loads(done.stdout)]
    assert rows and rows == answer()


def test_the_tables_agree_with_show():
    shown = run_json("show", TRACE)
    (row,) = run_json("sql", TRACE, "SELECT count(dur) AS n, sum(self_dur) AS ns FROM spans")
    assert row == {"n": len(spans()), "ns": shown["total"] * 1000}
    assert row["n"] == shown["spans"]
