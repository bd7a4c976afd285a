"""Check that each folder of src/ includes only the layers below it, that only cli/ talks to the
terminal or exits, that processes, signals, /proc and folders are handled by their owners, and that
only readers and the writers of formats name a format. docs/internals/architecture.md explains
the layers."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

import format_names

MAY_INCLUDE = {
    "base": set(),
    "stats": {"base"},
    "io": {"base"},
    "exec": {"base", "io"},
    "symbol": {"base", "io"},
    "model": {"base"},
    "read": {"base", "io", "exec", "symbol", "model"},
    "analyze": {"base", "stats", "symbol", "model"},
    "write": {"base", "io", "model"},
    "present": {"base", "io", "model", "analyze", "write"},
}
for upper in ("measure", "pgo", "cli"):
    MAY_INCLUDE[upper] = set(MAY_INCLUDE)
MAY_INCLUDE["agent"] = set()  # It runs inside other programs, where the rest is not safe.

# Single headers besides. The JSON writer only appends to a buffer, so layers that touch no file
# may use it. A writer may take these results of analyses as data, but runs no analysis.
MAY_ALSO_INCLUDE = {
    "agent": {"symbol/python/stack.h", "symbol/python/threads.h"},
    "model": {"io/json_writer.h"},
    "read": {"agent/jit_protocol.h", "agent/protocol.h"},
    "measure": {"agent/loading.h", "agent/protocol.h"},
    "analyze": {"io/json_writer.h"},
    "write": {"analyze/profile/branches.h", "analyze/profile/view.h"},
}

INCLUDE = re.compile(r'#\s*include\s+"([^"]+)"')
TERMINAL = re.compile(r"(?<![\w.>])(?:(?:exit|printf|puts|putchar|perror)\(|std(?:out|err)\b[,)])")

# Each job, the file that does it (a .c and its .h), and what gives the job away elsewhere.
OWNERS = [
    ("start a process", "exec/child", r"\b(v?fork|posix_spawnp?|exec[lv]p?e?|popen|system)\("),
    ("handle signals", "io/signals", r"\b(signal|sigaction|sigprocmask|pthread_sigmask|raise)\("),
    ("spell out /proc", "io/proc", r'"/proc\b'),
    ("read a folder", "io/files", r"\b((fd)?opendir|scandir|n?ftw|fts_open)\("),
    ("write JSON by hand", "io/*", r"\bhl_escape_json"),
]


def may_include(layer: str, header: str) -> bool:
    if header in MAY_ALSO_INCLUDE.get(layer, ()):
        return True
    return header.split("/")[0] in MAY_INCLUDE[layer] | {layer}


def faults_in(path: Path, layer: str) -> Iterator[str]:
    for number, line in enumerate(path.read_text().splitlines(), 1):
        include = INCLUDE.match(line)
        if include and not may_include(layer, include[1]):
            yield f"{path}:{number}: {layer}/ may not include {include[1]}"
        if layer != "cli" and TERMINAL.search(line):
            yield f"{path}:{number}: only cli/ may print or exit"
        for job, owner, sign in OWNERS if layer != "agent" else ():
            if re.search(sign, line) and not path.with_suffix("").match(owner):
                yield f"{path}:{number}: only {owner}.c may {job}"


def faults(source: Path) -> Iterator[str]:
    for path in sorted(source.rglob("*.[ch]")):
        layer = path.relative_to(source).parts[0]
        if layer in MAY_INCLUDE:
            yield from faults_in(path, layer)
        else:
            yield f"{path}: not in a known layer"
    yield from format_names.faults(source)


if __name__ == "__main__":
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent / "src"
    sys.exit("\n".join(faults(root)) or 0)
