"""Writing GPU encoder logs, and a plain reading of them to check hotlap against."""

import json
import math
import random
import re

from support import run

FORMATS = {0: "-", 10: "R8Unorm", 70: "RGBA8Unorm", 115: "RGBA16Float", 252: "Depth32Float"}


def frames_json(*words, **options):
    return json.loads(run("frames", "--json", *words, **options).stdout)


def render(frame, index, us, start=0, size="1920x1080", colors=1, depth=0, draws=5, tail=None):
    start = start if isinstance(start, str) else f"{start:+.1f}"
    tail = " load 1024 KB store 2048 KB fmt 70/0" if tail is None else tail
    return (
        f"[gpuprof] F{frame} {index:4} {us:>8} us render pass {index + 1} {size} colors {colors} "
        f"depth {depth} loads 1 draws {draws} start {start} seg 0{tail}\n"
    )


def compute(frame, index, us, start=0):
    return (
        f"[gpuprof] F{frame} {index} {us} us compute / copy after pass 3 start {start:+.1f} seg 0 "
        "copies 7 (uniform updates 8) dispatches 9\n"
    )


def totals(frame, encoders, render_ms="1.25"):
    return (
        f"[gpuprof] frame {frame}: render {render_ms} ms, compute / copy 0.75 ms over {encoders} "
        "encoders (2 segments), first start to last end 2.00 ms\n"
    )


def phase(number, config, gpu, tail=True):
    return (
        f"[ab] phase {number} {config}: 120 frames, GPU p50 {gpu:.2f} / p90 {gpu + 1:.2f} / mean "
        f"{gpu:.2f} ms, frame p50 {gpu + 3:.2f} / p90 20.00 / mean 15.00 ms"
        + ("; per frame: attachments load 60.0 MB store 170.5 MB, passes 27.0\n" if tail else "\n")
    )


def log_of_times(times_us):
    """One pass in each frame, numbered from 1."""
    return "".join(render(n, 0, f"{us:.1f}") for n, us in enumerate(times_us, 1))


def odd_log(seed, frames=40):
    """Interleaved, shuffled and repeated frames, with lines of every generation."""
    rng = random.Random(seed)
    lines = []
    for frame in range(frames):
        own = []
        for index in rng.sample(range(600), rng.choice((1, 3, 8, 50))):
            us = (
                f"{rng.uniform(0, 500):.{rng.choice((0, 1, 1, 3, 6))}f}"
                if rng.random() < 0.9
                else 0
            )
            start = rng.choice((0, 100, rng.uniform(-200, 3000)))
            if rng.random() < 0.2:
                own.append(compute(frame % 30, index % 40, us, start))
                continue
            traffic = f" load {rng.choice((0, 63, 64, 8192, 2**27, 2**40))} KB store 5 KB"
            formats = f" fmt {rng.choice((0, 70, 115, 999))}/{rng.choice((0, 252))}"
            own.append(
                render(
                    frame % 30,
                    index,
                    us,
                    f"{start:+.{rng.choice((0, 1, 5))}f}",
                    rng.choice(("1000x1000", "700x700", "350x350", "64x64", "3000000x1", "90x90")),
                    rng.choice((0, 1, 1, 4)),
                    rng.choice((0, 1)),
                    rng.choice((0, 2, 3, 2**20, 2**63 + 1)),
                    rng.choice(("", traffic, formats, traffic + formats)),
                )
            )
        at = max(0, len(lines) - rng.choice((0, 0, 2)))
        lines[at:at] = own
    return "".join(lines)


REAL = r"(?:\d+\.?\d*|\.\d+)"
ENCODER = re.compile(
    rf"\[gpuprof\] F(?P<frame>\d+)[ \t]+(?P<index>\d+)[ \t]+(?P<us>{REAL}) us (?:"
    r"(?P<compute>compute / copy after pass \d+)|render pass \d+ (?P<w>\d+)x(?P<h>\d+) "
    r"colors (?P<colors>\d+) depth (?P<depth>\d+) loads \d+ draws (?P<draws>\d+)) "
    rf"start (?P<start>[+-]{REAL}) seg (?P<seg>\d++)(?(compute)"
    r" copies \d+ \(uniform updates \d+\) dispatches \d+|"
    r"(?: load (?P<load_kb>\d+) KB store (?P<store_kb>\d+) KB|(?! load ))"
    r"(?: fmt (?P<cfmt>\d+)/(?P<dfmt>\d+)|(?! fmt )))"
)
SUMS = ("draws", "load_kb", "store_kb")


def read_frames(text):
    frames, newest = [], {}
    for match in filter(None, map(ENCODER.search, re.split("[\r\n]", text))):
        fields = match.groupdict("0")
        e = {k: int(v) for k, v in fields.items() if k not in ("us", "start", "compute")}
        if max(e.values()) >= 2**64:
            continue
        e.update(us=float(match["us"]), start=float(match["start"]), is_pass=not match["compute"])
        held = newest.get(e["frame"])
        if held is None or any((o["index"], o["seg"]) == (e["index"], e["seg"]) for o in held):
            frames.append(newest.setdefault(e["frame"], []) if held is None else [])
            newest[e["frame"]] = frames[-1]
        newest[e["frame"]].append(e)
    return frames


def shape_of(e, _frame):
    used = [e["cfmt"]] * (e["colors"] > 0) + [e["dfmt"]] * (e["dfmt"] > 0)
    formats = "/".join(FORMATS.get(number, str(number)) for number in used)
    return f"{e['w']}x{e['h']} {e['colors']}c{'+d' * bool(e['depth'])} {formats}".strip()


def class_of(e, frame):
    if e["colors"] == 0:
        return "depth only (shadow maps)" if e["depth"] else "no attachments"
    if e["w"] * e["h"] <= 4096:
        return "tiny (<=64x64)"
    side = math.sqrt(e["w"] * e["h"] / max(o["w"] * o["h"] for o in frame if o["colors"]))
    sizes = ((0.7, "full"), (0.35, "half"), (0.18, "quarter"), (0.09, "eighth"), (0, "small"))
    size = next(name for least, name in sizes if side >= least)
    draws = ">2 draws" if e["draws"] > 2 else "<=2 draws"
    what = f"{e['colors']} colours" if e["colors"] >= 4 else draws
    return f"{size}, {what}{' + depth' * bool(e['depth'])}"


def figures_of(frame):
    ordered = sorted(frame, key=lambda e: e["start"])
    end, idle = ordered[0]["start"], 0
    for e in ordered:
        idle += max(e["start"] - end, 0)
        end = max(end, e["start"] + e["us"])
    return {
        "frame": frame[0]["frame"],
        "spans": len(frame),
        "passes": sum(e["is_pass"] for e in frame),
        "sum_us": sum(e["us"] for e in frame),
        "span_us": end - ordered[0]["start"],
        "idle_us": idle,
        **{key: sum(e[key] for e in frame) for key in SUMS},
    }


def expected_of(text, by):
    frames = read_frames(text)
    label = {"shape": shape_of, "class": class_of}[by]
    sums = {}
    for frame in frames:
        for e in frame:
            name = label(e, frame) if e["is_pass"] else "compute / copy"
            row = sums.setdefault(name, dict.fromkeys(("count", "us", *SUMS), 0))
            for key in row:
                row[key] += e.get(key, 1)
    ranked = sorted(sums.items(), key=lambda item: -item[1]["us"])
    groups = [{"group": g, **{k: v / len(frames) for k, v in row.items()}} for g, row in ranked]
    return {"frames": list(map(figures_of, frames)), "groups": groups}


def assert_matches(actual, expected):
    """`actual` may have more keys."""
    for table, rows in expected.items():
        assert len(actual[table]) == len(rows), table
        for got, wanted in zip(actual[table], rows, strict=True):
            for key, value in wanted.items():
                if isinstance(value, float):
                    assert math.isclose(got[key], value, abs_tol=1e-5, rel_tol=1e-14), (key, got)
                else:
                    assert got[key] == value, (key, got)
