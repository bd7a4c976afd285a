"""A program for an interpreter: indexes batches of made-up words, and writes a trace with a frame
for each.

    python3 words.py BATCHES CHECKSUM_BYTES TRACE

The second number sets the work of the checksum, and of no other stage."""

import binascii
import json
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

EVENTS: list[dict[str, object]] = []


@contextmanager
def span(name: str) -> Iterator[None]:
    start = time.monotonic_ns()
    yield
    length = time.monotonic_ns() - start
    EVENTS.append(dict(name=name, ph="X", pid=1, tid=1, ts=start / 1e3, dur=length / 1e3))


def main() -> None:
    data = bytes(int(sys.argv[2]))
    for batch in range(int(sys.argv[1])):
        with span("frame"):
            with span("make"):
                text = " ".join(f"w{(batch + i) * 2654435761 % 997:x}" for i in range(2000))
            with span("split"):
                words = re.findall(r"\w+", text)
            with span("count"):
                Counter(words)
            with span("sort"):
                words.sort()
            with span("checksum"):
                binascii.crc_hqx(data, 0)
    Path(sys.argv[3]).write_text(json.dumps(EVENTS))


if __name__ == "__main__":
    main()
