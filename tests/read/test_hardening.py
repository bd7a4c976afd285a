"""Files that are cut off, saved oddly or built to hurt, and writes that go wrong."""

import gzip
import json
import os
import random
import resource
import signal
import subprocess
import time
import zlib

import pytest
from samples import files_in, one_of_each_format, shown
from support import CORPUS, DATA, EXAMPLES, HOTLAP, environment, run, unpacked

CUTS = int(os.environ.get("HOTLAP_CUTS", "4"))
# A cut between two of their records leaves a whole file.
OPEN_ENDED = {
    *(
        "folded",
        "perf-script",
        "gpu-log",
        "mmtk",
        "frame-times",
        "go-bench",
        "criterion",
        "libtest",
        "launches",
    ),
    *("dtrace", "bpftrace", "perfetto", "trace-event"),
    *("ftrace", "ninja-log", "otlp", "callgrind"),
}


@pytest.mark.parametrize(
    "path", files_in(DATA, EXAMPLES, CORPUS), ids=lambda path: f"{path.parent.name}/{path.name}"
)
def test_a_cut_file_gives_a_part_or_an_error(path):
    data = unpacked(path)[:300_000].rstrip()
    rng = random.Random(path.name)
    totals = []
    for offset in sorted(rng.sample(range(len(data)), min(CUTS, len(data)))):
        status, result, messages = shown(data[:offset])
        if status:
            assert "error: standard input: " in messages, offset
        elif result["format"] in ("pprof", "macos-sample") and not messages:
            # Only what follows the samples is cut.
            assert result["total"] == shown(unpacked(path))[1]["total"], offset
        else:
            assert "warning" in messages or result["format"] in OPEN_ENDED, offset
            totals += [result["samples"]] if result["format"] == "perf-script" else []
    assert totals == sorted(totals)


SAVINGS = {
    "CRLF": lambda text: text.replace("\r\n", "\n").replace("\n", "\r\n").encode(),
    "a byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "no final newline": lambda text: text.rstrip("\r\n").encode(),
    "blank lines": lambda text: f"\n\n{text}\n\n".encode(),
    "gzip": lambda text: gzip.compress(text.encode(), 1),
}


@pytest.mark.xdist_group("samples")
@pytest.mark.parametrize("saving", SAVINGS)
def test_every_text_format_reads_the_same_however_it_is_saved(saving):
    binary = {"pprof", "pstats", "perfetto", "nsys-sqlite", "hotlap-sqlite", "perf-data", "jfr"}
    texts = {name: sample for name, sample in one_of_each_format().items() if name not in binary}
    for name, (data, wanted, messages) in texts.items():
        assert shown(SAVINGS[saving](data.decode("utf-8-sig"))) == (0, wanted, messages), name


COMMANDS = [
    "top",
    "top --tree",
    "fold",
    "flame",
    "frames",
    "why",
    "report -o out.html",
    "diff in",
    *(f"convert -o out.{end}" for end in ("json", "pftrace", "pb.gz", "speedscope.json", "sqlite")),
]
ALWAYS = {"profile": ("top", "fold", "flame", "report", "diff"), "runs": ("report", "diff")}
ALWAYS["trace"] = (*ALWAYS["profile"], "convert")


@pytest.mark.xdist_group("samples")
@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_reads_every_format_or_says_what_does(tmp_path, command):
    for name, (data, result, _) in one_of_each_format().items():
        (tmp_path / "in").write_bytes(data)
        done = run(*command.split(), "in", cwd=tmp_path, status=(0, 1))
        if done.returncode and "--kind" not in done.stderr:
            assert command.split()[0] not in ALWAYS[result["kind"]], (name, done.stderr)
            assert any(cure in done.stderr for cure in ("`hotlap ", " --")), (name, done.stderr)


def capped(megabytes):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    return {"preexec_fn": limit}


def bomb(start, filler, megabytes):
    """Gzip members can follow one another."""
    return gzip.compress(start) + gzip.compress(filler * ((1 << 20) // len(filler))) * megabytes


@pytest.mark.native
def test_a_temporary_folder_is_named_if_it_is_why_memory_runs_out(tmp_path):
    event = b'{"ph":"X","name":"a","ts":1,"dur":1,"args":{"a":"%s"}},\n' % (b"x" * 4000)
    last = b'{"ph":"X","name":"long","ts":9,"dur":5000}]'
    trace = bomb(b"[", event, 300) + gzip.compress(last)
    words = ["convert", "-j1", "--min-duration", "1ms", "--to", "trace-event"]
    options = {"stdin": trace, "env": {"TMPDIR": str(tmp_path / "room")}, **capped(280)}
    assert "point TMPDIR" in run(*words, status=1, **options).stderr
    (tmp_path / "room").mkdir()
    events = json.loads(run(*words, **options).stdout)["traceEvents"]
    assert [event["name"] for event in events if event["ph"] == "X"] == ["long"]


@pytest.mark.native
def test_a_bomb_of_sound_lines_is_streamed():
    line = b"main;" + b"f" * 1016 + b" 1\n"
    done = run("fold", "-j2", stdin=bomb(b"", line, 1024), **capped(400))
    assert done.stdout.endswith(f" {1 << 20}\n")


@pytest.mark.native
@pytest.mark.parametrize(
    "start",
    [
        b"",
        b"a;b 1\n",
        b'{"traceEvents":[{"name":"',
        b'{"results":[{"command":"a","mean":1,"times":[1],"x":"',
        b'{"$schema":"https://www.speedscope.app/file-format-schema.json","name":"',
        b'{"wl":"a","label":"b","variant":"c"}\n',
    ],
)
def test_a_gigabyte_line_is_refused(start):
    done = run("show", "-j2", stdin=bomb(start, b"x", 1024), status=1, **capped(900))
    assert "limit" in done.stderr or "memory" in done.stderr


@pytest.mark.native
@pytest.mark.parametrize(("more", "status"), [(-4096, 0), (4 << 20, 1)])
def test_the_longest_line_from_both_sides(more, status):
    line = b"a" * ((64 << 20) + more) + b" 1\n"
    run("fold", "-j2", "-o", os.devnull, stdin=b"a 1\n" + line, status=status, **capped(1200))


@pytest.mark.native
@pytest.mark.parametrize(
    "command", ["show", "fold", "flame", "convert -o out.pb.gz", "report -o out.html"]
)
def test_a_million_levels(tmp_path, command):
    depth = 1_000_000
    (tmp_path / "stack").write_text("a;b;" * (depth // 2) + "c 1\n")
    done = run(*command.split(), "stack", "-j2", cwd=tmp_path, **capped(1500))
    assert command != "fold" or done.stdout.count(";") == depth


@pytest.mark.parametrize(
    "start",
    [
        '{"traceEvents":[{"ph":"X","name":"a","ts":0,"dur":1,"args":{"a":',
        '{"results":[{"command":"a","mean":1,"times":',
        '{"nodes":[{"id":1,"callFrame":',
        '{"wl":"a","label":"b","variant":"c","x":',
    ],
)
@pytest.mark.parametrize("command", ["show", "history"])
def test_a_million_brackets(start, command):
    done = run(command, "-", stdin=start + "[" * 1_000_000, status=1)
    assert "error: standard input" in done.stderr


@pytest.mark.native
@pytest.mark.parametrize("name", ["pprof", "perfetto"])
@pytest.mark.parametrize("tag", [b"\x0a", b"\x12", b"\x32"])
def test_a_length_that_lies(name, tag):
    for length in (b"\xff\xff\xff\xff\x07", b"\xff" * 9 + b"\x01"):
        run("show", "--from", name, stdin=tag + length + b"\x08\x01" * 99, status=1, **capped(400))


@pytest.mark.native
def test_a_packet_that_unpacks_beyond_the_limit():
    def field(tag, body):
        size, length = len(body), b""
        while size >= 128:
            size, length = size >> 7, length + bytes([size & 127 | 128])
        return tag + length + bytes([size]) + body

    packer = zlib.compressobj(1)
    packed = b"".join(packer.compress(bytes(1 << 20)) for _ in range(300)) + packer.flush()
    trace = field(b"\x0a", field(b"\x92\x03", packed))
    run("show", "--from=perfetto", "-j2", stdin=trace, status=1, **capped(1200))


def test_an_input_that_shrinks_while_it_is_read(tmp_path):
    path = tmp_path / "in"
    path.write_bytes(b"main;work 1\n" * 4_000_000)
    env = environment({"HOTLAP_BLOCK_SIZE": 512})
    with subprocess.Popen([HOTLAP, "fold", path], stdout=subprocess.PIPE, env=env) as reader:
        time.sleep(0.02)
        os.truncate(path, 12 * 1000)
        stack, weight = reader.stdout.read().split()
    assert (reader.returncode, stack) == (0, b"main;work")
    assert 1000 <= int(weight) <= 4_000_000


@pytest.fixture(scope="module")
def big_trace(tmp_path_factory):
    rng = random.Random(1)
    events = [
        {"ph": "X", "name": f"{rng.getrandbits(99):x}", "ts": 9 * i, "dur": 8, "pid": 1, "tid": 1}
        for i in range(20_000)
    ]
    path = tmp_path_factory.mktemp("big") / "trace.json"
    path.write_text(json.dumps(events))
    return path


WRITES = [
    "fold -o out.txt.zst",
    "top -n0 -o out.csv",
    "flame -o out.svg",
    "report -o out.html",
    *(f"convert -o out.{end}" for end in ("json", "pftrace", "pb.gz", "speedscope.json", "sqlite")),
]


@pytest.mark.parametrize("command", WRITES)
def test_a_full_disk_or_a_kill_leaves_the_earlier_file(tmp_path, big_trace, command):
    words = [*command.split(), big_trace]
    out = tmp_path / words[-2]
    out.write_text("earlier")

    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    run(*words, cwd=tmp_path, status=1, preexec_fn=fill_up)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]

    def is_writing():
        try:
            return any(path != out and path.stat().st_size for path in tmp_path.iterdir())
        except FileNotFoundError:
            return False

    env = environment({"TMPDIR": big_trace.parent})
    with subprocess.Popen([HOTLAP, *words], cwd=tmp_path, env=env) as writer:
        while writer.poll() is None and not is_writing():
            time.sleep(0.0002)
        writer.send_signal(signal.SIGKILL)
    after = out.read_bytes()
    if after != b"earlier":
        run(*words, cwd=tmp_path)
        assert after == out.read_bytes()
