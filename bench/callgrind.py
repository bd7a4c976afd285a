"""`top` of a callgrind file against callgrind_annotate. HOTLAP_BENCH_MB sets its size."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from harness import HOTLAP, MB, MissingInput, ask, at_least, cached, race, size_of

WORKLOAD = """
import ast, json, re, shlex, sys, zlib
text = open(shlex.__file__).read()
for _ in range(int(sys.argv[1])):
    tree = ast.dump(ast.parse(text))
    compile(text, "shlex", "exec")
    zlib.compress(json.dumps(sorted(re.findall(r"\\w+", tree))).encode())
"""


def record(path: Path, megabytes: int) -> None:
    """Python at work, by instruction and with the caches simulated. Parts make the file large."""
    flags = ["--dump-instr=yes", "--cache-sim=yes", "--combine-dumps=yes"]
    valgrind = ["valgrind", "-q", "--tool=callgrind", *flags, "--dump-every-bb=1000000"]
    rounds = 1
    while not path.exists() or path.stat().st_size < megabytes * MB:
        workload = [sys.executable, "-S", "-c", WORKLOAD, str(rounds)]
        subprocess.run([*valgrind, f"--callgrind-out-file={path}", *workload], check=True)
        rounds = 2 * rounds * megabytes * MB // path.stat().st_size  # The start is a fixed part.


def main() -> None:
    if not shutil.which("callgrind_annotate"):
        raise MissingInput("Valgrind is not installed")
    megabytes = int(os.environ.get("HOTLAP_BENCH_MB", "50"))
    path = cached(f"callgrind-{megabytes}.out", lambda out: record(out, megabytes))
    stated = sum(map(int, re.findall(rb"^totals: (\d+)", path.read_bytes(), re.M)))
    if ask("top", "-q", "--strict", path)["total"] != stated:
        sys.exit("the total is not that of the file")
    results = race(
        f"top: {size_of(path)} of callgrind, with 9 events",
        {
            "wc -l": ["wc", "-l", path],
            "hotlap top": [HOTLAP, "top", path],
            "callgrind_annotate": ["callgrind_annotate", "--auto=no", path],
        },
        rounds=5,
        once=["callgrind_annotate"],
    )
    at_least("speed", results["callgrind_annotate"].seconds / results["hotlap top"].seconds, 30)
