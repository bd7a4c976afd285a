"""Records a small data-parallel training job on the CPU: one PyTorch trace for each rank.

    python record.py FOLDER [--slow RANK]

The ranks talk through gloo on the loopback interface. The slow one sorts a large tensor in each
step, inside the span `augment`. Host names, paths and the machine's description are left out.
"""

import argparse
import gzip
import json
import os
import tempfile
import time
from pathlib import Path

import torch
import torch._dynamo  # Imported once here, and not by each rank in its first step.
import torch.distributed as dist
import torch.multiprocessing
from torch.profiler import ProfilerActivity, profile, record_function, schedule

RANKS = 4
WARM_UP_STEPS = 3
STEPS = 8
KEPT_KEYS = ("schemaVersion", "distributedInfo", "displayTimeUnit", "baseTimeNanoseconds")


def load_batch(slow: bool) -> torch.Tensor:
    with record_function("read"):
        time.sleep(0.004)
        batch = torch.randn(32, 128)
    with record_function("augment"):
        torch.rand(150_000 if slow else 1_000).sort()
    return batch


def save(raw: Path, path: Path) -> None:
    """Numbers stay text, since a float would round the times."""
    text = raw.read_text()
    facts = {key: value for key, value in json.loads(text).items() if key in KEPT_KEYS}
    start = text.index("[", text.index('"traceEvents"'))
    _, end = json.JSONDecoder().raw_decode(text, start)
    stripped = f'{json.dumps(facts)[:-1]},\n"traceEvents": {text[start:end]}}}\n'
    path.write_bytes(gzip.compress(stripped.encode(), mtime=0))


def train(rank: int, slow_rank: int | None, scratch: Path, folder: Path) -> None:
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{scratch}/store", rank=rank, world_size=RANKS)
    layers = [torch.nn.Linear(128, 256), torch.nn.ReLU(), torch.nn.Linear(256, 8)]
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(*layers))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    raw = scratch / f"{rank}.json"
    with profile(
        activities=[ProfilerActivity.CPU],
        schedule=schedule(wait=0, warmup=WARM_UP_STEPS, active=STEPS, repeat=1),
        on_trace_ready=lambda done: done.export_chrome_trace(str(raw)),
    ) as profiler:
        for _ in range(WARM_UP_STEPS + STEPS):
            loss = model(load_batch(rank == slow_rank)).square().mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            dist.all_reduce(loss.detach())
            profiler.step()
    dist.barrier()
    dist.destroy_process_group()
    save(raw, folder / f"rank{rank}.json.gz")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--slow", type=int, metavar="RANK")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as scratch:
        arguments = (options.slow, Path(scratch), options.folder)
        torch.multiprocessing.start_processes(train, arguments, RANKS, start_method="fork")


if __name__ == "__main__":
    main()
