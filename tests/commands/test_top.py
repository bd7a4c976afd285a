"""top's figures and the filters, against sums made here from the samples."""

import re
from collections import Counter

import perf_text
import pytest
from support import DATA, fold, rows_by_name, run, run_json

SAMPLES = perf_text.make_samples(7)
TEXT = perf_text.render(SAMPLES)


def top(*words):
    return run_json("top", "--top", 0, "--names", "full", *words, stdin=TEXT)


def figures(document, key):
    return Counter({row["name"]: row[key] for row in document["rows"] if row[key]})


def weigh(names_of, samples=SAMPLES):
    weights = Counter()
    for sample in samples:
        for name in set(names_of(sample)):
            weights[name] += sample.period
    return weights


def calls(sample):
    return list(zip(sample.stack, sample.stack[1:], strict=False))


@pytest.mark.parametrize("key", ["self", "total"])
def test_self_total_and_count(key):
    document = top("--sort", key)
    assert document["total"] == sum(sample.period for sample in SAMPLES)
    assert figures(document, "self") == weigh(lambda s: s.stack[-1:])
    assert figures(document, "total") == weigh(lambda s: s.stack)
    assert figures(document, "count") == Counter(sample.stack[-1] for sample in SAMPLES)
    ranked = [row[key] for row in document["rows"]]
    assert ranked == sorted(ranked, reverse=True)


def test_top_limits_rows_but_not_the_total():
    document = run_json("top", "--top", 2, stdin="a 5\nb 7\nc 1\n")
    assert [(row["name"], row["count"]) for row in document["rows"]] == [("b", None), ("a", None)]
    assert document["total"] == 13


def test_by_thread():
    assert figures(top("--by", "thread"), "self") == weigh(lambda s: [s.comm])
    assert figures(top("--by", "thread", "--tid"), "self") == weigh(
        lambda s: [f"{s.comm}-700/{s.tid}"]
    )


def test_by_module_counts_a_module_once_in_a_stack():
    text = "a 1 1.000000: 5 cycles:\n\t1 cmp (/bin/app)\n\t2 qsort (/lib/libc.so)\n"
    text += "\t3 main (/bin/app)\n\n"
    text += "a 1 2.000000: 2 cycles:\n\t2 qsort (/lib/libc.so)\n\t3 main (/bin/app)\n\n"
    rows = run_json("top", "--by", "module", stdin=text)["rows"]
    assert [(r["name"], r["self"], r["total"]) for r in rows] == [("app", 5, 7), ("libc.so", 2, 7)]


def test_callers_and_callees():
    callers = weigh(lambda s: [a for a, b in calls(s) if b == "step1"])
    assert figures(top("--callers", "step1"), "total") == callers
    callees = weigh(lambda s: [b for a, b in calls(s) if a == "step1"])
    assert figures(top("--callees", "step1"), "total") == callees


def test_a_function_is_named_by_any_unique_part():
    assert top("--callers", "Parser")["function"] == "parser.(*Parser).push"
    assert "12 names hold 'step'" in run("top", "--callers", "step", stdin=TEXT, status=1).stderr
    assert "no name holds" in run("top", "--callees", "absent", stdin=TEXT, status=1).stderr


def tree_totals(document):
    path, totals = [], Counter()
    for row in document["rows"]:
        path[row["depth"] :] = [row["name"]]
        totals[tuple(path)] = row["total"]
    return totals


def prefixes(names):
    return [tuple(names[:n]) for n in range(1, len(names) + 1)]


def test_trees():
    assert tree_totals(top("--tree")) == weigh(lambda s: prefixes(s.stack))
    inside = [sample for sample in SAMPLES if "add" in sample.stack]
    down = weigh(lambda s: prefixes(s.stack[s.stack.index("add") :]), inside)
    assert tree_totals(top("--tree", "--callees", "add")) == down
    up = weigh(lambda s: prefixes(s.stack[s.stack.index("add") :: -1]), inside)
    assert tree_totals(top("--tree", "--callers", "add")) == up


def test_a_limited_tree_keeps_the_heaviest_branches():
    everything = sorted(weigh(lambda s: prefixes(s.stack)).values(), reverse=True)
    assert sorted(tree_totals(top("--tree", "--top", 12)).values(), reverse=True) == everything[:12]


@pytest.mark.parametrize(
    ("flags", "keep"),
    [
        (["--focus", r"^step[12]$"], lambda s: {"step1", "step2"} & set(s.stack)),
        (["--ignore", "mix"], lambda s: not any("mix" in name for name in s.stack)),
        (
            ["--focus", "^add", "--ignore", "step3"],
            lambda s: "add" in s.stack and "step3" not in s.stack,
        ),
        (["--thread", "Worker|sort"], lambda s: re.search("Worker|sort", s.comm)),
        (["--thread", "702"], lambda s: s.tid == 702),
        (["--time", "10ms..0.05s"], lambda s: 5_010_000 <= s.time_us < 5_050_000),
        (["--time", "..2000us"], lambda s: s.time_us < 5_002_000),
        (["--time", "250ms.."], lambda s: s.time_us >= 5_250_000),
    ],
)
def test_filters_keep_whole_samples(flags, keep):
    kept = [sample for sample in SAMPLES if keep(sample)]
    assert 0 < len(kept) < len(SAMPLES)
    assert fold("--names", "full", *flags, stdin=TEXT) == perf_text.folded(kept)


def test_hide_gives_time_to_the_caller():
    document = top("--hide", "^step")
    assert document["total"] == sum(sample.period for sample in SAMPLES)
    shown = weigh(lambda s: [name for name in s.stack if not name.startswith("step")][-1:])
    assert figures(document, "self") == shown


def test_modules_match_only_when_no_function_does():
    text = "a 1 1.000000: 5 cycles:\n\t1 lock (/lib/libpthread.so)\n\n"
    text += "a 1 2.000000: 2 cycles:\n\t2 read (/lib/libc.so)\n\n"
    assert fold("--focus", "read", stdin=text) == {"a;read": 2}
    assert fold("--focus", "libpthread", stdin=text) == {"a;lock": 5}


def test_filters_that_match_nothing_say_so():
    done = run("top", "--focus", "absent", "--json", stdin=TEXT)
    assert "matches no function" in done.stderr and '"total": 0' in done.stdout


@pytest.mark.parametrize("flags", [["--time", "..1s"], ["--thread", "x"], ["--by", "module"]])
def test_what_folded_stacks_lack_is_an_error(flags):
    assert run("top", *flags, stdin="a;b 1\n", status=1).stdout == ""


def test_several_files_are_merged():
    one, two = DATA / "fields-srcline.txt.gz", DATA / "no-callchain.txt.gz"
    assert fold(one, two) == fold(one) + fold(two)
    assert (
        rows_by_name(run_json("top", one, one))["(anonymous namespace)::hash_block"]["count"] == 34
    )
