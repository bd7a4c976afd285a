"""callgrind, cachegrind and pstats, which hold callers and callees and no stacks."""

import cProfile
import marshal
import profile
import pstats
import random
import re
import subprocess
from collections import Counter

import pytest
from support import CORPUS, DATA, fold, needs_corpus, rows_by_name, run, run_json


def top(*words, **options):
    return rows_by_name(run_json("top", "-n", 0, *words, **options))


def figures(rows, *keys):
    return {name: tuple(row[key] for key in keys) for name, row in rows.items()}


def query(path, text):
    return [tuple(row.values()) for row in run_json("sql", path, text)]


@pytest.fixture(scope="module")
def valgrind(tmp_path_factory):
    folder = tmp_path_factory.mktemp("valgrind")
    subprocess.run(["cc", "-g", DATA / "sampled/recursive.c", "-o", folder / "app"], check=True)

    def record(tool, *flags):
        out = folder / "".join((tool, *flags)).replace("=", "")
        if not out.exists():
            words = ["valgrind", "-q", f"--tool={tool}", f"--{tool}-out-file={out}", *flags]
            subprocess.run([*words, folder / "app"], check=True, capture_output=True)
        return out

    return record


def annotated(path, *flags):
    """callgrind_annotate's first column, for the program's own functions."""
    words = ["callgrind_annotate", "--threshold=100", "--auto=no", *flags, path]
    text = subprocess.run(words, check=True, capture_output=True, text=True, cwd="/usr").stdout
    found = re.findall(r"^ *([\d,]+) .*recursive\.c:(\S+) \[", text, re.M)
    return {name: int(cost.replace(",", "")) for cost, name in found}


def test_figures_through_recursion_are_callgrind_annotates(valgrind):
    path = valgrind("callgrind")
    own, whole, rows = annotated(path), annotated(path, "--inclusive=yes"), top(path)
    for name, calls in {"main": 1, "fib": 1973, "even": 51, "odd": 50}.items():
        assert rows[name]["self"] == own[name] + own.get(f"{name}'2", 0)
        assert (rows[name]["total"], rows[name]["calls"]) == (whole[name], calls)
    # Two functions have this name, and one is below the other.
    below = "SELECT max(total) FROM functions WHERE function = '(below main)' AND metric = 'Ir'"
    assert query(path, below) == [(rows["(below main)"]["total"],)]
    assert figures(top(path, "--callers", "fib"), "calls", "total", "self") == {
        "main": (1, whole["fib"], None),
        "fib": (1972, whole["fib"] - own["fib"], None),
    }
    fib = "SELECT calls, total FROM functions WHERE function = 'fib' AND metric = 'Ir'"
    assert query(path, fib) == [(1973, whole["fib"])]


def test_every_way_of_writing_gives_the_same_figures(valgrind):
    flags = "dump-instr collect-jumps combine-dumps separate-threads cache-sim branch-sim"
    rich = valgrind("callgrind", *(f"--{flag}=yes" for flag in flags.split()), "--dump-before=odd")
    plain = valgrind("callgrind", "--compress-strings=no", "--compress-pos=no")

    def own(path, *words):
        rows = figures(top(path, "--strict", *words), "self", "total")
        return {name: row for name, row in rows.items() if name.startswith(("fib", "even", "odd"))}

    for words in ([], ["--by", "line"], ["--metric", "calls"]):
        assert own(rich, *words) == own(plain, *words) == own(valgrind("callgrind"), *words) != {}
    events = re.search(r"^events: (.*)", rich.read_text(), re.M)[1].split()
    totals = Counter()
    for line in re.findall(r"^totals: (.*)", rich.read_text(), re.M):
        totals.update(dict(zip(events, map(int, line.split()), strict=False)))
    sums = query(rich, "SELECT metric, sum(weight) FROM samples WHERE metric != 'calls' GROUP BY 1")
    assert dict(sums) == totals and len(totals) == 13


@pytest.mark.parametrize(
    "flags",
    ["--separate-recs=5", "--mangle-names=no --compress-strings=no", "--compress-mangled=yes"],
)
def test_contexts_of_a_function_are_one_row(valgrind, flags):
    plain, split = (
        valgrind("callgrind"),
        valgrind("callgrind", "--separate-callers=2", *flags.split()),
    )
    rows, whole = top(split, "--strict"), annotated(plain, "--inclusive=yes")
    assert not any("'" in name for name in rows)
    expected = figures(top(plain), "self", "calls")
    for name in ("main", "fib", "even", "odd"):
        assert figures(rows, "total", "self", "calls")[name] == (whole[name], *expected[name])


def test_totals_are_upper_bounds_if_callgrind_was_told_to_merge_levels(valgrind):
    assert "upper bounds" in run("top", valgrind("callgrind", "--separate-recs=1")).stderr
    assert "upper bounds" not in run("top", valgrind("callgrind")).stderr


@pytest.mark.parametrize(
    "name", ["<&'a T as Bake<'a, 'b>>::run", "pick::<'x'>", "operator<(A, B)", "A<B>::f() &"]
)
def test_an_apostrophe_inside_a_name_is_no_context(name):
    text = f"creator: callgrind-3.19.0\nevents: Ir\nfn={name}'a\n1 2\nfn={name}'b\n1 3\ntotals: 5\n"
    assert fold("--no-demangle", stdin=text) == {name: 5}


def test_cachegrind(valgrind):
    path = valgrind("cachegrind", "--cache-sim=yes")
    summary = re.search(r"^summary: (.*)", path.read_text(), re.M)[1].split()
    assert run_json("top", path, "--strict")["total"] == int(summary[0])
    assert run_json("top", path, "--metric", "D1mr")["total"] == int(summary[4])
    own = annotated(valgrind("callgrind"))
    assert top(path)["fib"]["self"] == own["fib"] + own["fib'2"]
    assert "estimate" not in run("fold", path).stderr


SHARED = """events: Ir
fl=(1) a.c
fn=(1) main
3 10
cfn=(2) left
calls=1 10
+1 130
cfn=(3) right
calls=2 20
+1 320
fn=(2)
10 30
cfn=(4) shared
calls=1 30
* 100
fn=(3)
20 20
cfn=(4)
calls=9 30
+1 300
fn=(4)
30 150
fi=(2) a.h
7 50
fe=(1)
cfn=(5) leaf
calls=4 40
31 200
fn=(5)
0x28 200
"""


def test_stacks_are_divided_by_the_cost_of_calls_and_said_to_be_an_estimate(tmp_path):
    assert fold(stdin=SHARED) == {
        "main": 10,
        "main;left": 30,
        "main;left;shared": 50,
        "main;left;shared;leaf": 50,
        "main;right": 20,
        "main;right;shared": 150,
        "main;right;shared;leaf": 150,
    }
    for words in (["fold"], ["top", "--tree"], ["top", "--focus", "left"]):
        assert "stacks are an estimate" in run(*words, stdin=SHARED).stderr
    assert "stacks are an estimate" in run("flame", "-o", "-", stdin=SHARED).stdout
    run("convert", "-", "-o", tmp_path / "x.pprof", stdin=SHARED)
    assert "stacks are an estimate" in run("top", tmp_path / "x.pprof").stderr
    assert run("top", "--callers", "shared", stdin=SHARED).stderr == ""


def test_lines_and_inlined_files():
    rows = figures(top("--by", "line", stdin=SHARED), "self", "total")
    assert rows["shared a.h:7"] == (50, 50) and rows["shared a.c:31"] == (0, 200)
    assert rows["main a.c:5"] == (0, 320) and rows["leaf a.c:40"] == (200, 200)


def test_merged_files_add_up(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(SHARED)
    assert figures(top(tmp_path), "self", "total", "calls")["shared"] == (400, 800, 20)


def test_counts_get_no_noise_in_diff(tmp_path):
    (tmp_path / "a").write_text(SHARED)
    (tmp_path / "b").write_text(SHARED.replace("3 10\n", "3 16\n").replace("calls=4", "calls=5"))
    diff = run_json("diff", tmp_path / "a", tmp_path / "b")
    assert diff["verdict"] == "slower"
    assert list(map(float, diff["interval"])) == pytest.approx([6 / 460] * 2, rel=1e-3)
    rows = rows_by_name(diff)
    assert [name for name, row in rows.items() if row["significant"]] == ["main"]
    assert (rows["leaf"]["base_calls"], rows["leaf"]["new_calls"]) == (4, 5)
    calls = run_json("diff", tmp_path / "a", tmp_path / "b", "--metric", "calls")
    assert calls["verdict"] == "slower" and calls["rows"][0]["delta"] == 1


def xdebug(tree):
    """A record for each call, written as it returns. A node is (name, self, children)."""
    name, own, children = tree
    parts = [xdebug(child) for child in children]
    calls = (
        f"cfl=a.php\ncfn={child[0]}\ncalls=1 0 0\n2 {total} 0\n"
        for child, (_, total) in zip(children, parts, strict=True)
    )
    text = "".join(part for part, _ in parts) + f"fl=a.php\nfn={name}\n1 {own} -8\n"
    return text + "".join(calls) + "\n", own + sum(total for _, total in parts)


XDEBUG = "version: 1\ncreator: xdebug 3.2.0 (PHP 8.2.7)\ncmd: a.php\npart: 1\npositions: line\n\n"
XDEBUG += "events: Time_(10ns) Memory_(bytes)\n\n"


def test_xdebug_counts_recursion_once():
    walk = ("A->walk", 1, [("A->walk", 2, [("A->walk", 4, [("php::strlen", 8, [])])])])
    text = XDEBUG + xdebug(("{main}", 16, [walk]))[0] + "summary: 40 100\n"
    document = run_json("top", "--strict", stdin=text)
    assert (document["metric"], document["unit"], document["total"]) == ("Time", "ns", 310)
    assert figures(rows_by_name(document), "self", "total", "calls")["A->walk"] == (70, 150, 3)
    assert run_json("top", "--metric", "negative Memory", stdin=text)["total"] == 40


def test_xdebug_counts_mutual_recursion_once():
    lot, totals = random.Random(2), Counter()

    def grow(stack):
        own = lot.randrange(1, 99)
        totals.update(dict.fromkeys(stack, 10 * own))
        count = lot.randrange(1, 4) if len(stack) < 7 else 0
        return stack[-1], own, [grow([*stack, lot.choice("abcde")]) for _ in range(count)]

    text = XDEBUG + xdebug(grow(["{main}"]))[0]
    assert {name: row["total"] for name, row in top(stdin=text).items()} == totals
    assert "upper bounds" not in run("top", stdin=text).stderr


def test_a_cycle_without_levels_is_bounded_and_says_so():
    cycle = ("a", 1, [("b", 2, [("a", 4, [("b", 8, [])])])])
    text = XDEBUG.replace("xdebug", "other") + xdebug(("{main}", 16, [cycle]))[0]
    assert top(stdin=text)["a"]["total"] == 150
    assert "upper bounds" in run("top", stdin=text).stderr


def test_estimated_stacks_keep_every_functions_self():
    """The paths through this graph are far too many to list."""
    lot = random.Random(1)
    own = {f"f{i}": lot.randrange(1, 10**6) for i in range(300)}
    text = "events: Ir\n"
    for name, cost in own.items():
        text += f"fn={name}\n1 {cost}\n"
        for callee in lot.sample(list(own), 6):
            text += f"cfn={callee}\ncalls=1 1\n1 {lot.randrange(10**7)}\n"
    leaves = Counter()
    for stack, weight in fold(stdin=text).items():
        leaves[stack.rsplit(";")[-1]] += weight
    assert leaves == own


def test_damage_is_told():
    whole = (DATA / "formats/callgrind.out").read_text()
    assert "cut short" in run("top", stdin=whole[: whole.rindex("totals")]).stderr
    assert "do not add up" in run("top", stdin=whole.replace("totals: ", "totals: 1")).stderr
    assert "1, at line 4" in run("top", stdin=SHARED.replace("3 10\n", "3 1o\n")).stderr
    assert "--time" in run("top", "--time", "..1s", stdin=SHARED, status=1).stderr


@needs_corpus
def test_the_example_of_the_formats_definition():
    rows = figures(top(CORPUS / "more/callgrind.txt"), "self", "total", "calls")
    assert rows == {"main": (20, 820, 0), "func1": (100, 400, 1), "func2": (700, 700, 5)}


PYTHON = """
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
def even(n): return odd(n - 1) if n else fib(5)
def odd(n): return even(n - 1) if n else fib(3)
class A:
    def bäck(self): return B().bäck()
class B:
    def bäck(self): return sorted(range(99))
fib(12); even(30); odd(7); A().bäck()
"""


def python_stats(profiler):
    profiler.runctx(compile(PYTHON, "lib/oven.py", "exec"), {}, None)
    return pstats.Stats(profiler).stats


def ns(seconds):
    return pytest.approx(seconds * 1e9, abs=1)


@pytest.mark.parametrize("version", [0, 2, marshal.version])
def test_pstats_figures_are_pythons(version):
    stats = python_stats(cProfile.Profile())
    data = marshal.dumps(stats, version)
    rows = figures(top("--strict", stdin=data), "calls", "self", "total")
    assert len(rows) == len(stats) and rows["fib"][0] == 465 + 15 + 15
    assert {"<module> (oven.py)", "<built-in method builtins.sorted>"} < set(rows)
    for (file, line, name), (_, calls, own, total, callers) in stats.items():
        if file == "~" or name.startswith("<"):
            continue
        name = f"bäck (oven.py:{line})" if name == "bäck" else name
        assert rows[name] == (calls, ns(own), ns(total))
        found = figures(top("--callers", name, stdin=data), "calls", "self", "total")
        stated = sorted(callers.values(), key=lambda one: (one[0], one[2]))
        assert sorted(found.values()) == [(one[0], ns(one[2]), ns(one[3])) for one in stated]


def test_pstats_of_the_pure_python_profiler_lack_the_cost_of_calls():
    stats = python_stats(profile.Profile())
    assert "-m cProfile" in run("top", stdin=marshal.dumps(stats), status=1).stderr
    profiler, names = profile.Profile(), {}
    exec(PYTHON, names)
    profiler.runcall(lambda: (names["fib"](12), names["even"](30), names["odd"](7)))
    data = marshal.dumps(pstats.Stats(profiler).stats)
    callers = figures(top("--callers", "fib", stdin=data), "calls", "total")
    assert callers["even"] == (2, None) and callers["fib"] == (492, None)


def test_pstats_with_a_count_over_32_bits():
    data = marshal.dumps({("a.py", 1, "spin"): (2**40, 2**40, 1.5, 1.5, {})})
    assert figures(top(stdin=data), "calls", "self") == {"spin": (2**40, 1_500_000_000)}


@pytest.mark.parametrize("cost", ["+5", "*"])
def test_relative_costs_are_refused(cost):
    text = f"creator: mine\nevents: Ir\nfn=main\n1 20\n2 {cost}\n3 -10\n4 7\n"
    assert "only positions be relative" in run("top", "-", stdin=text, status=1).stderr


def test_callees_that_have_no_costs_of_their_own():
    calls = "".join(f"cfn=f{i}\ncalls={i + 1} 1\n1 0\n" for i in range(300))
    text = f"# callgrind format\nevents: Ir\nfn=main\n1 20\n{calls}"
    rows = run_json("top", "-", "-n", 0, "--callees", "main", stdin=text)
    assert {f"f{i}" for i in range(300)} <= set(re.findall(r"f\d+", str(rows)))


def test_lsprof_names_its_files_with_fi_alone():
    text = "events: Ticks\nsummary: 9\nfi=~\nfn=<map>\n0  7\n\nfi=oven.py\nfn=bake\n3  2\n"
    assert figures(top(stdin=text), "self") == {"<map>": (7,), "bake": (2,)}
