"""A heap recording's live memory over time."""

from itertools import accumulate

import pytest
from playwright.sync_api import expect
from pprof_files import Profile, field, varint

pytestmark = pytest.mark.browser

MAIN = ("main", "app.c", 9, 8)
# What each stack gains or loses at each of five moments, in bytes. The peak is the third.
CHANGES = {
    (MAIN, ("load", "app.c", 2, 1)): [100, 0, 0, 0, -100],
    (MAIN, ("sort", "app.c", 4, 3), ("qsort", "/usr/include/sort.h", 7, 1)): [
        0,
        0,
        600,
        -600,
        0,
    ],
    (MAIN, ("leak", "app.c", 6, 5)): [0, 50, 50, 50, 50],
}


def recording(all_changes=CHANGES, variances=()):
    """In the form that src/io/pprof_tags.h describes."""
    metrics = [(name, "bytes") for name in ("alloc_space", "peak_space", "inuse_space")]
    metrics += [("peak_space_variance", "squared_bytes") for _ in variances]
    profile = Profile(metrics, "alloc_space")
    moments = "".join(f"\t{n * 10**8}\t900" for n in range(5))
    names = [f"metric\t{name}\t{name}\t{unit}\t\t0" for name, unit in metrics if variances]
    for comment in ("version\t1", f"heap\t2\t900{moments}", *names):
        profile.parts.append(field(13, profile.text(f"#hotlap\t{comment}")))
    for stack, changes in all_changes.items():
        live = list(accumulate(changes))
        values = [sum(max(change, 0) for change in changes), live[2], live[-1], *variances]
        pairs = [
            n for at, change in enumerate(changes) for n in (at, 2 * abs(change) - (change < 0))
        ]
        lists = {1: map(profile.location, reversed(stack)), 2: values, 110: [0, *pairs]}
        body = b"".join(field(tag, b"".join(map(varint, items))) for tag, items in lists.items())
        profile.parts.append(field(2, body))
    return profile.encode()


def holders(report):
    return {row[4]: row[0] for row in report.table("Functions")}


def test_a_sampled_peak_has_its_margin(report):
    """Three stacks give 1.96 √1,200 = 68 bytes, which is 8.5%."""
    page = report.open("report", stdin=recording(variances=[400]))
    report.go("Memory")
    expect(page.locator("main h3").first).to_contain_text("800 B ±8.5% live at the peak")


def test_it_opens_on_who_held_the_peak(report):
    page = report.open("report", stdin=recording())
    assert "leaving out" not in report.done.stderr  # The page has every metric.
    report.go("Memory")
    expect(page.locator("main h3").first).to_have_text(
        "800 B live at the peak, 200.0 ms, with 900 B resident"
    )
    assert "peak, 800 B" in report.texts("Live memory")
    assert report.table("Sites")[0] == ["600 B", "75.0%", "sort app.c:4"]
    assert holders(report) == {
        "qsort": "600 B",
        "load": "100 B",
        "leak": "100 B",
        "main": "0 B",
        "sort": "0 B",
    }
    page.get_by_role("button", name="Own code").click()
    expect(page.get_by_role("button", name="Own code")).to_have_attribute("aria-pressed", "true")
    assert holders(report) == {"sort": "600 B", "load": "100 B", "leak": "100 B", "main": "0 B"}


def test_an_earlier_spike_has_a_band(report):
    """Twelve small sites hold the peak and stay to the end, and must not take every band."""
    changes = {(MAIN, (f"small{n}", "app.c", 20 + n, 20 + n)): [0, 0, 50, 0, 0] for n in range(12)}
    changes[MAIN, ("spike", "app.c", 2, 1)] = [500, -500, 0, 0, 0]
    report.open("report", stdin=recording(changes), fragment="view=memory&moment=0")
    assert report.table("Sites")[0] == ["500 B", "100.0%", "spike app.c:2"]


def test_another_moment_stays_in_the_link(report):
    page = report.open("report", "--ignore", "load", stdin=recording(), fragment="view=memory")
    width = report.canvas("Live memory").bounding_box()["width"]
    report.canvas("Live memory").click(position={"x": 72 + 0.75 * (width - 84), "y": 60})
    report.reload()
    assert holders(report) == {"leak": "150 B", "main": "0 B"}
    page.get_by_role("button", name="End").click()
    assert report.table("Sites")[0] == ["200 B", "100.0%", "leak app.c:6"]


def test_the_summary_names_its_metric(report):
    page = report.open("report", stdin=recording())
    expect(page.locator(".card h2").first).to_contain_text("Flame graph of ")
