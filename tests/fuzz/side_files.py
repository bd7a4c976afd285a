"""side_files.py FOLDER: captures whose side files are links to the fuzzer's input, and seeds."""

import gzip
import json
import shutil
import struct
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "support"))
import perf_files as pf

CODE, KERNEL, STACK = 0x10000, 0xFFFFFFFF81000000, 0x7000
PGO = Path(__file__).parent.parent / "data" / "pgo"
LINKS = ["tmp/perf-7.map", "proc/kallsyms", "app", "p.syms.json", "app.profdata.workloads.json"]
LINKS += ["build/.calls", "build/.hotlap-pgo"]
LINKS += ["criterion/a/new/benchmark.json", "criterion/a/new/sample.json"]


def recording(path):
    """Samples all over the start of one mapping, each with a stack to unwind."""
    made = pf.Recording(fields=pf.USUAL | pf.REGISTERS | pf.STACK, registers=7 << 6)
    made.mmap(0, -1, KERNEL, 1 << 24, "[kernel.kallsyms]_text", KERNEL, pf.IN_KERNEL)
    made.mmap(1, 7, CODE, 0x2000, path)
    for offset in range(0, 0x1000, 0x58):
        stack = pf.words(CODE + offset + 9, STACK + 32, CODE + offset // 2, 0, 0, CODE + 0x800)
        user = pf.words(2, STACK + 8, STACK, CODE + offset, len(stack)) + stack
        made.sample(2 + offset, 7, [], kernel=[KERNEL + offset], user=user + pf.words(len(stack)))
    return made.as_file()


def firefox_profile():
    thread = {
        "name": "main",
        "stringArray": ["0x1a2b"],
        "resourceTable": {"lib": [0], "name": [0], "length": 1},
        "funcTable": {"name": [0], "resource": [0], "length": 1},
        "frameTable": {"func": [0], "address": [0x1A2B], "length": 1},
        "stackTable": {"frame": [0], "prefix": [None], "length": 1},
        "samples": {"stack": [0], "time": [0], "length": 1},
    }
    meta = {"preprocessedProfileVersion": 49, "interval": 1, "symbolicated": False}
    library = {"name": "app", "path": "/nowhere/app", "breakpadId": "AB" * 16 + "0"}
    return {"meta": meta, "libs": [library], "threads": [thread]}


def write_text_seeds(folder):
    saved = {"debug_id": "ab" * 16, "symbol_table": [{"symbol": 0}]}
    saved["known_addresses"] = [[0x1A2B, 0]]
    (folder / "symbols").write_text(json.dumps({"string_table": ["spin"], "data": [saved]}))
    (folder / "map").write_text("10000 400 old\n0x10400 400 JS:*f a.js:1\n10000 200 new\n")
    (folder / "kallsyms").write_text("ffffffff90000000 T _text\nffffffff90000400 t put\t[ext4]\n")
    names = {"full_id": "a", "directory_name": "a"}
    (folder / "criterion").write_text(json.dumps(names | {"iters": [1, 2], "times": [9, 17.5]}))
    shutil.copy(PGO / "app.proftext.workloads.json", folder)


def write_programs(folder):
    """One with DWARF, and one that has only the table of a stripped Go program."""
    small = "-Wl,-z,noseparate-code,-z,max-page-size=256,-z,norelro"
    subprocess.run(["gcc", "-O2", "-g1", small, PGO / "app.c", "-o", folder / "c"], check=True)
    table = b"\xf1\xff\xff\xff\0\0\1\x08" + pf.words(1, 0, 0x400, 72, 0, 0, 0, 80) + b"main.f\0\0"
    (folder / "table").write_bytes(table + struct.pack("<6I", 0, 16, 0x800, 0, 0, 0))
    added = f"--add-section=.gopclntab={folder / 'table'}"
    subprocess.run(["objcopy", "--strip-all", added, folder / "c", folder / "go"], check=True)
    (folder / "table").unlink()


def main(folder):
    shutil.rmtree(folder, ignore_errors=True)
    for name in ("tmp", "proc", "build", "criterion/a/new", "side-files", "elf"):
        (folder / name).mkdir(parents=True)
    for name in LINKS:
        (folder / name).symlink_to("/proc/self/fd/99")
    (folder / "jit.data").write_bytes(recording("//anon"))
    (folder / "app.data").write_bytes(recording("/app"))
    (folder / "p.json").write_text(json.dumps(firefox_profile()))
    workloads = "".join(f"[workload {name}]\ncommand = true\n" for name in "abc")
    (folder / "suite.ini").write_text(f"[suite]\nversion = 1\ncommit = abc\n{workloads}")
    log = gzip.decompress((PGO.parent / "mmtk-binding.log.gz").read_bytes())
    (folder / "gc.log").write_bytes(b"".join(log.splitlines(keepends=True)[:30]))
    merge = ["llvm-profdata-19", "merge", PGO / "app.proftext", "-o", folder / "app.profdata"]
    subprocess.run(merge, check=True)
    write_text_seeds(folder / "side-files")
    write_programs(folder / "elf")


main(Path(sys.argv[1]))
