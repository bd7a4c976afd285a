"""Real `perf script` text: recordings of three programs, made on this machine."""

import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness import MB, ROOT, Command, cached

RATE_HZ = 2999


def go_build(scratch: Path) -> Command:
    """The Go compiler and linker: many processes, with the kernel in many stacks."""
    return ["env", f"GOCACHE={scratch}/cache", "go", "build", "-a", "net/http"]


def type_check(scratch: Path) -> Command:
    """TypeScript's compiler under Node: deep stacks of JIT-compiled and C++ frames."""
    compiler = ROOT / "node_modules" / "typescript" / "lib" / "tsc.js"
    profiling = ["--perf-basic-prof", "--interpreted-frames-native-stack"]
    return ["node", *profiling, compiler, "-p", ROOT]


def index_logs(scratch: Path) -> Command:
    """A threaded C++ program: long template names, and stacks that repeat more."""
    source = Path(__file__).parent / "workloads" / "index.cpp"
    flags = ["-O1", "-fno-inline", "-fno-omit-frame-pointer", "-pthread"]
    subprocess.run(["c++", *flags, source, "-o", scratch / "index"], check=True)
    return [scratch / "index", "3"]


def record_once(workload: Callable[[Path], Command]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        record = ["perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", str(RATE_HZ), "-g", "--"]
        subprocess.run(
            [*record, *workload(Path(folder))], cwd=folder, stdout=subprocess.DEVNULL, check=True
        )
        script = ["perf", "script", "--no-inline"]
        text = subprocess.run(script, cwd=folder, capture_output=True, check=True).stdout
        for log in Path(folder).glob("isolate-*.log"):  # Node names it after its process.
            Path(f"/tmp/perf-{log.name.split('-')[2]}.map").unlink(missing_ok=True)
        return text


def record(workload: Callable[[Path], Command], size: int, out: Path) -> None:
    """Appends fresh recordings until there are `size` more bytes, cut at a sample's end."""
    with out.open("ab") as file:
        while size > 0:
            text = record_once(workload)
            end = text.find(b"\n\n", size)
            size -= file.write(text if end < 0 else text[: end + 2])


def record_all(out: Path) -> None:
    out.write_bytes(b"")
    for workload, megabytes in ((go_build, 170), (type_check, 170), (index_logs, 170)):
        record(workload, megabytes * MB, out)


def perf_script() -> Path:
    given = os.environ.get("HOTLAP_BENCH_PERF")
    return Path(given) if given else cached("perf.txt", record_all)
