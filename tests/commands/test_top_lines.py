"""`top --by line` and `top --source`."""

import pytest
from pprof_files import Profile
from support import DATA, run, run_json

SOURCE = """\
static int before;

int walk(node *at)
{
\tint sum = at->value;

\tsum += walk(at->next);
\treturn sum;
}

int after;
"""


def capture(path="/build/src/walk.c"):
    def at(line):
        return ("walk", path, line, 3)

    profile = Profile().add(["main", at(5)], 3, 30).add(["main", at(7), at(7), at(5)], 1, 10)
    return profile.add(["main", [at(7), ("mix", "mix.h", 2, 1)]], 2, 20).encode()


def figures(rows):
    return [(row["line"], row["self"], row["total"]) for row in rows]


def test_lines_are_ranked_with_recursion_counted_once():
    rows = run_json("top", "--by", "line", stdin=capture())["rows"]
    assert [row["name"] for row in rows] == [
        "walk /build/src/walk.c:5",
        "mix mix.h:2",
        "main",
        "walk /build/src/walk.c:7",
    ]
    assert figures(rows) == [(5, 40, 40), (2, 20, 20), (None, 0, 60), (7, 0, 30)]
    assert (rows[1]["function"], rows[1]["file"], rows[1]["count"]) == ("mix", "mix.h", 2)


def test_lines_from_perf_add_up_to_their_functions():
    path = DATA / "fields-srcline.txt.gz"
    lines = run_json("top", path, "--by", "line", "--top", 0)["rows"]
    assert any(row["line"] for row in lines)
    for function in run_json("top", path, "--top", 0)["rows"]:
        own = [row["self"] for row in lines if row["function"] == function["name"]]
        assert sum(own) == function["self"]


@pytest.mark.parametrize("found_by", ["its path", "--source-path", "the current folder"])
def test_the_whole_function_is_listed(found_by, tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src" / "walk.c").write_bytes(SOURCE.replace("\n", "\r\n").encode())
    data = capture(str(tmp_path / "src" / "walk.c")) if found_by == "its path" else capture()
    words = ["top", "--source", "wal", *([found_by, tmp_path] if found_by[0] == "-" else [])]
    options = {"stdin": data, "cwd": tmp_path if "current" in found_by else "/"}
    rows = run_json(*words, **options)["rows"]
    assert [row["source"] for row in rows] == SOURCE.splitlines()[2:9]
    assert [row for row in figures(rows) if row[2]] == [(5, 40, 40), (7, 0, 30)]
    listing = run(*words, **options).stdout.splitlines()
    assert " ".join(listing[-5].split()) == "40 ns 66.7% 40 ns 66.7% 5 int sum = at->value;"


def test_a_missing_or_shorter_file_is_said_and_its_figures_kept(tmp_path):
    words = ["top", "--source", "walk", "--source-path", tmp_path]
    assert "cannot find /build/src/walk.c" in run(*words, stdin=capture()).stderr
    assert figures(run_json(*words, stdin=capture())["rows"]) == [(5, 40, 40), (7, 0, 30)]
    (tmp_path / "walk.c").write_text("int x;\n")
    assert "ends before line 7" in run(*words, stdin=capture()).stderr


def test_far_lines_leave_a_gap(tmp_path):
    path = tmp_path / "long.py"
    path.write_text("pass\n" * 500)
    profile = Profile().add([("f", str(path), 10, 0)], 1, 1).add([("f", str(path), 400, 0)], 1, 1)
    rows = run_json("top", "--source", "f", stdin=profile.encode())["rows"]
    assert [row["line"] for row in rows] == [*range(7, 14), *range(397, 404)]


@pytest.mark.parametrize("words", [["--by", "line"], ["--source", "b"]])
def test_a_capture_without_lines_gets_the_cure(words):
    assert "no source lines" in run("top", *words, stdin="a;b 1\n", status=1).stderr
