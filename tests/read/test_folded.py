"""Reading and writing folded stacks."""

import random
from decimal import Decimal

import pytest
from support import fold, rows_by_name, run, run_json


@pytest.mark.parametrize(
    ("text", "stacks"),
    [
        ("a;b 1\na;b 2\na 4", {"a;b": 3, "a": 4}),
        ("a 0.1\na 0.2\nb 6.\nc 1e3\n", {"a": Decimal("0.3"), "b": 6, "c": 1000}),
        ("a b;c (d.py:3) \t 7\n", {"a b;c (d.py:3)": 7}),
        ("a 1\n 123\n", {"a": 1, "": 123}),
        ("# note: 42\n#\n#1 (sort);f 2\n", {"#1 (sort);f": 2}),
        ("a;<[T; 4] as X>::f;g 1\n", {"a;<[T: 4] as X>::f;g": 1}),
        ("a;[T; 4] 1\na;[T;b 2\n", {"a;[T: 4]": 1, "a;[T;b": 2}),
        ("a;f(int) 1\na;f(char) 2\n", {"a;f(int)": 1, "a;f(char)": 2}),
        ("a 18446744073709551615\na 18446744073709551615\n", {"a": 2 * (2**64 - 1)}),
        ("worker 1 5\nmain 3\n", {"worker 1": 5, "main": 3}),
    ],
)
def test_lines(text, stacks):
    assert fold("--strict", stdin=text) == stacks


def test_two_columns_only_when_every_line_has_both():
    text = "".join(f"main;f{n} 1 2\n" for n in range(20000))
    assert run_json("top", stdin=text)["total"] == 40000
    assert run_json("top", "--metric", "before", stdin=text)["total"] == 20000
    top = run_json("top", stdin=text + "main 7\n")
    assert (top["metric"], top["total"]) == ("count", 40007)
    assert top["rows"][1]["name"] == "f0 1"


def test_bad_weights_are_skipped_with_one_warning():
    text = "a;b 1\nbad 12V.43\na;c -2\na;d 1,5\na;e 18446744073709551616\na;f 2\n"
    done = run("fold", stdin=text)
    assert done.stdout == "a;b 1\na;f 2\n"
    assert done.stderr.count("\n") == 1
    assert "4, the first at line 2" in done.stderr


def test_names_stay_as_written_unless_asked():
    text = "void ns::f<int>(int)_[k];_Z4betav 1\n"
    assert fold(stdin=text) == {"void ns::f<int>(int)_[k];_Z4betav": 1}
    assert fold("--names", "short", stdin=text) == {"ns::f<>_[k];_Z4betav": 1}
    assert fold("--names", "short", "--demangle", stdin=text) == {"ns::f<>_[k];beta": 1}


def test_lines_are_in_byte_order_or_heaviest_first():
    rng = random.Random(3)
    names = ["f", "f.cold", "f2", "f<", "g", "é"]
    stacks = {";".join(rng.choices(names, k=rng.randint(1, 4))) for _ in range(500)}
    lines = [(stack, rng.randint(1, 9)) for stack in sorted(stacks, key=str.encode)]

    def text(rows):
        return "".join(f"{stack} {weight}\n" for stack, weight in rows)

    shuffled = text(rng.sample(lines, len(lines)))
    assert run("fold", stdin=shuffled).stdout == text(lines)
    by_weight = sorted(lines, key=lambda row: -row[1])
    assert run("fold", "--sort", "weight", stdin=shuffled).stdout == text(by_weight)


def test_collapse_recursion_merges_direct_calls_only():
    assert fold("--collapse-recursion", stdin="a;b;b;b;c 1\na;b;c 2\na;b;a;b 4\n") == {
        "a;b;c": 3,
        "a;b;a;b": 4,
    }


def test_a_million_frames_deep():
    text = ";".join(["f", "g"] * 500_000) + " 3\n"
    assert run("fold", stdin=text).stdout == text
    assert rows_by_name(run_json("top", stdin=text))["f"]["total"] == 3
    assert run("flame", stdin=text).stdout.endswith("</svg>\n")
    assert "Hottest path" in run("show", stdin=text).stdout


def test_files_joined_with_their_byte_order_marks():
    assert fold("--strict", stdin="\ufeffa;b 1\n\ufeff# note 5\n\ufeffa;b 2\n") == {"a;b": 3}


def test_zeros_left_by_a_crash_are_damage():
    done = run("fold", stdin="a;b 3\na;\0\0\0\0c 4\na;d 1\n")
    assert done.stdout == "a;b 3\na;d 1\n"
    assert "line 2" in done.stderr


def test_leaves_may_all_end_in_a_colon():
    assert fold(stdin="main;initWithFrame: 3\n") == {"main;initWithFrame:": 3}
