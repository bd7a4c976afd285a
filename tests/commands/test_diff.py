"""`hotlap diff` as people use it. test_diff_statistics.py checks its figures."""

import csv
import io

import pytest
from comparing import Files, diff, flagged
from support import CORPUS, needs_corpus, rows_by_name, run, run_json

BASE = {"main;parse": 4000, "main;emit": 3000, "main;sort": 2000, "main;old": 900, "main;dust": 20}
NEW = {"main;parse": 6500, "main;emit": 3040, "main;sort": 1990, "main;fresh": 500, "main;dust": 1}
TIMES = [1.00, 1.01, 0.99, 1.02, 0.98, 1.00, 1.01, 0.99]


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


def scaled(factor):
    return [time * factor for time in TIMES]


def test_rows_come_largest_first_with_new_and_vanished_ones(files):
    result = diff(files.folded(BASE), files.folded(NEW))
    assert (result["verdict"], result["noise_covers"]) == ("slower", "sampling")
    assert result["change"] == pytest.approx(sum(NEW.values()) / sum(BASE.values()) - 1)
    keys = ("name", "base", "new", "delta", "significant", "presence")
    assert [tuple(row[key] for key in keys) for row in result["rows"]] == [
        ("parse", 4000, 6500, 2500, True, "both"),
        ("old", 900, 0, -900, True, "vanished"),
        ("fresh", 0, 500, 500, True, "new"),
        ("emit", 3000, 3040, 40, False, "both"),
        ("dust", 20, 1, -19, False, "both"),
        ("sort", 2000, 1990, -10, False, "both"),
    ]
    assert [row["name"] for row in result["paths"]] == ["main;parse", "main;old", "main;fresh"]


def test_every_syntax_opens_on_the_verdict(files):
    sides = files.folded(BASE), files.folded({**NEW, "main;a|<b>": 300})
    text = run("diff", *sides).stdout
    assert text.startswith("slower: +24.3% (95% interval ") and "assumed to vary" in text
    markdown = run("diff", *sides, "--markdown").stdout
    assert markdown.startswith("### slower: ") and "a|<b>" not in markdown
    rows = list(csv.DictReader(io.StringIO(run("diff", *sides, "--csv").stdout)))
    assert (rows[0]["name"], rows[0]["delta"]) == ("parse", "2500")


def test_call_paths_show_what_functions_hide(files):
    sides = (
        files.folded({"a;copy": 3000, "b;copy": 900}),
        files.folded({"a;copy": 900, "b;copy": 3000}),
    )
    assert flagged(diff(*sides)) == []
    assert flagged(diff(*sides, "--by", "path")) == ["a;copy", "b;copy"]


def test_normalize_compares_shares(files):
    sides = files.folded(BASE), files.folded({stack: 3 * weight for stack, weight in BASE.items()})
    assert diff(*sides)["verdict"] == "slower" and "parse" in flagged(diff(*sides))
    shares = diff(*sides, "--normalize")
    assert shares["verdict"] in ("same", "inconclusive") and flagged(shares) == []
    assert rows_by_name(shares)["parse"]["new"] == pytest.approx(4000 / 9920)
    assert flagged(diff(sides[0], files.folded(NEW), "--normalize"))[0] == "parse"


def test_a_common_drift_is_no_news_of_any_row(files):
    base = {name: 50_000 for name in "abcde"}
    new = {**{name: 55_000 for name in "abcd"}, "e": 70_000}
    assert flagged(diff(files.folded(base), files.folded({**new, "e": 80_000}))) == ["e"]
    result = diff(files.folded(base), files.folded(new), "--noise", 3)
    assert flagged(result) == ["e"] and result["drift"] == pytest.approx(0.1)
    assert len(flagged(diff(files.folded(base), files.folded(new), "--noise", 0))) == 5
    quieter = {**{name: 42_000 for name in "abcd"}, "e": 53_000}
    first = diff(files.folded(base), files.folded(quieter), "--noise", 3)["rows"][0]
    assert (first["name"], first["significant"]) == ("e", True)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("f.isra.0", "f.constprop.3.part.1"),
        ("f", "f.cold"),
        ("f.llvm.123456", "f.llvm.98765"),
        ("f(int) [clone .isra.0]", "f(int)"),
        ("a::f::h0123456789abcdef", "a::f::hfedcba9876543210"),
        ("core[0123456789abcdef]::f", "core[fedcba9876543210]::f"),
        ("0x7f12345678", "0x55aabbccdd"),
        ("f+0x1a", "f+0x2b"),
        ("A$$Lambda$12/0x0000000800c0a000.run", "A$$Lambda$15/0x0000000800d0b000.run"),
    ],
)
def test_names_match_across_builds(files, old, new):
    [row] = diff(files.folded({f"main;{old}": 500}), files.folded({f"main;{new}": 500}))["rows"]
    assert row["delta"] == 0


@pytest.mark.parametrize(
    ("old", "new"), [("f1", "f2"), ("p.coldStart", "pStart"), ("T<0x1>", "T<0x2>")]
)
def test_different_names_stay_apart(files, old, new):
    assert len(diff(files.folded({f"m;{old}": 5}), files.folded({f"m;{new}": 5}))["rows"]) == 2


def test_one_file_can_hold_both_sides(files):
    result = diff(stdin="m;a 1000 2000\nm;b 500 500\n")
    assert (result["base"], result["new"], flagged(result)) == (1500, 2500, ["a"])
    assert diff(files.hyperfine({"a": TIMES, "b": scaled(0.5)}))["change"] == pytest.approx(-0.5)
    three = files.hyperfine({"a": TIMES, "b": TIMES, "c": scaled(2)})
    assert "3 benchmarks" in run("diff", three, status=2).stderr
    assert diff(three, "--ignore", "b")["change"] == pytest.approx(1)
    assert "only one side" in run("diff", files.folded(BASE), status=2).stderr


def test_perf_against_folded_periods_or_counts(files):
    perf = files.perf({"a": 300, "b": 200, "c": 101})
    for period in (1, 250_000):
        counts = {"app;main;a": 600, "app;main;b": 200, "app;main;c_[k]": 101}
        folded = files.folded({stack: count * period for stack, count in counts.items()})
        result = diff(perf, folded)
        assert (result["base_n"], result["new_n"], flagged(result)) == (601, 901, ["a"])
        assert result["change"] == pytest.approx(300 / 601)
        assert [row["name"] for row in result["paths"]] == ["app;main;a"]


def test_periods_in_folded_stacks_are_not_taken_for_samples(files):
    base = {f"m;f{i}": (1 + i % 3) * 1_000_003 + i for i in range(90)}
    new = {f"m;f{i}": (1 + (i + 1) % 3) * 1_000_003 + i for i in range(90)}
    assert flagged(diff(files.folded(base), files.folded(new))) == []


def test_what_cannot_be_compared_is_refused(files):
    clock, cycles = files.perf({"a": 9}), files.perf({"a": 9}, "cycles")
    results = files.hyperfine({"a": TIMES, "b": TIMES})
    for sides, reason in [
        ((clock, cycles), "which measures cycles"),
        ((clock, files.folded({"x;y": 9})), "which measures count"),
        ((clock, files.spans([("a", 5)])), "which measures time"),
        ((clock, results), "benchmark results"),
        ((results, files.hyperfine({"c": TIMES, "d": TIMES})), "no benchmark in common"),
        ((files.folded(BASE), files.folded({"a;b": 0})), "add up to 0"),
    ]:
        assert reason in run("diff", *sides, status=1).stderr
    assert flagged(diff(clock, cycles, "--normalize")) == []


@pytest.mark.parametrize(
    "words",
    ["A A A", "A --vs", "--vs A", "A --vs A --vs A", "- -", "A A --normalize --fail-above 1"],
)
def test_wrong_usage(files, words):
    path = files.folded(BASE)
    run("diff", *(path if word == "A" else word for word in words.split()), status=2)


def test_lost_events_are_mentioned(files):
    whole = files.perf({"a": 9})
    lossy = files.text(whole.read_text() + "app 7 2.0: PERF_RECORD_LOST lost 12\n")
    assert "lost 12 events" in " ".join(run("diff", whole, lossy).stdout.split())


def test_the_gate_needs_the_whole_interval_and_keeps_the_output(files, tmp_path):
    base, slow = files.hyperfine({"a": TIMES}), files.hyperfine({"a": scaled(1.1)})
    run("diff", base, slow, "--fail-above", 5, "-o", tmp_path / "out.md", status=3)
    assert "slower" in (tmp_path / "out.md").read_text()
    run("diff", base, slow, "--fail-above", 9)
    run("diff", slow, base, "--fail-above", 0)
    assert "inconclusive" in run("diff", base, base, "--fail-above", 0).stderr
    assert diff(base, base, "--min-change", 5)["verdict"] == "same"


def test_runs_of_different_tools_and_missing_benchmarks(files):
    go = files.text("".join(f"BenchmarkA 1 {t * 1e9} ns/op\nBenchmarkB 1 5 ns/op\n" for t in TIMES))
    result = diff(go, files.hyperfine({"BenchmarkA": scaled(2), "BenchmarkC": TIMES}))
    assert result["change"] == pytest.approx(1)
    assert [row["presence"] for row in result["rows"]] == ["both", "vanished", "new"]


def test_less_of_a_rate_is_slower_and_zero_is_a_value(files):
    old, new = (
        files.text(f"BenchmarkA 1 9 ns/op {r} MB/s {b} B/op\n" * 4) for r, b in ((80, 0), (40, 16))
    )
    assert diff(old, new, "--metric", "MB/s", "--fail-above", 20, status=3)["verdict"] == "slower"
    assert flagged(diff(old, new, "--metric", "B/op")) == ["BenchmarkA"]


def test_one_measurement_a_side_proves_nothing_without_a_stated_noise(files):
    sides = files.hyperfine({"./old": [1]}), files.hyperfine({"./new": [2]})
    result = diff(*sides)
    assert (result["verdict"], result["interval"], flagged(result)) == (
        "inconclusive",
        [None, None],
        [],
    )
    assert diff(*sides, "--noise", 10)["interval"] == pytest.approx([2 / 1.1 - 1, 2 * 1.1 - 1])


def test_spans_tell_more_calls_from_slower_calls(files):
    base = files.spans([("read", 100)] * 50 + [("draw", 100)] * 50 + [("wait", 100)] * 50)
    new = files.spans([("read", 100)] * 150 + [("draw", 200)] * 50 + [("wait", 100)] * 50)
    result = diff(base, new)
    assert (result["verdict"], result["frame"], flagged(result)) == (
        "slower",
        None,
        ["read", "draw"],
    )
    assert [row["cause"] for row in result["rows"]] == ["more calls", "slower calls", None]


def test_frames_make_traces_of_different_length_comparable(files):
    base = files.frames([[("update", 900), ("draw", 100)]] * 10)
    longer = files.frames([[("update", 900), ("draw", 100)]] * 30)
    assert diff(base, longer)["change"] == 0
    assert diff(base, longer, "--no-frames")["change"] == pytest.approx(2)
    busier = files.frames([[("update", 900), *[("draw", 100)] * 4]] * 20)
    first = diff(base, busier)["rows"][0]
    assert (first["name"], first["delta"], first["cause"]) == ("draw", 300, "more calls")
    assert flagged(diff(base, busier, "--by", "path")) == ["frame;draw"]
    run("diff", base, longer, "--frame", "absent", status=1)


def test_the_self_time_of_a_frame_has_its_name(files):
    def requests(own):
        events = [
            {"ph": "X", "name": name, "pid": 1, "tid": 1, "ts": 5000 * i, "dur": length}
            for i in range(10)
            for name, length in (("handle", 300 + own), ("parse", 300))
        ]
        return files.json({"traceEvents": events})

    rows = diff(requests(100), requests(900), "--frame", "handle")["rows"]
    assert [(row["name"], row["delta"]) for row in rows if row["delta"]] == [("handle", 800)]


def test_a_huge_allowance_is_not_printed_as_a_percentage(files):
    erratic = files.hyperfine({"a": [1, 5, 2, 9, 3, 7]})
    said = " ".join(run("diff", erratic, erratic).stdout.split())
    assert "a factor of two or more" in said and "assumed to vary" not in said


@pytest.mark.parametrize("flags", [[], ["--frame", "tick"]])
def test_a_traced_function_that_moved_in_its_file_is_the_same_function(files, flags):
    base = files.frames([[("tick (game.py:3)", 900), ("get (host:80)", 100)]] * 10)
    moved = files.frames([[("tick (game.py:14)", 900), ("get (host:80)", 100)]] * 10)
    result = diff(base, moved, "--top", 0, *flags)
    assert result["change"] == 0 and not any(row["delta"] for row in result["rows"])
    assert flags or {"tick (game.py)", "get (host:80)"} <= {row["name"] for row in result["rows"]}


@needs_corpus
def test_pytorch():
    base, again, slow = (
        CORPUS / "pytorch" / f"{name}.json.gz" for name in ("base1", "base2", "slow")
    )
    rerun = diff(base, again)
    assert rerun["verdict"] in ("same", "inconclusive") and flagged(rerun) == []
    result = diff(base, slow, "--fail-above", 100, status=3)
    assert result["verdict"] == "slower"
    assert (result["base"], result["new"]) == pytest.approx((15_840, 44_460), rel=1e-3)
    copy = "Memcpy DtoH (Device -> Pageable)"
    assert set(flagged(result)[:2]) == {copy, "cudaMemcpyAsync"}
    assert rows_by_name(result)[copy]["delta"] == pytest.approx(23_620, rel=1e-3)


def test_filters_choose_the_work_that_the_verdict_is_on(files):
    old = files.frames([[("draw", 1000 + i % 3), ("audio", 500)] for i in range(40)])
    new = files.frames([[("draw", 1000 + i % 3), ("audio", 1500)] for i in range(40)])
    assert diff(old, new, "--fail-above", 5, status=3)["verdict"] == "slower"
    for words in (["--focus", "draw"], ["--ignore", "audio"]):
        found = diff(old, new, "--fail-above", 5, *words)
        assert (found["base"], found["change"]) == (pytest.approx(1000.975), 0)
    assert diff(old, new, "--focus", "audio")["change"] == pytest.approx(2)
    assert diff(old, new, "--hide", "audio")["base"] == pytest.approx(1500.975)


def test_the_stream_of_a_frame_time_capture(files, tmp_path):
    def capture(game, desktop):
        rows = [f"game,1,A,{ms}" for ms in game] + [f"dwm,2,B,{ms}" for ms in desktop]
        header = "Application,ProcessID,SwapChainAddress,MsBetweenPresents"
        return files.text("\n".join([header, *rows, ""]))

    old, new = capture([10] * 30, [16] * 40), capture([12] * 50, [16] * 40)
    assert "those of game" in diff(old, new)["notes"][0]["text"]
    assert diff(old, new)["change"] == pytest.approx(0.2)
    assert diff(old, new, "--process", "dwm")["change"] == 0
    assert diff(old, new, "--swap-chain", "B")["change"] == 0
    assert "nothing matches" in run("diff", old, new, "--process", "x", status=1).stderr
    assert "--process" in run("diff", old, new, "--thread", "game", status=2).stderr
    assert run("report", old, "--process", "game", "-o", tmp_path / "r.html").stderr == ""


def presents(files, **programs):
    """Each program presents for four seconds, at a frame time in milliseconds."""
    rows = [
        f"{name}.exe,{pid},0x{pid + files.count},{ms}\n" * int(4000 / ms)
        for pid, (name, ms) in enumerate(programs.items(), 1)
    ]
    return files.text("Application,ProcessID,SwapChainAddress,MsBetweenPresents\n" + "".join(rows))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"DWM": 4, "game": 10}, {"DWM": 4, "game": 20}),
        ({"dwm": 16, "game": 10, "Discord": 5}, {"Discord": 5, "game": 20, "dwm": 16}),
        ({"game": 10, "viewer": 16}, {"game": 20, "viewer": 16}),
        ({"dwm": 4, "chrome": 5, "game_old": 10}, {"dwm": 4, "chrome": 5, "game_new": 20}),
        ({"dwm": 4, "chrome": 10, "clock": 2000}, {"dwm": 4, "chrome": 20, "clock": 2000}),
        ({"game": 10}, {"game": 20, "other": 5}),
        ({"dwm": 10}, {"dwm": 20}),
    ],
)
def test_both_sides_take_the_program_under_test(files, old, new):
    old, new = presents(files, **old), presents(files, **new)
    found, reverse = diff(old, new), diff(new, old)
    assert (found["base"], found["new"]) == (reverse["new"], reverse["base"]) == (10_000, 20_000)
    assert run_json("frames", old)["summary"]["mean_ms"] == 10


def test_the_desktop_does_not_stand_in_for_a_game_that_is_gone(files):
    sides = presents(files, dwm=16, game=20), presents(files, dwm=16, steamwebhelper=16)
    assert "frames of game.exe" in run("diff", *sides, "--fail-above", 5, status=1).stderr
    assert diff(*sides, "--process", "dwm.exe")["change"] == 0
