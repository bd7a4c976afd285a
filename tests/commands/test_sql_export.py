"""The SQLite export opens again, and gives the answers of the capture that it was made from."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from samples import SAMPLES, sample_of
from support import DATA, EXAMPLES, fold, run, run_json, unpacked
from test_sql import KINDS, sql


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def without_names(value):
    """Less what names the file or its format."""
    if isinstance(value, dict):
        named = ("format", "input", "file", "problem")
        return {key: without_names(one) for key, one in value.items() if key not in named}
    return [without_names(one) for one in value] if isinstance(value, list) else value


def answer(*words):
    done = run(*words, "--json", status=(0, 1))
    return done.returncode, without_names(json.loads(done.stdout or "null"))


CAPTURES = {"pytorch": EXAMPLES / "training-steps.json.zst", "gpu": DATA / "nsight-gpu.sqlite.gz"}


@pytest.mark.parametrize("name", [*SAMPLES, *CAPTURES])
def test_every_format_comes_back(name):
    Path("in").write_bytes(CAPTURES[name].read_bytes() if name in CAPTURES else sample_of(name))
    kind = ["--kind", "trace"] if name == "gpu" else []
    run("convert", "in", *kind, "-o", "x.sqlite")
    for command in ("show", "top", "frames"):
        flags = [] if command == "frames" else kind
        assert answer(command, "x.sqlite") == answer(command, "in", *flags), command
    run("report", "x.sqlite", "-o", "x.html")


@pytest.mark.parametrize("kind", KINDS)
def test_an_export_of_version_1_opens(kind):
    old = DATA / f"export-v1-{kind}.sqlite.gz"
    capture, answers = KINDS[kind]
    for query, rows in answers.items():
        if "input" not in query:
            assert sql(old, query) == rows, query
    assert fold(old) == fold("-", stdin=capture)


def test_an_exported_trace_converts_on():
    run("convert", DATA / "export-v1-trace.sqlite.gz", "-o", "x.json")
    for query in ("SELECT name, ts, dur FROM async_spans", "SELECT ts_out, ts_in FROM flows"):
        assert sql(Path("x.json"), query) == sql(KINDS["trace"][0], query) != []


def test_a_gate_still_knows_of_failures_and_rates():
    line = "BenchmarkA-2 100 {} ns/op {} MB/s\n"
    Path("old").write_text(line.format(100, 900) * 5 + "BenchmarkB-2 100 5 ns/op\n")
    Path("new").write_text(line.format(1000, 90) * 5 + "--- FAIL: BenchmarkB-2\n")
    for name in ("old", "new"):
        run("convert", name, "-o", f"{name}.db")
    flags = ["--metric", "MB/s", "--fail-above", 5, "--json"]
    checks = json.loads(run("diff", "old.db", "new.db", *flags, status=3).stdout)["gate_checks"]
    assert {one["kind"] for one in checks if one["result"] == "tripped"} == {"failed", "change"}


def edited(statement):
    Path("x.db").write_bytes(unpacked(DATA / "export-v1-trace.sqlite.gz"))
    with closing(sqlite3.connect("x.db")) as database, database:
        database.execute(statement)
    return "x.db"


def test_an_export_that_was_edited():
    assert "newer hotlap" in run("show", edited("PRAGMA user_version = 2"), status=1).stderr
    assert "no table" in run("show", edited("DROP TABLE spans"), status=1).stderr
    shown = run_json("show", edited("UPDATE spans SET track_id = 99 WHERE id = 0"))
    assert any("refer to no other row" in one["problem"] for one in shown["warnings"])
