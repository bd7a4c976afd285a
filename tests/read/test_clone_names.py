"""Compilers' copies of a function are that function, wherever the docs say so."""

import pytest
from comparing import Files, diff
from support import fold, rows_by_name, run, run_json

CLONES = {
    "parse": ["parse.isra.0", "parse.constprop.1.isra.0", "parse.part.2.cold", "parse.llvm.1234"],
    "geo::step": [
        "_ZN3geo4stepEi.isra.0",
        "_ZN3geo4stepEi.cold",
        "geo::step(int) [clone .isra.0] [clone .cold]",
        "geo::step(int) (.cold.1)",
        "geo::step.lto_priv.0",
    ],
    "shop::main": ["_ZN4shop4main17h0123456789abcdefE.cold", "_RNvC4shop4main.llvm.123"],
}
SYMBOLS = {clone: 1 for clones in CLONES.values() for clone in clones}
COUNTS = {name: len(clones) for name, clones in CLONES.items()}


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


def leaves(document):
    return {row["name"]: row["count"] for row in document["rows"] if row["count"]}


def test_short_names_merge_clones_in_every_command(files):
    perf = files.perf(SYMBOLS, period=1)
    assert leaves(run_json("top", perf)) == COUNTS
    assert fold(perf, "--names", "short") == {f"app;main;{k}": n for k, n in COUNTS.items()}
    assert {row["name"] for row in run_json("show", perf)["functions"]} == set(COUNTS)
    assert {row["name"]: row["base"] for row in diff(perf, perf)["rows"]} == COUNTS
    folded = files.folded(SYMBOLS)
    assert fold(folded, "--names", "short", "--demangle") == COUNTS


def test_full_names_keep_them(files):
    assert (
        leaves(run_json("top", files.perf(SYMBOLS), "--names", "full", "--no-demangle")) == SYMBOLS
    )


@pytest.mark.parametrize("style", ["short", "full", "perf", "inferno"])
@pytest.mark.parametrize("demangling", ["--demangle", "--no-demangle"])
def test_diff_matches_clones_in_every_style(files, style, demangling):
    pairs = [
        ("a.isra.0_[k]", "a.cold_[k]"),
        ("b.part.1+0x1f", "b+0x2f"),
        ("c.isra.0 (c.c)", "c.constprop.2 (c.c)"),
        ("_ZN3geo4stepEi.isra.0", "_ZN3geo4stepEi.cold"),
        ("e(int) [clone .isra.0]", "e(int) (.llvm.12)"),
        ("_ZN4shop4main17h0123456789abcdefE.cold", "_ZN4shop4main17hfedcba9876543210E.llvm.1"),
    ]
    sides = (files.folded({pair[side]: 500 for pair in pairs}) for side in (0, 1))
    rows = diff(*sides, "--names", style, demangling)["rows"]
    assert [(row["base"], row["new"]) for row in rows] == [(500, 500)] * len(pairs)


def test_a_function_called_cold_is_no_clone(files):
    names = {"main.hot": 3, "main.cold": 2, "com.shop.Weather.cold": 1}
    go = files.perf(names)
    assert leaves(run_json("top", go)) == names
    assert set(rows_by_name(diff(go, go))) == set(names)
    assert "main.cold" in run("sql", go, "SELECT function FROM frames").stdout
    assert leaves(run_json("top", files.perf({"main.cold": 2, "work": 1}))) == {
        "main": 2,
        "work": 1,
    }
