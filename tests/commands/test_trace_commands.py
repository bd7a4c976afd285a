"""top, fold, flame, show and convert on traces, against figures worked out from the spans."""

import gzip
import math
from collections import Counter, defaultdict

import pytest
from support import DATA, fold, rows_by_name, run, run_json, unpacked
from trace_events import canonical, dumps, events_of, loads, make_spans, us

SPANS = make_spans(11, roots=60)
ORIGIN = min(span.start for span in SPANS)
TEXT = dumps(events_of(SPANS))


def top(*words):
    return rows_by_name(run_json("top", "--top", 0, "--strict", *words, stdin=TEXT))


def weigh(weights):
    totals = Counter()
    for name, ns in weights:
        totals[name] += us(ns)
    return +totals


def column(rows, key):
    return +Counter({name: row[key] for name, row in rows.items()})


@pytest.mark.parametrize(
    ("by", "group"),
    [
        ("name", lambda s: s.name),
        ("category", lambda s: s.cat),
        ("track", lambda s: f"thread {s.tid}"),
        ("process", lambda s: "process 9"),
        ("arg:n", lambda s: str(s.args["n"])),
        ("n", lambda s: str(s.args["n"])),
    ],
)
def test_top_groups(by, group):
    rows = top("--by", by)
    assert column(rows, "self") == weigh((group(s), s.self_time) for s in SPANS)
    durations = defaultdict(list)
    for span in SPANS:
        durations[group(span)].append(us(span.end - span.start))
    for name, values in durations.items():
        values.sort()
        row, count = rows[name], len(values)
        assert (row["count"], row["sum"], row["max"]) == (count, sum(values), values[-1])
        assert row["p50"] == values[math.ceil(count / 2) - 1]
        assert row["p99"] == values[-(-count * 99 // 100) - 1]
        assert float(row["mean"]) == pytest.approx(float(sum(values) / count))


def test_total_counts_recursion_once():
    outermost = [span for span in SPANS if span.stack.count(span.name) == 1]
    assert column(top(), "total") == weigh((s.name, s.end - s.start) for s in outermost)


def test_argument_paths():
    events = [{"ph": "X", "ts": 0, "dur": 2, "args": {"a.b": 1, "a": {"c": [5, {"d": "x"}]}}}]
    for path, value in {"a.b": "1", "args.a.c[1].d": "x", "a.c": "[5, {d: x}]"}.items():
        assert list(rows_by_name(run_json("top", "--by", path, stdin=dumps(events)))) == [value]
    assert (
        "no span has an argument 'b'"
        in run("top", "--by", "b", stdin=dumps(events), status=1).stderr
    )


def folded(spans):
    return weigh((";".join(n.replace(";", ":") for n in s.stack), s.self_time) for s in spans)


def test_fold_weighs_by_self_time(tmp_path):
    assert fold(stdin=TEXT) == folded(SPANS)
    run("convert", "-o", tmp_path / "x.folded", stdin=TEXT)
    assert fold(tmp_path / "x.folded") == folded(SPANS)


@pytest.mark.parametrize(
    ("flags", "keep"),
    [
        (["--focus", "^parse"], lambda s: "parse" in s.stack),
        (["--ignore", "lex|emit"], lambda s: not {"lex", "emit"} & set(s.stack)),
        (["--thread", "2"], lambda s: s.tid == 2),
    ],
)
def test_filters_agree_between_commands(flags, keep):
    kept = [span for span in SPANS if keep(span)]
    assert fold(*flags, stdin=TEXT) == folded(kept)
    assert column(top(*flags), "self") == weigh((s.name, s.self_time) for s in kept)
    assert column(top(*flags), "total") == weigh(
        (n, s.self_time) for s in kept for n in set(s.stack)
    )


def test_hidden_spans_give_their_time_to_their_holders():
    shown = ([name for name in s.stack if name != "run"] for s in SPANS)
    expected = weigh(
        (names[-1], s.self_time) for names, s in zip(shown, SPANS, strict=True) if names
    )
    assert column(top("--hide", "^run$"), "self") == expected


def test_time_counts_only_what_lies_inside():
    def inside(span):
        return max(0, min(span.end, ORIGIN + 300_000) - max(span.start, ORIGIN + 100_000))

    expected = weigh((s.name, inside(s) - sum(map(inside, s.children))) for s in SPANS)
    assert column(top("--time", "100us..0.3ms"), "self") == expected
    assert sum(fold("--time", "100us..0.3ms", stdin=TEXT).values()) == sum(expected.values())


def test_callers_and_flame():
    expected = weigh(
        (s.stack[-2], s.self_time) for s in SPANS if s.name == "lex" and len(s.stack) > 1
    )
    assert column(top("--callers", "lex"), "self") == expected
    assert "<title>thread 3 (" in run("flame", stdin=TEXT).stdout


def test_show():
    events = [
        {"ph": "X", "name": n, "tid": 1, "ts": ts, "dur": 10}
        for n, ts in (("a", 100), ("b", 115), ("c", 190))
    ]
    events += [
        {"ph": "X", "name": "a", "tid": 2, "ts": 100, "dur": 5},
        {"ph": "i", "tid": 3, "ts": 300},
    ]
    shown = run_json("show", stdin=dumps(events))
    assert (shown["kind"], shown["spans"], shown["tracks"], shown["duration_us"]) == (
        "trace",
        4,
        2,
        200,
    )
    assert (shown["top_spans"][0]["name"], shown["busiest_tracks"][0]["busy_us"]) == ("a", 30)
    gap = {"duration_us": 65, "start_us": 25, "track": "thread 1", "after": "b", "before": "c"}
    assert shown["gaps"][0] == gap


def holds(span, name):
    return span.name == name or any(holds(child, name) for child in span.children)


@pytest.mark.parametrize(
    ("flags", "keep"),
    [
        (
            ["--time", "100us..300us"],
            lambda s: s.end > ORIGIN + 100_000 and s.start < ORIGIN + 300_000,
        ),
        (["--thread", "^thread 3"], lambda s: s.tid == 3),
        (["--name", "^(lex|run)$"], lambda s: s.name in ("lex", "run")),
        (["--min-duration", "5us"], lambda s: s.end - s.start >= 5000),
        (["--focus", "^lex"], lambda s: "lex" in s.stack or holds(s, "lex")),
        (["--ignore", "^lex"], lambda s: "lex" not in s.stack),
        (["--hide", "^lex"], lambda s: s.name != "lex"),
    ],
)
def test_slices(flags, keep):
    events = loads(run("convert", *flags, stdin=TEXT).stdout)["traceEvents"]
    assert canonical(events) == canonical(events_of([span for span in SPANS if keep(span)]))


def test_a_flow_is_sliced_with_its_spans():
    events = []
    for flow, (start, length) in enumerate([(0, 50), (100, 1)]):
        events += [
            {"ph": "X", "name": "launch", "tid": 1, "ts": start, "dur": 10},
            {"ph": "X", "name": "work", "tid": 2, "ts": start + 20, "dur": length},
            {"ph": "s", "name": "go", "tid": 1, "ts": start + 5, "id": flow},
            {"ph": "f", "name": "go", "tid": 2, "ts": start + 19, "id": flow},
        ]
    kept = loads(run("convert", "--min-duration", "5us", stdin=dumps(events)).stdout)["traceEvents"]
    assert canonical(kept) == canonical(events[:5])


def test_outputs_by_name(tmp_path):
    source = tmp_path / "run.log"
    source.write_text(TEXT)
    expected = run("convert", source, "--to", "json").stdout.encode()
    assert "run.log.json.gz" in run("convert", source).stderr
    assert gzip.decompress((tmp_path / "run.log.json.gz").read_bytes()) == expected
    run("convert", source, "-o", tmp_path / "x.json.zst")
    assert unpacked(tmp_path / "x.json.zst") == expected
    assert "--to takes" in run("convert", source, "-o", tmp_path / "x.bin", status=2).stderr
    assert (
        "no timeline" in run("convert", "-o", tmp_path / "y.json", stdin="a 1\n", status=1).stderr
    )


def test_merged_files_keep_their_processes_apart(tmp_path):
    source = tmp_path / "rank.json"
    source.write_text(TEXT)
    merged = run("convert", source, source, "-o", "-").stdout
    assert fold("--strict", stdin=merged) == fold(source, source) == folded(SPANS * 2)
    assert "cannot be merged" in run("top", source, DATA / "tracepoint.txt.gz", status=1).stderr


def test_a_hidden_span_adds_to_its_parents_time_but_not_to_its_count():
    spans = [("outer", 0, 100), ("parent", 10, 50), ("hidden", 11, 5), ("hidden", 21, 5)]
    events = [{"ph": "X", "name": n, "ts": ts, "dur": d, "pid": 1, "tid": 1} for n, ts, d in spans]
    text = run("top", "-", "--callees", "outer", "--hide", "hidden", stdin=dumps(events)).stdout
    assert "in 2 spans" in text
    assert text.split()[-6:] == ["50.0%", "50.0", "us", "50.0%", "1", "parent"]
