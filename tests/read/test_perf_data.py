"""perf.data that is written by hand, so that every stack and weight is known."""

import gzip
import itertools
import random
import re
import struct
from collections import Counter

import perf_files as pf
import pytest
from support import DATA, fold, parse_folded, run, run_json

CODE = 0x10000
MAIN, PARSE, LEX = CODE + 0x10, CODE + 0x110, CODE + 0x210
KERNEL = 0xFFFFFFFF81000000


@pytest.fixture
def root(tmp_path):
    """A machine whose process 7 has three JIT-compiled functions."""
    (tmp_path / "tmp").mkdir()
    (tmp_path / "tmp" / "perf-7.map").write_text("10000 100 main\n0x10100 100 parse\n10200 100 lex")
    return tmp_path


def started(**options):
    recording = pf.Recording(**options)
    recording.comm(1, 7, "app")
    recording.mmap(2, 7, CODE, 0x1000, "//anon")
    return recording


def simple(**options):
    recording = started(**options)
    recording.sample(1000, 7, [PARSE, MAIN], 30)
    recording.records.append(pf.ROUND)
    recording.sample(2000, 7, [LEX, PARSE, MAIN], 5)
    recording.sample(3000, 7, [PARSE + 4, MAIN], 2**40)
    return recording


SIMPLE = {"app;main;parse": 2**40 + 30, "app;main;parse;lex": 5}


def stacks(root, recording, *flags):
    return fold("--strict", "--symfs", root, *flags, stdin=recording.as_pipe())


@pytest.mark.parametrize("compression", [None, 81, 83])
@pytest.mark.parametrize("form", [pf.Recording.as_file, pf.Recording.as_pipe])
def test_every_form_gives_the_same_stacks(root, form, compression):
    recording = simple()
    if compression:
        recording.compress(compression, piece=23)
    data = form(recording)
    (root / "perf.data").write_bytes(data)
    flags = ["--strict", "--symfs", root]
    assert fold(*flags, root / "perf.data") == SIMPLE
    assert fold(*flags, stdin=gzip.compress(data), env={"HOTLAP_BLOCK_SIZE": 5}) == SIMPLE


@pytest.mark.parametrize(
    "fields",
    [
        pf.USUAL | pf.ADDR | pf.STREAM | pf.CPU | pf.RAW | pf.BRANCHES,
        pf.USUAL & ~pf.ID | pf.IDENTIFIER | pf.CPU,
        pf.USUAL & ~pf.TIME,
    ],
)
def test_each_event_is_a_metric_whatever_its_fields(root, fields):
    recording = simple(events=[("cycles:u", 0, 0), ("task-clock", 1, 1)], fields=fields)
    recording.sample(4000, 7, [LEX], 9, event=1)
    assert stacks(root, recording) == SIMPLE
    shown = run_json("show", "--metric", "task-clock", stdin=recording.as_file())
    assert [shown[key] for key in ("format", "unit", "total", "samples")] == [
        "perf-data",
        "ns",
        9,
        1,
    ]


def test_a_sample_without_chain_or_period_has_its_address_and_the_events_period(root):
    recording = simple(fields=pf.IP | pf.TID | pf.TIME)
    assert stacks(root, recording) == {"app;parse": 100, "app;lex": 50}


def test_a_sample_without_any_address_is_its_threads(root):
    recording = started(fields=pf.USUAL & ~pf.IP)
    recording.sample(1000, 7, [], 30)
    assert stacks(root, recording) == {"app": 30}


def test_a_leaders_samples_weigh_what_each_member_counted(root):
    events = [("cycles", 0, 0), ("instructions", 0, 1)]
    recording = started(events=events, fields=pf.USUAL | pf.READ, read_format=1 | 4 | 8)
    recording.sample(10, 7, [MAIN], counts=pf.words(2, 0, 40, 100, 70, 101))
    recording.sample(20, 7, [LEX], counts=pf.words(2, 0, 45, 100, 100, 101))
    assert stacks(root, recording) == {"app;main": 40, "app;lex": 5}
    assert stacks(root, recording, "--metric", "instructions") == {"app;main": 70, "app;lex": 30}


def test_records_count_in_order_of_time_across_rounds(root):
    recording = pf.Recording()
    recording.comm(1, 7, "sh")
    recording.records.append(pf.ROUND)
    recording.sample(30, 7, [MAIN], 1)
    recording.records.append(pf.ROUND)
    recording.sample(10, 7, [MAIN], 2)
    recording.mmap(20, 7, CODE, 0x1000, "//anon")
    recording.comm(25, 7, "app")
    assert stacks(root, recording) == {"app;main": 1, "sh;[unknown]": 2}


def test_a_child_keeps_the_mappings_that_it_was_born_with(root):
    recording = started()
    recording.fork(3, 8, 8, 7)
    recording.fork(4, 7, 9, 7)
    recording.mmap(5, 7, CODE + 0x100, 0x100, "/gone/libnew.so")
    for pid, tid in [(7, 9), (8, 8), (0, 0), (5, 5)]:
        recording.sample(6, pid, [LEX, PARSE, MAIN], tid=tid)
    assert stacks(root, recording, "--tid") == {
        "app-7/9;main;[libnew.so];lex": 1,
        "app-8/8;main;parse;lex": 1,
        "swapper-0/0;[unknown];[unknown];[unknown]": 1,
        ":5-5/5;[unknown];[unknown];[unknown]": 1,
    }


def test_random_mappings_agree_with_a_table_of_pages(root):
    chance = random.Random(1)
    recording, pages, expected = started(), {}, Counter()
    for time in range(10, 600, 2):
        first, count, is_data = chance.randrange(40), chance.randrange(1, 9), chance.random() < 0.2
        misc = pf.IN_USER | is_data << 13
        recording.mmap(time, 7, (100 + first) << 12, count << 12, f"/l{time}", time << 12, misc)
        for i in range(count):
            pages[first + i] = None if is_data else f"l{time} <{time + i << 12:x}>"
        page = chance.randrange(48)
        recording.sample(time + 1, 7, [100 + page << 12])
        expected[f"app;[{pages.get(page) or f'unknown <{100 + page << 12:x}>'}]"] += 1
    assert stacks(root, recording, "--addrs", "--names", "full") == expected


def test_a_return_address_belongs_to_the_call_before_it(root):
    recording = started()
    recording.sample(5, 7, [CODE + 0x200, CODE + 0x100])
    assert stacks(root, recording) == {"app;main;lex": 1}


def test_reused_jit_memory_takes_the_name_that_it_had_then(root):
    compiled = [(0, "old"), (1, "parse"), (2, "lex"), (0, "new"), (3, "emit"), (1, "newest")]
    lines = [f"{CODE + 0x100 * slot:x} 100 {name}\n" for slot, name in compiled]
    (root / "tmp" / "perf-7.map").write_text("".join(lines))
    recording = started()
    ran = [0x10, 0x20, 0x110, 0x210, 0x30, 0x20, 0x310, 0x120]
    for time, offset in enumerate(ran, 5):
        recording.sample(time, 7, [CODE + offset])
    # An address that ran under both names keeps the later one.
    counts = {"old": 1, "parse": 1, "lex": 1, "new": 3, "emit": 1, "newest": 1}
    assert stacks(root, recording) == {f"app;{name}": count for name, count in counts.items()}


def test_time_counts_from_the_first_sample(root):
    assert stacks(root, simple(), "--time", "1us..2us") == {"app;main;parse;lex": 5}
    timeless = simple(fields=pf.USUAL & ~pf.TIME).as_file()
    assert "no times" in run("top", "--time", "..1s", stdin=timeless, status=1).stderr


def test_another_kernel_gets_its_own_names_or_none(root):
    recording = started()
    recording.mmap(0, -1, KERNEL, 1 << 24, "[kernel.kallsyms]_text", KERNEL, pf.IN_KERNEL)
    recording.sample(5, 7, [MAIN], kernel=[KERNEL + 0x1010])
    done = run("fold", "--symfs", root, stdin=recording.as_file())
    assert parse_folded(done.stdout) == {"app;main;[[kernel.kallsyms]]": 1}
    assert "not the one that was recorded" in done.stderr
    (root / "proc").mkdir()  # After another boot, at another address.
    (root / "proc" / "kallsyms").write_text(
        "ffffffff90000000 T _text\nffffffff90001000 t do_read\n"
    )
    assert stacks(root, recording, "--kernel") == {"app;main;do_read_[k]": 1}


@pytest.mark.parametrize(("machine", "numbers"), [("x86_64", (6, 7, 8)), ("aarch64", (29, 31, 32))])
def test_a_copied_stack_is_unwound_by_frame_pointers_where_there_are_no_rules(
    root, machine, numbers
):
    fields = pf.USUAL | pf.REGISTERS | pf.STACK
    recording = started(fields=fields, registers=sum(1 << number for number in numbers))
    recording.machine[6] = machine
    top = 0x7000
    stack = pf.words(0, top + 32, PARSE, 0, 0, MAIN)
    user = pf.words(2, top + 8, top, LEX, len(stack)) + stack + pf.words(len(stack))
    recording.sample(5, 7, [], user=user)
    assert stacks(root, recording) == {"app;main;parse;lex": 1}


def test_data_that_follows_a_record_is_passed_over(root):
    recording = simple()
    recording.records.insert(0, pf.record(66, struct.pack("<II", 24, 0)) + b"\xff" * 24)
    assert stacks(root, recording) == SIMPLE


def test_a_loss_that_perf_states_twice_counts_once():
    recording = simple()
    recording.lost(3500, 12)
    recording.side_band(13, pf.words(12), 0, 0)
    assert "perf lost 12 events" in run("top", stdin=recording.as_file()).stderr
    run("top", "--strict", stdin=recording.as_file(), status=1)


@pytest.mark.linux
def test_a_missing_binary_is_named():
    recording = simple()
    recording.mmap(3, 7, CODE, 0x1000, "/gone/app")
    assert re.search(
        "/gone/app cannot be read.*--symfs", run("top", stdin=recording.as_file()).stderr
    )


def killed(data):
    """As perf leaves it: with no size in the header, and nothing after the records."""
    start, size = struct.unpack_from("<QQ", data, 40)
    return data[:48] + bytes(8) + data[56 : start + size]


@pytest.mark.parametrize(
    ("spoil", "message", "total"),
    [
        (killed, "ends early", 2**40 + 35),
        (lambda data: killed(data)[:-9], "cut off", 35),
        (lambda data: data[:-9], "after its samples", 2**40 + 35),
        (lambda data: data.replace(pf.ROUND, bytes(8)), "no length", 30),
        (lambda data: data.replace(pf.words(5, 4), pf.words(5, 2**61)), "lacks fields", 2**40 + 30),
    ],
)
def test_damage_is_a_warning_and_the_rest_counts(spoil, message, total):
    data = spoil(simple().as_file())
    done = run("fold", stdin=data)
    assert message in done.stderr
    assert parse_folded(done.stdout).total() == total
    assert message in run("fold", "--strict", stdin=data, status=1).stderr


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (started().as_file(), "holds no sample"),
        (simple().as_file()[:200], "header is cut off"),
        (b"2ELIFREP" + bytes(200), "big-endian"),
        (started().as_pipe() + pf.record(81, b"not zstd"), "corrupt zstd"),
    ],
    ids=itertools.count(),
)
def test_nothing_usable_is_an_error(data, message):
    assert message in run("top", stdin=data, status=1).stderr


def test_no_changed_byte_makes_it_crash():
    data = (DATA / "handmade.perf.data").read_bytes()
    assert run_json("show", stdin=data)["samples"] == 3
    chance = random.Random(1)
    for _ in range(60):
        spoilt = bytearray(data)
        for _ in range(3):
            spoilt[chance.randrange(8, len(data))] = chance.choice([0, 1, 9, 0x7F, 0xFF])
        run("fold", stdin=bytes(spoilt), status=(0, 1))


@pytest.mark.parametrize("threads", [1, 2])
def test_samples_that_wait_in_batches_keep_their_stacks(root, threads):
    """Threads 7 and 71 share a slot for their last stack, and a batch is 10 samples."""
    rng = random.Random(1)
    recording = started()
    recording.mmap(3, 71, CODE, 0x1000, "//anon")
    recording.comm(4, 71, "app")
    (root / "tmp" / "perf-71.map").write_text("10000 1000 other")
    names = {MAIN: "main", PARSE: "parse", LEX: "lex"}
    expected = Counter()
    for time in range(10, 2000):
        pid, chain = rng.choice([7, 7, 71]), rng.choices(list(names), k=rng.randrange(1, 6))
        recording.sample(time, pid, chain, time)
        expected[";".join(["app"] + [names[a] if pid == 7 else "other" for a in chain[::-1]])] += (
            time
        )
    flags = ["--strict", "--symfs", root, "-j", threads]
    assert fold(*flags, stdin=recording.as_pipe(), env={"HOTLAP_BLOCK_SIZE": 320}) == expected
