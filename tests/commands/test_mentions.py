"""Markdown that is posted on a forge notifies nobody, whatever the names in it."""

import json
import re
from html.parser import HTMLParser
from pathlib import Path

import cmarkgfm
import pytest
from scoreboard import as_lines, contest, launch
from support import run

NAMES = [
    "@octocat",
    "node_modules/@babel/core",
    "@org/team",
    "open@@GLIBC_2.2.5",
    "`@a`@b@c",
    "x\\@name",
    "a|@name",
    "fix #123",
    "{lambda()#1}",
    "owner/repo#4",
    "GH-56",
    "see !7 and &8",
    "https://example.org/o/r/issues/9",
    "o/r/pull/10",
]
# What GitHub and GitLab look for in the rendered text, outside code.
MENTION = re.compile(r"(?<![a-z0-9])(@\w|gh-\d)|[#!&]\d|/(issues|pull)/\d", re.IGNORECASE)


class Rendered(HTMLParser):
    """By GitHub's own parser: all of the text, and its pieces outside code."""

    def __init__(self, markdown):
        super().__init__()
        self.text, self.prose, self.in_code = "", [], False
        self.feed(cmarkgfm.markdown_to_html_with_extensions(markdown, extensions=["table"]))

    def handle_starttag(self, tag, attrs):
        self.in_code |= tag == "code"

    def handle_endtag(self, tag):
        self.in_code &= tag != "code"

    def handle_data(self, data):
        self.text += data
        self.prose += [] if self.in_code else [data]


def check(markdown, names=NAMES):
    page = Rendered(markdown)
    assert [piece for piece in page.prose if MENTION.search(piece)] == []
    assert [name for name in names if name not in page.text] == []


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def folded(path, scale):
    lines = (f"main;{name} {1000 * (1 + scale * n)}\n" for n, name in enumerate(NAMES))
    Path(path).write_text("".join(lines))


def test_profiles():
    folded("a @me #1.txt", 1)
    folded("b @me #2.txt", 5)
    check(run("top", "a @me #1.txt", "--markdown").stdout)
    check(run("show", "a @me #1.txt", "--markdown").stdout, NAMES[-5:])
    check(run("diff", "a @me #1.txt", "b @me #2.txt", "--markdown").stdout, [])
    check(run("sql", "a @me #1.txt", "SELECT '#1' AS \"@x\"", "--markdown").stdout, ["#1", "@x"])


def test_traces():
    events = [
        {"ph": "X", "name": name, "ts": 10 * n, "dur": 5, "pid": 1, "tid": 1}
        for n, name in enumerate(NAMES)
    ]
    events.append({"ph": "M", "name": "thread_name", "pid": 1, "tid": 1, "args": {"name": "T #1"}})
    Path("t @me.json").write_text(json.dumps(events))
    check(run("top", "t @me.json", "--markdown").stdout)
    check(run("show", "t @me.json", "--markdown").stdout, ["T #1"])


def test_bench_and_history():
    names = [word for name in NAMES for word in ("-n", name)]
    flags = ["-r", 2, "-N", "--markdown", "--export-markdown", "x.md", "--save", "r.json"]
    check(run("bench", *flags, *names, *["true"] * len(NAMES)).stdout)
    check(Path("x.md").read_text())
    check(run("bench", "-r", 2, "--markdown", "true", "true").stdout, ["true #2"])
    check(run("diff", "r.json", "r.json", "--markdown").stdout, [])
    for commit in ("#1", "@two"):
        done = run("history", "h.jsonl", "--add", "r.json", "--commit", commit, "--markdown")
    check(done.stdout, [])


def test_boards():
    launches = [one for name in NAMES for one in contest(name, [2], [1], host="@host", unit="#1")]
    launches.append(launch("w", "jit", 1, 1, ok=False, err="ask @owner, see #3"))
    Path("l.jsonl").write_text(as_lines(launches))
    check(run("board", "out", "@arch=l.jsonl").stdout, [*NAMES, "ask @owner, see #3"])


def test_other_names_stay_plain():
    assert "`" not in run("top", "--markdown", stdin="memcpy@plt;C# x;high-5;a&b 1\n").stdout
