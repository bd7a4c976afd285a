"""Memory follows the input."""

import json
import subprocess

import pytest
from support import HOTLAP, environment

NAMES = 1_000_000

pytestmark = pytest.mark.skipif(
    b"__sanitizer" in HOTLAP.read_bytes(), reason="a sanitizer has memory of its own"
)


def measure(*words):
    """The JSON that the command prints, and its peak memory in MB."""
    command = ["/usr/bin/time", "-f", "%M", HOTLAP, *words, "-j", "2", "--json", "--top", "3"]
    as_released = environment({"HOTLAP_VALIDATE": 0})  # The validators have tables of their own.
    done = subprocess.run(command, capture_output=True, text=True, check=True, env=as_released)
    return json.loads(done.stdout), int(done.stderr.split()[-1]) / 1000


@pytest.fixture(scope="module")
def million(tmp_path_factory):
    """20 MB. The heaviest functions come in the middle, and one of them twice."""
    lines = [f"main;f_{i:07}_x {1 + i % 97}\n" for i in range(NAMES)]
    lines[500_000:500_000] = ["main;f_0000001_x 998\n", "main;f_0400028_x 1999\n"]
    path = tmp_path_factory.mktemp("memory") / "million.folded"
    path.write_text("".join(lines))
    yield path
    path.unlink()


def test_diff_of_a_million_names(million, tmp_path):
    changed = tmp_path / "changed.folded"
    changed.write_text(million.read_text() + "main;f_0900000_x 70\nmain;f_0000005_x 9000000\n")
    result, megabytes = measure("diff", million, changed)
    found = [(row["name"], row["delta"], row["significant"]) for row in result["rows"]]
    assert found == [
        ("f_0000005_x", 9000000, True),
        ("f_0900000_x", 70, False),
        ("f_0000000_x", 0, False),
    ]
    assert megabytes < 433


def test_diff_of_many_files_with_names_of_their_own(tmp_path):
    for side in "ab":
        (tmp_path / side).mkdir()
        for i in range(200):
            names = (k if k < 500 else f"{side}{i}_{k}" for k in range(1000))
            lines = (f"main;m{k % 50};f{name} {100 + k % 20}\n" for k, name in enumerate(names))
            (tmp_path / side / f"{i}.txt").write_text("".join(lines))
    result, megabytes = measure("diff", tmp_path / "a", tmp_path / "b")
    assert (result["base"], result["new"], result["verdict"]) == (109_500, 109_500, "same")
    assert megabytes < 200


def test_top_of_a_million_names(million):
    result, megabytes = measure("top", million)
    found = [(row["name"], row["self"]) for row in result["rows"]]
    assert found == [("f_0400028_x", 2000), ("f_0000001_x", 1000), ("f_0000096_x", 97)]
    assert megabytes < 178
