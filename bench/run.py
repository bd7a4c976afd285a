"""Runs the benchmark suites that are named, or all. docs/performance.md gives the method."""

import sys

import board
import calibration
import diff_calibration
import frames
import mmtk
import stacks
import traces
from harness import MissingInput

SUITES = {
    "stacks": stacks.main,
    "traces": traces.main,
    "mmtk": mmtk.main,
    "frames": frames.main,
    "board": board.main,
    "calibration": calibration.main,
    "diff-calibration": diff_calibration.main,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or SUITES:
        if name not in SUITES:
            sys.exit(f"no suite called {name}; there are: {', '.join(SUITES)}")
        try:
            SUITES[name]()
        except MissingInput as missing:
            print(f"\nSKIPPED {name}: {missing}")
