"""jobs.py SCENE [SECONDS]: spends known CPU times in known places. Tests find lines by the comments
at their ends."""

import sys
import time

SECONDS = float(sys.argv[2]) if len(sys.argv) > 2 else 0.1


def more(seconds=SECONDS):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        yield


def work(count):
    total = 0
    for i in range(count):  # loop
        total += i * i % 7  # sum
    return total


def spin(seconds=SECONDS):
    for _ in more(seconds):
        work(5000)


def heavy():
    return work(600)  # heavy calls


def light():
    return work(200)


def split():
    """The callers take turns far more often than samples are taken."""
    for _ in more():
        for _ in range(20):
            heavy()
            light()


def pack(data):
    import zlib

    return zlib.compress(data, 9)  # compress


def digest(data):
    import hashlib

    return hashlib.sha256(data).digest()


def native():
    data = bytes(range(256)) * 100
    for _ in more():
        pack(data)
        digest(data * 4)


def callback():
    import ctypes

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    def compare(a, b):
        spin()
        return 0

    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, compare)


def arrays():
    import numpy

    values = numpy.random.default_rng(1).random(50_000)
    for _ in more():
        numpy.sort(values)


def produce():
    for _ in more():
        yield work(5000)


def generator():
    return sum(produce())


async def leaf_task():
    import asyncio

    for _ in more():
        work(20_000)
        await asyncio.sleep(0)


async def outer_task():
    await leaf_task()


def coroutines():
    import asyncio

    asyncio.run(outer_task())


def descend(depth):
    return descend(depth - 1) if depth else spin()


def deep():
    sys.setrecursionlimit(5000)
    descend(1500)


def first_worker():
    spin()


def second_worker():
    spin()


def run_both(make):
    workers = [make(target=first_worker), make(target=second_worker)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def threads():
    import threading

    run_both(threading.Thread)


def fork():
    import multiprocessing

    run_both(multiprocessing.get_context("fork").Process)


def spawn():
    import multiprocessing

    run_both(multiprocessing.get_context("spawn").Process)


class Left:
    def run(self):
        spin()


class Right:
    def run(self):
        spin()


def größe_計算():
    spin()


def names():
    Left().run()
    Right().run()
    größe_計算()


def long_nap():
    time.sleep(0.03)  # long nap


def short_nap():
    time.sleep(0.01)


def naps():
    for _ in range(8):
        long_nap()
        short_nap()


def forever():
    print("started", flush=True)
    while True:
        split()


if __name__ == "__main__":
    for scene in sys.argv[1].split(","):
        globals()[scene]()
