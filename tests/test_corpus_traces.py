"""The corpus's right answers for Trace Event JSON."""

from decimal import Decimal

import pytest
from support import CORPUS, corpus_cases, corpus_table, needs_corpus, rows_by_name, run, run_json

TOTALS = corpus_table("trace/totals.tsv")


@pytest.mark.parametrize("row", corpus_cases(TOTALS))
def test_totals_before_and_after_convert(row, tmp_path):
    name, spans, heaviest, total = row
    path = CORPUS / "trace" / name
    run("convert", path, "-o", tmp_path / "copy.json")
    tops = []
    for source in (path, tmp_path / "copy.json"):
        assert run_json("show", source)["spans"] == int(spans)
        tops.append(
            run_json("top", source, "--names", "full", "--sort", "sum", "--top", 0, "--async")
        )
        rows = run_json("top", source, "--names", "full", "--sort", "sum", "--top", 1)["rows"]
        expected = [] if heaviest == "-" else [(heaviest, Decimal(total))]
        assert [(row["name"], row["sum"]) for row in rows] == expected
    assert tops[0] == tops[1]


@needs_corpus
@pytest.mark.parametrize(
    ("name", "spans", "kernel_ms"),
    [("base1", 19542, 78.50), ("base2", 19542, 78.47), ("slow", 19722, 78.78)],
)
def test_pytorch(name, spans, kernel_ms):
    top = run_json("top", CORPUS / "pytorch" / f"{name}.json.gz", "--by", "category", "--strict")
    assert top["spans"] == spans
    assert float(rows_by_name(top)["kernel"]["self"]) / 1000 == pytest.approx(kernel_ms, abs=0.005)
