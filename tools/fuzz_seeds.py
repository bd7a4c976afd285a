"""The inputs that fuzz.py starts from."""

import gzip
import json
import os
import re
import sqlite3
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HOTLAP = Path(os.environ.get("HOTLAP", ROOT / "build" / "hotlap"))
PGO_COMMANDS = ["pgo auto", "pgo chromium", "pgo show", "pgo train"]
SHORT, LONG = 6_000, 60_000


def unpacked(path: Path) -> bytes:
    data = path.read_bytes()
    if data.startswith(b"\x28\xb5\x2f\xfd"):
        return subprocess.run(["zstd", "-dc"], input=data, capture_output=True).stdout
    if data.startswith(b"\x1f\x8b"):  # The tool, since it keeps the start of a damaged file.
        return subprocess.run(["gzip", "-dc"], input=data, capture_output=True).stdout
    return data


def samples() -> Iterator[Path]:
    corpus = os.environ.get("HOTLAP_CORPUS")
    for folder in (ROOT / "tests" / "data", ROOT / "examples", *([Path(corpus)] if corpus else [])):
        yield from (path for path in sorted(folder.rglob("*")) if path.is_file())


def converted(folder: Path) -> Iterator[Path]:
    """Perfetto traces, of which there are no other samples."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, path in enumerate(p for p in samples() if p.stat().st_size < SHORT):
        out = folder / f"{number}.pftrace"
        if not subprocess.run([HOTLAP, "convert", path, "-o", out], capture_output=True).returncode:
            yield out


# The short kallsyms spares each input the reading of the kernel's.
RECIPES = """
mkdir -p proc && echo ffffffff81000000 T _text >proc/kallsyms
perf record -q -F 2000 -g -o plain.data -- true
perf record -q -F 2000 -z --call-graph dwarf,256 -e cpu-clock -e page-faults -o packed.data -- true
perf record -q -F 2000 -g -o - -- true >pipe.data
"$1" record --heap --heap-interval 100 -o heap.pprof -- sh -c 'a=$(echo b)'
llvm-profdata-19 merge "$0/app.proftext" -o app.profdata
gcc -fprofile-generate "$0/app.c" -o app && echo a 9 >input && ./app input
"""


def recorded(folder: Path) -> list[Path]:
    """perf.data files, a heap recording and compilers' profiles, as far as the tools are here."""
    folder.mkdir(parents=True, exist_ok=True)
    command = ["sh", "-c", RECIPES, str(ROOT / "tests/data/pgo"), str(HOTLAP.resolve())]
    subprocess.run(command, cwd=folder, capture_output=True)
    return sorted(path for path in folder.iterdir() if path.is_file())


def pieces(data: bytes, longest: int) -> list[bytes]:
    """The whole if it is short, else its start, and its start joined to its end."""
    if len(data) <= longest:
        return [data]
    return [data[:longest], data[: longest // 2] + data[-longest // 2 :]]


def v8_events(trace: bytes) -> list[bytes]:
    """V8's samples alone, which would otherwise lie beyond the longest input."""
    whole = json.loads(trace)
    events = whole if isinstance(whole, list) else whole["traceEvents"]
    events = [one for one in events if one.get("name", "").startswith("Profile")]
    return [
        json.dumps(events[:count]).encode()[:SHORT].ljust(SHORT - more)
        for count in (2, 4)
        for more in range(8)
    ]


def python_memory() -> bytes:
    """A thread of CPython 3.13 at address 8, with one frame, its code, a name and a line table."""
    shim, frame, code, text, table = 128, 256, 384, 640, 768
    words = {8 + 72: frame, frame: code, frame + 8: shim, frame + 56: code + 200, shim + 70: 3}
    words |= {code + 16: 4, code + 112: text, code + 128: text, code + 136: table}
    words |= {text + 16: 1, text + 32: 0x64, text + 40: ord("f"), table + 16: 2, table + 32: 0x2E8}
    memory = bytearray(1024)
    for address, word in words.items():
        memory[address : address + 8] = word.to_bytes(8, "little")
    return bytes(memory)


def command_lines() -> list[bytes]:
    """Every example and flag in the help, a word on each line."""
    lines = []
    listing = subprocess.check_output([HOTLAP, "--help"], text=True)
    for name in (*re.findall(r"^  ([a-z]+)  ", listing, re.MULTILINE), *PGO_COMMANDS):
        shown = subprocess.run([HOTLAP, *name.split(), "--help"], capture_output=True, text=True)
        for example in re.findall(rf"^  hotlap {name} (.*[^\\])$", shown.stdout, re.MULTILINE):
            lines.append([name, *example.split()])
        for flag in sorted(set(re.findall(r"--[a-z-]+", shown.stdout))):
            lines += [[name, flag, value] for value in ("2", "1.5s")]
    return ["\n".join(words).encode() for words in lines]


def few_rows(database: bytes) -> bytes:
    """An Nsight export, cut down to the first rows of the tables that hotlap reads."""
    sources = "".join(path.read_text() for path in (ROOT / "src" / "read").glob("nsys*.c"))
    with tempfile.NamedTemporaryFile() as file, closing(sqlite3.connect(file.name)) as db:
        Path(file.name).write_bytes(database)
        script = "UPDATE StringIds SET value = substr(value, 1, 9);"
        try:
            for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
                first = f"SELECT rowid FROM {name} LIMIT {300 if name == 'StringIds' else 12}"
                kept = f"DELETE FROM {name} WHERE rowid NOT IN ({first});"
                script += kept if name in sources else f"DROP TABLE {name};"
            db.executescript(f"{script} PRAGMA page_size = 512; VACUUM")
        except sqlite3.Error:
            return database  # One that a test damaged.
        return Path(file.name).read_bytes()


# In what stands for other programs' output and for small files, form feeds divide the pieces.
NAMES = b"p.json\n# a note\n tmp \r\n-\nelf/c\n"
LISTS = [NAMES, gzip.compress(NAMES), NAMES.decode().encode("utf-16"), b"elf\0p.json\0.\0"]
CONFIG = b"\nMaxArraySize = 2\nSchedulerParameters = max_array_tasks=9\f"
JOBS = b"7|0|RUNNING|0|n1|None|\n7|1|PENDING|0||Resources|\n\f"
ENDS = b"7|0|FAILED|256|n1|None|\n7|1|COMPLETED|0|n2|None|\n8|0|FAILED|9|n1|None|\n\f"
SLURM_REPLIES = [CONFIG + b"\f7;cluster\n\f8\n\f" + JOBS * 2 + b"!\f" + ENDS * 2, CONFIG + JOBS * 2]
COUNTS = b"".join(b"hotlap: ops %d\n" % n**2 for n in range(60))
REPORTS = [b"hotlap: first\nother\n" + COUNTS + b"hotlap: check ab", b"hotlap:" + b"x" * 4090]
TIMES = b"cpu  1 2 3 4 5 6 7 8 0 0\n\f"
SMALL_FILES = [
    b"1000-2000 r-xp 0100 08:01 42  /app (deleted)\n3000-4000 r-xp 0 0:0 0\n\fmain\n\fTgid:\t7",
    TIMES * 2 + b"7 8 \f\f7 (a) b) S" + b" 12" * 30,
    b'2it failed\f0a note\x001a warning\0\f{"wl": "w", "ok": true, "recipe": "00ff"}\n',
    b"CMAKE_C_COMPILER:FILEPATH=cc\nCMAKE_HOME_DIRECTORY:INTERNAL=/app\nA:BOOL=ON\n",
    b'\f[options]\nlto = true\n\f[{"command": "ccache cc -c a.c"}]',
    b"c1a/usr/bin/cc\nl0-/usr/bin/c++\nr1-rustc\n",
]
JIT_LOGS = [
    b"code-creation,JS,10,5,0x1000,9,f\\xc3 /a\\u00e9.js:1:2,0x90,~\nsfi-move,0x90,0xa0\n"
    b"code-creation,JS,13,7,0x2000,99, file:///a.js:1:2,0xb0,*\n"
    b"code-source-info,0x2000,1,1,9,C0O1C4O3I1,F0O2FO3I0,S0xa0\ncode-creation,RegExp,3,8,0x3,4,a\n",
    struct.pack("<IIq", 67, 2, 1)
    + b"La/B;\0B.java\0"
    + struct.pack("<QQQI2sIHH", 1, 2, 3, 9, b"m", 1, 0, 7)
    + struct.pack("<IIqQIQIIQiQi", 68, 3, 2, 4096, 99, 1, 99, 2, 1, 0, 1, -1)
    + struct.pack("<IIqQI4s", 32, 1, 3, 8192, 9, b"a(b"),
]
HANDLER_REPLIES = [
    b'[[1,"Named"]]\n[[2],[1,"B","a",7,1500,{"k":[1,{"x":"y"}]}]]\n'
    b'[[-1,"X","b","main",1200,{},"gc",0,50,{"s":"t"}],[0,null,null,null,null,{}]]\n'
]
