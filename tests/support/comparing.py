"""Small captures for the tests of `diff`, and its answer with plain floats."""

import json
import os

from support import run


def diff(*words, **options):
    return json.loads(run("diff", *words, "--json", **options).stdout)


def flagged(document):
    return [row["name"] for row in document["rows"] if row["significant"]]


def dated(paths, seconds):
    """Makes the files look as if they were written at those times."""
    for path, second in zip(paths, seconds, strict=True):
        os.utime(path, (1e9 + second, 1e9 + second))
    return paths


def in_turns(base, new):
    """The operands for files whose dates say that they were taken in turns."""
    return *dated(base, range(0, 2 * len(base), 2)), "--vs", *dated(new, range(1, 2 * len(new), 2))


class Files:
    """Writes numbered files into a folder."""

    def __init__(self, folder):
        self.folder, self.count = folder, 0

    def text(self, text):
        self.count += 1
        path = self.folder / f"{self.count}.txt"
        path.write_text(text)
        return path

    def json(self, value):
        return self.text(json.dumps(value))

    def folded(self, stacks):
        return self.text("".join(f"{stack} {weight}\n" for stack, weight in stacks.items()))

    def perf(self, leaves, event="cpu-clock", period=250_000):
        """`leaves` gives the samples of each function that main calls."""
        record = f"app 7 1.0: {period} {event}:\n\t1 {{}}+0x1 (/app)\n\t2 main+0x2 (/app)\n\n"
        return self.text("".join(record.format(name) * count for name, count in leaves.items()))

    def hyperfine(self, commands):
        results = [{"command": name, "times": list(times)} for name, times in commands.items()]
        return self.json({"results": results})

    def spans(self, spans):
        """Lays (name, microseconds) end to end."""
        events, now = [], 0
        for name, length in spans:
            events.append({"ph": "X", "name": name, "pid": 1, "tid": 1, "ts": now, "dur": length})
            now += length
        return self.json({"traceEvents": events})

    def frames(self, frames):
        """Each frame is a list of (name, whole microseconds), inside a span called `frame`."""
        events, now = [], 0
        for spans in frames:
            whole = sum(length for _, length in spans)
            for name, length in [("frame", whole), *spans]:
                events.append(
                    {"ph": "X", "name": name, "pid": 1, "tid": 1, "ts": now, "dur": length}
                )
                now += 0 if name == "frame" else length
        return self.json({"traceEvents": events})
