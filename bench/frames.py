"""`frames` on a GPU encoder log, against the cost of finding its lines."""

from harness import HOTLAP, Command, at_most, generated, race, size_of


def main() -> None:
    log = generated("gpu_log.py", 100)
    reports: dict[str, list[str]] = {
        "hotlap frames": [],
        "hotlap frames --by class": ["--by", "class"],
        "hotlap frames --json": ["--json"],
        "hotlap frames --ab": ["--ab"],
    }
    commands: dict[str, Command] = {"wc -l": ["wc", "-l", log]}
    for name, flags in reports.items():
        commands[name] = [HOTLAP, "frames", log, *flags]
    results = race(f"frames: {size_of(log)} of GPU encoder log", commands)
    for name in reports:
        at_most(f"{name}: time of wc -l", results[name].seconds / results["wc -l"].seconds, 10)
        at_most(f"{name}: memory of 100 MB", results[name].peak_mb / 100, 1)
