"""How often `hotlap diff` cries wolf, and what it finds, on real reruns of five programs, on a
quiet machine and beside a bursty load.

reruns.py records them, which takes ten minutes times HOTLAP_BENCH_SCALE. To judge the same
recordings again, or those of another load or length, name their folder in HOTLAP_RERUNS.

The trials slide along the recordings, so neighbouring trials share some and are not independent."""

import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import diff_gate
import reruns
from calibration import SCALE
from harness import HOTLAP, ask, race, write_output

SECONDS_FOR_EACH_LOAD = 300
SEVERAL = (3, 5)

Sides = tuple[Sequence[Path], Sequence[Path]]
Check = Callable[[Any], bool]


@dataclass(frozen=True)
class Series:
    """One program's recordings in one form, in the order in which they were taken."""

    program: str
    form: str
    files: Sequence[Path]
    flags: Sequence[str] = ()

    def of(self, *variants: str) -> list[Path]:
        return [file for file in self.files if file.stem.split("-")[1] in variants]

    def one_a_side(self, variant: str) -> list[Sides]:
        """Each run against the base of its own round, and against those of the rounds beside it."""
        return [
            ([base], [new])
            for i, base in enumerate(self.of("base"))
            for new in self.of(variant)[max(i - 1, 0) : i + 2]
        ]

    def in_turns(self, variant: str, count: int) -> list[Sides]:
        base, new = self.of("base"), self.of(variant)
        return [(base[i : i + count], new[i : i + count]) for i in range(len(base) - count + 1)]

    def in_blocks(self, count: int) -> list[Sides]:
        runs = self.of("base", "again", "third")
        starts = range(len(runs) - 2 * count + 1)
        return [(runs[i : i + count], runs[i + count : i + 2 * count]) for i in starts]

    def compare(self, trials: Sequence[Sides]) -> list[Any]:
        def answer(sides: Sides) -> Any:
            return ask("diff", *sides[0], "--vs", *sides[1], *self.flags, "--top", "500", "-q")

        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(answer, trials))


def undated(path: Path) -> Path:
    """As a copy or a download is: it no longer says when it was measured."""
    os.utime(path, (1e9, 1e9))
    return path


def folded(profile: Path) -> Path:
    path = profile.with_suffix(".folded")
    if not path.exists():
        write_output([HOTLAP, "fold", "-q", profile], path)
    return undated(path)


def all_series(folder: Path) -> Iterator[Series]:
    def files(program: str, suffix: str) -> list[Path]:
        return sorted(folder.glob(f"{program}/*{suffix}"), key=lambda file: file.stat().st_mtime)

    for program in (*reruns.PROGRAMS, "suite"):
        for form, suffix in (("hotlap record", ".pprof"), ("perf script", ".perf")):
            if profiles := files(program, suffix):
                yield Series(program, form, profiles)
                yield Series(program, "folded, undated", [folded(one) for one in profiles])
        if traces := files(program, ".json"):
            yield Series(program, "frames", traces)
            yield Series(program, "spans", traces, ["--no-frames"])
    yield Series("suite", "Go", files("suite", ".txt"))
    for name in ("Regexp", "Walk"):
        yield Series("suite", f"Go, {name} alone", files("suite", ".txt"), ["--focus", name])


def has_verdict(answer: Any) -> bool:
    return answer["verdict"] in ("slower", "faster")


def has_flagged_row(answer: Any) -> bool:
    return any(row["significant"] for row in answer["rows"])


def flags_slower(pattern: str) -> Check:
    return lambda answer: any(
        row["significant"] and row["delta"] > 0 and re.search(pattern, row["name"])
        for row in answer["rows"]
    )


def is_worse_than(limit: float) -> Check:
    return lambda answer: bool(answer["interval"][0] > limit)


def false_alarms(series: Series) -> Iterator[tuple[str, list[bool]]]:
    designs = {
        "1 a side": series.one_a_side("again"),
        "in turns": [trial for count in SEVERAL for trial in series.in_turns("again", count)],
        "in blocks": [trial for count in SEVERAL for trial in series.in_blocks(count)],
    }
    for design, trials in designs.items():
        answers = series.compare(trials)
        yield f"{design}: verdict", [has_verdict(answer) for answer in answers]
        yield f"{design}: row", [has_flagged_row(answer) for answer in answers]


def finds(series: Series) -> Iterator[tuple[str, list[bool]]]:
    if series.program == "suite":  # diff_gate.py has its power.
        return
    is_found = flags_slower(f"checksum|{reruns.PROGRAMS[series.program].target}")
    yield "1 a side: 3 times", [is_found(a) for a in series.compare(series.one_a_side("x3"))]
    yield "5 in turns: 20% more", [is_found(a) for a in series.compare(series.in_turns("x1.2", 5))]
    # More frames are no slower frames, and a third of a profile of Node is its start.
    has_total = series.form == "spans" or (series.form != "frames" and series.program != "orders")
    if has_total and series.of("all1.5"):
        answers = series.compare(series.one_a_side("all1.5"))
        for limit in (0, 0.05, 0.2):
            yield f"all 50% more: over {limit:.0%}", [is_worse_than(limit)(a) for a in answers]


def print_table(
    title: str,
    everything: Sequence[Series],
    measure: Callable[[Series], Iterator[tuple[str, list[bool]]]],
) -> None:
    rows = {f"{one.program} | {one.form}": dict(measure(one)) for one in everything}
    pooled: dict[str, list[bool]] = defaultdict(list)
    for name, cells in rows.items():
        for column, outcomes in cells.items():
            pooled[column] += [] if "Go, " in name else outcomes
    print(
        f"\n{title}\n\n| program | form | {' | '.join(pooled)} |\n|---|---|{'--:|' * len(pooled)}"
    )
    for name, cells in {**rows, "all | ": pooled}.items():
        if not cells:
            continue
        texts = (f"{sum(cells[k])} of {len(cells[k])}" if k in cells else "" for k in pooled)
        print(f"| {name} | {' | '.join(texts)} |", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(os.environ.get("HOTLAP_RERUNS", scratch))
        if not any(folder.glob("*/suite")):
            for name in ("quiet", "bursts"):
                reruns.record(folder, name, SECONDS_FOR_EACH_LOAD * SCALE)
        for load in sorted(suite.parent for suite in folder.glob("*/suite")):
            everything = list(all_series(load))
            print_table(f"False alarms, {load.name}. Target: at most 5%.", everything, false_alarms)
            print_table(f"Found, {load.name}. Target: 90%.", everything, finds)
            diff_gate.print_tables(load)
        base, slow = everything[0].in_turns("x1.2", 5)[0]
        race(
            f"diff: {len(base)} profiles a side",
            {"wc -l": ["wc", "-l", *base, *slow], "hotlap": [HOTLAP, "diff", *base, "--vs", *slow]},
        )
