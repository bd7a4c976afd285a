"""`frames` on GPU encoder logs: the figures, the views, and damage."""

import json
import math
import random
import re
import statistics

import pytest
from encoder_logs import (
    assert_matches,
    compute,
    expected_of,
    frames_json,
    odd_log,
    phase,
    render,
    totals,
)
from support import CORPUS, corpus_cases, run, run_json

ANSWERS = sorted((CORPUS / "gpu-log").glob("*.json")) if CORPUS else []
SMALL = (
    render(7, 0, 1000, -12.5, depth=1, tail=" load 1024 KB store 3072 KB fmt 115/252")
    + compute(7, 1, 500, 1987.5)
    + render(7, 2, 250, 2000, size="64x64")
    + totals(7, 3)
    + render(9, 0, 100)
)


def row_with(text, first):
    return next(
        re.split(r"\s\s+", s.strip()) for s in text.splitlines() if s.strip().startswith(first)
    )


@pytest.mark.parametrize("case", corpus_cases([p.name.split(".")[:2] for p in ANSWERS]))
def test_the_corpus(case):
    name, view = case
    flags = ["--ab"] if view == "ab" else ["--by", view, "--top", "2"]
    expected = json.loads((CORPUS / "gpu-log" / f"{name}.{view}.json").read_text())
    assert_matches(frames_json(CORPUS / "gpu-log" / f"{name}.log", *flags), expected)


@pytest.mark.parametrize("by", ["shape", "class"])
@pytest.mark.parametrize("seed", range(3))
def test_odd_logs_match_a_plain_reading_however_they_are_divided(seed, by):
    log = odd_log(seed)
    whole = frames_json("--by", by, stdin=log)
    assert_matches(whole, expected_of(log, by))
    for size in (1, 997):
        assert frames_json("--by", by, "-j", 3, stdin=log, env={"HOTLAP_BLOCK_SIZE": size}) == whole


@pytest.mark.parametrize("seed", range(6))
def test_mangled_lines_are_read_as_the_grammar_says(seed):
    rng = random.Random(seed)
    lines = []
    for frame in range(400):
        line = rng.choice(
            (render(frame, 1, 12.5), render(frame, 1, 3, tail=""), compute(frame, 1, 4))
        )
        at = rng.randrange(len(line))
        junk = rng.choice(("", ".", " ", "\t", "-", "\r", "\0", "x", "[", "é"))
        lines.append(line[:at] + junk + rng.choice((line[at:], line[at + 1 :], "\n", "")))
        lines.append(render(frame, rng.choice((1, 257)), 5))
    log = "".join(lines)
    actual = frames_json(stdin=log, env={"HOTLAP_BLOCK_SIZE": 500})
    assert_matches(actual, expected_of(log, "shape"))


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_line_endings_can_be_mixed(ending):
    log = "a\n" * 50 + (SMALL + "[gpuprof] F1 cut").replace("\n", ending)
    done = run("frames", "--json", stdin=log)
    found = json.loads(done.stdout)
    (warning,) = found.pop("warnings")
    assert found == frames_json(stdin=SMALL)
    assert "line 56" in done.stderr and "line 56" in warning["problem"]


def test_the_text_has_the_figures():
    text = run("frames", "--top", 1, stdin=SMALL).stdout
    assert row_with(text, "7 ") == [
        "7",
        "2.50",
        "1.75",
        "1.00",
        "3",
        "2",
        "10",
        "2",
        "5",
        "1.25",
        "0.75",
    ]
    assert row_with(text, "1920x1080")[1:] == ["0.5", "0.50", "54.1", "1000.0", "2", "0.5", "1.5"]
    assert row_with(text, "other")[:3] == ["other (3 groups)", "1.5", "0.42"]
    assert row_with(text, "total")[:3] == ["total", "2.0", "0.93"]
    assert "other" not in run("frames", "--top", 0, stdin=SMALL).stdout


def test_a_long_log_lists_its_slowest_frames_unless_all_are_asked_for():
    log = "".join(render(1000 + n, 0, 500 + n) for n in range(150))
    rows = re.compile(r"^ +(1\d\d\d) +0\.", re.M)
    assert rows.findall(run("frames", stdin=log).stdout) == [str(1149 - n) for n in range(10)]
    assert len(rows.findall(run("frames", "--all-frames", stdin=log).stdout)) == 150
    assert len(run("frames", "--csv", stdin=log).stdout.splitlines()) == 151


def test_the_timeline():
    text = run("frames", "--timeline", 7, "--frames", 9, stdin=SMALL).stdout
    assert row_with(text, "0 ") == [
        *("0", "-12.5", "1000.0"),
        "pass 1 1920x1080 1c+d draws 5 loads 1 load 1024 KB store 3072 KB RGBA16Float/Depth32Float",
    ]
    assert row_with(text, "1 ")[:4] == ["1", "+1987.5", "500.0", "1000.0"]
    assert "copies 7 (uniform updates 8) dispatches 9" in text


def test_encoders_that_start_together_keep_their_order():
    log = render(1, 5, 10) + render(1, 2, 99) + render(1, 3, 50, -1)
    assert [e["index"] for e in frames_json("--timeline", 1, stdin=log)["timeline"]] == [3, 5, 2]


def test_two_runs_stay_apart():
    log = render(1, 0, 100) + totals(1, 1) + render(1, 0, 300) + totals(1, 1, "9.50")
    done = run("frames", "--frames", 1, "--json", stdin=log)
    rows = json.loads(done.stdout)["frames"]
    assert [(f["sum_us"], f["render_ms"]) for f in rows] == [(100, 1.25), (300, 9.5)]
    assert "more than one run" in done.stderr
    done = run("frames", "--timeline", 1, stdin=log)
    assert "300.0" in done.stdout
    assert "the last of them" in done.stderr


@pytest.mark.parametrize(
    "line",
    [
        render(2, 0, "1.2.3"),
        render(2, 0, "."),
        render(2, 0, -5),
        render(2, 0, 5).replace(" F", "\N{NO-BREAK SPACE}F"),
        "[gpuprof] fra\n",
        render(2, 0, "1e3"),
        render(2, 0, "9" * 30),
        render(2, 0, 5).split(" seg")[0] + "\n",
        render(2, 0, 5, tail=" load 1024 KB sto"),
        render(2, 0, 5, tail=" fmt 70"),
        render(2, 0, 5, draws=2**64 + 1),
        render(2, 0, 5, size=f"{2**32}x{2**32}"),
        render(1, 1, 0)[:-1] + render(2, 0, 5),
        phase(1, "two words", 10),
        phase(1, "base", 10)[:-20] + "\n",
        totals(1, 1, "1..2"),
    ],
)
def test_damaged_lines_are_counted(line):
    log = render(1, 0, 100) + "[gpuprof] Frames 3-9 are on\n" + line * 2
    done = run("frames", "--json", stdin=log)
    assert {f["frame"] for f in json.loads(done.stdout)["frames"]} == {1}
    assert "2, the first at line 3" in done.stderr
    run("frames", "--strict", stdin=log, status=1)


def test_lost_encoders_and_missing_fields_are_told():
    assert "frame 1 says 2 and has 1" in run("frames", stdin=render(1, 0, 5) + totals(1, 2)).stderr
    assert "0 MB: 1" in run("frames", stdin=render(1, 0, 5, tail="") + render(1, 1, 5)).stderr
    assert run("frames", stdin=SMALL).stderr == ""


def test_choosing_frames(tmp_path):
    (tmp_path / "run.log").write_text(SMALL + render(11, 0, 300))
    done = run("frames", "--json", "--frames", 11, 8, 9, "run.log", cwd=tmp_path)
    document = json.loads(done.stdout)
    assert [f["frame"] for f in document["frames"]] == [9, 11]
    assert [g["us"] for g in document["groups"]] == [200]
    assert "no frame 8; the frames are 7, 9, 11" in done.stderr
    assert [f["frame"] for f in frames_json("--time", "1ms..", stdin=SMALL)["frames"]] == [9]


@pytest.mark.parametrize(
    ("flags", "log", "status", "message"),
    [
        (["--frames", 1, 2], SMALL, 1, "no frame 1, 2; the frames are 7, 9"),
        (["--frames", 7, 1, "--strict"], SMALL, 1, "no frame 1"),
        (["--timeline", 99], "".join(render(n, 0, 1) for n in range(25)), 1, "19 and 5 more"),
        (["--top", -1], SMALL, 2, "whole number"),
        (["--by", "colour"], SMALL, 2, "shape and class"),
        (["--budget", "16"], SMALL, 2, "60fps"),
        (["missing.log"], "", 1, "cannot open"),
        (["--ab"], SMALL, 1, "DM_AB"),
        (["--ab", "--ab-skip", 2], phase(1, "base", 5), 1, "--ab-skip"),
        ([], phase(1, "base", 5), 1, "DM_NVN_GPUPROF"),
        ([], "[host] ready\n", 1, "DM_NVN_GPUPROF"),
        ([], "heap grew by 12\n", 1, "DM_NVN_GPUPROF"),
        ([], "", 1, "DM_NVN_GPUPROF"),
        ([], "".join(render(n, 0, 10**15) for n in range(12)), 1, "70 years"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else None,
)
def test_refusals(flags, log, status, message):
    done = run("frames", *flags, stdin=log, status=status)
    assert done.stdout == ""
    assert message in done.stderr


@pytest.mark.parametrize("noise", [b"[io] streamed it\n", b"heap;grew by 12\n", b"\xff\0 bytes\n"])
def test_the_first_record_can_lie_far_in(noise):
    assert frames_json(stdin=noise * 30_000 + SMALL.encode()) == frames_json(stdin=SMALL)


def test_other_commands_see_the_same_work(tmp_path):
    log = tmp_path / "run.log"
    log.write_text(SMALL + render(9, 1, 30, 10) + render(9, 2, 0, 100) + render(10, 0, 1))
    document = frames_json(log, "--by", "class")
    total = sum(f["sum_us"] for f in document["frames"])
    assert [f["spans"] for f in document["frames"]] == [3, 3, 1]
    assert run_json("top", log)["total"] == total == 1881
    assert f"hotlap frames {log}" in run("show", log).stdout
    for name in ("out.json", "out.pftrace"):
        run("convert", log, "-o", tmp_path / name)
        assert run_json("top", tmp_path / name, "--strict")["total"] == total
        again = frames_json(tmp_path / name, "--by", "class")
        assert (again["frames"], again["groups"]) == (document["frames"], document["groups"])


def test_several_logs_follow_each_other(tmp_path):
    (tmp_path / "a").write_text(SMALL + phase(1, "base", 5))
    document = frames_json(tmp_path / "a", tmp_path / "a")
    assert [(f["frame"], f["spans"]) for f in document["frames"]] == [(7, 3), (9, 1)] * 2
    assert frames_json(tmp_path / "a", tmp_path / "a", "--ab")["configs"][0]["phases"] == 2


def phases(**configs):
    pairs = [(name, gpu) for name, values in configs.items() for gpu in values]
    return "".join(phase(n, name, gpu) for n, (name, gpu) in enumerate(pairs, 1))


def test_phases_get_verdicts():
    base = [10.1, 10.4, 9.9]
    slow = [11.2, 10.9, 11.8, 11.1, 11.5]
    log = phase(0, "base", 99) + phases(base=base, slow=slow, fast=[8, 8.1], once=[5], close=base)
    configs = {c["config"]: c for c in frames_json("--ab", "--timeline", 1, stdin=log)["configs"]}
    assert {name: c["verdict"] for name, c in configs.items()} == {
        "base": None,
        "slow": "slower",
        "fast": "faster",
        "once": "inconclusive",
        "close": "inconclusive",
    }
    ratio = statistics.geometric_mean(slow) / statistics.geometric_mean(base)
    assert math.isclose(configs["slow"]["change"], ratio - 1)
    # From scipy.stats.ttest_ind(log(slow), log(base), equal_var=False).confidence_interval().
    assert configs["slow"]["interval"] == pytest.approx([0.05987594334341, 0.17283602913898])
    assert configs["once"]["interval"] is None
    text = run("frames", "--ab", stdin=log).stdout
    assert "15 phases read, 1 left out" in text
    assert row_with(text, "slow")[1:] == ["slower", "+11.5%", "+6.0% to +17.3%", "+1.10", "+1.10"]
    assert "once: an interval needs two phases" in text
    assert frames_json("--ab", "--min-change", 10, stdin=log)["configs"][-1]["verdict"] == "same"


def test_phases_say_what_was_left_out_or_missing():
    log = phase(1, "a", 5, tail=False) + phase(2, "a", 6, tail=False) + phase(1, "b", 7)
    done = run("frames", "--ab", stdin=log)
    assert "3 phases read, 0 left out" in done.stdout
    assert "is called base" in done.stdout
    assert row_with(done.stdout, "a ") == ["a", "2", "5.50", "6.50", "8.50", "20.00", "-", "-", "-"]
    assert "goes back" in done.stderr
