"""What a filter or a flag leaves out is in no part of any file that hotlap writes."""

import json
import re
from pathlib import Path

import pytest
from scoreboard import as_lines, contest
from support import all_bytes, run


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def secrets_in(words, name):
    """Every text of the inputs that must go starts with "secret". Others start with "public"."""
    run(*words, "-o", name, status=(0, 3))
    data = all_bytes(name)
    assert b"public" in data
    return sorted(set(re.findall(rb"secret[\w-]*", data)))


def sample(thread, time, *functions):
    frames = "".join(f"\t1000 {name} (/lib/{name}-module.so)\n" for name in functions)
    return f"{thread} {len(thread)}/{len(thread)} {time}.000000: 1000 cpu-clock:\n{frames}\n"


PROFILES = {
    "--ignore secret": [("main", 1, "secret-callee", "secret-name", "public")],
    "--ignore secret-name": [("secret-thread", 1, "secret-callee", "secret-name", "public")],
    "--hide secret": [("main", 1, "public-leaf", "secret-name", "public")],
    "--focus public-leaf": [("secret-thread", 1, "secret-name", "public")],
    "--thread main": [("secret-thread", 1, "secret-name", "public")],
    "--time ..5s": [("secret-thread", 9, "secret-name", "public")],
}
STACK_OUTPUTS = [
    "report x.html",
    "flame x.svg",
    "show x.html",
    "top x.html",
    "convert x.pprof",
    "convert x.folded",
    "convert x.speedscope.json",
    "convert x.sqlite",
    "diff x.html",
    "diff x.svg",
]


def check(output, flags, file):
    command, name = output.split()
    if name.endswith(".sqlite") and "--hide" in flags:
        assert "does not apply" in run(command, file, *flags.split(), "-o", name, status=2).stderr
    else:
        files = [file, file] if command == "diff" else [file]
        assert secrets_in([command, *files, *flags.split()], name) == []


@pytest.mark.parametrize("output", STACK_OUTPUTS)
@pytest.mark.parametrize("flags", PROFILES)
def test_profiles(flags, output):
    samples = [("main", 0, "public-leaf", "public"), *PROFILES[flags]] * 2
    Path("in.txt").write_text("".join(sample(*one) for one in sorted(samples, key=lambda s: s[1])))
    check(output, flags, "in.txt")


@pytest.mark.parametrize("output", STACK_OUTPUTS)
@pytest.mark.parametrize("flags", ["--ignore secret", "--hide secret", "--focus public-leaf"])
def test_folded_stacks(flags, output):
    Path("in.txt").write_text("public;public-leaf 10\npublic;secret-name 5\n")
    check(output, flags, "in.txt")


@pytest.mark.parametrize("output", STACK_OUTPUTS)
def test_a_warning_does_not_quote_a_damaged_line(output):
    Path("in.txt").write_text("public;leaf 10\n" * 9 + "public;secret-name 5x\n")
    check(output, "--focus public", "in.txt")


def events(prefix, pid, start):
    """A frame's span with all that can hang on it."""
    place = {"pid": pid, "tid": pid, "cat": f"{prefix}-category"}

    def event(phase, what, offset, **more):
        named = {"name": f"{prefix}-{what}", "args": {f"{prefix}-key": f"{prefix}-{what}-value"}}
        return {"ph": phase, "ts": start + offset, **place, **named, **more}

    return [
        event("X", "span", 0, dur=100),
        event("X", "child", 10, dur=50),
        event("i", "instant", 20),
        event("C", "counter", 20, args={f"{prefix}-series": 1}),
        event("b", "async", 0, id=pid),
        event("e", "async", 90, id=pid),
        event("s", "flow", 5, id=pid),
        event("f", "flow", 30, id=pid, bp="e"),
    ]


def names(prefix, pid):
    kinds = {"process_name": "name", "thread_name": "name", "process_labels": "labels"}
    return [
        {"ph": "M", "name": kind, "pid": pid, "tid": pid, "args": {key: f"{prefix}-{kind}"}}
        for kind, key in kinds.items()
    ]


TRACES = {
    "--ignore secret": events("secret", 1, 5000),
    "--hide secret": events("secret", 1, 5000),
    "--focus public": events("secret", 2, 0) + names("secret", 2),
    "--thread public": events("secret", 2, 0) + names("secret", 2),
    "--time ..4ms": events("secret", 2, 5000) + names("secret", 2),
    # An instant inside a span that is ignored goes with it.
    "--ignore secret-span": [*events("secret", 1, 5000)[:3]],
}


@pytest.mark.parametrize(
    "output", [*STACK_OUTPUTS, "convert x.json", "convert x.pftrace", "frames x.html"]
)
@pytest.mark.parametrize("flags", TRACES)
def test_traces(flags, output):
    public = [one for n in range(12) for one in events("public", 1, 200 * n)] + names("public", 1)
    Path("in.json").write_text(json.dumps(public + TRACES[flags]))
    framed = output in ("report x.html", "frames x.html")
    check(output, flags + " --frame public-span" * framed, "in.json")


@pytest.mark.parametrize("name", ["x.json", "x.pftrace", "x.sqlite"])
def test_events_that_no_filter_reaches_go_when_a_trace_is_cut(name):
    beside = {"systemTraceEvents": "B|1|secret", "stackFrames": {"1": {"name": "secret"}}}
    Path("in.json").write_text(json.dumps({"traceEvents": events("public", 1, 0), **beside}))
    assert secrets_in(["convert", "in.json", "--focus", "public"], name) == []


def test_the_name_of_the_frames():
    spans = [one for n in range(12) for one in events("public", 1, 200 * n)]
    spans += [{**spans[0], "name": "ProfilerStep#1", "tid": 2, "ts": 200 * n} for n in range(12)]
    Path("in.json").write_text(json.dumps(spans))
    for flags, has_it in (([], True), (["--hide", "Step"], False)):
        run("report", "in.json", *flags, "-o", "x.html")
        assert (b"ProfilerStep" in all_bytes("x.html")) == has_it


def test_arguments():
    spans = [
        {**one, "args": {"secret-key": "secret-value"}} if one["ph"] != "C" else one
        for n in range(12)
        for one in events("public", 1, 200 * n)
    ]
    Path("in.json").write_text(json.dumps({"traceEvents": spans, "otherData": {"a": "secret"}}))
    assert secrets_in(["report", "in.json", "--no-args", "--frame", "public-span"], "x.html") == []


@pytest.mark.parametrize("flags", ["--ignore secret", "--focus public"])
@pytest.mark.parametrize("output", ["report x.html", "convert x.sqlite", "diff x.html"])
def test_benchmarks(flags, output):
    launches = contest("public", [2, 3], [1, 2]) + contest("secret", [2, 3], [1, 2], unit="secret")
    launches.append({**launches[-1], "label": "again", "ok": False})
    Path("in.jsonl").write_text(as_lines(launches))
    check(output, flags, "in.jsonl")


def test_boards_and_histories():
    for commit in "abc":
        launches = [one for wl in ("public", "secret") for one in contest(wl, [2], [1])]
        Path("in.jsonl").write_text(as_lines({**one, "commit": commit} for one in launches))
        run("board", "whole", "x=in.jsonl")
    assert secrets_in(["board", "out", "x=in.jsonl", "--ignore", "secret"], "x.html") == []
    assert not any(b"secret" in all_bytes(path) for path in Path("out").iterdir())
    assert secrets_in(["history", "whole/history.jsonl", "--ignore", "secret"], "x.html") == []


@pytest.mark.parametrize("name", ["x.html", "x.md", "x.txt"])
def test_a_command_line_that_has_a_name(name):
    exports = [word for kind in ("json", "csv", "markdown") for word in (f"--export-{kind}", kind)]
    commands = ["-n", "public", "-n", "other", "true secret-token", "true secret-too"]
    assert secrets_in(["bench", "-r", 2, "--save", "saved", *exports, *commands], name) == []
    assert not any(b"secret" in all_bytes(path) for path in Path().iterdir())


def test_the_parameters_of_such_a_line_are_not_on_a_page():
    words = ["bench", "-r", 2, "-n", "public", "-n", "b", "-L", "k", "secret1,secret2", "true {k}"]
    assert secrets_in(words, "x.html") == []
    assert json.loads(run(*words, "--json").stdout)["commands"][0]["line"] == "true secret1"
