"""The one table that sums up all the suites."""

ROWS: list[str] = []


def spelt(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{seconds * 1000:.3g} ms"


def add_row(
    job: str,
    seconds: float,
    peer: tuple[str, float] | None = None,
    floor_s: float | None = None,
    peak_mb: float | None = None,
) -> None:
    """`peer` is a name and its seconds."""
    cells = [
        job,
        spelt(seconds),
        f"{peer[0]}, {spelt(peer[1])}" if peer else "",
        f"{peer[1] / seconds:.2f}x" if peer else "",
        f"{floor_s / seconds:.0%}" if floor_s else "",
        f"{peak_mb:.0f} MB" if peak_mb else "",
    ]
    ROWS.append(f"| {' | '.join(cells)} |")


def table() -> str:
    heading = "| job | hotlap | peer | ratio | share of the floor | peak memory |"
    return "\n".join([heading, "|---|--:|---|--:|--:|--:|", *ROWS])
