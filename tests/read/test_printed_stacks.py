"""The stacks that DTrace and bpftrace print."""

import random

import pytest
from support import CORPUS, fold, needs_corpus, parse_folded, run, run_json, unpacked

DTRACE = """\
dtrace: description 'profile-99 ' matched 2 probes
dtrace: 12 aggregation drops on CPU 3
CPU     ID                    FUNCTION:NAME
  0  64091                        :tick-60s


              zfs`zfs_write+0x1f
              unix`sys_syscall+0x17d

              libc.so.1`__pwrite+0xa
              app`operator+(A, B)+0x10
                3

              0x7fff2041
              app`main+0x8
                2

              0x7fff2041
              app`main+0x9
                5
  1  64091                        :tick-60s

  bash
              libc.so.1`read
               11
     4021
              libc.so.1`read
                1

                7
"""

BPFTRACE = """\
Attaching 3 probes...
Sampling; hit Ctrl-C to end.
Lost 4 events
^C

@by_comm[sh]: 37
@cpu[, , idle]: 6
@cpu[
    vfs_read+136
    entry_SYSCALL_64_after_hwframe+118
,\x20
    read+76
    Grid<int, 3>::operator+(int)+8
, io [rd]: a]: 3
@cpu[,\x20
    [inlined] mix+0@/src/a@b/m.c:5
    work+12@/src/a@b/m.c:11
    0x7f00d44a3
, sh]: 2
@lat[
    work+1
]:\x20
[0, 1)   113 |@@@@|

@reversed[7,\x20
\t4011a0 main+4 (/bin/my app (deleted))
,\x20
\tffffffff81000010 do_syscall_64+2 ([kernel.kallsyms])
]: 9
@n: 5
"""


def test_dtrace():
    assert fold("--names", "full", "--kernel", "--strict", stdin=DTRACE) == {
        "app`operator+(A, B);libc.so.1`__pwrite;unix`sys_syscall_[k];zfs`zfs_write_[k]": 3,
        "app`main;0x7fff2041": 7,
        "bash;libc.so.1`read": 11,
        "4021;libc.so.1`read": 1,
        "": 7,
    }
    shown = run_json("show", stdin=DTRACE)
    assert shown["format"] == "dtrace"
    assert "12" in next(w["problem"] for w in shown["warnings"] if "lost" in w["problem"])


def test_dtrace_without_a_header_or_modules():
    assert fold("--strict", stdin="  leaf\n  main\n  4\n") == {"main;leaf": 4}


def test_bpftrace():
    words = ["--names", "full", "--kernel", "--strict"]
    assert fold(*words, stdin=BPFTRACE) == {
        "idle": 6,
        "io [rd]: a;Grid<int, 3>::operator+(int);read;"
        "entry_SYSCALL_64_after_hwframe_[k];vfs_read_[k]": 3,
        "sh;0x7f00d44a3;work;mix": 2,
    }
    assert fold(*words, "--metric", "@reversed", stdin=BPFTRACE) == {"7;main;do_syscall_64_[k]": 9}
    done = run("top", "--by", "line", stdin=BPFTRACE)
    assert "m.c:5" in done.stdout
    assert "leaving out @reversed (count);" in done.stderr
    assert "histogram or statistics for a value, left out: 1" in done.stderr


@pytest.mark.parametrize(
    ("text", "rest", "line"),
    [
        ("  a`f\n  1\n\n  a`g\n  a`h\n", "a`f 1\n", 5),
        ("@[\n    f+1\n]: 1\n@[\n    g+1\n", "f 1\n", 4),
        ("@[\n    g+1\n@[\n    f+1\n]: 1\n", "f 1\n", 1),
    ],
)
def test_a_stack_without_its_count_is_reported(text, rest, line):
    done = run("fold", stdin=text)
    assert done.stdout == rest
    assert f"no whole stack: 1, at line {line}" in done.stderr


@pytest.mark.threaded
@pytest.mark.parametrize("text", [DTRACE, BPFTRACE], ids=["dtrace", "bpftrace"])
def test_blocks_and_line_ends_do_not_matter(text):
    lines = (text * 20).splitlines(keepends=True)
    rng = random.Random(1)
    for _ in range(15):
        del lines[rng.randrange(40, len(lines))]
    text = "".join(lines)
    expected = run("fold", "-j", 1, stdin=text)
    for size in (1, 50, 333):
        done = run("fold", "-j", 3, stdin=text, env={"HOTLAP_BLOCK_SIZE": size})
        assert (done.stdout, done.stderr) == (expected.stdout, expected.stderr)
    assert run("fold", stdin=text.replace("\n", "\r\n").encode("utf-16")).stdout == expected.stdout


@pytest.mark.parametrize(
    "text", ["Total: 55\n", "file\tmetric\ttotal\na.txt\tcount\t55\n", '{"a": [\n  1,\n  2\n]}\n']
)
def test_other_text_that_ends_in_numbers_is_no_stack(text):
    assert "no format" in run("top", stdin=text, status=1).stderr


@needs_corpus
def test_fold_equals_the_peers():
    folder = CORPUS / "stacks" / "dtrace"
    wanted = unpacked(next((folder / "expected").glob("dtrace-example.*"))).decode()
    folded = run("fold", folder / "example-dtrace-stacks.txt.gz").stdout
    assert set(folded.splitlines()) == set(wanted.splitlines())


def test_dtrace_keys_in_columns():
    text = "".join(f"\n  oven   {pid}\n{' ' * 14}a`f\n{' ' * 14}a`main\n    2\n" for pid in (7, 8))
    assert fold("--strict", stdin=text) == {"oven;7;a`main;a`f": 2, "oven;8;a`main;a`f": 2}


def test_dtrace_tables_are_no_profile():
    text = "CPU     ID     FUNCTION:NAME\n  0      2     :END\n\n  read      12\n  write     30\n"
    assert "aggregate stacks" in run("show", stdin=text, status=1).stderr


@pytest.mark.parametrize(
    ("name", "record"), [("bpftrace", "@[\n    {}+1\n]: {}\n"), ("dtrace", "  a`{}\n  {}\n\n")]
)
def test_running_totals_that_are_printed_again_are_told_from_intervals(name, record):
    def read(*prints, flags=(), status=0):
        text = "".join(record.format(*pair) for one in prints for pair in one.items())
        env = {"HOTLAP_BLOCK_SIZE": 30}
        done = run("fold", *flags, stdin=text, env=env, status=status)
        return sum(parse_folded(done.stdout).values()), done.stderr

    first = {f"f{i}": i for i in range(1, 9)}
    later = {"new": 1} | {key: 2 * weight for key, weight in first.items()}
    total, said = read(first, later, later)
    assert total == 1 + 72 and "printed 3 times" in said and f"`--from {name}`" in said
    assert read(first, later, later, flags=["--from", name])[0] == 36 + 2 * 73
    assert read(first, first)[0] == 36
    # One stack that is lighter, or gone, shows that the map was cleared.
    assert read(first, later | {"f8": 7}) == (36 + 64, "")
    assert read(first, dict(list(first.items())[1:])) == (36 + 35, "")
    for unclear in ([{"f": 2, "g": 5}, {"f": 4, "g": 9}], [first] * 3):
        assert "may be running totals" in read(*unclear, status=1)[1]


def test_running_totals_with_empty_stacks_and_stacks_that_two_processes_share():
    def printed(n):
        stacks = "".join(f"@[\n    f{i}+1\n]: {n * i}\n" for i in range(1, 9))
        return stacks + f"@[\n    f8+1\n]: {n * 9}\n@[]: {n * 20}\n\n"

    assert run_json("top", stdin=printed(1) + printed(3))["total"] == 3 * (36 + 9 + 20)
