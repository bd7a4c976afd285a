"""Reading perf script text."""

import itertools
import random
import re

import perf_text
import pytest
from support import DATA, fold, rows_by_name, run, run_json, unpacked


# The figures are those of `perf report` on each recording.
@pytest.mark.parametrize(
    ("name", "metric", "total", "samples", "leaf", "weight"),
    [
        ("threads-with-spaces", "cpu-clock", 1054108208, 526, "hash_block", 669338672),
        ("dwarf-inlined", "cpu-clock", 417085375, 83, "hash_block", 145728625),
        ("no-callchain", "cpu-clock", 112224448, 56, "hash_block", 64128256),
        ("empty-callchains", "cpu-clock", 182364728, 91, "read_zero", 12024048),
        ("two-events", "page-faults", 1960, 18, "do_lookup_x", 986),
        ("tracepoint", "sched:sched_switch", 10, 10, "__schedule", 10),
        ("fields-all-header", "cpu-clock", 60120240, 30, "hash_block", 34068136),
        ("fields-minimal", "samples", 30, 30, "hash_block", 17),
        ("fields-srcline", "cpu-clock", 60120240, 30, "hash_block", 34068136),
        ("side-band-records", "cpu-clock", 60120240, 30, "hash_block", 34068136),
    ],
)
def test_real_recordings(name, metric, total, samples, leaf, weight):
    top = run_json("top", DATA / f"{name}.txt.gz", "--strict")
    assert (top["metric"], top["total"], top["samples"]) == (metric, total, samples)
    assert top["rows"][0]["name"].endswith(leaf)
    assert top["rows"][0]["self"] == weight


def test_printings_of_one_recording_agree():
    names = ("fields-all-header", "fields-srcline", "side-band-records")
    first, *others = (fold(DATA / f"{name}.txt.gz") for name in names)
    assert others == [first, first]


HEADER_FIELDS = ("comm", "tid", "cpu", "time", "period", "event")
LAYOUTS = [
    tuple(itertools.compress(HEADER_FIELDS, chosen))
    for chosen in itertools.product((0, 1), repeat=len(HEADER_FIELDS))
]


@pytest.mark.parametrize("with_chains", [True, False], ids=["chains", "one-line"])
@pytest.mark.parametrize("header", LAYOUTS, ids=",".join)
def test_every_field_layout(header, with_chains):
    rng = random.Random(",".join(header))
    samples = perf_text.make_samples(1, 60)
    optional = ["symoff", "dso", rng.choice(["srcline", "insn"])]
    optional += ["pid", "misc"] if "tid" in header else []
    optional += ["addr"] if "event" in header else []
    for extras in ([], optional, rng.sample(optional, 2)):
        fields = (*header, *extras)
        text = perf_text.render(samples, fields, with_chains)
        for block_size in (1 << 20, 200):
            env = {"HOTLAP_BLOCK_SIZE": block_size}
            stacks = fold("--names", "full", "--strict", stdin=text, env=env)
            assert stacks == perf_text.folded(samples, fields, with_chains), fields


def test_headers_without_frames_are_not_taken_for_folded_stacks():
    text = "".join(f"{'dd':>16} {8007:5} \n" for _ in range(3))
    assert fold(stdin=text) == {"dd": 3}


SAMPLE = """\
java main 10/11 [000] 1.000000: 5 cycles:u:
\tffffffff81000010 sys_read+0x4 ([kernel.kallsyms])
\t    7f00000000a0 [unknown] (/usr/lib/libc.so.6)
\t    7f00000000b0 Lpkg/Out;.run(I)V->Lpkg/In;.get()J (/tmp/perf-10.map)
\t          400010 Ptr<int (char)>::operator->(char const*) const+0x1 (/app)
\t          400020 (anonymous namespace)::say("x") (/app)
\t               0 [unknown] ([unknown])

"""


@pytest.mark.parametrize(
    ("flags", "changes"),
    [
        ([], {}),
        (["--pid"], {"java_main": "java_main-10"}),
        (["--tid"], {"java_main": "java_main-10/11"}),
        (["--kernel"], {"sys_read": "sys_read_[k]"}),
        (["--jit"], {".run": ".run_[j]"}),
        (["--all"], {"sys_read": "sys_read_[k]", ".run": ".run_[j]"}),
        (["--addrs"], {"[unknown]": "[unknown <0>]", ".so.6]": ".so.6 <7f00000000a0>]"}),
        (["--event-filter=cycles", "-n", "1", "-q", "-v"], {}),
    ],
)
def test_the_peers_flags(flags, changes):
    stack = (
        "java_main;[unknown];(anonymous namespace)::say;Ptr<int (char)>::operator->;"
        "pkg/Out:.run;pkg/In:.get_[i];[libc.so.6];sys_read"
    )
    for old, new in changes.items():
        stack = stack.replace(old, new)
    assert fold(*flags, stdin=SAMPLE) == {stack: 5}


def test_skip_after_drops_callers_and_the_thread():
    assert fold("--skip-after", "[libc.so.6]", stdin=SAMPLE) == {"[libc.so.6];sys_read": 5}


def test_source_lines_and_inlined_frames():
    text = "a 1 1.000000: 3 cycles:\n\t10 g+0x1\n  a.c:2 (inlined)\n\t10 f+0x1 (/a)\n  a.c:3\n"
    text += "\t20 main (/a)\n  a[20]\n\n"
    assert fold("--srcline", "--strict", stdin=text) == {"a;main;f:a.c:3;g:a.c:2": 3}
    assert rows_by_name(run_json("top", "--by", "module", stdin=text))["a"]["self"] == 3


def test_events_are_never_added():
    path = DATA / "two-events.txt.gz"
    done = run("fold", path)
    assert "cpu-clock" in done.stderr and "--metric" in done.stderr
    assert sum(fold(path, "--event-filter", "cpu-clock").values()) == 113712354
    assert "page-faults" in run("top", path, "--metric", "cycles", status=1).stderr


def test_symbols_are_demangled_except_in_the_peers_style():
    text = "a 1 1.000000: 1 cycles:\n\t1 _ZN3geo4GridIdE3getEi+0x2 (/a)\n"
    text += "\t2 _RNvCs1234_7mycrate3foo (/a)\n\n"
    assert fold("--names", "short", stdin=text) == {"a;mycrate::foo;geo::Grid<>::get": 1}
    assert fold("--names", "full", stdin=text) == {"a;mycrate::foo;geo::Grid<double>::get(int)": 1}
    assert fold(stdin=text) == {"a;_RNvCs1234_7mycrate3foo;_ZN3geo4GridIdE3getEi": 1}
    assert fold("--demangle", stdin=text) == {"a;mycrate::foo;geo::Grid<double>::get": 1}


def test_other_programs_lines_are_counted_and_cost_no_sample():
    samples = perf_text.make_samples(2, 50)
    lines = perf_text.render(samples).splitlines(keepends=True)
    strays = ["Processed 100 files:\n", "took 1.5: done\n", "add 3 items\n", "\tno frame here\n"]
    for at, stray in zip((150, 90, 40, 7), strays, strict=True):
        lines.insert(at, stray)
    done = run("fold", "--names", "full", stdin="".join(lines))
    assert done.stdout == run("fold", "--names", "full", stdin=perf_text.render(samples)).stdout
    assert re.fullmatch(r'.*: 4, the first at line 8: "no frame here"\n', done.stderr)
    assert "line 8" in run("fold", "--strict", stdin="".join(lines), status=1).stderr


def test_lost_events_are_reported():
    text = SAMPLE + "java 10/11 [000] 1.100000: PERF_RECORD_LOST lost 33\n" + SAMPLE
    done = run("fold", stdin=text)
    assert "lost 33 events" in done.stderr
    assert done.stdout.endswith(" 10\n")


@pytest.mark.parametrize("name", ["fields-all-header", "no-callchain"])
def test_a_file_cut_anywhere_invents_no_name_or_weight(name):
    text = unpacked(DATA / f"{name}.txt.gz")
    names = set(rows_by_name(run_json("top", "--top", 0, stdin=text)))
    for end in range(len(text) - 330, len(text), 3):
        top = run_json("top", "--top", 0, stdin=text[:end])
        assert set(rows_by_name(top)) <= names
        assert top["total"] == 2004008 * top["samples"]
        assert text[:end].count(b"cpu-clock: ") - top["samples"] in (-1, 0, 1)


@pytest.mark.parametrize("with_chains", [True, False], ids=["chains", "one-line"])
@pytest.mark.parametrize("name", ["1.000000: x", "# hash"])
def test_thread_names_that_look_like_something_else(name, with_chains):
    samples = perf_text.make_samples(3, 20)
    for sample in samples[::4]:
        sample.comm = name
    for fields in (perf_text.ALL_FIELDS, ("comm", "tid", "time", "dso")):
        text = perf_text.render(samples, fields, with_chains)
        stacks = fold("--names", "full", "--strict", stdin=text)
        assert stacks == perf_text.folded(samples, fields, with_chains)


def test_a_few_headers_without_ids_do_not_put_the_others_ids_in_their_names():
    text = "app   700     1.000000: cycles:\n\t10 f (/a)\n\n" * 5 + "stray\n\t10 f (/a)\n\n"
    assert fold(stdin=text) == {"app;f": 5}


def test_task_events_are_no_samples_where_there_is_no_time():
    text = "app   700 PERF_RECORD_COMM exec: app:700/700\n"
    text += "app   700       1000 cycles: \n\t10 f (/a)\n\n" * 3
    top = run_json("top", "--strict", stdin=text)
    assert (top["metric"], top["total"]) == ("cycles", 3000)


def test_files_joined_with_their_byte_order_marks():
    assert fold("--strict", stdin=("\ufeff" + SAMPLE) * 3) == fold(stdin=SAMPLE * 3)


def test_frames_parted_from_their_headers_are_damage_and_no_samples():
    text = (SAMPLE * 3).replace("\n", "\n\n")
    assert "do not parse" in run("top", stdin=text, status=1).stderr
    done = run("top", "--json", "--from", "perf-script", stdin=text)
    assert "no part of a sample: 18" in done.stderr and "--metric" not in done.stderr


def test_a_line_of_open_modules_takes_linear_time():
    text = "a 1 1.000000: 1 cycles:  10 f" + " (/)x" * 1_000_000 + "\n"
    assert run_json("top", stdin=text)["samples"] == 1


def test_a_metric_can_be_chosen_by_its_unit():
    text = "a 1 1.000000: cycles:\n\t10 f (/a)\n\na 1 1.000000: 7 cycles:\n\t10 f (/a)\n\n"
    assert "cycles (count)" in run("fold", stdin=text).stderr
    assert fold("--metric", "cycles (count)", stdin=text) == {"a;f": 7}


def chain(header, *frames):
    return f"app 7 [000] 5.000100: {header}\n" + "".join(f"\t{frame}\n" for frame in frames) + "\n"


def test_one_event_on_two_kinds_of_core_is_one_metric():
    text = chain("1000 cpu_atom/cycles/P: ", "10 start (/app)")
    text += chain("1000000 cpu_core/cycles/P: ", "20 knead (/app)") * 20
    shown = run_json("show", "--metric", "cycles", stdin=text)
    assert (shown["metric"], shown["total"], shown["samples"]) == ("cycles:P", 20_001_000, 21)


@pytest.mark.parametrize("event", ["offcpu-time", "sched:sched_stat_runtime", "task-clock:ppp"])
def test_periods_that_are_times(event):
    assert run_json("show", stdin=chain(f"2000 {event}: ", "10 f (/app)"))["unit"] == "ns"


def test_a_deferred_stack_that_was_printed_apart_is_no_sample():
    kernel = "ffffffff816da4b2 vfs_read+0xd2 ([kernel.kallsyms])"
    text = chain("250 task-clock: ", kernel, "300000001 (cookie) ([unknown])") * 3
    text += chain("DEFERRED CALLCHAIN [cookie: 300000001]", "10 main+0x0 (/app)")
    assert fold("--strict", stdin=text) == {"app;vfs_read": 750}
    assert "--merge-callchains" in run("show", stdin=text).stdout


def test_a_branch_of_a_hardware_trace_counts_where_it_is_from():
    ends = f"{0x401000:16x} caller+0x4 (/app) => {0x402000:16x} callee+0x0 (/app)"
    assert fold(stdin=f"app 7 [000] 5.000100:          1 branches:u:  {ends}\n") == {
        "app;caller": 1
    }
