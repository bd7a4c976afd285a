"""Made-up samples, and their text as perf script prints them, field widths included."""

import random
from collections import Counter
from dataclasses import dataclass

THREADS = ["app", "Pool Worker 1", "io 2 [rd]: a/b", "#1 (sort)", "dd", "v1.5: 77", "kworker/0:1"]
SYMBOLS = [
    "main",
    "add",
    "(anonymous namespace)::mix",
    "Grid<double, 8>::operator()",
    "parser.(*Parser).push",
    "<[u8; 32] as Digest>::digest",
    "JS:*run /srv/app.js:10:4",
    "größe",
    *(f"step{n}" for n in range(12)),
]
ALL_FIELDS = ("comm", "pid", "tid", "cpu", "time", "period", "event", "symoff", "dso")


@dataclass
class Sample:
    comm: str
    tid: int
    time_us: int
    period: int
    stack: list  # Outermost first.
    event: str = "cycles:u"


def make_samples(seed, count=300):
    rng = random.Random(seed)
    samples = []
    stack = ["main"]
    for index in range(count):
        stack = stack[: rng.randint(1, len(stack))] + rng.choices(SYMBOLS, k=rng.randint(0, 3))
        thread = rng.randrange(len(THREADS))
        period = rng.choice([1, 4321, 2004008, 2**33])
        samples.append(
            Sample(THREADS[thread], 700 + thread, 5_000_000 + index * 1000, period, stack)
        )
    return samples


def header(sample, fields, with_chains):
    parts = {
        "comm": f"{sample.comm} " if with_chains else f"{sample.comm:>16} ",
        "tid": f"  700/{sample.tid:<5} " if "pid" in fields else f"{sample.tid:5} ",
        "cpu": "[001] ",
        "misc": "U     ",
        "time": f"{sample.time_us // 10**6:5}.{sample.time_us % 10**6:06}: ",
        "period": f"{sample.period:10} ",
        "event": f"{sample.event}: ",
        "addr": f"{0x7FFD1000:16x}",
    }
    return "".join(text for field, text in parts.items() if field in fields)


def frame(symbol, fields, rng):
    offset = rng.randrange(64)
    text = f"{0x401000 + offset:16x} {symbol}"
    text += f"+{offset:#x}" if "symoff" in fields else ""
    text += " (/opt/my app (v2)/bin)" if "dso" in fields else ""
    return text + ("\n  main.c:12" if "srcline" in fields else "")


def render(samples, fields=ALL_FIELDS, with_chains=True):
    rng = random.Random(0)
    trailer = " insn: f2 0f 58 c1" if "insn" in fields else ""
    records = []
    for sample in samples:
        text = header(sample, fields, with_chains)
        if with_chains:
            text += "\n" + "".join(f"\t{frame(s, fields, rng)}\n" for s in reversed(sample.stack))
        else:
            text += " " + frame(sample.stack[-1], fields, rng)
        records.append(text + trailer + "\n")
    return "".join(records)


def folded(samples, fields=ALL_FIELDS, with_chains=True):
    """What `fold --names full` should make of render()'s text."""
    stacks = Counter()
    for sample in samples:
        if "comm" in fields:
            root = [sample.comm]
        else:
            root = [f"thread {sample.tid}"] if "tid" in fields else []
        names = root + (sample.stack if with_chains else sample.stack[-1:])
        stack = ";".join(name.replace(";", ":") for name in names)
        stacks[stack] += sample.period if "period" in fields else 1
    return stacks
