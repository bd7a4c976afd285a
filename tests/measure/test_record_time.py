"""The sample times and the runs of a recording."""

import gzip
import re
import statistics
import subprocess

import pytest
from sampling import built, need_sampling, tool
from support import DATA, HOTLAP, fold, rows_by_name, run, run_json

MS = 1_000_000


def record(path, *words, **options):
    need_sampling()
    return run("record", "-e", "cpu-clock", "-o", path, *words, **options)


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    path = tmp_path_factory.mktemp("stages") / "stages.pprof"
    return path, record(path, built("stages.c")).stdout


def test_the_summary_has_the_stages_and_their_ranges_work(stages):
    path, printed = stages
    shown = run_json("show", path)
    assert [phase["name"] for phase in shown["phases"]] == ["first", "second"]
    ranges = re.findall(r"^  (\S+\.\.\S+) ", printed, re.MULTILINE)
    for phase, text in zip(shown["phases"], ranges, strict=True):
        top = run_json("top", "--own", path, "--time", text)
        assert top["samples"] == phase["samples"]
        assert top["rows"][0]["name"] == phase["name"]
        assert top["rows"][0]["self"] > 0.8 * float(top["total"])


def test_the_parts_of_a_recording_add_up_to_it(stages):
    path, _ = stages
    cut = run_json("show", path)["phases"][0]["to_us"]
    before, after = (fold(path, "--time", text) for text in (f"..{cut}us", f"{cut}us.."))
    assert before
    assert after
    assert before + after == fold(path)
    assert run_json("show", path, "--time", f"..{cut}us")["duration_us"] == cut


def test_pprof_opens_it_and_what_pprof_rewrites_has_no_times(stages, tmp_path):
    path, _ = stages
    rewritten = tmp_path / "rewritten.pb.gz"
    command = [tool("go"), "tool", "pprof", "-proto", "-output", rewritten, path]
    subprocess.run(command, check=True, capture_output=True)
    assert run_json("show", rewritten)["total"] == run_json("show", path)["total"]
    assert "no times" in run("top", rewritten, "--time", "..1s", status=1).stderr


def test_times_that_contradict_their_sample_are_refused(stages):
    data = gzip.decompress(stages[0].read_bytes())
    # Field 100, its length, sample type 1, no wait, and an entry's tick and count; then its weight.
    weight = re.search(rb"\xa2\x06.\x01\x00[\x80-\xff]?[\x00-\x7f]\x01", data, re.DOTALL).end()
    damaged = data[:weight] + bytes([data[weight] ^ 1]) + data[weight + 1 :]
    assert "do not add up" in run("top", "--time", "..1s", stdin=damaged, status=1).stderr


def test_an_earlier_recording_opens_without_times():
    assert run_json("show", DATA / "profile-v1.pb.gz")["phases"] == []
    assert "no times" in run("top", DATA / "profile-v1.pb.gz", "--time", "..1s", status=1).stderr


def test_a_wait_counts_for_its_part_of_the_range(tmp_path):
    need_sampling("--off-cpu")
    path = tmp_path / "waits.pprof"
    record(path, "--off-cpu", built("stages.c"))
    query = "--own", path, "--focus", "^rest$"
    whole = run_json("top", *query)["total"]
    ends = range(150, int(run_json("show", path)["duration_us"]) // 1000 + 300, 150)
    parts = [run_json("top", *query, "--time", f"{end - 150}ms..{end}ms")["total"] for end in ends]
    assert sum(parts) == whole >= 195 * MS
    assert max(parts) <= 150 * MS


def test_diff_takes_each_run_as_a_capture(tmp_path):
    thrice, twice = tmp_path / "thrice.pprof", tmp_path / "twice.pprof"
    assert "3 runs" in record(thrice, "--runs", 3, built("stages.c")).stdout
    record(twice, "--runs", 2, built("stages.c"))
    runs = rows_by_name(run_json("top", thrice, "--by", "label:run"))
    assert sorted(runs) == ["1", "2", "3"]
    diff = run_json("diff", thrice, twice)
    assert (diff["noise_covers"], diff["order"]) == ("runs", "blocks")
    mean = statistics.geometric_mean(row["self"] for row in runs.values())
    assert float(diff["base"]) == pytest.approx(mean)
    assert [phase["name"] for phase in run_json("show", thrice)["phases"]][:1] == ["first"]


def test_a_failed_run_ends_the_recording_and_is_not_compared(tmp_path):
    path = tmp_path / "failed.pprof"
    script = f"{built('stages.c')}; mkdir a 2>&- || mkdir b 2>&- || exit 3"
    done = record(path, "--runs", 5, "sh", "-c", script, cwd=tmp_path, status=3)
    assert "run 3 of 5 failed" in done.stderr
    runs = rows_by_name(run_json("top", path, "--by", "label:run"))
    assert runs["3"]["count"]
    assert run_json("diff", path, path)["base_n"] == runs["1"]["count"] + runs["2"]["count"]


def test_every_run_gets_the_same_input(tmp_path):
    need_sampling()
    (tmp_path / "in").write_text("line\n")
    with (tmp_path / "in").open() as file:
        words = [HOTLAP, "record", "-q", "--runs", "3", "cat"]
        done = subprocess.run(words, stdin=file, cwd=tmp_path, capture_output=True, check=True)
    assert done.stdout == b"line\n" * 3
    piped = record(tmp_path / "piped.pprof", "--runs", 2, "cat", stdin="line\n")
    assert "line" not in piped.stdout.splitlines()
    assert "< FILE" in piped.stderr


def test_runs_need_a_command_that_ends():
    assert "--runs" in run("record", "--runs", 2, "--duration", 1, "true", status=2).stderr


def test_convert_keeps_sample_times(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    need_sampling()
    run("record", "-o", "all.pprof", built("work.c"), "split", 100)
    run("convert", "all.pprof", "-o", "copy.pprof")
    run("convert", "all.pprof", "--focus", "main", "--time", "20ms..", "-o", "cut.pprof")
    middle = fold("all.pprof", "--time", "30ms..80ms")
    assert fold("copy.pprof", "--time", "30ms..80ms") == middle
    assert fold("cut.pprof", "--time", "10ms..60ms") == fold(
        "all.pprof", "--focus", "main", "--time", "30ms..80ms"
    )
