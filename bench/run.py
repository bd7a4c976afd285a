"""Runs the benchmark suites that are named, or all. Each one's details go to standard error, and
one table of them all to standard output. docs/internals/performance.md gives the method."""

import sys
import traceback
from contextlib import redirect_stdout

import beyond_memory
import bisection
import board
import calibration
import callgrind
import diff_calibration
import dist
import floor
import growth
import heap
import jfr
import mmtk
import perf_data
import pgo_gains
import pprof
import report
import runtimes
import stacks
import start
import streaming
import summary
import tasks
import traces
import why
import why_reruns
from harness import MissingInput

SUITES = {
    "stacks": stacks.main,
    "pprof": pprof.main,
    "callgrind": callgrind.main,
    "perf-data": perf_data.main,
    "growth": growth.main,
    "heap": heap.main,
    "runtimes": runtimes.main,
    "jfr": jfr.main,
    "streaming": streaming.main,
    "traces": traces.main,
    "floor": floor.main,
    "beyond-memory": beyond_memory.main,
    "why": why.main,
    "why-reruns": why_reruns.main,
    "mmtk": mmtk.main,
    "board": board.main,
    "tasks": tasks.main,
    "start": start.main,
    "pgo": pgo_gains.main,
    "release": pgo_gains.release,
    "dist": dist.main,
    "report": report.main,
    "calibration": calibration.main,
    "bisect": bisection.main,
    "diff-calibration": diff_calibration.main,
}


def run(name: str) -> bool:
    """A suite that fails does not cost the others their rows."""
    try:
        with redirect_stdout(sys.stderr):
            SUITES[name]()
    except MissingInput as missing:
        print(f"\nSKIPPED {name}: {missing}", file=sys.stderr)
    except Exception:
        print(f"\nFAILED {name}: {traceback.format_exc()}", file=sys.stderr)
        return False
    return True


if __name__ == "__main__":
    names = sys.argv[1:] or list(SUITES)
    if unknown := set(names) - set(SUITES):
        sys.exit(f"no suite called {min(unknown)}; there are: {', '.join(SUITES)}")
    failed = [name for name in names if not run(name)]
    print(summary.table())
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
