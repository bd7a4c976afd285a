"""The corpus's right answers: totals, the peers' folded output, and short names."""

from decimal import Decimal

import pytest
from support import CORPUS, corpus_cases, corpus_table, needs_corpus, run, run_json, unpacked

TOTALS = corpus_table("stacks/totals.tsv")[1:]


@pytest.mark.parametrize("row", corpus_cases(TOTALS))
def test_totals(row):
    name, metric, total, samples, leaf, weight = row
    words = ["top", CORPUS / "stacks" / name, "--names", "full", "--no-demangle"]
    if name == "folded/empty.txt":  # An empty file has no content to tell its format by.
        words += ["--from", "folded"]
    top = run_json(*words, "--metric", metric)
    assert round(top["total"], 6) == Decimal(total)
    assert top["samples"] == (None if samples == "-" else int(samples))
    heaviest = [(row["name"], round(row["self"], 6)) for row in top["rows"][:1]]
    assert heaviest == ([] if leaf == "-" else [(leaf, Decimal(weight))])
    assert run_json(*words)["metric"] == next(r[1] for r in TOTALS if r[0] == name)


@pytest.mark.parametrize(
    "row", corpus_cases(corpus_table("stacks/perf-script/expected/options.tsv")[1:])
)
def test_fold_equals_the_peers(row):
    expected, source, tool, options = row
    folder = CORPUS / "stacks" / "perf-script"
    words = ["fold", folder / source, *([] if options == "(none)" else options.split())]
    wanted = unpacked(folder / "expected" / expected).decode().splitlines()
    assert run(*words).stdout.splitlines() == sorted(wanted, key=lambda s: s.rsplit(" ", 1)[0])
    if tool.startswith("inferno"):
        assert set(run(*words, "--names", "inferno").stdout.splitlines()) == set(wanted)


@needs_corpus
def test_short_names_reach_the_output():
    rows = [row for row in corpus_table("stacks/names.tsv")[1:] if row[0] != "[unknown]"]
    text = "".join(f"t 1 1.000000: 1 cycles:\n\t1 {full}+0x1 (/m)\n\n" for full, _ in rows)
    top = run_json("top", "--top", 0, "--no-demangle", stdin=text)
    assert {row["name"] for row in top["rows"]} == {short for _, short in rows}


@needs_corpus
def test_other_formats_are_never_misread_as_stacks():
    others = [
        "history",
        "lua",
        "scoreboard",
    ]
    for folder in others:
        for path in sorted((CORPUS / folder).glob("*.*")):
            if path.suffix not in (".tsv", ".md"):
                assert path.name in run("show", path, status=1).stderr
