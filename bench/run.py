"""Runs the benchmark suites that are named, or all. docs/performance.md gives the method."""

import sys

import calibration
import diff_calibration
import frames
import mmtk
import stacks
import traces

SUITES = {
    "calibration": calibration.main,
    "diff-calibration": diff_calibration.main,
    "frames": frames.main,
    "mmtk": mmtk.main,
    "stacks": stacks.main,
    "traces": traces.main,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or SUITES:
        if name not in SUITES:
            sys.exit(f"no suite called {name}; there are: {', '.join(SUITES)}")
        SUITES[name]()
