"""The corpus's right answers for Trace Event JSON."""

from decimal import Decimal

import pytest
from support import CORPUS, corpus_cases, corpus_table, needs_corpus, rows_by_name, run, run_json

TOTALS = corpus_table("trace/totals.tsv")

# The corpus adds up events as they are written. These figures, worked out the same way, leave the
# profiler's wrapper and the copies on a GPU's track out of the rows, and count clang's includes.
BY_MEANING = {
    "kineto/alexnet.json.gz": (868, "[param|cuda]", "43425283"),
    "kineto/amd-mi250.json": (113, "ProfilerStep#1", "9288.291"),
    "kineto/ns-resolution.json.gz": (45420, "## backward ##", "240674.644"),
    "kineto/sampled-rank0.json.gz": (4811, "ProfilerStep#552", "622928"),
    "recorded/clang-c.json": (164, "ExecuteCompiler", "22237"),
    "recorded/clang-cpp.json.gz": (2152, "Source", "937084"),
}


@pytest.mark.parametrize("row", corpus_cases(TOTALS))
def test_totals_before_and_after_convert(row, tmp_path):
    name = row[0]
    spans, heaviest, total = BY_MEANING.get(name, row[1:])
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
    for top in tops:
        top.pop("warnings", None)  # What was skipped is not in the copy.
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
