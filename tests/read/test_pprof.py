"""Reading and writing pprof, and what `go tool pprof` makes of the result."""

import gzip
import random
import re
import shutil
import subprocess

import pytest
from pprof_files import Profile, field, random_profile, varint
from support import CORPUS, DATA, EXAMPLES, fold, needs_corpus, rows_by_name, run, run_json

HEAP_TYPES = (("alloc_objects", "count"), ("alloc_space", "bytes"), ("inuse_space", "bytes"))


def as_pprof(data):
    return run("convert", "--to", "pprof", stdin=data, binary=True).stdout


@pytest.mark.parametrize("packed", [True, False])
def test_stacks_and_inlined_lines(packed):
    profile = Profile().add(["main", ["outer", "inlined"], "leaf"], 2, 20, packed=packed)
    profile.add(["main"], 1, 2**62, packed=packed).add([], 1, 5, packed=packed)
    data = gzip.compress(profile.encode(extra=field(99, b"unknown")))
    assert fold(stdin=data) == {"main;outer;inlined;leaf": 20, "main": 2**62, "": 5}
    top = run_json("top", stdin=data)
    assert (top["metric"], top["unit"], top["samples"]) == ("cpu/nanoseconds", "ns", 4)


@pytest.mark.parametrize(("default", "weight"), [("", 30), ("alloc_space", 20)])
def test_every_sample_type_is_a_metric(default, weight):
    data = Profile(HEAP_TYPES, default).add(["f"], 10, 20, 30).encode()
    assert fold(stdin=data) == {"f": weight}
    assert fold("--metric", "alloc_objects", stdin=data) == {"f": 10}
    copy = as_pprof(data)
    assert fold(stdin=copy) == {"f": weight}
    assert fold("--metric", "alloc_objects", stdin=copy) == {"f": 10}


def delta():
    """`up` rises by 7 and `down` falls by 9. `mixed` has both signs, as with -diff_base."""
    profile = Profile().add(["main", "up"], 1, 7).add(["main", "down"], -1, -9)
    return (
        profile.add(["main", "mixed"], 2, 20).add(["main", "mixed"], -1, -16, side="base").encode()
    )


def net_figures(*words, **options):
    top = run_json("top", *words, **options)
    assert (top["metric"], top["total"]) == ("cpu/nanoseconds", 2)
    return [(row["name"], row["self"], row["total"]) for row in top["rows"]]


NET = [("down", -9, -9), ("up", 7, 7), ("mixed", 4, 4), ("main", 0, 2)]


@pytest.mark.parametrize("flags", [[], ["--metric", "cpu"]])
@pytest.mark.parametrize("ending", [None, "pprof", "sqlite"])
def test_values_below_zero_are_subtracted(tmp_path, ending, flags):
    path = tmp_path / "delta"
    path.write_bytes(delta())
    if ending:
        run("convert", path, *flags, "-o", path := tmp_path / f"copy.{ending}")
    assert net_figures(path, *flags) == NET
    assert net_figures(path, "--tree", *flags) == [NET[3], *NET[:3]]
    shown = run_json("show", path, *flags)
    assert [(row["name"], row["self"]) for row in shown["functions"]] == [r[:2] for r in NET[:3]]


def test_shares_of_a_difference_are_of_all_values_without_their_signs():
    for command in ("top", "show"):
        assert re.search(r"-9 ns +-17\.3% .* down", run(command, stdin=delta()).stdout)  # Of 52.


@pytest.mark.parametrize("words", [["top"], ["top", "--tree"], ["show"]])
@pytest.mark.parametrize("ending", [None, "pprof", "sqlite"])
def test_shares_after_diff_base_are_of_the_base(tmp_path, words, ending):
    base = {"pprof::base": "true"}
    profile = Profile().add(["f"], 1, 30).add(["f"], -1, -10, **base).add(["g"], -1, -40, **base)
    (path := tmp_path / "delta").write_bytes(profile.encode())
    if ending:
        run("convert", path, "-o", path := tmp_path / f"copy.{ending}")
    shown = run(*words, path).stdout
    assert "of 50 ns, the total of the base profile" in " ".join(shown.split())
    assert re.search(r"-40 ns +-80\.0% .* g", shown)


def test_each_sign_is_a_metric_too():
    assert fold("--metric", "negative cpu", stdin=delta()) == {"main;down": 9, "main;mixed": 16}
    assert fold("--metric", "positive cpu", stdin=delta()) == {"main;up": 7, "main;mixed": 20}
    query = "SELECT metric, sum(weight) AS sum FROM samples WHERE unit = 'ns' GROUP BY 1"
    for flags, sums in [([], {"negative ": 25, "positive ": 27}), (["--metric", "cpu"], {"": 2})]:
        rows = run_json("sql", *flags, query, stdin=delta())
        assert {row["metric"].removesuffix("cpu/nanoseconds"): row["sum"] for row in rows} == sums


def test_outputs_without_signs_have_the_net_rises_and_say_so():
    assert fold(stdin=delta()) == {"main;up": 7, "main;mixed": 4}
    assert "only the stacks that rose" in run("fold", stdin=delta()).stderr
    assert "11 ns of rises in cpu" in run("flame", stdin=delta()).stdout


def test_a_difference_joins_a_file_without_negative_values(tmp_path):
    (tmp_path / "a").write_bytes(Profile().add(["main", "down"], 1, 10).encode())
    (tmp_path / "b").write_bytes(delta())
    for files in ("ab", "ba"):
        top = run_json("top", *(tmp_path / name for name in files))
        assert (top["total"], rows_by_name(top)["down"]["self"]) == (12, 1)


def test_other_labels_are_ranked_by_value():
    profile = Profile().add(["f"], 1, 10, path="/a", size=8).add(["g"], 1, 5, path="/a")
    profile.add(["f"], 1, 4, path="/b").add(["f"], 1, 2)
    for source in (profile.encode(), as_pprof(profile.encode())):
        rows = run_json("top", "--by", "label:path", stdin=source)["rows"]
        assert [(r["name"], r["self"]) for r in rows] == [("/a", 15), ("/b", 4), ("(none)", 2)]
    assert "has path, size" in run("top", "--by", "label:x", stdin=source, status=1).stderr


def test_labels_name_threads():
    profile = Profile().add(["f"], 1, 10, thread="worker", tid=7).add(["f"], 1, 5, thread="main")
    for source in (profile.encode(), as_pprof(profile.encode())):
        rows = run_json("top", "--by", "thread", stdin=source)["rows"]
        assert [(row["name"], row["self"]) for row in rows] == [("worker", 10), ("main", 5)]
        assert fold("--thread", "7", stdin=source) == {"f": 10}


@pytest.mark.parametrize(
    "words", [[], ["--sort", "total"], ["--by", "line"], ["--metric", "samples"]]
)
def test_ranking_without_the_call_tree_gives_the_same(words):
    """A filter, even one that keeps everything, needs the tree."""
    profile = Profile().add([], 1, 9).add(["f<int>::g", "main", "f<char>::g"], 2, 4)
    rng = random.Random(2)
    for _ in range(1500):
        frames = [(rng.choice("abcdefg"), "a.c", rng.randrange(40), 0) for _ in range(6)]
        profile.add([*frames[: rng.randrange(5)], frames[4:]], rng.randrange(3), rng.randrange(99))
    command = ["top", "--top", 0, *words]
    plain = run_json(*command, stdin=profile.encode())
    assert plain == run_json(*command, "--ignore", "absent", stdin=profile.encode())


def sample(*locations, values=(1, 1), more=b""):
    ids = field(1, b"".join(map(varint, locations)))
    return field(2, ids + field(2, b"".join(map(varint, values))) + more)


MALFORMED = {
    "location 99, which does not exist": sample(99),
    "1 values for 2 sample types": sample(1, values=[1]),
    "function 5, which does not exist": field(4, field(1, 2) + field(4, field(1, 5))),
    "two locations have the id 1": field(4, field(1, 1)),
    "a function has no id": field(5, field(2, 1)),
    "string 500 is used": sample(1, more=field(3, field(1, 500))),
    "list of locations is cut short": field(2, field(1, b"\x80")),
    "wrong length or type": field(2, b"\x0a\x7f\x01"),
    "longer than the rest of the file": b"\x12" + varint(2**40),
}


@pytest.mark.parametrize("fault", MALFORMED)
def test_malformed_files_are_refused_with_the_place(fault):
    data = Profile().add(["f"], 1, 1).encode(extra=MALFORMED[fault])
    assert re.search(rf"byte \d+: .*{fault}", run("top", stdin=data, status=1).stderr)


def test_no_cut_or_garbled_file_crashes():
    rng = random.Random(1)
    data, _ = random_profile(rng, 5)
    for _ in range(25):
        at = rng.randrange(len(data))
        run("top", "--from", "pprof", stdin=data[:at], status=1)
        run("top", stdin=data[:at] + rng.randbytes(1) + data[at + 1 :], status=(0, 1))


def test_the_legacy_format_gets_its_cure():
    words = b"".join(n.to_bytes(8, "little") for n in (0, 3, 0, 10000, 0))
    assert "go tool pprof -proto" in run("top", stdin=words, status=1).stderr


@pytest.mark.parametrize(
    "path",
    [DATA / "dwarf-inlined.txt.gz", DATA / "two-events.txt.gz", DATA / "mmtk-binding.log.gz"],
    ids=lambda path: path.name,
)
def test_any_capture_survives_the_round_trip(path, tmp_path):
    run("convert", path, "-o", tmp_path / "out.pprof")
    assert fold(tmp_path / "out.pprof", "--names", "full") == fold(path, "--names", "full")


def test_fractions_survive_the_round_trip():
    text = "a;b 0.125\na 3\n"
    assert fold(stdin=as_pprof(text)) == fold(stdin=text)


def test_version_1_stays_readable():
    saved, source = DATA / "profile-v1.pb.gz", DATA / "two-events.txt.gz"
    for metric in ("page-faults", "cpu-clock"):
        words = ["--metric", metric, "--names", "full", "--tid"]
        assert fold(saved, *words) == fold(source, *words)


@pytest.mark.outside
@pytest.mark.parametrize("flag", ["-base", "-diff_base"])
def test_a_difference_has_the_figures_of_go_tool_pprof(tmp_path, flag):
    for seed in (1, 2):
        rng, profile = random.Random(seed), Profile()
        for _ in range(60):
            profile.add(
                ["main", *rng.choices("abcdef", k=rng.randint(1, 3))], 1, rng.randint(1, 99)
            )
        (tmp_path / str(seed)).write_bytes(profile.encode())
    path = tmp_path / "delta"
    go_pprof("-proto", "-output", path, flag, tmp_path / "1", tmp_path / "2")
    text = go_pprof("-top", "-nodefraction=0", "-unit=ns", path).decode()
    rows = re.findall(r"^ *(-?\d+)\w* +\S+% +\S+% +(-?\d+)\w* +\S+% +(\w+)$", text, re.M)
    assert len(rows) == 7
    ours = {row["name"]: (row["self"], row["total"]) for row in run_json("top", path)["rows"]}
    assert ours == {name: (int(flat), int(cum)) for flat, cum, name in rows}


def go_pprof(*words):
    if not shutil.which("go"):
        pytest.skip("go is not installed")
    command = ["go", "tool", "pprof", "-symbolize=none", *map(str, words)]
    return subprocess.run(command, capture_output=True, check=True).stdout


@pytest.mark.parametrize(
    "words",
    [
        "--focus ssa",
        "--ignore gc",
        "--hide runtime|^main",
        "--hide .",
        "--focus compile --ignore malloc --hide ssa --sort total",
        "--focus nothing-is-called-so",
    ],
)
def test_filters_rank_a_streamed_file_as_they_do_its_source(words, tmp_path):
    source, out = EXAMPLES / "go-build.perf.zst", tmp_path / "out.pb"
    run("convert", source, "-o", out)
    ours, theirs = (run("top", "--csv", "-n", 0, *words.split(), path) for path in (out, source))
    assert (ours.stdout, ours.stderr) == (theirs.stdout, theirs.stderr)
    ours, theirs = (run_json("top", *words.split(), path) for path in (out, source))
    assert (ours["total"], ours["samples"]) == (theirs["total"], theirs["samples"])


def go_top(path, *words):
    """The total, and each function's flat and cumulative weight, in nanoseconds or plain counts."""
    text = go_pprof("-top", "-nodefraction=0", "-unit=ns", *words, path).decode()
    rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+% +(.*)$", text, re.M)
    total = int(re.search(r"of (\d+)(?:ns)? total", text)[1])
    inlined = r" \((partial-)?inline\)$"
    return total, {re.sub(inlined, "", name): (int(flat), int(cum)) for flat, cum, name in rows}


def own_top(path, *words, scale=1):
    top = run_json("top", path, "--top", 0, "--names", "full", *words)
    rows = rows_by_name(top).items()
    return top["total"] * scale, {
        name: (row["self"] * scale, row["total"] * scale) for name, row in rows if row["total"]
    }


@pytest.mark.outside
def test_go_reads_what_hotlap_writes(tmp_path):
    """One test, since newer versions of Go build pprof on its first use."""
    out = tmp_path / "out.pb.gz"
    for path, scale in ((DATA / "dwarf-inlined.txt.gz", 1), (DATA / "ranks" / "slow", 1000)):
        run("convert", path, "-o", out)
        assert go_top(out) == own_top(out, scale=scale)
        assert go_top(out)[0] == run_json("top", path)["total"] * scale
    run("convert", EXAMPLES / "go-build.perf.zst", "-o", out)
    assert go_top(out)[0] == run_json("top", EXAMPLES / "go-build.perf.zst")["total"]

    parts = [tmp_path / f"{seed}.pb" for seed in range(12)]
    for seed, part in enumerate(parts):
        part.write_bytes(random_profile(random.Random(seed))[0])
    run("convert", *parts, "-o", out)
    merged_by_go = tmp_path / "go.pb.gz"
    merged_by_go.write_bytes(go_pprof("-proto", *parts))
    assert go_top(out, "-tagfocus=zone=a") == go_top(merged_by_go, "-tagfocus=zone=a")
    assert fold(out) == fold(merged_by_go)


@needs_corpus
@pytest.mark.outside
@pytest.mark.parametrize("name", ["rec-go-cpu.pb.gz", "labels.pb.gz"])
def test_real_profiles_rank_as_in_go(name, tmp_path):
    path = CORPUS / "stacks" / "pprof" / name
    run("convert", path, "-o", tmp_path / "copy.pb.gz")
    assert own_top(path) == go_top(path) == go_top(tmp_path / "copy.pb.gz")
    assert own_top(path, "--by", "line")[1].keys() == go_top(path, "-lines")[1].keys()
