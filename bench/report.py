"""The report against speedscope, in one Chromium: the first picture, zooming, and the size.
With HOTLAP_BENCH_RELEASED, also the time to write the page against that build of hotlap."""

import json
import os
import random
import shutil
import statistics
import subprocess
from bisect import bisect
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from harness import (
    HOTLAP,
    MB,
    ROOT,
    WORK,
    Command,
    MissingInput,
    at_least,
    at_most,
    cached,
    generated,
    race,
    size_of,
)
from summary import add_row

if TYPE_CHECKING:
    from playwright.sync_api import Browser, Page

SPEEDSCOPE = ROOT / "node_modules" / "speedscope" / "dist" / "release" / "index.html"
ROUNDS = int(os.environ.get("HOTLAP_BENCH_ROUNDS", "3"))
PATIENCE_S = 30  # speedscope takes minutes on the trace.
TOO_SLOW_TO_REPEAT_S = 10
STACKS = 200_000
TRACE_MB = 163  # A million spans.

# Both pages write on a canvas only once they have something to show. A frame's time runs from its
# first callback until the browser has painted it and can take a message.
WATCH = """
// speedscope warns of each end that lacks its begin's arguments, and relaying that would slow it.
console.warn = () => {};
window.watch = { began: 0, drawn: 0, frames: [] };
addEventListener("change", () => (watch.began = performance.now()), true);
const afterPaint = (then) => {
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = () => then(performance.now());
  port2.postMessage(0);
};
let frameBegan = 0, wrote = false;
const { fillText } = CanvasRenderingContext2D.prototype;
CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
  if (!wrote) {
    const began = frameBegan;
    afterPaint((now) => {
      watch.drawn ||= now;
      watch.frames.push(now - began);
      wrote = false;
    });
  }
  wrote = true;
  fillText.call(this, text, x, y);
};
const request = requestAnimationFrame;
let frameStamp = 0;
window.requestAnimationFrame = (callback) => request((stamp) => {
  if (stamp !== frameStamp) [frameStamp, frameBegan] = [stamp, performance.now()];
  callback(stamp);
});
"""


def write_stacks(out: Path) -> None:
    """The start of one of the example's stacks, then a short random walk down its call graph."""
    folded = subprocess.check_output([HOTLAP, "fold", ROOT / "examples" / "go-build.perf.zst"])
    callees: dict[bytes, list[bytes]] = defaultdict(list)
    recorded = [line.rsplit(b" ", 1)[0].split(b";") for line in folded.splitlines()]
    for names in recorded:
        for caller, callee in zip(names, [*names[1:], b""], strict=True):
            callees[caller].append(callee)
    rng = random.Random(1)
    counts: dict[bytes, int] = defaultdict(int)
    while len(counts) < STACKS:
        names = rng.choice(recorded)
        stack = names[: rng.randint(1, len(names))]
        deepest = len(stack) + 16
        while len(stack) < deepest and (name := rng.choice(callees[stack[-1]])):
            stack.append(name)
        counts[b";".join(stack)] += 1
    out.write_bytes(b"".join(b"%s %d\n" % pair for pair in sorted(counts.items())))


def first_picture(browser: "Browser", url: str, upload: Path | None = None) -> tuple["Page", float]:
    """Seconds from opening the page, or from handing it the file if it takes one."""
    from playwright.sync_api import Error

    page = browser.new_page(viewport={"width": 1600, "height": 900})
    page.set_default_timeout(1000 * PATIENCE_S)
    page.add_init_script(WATCH)
    page.goto(url)
    try:
        if upload:
            page.set_input_files("input[type=file]", upload)
        page.wait_for_function("() => watch.drawn", polling=200)
    except Error as failure:
        if not upload:
            raise
        print(f"speedscope drew nothing within {PATIENCE_S} s: {failure.message}")
        return page, PATIENCE_S
    return page, page.evaluate("watch.drawn - watch.began") / 1000


def zoom(page: "Page") -> list[float]:
    """The milliseconds of each frame while W and then S are held."""
    page.wait_for_timeout(500)
    page.evaluate("watch.frames = []")
    for x in (500, 1100):
        page.mouse.move(x, 300)
        for key in "ws":
            page.keyboard.down(key)
            page.wait_for_timeout(2500)
            page.keyboard.up(key)
    return sorted(page.evaluate("watch.frames"))


def zoom_on_processor(browser: "Browser", page: "Page") -> list[float]:
    """The same in the time of the page's thread, which other load on the machine hardly changes."""
    browser.start_tracing(
        page=page, categories=["disabled-by-default-devtools.timeline", "devtools.timeline"]
    )
    zoom(page)
    events = json.loads(browser.stop_tracing())["traceEvents"]
    draws = [event for event in events if event["name"] == "FireAnimationFrame"]
    starts = sorted(event["ts"] for event in draws)
    return sorted(
        task.get("tdur", 0) / 1000
        for task in events
        if task["name"] == "RunTask"
        and (task["pid"], task["tid"]) == (draws[0]["pid"], draws[0]["tid"])
        and bisect(starts, task["ts"]) < bisect(starts, task["ts"] + task.get("dur", 0))
    )


def spread(frames: list[float]) -> str:
    median, p99 = statistics.median(frames), frames[int(0.99 * len(frames))]
    return f"{len(frames)} redraws, median {median:.1f} ms, p99 {p99:.1f}, max {frames[-1]:.1f}"


def time_writing(what: str, writer: Command) -> float:
    commands = {"hotlap": writer}
    if released := os.environ.get("HOTLAP_BENCH_RELEASED"):
        commands["806cd7f"] = [released, *writer[1:-1], WORK / "released.html"]
    results = race(f"report: writing the page of {what}", commands)
    if released:
        at_most("against 806cd7f", results["hotlap"].seconds / results["806cd7f"].seconds, 1.1)
    return results["hotlap"].seconds


def compare(browser: "Browser", what: str, capture: Path, view: str) -> None:
    out = WORK / f"{view}.html"
    writer: Command = [HOTLAP, "report", capture, "-o", out]
    writing = time_writing(what, writer)
    times: dict[str, list[float]] = defaultdict(list)
    for _ in range(ROUNDS):
        for name, url, upload in [
            ("its summary", out.as_uri(), None),
            (f"its {view}", f"{out.as_uri()}#view={view}", None),
            ("speedscope", SPEEDSCOPE.as_uri(), capture),
        ]:
            if sum(times[name]) > TOO_SLOW_TO_REPEAT_S:
                continue
            page, seconds = first_picture(browser, url, upload)
            page.close()
            times[name].append(seconds)
    page, _ = first_picture(browser, f"{out.as_uri()}#view={view}")
    frames = zoom(page)
    page.close()
    page, _ = first_picture(browser, f"{out.as_uri()}#view={view}")
    on_processor = zoom_on_processor(browser, page)
    page.close()

    print(f"\nreport: {what}, {size_of(capture)}\n\n| step | median s | range s |\n|---|--:|--:|")
    medians = {name: statistics.median(each) for name, each in times.items()}
    for name, each in times.items():
        print(f"| {name} | {medians[name]:.2f} | {min(each):.2f} to {max(each):.2f} |")
    print()
    opening, theirs = medians[f"its {view}"], medians["speedscope"]
    over = "over " if theirs >= PATIENCE_S else ""
    peer = "speedscope, stopped at the time limit" if over else "speedscope"
    add_row(f"report: first picture of {what}", opening, (peer, theirs))
    at_least(f"first picture, {over}{theirs / opening:.0f} times as fast", theirs / opening, 5)
    print(f"with the time to write the page: {over}{theirs / (opening + writing):.2f} times")
    print(f"wall time: {spread(frames)}\nprocessor time: {spread(on_processor)}")
    at_most("p99 redraw against 16 ms", frames[int(0.99 * len(frames))] / 16, 1)
    print(f"the page has {out.stat().st_size / MB:.1f} MB")
    at_most("size against the input's", out.stat().st_size / capture.stat().st_size, 0.1)


def main() -> None:
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        raise MissingInput("this Python lacks Playwright; `make bench` uses one with it") from None
    chromium = os.environ.get("HOTLAP_CHROMIUM") or shutil.which("chromium")
    if not chromium or not SPEEDSCOPE.exists():
        raise MissingInput("it needs Chromium, and speedscope from `npm ci`")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        compare(browser, f"{STACKS:,} stacks", cached("walks.folded", write_stacks), "profile")
        compare(browser, "a million spans", generated("trace_json.py", TRACE_MB), "timeline")
