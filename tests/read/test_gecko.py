"""Firefox's raw Gecko profiles."""

import json
from collections import Counter

import pytest
from samples import sample_of
from support import CORPUS, fold, needs_corpus, rows_by_name, run, run_json


def process(locations, times=(1,), start_ms=1000, **members):
    """One thread, sampled at each of the times in the stack of these locations."""
    thread = {
        "name": "GeckoMain",
        "stringTable": locations,
        "frameTable": {"schema": {"line": 1, "location": 0}, "data": []},
        "stackTable": {"schema": {"prefix": 0, "frame": 1}, "data": []},
        "samples": {"schema": {"time": 0, "stack": 1}},
    }
    for i in range(len(locations)):
        thread["frameTable"]["data"].append([i])
        thread["stackTable"]["data"].append([i - 1 if i else None, i])
    thread["samples"]["data"] = [[time, len(locations) - 1] for time in times]
    meta = {"version": 34, "interval": 1, "stackwalk": 1, "startTime": start_ms}
    return {"meta": meta, "threads": [thread], **members}


def test_a_profile_from_firefox():
    data = sample_of("gecko")
    parent = json.loads(data)
    threads = [one["threads"][0] for one in (parent, *parent["processes"])]
    counts = Counter({one["processName"]: len(one["samples"]["data"]) for one in threads})
    shown = run_json("show", "--strict", stdin=data)
    assert {one["name"]: one["total"] for one in shown["threads"]} == counts
    used = [row[4] or 0 for one in threads for row in one["samples"]["data"] if len(row) > 4]
    assert run_json("top", "--metric", "cpu", stdin=data)["total"] == sum(used)
    rows = rows_by_name(run_json("top", "-n", "0", stdin=data))
    assert rows["bake"]["total"] == counts["file:// Content"]


@needs_corpus
def test_the_public_file_of_the_developer_tools():
    top = run_json("top", "--strict", CORPUS / "more/gecko.json.gz")
    assert (top["total"], top["rows"][0]["name"], top["rows"][0]["self"]) == (39, "gamma", 27)


@pytest.mark.parametrize(
    ("location", "name", "module"),
    [
        ("bake (http://a.test:80/oven.js:20:14)[5]", "bake", "http://a.test:80/oven.js"),
        ("emit (loader.js -> oven.js:150)", "emit", "oven.js"),
        ("file:///oven.js:1", "(root scope)", "file:///oven.js"),
        ("Oven::Bake (in libxul.so) + 12", "Oven::Bake", "libxul.so"),
        ("Load http://a.test:80", "Load http://a.test:80", ""),
        ("0x1010", "[libheat.so]", "/no/libheat.so"),
        ("0x2000", "[unknown]", ""),
    ],
)
def test_each_kind_of_location(location, name, module):
    libs = [{"start": 0x1000, "end": 0x2000, "name": "libheat.so", "path": "/no/libheat.so"}]
    (row,) = run_json("top", stdin=json.dumps(process([location], libs=libs)))["rows"]
    assert (row["name"], row["module"] or "") == (name, module)


def test_a_callers_address_is_that_of_its_call():
    libs = [{"start": 4096.0, "end": 0x2000, "name": "libheat.so"}]
    text = json.dumps(process(["0x2000", "0x2000"], libs=libs))
    assert fold(stdin=text) == {"[libheat.so];[unknown]": 1}


def test_child_processes_are_put_on_their_parents_clock():
    grandchild = process(["cool"], start_ms=1200)
    child = process(["bake"], start_ms=1100, processes=[grandchild])
    text = json.dumps(process(["knead"], (1, 90), processes=[child]))
    assert fold(stdin=text) == {"knead": 2, "bake": 1, "cool": 1}
    assert fold("--time", "50ms..150ms", stdin=text) == {"knead": 1, "bake": 1}


def test_damage():
    profile = process(["knead", "bake"], (1, 2))
    thread = profile["threads"][0]
    thread["samples"]["data"][0][1] = 7
    assert fold(stdin=json.dumps(profile)) == {"knead;bake": 1}
    assert "skipped samples" in run("top", stdin=json.dumps(profile)).stderr
    thread["stackTable"]["data"][0][0] = 1
    assert "does not precede it" in run("top", stdin=json.dumps(profile), status=1).stderr


def test_early_layouts_are_refused_and_not_read_as_empty():
    columns, listed = process(["main"]), process(["main"])
    columns["threads"][0]["samples"] = {"stack": [0], "time": [1], "length": 1}
    listed["profileJSON"] = listed.pop("threads")
    for early in (columns, listed):
        assert "early layout" in run("show", stdin=json.dumps(early), status=1).stderr
