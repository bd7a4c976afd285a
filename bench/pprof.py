"""Reading and merging pprof files, against `go tool pprof`."""

import gzip
import itertools
import random
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

from harness import (
    HOTLAP,
    ROOT,
    WORK,
    MissingInput,
    at_least,
    at_most,
    cached,
    race,
    run_once,
    size_of,
)

LINES = 4  # The places at which each function is sampled.
PERIOD_NS = 10_000_000

Stack = list[int]  # Location ids, innermost first.


def varint(number: int) -> bytes:
    out = bytearray()
    while number > 127:
        out.append(number & 127 | 128)
        number >>= 7
    return bytes([*out, number])


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


class Program:
    """The functions and stacks of a real recording of Go's compiler."""

    def __init__(self) -> None:
        command = [str(HOTLAP), "fold", str(ROOT / "examples" / "go-build.perf.zst")]
        ids: dict[bytes, int] = {}
        self.stacks: list[Stack] = []
        weights = []
        for line in subprocess.run(command, capture_output=True, check=True).stdout.splitlines():
            stack, weight = line.rsplit(b" ", 1)
            frames = reversed(stack.split(b";"))
            self.stacks.append([ids.setdefault(name, len(ids)) * LINES + 1 for name in frames])
            weights.append(int(weight))
        self.running_weights = list(itertools.accumulate(weights))
        self.names = list(ids)
        self.encoded_ids = [varint(i) for i in range(len(ids) * LINES + 1)]
        self.locations = [self.location(i) for i in range(len(ids) * LINES + 1)]

    @staticmethod
    def location(number: int) -> bytes:
        function, line = divmod(number + LINES - 1, LINES)
        where = field(4, field(1, function) + field(2, 10 + line))
        return field(4, field(1, number) + field(2, 1) + field(3, 0x400000 + 16 * number) + where)

    def draw(self, rng: random.Random, count: int, varied: int) -> Iterator[Stack]:
        """Stacks by their weight, with the innermost `varied` frames on any of their lines."""
        for stack in rng.choices(self.stacks, cum_weights=self.running_weights, k=count):
            yield [frame + rng.getrandbits(2) for frame in stack[:varied]] + stack[varied:]

    def encode(self, stacks: Iterable[Stack]) -> bytes:
        """As Go's runtime writes a CPU profile, with only the tables that its samples use."""
        strings = [b"", b"samples", b"count", b"cpu", b"nanoseconds", b"compile", b"main.go"]
        cpu = field(1, 3) + field(2, 4)
        parts = [field(1, field(1, 1) + field(2, 2)), field(1, cpu), field(11, cpu)]
        parts += [field(12, PERIOD_NS), field(3, field(1, 1) + field(5, 5) + field(7, 1))]
        values = field(2, varint(1) + varint(PERIOD_NS))
        used: set[int] = set()
        for stack in stacks:
            used.update(stack)
            parts.append(field(2, field(1, b"".join(self.encoded_ids[i] for i in stack)) + values))
        parts += [self.locations[i] for i in sorted(used)]
        for function in sorted({(i - 1) // LINES for i in used}):
            name = field(2, len(strings)) + field(3, len(strings))
            parts.append(field(5, field(1, function + 1) + name + field(4, 6)))
            strings.append(self.names[function])
        parts += [field(6, text) for text in strings]
        return gzip.compress(b"".join(parts), 1)


def peer() -> str:
    """The tool itself, so that the go command's own start is not counted."""
    if not shutil.which("go"):
        raise MissingInput("go is not installed")
    found = subprocess.run(["go", "tool", "-n", "pprof"], capture_output=True, check=True)
    return found.stdout.decode().strip()


def million(varied: int) -> Path:
    def make(out: Path) -> None:
        program = Program()
        out.write_bytes(program.encode(program.draw(random.Random(1), 1_000_000, varied)))

    return cached(f"million-{varied}.pb.gz", make)


def fleet() -> Path:
    def make(out: Path) -> None:
        program = Program()
        out.mkdir(exist_ok=True)
        for host in range(1000):
            stacks = program.draw(random.Random(host), 1000, varied=1)
            (out / f"host{host}.pb.gz").write_bytes(program.encode(stacks))

    return cached("fleet", make)


def top() -> None:
    jobs = [(1, "repeat", []), (8, "vary", []), (8, "vary, filtered", ["--focus", "ssa"])]
    for varied, what, words in jobs:
        path = million(varied)
        results = race(
            f"top: a million samples in {size_of(path)}, with stacks that {what}",
            {
                "wc -l": ["wc", "-l", path],
                "hotlap top": [HOTLAP, "top", *words, path],
                "pprof -top": [peer(), "-top", *words, path],
            },
            rounds=5,
            once=["pprof -top"],
        )
        _, ours, theirs = results.values()
        at_least("speed", theirs.seconds / ours.seconds, 10)
        at_most("memory", ours.peak_mb / theirs.peak_mb, 0.25)


def merge() -> None:
    files = sorted(fleet().iterdir())
    listing = WORK / "fleet-ten-times.txt"
    listing.write_text("".join(f"{path}\n" for path in files) * 10)
    to_pprof = ["--to", "pprof", "-o", "-"]
    results = race(
        "merge: 1,000 profiles of one program, with 1,000 samples each",
        {
            "wc -l": ["wc", "-l", *files],
            "hotlap convert": [HOTLAP, "convert", fleet(), *to_pprof],
            "pprof -proto": [peer(), "-proto", "-symbolize=none", *files],
        },
        rounds=3,
        once=["pprof -proto"],
    )
    _, ours, theirs = results.values()
    tenfold = run_once([HOTLAP, "convert", f"@{listing}", *to_pprof])
    print(f"10,000 files: {tenfold.seconds:.3f} s, {tenfold.peak_mb:.0f} MB")
    at_least("speed", theirs.seconds / ours.seconds, 10)
    at_most("memory for ten times the files", tenfold.peak_mb / ours.peak_mb, 1.25)


def main() -> None:
    top()
    merge()
