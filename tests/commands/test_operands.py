"""Every command that reads captures takes files, folders and lists alike."""

import json
import os
import shutil

import pytest
from comparing import diff
from support import DATA, run

GATE = ["--fail-above", 20]


def profile(scale, i):
    return f"main;a {scale * 1000 + i}\nmain;b {scale * 2000 + i}\n"


def trace(scale, i):
    length = scale * 100 + i
    span = {"ph": "X", "pid": 1, "tid": 1, "dur": length}
    events = [{**span, "name": "frame", "ts": n * length} for n in range(8)]
    return json.dumps({"traceEvents": events})


def results(scale, i):
    return "".join(f"Benchmark{n}-8 9 {scale * 100 + i + k} ns/op\n" for n in "AB" for k in (0, 1))


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def spellings(folder, make, scale, count=5):
    """Writes the files, and returns each way to name them. The first is one by one."""
    os.makedirs(f"{folder}/deep")
    names = [f"{folder}/{i}.txt" for i in range(count - 1)] + [f"{folder}/deep/last.txt"]
    for i, name in enumerate(names):
        with open(name, "w") as file:
            file.write(make(scale, i))
    for name, lines in (("files", names), ("folder", [folder]), ("rest", names[1:])):
        with open(f"{folder}.{name}", "w") as file:
            file.write("".join(f"{line}\n" for line in lines))
    ways = [names, [folder], [f"{folder}/"], [f"@{folder}.files"], [f"@{folder}.folder"]]
    return ways + [[names[0], f"@{folder}.rest"], [*names[:-1], f"{folder}/deep"]] * (count > 1)


@pytest.mark.parametrize(
    ("make", "before", "after"),
    [
        *((make, ["show"], ["--csv"]) for make in (profile, trace, results)),
        *((make, ["top"], ["--json"]) for make in (profile, trace)),
        *((make, ["fold"], []) for make in (profile, trace)),
        (profile, ["top", "--by", "input"], ["--json"]),
        (profile, ["flame", "--title", "t", "-o", "-"], []),
        (profile, ["convert", "--to", "folded", "-o", "-"], []),
        (profile, ["report", "--title", "t", "-o", "-"], []),
        (trace, ["frames"], ["--json"]),
        (trace, ["sql"], ["SELECT count(*) FROM spans"]),
    ],
)
def test_commands_that_merge_their_files(make, before, after):
    def output(words):
        text = run(*before, *words, *after).stdout
        # A page's summary repeats the operands as they were typed.
        return [line for line in text.splitlines() if 'id="block-answer"' not in line]

    named, *others = spellings("runs", make, 1)
    wanted = output(named)
    assert wanted
    for words in others:
        assert output(words) == wanted, words


@pytest.mark.parametrize("make", [profile, trace, results])
def test_diff_keeps_each_side_to_itself(make):
    old, new = spellings("old", make, 2), spellings("new", make, 3)
    wanted = diff(*old[0], "--vs", *new[0], *GATE, status=3)
    assert wanted["change"] == pytest.approx(0.5, abs=0.01)
    assert wanted["noise_covers"] == "runs"
    for base, other in [*zip(old, new, strict=True), *zip(old, new[::-1], strict=True)]:
        assert diff(*base, "--vs", *other, *GATE, status=3) == wanted
        if len(base) == len(other) == 1:
            assert diff(*base, *other, *GATE, status=3) == wanted


def test_diff_of_one_folder_is_that_of_its_files():
    named, folder, *_ = spellings("two", results, 1, count=2)
    assert diff(*folder) == diff(*named)
    for words in spellings("three", results, 1, count=3)[:5]:
        assert "--vs" in run("diff", *words, status=2).stderr


def test_a_stray_file_is_left_out_but_an_unreadable_result_trips_the_gate(tmp_path):
    spellings("old", results, 1), spellings("new", results, 1)
    wanted = diff("old", "new", *GATE)
    (tmp_path / "old" / "0-README.md").write_text("How to run these.\n")
    found = diff("old", "new", *GATE)
    assert "5 of the 6 files" in found.pop("warnings")[0]["problem"] and found == wanted
    assert "left out old/0-README.md" in run("diff", "old", "new").stderr
    (tmp_path / "new" / "9.txt").write_text("")
    said = run("diff", "old", "new", *GATE, status=3).stdout
    assert said.startswith("Gate tripped: results in new/9.txt are damaged or unusable")


def test_history_adds_them_and_reads_them(tmp_path):
    found = []
    for i, words in enumerate(spellings("runs", results, 1)):
        os.mkdir(f"h{i}")
        adds = [f"--add={word}" for word in words]
        found.append(run("history", f"h{i}/h.jsonl", *adds, "--commit", "c", "--json").stdout)
    assert json.loads(found[0])["series"][0]["last"] == pytest.approx(102.5e-9)
    (tmp_path / "list").write_text("h0/h.jsonl\n")
    found += [run("history", word, "--json").stdout for word in ("h0", "@list")]
    assert set(found) == {found[0]}


def test_a_board_takes_them_for_a_variant(tmp_path):
    def board(old, new):
        sources = [f"x/old={word}" for word in old] + [f"x/new={word}" for word in new]
        return run("board", "out", *sources, "--subject=new", "--baseline=old", "--csv").stdout

    old, new = spellings("old", results, 2), spellings("new", results, 3)
    (tmp_path / "new" / "README.md").write_text("How to run these.\n")
    wanted = board(old[0], new[0])
    assert f"{302.5 / 202.5:.3f}" in wanted
    assert {board(*sides) for sides in zip(old, new, strict=True)} == {wanted}


def test_pgo_show_takes_folders_and_lists(tmp_path):
    folder = tmp_path / "profiles"
    folder.mkdir()
    files = [folder / "a.proftext", folder / "b.proftext"]
    for file in files:
        file.write_bytes((DATA / "pgo/app.proftext").read_bytes())
    shutil.copy(DATA / "pgo/app.proftext.workloads.json", f"{files[0]}.workloads.json")
    (tmp_path / "list").write_text("".join(f"{file}\n" for file in files))
    named = run("pgo", "show", *files, "--json").stdout
    assert '"overlap": 1' in named
    for word in (folder, f"@{tmp_path}/list"):
        assert run("pgo", "show", word, "--json").stdout == named
