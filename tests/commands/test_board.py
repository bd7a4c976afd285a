"""`hotlap board`: sbsum.py's figures, none of its defects, and other contests."""

import csv
import json
import math
import random
import resource
import statistics
import subprocess
import time

import pytest
from scipy import stats
from scoreboard import (
    as_lines,
    assert_holds,
    contest,
    geometric_mean,
    launch,
    random_launches,
    ratios,
)
from support import CORPUS, DATA, HOTLAP, environment, needs_corpus, run, run_json, unpacked


class Board:
    def __init__(self, folder):
        self.folder, self.out = folder, folder / "made" / "out"

    def run(self, launches, *flags, **options):
        path = self.folder / "in.jsonl"
        text = launches if isinstance(launches, bytes) else as_lines(launches).encode()
        path.write_bytes(text)
        self.done = run("board", self.out, f"x={path}", *flags, **options)
        return self

    @property
    def summary(self):
        return json.loads((self.out / "summary.json").read_text())

    @property
    def arch(self):
        return self.summary["arch"]["x"]

    @property
    def row(self):
        return self.arch["rows"][0]

    @property
    def history(self):
        return [json.loads(line) for line in (self.out / "history.jsonl").read_text().splitlines()]

    def files(self):
        return {path.name: path.read_bytes() for path in self.out.iterdir()}


@pytest.fixture
def board(tmp_path):
    return Board(tmp_path)


@needs_corpus
@pytest.mark.parametrize(
    "case", ["clean", "old", "two-arch", "failed-repeated", "stray-commit", "history"]
)
def test_the_corpus(board, case):
    folder = CORPUS / "scoreboard" / case
    pairs = [
        f"{a}={folder / a}.jsonl" for a in ("x86_64", "arm64") if (folder / f"{a}.jsonl").exists()
    ]
    for words in [pairs] if pairs else [[f"x86_64={folder}/{n}.jsonl"] for n in "112"]:
        printed = run("board", board.out, *words).stdout
    assert printed == (board.out / "scoreboard.md").read_text()
    wanted = json.loads((folder / "summary.json").read_text())
    assert_holds(board.summary, wanted)
    assert list(board.summary["arch"]) == list(wanted["arch"])
    if case != "stray-commit":
        lines = (folder / "history.jsonl").read_text().splitlines()
        assert_holds(board.history, [json.loads(line) for line in lines], "history")


@pytest.mark.threaded
def test_random_launches_give_pythons_figures_however_they_are_read(board):
    launches = random_launches(1, 2100)
    wanted = ratios(launches, "ncpu")
    seen = []
    for flags, block in (("-j1", ""), ("-j4", 3000)):
        rows = board.run(launches, flags, env={"HOTLAP_BLOCK_SIZE": block}).arch["rows"]
        seen.append(rows)
    assert seen[0] == seen[1]
    assert [(r["wl"], r["x_cpu"]) for r in rows] == sorted(wanted.items(), key=lambda p: -p[1])
    assert board.arch["geo_cpu"] == geometric_mean(wanted.values())
    assert board.arch["geo_ship"] == geometric_mean(ratios(launches, "nship").values())
    assert board.arch["within"] == sum(ratio <= 1.05 for ratio in wanted.values())
    for row in rows[:99]:
        own = [one for one in launches if (one["wl"], one["variant"]) == (row["wl"], "jit")]
        assert row["jit"]["rss"] == statistics.median(one["rss"] for one in own)


def test_intervals_are_paired_for_a_suite_and_otherwise_allow_for_a_rerun(board):
    jit, ncpu = [12.0, 13.1, 12.4, 14.0], [10.0, 10.9, 10.2, 11.8]
    logs = [[math.log(value) for value in side] for side in (jit, ncpu)]
    wanted = [round(math.exp(end), 3) for end in stats.ttest_rel(*logs).confidence_interval()]
    assert board.run(contest("a", jit, ncpu, hotlap_launch=1)).row["x_cpu_interval"] == wanted
    assert board.arch["geo_cpu_interval"] == wanted
    welch = stats.ttest_ind(*logs, equal_var=False).confidence_interval()
    low, high = board.run(contest("a", jit, ncpu)).row["x_cpu_interval"]
    assert low < math.exp(welch.low) and math.exp(welch.high) < high
    assert "x_cpu_interval" not in board.run(contest("a", [2], [1])).row
    assert "geo_cpu_interval" not in board.arch


def two_variants(rounds, **more):
    """Twelve workloads, on which `new` costs up to a third more. Each round is in random order."""
    rng = random.Random(rounds)
    launches = []
    for number in range(12):
        for turn in range(1, rounds + 1):
            level = rng.uniform(9, 10)
            sides = [("old", 1, 1), ("new", 2, 1 + max(0, number - 4) ** 2 / 150)]
            if "hotlap_launch" in more:
                sides = sides[::-1] if turn == 1 else rng.sample(sides, 2)
            for variant, place, factor in sides:
                cpu, rss = (level * factor * rng.gauss(1, 0.002) for _ in range(2))
                one = launch(f"w{number}", variant, turn, cpu, rss=rss, place=place, **more)
                launches.append(one | {"ok": (number, turn, variant) != (3, 2, "new")})
    return launches


def as_ratios(interval, places=3):
    return pytest.approx([1 + float(end) for end in interval], abs=0.51 / 10**places)


@pytest.mark.parametrize("rounds", [1, 3, 12])
@pytest.mark.parametrize("more", [{}, {"hotlap_launch": 1}], ids=["runner", "suite"])
def test_diff_and_board_give_the_same_answer_for_one_file(board, rounds, more):
    table = board.run(two_variants(rounds, **more), "--csv").done.stdout.splitlines()
    verdicts = {row["wl"]: row["verdict"] for row in csv.DictReader(table)}
    rows = {row["wl"]: row for row in board.arch["rows"]}
    path = board.folder / "in.jsonl"
    costs, memory = (run_json("diff", path, "--metric", name) for name in ("cpu", "rss"))
    assert board.arch["geo_cpu_interval"] == as_ratios(costs["interval"])
    assert len(costs["rows"]) == len(memory["rows"]) == len(rows)
    for row in costs["rows"]:
        assert rows[row["name"]]["x_cpu_interval"] == as_ratios(row["interval"])
        assert (verdicts[row["name"]] == "slower") == row["significant"]
    for row in memory["rows"]:
        assert rows[row["name"]]["x_rss_interval"] == as_ratios(row["interval"], 2)
    assert verdicts["w0"] != "slower"
    if more and rounds > 1:
        assert verdicts["w11"] == "slower"


def test_a_variant_called_base_is_the_baseline_wherever_it_comes(board):
    board.run([launch("a", "new", 1, 3), launch("a", "base", 1, 2)])
    assert (board.summary["baselines"], board.row["x_cpu"]) == (["base"], 1.5)
    assert float(run_json("diff", board.folder / "in.jsonl")["change"]) == pytest.approx(0.5)


def test_diff_and_board_agree_where_more_is_better(board, tmp_path):
    for name, rates in (("old", (50, 51, 52)), ("new", (20, 21, 21))):
        (tmp_path / name).write_text("".join(f"BenchmarkA 9 1 ns/op {r} MB/s\n" for r in rates))
    flags = ["--subject=new", "--baseline=old", "--metric=MB/s", "--csv"]
    table = run("board", board.out, "x/old=old", "x/new=new", *flags, cwd=tmp_path).stdout
    found = run_json("diff", "old", "new", "--metric=MB/s", cwd=tmp_path)
    low, high = (1 / (1 + float(end)) for end in reversed(found["interval"]))
    assert board.row["x_cpu_interval"] == [round(low, 3), round(high, 3)]
    assert table.split(",")[-1].strip() == found["verdict"] == "slower"


def test_the_table(board):
    launches = contest("a", [3, 5], [2, 2], unit="op", rss=10.5, first=0.125)
    launches[0] |= {"mode": "cold", "ttfp": 7.5, "tti": 20, "cpu_to_idle": 3.25}
    text = board.run(launches + contest("start:b", [9], [1])).done.stdout
    assert (
        "| a | op | **2.00** | 1.50..2.50 | - | 4.000 | 2.000 | 0.12 / - / 0.12 | 8 / - | 20 / - "
        "| 3.2 | 10 / 10 | yes |"
    ) in text
    assert text.index("| a |") < text.index("outside the geometric") < text.index("| start:b |")
    assert (board.arch["geo_cpu"], board.row["wl"]) == (2, "start:b")


@pytest.mark.parametrize("text", [b"", b"\n\n", b"nonsense\n", b'{"wl": "a"}\n'])
def test_no_launch_leaves_the_last_board(board, text):
    before = board.run(contest("a", [2], [1])).files()
    assert "no usable launch" in board.run(text, status=1).done.stderr
    assert board.files() == before


def test_usage(board, tmp_path):
    board.run(contest("a", [2], [1]))
    pair = f"x={tmp_path}/in.jsonl"
    for words in ([], ["o"], ["o", "in.jsonl"], ["o", pair, pair], ["o", "=f"]):
        run("board", *words, status=2, cwd=tmp_path)
    run("board", "o", "x=absent", status=1, cwd=tmp_path)
    assert (
        "there are jit, ncpu"
        in run("board", "o", pair, "--subject=git", status=1, cwd=tmp_path).stderr
    )
    assert not (tmp_path / "o").exists()
    assert "y is left out" in run("board", board.out, pair, "y=/dev/null").stderr
    run("board", board.out, f"x={board.out}/history.jsonl", status=1)


@pytest.mark.parametrize(
    "line",
    [
        b"not json",
        b"[1]",
        b'{"wl": "a", "variant": "jit", "ok": true, "cpu": 9}',
        b'{"wl": "a", "label": "l", "ok": true, "cpu": 9}',
        b'{"wl": "a", "label": "l", "variant": "jit", "ok": true, "cpu": "9"}',
        b'{"wl": "a", "label": "l", "variant": "jit", "ok": true, "cpu": NaN}',
        b'{"wl": "a", "label": "l", "variant": "jit", "ok": true, "cpu": 1e999}',
        b'{"wl": "a", "label": "\xff", "variant": "jit", "ok": true, "cpu": 9}',
        b'{"wl": "a", "label": "l", "variant": "fail", "ok": true, "cpu": 9}',
        b'{"wl": "a", "label": "l", "variant": "jit", "ok": true, "cpu": 9',
        b'{"wl": "a", "label": "l", "variant": "jit", "ok": true, "cpu": 9} x',
    ],
)
def test_a_bad_line_is_skipped_with_its_number(board, line):
    good = as_lines(contest("a", [2], [1])).encode()
    board.run(b"\xef\xbb\xbf" + good + line + b"\n" + good)
    assert ": 1, at line 3" in board.done.stderr
    assert (board.row["x_cpu"], board.row["fail"]) == (2, [])
    board.run(good + line, "--strict", status=1)


def test_files_as_people_save_them(board):
    launches = random_launches(2, 5)
    wanted = board.run(launches).arch
    compact = "\r\n\r\n".join(
        json.dumps(dict(reversed(one.items())), separators=",:") for one in launches
    )
    for text in (compact.encode(), compact.encode("utf-16")):
        assert board.run(text).arch == wanted
        assert board.done.stderr == ""


@pytest.mark.parametrize("ratio", [10, 0.1])
def test_the_mean_does_not_overflow(board, ratio):
    launches = [one for n in range(400) for one in contest(f"w{n}", [ratio], [1])]
    board.run(launches + contest("tiny", [1], [1e5]))
    assert board.arch["geo_cpu"] == ratio
    assert "rounds to 0" in board.done.stderr


def test_repeats_failures_and_checksums(board):
    launches = [
        launch("a", "jit", 1, 9, commit="old", label="same"),
        launch("a", "ncpu", 1, 1, label="same", check=0),
        launch("a", "jit", 1, 2, label="same", check=5),
        launch("a", "jit", 2, 2, tick_ins=7),
        launch("a", "jit", 3, None),
        launch("a", "jit", 4, 1, ok=0, err=None, exit=-9),
        launch("a", "jit", None, 1, ok="", err="é|\n" + "é" * 200),
    ]
    row = board.run(launches).row
    assert (row["x_cpu"], row["tree"], row["checks_agree"]) == (2, "c0+d0", False)
    assert row["fail"] == ["jit r3: no cpu", "jit r4: exit -9", "jit r-: é|\n" + "é" * 117]
    assert (row["jit"]["tick_ins"], row["jit"]["draw_ins"]) == (7, None)
    assert "CHECKSUM, FAIL 3 |" in board.done.stdout
    assert "jit r-: é\\| é" in board.done.stdout
    assert "and 3 more" in board.run(contest("a", [1] * 15, [], ok=False)).done.stdout


def test_history_keeps_each_new_result_under_its_own_tree(board):
    board.run(contest("a", [2], [1]) + contest("b", [3], [1], commit="c1") + contest("c", [1], [1]))
    assert [(line["wl"], line["commit"]) for line in board.history] == [
        ("b", "c1"),
        ("a", "c0"),
        ("c", "c0"),
    ]
    assert "- c1+d0: b" in board.done.stdout
    for cpu, lines in ((2, 3), (4, 4), (4, 4), (2, 5)):
        assert len(board.run(contest("a", [cpu], [1])).history) == lines
    board.run(
        [launch("a", "jit", 1, 7, unit="op"), launch("a", "ncpu", 1, 1, commit=None, unit="s")]
    )
    assert (len(board.history), board.row["tree"]) == (5, "-+d0,c0+d0")
    assert "several trees" in board.done.stderr and "different units" in board.done.stderr


def test_a_damaged_history_is_kept(board):
    board.out.mkdir(parents=True)
    (board.out / "history.jsonl").write_text('[1]\n{"commit": "c')
    board.run(contest("a", [2], [1]))
    first, second, third = (board.out / "history.jsonl").read_text().splitlines()
    assert (first, second, json.loads(third)["x_cpu"]) == ("[1]", '{"commit": "c', 2)
    assert "unreadable lines" in board.done.stderr


def test_writers_at_once_lose_and_double_nothing(board, tmp_path):
    for number in range(4):
        (tmp_path / f"{number}").write_text(as_lines(contest(f"w{number}", [2], [1])))
    commands = [[HOTLAP, "board", board.out, f"x={tmp_path}/{n % 4}"] for n in range(12)]
    writers = [subprocess.Popen(c, stdout=subprocess.DEVNULL, env=environment()) for c in commands]
    assert [writer.wait() for writer in writers] == [0] * 12
    assert sorted(line["wl"] for line in board.history) == ["w0", "w1", "w2", "w3"]


def test_a_kill_loses_and_doubles_no_line(board):
    before = len(board.run(contest("old", [2], [1])).history)
    launches = [one for n in range(5000) for one in contest(f"w{n}", [2], [1])]
    (board.folder / "many").write_text(as_lines(launches))
    command = [HOTLAP, "board", board.out, f"x={board.folder}/many"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment()) as writer:
        # The summary and the history are each written beside their place.
        while writer.poll() is None and len(list(board.out.glob(".hotlap-*"))) < 2:
            time.sleep(0.0002)
        writer.kill()
    assert len(board.history) in (before, before + 5000)
    assert len(board.run(launches).history) == before + 5000


def test_a_full_disk_changes_nothing(board):
    before = board.run(random_launches(3, 40)).files()
    size = len(before["history.jsonl"]) + 50

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    board.run(contest("new", [2], [1]), status=1, preexec_fn=limit)
    assert board.files() == before


def test_another_contest(board):
    launches = [launch("a", name, 1, cpu, wall=9 - cpu) for name, cpu in (("gcc", 4), ("clang", 5))]
    assert (board.run(launches).row["x_cpu"], board.arch["within"]) == (1.25, 0)
    assert board.run(launches, "--within=25").arch["within"] == 1
    assert board.run(launches, "--subject=gcc").row["x_cpu"] == 0.8
    assert board.run(launches, "--metric=wall").row["x_cpu"] == 0.8
    names = [
        series["name"] for series in run_json("history", board.out / "history.jsonl")["series"]
    ]
    assert names == ["x a clang/gcc", "x a gcc/clang", "x a clang/gcc wall"]


def test_other_tools_results(board, tmp_path):
    both = b"BenchmarkSort/impl=std-8 9 400 ns/op 5 MB/s\n"
    both += b"BenchmarkSort/impl=radix-8 9 100 ns/op 20 MB/s\n"
    for metric in ("time", "MB/s"):
        board.run(both, "--subject=radix", "--baseline=std", "--metric", metric)
        assert "Sort/impl=*" in board.row["wl"] and board.row["x_cpu"] == 0.25
    for name, ns in (("old", 100), ("new", 150)):
        (tmp_path / name).write_text(f"BenchmarkA 9 {ns} ns/op\nBenchmarkB 9 {ns * ns} ns/op\n")
    flags = ["--subject=new", "--baseline=old", "--commit=v2"]
    run("board", board.out, "x/old=old", "x/new=new", *flags, cwd=tmp_path)
    assert [row["x_cpu"] for row in board.arch["rows"]] == [2.25, 1.5]
    assert board.history[-1]["commit"] == "v2"


def test_a_board_of_other_results_has_no_empty_column(board):
    text = board.run(b"BenchmarkA 9 400 ns/op\nBenchmarkB 9 100 ns/op\n").done.stdout
    header, _, row = (line.split(" | ") for line in text.splitlines() if line.startswith("|"))
    assert len(header) == len(row) == 6 and "-" not in row
    assert not any(word in text for word in ("first frame", "Settle", "memory"))
    launches = [launch("a", name, 1, 2, rss=7) for name in ("gcc", "clang")]
    assert "| gcc ms | memory MB | ok |" in board.run(launches).done.stdout


def test_the_costs_of_microbenchmarks_have_three_digits(board):
    text = board.run(b"BenchmarkA 9 412 ns/op\nBenchmarkB 9 1.5 ns/op\n").done.stdout
    assert "| 0.00000150 | 0.000412 |" in text


def test_a_later_file_of_a_folder_replaces_a_launch_or_a_failure(board, tmp_path):
    (tmp_path / "in").mkdir()
    first = [*contest("a", [9], [1]), launch("a", "jit", 2, 1, ok=False)]
    (tmp_path / "in/1.jsonl").write_text(as_lines(first))
    (tmp_path / "in/2.jsonl").write_text(as_lines(contest("a", [2, 4], [], settle=5)))
    run("board", board.out, f"x={tmp_path}/in")
    assert (board.row["x_cpu"], board.row["fail"], board.summary["settle"]) == (3, [], 5)


def test_costs_keep_every_digit(board):
    rng = random.Random(4)
    costs = {f"w{n}": rng.uniform(1.96, 2) for n in range(200)}
    assert any(cost / 1000 * 1000 != cost for cost in costs.values())
    rows = board.run([launch(wl, "jit", 1, cost) for wl, cost in costs.items()]).arch["rows"]
    assert {row["wl"]: row["jit"]["cpu"] for row in rows} == costs


def test_launches_are_runs_for_the_other_commands():
    shown = run_json("show", "-", stdin=as_lines(contest("a", [2, 4, 9], [1])))
    assert shown["format"] == "launches"
    assert [float(one["median_s"]) for one in shown["benchmarks"]] == [0.004, 0.001]


def test_launches_of_version_1_open(board):
    text = unpacked(DATA / "launches-v1.jsonl.gz")
    launches = [json.loads(line) for line in text.splitlines()]
    row = board.run(text).row
    own = [one for one in launches if (one["wl"], one["variant"]) == (row["wl"], "jitless")]
    assert row["jitless"]["cpu"] == statistics.median(one["cpu"] for one in own)
    newer = text.replace(b'"hotlap_launch": 1', b'"hotlap_launch": 2')
    assert "update it" in board.run(newer, status=1).done.stderr
