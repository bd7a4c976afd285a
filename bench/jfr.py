"""Reading Java Flight Recorder's files, against the JDK's `jfr print`: jfr.py [MEGABYTES]"""

import math
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import HOTLAP, MB, ROOT, MissingInput, at_least, cached, race, size_of

SECONDS = 5


def record(out: Path) -> None:
    """javac at work, sampled every millisecond, with an event for each new allocation buffer."""
    source = ROOT / "bench" / "workloads" / "Compile.java"
    settings = "jdk.ExecutionSample#period=1ms,jdk.ObjectAllocationInNewTLAB#enabled=true"
    recorder = f"-XX:StartFlightRecording=settings=profile,{settings},filename={out}"
    with tempfile.TemporaryDirectory() as classes:
        command = ["java", recorder, str(source), str(SECONDS), str(source), classes]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


def main(megabytes: int = 50) -> None:
    if not shutil.which("jfr"):
        raise MissingInput("no JDK is installed")
    # Chunks stand alone, so copies of a recording are as much work as a longer one.
    once = cached("javac.jfr", record).read_bytes()
    copies = math.ceil(megabytes * MB / len(once))
    path = cached(f"javac-{megabytes}.jfr", lambda out: out.write_bytes(once * copies))
    results = race(
        f"top: {size_of(path)} of JFR",
        {
            "wc -l": ["wc", "-l", path],
            "hotlap top": [HOTLAP, "top", path],
            "jfr print": ["jfr", "print", path],
        },
        rounds=5,
        once=["jfr print"],
    )
    _, ours, theirs = results.values()
    at_least("speed", theirs.seconds / ours.seconds, 20)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
