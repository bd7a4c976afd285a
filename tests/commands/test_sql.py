"""`hotlap sql` and the SQLite export, on small captures whose tables can be written down."""

import json
import math
import random
import re
import sqlite3
from fractions import Fraction

import pytest
from support import DATA, EXAMPLES, ROOT, run, unpacked

THREAD = {"pid": 1, "tid": 2}
ARGS = {"a": {"b": [7, {"c": "x"}], "none": []}, "yes": True, "r": 0.5, "big": 2**64 - 1, "n": None}
EVENTS = [
    {"ph": "i", "name": "tick", "ts": 1, "pid": 1, "tid": "side", "args": {"k": 1}},
    {"ph": "i", "name": "tock", "ts": 2, "pid": 9, "tid": 7},
    {"ph": "M", "name": "thread_name", **THREAD, "args": {"name": "main"}},
    {"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "app"}},
    {"ph": "X", "name": "outer", "cat": "c", "ts": 10, "dur": 100, **THREAD, "args": ARGS},
    {"ph": "B", "name": "inner", "ts": 20, **THREAD, "args": {"x": 1, "y": 2}},
    {"ph": "s", "name": "go", "cat": "f", "id": 1, "ts": 21, **THREAD},
    {"ph": "E", "ts": 50.001, **THREAD, "args": {"y": 3}},
    {"ph": "B", "name": "open", "ts": 200, **THREAD},
    {
        "ph": "X",
        "name": "void k<int>(int)",
        "cat": "kernel",
        "ts": 60,
        "dur": 5,
        "pid": 9,
        "tid": 7,
    },
    {"ph": "f", "bp": "e", "name": "go", "cat": "f", "id": 1, "ts": 60, "pid": 9, "tid": 7},
    {"ph": "b", "name": "fetch", "cat": "net", "id": 5, "ts": 30, **THREAD, "args": {"url": "u"}},
    {"ph": "e", "name": "fetch", "cat": "net", "id": 5, "ts": 300, **THREAD},
    {"ph": "C", "name": "heap", "ts": 40, **THREAD, "args": {"used": 3, "free": "1.5", "z": "?"}},
]
TRACE = json.dumps({"traceEvents": EVENTS, "run": {"rank": 4}})
FOLDED = "main;a;b 3\nmain;a 2.5\nmain;a;a_[k] 1\n 4\n"


def sql(capture, query, *flags):
    """The rows, as tuples. A text is the capture itself, and anything else a path."""
    source = {"stdin": capture} if isinstance(capture, str) else {}
    files = [] if source else [capture]
    done = run("sql", *files, query, "--json", *flags, **source)
    return [tuple(row.values()) for row in json.loads(done.stdout)]


def documented_tables():
    sections = re.findall(
        r"### `(\w+)`\n(.*?)(?=\n#)", (ROOT / "docs/reference/sql.md").read_text(), re.S
    )
    return {
        table: re.findall(r"^\| `(\w+)` \| (\w+) \| (.*) \|$", text, re.M)
        for table, text in sections
    }


TRACE_ANSWERS = {
    "SELECT id, name, category, ts, dur, ts_end, self_dur, depth, parent_id FROM spans": [
        (0, "outer", "c", 10_000, 100_000, 110_000, 69_999, 0, None),
        (1, "inner", None, 20_000, 30_001, 50_001, 30_001, 1, 0),
        (2, "open", None, 200_000, None, None, None, 0, None),
        (3, "k<>", "kernel", 60_000, 5000, 65_000, 5000, 0, None),
    ],
    "SELECT track_id, thread, process, kind, gpu, unfinished, full_name FROM spans WHERE id > 1": [
        (0, "main", "app", "other", 0, 1, "open"),
        (1, "stream 7", "process 9", "kernel", 1, 0, "void k<int>(int)"),
    ],
    "SELECT id, name, dur, track_id, thread, args FROM async_spans": [
        (4, "fetch", 270_000, 2, "main", '{"url":"u"}')
    ],
    "SELECT id, name, kind, tid, pid FROM tracks": [
        (0, "main", "thread", 2, 1),
        (1, "stream 7", "gpu", 7, 9),
        (2, "main", "async", 2, 1),
        (3, "side", "thread", "side", 1),
    ],
    "SELECT * FROM args": [
        (0, "a.b[0]", 7),
        (0, "a.b[1].c", "x"),
        (0, "a.none", "[]"),
        (0, "yes", 1),
        (0, "r", 0.5),
        (0, "big", "18446744073709551615"),
        (0, "n", None),
        (1, "x", 1),
        (1, "y", 3),
        (4, "url", "u"),
    ],
    "SELECT name, ts, track_id, args FROM instants": [
        ("tick", 1000, 3, '{"k":1}'),
        ("tock", 2000, 1, None),
    ],
    "SELECT name, ts, value FROM counters": [
        ("heap used", 40_000, 3),
        ("heap free", 40_000, 1.5),
        ("heap z", 40_000, None),
    ],
    "SELECT * FROM flows": [("go", "f", 1, 3, 21_000, 60_000)],
    "SELECT * FROM metadata": [("run.rank", 4)],
    "SELECT * FROM trace_bounds": [(1000, 300_000, 1000)],
}
PROFILE_ANSWERS = {
    "SELECT function, weight, count, metric, thread, stack_id, stack FROM samples": [
        ("b", 3, None, "count", None, 3, "main;a;b"),
        ("a", 2.5, None, "count", None, 2, "main;a"),
        ("a_[k]", 1, None, "count", None, 4, "main;a;a_[k]"),
        (None, 4, None, "count", None, None, ""),
    ],
    "SELECT * FROM stacks": [
        (1, None, 0, 0, "main"),
        (2, 1, 1, 1, "a"),
        (3, 2, 2, 2, "b"),
        (4, 2, 2, 3, "a_[k]"),
    ],
    "SELECT depth, function FROM stack_frames WHERE stack_id IN (1, 3)": [
        (0, "main"),
        (1, "a"),
        (2, "b"),
    ],
    "SELECT function FROM frames WHERE kernel": [("a_[k]",)],
}
KINDS = {"trace": (TRACE, TRACE_ANSWERS), "profile": (FOLDED, PROFILE_ANSWERS)}


def export(capture, folder, *flags):
    run("convert", "-", "-o", folder / "x.sqlite", *flags, stdin=capture)
    return sqlite3.connect(folder / "x.sqlite")


@pytest.mark.parametrize("kind", KINDS)
def test_tables(kind):
    capture, answers = KINDS[kind]
    for query, rows in answers.items():
        assert sql(capture, query) == rows, query


@pytest.mark.parametrize("column", ["name", "full_name", "category", "thread", "process"])
def test_rows_in_the_order_of_a_text_column(column):
    """hotlap puts them in order itself, unless the unary plus hides the column from it."""
    rng = random.Random(1)
    names = ["b", "a", "é", "B", "a b", "", "void k<int>(int)", "void k<char>(char)"]
    events = [
        {"ph": "X", "name": rng.choice(names), "cat": rng.choice(["kernel", "", "x"])}
        | {"pid": i % 2, "tid": i % 5, "ts": 10 * i, "dur": i % 9}
        for i in range(200)
    ]
    for query in (
        "SELECT {0}, sum(dur), group_concat(id) FROM spans GROUP BY {0}",
        "SELECT id FROM spans ORDER BY {0}",
        "SELECT id FROM spans ORDER BY {0} COLLATE NOCASE",
        "SELECT DISTINCT {0} FROM spans",
    ):
        trace = json.dumps(events)
        assert sql(trace, query.format(column)) == sql(trace, query.format(f"+{column}"))


def check_version_1(database, answers):
    assert database.execute("PRAGMA user_version").fetchone() == (1,)
    assert database.execute("PRAGMA application_id").fetchone()[0].to_bytes(4, "big") == b"hlap"
    assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    for query, rows in answers.items():
        assert sorted(database.execute(query), key=repr) == sorted(rows, key=repr), query


@pytest.mark.parametrize("kind", KINDS)
def test_the_export_still_has_all_of_version_1(kind, tmp_path):
    capture, answers = KINDS[kind]
    (tmp_path / "old").write_bytes(unpacked(DATA / f"export-v1-{kind}.sqlite.gz"))
    old, new = sqlite3.connect(tmp_path / "old"), export(capture, tmp_path)
    check_version_1(old, answers)
    check_version_1(new, answers)
    documented = documented_tables()
    for (table,) in old.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
        columns = [(c[1], c[2] or "any") for c in old.execute(f"PRAGMA table_info({table})")]
        assert set(columns) <= {column[:2] for column in documented[table]}
        query = f"SELECT {', '.join(name for name, _ in columns)} FROM {table}"
        assert list(old.execute(query)) == list(new.execute(query)) == sql(capture, query)


def test_the_docs_list_every_column():
    listed = {}
    for row in json.loads(run("sql", "--tables", "--json").stdout):
        listed.setdefault(row["table"], []).append((row["column"], row["type"], row["meaning"]))
    assert listed == documented_tables()
    of_profile = run("sql", "--tables", "-", stdin=FOLDED).stdout
    assert "stack_frames" in of_profile and "spans" not in of_profile


def test_arguments():
    assert json.loads(sql(TRACE, "SELECT args FROM spans")[0][0]) == ARGS
    assert sql(
        TRACE, "SELECT arg(0, 'a.b[1].c'), arg(0, 'a.b'), arg(1, 'y'), arg(4, 'url'), arg(5, 'x')"
    ) == [("x", '[7,{"c":"x"}]', 3, "u", None)]
    assert sql(TRACE, "SELECT key FROM args WHERE arg(span_id, key) IS NOT value") == []
    odd = '[{"ph":"X","ts":0,"dur":1,"args":{"a":NaN,"b":-Infinity,"c":' + "[" * 9999 + "]" * 9999
    assert sql(odd + "}}]", "SELECT length(key), value FROM args") == [
        (1, "NaN"),
        (1, "-Infinity"),
        (1 + 3 * 9998, "[]"),
    ]


def test_ids_do_not_depend_on_what_the_query_reads():
    query = "SELECT id, track_id, name FROM spans"
    assert sql(TRACE, query) == sql(TRACE, query + " WHERE EXISTS (SELECT * FROM instants, flows)")


def test_filters(tmp_path):
    query = "SELECT name, self_dur FROM spans"
    assert sql(TRACE, query, "--time", "70us..80us") == [("outer", 69_999)]
    assert sql(TRACE, "SELECT name FROM tracks", "--thread", "stream") == [("stream 7",)]
    assert sql(TRACE, query, "--focus", "inner") == [("outer", 69_999), ("inner", 30_001)]
    assert sql(TRACE, "SELECT name FROM spans WHERE gpu", "--names", "full") == [
        ("void k<int>(int)",)
    ]
    sliced = export(TRACE, tmp_path, "--min-duration", "50us")
    assert list(sliced.execute(query)) == [("outer", 69_999), ("open", None)]
    assert sql(FOLDED, "SELECT stack FROM samples", "--focus", "^a", "--ignore", "k") == [
        ("main;a;b",),
        ("main;a",),
    ]
    for flags in (["--hide", "a"], ["--tid"], ["--async"], ["--names", "perf"]):
        assert "does not apply" in run("sql", "SELECT 1", *flags, stdin=TRACE, status=2).stderr
    assert "no times" in run("sql", "SELECT 1", "--time", "..1s", stdin=FOLDED, status=1).stderr


def test_metrics_and_threads():
    path = DATA / "two-events.txt.gz"
    headers = re.findall(r"^\S.*: +(\d+) +(\S+): *$", unpacked(path).decode(), re.M)
    faults = [int(period) for period, event in headers if event.startswith("page-faults")]
    query = "SELECT sum(weight), sum(count) FROM samples"
    assert sql(path, query, "--metric", "page-faults") == [(sum(faults), len(faults))]
    assert "do not add up" in run("sql", path, query).stderr
    assert run("sql", path, query + " GROUP BY metric").stderr == ""
    threads = "SELECT DISTINCT thread FROM samples"
    assert sql(DATA / "threads-with-spaces.txt.gz", threads, "--thread", "Worker 1") == [
        ("Pool Worker 1",)
    ]


def test_percentiles():
    rng = random.Random(1)
    for values in (
        [2**62 + rng.randrange(2000) for _ in range(1000)],
        [rng.choice([rng.randrange(-9, 9), rng.randrange(-99, 99) / 8]) for _ in range(37)],
    ):
        ranks = ["0", "7", "50", "99", "99.9", "100"]
        columns = ", ".join(f"percentile(value, {p})" for p in ranks)
        query = f"SELECT {columns}, median(value) FROM json_each('{json.dumps([*values, None])}')"
        wanted = [max(1, math.ceil(len(values) * Fraction(p) / 100)) for p in [*ranks, "50"]]
        assert sql(FOLDED, query) == [tuple(sorted(values)[rank - 1] for rank in wanted)]
    moving = "SELECT median(value) OVER (ROWS 2 PRECEDING) FROM json_each('[9,1,null,5,7,2.5]')"
    assert sql(FOLDED, moving) == [(9,), (1,), (1,), (1,), (5,), (5,)]
    assert sql(FOLDED, "SELECT median(weight) FROM samples WHERE 0") == [(None,)]
    for wrong in ("percentile(weight, 101)", "percentile(weight, weight)", "median(stack)"):
        done = run("sql", f"SELECT {wrong} FROM samples", stdin=FOLDED, status=1)
        assert done.stdout == "" and "need" in done.stderr


def test_text_functions():
    query = "SELECT short_name('_ZN2ns1fIiEEvT_'), 'abc' REGEXP '^a.c$', 'abc' REGEXP 'd'"
    assert sql(FOLDED, query) == [("ns::f<>", 1, 0)]
    assert "regular" in run("sql", "SELECT 'a' REGEXP '('", stdin=FOLDED, status=1).stderr


def random_trace(count):
    rng = random.Random(count)
    names = ["a", "A", "5", "05", "5.0", " 5", "1e1", "-3", "0.5"]
    events = [
        {
            "ph": "X",
            "name": rng.choice(names),
            "tid": rng.choice([1, 2, "3"]),
            "ts": (20 * (i // 2) + i % 2) / 1000,
            "dur": (rng.randrange(6) if i % 2 else 10) / 1000,
            "args": {"v": rng.choice([*names, 5, 5.0, 0.5, -3, 10, None]), "w": i // 2},
        }
        for i in range(count)
    ]
    return json.dumps(events)


def test_look_ups_agree_with_plain_tables(tmp_path):
    """The export has SQLite's own rules for comparing numbers with texts."""
    trace = random_trace(120)
    plain = export(trace, tmp_path)
    conditions = [
        *(f"b.{c} {op} a.value" for c in ("id", "dur", "name") for op in ("=", "<", ">=")),
        "b.name = a.value COLLATE NOCASE",
        "b.name = a.span_id",
        "b.name = a.span_id / 2.0",
        "b.name IN ('a', 5, '05')",
        "b.dur IN (a.value, 3) AND b.depth = 1",
        "b.parent_id = a.span_id OR b.ts = a.value",
        "b.ts BETWEEN a.span_id - 0.5 AND a.span_id + 30 AND b.track_id = 1",
        "b.id > -9223372036854775808 AND b.id < 1e300 AND b.ts_end > a.value",
    ]
    queries = [
        *(
            f"SELECT a.span_id, a.key, b.id FROM args a CROSS JOIN spans b ON {c}"
            for c in conditions
        ),
        "SELECT a.id, b.span_id FROM spans a CROSS JOIN args b ON b.value = a.dur",
        "SELECT a.span_id, b.span_id FROM args a LEFT JOIN args b ON b.value = a.value",
        "SELECT span_id, key FROM args WHERE value = 5 OR key = 'v' OR span_id = 3",
    ]
    for query in queries:
        assert sorted(sql(trace, query), key=repr) == sorted(plain.execute(query), key=repr), query
    query = "SELECT a.id, b.stack_id FROM stacks a CROSS JOIN stack_frames b ON b.depth <= a.depth"
    assert sorted(sql(FOLDED, query)) == sorted(export(FOLDED, tmp_path).execute(query))


def test_joins_are_not_quadratic():
    """Each would take 10^10 steps, and far longer than a test may run."""
    pairs = 50_000
    events = [
        {"ph": "X", "name": "ab"[j], "ts": 10 * i + j, "dur": 5 - 2 * j, "args": {"n": f"n{i}"}}
        for i in range(pairs)
        for j in (0, 1)
    ]
    joins = [
        "spans a JOIN spans b ON b.parent_id = a.id WHERE a.name = 'a' AND b.name = 'b'",
        "spans a WHERE EXISTS (SELECT * FROM spans b WHERE b.parent_id = a.id)",
        "spans a JOIN spans b ON b.track_id = a.track_id AND b.ts > a.ts AND b.ts < a.ts_end",
        "args a JOIN args b USING (key, value) WHERE a.span_id < b.span_id",
        "spans a JOIN args ON span_id = a.id JOIN spans b ON b.id = a.parent_id "
        "WHERE key = 'n' AND b.name = 'a' AND b.depth = 0 AND b.kind = 'other' AND a.name = 'b'",
    ]
    query = " UNION ALL ".join(f"SELECT count(*) FROM {join}" for join in joins)
    assert sql(json.dumps(events), query) == [(pairs,)] * len(joins)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT * FROM slice", "a trace has spans, async_spans"),
        ("SELECT * FROM samples", "a trace has spans, async_spans"),
        ("SELECT duration FROM spans", "spans has id, name, category, ts, dur"),
        ('SELECT sum("durr") FROM spans', "single quotes"),
        ("SELECT p99(dur) FROM spans", "percentile"),
        ("SELEC 1", "syntax error"),
        (" ; ", "empty"),
        ("SELECT 1; SELECT 2", "one statement"),
        ("SELECT * FROM spans WHERE name = $name", "parameter"),
        ("ATTACH 'made.db' AS other", "only read"),
        ("VACUUM INTO 'made.db'", "only read"),
        ("CREATE TABLE t AS SELECT 1", "only read"),
        ("DELETE FROM spans", "only read"),
        ("PRAGMA writable_schema = 1", "only read"),
        (".", "give a query"),
    ],
)
def test_wrong_queries(query, message, tmp_path):
    done = run("sql", query, stdin=TRACE, status=2, cwd=tmp_path)
    assert message in done.stderr
    assert done.stdout == "" and not list(tmp_path.iterdir())


def test_arg_needs_a_trace():
    for query in ("SELECT arg(0, 'a')", "SELECT arg(0, 'a') FROM samples"):
        assert "profile" in run("sql", query, stdin=FOLDED, status=2).stderr


def test_syntaxes():
    query = (
        "SELECT 1234567 AS n, 0.123456789 AS n, NULL AS 'a\x1b', '=1|' AS t, x'0aff' AS b; -- end"
    )

    def printed(*flags, query=query):
        return run("sql", query, *flags, stdin=FOLDED).stdout

    assert " ".join(printed().split()) == r"n n:1 a\x1b t b 1234567 0.123456789 - =1| 0AFF"
    assert printed("--csv").splitlines()[1] == "1234567,0.123456789,,'=1|,0AFF"
    assert printed("--markdown").splitlines()[2] == r"| 1234567 | 0.123456789 | - | =1\| | 0AFF |"
    nothing = "SELECT 1 AS n WHERE 0"
    assert [printed(*flags, query=nothing) for flags in ([], ["--csv"], ["--json"])] == [
        "No rows.\n",
        "n\n",
        "[]\n",
    ]


def test_the_tables_choose_the_model():
    assert sql(EXAMPLES / "nsight-samples.sqlite", "SELECT count(*) > 0 FROM samples") == [(1,)]
    kernels = sql(DATA / "nsight-gpu.sqlite.gz", "SELECT count(*) > 0 FROM spans WHERE gpu")
    assert kernels == [(1,)]


def test_the_export_is_whole_or_absent_and_repeatable(tmp_path):
    out = tmp_path / "x.sqlite"
    run("convert", "-", "-o", out, stdin=TRACE, env={"TMPDIR": tmp_path})
    first = out.read_bytes()
    run("convert", "-", "-o", out, stdin=FOLDED, env={"TMPDIR": tmp_path / "none"}, status=1)
    assert list(tmp_path.iterdir()) == [out] and out.read_bytes() == first
    run("convert", "-", "--to", "sqlite", "-o", tmp_path / "again.gz", "-j", 1, stdin=TRACE)
    assert unpacked(tmp_path / "again.gz") == first
