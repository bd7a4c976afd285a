"""Runs the benchmark suites that are named, or all. Each one's details go to standard error, and
one table of them all to standard output. docs/performance.md gives the method."""

import sys
from contextlib import redirect_stdout

import board
import calibration
import diff_calibration
import frames
import mmtk
import perf_data
import pgo_gains
import pprof
import report
import stacks
import start
import tasks
import traces
from harness import MissingInput, summary_table

SUITES = {
    "stacks": stacks.main,
    "pprof": pprof.main,
    "perf-data": perf_data.main,
    "traces": traces.main,
    "mmtk": mmtk.main,
    "frames": frames.main,
    "board": board.main,
    "tasks": tasks.main,
    "start": start.main,
    "pgo": pgo_gains.main,
    "release": pgo_gains.release,
    "report": report.main,
    "calibration": calibration.main,
    "diff-calibration": diff_calibration.main,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or SUITES:
        if name not in SUITES:
            sys.exit(f"no suite called {name}; there are: {', '.join(SUITES)}")
        try:
            with redirect_stdout(sys.stderr):
                SUITES[name]()
        except MissingInput as missing:
            print(f"\nSKIPPED {name}: {missing}", file=sys.stderr)
    print(summary_table())
