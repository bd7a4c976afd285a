"""The job of tests/data/ranks with one rank for each of two processors, and spans that can be
given more or less work. Rank 0 straggles in `augment`, and only rank 1 has a `log`.

    python gloo_job.py gloo '{"SPAN": FACTOR}' FOLDER
"""

import importlib
import json
import sys
import time
from pathlib import Path
from typing import Any


def main() -> None:
    _, change, folder = sys.argv[1:]
    factors = json.loads(change)
    sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests" / "data" / "ranks"))
    job: Any = importlib.import_module("record")

    def load_batch(slow: bool) -> Any:
        with job.record_function("read"):
            time.sleep(0.004 * factors.get("read", 1))
        with job.record_function("augment" if slow else "log"):
            pieces = 16 * factors.get("augment", 1) if slow else 4 * factors.get("log", 1)
            for _ in range(round(pieces)):
                job.torch.rand(15_000).sort()
        return job.torch.randn(32, 128)

    job.RANKS, job.STEPS, job.load_batch = 2, 20, load_batch
    sys.argv[1:] = [folder, "--slow", "0"]
    job.main()


if __name__ == "__main__":
    main()
