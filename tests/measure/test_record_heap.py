"""`record --heap`. Expected figures come from what the programs in data/sampled/heap ask for, and
from heaptrack and tracemalloc."""

import ctypes.util
import functools
import itertools
import json
import math
import os
import re
import runpy
import signal
import statistics
import subprocess
import sys
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest
from pythons import all_pythons, facts_of
from sampling import SOURCES, built, folder, tool
from support import HOTLAP, fold, rows_by_name, run, run_json

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="recording needs Linux")

MB, PAGE = 10**6, 4096
EXACT = ("--heap-interval", 0)
SCRIPT = SOURCES / "heap" / "objects.py"


def heaps():
    return built("heap/heaps.c", "-fomit-frame-pointer", "-Wl,--no-as-needed", "-lm")


def record(out, *words, **options):
    done = run("record", "--heap", "--json", "-o", out, *words, **options)
    return json.loads(done.stdout, parse_float=Decimal)


def by_function(path, metric, column="self"):
    rows = rows_by_name(run_json("top", "-q", "--top", 0, "--metric", metric, path))
    return {name: row[column] for name, row in rows.items() if row[column]}


def sites(answer):
    return {site["name"]: site for site in answer["heap_sites"]}


def test_every_allocator_is_counted_exactly(tmp_path):
    answer = record(tmp_path / "p", *EXACT, heaps(), "family")
    left = dict(by_malloc=1001, by_calloc=1002, by_realloc=1000, by_aligned_alloc=1024)
    left |= dict(by_memalign=1005, by_valloc=1006, by_posix_memalign=1007)
    left |= dict(by_mmap=7 * PAGE, by_mremap=20 * PAGE)
    asked = left | dict(by_realloc=1003, by_mmap=10 * PAGE, by_mremap=21 * PAGE)
    for metric, expected in (("inuse_space", left), ("peak_space", left), ("alloc_space", asked)):
        found = by_function(tmp_path / "p", metric, "total")
        assert {name: found[name] for name in found if name.startswith("by_")} == expected
        assert answer["heap"][metric] == sum(expected.values())
    assert answer["heap"]["alloc_objects"] == 12 and answer["warnings"] == []
    assert by_function(tmp_path / "p", "alloc_space")["by_malloc"] == 1001


def test_cpp_and_rust_end_in_their_own_functions(tmp_path):
    record(tmp_path / "p", *EXACT, built("heap/news.cpp"))
    found = by_function(tmp_path / "p", "alloc_space")
    assert [found[f] for f in ("plain", "array", "quiet", "aligned")] == [1001, 1002, 1003, 1280]
    assert "aligned" not in by_function(tmp_path / "p", "inuse_space")
    found = sites(record(tmp_path / "p", *EXACT, built("heap/boxes.rs")))
    assert found["boxes::filled"]["alloc_space"] == 100_001
    assert [found[f"boxes::{f}"]["inuse_space"] for f in ("filled", "zeroed")] == [0, 100_002]


@pytest.mark.parametrize("library", ["own", "jemalloc", "tcmalloc_minimal"])
def test_new_is_seen_when_a_library_replaces_the_allocator(tmp_path, library):
    if library == "own":
        path = built("heap/own_new.cpp", "-shared", "-fPIC", "-DWITH_MALLOC")
    elif not (path := ctypes.util.find_library(library)):
        pytest.skip(f"lib{library} is not installed")
    command = ["env", f"LD_PRELOAD={path}", built("heap/news.cpp")]
    assert "unseen_heap" not in str(record(tmp_path / "p", *EXACT, *command)["warnings"])
    found = by_function(tmp_path / "p", "alloc_space")
    assert [found[f] for f in ("plain", "array", "quiet", "aligned")] == [1001, 1002, 1003, 1280]
    assert "aligned" not in by_function(tmp_path / "p", "inuse_space")


def test_a_plugin_of_a_c_program_keeps_its_own_new(tmp_path):
    record(tmp_path / "p", heaps(), "plugin", built("heap/own_new.cpp", "-shared", "-fPIC"))


def test_each_block_has_its_own_stack_though_only_changes_are_sent(tmp_path):
    record(tmp_path / "p", *EXACT, heaps(), "paths")
    found = Counter()
    for stack, size in fold(tmp_path / "p").items():
        if turns := re.findall("left|right", stack):
            found[sum(2**i for i, turn in enumerate(turns) if turn == "right"), len(turns)] += size
    assert found == {(path, 5): 20 * 20 * (path + 1) for path in range(32)}


def test_the_cure_for_stacks_beyond_the_copy_helps(tmp_path):
    [warning] = record(tmp_path / "p", *EXACT, heaps(), "roomy")["warnings"]
    assert "-fno-omit-frame-pointer" in warning["cure"] and "--stack-size" not in warning["cure"]
    cured = built("heap/heaps.c", "-fno-omit-frame-pointer", "-Wl,--no-as-needed", "-lm")
    assert record(tmp_path / "p", *EXACT, cured, "roomy")["warnings"] == []
    assert by_function(tmp_path / "p", "alloc_space", "total")["main"] == 64_000


def test_a_stripped_program_has_a_site_for_each_call(tmp_path):
    subprocess.run([tool("strip"), "-o", tmp_path / "heaps", heaps()], check=True)
    answer = record(tmp_path / "p", *EXACT, tmp_path / "heaps", "server", 1000)
    found = {site["alloc_space"]: site["name"] for site in answer["heap_sites"]}
    assert set(found) == {20 * MB, 5 * MB, 4 * MB, 3_200_000, 100_000}
    assert all(re.fullmatch(r"\[heaps <\w+>\]", name) for name in found.values())
    assert run_json("show", tmp_path / "p")["heap_sites"] == answer["heap_sites"]


@functools.cache
def server():
    """Its path, and its summary."""
    path = folder() / "server.pprof"
    return path, record(path, heaps(), "server", 50_000)


def test_the_summary_finds_the_peak_the_leak_and_the_churn():
    path, answer = server()
    found = sites(answer)
    truth = [("spike", "peak_space", 20 * MB), ("table", "peak_space", 5 * MB)]
    truth += [("leak", "peak_space", 51 * 40_000), ("leak", "inuse_space", 4 * MB)]
    truth += [("churn", "alloc_objects", 50_000), ("session", "alloc_space", 5 * MB)]
    for name, metric, value in truth:
        margin = found[name][f"{metric}_margin"]
        assert abs(found[name][metric] - value) <= 2.5 * float(margin) + 1 and margin < value / 3
    assert [name for name, site in found.items() if site["grows"]] == ["leak"]
    assert [name for name, site in found.items() if site["inuse_space"]] == ["leak"]
    assert found["churn"]["short_lived_objects"] > 0.9 * found["churn"]["alloc_objects"]
    assert found["session"]["short_lived_objects"] == 0
    assert found["leak"]["file"].endswith("heaps.c") and found["leak"]["line"]

    moments = {m["time_us"]: m["live_bytes"] for m in answer["heap_over_time"]}
    assert moments[answer["heap"]["peak_time_us"]] == answer["heap"]["peak_space"]
    assert moments[max(moments)] == pytest.approx(answer["heap"]["inuse_space"], rel=0.001)
    assert 27 * MB < answer["heap"]["peak_resident_bytes"] < 100 * MB
    assert "leaving out" not in run("show", path).stderr
    text = run("show", path).stdout
    assert re.search("[▂▃].*█.*[▂▃]", text) and "of the peak resident size" in text


def test_the_resident_size_is_not_that_of_an_earlier_child_of_the_shell(tmp_path):
    """The kernel's figures for a process's children survive exec."""
    script = '"$0" -Sc "b\'x\' * 150_000_000"; exec "$@"'
    command = [HOTLAP, "record", "--heap", "--json", "-o", tmp_path / "p", heaps(), "hold", "1"]
    answer = json.loads(subprocess.check_output(["sh", "-c", script, sys.executable, *command]))
    assert 0 < answer["heap"]["peak_resident_bytes"] < 100 * MB and answer["warnings"] == []


def test_the_file_holds_all_that_the_summary_says(tmp_path):
    path, answer = server()
    run("convert", path, "-o", tmp_path / "copy.pprof")
    for file in (path, tmp_path / "copy.pprof"):
        again = run_json("show", file)
        assert all(again[key] == answer[key] for key in ("heap", "heap_sites", "heap_over_time"))
    assert "variance" not in run("top", path).stderr
    assert "heap profile" in run("top", path, "--time", "..1s", status=1).stderr
    assert sum(fold(path, "--metric", "peak_space").values()) > 25 * MB
    assert "spike" in run("flame", path, "--metric", "peak_space").stdout
    assert "leak" in run("sql", path, "select function from samples").stdout


def test_go_tool_pprof_opens_it_and_its_copy_keeps_the_errors(tmp_path):
    path, answer = server()
    pprof = [tool("go"), "tool", "pprof", "-symbolize=none"]
    top = [*pprof, "-top", "-unit=B", "-sample_index=peak_space", path]
    assert f"of {answer['heap']['peak_space']}B total" in subprocess.check_output(top, text=True)
    subprocess.run([*pprof, "-proto", "-output", tmp_path / "copy", path], check=True)
    copy = run_json("show", tmp_path / "copy")
    assert copy["heap"]["peak_space_margin"] == answer["heap"]["peak_space_margin"]
    assert copy["heap_over_time"] == []


def test_estimates_are_unbiased_and_so_is_the_peak_of_a_level_heap(tmp_path):
    """The highest of the noisy levels would be about three standard errors too high."""
    errors = []
    for _ in range(12):
        answer = record(tmp_path / "p", "--heap-interval", 10_000, heaps(), "steady")
        heap = answer["heap"]
        live = ("peak_space", "inuse_space")
        errors.append([1.96 * float((heap[m] - MB) / heap[f"{m}_margin"]) for m in live])
        # With one site, only the last stratum is left to chance.
        assert abs(heap["alloc_space"] - 100 * MB) <= 10_000
        assert abs(heap["alloc_objects"] - 10**6) <= 100
        assert max(m["live_bytes"] for m in answer["heap_over_time"]) == heap["peak_space"]
    for metric in zip(*errors, strict=True):
        assert abs(statistics.mean(metric)) < 1.4 and 0.2 < statistics.stdev(metric) < 2.3
    text = " ".join(run("show", tmp_path / "p").stdout.split())
    assert re.search(r"a peak of (\S+ .B) .*█ is \1\)", text)


def test_a_pattern_as_long_as_the_interval_is_sampled_fairly(tmp_path):
    """A fixed step would always hit the same one of the two sites."""
    errors = []
    for _ in range(10):
        tick = sites(record(tmp_path / "p", "--heap-interval", 200, heaps(), "periodic"))["tick"]
        # Binomial: 20,000 draws with p = 0.4, each of which stands for 197.5 bytes.
        sigma = 197.5 * (20_000 * 0.4 * 0.6) ** 0.5
        assert float(tick["alloc_space_margin"]) == pytest.approx(1.96 * sigma, rel=0.07)
        errors.append((tick["alloc_space"] - 79 * 20_000) / sigma)
    assert abs(statistics.mean(errors)) < 1.5 and 0.15 < statistics.stdev(errors) < 2.4


def test_sites_with_different_sizes_do_not_compete_for_samples(tmp_path):
    """Only the last stratum is left to chance. Mixed, they would be off by ten times as much."""
    found = sites(record(tmp_path / "p", "--heap-interval", 50_000, heaps(), "pages"))
    assert abs(found["page"]["alloc_space"] - 3000 * 4368) <= 50_000
    assert abs(found["scratch"]["alloc_space"] - 3000 * 4104) <= 50_000


def test_a_site_that_has_its_strata_to_itself_has_a_narrow_margin(tmp_path):
    """A run of samples adds one sample's variance, and the rule of three adds (3 / 1.96)²."""
    site = sites(record(tmp_path / "p", "--heap-interval", 10_100, heaps(), "sift"))["sift"]
    assert site["alloc_space_margin"] == pytest.approx(10_000 * math.hypot(1.96, 3), rel=0.02)
    assert abs(site["alloc_space"] - 10 * MB) <= 10_000
    # What stays is binomial: 1,000 draws with p = 0.5, each of which stands for 10,000 bytes.
    margin = pytest.approx(1.96 * 10_000 * (1000 * 0.5 * 0.5) ** 0.5, rel=0.12)
    assert site["inuse_space_margin"] == margin and site["peak_space_margin"] == margin


def test_a_site_s_margin_at_the_peak_allows_for_another_moment_that_is_as_high(tmp_path):
    found = sites(record(tmp_path / "p", "--heap-interval", 10_000, heaps(), "rivals"))
    holder = max(found["early"], found["late"], key=lambda site: site["peak_space"])
    assert holder["peak_space"] == 4 * MB and holder["peak_space_margin"] > MB / 3
    # What it allocated is certain, but for small blocks that might have got no sample.
    assert holder["alloc_space_margin"] == pytest.approx(3 * 10_000, rel=0.03)


def test_a_heap_that_only_grows_ends_at_its_peak(tmp_path):
    for _ in range(6):
        heap = record(tmp_path / "p", "--heap-interval", "64K", heaps(), "table", 50_000)["heap"]
        assert heap["peak_space"] == heap["inuse_space"] == pytest.approx(5 * MB, abs=2**16)


def test_the_file_follows_the_stacks_and_not_the_allocations(tmp_path):
    answer = record(tmp_path / "p", heaps(), "churn", 20_000_000)
    assert answer["heap"]["alloc_objects"] == pytest.approx(20_000_000, rel=0.15)
    assert answer["heap"]["peak_space"] < MB and (tmp_path / "p").stat().st_size < 6000


def test_threads_free_each_others_blocks(tmp_path):
    trade = sites(record(tmp_path / "p", *EXACT, heaps(), "threads"))["trade"]
    assert (trade["alloc_objects"], trade["inuse_space"]) == (20_000, 64 * 200)
    assert 64 * 200 <= trade["peak_space"] <= 68 * 200


def test_totals_equal_heaptracks(tmp_path):
    command = [heaps(), "server", "1000"]
    tracking = [tool("heaptrack"), "-o", tmp_path / "theirs", *command]
    subprocess.run(tracking, check=True, capture_output=True)
    printing = [tool("heaptrack_print"), "-f", *tmp_path.glob("theirs*"), "-F", tmp_path / "folded"]
    record(tmp_path / "p", *EXACT, *command)
    for theirs, ours in dict(allocations="alloc_objects", peak="peak_space").items():
        subprocess.run([*printing, "--flamegraph-cost-type", theirs], check=True, stdout=-3)
        lines = (tmp_path / "folded").read_text().splitlines()
        total = sum(int(line.split()[-1]) for line in lines if "heaps.c" in line)
        assert sum(by_function(tmp_path / "p", ours).values()) == total


def test_children_count_while_they_live(tmp_path):
    heap = record(tmp_path / "p", heaps(), "children")["heap"]
    assert heap["peak_space"] == pytest.approx(13 * MB, abs=1000)
    assert heap["alloc_space"] == pytest.approx((3 + 4 * 10 + 1 + 5) * MB, abs=1000)
    assert heap["inuse_space"] == pytest.approx((3 + 3 * 10 + 1 + 5) * MB, abs=1000)
    assert "its own end" in " ".join(run("show", tmp_path / "p").stdout.split())


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGKILL, 0])
def test_a_program_that_dies_or_is_stopped_leaves_its_profile(tmp_path, number):
    flags = [] if number else ["--duration", "1"]
    words = [*flags, heaps(), "die", int(number)]
    answer = record(tmp_path / "p", *words, status=number and 128 + number, cwd=tmp_path)
    assert sites(answer)["large"]["inuse_space"] == 7 * MB


def test_the_program_notices_nothing_and_other_recordings_leave_malloc_alone(tmp_path):
    record(tmp_path / "p", "--heap-interval", 500, heaps(), "manners")
    run("record", "--sampler", "timer", "-o", tmp_path / "p", heaps(), "malloc")


@pytest.mark.parametrize("python", all_pythons(), ids=str)
def test_python_objects_have_python_stacks_and_match_tracemalloc(tmp_path, python):
    answer = record(tmp_path / "p", "--heap-interval", 2000, python, "-S", SCRIPT)
    if facts_of(python).get("Py_GIL_DISABLED"):
        assert "without the GIL" in answer["warnings"][0]["problem"]
        return
    found = {site["name"].split()[0]: site for site in reversed(answer["heap_sites"])}
    traced = int(subprocess.check_output([python, SCRIPT, "trace"]))
    assert found["large"]["peak_space"] == pytest.approx(5 * MB, rel=0.01)
    assert found["small"]["peak_space"] == pytest.approx(traced - 5 * MB, rel=0.12)
    assert (Path(found["small"]["file"]), found["small"]["line"]) == (SCRIPT, 9)
    # The arenas that hold the small objects are not counted as well.
    assert answer["heap"]["peak_space"] < traced + 2.5 * MB


def test_python_generators_count_with_their_own_size(tmp_path):
    """A profiler that hooks Python's calls makes it allocate a frame object for each as well."""
    script = tmp_path / "generators.py"
    script.write_text(
        "def one():\n    yield\n"
        "def many():\n    for _ in [0] * 5000:\n        for _ in one(): pass\n"
        "many()\n"
    )
    size = sys.getsizeof(runpy.run_path(str(script))["one"]())
    answer = record(tmp_path / "p", "--heap-interval", 200, sys.executable, "-S", script)
    [site] = [s for s in answer["heap_sites"] if (s["file"], s["line"]) == (str(script), 5)]
    assert site["alloc_space"] == pytest.approx(5000 * size, rel=0.06)


def test_python_with_an_allocator_of_the_users_choice(tmp_path):
    words = ["--heap-interval", 2000, sys.executable, "-S", SCRIPT]
    usual = record(tmp_path / "p", *words)["heap"]["peak_space"]
    chosen = record(tmp_path / "p", *words, env={"PYTHONMALLOC": "malloc"})["heap"]["peak_space"]
    assert chosen == pytest.approx(usual, rel=0.1)


def test_what_cannot_be_seen_is_refused_with_a_cure(tmp_path):
    static = built("heap/news.cpp", "-static")
    for command, words in [
        ([static], "statically linked"),
        ([built("heap/own_malloc.c", "-fno-builtin")], "allocator of its own"),
    ]:
        said = run("record", "--heap", "-o", tmp_path / "p", *command, status=1).stderr
        assert words in said and not (tmp_path / "p").exists()
    answer = record(tmp_path / "p", "sh", "-c", f"{static}; true")
    assert "statically linked" in answer["warnings"][0]["problem"]
    text = " ".join(run("show", tmp_path / "p").stdout.split())
    assert "only part of the program's memory" in text


@pytest.mark.parametrize(
    "command, cure", [(["node", "-e", "0"], "--heap-prof"), (["java", "-version"], "FlightRec")]
)
def test_managed_heaps_name_their_own_profiler(tmp_path, command, cure):
    answer = record(tmp_path / "p", tool(command[0]), *command[1:])
    assert [w["kind"] for w in answer["warnings"] if cure in w["cure"]] == ["unseen_heap"]
    # hotlap's log of the JVM's code asks for these.
    assert "JvmtiEnv::Get" not in str(by_function(tmp_path / "p", "alloc_objects", "total"))


def test_cgo_shows_what_c_allocates_and_says_what_is_missing(tmp_path):
    answer = record(tmp_path / "p", *EXACT, built("heap/cgo.go"))
    assert sites(answer)["from_c"]["inuse_space"] == 1000 * 1001
    said = {warning["kind"]: warning for warning in answer["warnings"]}
    assert "WriteHeapProfile" in said["unseen_heap"]["cure"]
    assert "--stack-size" not in str(said)


@pytest.mark.parametrize(
    "flags", [["-p", os.getpid()], ["-F", 99], ["--off-cpu"], ["--heap-interval", "lots"]], ids=len
)
def test_flags_that_cannot_apply_are_refused(tmp_path, flags):
    run("record", "--heap", *flags, "true", status=2, cwd=tmp_path)


METRICS = ("alloc_space", "alloc_objects", "peak_space", "inuse_space")


def flagged(answer):
    return [row["name"] for row in answer["rows"] if row["significant"]]


def test_diff_gates_on_a_rise_and_names_the_site_behind_the_wrapper(tmp_path):
    for name, extra in (("old", 0), ("again", 0), ("new", 30_000)):
        record(tmp_path / name, "--heap-interval", 1000, heaps(), "wrapped", extra)
    for metric in METRICS:
        gate = ["--metric", metric, "--fail-above", 15]
        assert run_json("diff", "old", "again", *gate, cwd=tmp_path)["gate"] == "passed"
        answer = run_json("diff", "old", "new", *gate, cwd=tmp_path, status=3)
        assert flagged(answer)[0] == "emit" and answer["assumed_noise"] == 0
        assert {row["name"] for row in answer["rows"]} == {"parse", "emit"}
        assert answer["paths"][0]["name"].endswith(";wrapped;emit")


def test_the_first_leak_of_a_program_trips_the_gate(tmp_path):
    record(tmp_path / "clean", *EXACT, heaps(), "churn", 100)
    record(tmp_path / "leaky", *EXACT, heaps(), "family")
    gate = ["--metric", "inuse_space", "--fail-above", 5]
    assert run_json("diff", "clean", "clean", *gate, cwd=tmp_path)["gate"] == "passed"
    answer = run_json("diff", "clean", "leaky", *gate, cwd=tmp_path, status=3)
    assert answer["base"] == 0 and "by_mremap" in flagged(answer)
    assert "By function" not in run("top", "clean", *gate[:2], cwd=tmp_path).stdout


def test_top_lists_the_sites_before_the_wrapper(tmp_path):
    record(tmp_path / "p", *EXACT, heaps(), "wrapped", 0)
    answer = run_json("top", "-q", tmp_path / "p")
    assert answer["rows"][0]["name"] == "xmalloc" and answer["rows"][0]["self"] == 10 * MB
    found = {name: site["alloc_space"] for name, site in sites(answer).items()}
    assert found == {"parse": 5 * MB, "emit": 5 * MB}
    text = run("top", "-q", tmp_path / "p").stdout
    assert re.search(r"5.00 MB +50.0% +emit .*By function.*xmalloc", text, re.S)
    assert run("top", "-q", "--csv", tmp_path / "p").stdout.startswith("name,self,total")


@pytest.mark.parametrize("metric", METRICS)
def test_diff_has_the_errors_of_the_summary(metric):
    path, answer = server()
    compared = run_json("diff", path, path, "--metric", metric)
    figures = [(answer["heap"], compared), (sites(answer)["leak"], rows_by_name(compared)["leak"])]
    for summary, change in figures:
        error = float(summary[f"{metric}_margin"] / summary[metric])
        assert math.log1p(change["interval"][1]) == pytest.approx(2**0.5 * error, rel=0.03)


def test_diff_does_not_blame_the_sites_of_two_peaks_that_are_as_high(tmp_path):
    for tilt in (1, 2):
        record(tmp_path / str(tilt), "--heap-interval", 10_000, heaps(), "rivals", tilt)
    answer = run_json("diff", "1", "2", "--metric", "peak_space", cwd=tmp_path)
    assert {"early", "late"} <= set(rows_by_name(answer))
    assert flagged(answer) == [] and answer["paths"] == []


def test_reruns_with_few_samples_are_seldom_called_different(tmp_path):
    for name in "abcdef":
        record(tmp_path / name, "--heap-interval", "400K", heaps(), "wrapped", 0)
    answers = [
        run_json("diff", *pair, "--metric", metric, cwd=tmp_path)
        for pair in itertools.combinations("abcdef", 2)
        for metric in METRICS[:2]
    ]
    # One odd recording is in a third of the pairs.
    assert sum(bool(flagged(a)) or a["verdict"] in ("slower", "faster") for a in answers) <= 10


def test_runs_are_averaged_in_the_summary_and_compared_in_diff(tmp_path):
    for name, size in (("old", 10), ("new", 11)):
        answer = record(tmp_path / name, "--runs", 3, heaps(), "hold", size)
        assert answer["heap"]["peak_space"] == size * MB
    answer = run_json("diff", "old", "new", "--metric", "peak_space", cwd=tmp_path)
    assert (answer["verdict"], answer["noise_covers"]) == ("slower", "runs")


def test_bench_names_the_function_behind_a_rise_in_memory():
    commands = [f"{heaps()} table {rows}" for rows in (100_000, 400_000)]
    answer = run_json("bench", "--metric", "memory", "--explain", "--runs", 6, *commands)
    [explanation] = answer["explanations"]
    row = explanation["rows"][0]
    assert explanation["metric"] == "peak_space" and row["name"] == "table" and row["significant"]
    assert float(row["delta"]) == pytest.approx(30 * MB, rel=0.1)
