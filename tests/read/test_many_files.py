"""Folders and lists of captures, merging in stages, and the spread across files."""

import json
import random
import subprocess
from collections import Counter

import pytest
from pprof_files import Profile, random_profile
from support import HOTLAP, environment, fold, run, run_json


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """Three racks of ten profiles, and each file's stacks."""
    folder = tmp_path_factory.mktemp("fleet")
    stacks = {}
    for host in range(30):
        path = folder / f"rack{host // 10}" / f"host{host}.pb"
        path.parent.mkdir(exist_ok=True)
        data, stacks[path] = random_profile(random.Random(host))
        path.write_bytes(data)
    (folder / ".hidden").write_text("not;this 1\n")
    return folder, stacks


def merged(stacks):
    return sum(stacks.values(), Counter())


@pytest.mark.threaded
def test_every_command_takes_a_folder(fleet):
    folder, stacks = fleet
    assert fold(folder, "--strict") == merged(stacks)
    assert run_json("top", folder)["total"] == merged(stacks).total()
    assert run_json("show", folder)["files"] == 30
    for words in (["flame"], ["convert", "--to", "speedscope"]):
        assert run(*words, folder, "-j", 1).stdout == run(*words, folder, "-j", 4).stdout


def test_lists(fleet, tmp_path):
    folder, stacks = fleet
    names = [str(path) for path in stacks]
    (tmp_path / "fleet").symlink_to(folder)
    lists = {
        "windows": "\r\n".join(["# hosts", "", *names]).encode("utf-16"),
        "print0": "".join(f"{name}\0" for name in names).encode(),
        "relative": b"fleet/rack0\nfleet/rack1\nfleet/rack2\n",
    }
    for name, content in lists.items():
        (tmp_path / name).write_bytes(content)
        assert fold(f"@{tmp_path / name}") == merged(stacks)
    assert fold("@-", stdin="\n".join(names)) == merged(stacks)
    assert "line 2" in run("fold", "@-", stdin=f"{names[0]}\nabsent.pb\n", status=1).stderr


def test_merging_in_stages_gives_the_same_answer(fleet, tmp_path):
    folder, stacks = fleet
    (tmp_path / "racks").mkdir()
    for rack in sorted(folder.glob("rack*")):
        run("convert", rack, "-o", tmp_path / "racks" / f"{rack.name}.pb")
    run("convert", tmp_path / "racks", "-o", tmp_path / "staged.pb")
    run("convert", folder, "-o", tmp_path / "direct.pb")
    assert fold(tmp_path / "staged.pb") == merged(stacks)
    assert (tmp_path / "staged.pb").read_bytes() == (tmp_path / "direct.pb").read_bytes()


def test_the_spread_across_files(fleet):
    folder, stacks = fleet
    top = run_json("top", folder, "--by", "input", "--top", 0, "--focus", "lex")
    totals = {
        str(path): sum(weight for stack, weight in own.items() if "lex" in stack)
        for path, own in stacks.items()
    }
    assert {row["name"]: row["total"] for row in top["rows"]} == totals
    ordered = sorted(totals.values())
    assert [top["spread"][key] for key in ("min", "p50", "max")] == [
        ordered[i] for i in (0, 14, 29)
    ]


def test_strays_are_named_and_left_out(tmp_path):
    data, stacks = random_profile(random.Random(1))
    for name in "bcd":
        (tmp_path / f"{name}.pb").write_bytes(data)
    (tmp_path / "a-notes.txt").write_text("taken on day 3\n")
    (tmp_path / "cut.pb").write_bytes(data[:200])
    done = run("top", tmp_path, "--json")
    assert json.loads(done.stdout)["total"] == 3 * stacks.total()
    for words in ("a-notes.txt", "cut.pb", "cover 3 of the 5 files"):
        assert words in done.stderr
    run("top", tmp_path, "--strict", status=1)
    assert (
        "one of the captures" in run("convert", tmp_path, "-o", tmp_path / "b.pb", status=1).stderr
    )


@pytest.mark.threaded
def test_hundreds_of_files_merge_as_few_do(fleet, tmp_path):
    """So many are read in groups, which an odd file breaks up."""
    folder, stacks = fleet
    names = [*stacks] * 6
    (tmp_path / "cut.pb").write_bytes(names[0].read_bytes()[:-3])
    (tmp_path / "other.txt").write_text("main;lex 1\n")
    names[40:40] = [tmp_path / "cut.pb"]
    names[99:99] = [tmp_path / "other.txt"]
    listing = "\n".join(map(str, names))
    done = run("convert", "@-", "-j", 3, "-o", tmp_path / "all.pb", stdin=listing)
    assert "cut.pb" in done.stderr
    assert "cover 181 of the 182 files" in done.stderr
    assert fold(tmp_path / "all.pb") == {k: 6 * weight for k, weight in merged(stacks).items()}
    assert fold(tmp_path / "all.pb", "--metric", "count") == {"main;lex": 1}

    run("convert", *[folder] * 6, "-o", tmp_path / "direct.pb")
    run("convert", folder, "-o", tmp_path / "once.pb")
    run("convert", *[tmp_path / "once.pb"] * 6, "-o", tmp_path / "staged.pb")
    assert (tmp_path / "staged.pb").read_bytes() == (tmp_path / "direct.pb").read_bytes()


@pytest.mark.parametrize("others", [3, 70])
def test_files_without_the_metric_are_counted(others, tmp_path):
    (tmp_path / "0.pb").write_bytes(Profile([("wall", "seconds")]).add(["f"], 2).encode())
    for number in range(others):
        (tmp_path / f"{number + 1}.pb").write_bytes(Profile().add(["f"], 1, 5).encode())
    assert f"cover 1 of the {others + 1} files" in run("top", tmp_path).stderr
    assert f"cover {others} of the" in run("fold", tmp_path, "--metric", "cpu").stderr
    run("top", tmp_path, "--strict", status=1)


def test_a_link_within_a_folder_does_not_count_twice(tmp_path):
    runs = tmp_path / "runs"
    (runs / "day").mkdir(parents=True)
    (runs / "day" / "1.folded").write_text("a;b 1\n")
    (tmp_path / "2.folded").write_text("a;b 10\n")
    for name, target in (("latest", "day/1.folded"), ("today", "day"), ("other", "../2.folded")):
        (runs / name).symlink_to(target)
    assert fold(runs) == {"a;b": 11}


def test_many_traces_rank_as_few_do(tmp_path):
    for number in range(12):
        spans = [
            {"name": name, "ph": "X", "pid": 1, "tid": 1, "ts": 100 * number + start, "dur": length}
            for name, start, length in (("step", 0, 50 + number), ("load", 10, 20))
        ]
        (tmp_path / f"{number}.json").write_text(json.dumps(spans))
    rows = run_json("top", tmp_path)["rows"]
    assert [(row["name"], row["self"], row["count"]) for row in rows] == [
        ("step", 12 * 30 + sum(range(12)), 12),
        ("load", 12 * 20, 12),
    ]
    assert fold(tmp_path, "--time", "100us..200us") == {"step": 31, "step;load": 20}
    frames = run_json("frames", tmp_path, "--frame", "step")
    assert [one["mean_ms"] * 1000 for one in frames["inputs"]] == list(range(50, 62))


@pytest.mark.outside
def test_memory_does_not_follow_the_number_of_files(fleet, tmp_path):
    """Marked so that the sanitizers, which hold on to freed memory, leave it out."""

    def peak_kb(copies):
        (tmp_path / "list").write_text("".join(f"{path}\n" for path in fleet[1]) * copies)
        command = ["/usr/bin/time", "-f", "%M", HOTLAP, "fold", "-j", "2", f"@{tmp_path / 'list'}"]
        done = subprocess.run(command, capture_output=True, check=True, env=environment())
        return int(done.stderr.split()[-1])

    assert peak_kb(100) < peak_kb(10) + 4096


def write_steps(path, durations, first_us=0):
    """A trace of one thread, whose spans are each called "step" and hold one called "load"."""
    spans, now = [], first_us
    for length in durations:
        spans += [
            {"name": name, "ph": "X", "pid": 1, "tid": 1, "ts": now, "dur": dur}
            for name, dur in (("step", length), ("load", 1))
        ]
        now += length + 1
    path.write_text(json.dumps(spans))
    return path


@pytest.mark.parametrize(
    ("files", "each", "error"), [(9, 3000, 0), (3, 25000, 0), (25, 3000, 0.002)]
)
def test_percentiles_of_many_traces(tmp_path, files, each, error):
    """They are rounded only when both the spans and their different durations are very many."""
    durations = random.Random(1).sample(range(1000, 10**6), files * each)
    for number in range(files):
        write_steps(tmp_path / f"{number}.json", durations[number::files])
    done = run("top", tmp_path, "--json")
    row = json.loads(done.stdout)["rows"][0]
    ordered = sorted(durations)
    assert (row["name"], row["total"], row["max"]) == ("step", sum(durations), ordered[-1])
    assert row["p50"] == pytest.approx(ordered[len(ordered) // 2 - 1], rel=error, abs=0)
    assert row["p99"] == pytest.approx(ordered[len(ordered) * 99 // 100 - 1], rel=error, abs=0)
    assert ("within 0.2%" in done.stderr) == bool(error)
    assert ('"percentiles_estimated": true' in done.stdout) == bool(error)


@pytest.mark.parametrize("files", [2, 12])
@pytest.mark.parametrize("piped", [False, True])
def test_time_counts_from_the_earliest_trace(tmp_path, files, piped):
    """That one comes last, and may be a pipe, which can be read only once."""
    paths = [write_steps(tmp_path / f"{n}.json", [50 + n], 100 * n) for n in reversed(range(files))]
    words = [*paths[:-1], "-" if piped else paths[-1], "--time", "100us..200us"]
    stdin = paths[-1].read_text()
    assert run("fold", *words, stdin=stdin).stdout == "step 50\nstep;load 1\n"
    assert run_json("top", *words, stdin=stdin)["total"] == 51
    heaviest = run_json("top", *words, "--by", "input", stdin=stdin)["rows"][0]
    assert (heaviest["name"], heaviest["total"]) == (str(tmp_path / "1.json"), 51)


@pytest.mark.parametrize("files", [1, 12])
def test_spans_are_picked_from_each_trace(tmp_path, files):
    for number in range(files):
        write_steps(tmp_path / f"{number}.json", [10, 30])
    done = run("convert", tmp_path, "--to", "folded", "--min-duration", "20us")
    assert done.stdout == f"step {30 * files}\n"
    assert "thread ids" in done.stderr
