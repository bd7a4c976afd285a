"""Keeps small objects and large ones, and prints what tracemalloc makes of them if asked."""

import sys


def small() -> tuple[object, ...] | None:
    head = None
    for _ in range(20_000):
        head = (head, bytes(100))
    return head


def large() -> bytes:
    return bytes(5_000_000)


def main() -> object:
    return small(), large()


if sys.argv[1:]:
    import tracemalloc

    tracemalloc.start()
    kept = main()
    print(tracemalloc.get_traced_memory()[0])
else:
    kept = main()
