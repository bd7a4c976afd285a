"""Threaded programs that trace themselves, for checking predictions.

    python threads.py pipeline|fork_join|lock '{"SPAN": FACTOR}' FOLDER

Compressing and hashing release Python's lock. Sleeping stands for a disk or a network. At most two
threads compute at once.
"""

import gzip
import hashlib
import itertools
import json
import queue
import random
import sys
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

STEPS = 40
TEXT = bytes(random.Random(1).choices(b"abcdefgh ", k=100_000))
events: list[dict[str, Any]] = []
flow_ids = itertools.count(1)
factors: dict[str, float] = {}


def now() -> float:
    return time.perf_counter_ns() / 1000


def emit(phase: str, name: str, **fields: Any) -> None:
    events.append({"ph": phase, "name": name, "pid": 1, "tid": threading.get_native_id(), **fields})


@contextmanager
def span(name: str) -> Iterator[None]:
    start = now()
    yield
    emit("X", name, ts=start, dur=now() - start)


class Channel:
    """A queue of tokens, with a flow from each put to its get."""

    def __init__(self, tokens: int = 0) -> None:
        self.queue: queue.SimpleQueue[int] = queue.SimpleQueue()
        for _ in range(tokens):
            self.queue.put(0)

    def put(self) -> None:
        with span("put"):
            flow = next(flow_ids)
            emit("s", "token", ts=now(), id=flow)
            self.queue.put(flow)

    def get(self) -> None:
        with span("get"):
            if flow := self.queue.get():
                emit("f", "token", ts=now(), id=flow, bp="e")


def compress(name: str, blocks: int) -> None:
    with span(name):
        for _ in range(round(blocks * factors.get(name, 1))):
            zlib.compress(TEXT, 4)


def digest(name: str, blocks: int) -> None:
    with span(name):
        for _ in range(round(blocks * factors.get(name, 1))):
            hashlib.sha3_256(TEXT).digest()


def sleep(name: str, seconds: float) -> None:
    with span(name):
        time.sleep(seconds * factors.get(name, 1))


def repeat(*actions: Callable[[], None], name: str = "turn") -> threading.Thread:
    def loop() -> None:
        for _ in range(STEPS):
            with span(name):
                for action in actions:
                    action()

    return threading.Thread(target=loop)


def pipeline() -> list[threading.Thread]:
    fetched, packed, room, more_room = Channel(), Channel(), Channel(3), Channel(3)
    return [
        repeat(lambda: sleep("fetch", 0.008), room.get, fetched.put),
        repeat(fetched.get, room.put, lambda: compress("compress", 8), more_room.get, packed.put),
        repeat(packed.get, more_room.put, lambda: sleep("store", 0.007), name="step"),
    ]


def fork_join() -> list[threading.Thread]:
    """Three fetches run side by side, so they are the largest span, and not the limit."""
    starts, ends = ([Channel() for _ in range(4)] for _ in range(2))
    jobs = [lambda: compress("compress", 8), *[lambda: sleep("fetch", 0.008)] * 3]
    workers = [
        repeat(go.get, job, end.put) for go, job, end in zip(starts, jobs, ends, strict=True)
    ]
    forks, joins = [it.put for it in starts], [it.get for it in ends]
    return [*workers, repeat(lambda: digest("prepare", 20), *forks, *joins, name="step")]


def lock() -> list[threading.Thread]:
    """Three threads take turns, in order, to commit what they have fetched."""
    turns = [Channel(1), Channel(), Channel()]
    return [
        repeat(
            lambda: sleep("fetch", 0.016),
            turns[i].get,
            lambda: compress("commit", 4),
            turns[(i + 1) % 3].put,
            name="step",
        )
        for i in range(3)
    ]


def main() -> None:
    program, change, folder = sys.argv[1:]
    factors.update(json.loads(change))
    threads = {"pipeline": pipeline, "fork_join": fork_join, "lock": lock}[program]()
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    trace = json.dumps({"traceEvents": events}).encode()
    Path(folder, "trace.json.gz").write_bytes(gzip.compress(trace))


if __name__ == "__main__":
    main()
