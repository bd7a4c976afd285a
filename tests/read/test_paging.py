"""A trace's tables go to a temporary file when memory is short, and give the same results."""

import gzip
import json
import os
import resource
import signal

import pytest
from support import DATA, EXAMPLES, rows_by_name, run, run_json

STEPS = EXAMPLES / "training-steps.json.zst"
CAP_MB = 100
COPIES, IN_A_COPY = 1500, 1000
COUNT = COPIES * IN_A_COPY


def limited(which=resource.RLIMIT_AS, file_mb=None):
    def limit():
        resource.setrlimit(which, (CAP_MB << 20, CAP_MB << 20))
        if file_mb:
            resource.setrlimit(resource.RLIMIT_FSIZE, (file_mb << 20, file_mb << 20))
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGSEGV})  # As a parent may leave it.

    return {"preexec_fn": limit}


def repeated(record, copies=COPIES):
    """`record` is formatted with a start and an end, which are 3 apart, and then each @ becomes the
    copy's number."""
    records = (record.format(f"{10 * i:04}", f"{10 * i + 3:04}") for i in range(IN_A_COPY))
    pieces = "".join(records).encode().split(b"@")
    return b"".join((b"%d" % (1 + copy)).join(pieces) for copy in range(copies))


@pytest.fixture(scope="module")
def mmtk_log():
    """Its spans, their self times and their durations take 84 MB."""
    packets = repeated("WORK,B,5,@{0},7,4\nWORK,E,5,@{1},7\n")
    return b"GC,B,5,1\nGC,E,5,2\n" + packets + b"@type_name[7]: Scan\n"


@pytest.mark.native
def test_an_mmtk_log(mmtk_log, tmp_path):
    options = {"stdin": mmtk_log, "env": {"TMPDIR": tmp_path}, **limited()}
    row = run_json("show", "-j2", **options)["top_spans"][0]
    assert (row["name"], row["count"], row["p99"] * 1000) == ("Scan", COUNT, 3)
    assert row["self"] == 3 * COUNT / 1000
    assert list(tmp_path.iterdir()) == []


@pytest.mark.native
@pytest.mark.parametrize("fault", ["missing", "fills up"])
def test_a_temporary_folder_without_room_is_named(fault, mmtk_log, tmp_path):
    env = {"TMPDIR": tmp_path / fault if fault == "missing" else tmp_path}
    done = run("show", "-j2", stdin=mmtk_log, env=env, status=1, **limited(file_mb=5))
    assert "point TMPDIR" in done.stderr and not done.stdout


@pytest.mark.native
def test_a_gpu_trace_from_a_gzip_pipe():
    """Each kernel runs for 3 us of every 10, and is launched just before."""
    launch = '"cat":"cuda_runtime","name":"cudaLaunchKernel","pid":9,"dur":1'
    event = ',{{"ph":"X",%s,"ts":@{0},"args":{{"correlation":@{0}}}}}'
    events = repeated(event % launch + event % '"cat":"kernel","name":"k","pid":0,"dur":3', 500)
    packed = gzip.compress(b"[" + events[1:] + b"]", 1)
    shown = run_json("show", "-j2", stdin=packed, **limited())
    assert (shown["gpu"]["kernels"], shown["gpu"]["kernel_us"]) == (500_000, 1_500_000)
    causes = {row["cause"]: row["us"] for row in shown["gpu_devices"][0]["idle_causes"]}
    assert causes == {"host": 7 * 499_999, "launch": 0, "other": 0}


@pytest.mark.native
def test_ftrace_text_under_a_limit_on_data():
    line = "a-3 [0] @.{%d}: 0: %s\n"
    text = b"# tracer: nop\n" + repeated(line % (0, "B|3|draw") + line % (1, "E"), 600)
    options = {"stdin": text, **limited(resource.RLIMIT_DATA)}
    events = json.loads(run("convert", "-j2", "--to=json", "--time=599s..600s", **options).stdout)
    begins = [event["ts"] for event in events["traceEvents"] if event["ph"] == "B"]
    assert begins == [600_000_000 + 1000 * i for i in range(IN_A_COPY)]


@pytest.mark.native
def test_packed_events_leave_memory_early_under_a_tight_limit():
    event = '{"ph":"X","name":"a","ts":1,"dur":1,"args":{"a":"%s"}},' % ("x" * 4000)
    last = '{"ph":"X","name":"long","ts":9,"dur":5000}'
    words = ["convert", "-j2", "--to=json", "--min-duration=1ms"]
    events = json.loads(run(*words, stdin=f"[{event * 20_000}{last}]", **limited()).stdout)
    assert [event["name"] for event in events["traceEvents"] if event["ph"] == "X"] == ["long"]


@pytest.mark.parametrize(
    "words",
    [
        ["show", "--json", STEPS, STEPS],
        ["top", "--by", "operator", STEPS],
        ["top", "--tree", STEPS],
        ["why", "--json", STEPS],
        ["report", "-o", "-", STEPS],
        ["convert", "--to", "perfetto", "--focus", "aten::linear", STEPS],
        ["convert", "--to", "json", DATA / "formats/android.pftrace"],
        ["sql", STEPS, "select name, sum(dur) from spans group by 1"],
    ],
    ids=lambda words: f"{words[0]} {len(words)}",
)
def test_paging_every_table_changes_no_byte(words):
    paged = run(*words, "-j3", env={"HOTLAP_MEMORY_LIMIT": 1}, binary=True)
    plain = run(*words, binary=True)
    assert (paged.stdout, paged.stderr) == (plain.stdout, plain.stderr)


def test_without_a_temporary_folder_tables_stay_in_memory(tmp_path):
    env = {"HOTLAP_MEMORY_LIMIT": 1, "TMPDIR": tmp_path / "missing"}
    events = repeated(',{{"ph":"X","name":"a","ts":@{0},"dur":3}}', 5)
    rows = rows_by_name(run_json("top", "--by", "name", stdin=b"[" + events[1:] + b"]", env=env))
    assert rows["a"]["self"] == 15_000


@pytest.mark.native
def test_what_a_limit_on_file_size_keeps_out_stays_in_memory():
    events = repeated(',{{"ph":"X","name":"a","ts":@{0},"dur":3}}', 20)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    options = {"env": {"HOTLAP_MEMORY_LIMIT": 1}, "preexec_fn": limit}
    query = ["sql", "--csv", "-", "select sum(dur) from spans"]
    assert run(*query, stdin=b"[" + events[1:] + b"]", **options).stdout.split()[1] == "60000000"


def test_with_standard_error_closed_a_warning_reaches_no_other_file():
    events = '[{"ph":"E","ts":0},{"ph":"X","name":"a","ts":1,"dur":3}]'
    warned = run("fold", stdin=events)
    assert "warning" in warned.stderr
    assert run("fold", stdin=events, preexec_fn=lambda: os.close(2)).stdout == warned.stdout


@pytest.mark.native
@pytest.mark.parametrize("cap_mb", range(40, 52))
def test_a_name_is_not_left_mangled_for_lack_of_memory(cap_mb):
    """This name is demangled on a thread, whose stack does not fit under some of these caps."""
    stack = "_ZN4llvm4castIN1a1bEEENSt9enable_ifIXsr3fooIT_E5valueEvE4typeEv 5\n"

    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (cap_mb << 20, cap_mb << 20))

    done = run("fold", "--demangle", stdin=stack, status=(0, 1), preexec_fn=limit)
    assert "out of memory" in done.stderr if done.returncode else "llvm::cast<a::b>" in done.stdout


def test_a_limit_must_be_a_number():
    done = run("top", STEPS, env={"HOTLAP_MEMORY_LIMIT": "lots"}, status=2)
    assert "HOTLAP_MEMORY_LIMIT is 'lots'" in done.stderr
