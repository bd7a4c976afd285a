"""A file is read as a format only on positive evidence, and other formats are refused by name."""

import re
import subprocess
import sys

import pytest
from other_formats import IMITATED, ORDINARY_TEXT, OTHER_FORMATS, RECORDED
from samples import SAMPLES, sample_of
from support import DATA, HOTLAP, ROOT, fold, run, run_json


def refusal(command, data, *flags):
    done = run(command, "-", *flags, stdin=data, status=1)
    assert done.stdout == ""
    return done.stderr.splitlines()[-1]


def test_the_samples_cover_every_format():
    listed = re.search(r"^Formats.*:\n((?:  .*\n)+)", run("--help").stdout, re.M)[1]
    assert set(re.findall(r"[\w-]+", listed)) == {*SAMPLES, "nsys-rep"}


def test_the_samples_cover_every_row_of_the_table_of_other_formats():
    rows = re.findall(r'^    \{"', (ROOT / "src/read/other_formats.c").read_text(), re.M)
    assert len(rows) == len(RECORDED) + len(IMITATED)


@pytest.mark.parametrize(("words", "data"), OTHER_FORMATS, ids=[case[0] for case in OTHER_FORMATS])
def test_another_format_is_refused_by_name(words, data):
    said = refusal("show", data)
    assert "it is " in said and words in said.split("; ")[0]
    assert refusal("frames", data) == said
    assert refusal("history", data) == said or "does not read" not in said


@pytest.mark.parametrize("name", ORDINARY_TEXT)
def test_ordinary_text_is_no_capture(name):
    assert "starts no format" in refusal("show", ORDINARY_TEXT[name])


@pytest.mark.native
@pytest.mark.parametrize("reader", SAMPLES)
def test_no_reader_takes_another_formats_file_without_a_warning(reader):
    others = [(name, sample_of(name)) for name in SAMPLES if name != reader] + OTHER_FORMATS
    for name, data in others:
        done = run("show", "--from", reader, stdin=data, status=(0, 1))
        assert done.returncode or "warning: " in done.stderr, name


@pytest.mark.parametrize(
    "text",
    [
        "knead 9\nrest 3\n",
        "knead 9\nrest 3\nmain 1\n",
        "knead_dough 9\nrest 3\nBake2 1\n",
        "<module> (oven.py:24) 7\nnot a stack\nbake (oven.py:3) 2\n",
        "void oven::knead(int) const 9\n[libc.so.6] 3\n",
        "".join(f"step_{i} 1\n" for i in range(99)),
        "main;bake 1\nload the dough 2\nSignal Dispatcher 1\nReference Handler 1\n",
        "    main;bake 1\n    main;rest 2\n",
        "12;main;bake 1\n13;main;bake 2\n12;main 3\n",
    ],
)
def test_stacks_with_few_calls_or_none_are_still_folded(text):
    assert run_json("show", stdin=text)["format"] == "folded"


def test_plain_words_are_functions_if_the_user_says_so(tmp_path):
    text = ORDINARY_TEXT["a short list of words"]
    assert "`--from folded` or name the file X.folded" in refusal("top", text)
    (tmp_path / "X.folded").write_bytes(text)
    assert run_json("top", "--strict", tmp_path / "X.folded")["total"] == 15
    assert run_json("top", "--strict", "--from", "folded", stdin=text)["total"] == 15


RECORDS = {
    "folded": ("", "main;bake 1\n", "main;ba\n"),
    "perf-script": ("", "oven 1 1.000000: 1 cycles:  10 bake (/oven)\n", "oven 1 1.0\n"),
    "dtrace": ("", "  oven`bake\n  1\n\n", "stray\nstray\n"),
    "bpftrace": ("", "@[\n    bake+1\n]: 1\n", "]: 1\n]: 1\n"),
    "frame-times": ("ProcessID,MsBetweenPresents,Dropped\n", "1,16,0\n", "1,fast,0\n"),
    "go-bench": ("", "BenchmarkBake-4 \t10\t5 ns/op\n", "BenchmarkBake-4 \t10\t5\n"),
    "launches": ("", sample_of("launches").decode().split("\n")[0] + "\n", '{"wl":\n'),
    "trace-event": ("[", '{"ph":"X","name":"a","ts":1,"dur":2},\n', '{"ph":"X","name":"a"},\n'),
}


@pytest.mark.parametrize("name", RECORDS)
def test_a_file_of_which_much_does_not_parse_is_refused(name):
    start, sound, damaged = RECORDS[name]
    sound *= 8000  # More than detection looks at.
    assert "warning" in run("show", stdin=start + sound + damaged * 2000).stderr
    text = start + sound + damaged * 5000
    said = refusal("show", text)
    assert f"do not parse as {name}" in said and f"`--from {name}`" in said
    assert "warning" in run("show", "--from", name, stdin=text).stderr


def test_an_encoder_log_is_refused_if_most_records_are_damaged():
    log = sample_of("gpu-log")
    cut = b"[gpuprof] F1 1 4 us compute / co\n"
    assert "do not parse as gpu-log" in refusal("frames", log + cut * 20)


def test_from_does_not_summarise_the_scraps_of_a_known_format():
    said = refusal("top", sample_of("dtrace") + b"  oven`f\n" * 20, "--from", "folded")
    assert "its format is dtrace" in said
    said = refusal("top", (DATA / "other/massif.out").read_bytes() + b"a 1\n", "--from", "folded")
    assert "massif" in said


@pytest.mark.parametrize(
    ("start", "filler", "rest"),
    [
        ("=== RUN   TestBake\n", "    oven_test.go:9: hot\n", "BenchmarkBake-4 \t10\t5 ns/op\n"),
        ("Attaching 1 probe...\n", "opened a file\n", "@[\n    bake+1\n]: 1\n"),
    ],
)
def test_results_can_come_after_much_other_output(start, filler, rest):
    assert run("show", "--strict", stdin=start + filler * 20_000 + rest).stderr == ""


@pytest.mark.parametrize("name", ["du", "a log", "a collector's log", "word counts", "C"])
def test_ordinary_text_is_no_history(name):
    assert re.search("no series|no table|no JSON", refusal("history", ORDINARY_TEXT[name]))


def test_a_history_needs_no_header_but_must_be_mostly_a_table():
    rows = "".join(f"c{i},{10 + i % 2}\n" for i in range(20))
    assert run_json("history", "-", stdin=rows)["series"][0]["n"] == 20
    assert "no table" in refusal("history", rows + "then the job failed\n" * 20)


def test_a_first_row_with_no_number_is_not_taken_for_the_header():
    done = run("history", "-", "--json", stdin="commit,ms\nc0,#DIV/0!\nc1,10\nc2,11\n")
    assert '"name": "ms"' in done.stdout and "line 2" in done.stderr


def follow_cure(folder, data, **names):
    """Runs the last command that the refusal of `data` gives, with its capitals replaced."""
    command = re.findall(r"`([^`]+)`", refusal("show", data).split("; ", 1)[1])[-1]
    for placeholder, value in {"hotlap": HOTLAP, **names}.items():
        command = command.replace(placeholder, str(value))
    subprocess.run(command, shell=True, cwd=folder, check=True, capture_output=True)


def other(name):
    return (DATA / "other" / name).read_bytes()


@pytest.mark.outside
@pytest.mark.linux
def test_the_cure_for_heaptrack(tmp_path):
    source = (
        "#include <stdlib.h>\nvoid *volatile p;\nint main(void){for(int i=0;i<7;i++)p=malloc(9);}"
    )
    (tmp_path / "oven.c").write_text(source)
    script = "cc -g oven.c -o oven && heaptrack -o heap ./oven"
    subprocess.run(script, shell=True, cwd=tmp_path, check=True, capture_output=True)
    [data] = tmp_path.glob("heap.*")
    follow_cure(tmp_path, data.read_bytes(), FILE=data)
    assert fold(tmp_path / "out.folded")["main (oven.c)"] == 7 * 9


@pytest.mark.outside
@pytest.mark.linux
def test_the_cure_for_massif(tmp_path):
    program = f"{sys.executable} -c 'kept = bytearray(50_000_000)'"
    follow_cure(tmp_path, other("massif.out"), PROGRAM=program)
    [profile] = tmp_path.iterdir()
    assert run_json("top", "--metric", "peak_space", profile)["total"] > 50_000_000


@pytest.mark.outside
def test_the_cure_for_v8s_log(tmp_path):
    (tmp_path / "oven.js").write_text("for (let i = 0; i < 1e7; i++);")
    follow_cure(tmp_path, other("v8.log"), SCRIPT="oven.js")
    assert run_json("show", *tmp_path.glob("*.cpuprofile"))["format"] == "cpuprofile"


@pytest.mark.outside
def test_the_cure_for_hyperfines_text(tmp_path):
    follow_cure(tmp_path, other("hyperfine.txt"), **{"--export": "hyperfine -r3 true --export"})
    assert run_json("show", tmp_path / "out.json")["benchmarks"][0]["n"] == 3


@pytest.mark.outside
@pytest.mark.linux
def test_the_cure_for_gprof(tmp_path):
    follow_cure(tmp_path, other("gprof.txt"), PROGRAM=f"{sys.executable} -c 'sum(range(10**7))'")
    [profile] = tmp_path.iterdir()
    assert run_json("top", profile)["samples"] > 0
