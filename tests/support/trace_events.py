"""Made-up traces whose right answers are known from how they were made."""

import json
import random
from dataclasses import dataclass, field
from decimal import Decimal

NAMES = ["run", "parse", 'say "hi"', "naïve 東京 😀", "a;b", "},{", "lex", "emit"]


@dataclass
class Span:
    tid: int
    name: str
    cat: str
    start: int  # Nanoseconds.
    end: int
    args: dict
    stack: tuple
    paired: bool
    self_time: int = 0
    children: list = field(default_factory=list)


def make_value(rng, depth=0):
    """Any JSON value, with the strings and nesting that mislead a reader that guesses."""
    kind = rng.randrange(9 if depth < 3 else 6)
    if kind == 6:
        return [make_value(rng, depth + 1) for _ in range(rng.randrange(3))]
    if kind == 7:
        return {make_text(rng): make_value(rng, depth + 1) for _ in range(rng.randrange(3))}
    if kind == 8:
        return [{"name": "decoy", "ph": "X", "ts": 1, "dur": 1} for _ in range(3)]
    number = rng.choice([0, -1, 2**63 - 1, -(2**63), 2**64, rng.randrange(10**6)])
    real = rng.choice([0.5, -1.25e-7, 1e300, rng.random()])
    return [None, rng.random() < 0.5, number, real, make_text(rng), make_text(rng)][kind]


def make_text(rng):
    pieces = ["a", "key", '"', "\\", "/", "\n", "\0", "é", "😀", "{", "]", '},{"ph":"X"', " " * 20]
    return "".join(rng.choices(pieces, k=rng.randrange(5)))


def make_spans(seed, roots=30, origin=1712195495519689047):
    """Nested spans on three threads, in the order in which they start."""
    rng = random.Random(seed)
    spans = []

    def grow(tid, start, stack):
        name = rng.choice(NAMES)
        args = {"n": rng.randrange(3), "deep": {"v": make_value(rng)}}
        paired = tid == 1 or (tid == 2 and rng.random() < 0.5)
        span = Span(tid, name, rng.choice(["io", "cpu"]), start, 0, args, (*stack, name), paired)
        spans.append(span)
        time = start + rng.randint(1, 999)
        for _ in range(rng.randrange(4) if len(stack) < 4 else 0):
            span.children.append(grow(tid, time, span.stack))
            time = span.children[-1].end + rng.randint(1, 5000)
        span.end = time + 1
        span.self_time = span.end - start - sum(c.end - c.start for c in span.children)
        return span

    clocks = {1: origin, 2: origin + 7, 3: origin + 500}
    for _ in range(roots):
        tid = rng.choice(list(clocks))
        clocks[tid] = grow(tid, clocks[tid], ()).end + rng.randint(1, 9000)
    return spans


def us(ns):
    return Decimal(ns).scaleb(-3)


def events_of(spans):
    events = []
    for span in spans:
        head = {"name": span.name, "cat": span.cat, "pid": 9, "tid": span.tid, "ts": us(span.start)}
        if span.paired:
            events.append({**head, "ph": "B", "args": span.args})
            events.append({**head, "ph": "E", "ts": us(span.end), "args": {}})
        else:
            events.append({**head, "ph": "X", "dur": us(span.end - span.start), "args": span.args})
    return events


def dumps(document, **options):
    """json.dumps, with each Decimal as a bare number."""
    text = json.dumps(document, default=lambda number: f"@@{number}@@", **options)
    return text.replace('"@@', "").replace('@@"', "")


def loads(text):
    return json.loads(text, parse_float=Decimal)


def canonical(events):
    """Events in a form that can be compared whatever their order."""

    def plain(value):
        if isinstance(value, dict):
            return {key: plain(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [plain(inner) for inner in value]
        return f"{Decimal(value).normalize()}" if type(value) in (int, Decimal) else value

    parsed = loads(dumps(events))
    return sorted(json.dumps(plain({"args": {}, **event}), sort_keys=True) for event in parsed)
