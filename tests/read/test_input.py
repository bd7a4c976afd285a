"""Files as people really save them, and files that cannot be used."""

import gzip
import re
import subprocess

import perf_text
import pytest
from support import fold, run, run_json


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


SAMPLES = perf_text.make_samples(5, 2000)
TEXTS = {
    "perf": perf_text.render(SAMPLES),
    "one-line": perf_text.render(SAMPLES, with_chains=False),
    "folded": "".join(f"{';'.join(s.stack)};😀 {s.period}\n" for s in SAMPLES),
}
SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "blank lines": lambda text: f"\n \n{text}\n\n".encode(),
    "trailing blanks": lambda text: text.replace("\n", " \t\n").encode(),
    "tabs expanded": lambda text: text.expandtabs().encode(),
    "long header": lambda text: ("# note 12\n" * 30000 + text).encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip members": lambda text: (
        b"".join(gzip.compress(t.encode()) for t in (text[:999], "", text[999:])) + bytes(9)
    ),
    "zstd frames": lambda text: zstd(text[:999].encode()) + zstd(text[999:].encode()),
    "utf-16 in gzip": lambda text: gzip.compress(text.encode("utf-16")),
}


@pytest.mark.threaded
@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("kind", TEXTS)
def test_the_saving_does_not_matter(kind, saving, tmp_path):
    path = tmp_path / "capture"
    path.write_bytes(SAVINGS[saving](TEXTS[kind]))
    expected = fold(stdin=TEXTS[kind])
    assert fold(path, "--strict", env={"LC_ALL": "de_DE.UTF-8"}) == expected
    assert (
        fold("-", "--strict", stdin=path.read_bytes(), env={"HOTLAP_BLOCK_SIZE": 5001}) == expected
    )


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32", "utf-32-be"])
@pytest.mark.parametrize(
    "command", ["fold", "fold --from folded", "frames", "history", "bench -o out --suite"]
)
def test_other_text_with_nul_bytes_is_refused_with_that_cause(command, encoding, tmp_path):
    (tmp_path / "wide").write_bytes("\r\nmain;work 3\r\n".encode(encoding))
    assert "NUL bytes" in run(*command.split(), "wide", status=1, cwd=tmp_path).stderr


@pytest.mark.parametrize(
    ("head", "record", "word"),
    [
        ("", "main;work N\n", "work"),
        ("", "app 7 N.000000: 9 cycles:\n\t1 work (/app)\n\t2 main (/app)\n\n", "work"),
        ("", "BenchmarkWork 9 N ns/op\n", "Work"),
        ("", '{"wl": "work", "variant": "a", "label": "N", "ok": true, "cpu": 1}\n', "work"),
        ("Application,ProcessID,MsBetweenPresents\n", "work.exe,7,N\n", "work"),
    ],
)
def test_a_hole_that_joins_two_records_is_damage(head, record, word):
    text = head + "".join(record.replace("N", str(n)) for n in range(1, 40))
    start = text.index(word, len(text) // 2) + 2
    end = text.index(word, start + 3 * len(record)) + 2
    said = run("show", "-", stdin=text[:start] + "\0" * (end - start) + text[end:]).stderr
    assert "warning" in said and "\\x00" in said


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a;é 3\n".encode("utf-16-le"), {"a;é": 3}),
        ("a;\ud800b 3\n".encode("utf-16", "surrogatepass"), {"a;b": 3}),
    ],
)
def test_the_cure_for_a_refused_encoding_works(content, expected):
    cure = re.search("`(iconv .*)`", run("fold", stdin=content, status=1).stderr)[1]
    converted = subprocess.run(cure.split(), input=content, capture_output=True).stdout
    assert fold(stdin=converted) == expected


@pytest.mark.parametrize("missing", [1, 2, 3])
def test_utf16_that_is_cut_inside_a_character_gives_its_whole_lines(missing):
    done = run("fold", stdin="a;b 3\na;😀".encode("utf-16")[:-missing])
    assert done.stdout == "a;b 3\n" and "middle of a character" in done.stderr


@pytest.mark.parametrize("pack", [gzip.compress, zstd])
def test_a_cut_archive_gives_its_whole_lines(pack):
    packed = pack("".join(f"main;f{n} 1000\n" for n in range(100_000)).encode())
    cut = packed[: len(packed) * 3 // 4]
    assert set(fold(stdin=cut).values()) == {1000}
    assert "cut off" in run("fold", stdin=cut).stderr
    assert "cut off" in run("fold", "--strict", stdin=cut, status=1).stderr


@pytest.mark.parametrize("pack", [gzip.compress, zstd])
def test_a_failed_checksum_is_an_error(pack):
    packed = bytearray(pack(TEXTS["folded"].encode()))
    packed[-6 if pack is gzip.compress else -1] ^= 1
    assert "corrupt" in run("fold", stdin=bytes(packed), status=1).stderr


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (b"# only\n#\n\n", "empty"),
        (b"\nDear reader,\nthis is page 2\nof a letter.\nYours\n", 'line 2: "Dear reader,"'),
        (bytes(range(256)) * 9, "no format"),
        (b"PERFILE2h\0\0\0", "header is cut off"),
        (gzip.compress(b"a 1\n")[:11], "cut off"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_nothing_usable_names_the_file_and_the_cause(content, words, tmp_path):
    path = tmp_path / "bad.txt"
    path.write_bytes(content)
    done = run("show", path, status=1)
    assert done.stdout == ""
    assert f"{path}: " in done.stderr and words in done.stderr


def test_missing_files_and_folders(tmp_path):
    assert "No such file" in run("top", tmp_path / "absent", status=1).stderr
    assert "folder" in run("top", tmp_path, status=1).stderr


def test_from_overrides_detection():
    assert run_json("top", "--from", "folded", stdin="")["total"] == 0
    assert fold("--from", "folded", stdin="x\ny\nz\nf 2\n") == {"f": 2}
    assert "line 1" in run("fold", "--from", "perf-script", stdin="a;b 1\n", status=1).stderr


@pytest.mark.parametrize("before", [b"", b"a;b 1\n"])
def test_an_endless_line_is_refused(before):
    bomb = gzip.compress(before, 1) + gzip.compress(b"x" * (1 << 24), 1) * 200
    assert "64 MiB" in run("fold", stdin=bomb, status=1).stderr


def test_a_long_line_is_read():
    assert fold(stdin="x" * (60 << 20) + " 1\nb 2\n")["b"] == 2
