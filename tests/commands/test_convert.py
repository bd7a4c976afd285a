"""`convert` carries its input along, says what it cannot, and writes only what hotlap reads."""

import json
import sqlite3
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest
from pprof_files import Profile
from support import CORPUS, DATA, EXAMPLES, fold, needs_corpus, run, run_json, unpacked

OF_STACKS = ["folded", "pprof", "speedscope.json"]
OF_TRACES = ["json", "pftrace"]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def span(name, start=0, length=5, **more):
    return {"ph": "X", "name": name, "ts": start, "dur": length, "pid": 1, "tid": 1, **more}


def write_trace(events, **members):
    Path("in.json").write_text(json.dumps({"traceEvents": events, **members}))


def notes(file, ending, *flags):
    return run("convert", file, *flags, "-o", f"out.{ending}").stderr


def row_counts(file):
    """Lanes for a viewer are tracks of their own, so those are not counted."""
    run("convert", file, "--kind", "trace", "-o", "rows.sqlite")
    with closing(sqlite3.connect("rows.sqlite")) as database:
        tables = ("spans", "async_spans", "args", "instants", "counters", "flows", "metadata")
        return {t: database.execute(f"SELECT count(*) FROM {t}").fetchone() for t in tables}


def check_round_trips(file):
    """Returns whether the file is a profile or a trace at all."""
    done = run("top", file, "--json", status=(0, 1))
    if done.returncode or "total" not in (before := json.loads(done.stdout, parse_float=Decimal)):
        return False
    for ending in OF_STACKS:
        notes(file, ending)
        assert run_json("top", f"out.{ending}")["total"] == before["total"], (file, ending)
    if run("convert", file, "-o", "out.json", status=(0, 1)).returncode == 0:
        run("convert", file, "-o", "out.pftrace")
        rows = row_counts(file)
        assert [row_counts(f"out.{ending}") for ending in OF_TRACES] == [rows] * 2, file
    return True


def files_in(folder):
    code = (".md", ".tsv", ".lua", ".c", ".cpp", ".h", ".py", ".rs", ".go", ".sh")
    return [
        path for path in sorted(folder.rglob("*")) if path.is_file() and path.suffix not in code
    ]


def test_the_projects_own_files_come_back():
    small = [path for path in files_in(DATA) if path.stat().st_size < 30_000]
    assert sum(map(check_round_trips, small)) > 20


@needs_corpus
@pytest.mark.parametrize(
    "folder", ["stacks", "nsys", "trace", "pytorch", "mmtk", "gpu-log", "frames", "more"]
)
def test_the_corpus_comes_back(folder):
    assert sum(map(check_round_trips, files_in(CORPUS / folder))) or folder == "more"


@pytest.mark.parametrize("ending", OF_STACKS + OF_TRACES)
@pytest.mark.parametrize(
    "name",
    ["# step", "step 12", "two words", "a: 1 cycles:", '{"a": 1}', "[", " ", "1;2", "goos: x", "é"],
)
def test_a_name_cannot_make_the_output_look_like_something_else(name, ending):
    write_trace([span(name), span(name + " 2", 10, 2)])
    notes("in.json", ending)
    done = run("top", f"out.{ending}", "--json")
    assert (json.loads(done.stdout)["total"], done.stderr) == (7, "")


def test_only_such_stacks_get_a_first_line_of_hotlaps_own():
    write_trace([span("main"), span("work", 1, 2)])
    notes("in.json", "folded")
    assert Path("out.folded").read_text() == "main 3\nmain;work 2\n"
    write_trace([span(f"# step {n}", 10 * n) for n in range(30_000)])
    notes("in.json", "folded.gz")
    assert unpacked("out.folded.gz").startswith(b"# folded stacks")
    assert fold("out.folded.gz") == {f"# step {n}": 5 for n in range(30_000)}


@pytest.mark.parametrize("ending", OF_STACKS + OF_TRACES)
def test_an_output_with_nothing_in_it_is_read(ending):
    write_trace([span("a")])
    notes("in.json", ending, "--focus", "b")
    assert run_json("top", f"out.{ending}")["total"] == 0


@pytest.mark.parametrize("repeats", [1, 400_000])
def test_json_carries_the_members_that_hotlap_does_not_read(repeats):
    members = {
        "systemTraceEvents": {"name": "ETW", "content": ["é"]},
        "displayTimeUnit": "ns",
        "stackFrames": {"1": {"name": "main"}},
        "samples": [{"sf": 1, "ts": 1}] * repeats,
        "metadata": {"notes": "0123456789ab" * repeats},
    }
    write_trace([span("a", sf=1)], **members)
    assert notes("in.json", "json") == ""
    written = json.loads(Path("out.json").read_text())
    assert written.pop("traceEvents")[0]["sf"] == 1 and written == members
    said = notes("in.json", "pftrace")
    assert "stack samples" in said
    assert ("metadata of over 4 MB" in said) == (repeats > 1)
    said = run("convert", "in.json", "in.json", "-o", "both.json").stderr
    assert "stack samples" in said and "all files but the first" in said


def test_what_a_profile_loses_is_said():
    profile = Profile([("alloc_space", "bytes"), ("cpu", "nanoseconds")])
    profile.add([("work", "a.c", 3, 1)], 8, 5, user="ann", size=7)
    Path("in.pb").write_bytes(profile.encode())
    for ending in ("folded", "speedscope.json"):
        said = notes("in.pb", ending)
        assert "leaving out alloc_space" in said and "labels" in said and "source lines" in said
    assert notes("in.pb", "pprof") == notes("in.pb", "sqlite") == ""
    with closing(sqlite3.connect("out.sqlite")) as database:
        rows = database.execute("SELECT metric, labels FROM samples ORDER BY 1").fetchall()
    assert [json.loads(labels) for _, labels in rows] == [{"user": "ann", "size": 7}] * 2


def test_what_a_trace_loses_is_said():
    waits = [{**span("wait", ts), "ph": phase, "id": 1} for phase, ts in (("b", 0), ("e", 9))]
    write_trace([span("a"), *waits])
    for ending in OF_STACKS:
        said = notes("in.json", ending)
        assert "the timeline" in said and "--async" in said
        assert "--async" not in notes("in.json", ending, "--async")
        assert run_json("top", f"out.{ending}")["total"] == 14
    assert [notes("in.json", ending) for ending in (*OF_TRACES, "sqlite")] == [""] * 3


def test_the_other_model_of_a_file_is_mentioned():
    assert "CPU samples" in notes(EXAMPLES / "nsight-samples.sqlite", "json")
    assert "timeline" in notes(EXAMPLES / "nsight-samples.sqlite", "pprof")
    for ending in ("json", "sqlite"):
        assert "A/B phases" in notes(EXAMPLES / "game.log.zst", ending)
