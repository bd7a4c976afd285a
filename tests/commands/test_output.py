"""Output files, and names staying text in every syntax."""

import csv
import gzip
import io
import json
import os
import resource
import subprocess
from xml.etree import ElementTree

import pytest
from support import HOTLAP, environment, run, run_json

BIG = "".join(f"main;function{n} 1\n" for n in range(60_000))
NAMES = [
    "=cmd()",
    '"quoted", too',
    "a|b*c*",
    "</script><img src=x>&",
    "]]>",
    "\x1b[31mred",
    "\\",
    "日本語",
]
HOSTILE = "".join(f"main;{name} {90 - n}\n" for n, name in enumerate(NAMES))


def test_json_keeps_names_exactly():
    assert [row["name"] for row in run_json("top", stdin=HOSTILE)["rows"]] == [*NAMES, "main"]


def test_bytes_that_are_not_utf8_become_replacement_characters():
    assert run_json("top", stdin=b"caf\xe9;\xed\xa0\x80x 1\n")["rows"][1]["name"] == "caf\ufffd"


def test_csv_has_the_figures_of_json_and_no_formula():
    rows = list(csv.DictReader(io.StringIO(run("top", "--csv", stdin=HOSTILE).stdout)))
    assert [row["name"] for row in rows[:2]] == ["'=cmd()", '"quoted", too']
    assert [row["self"] for row in rows] == [*map(str, range(90, 82, -1)), "0"]


def test_markdown_keeps_its_columns_and_has_no_markup():
    lines = run("top", "--markdown", stdin=HOSTILE).stdout.splitlines()[2:]
    assert {line.replace("\\\\", "").replace("\\|", "").count("|") for line in lines} == {7}
    assert not any("<" in line for line in lines)
    assert any(r"a\|b\*c\*" in line for line in lines)


@pytest.mark.parametrize("command", ["show", "top", "fold", "flame"])
def test_no_escape_reaches_the_terminal(command):
    done = run(command, stdin=HOSTILE + "\x1b]0;title\x07 bad\n")
    assert "\x1b" not in done.stdout + done.stderr
    assert "\\x1b[31mred" in done.stdout


def test_svg_is_well_formed():
    svg = ElementTree.fromstring(run("flame", "--title", "<b>&", stdin=HOSTILE).stdout)
    titles = [title.text for title in svg.iter("{http://www.w3.org/2000/svg}title")]
    assert any(title.startswith("</script><img src=x>& (87 samples") for title in titles)


def test_the_name_chooses_syntax_and_compression(tmp_path):
    run("top", "-o", tmp_path / "t.json.gz", stdin=BIG)
    assert json.loads(gzip.decompress((tmp_path / "t.json.gz").read_bytes()))["total"] == 60_000
    plain = run("fold", stdin=BIG).stdout.encode()
    for name, tool in (("f.gz", "gzip"), ("f.zst", "zstd")):
        run("fold", "--out", tmp_path / name, stdin=BIG)
        assert subprocess.check_output([tool, "-dc", tmp_path / name]) == plain


def test_an_input_is_never_replaced(tmp_path):
    path = tmp_path / "in.txt"
    path.write_text("b 1\na 1\n")
    (tmp_path / "link").symlink_to(path)
    assert "is an input" in run("fold", path, "-o", tmp_path / "link", status=1).stderr
    assert path.read_text() == "b 1\na 1\n"


def test_a_failure_leaves_the_earlier_file(tmp_path):
    out = tmp_path / "out"
    out.write_text("earlier")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    assert (
        "cannot write"
        in run("fold", "-o", out, stdin=BIG, status=1, preexec_fn=limit_file_size).stderr
    )
    run("fold", "-o", out, stdin="nothing", status=1)
    assert list(tmp_path.iterdir()) == [out]
    assert out.read_text() == "earlier"


def test_links_and_permissions_survive(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    run("fold", "-o", link, stdin="a 1\n")
    assert link.is_symlink() and target.read_text() == "a 1\n"
    assert target.stat().st_mode & 0o777 == 0o600


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no /dev/full")
def test_a_full_disk_is_an_error():
    with open("/dev/full", "wb") as full:
        done = subprocess.run(
            [HOTLAP, "top"], input=b"a 1\n", stdout=full, stderr=subprocess.PIPE, env=environment()
        )
    assert done.returncode == 1 and b"No space left" in done.stderr


def test_a_closed_pipe_ends_it_quietly():
    done = subprocess.run(
        ["sh", "-c", '"$0" fold | head -1', HOTLAP], input=BIG.encode(), capture_output=True
    )
    assert (done.stdout, done.stderr) == (b"main;function0 1\n", b"")
