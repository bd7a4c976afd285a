"""Running hotlap as a user would, and finding test files."""

import base64
import gzip
import json
import os
import pty
import re
import subprocess
import zlib
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
HOTLAP = Path(os.environ.get("HOTLAP", ROOT / "build" / "hotlap")).resolve()
DATA = ROOT / "tests" / "data"
EXAMPLES = ROOT / "examples"
CORPUS = Path(os.environ["HOTLAP_CORPUS"]) if os.environ.get("HOTLAP_CORPUS") else None
SEEDS = os.environ.get("HOTLAP_KEEP_INPUTS") and Path(os.environ["HOTLAP_KEEP_INPUTS"]).resolve()

needs_corpus = pytest.mark.skipif(CORPUS is None, reason="HOTLAP_CORPUS is not set")

# A sanitizer's default exit status is 1, which hotlap's own failures use.
SANITIZERS = {f"{name}_OPTIONS": "exitcode=99" for name in ("ASAN", "UBSAN", "TSAN")}
# LeakSanitizer can crash on the thread-local storage of a library that was loaded late.
SANITIZERS["ASAN_OPTIONS"] += ":intercept_tls_get_addr=0"


def environment(extra=None):
    return {
        **os.environ,
        **SANITIZERS,
        "DEBUGINFOD_URLS": "",
        **{k: str(v) for k, v in (extra or {}).items()},
    }


def keep_inputs(folder, words, stdin):
    """Saves a few of each test's small inputs, as seeds for the fuzzer."""
    folder.mkdir(parents=True, exist_ok=True)
    test = zlib.crc32(os.environ.get("PYTEST_CURRENT_TEST", "").encode())
    files = [word for word in words if isinstance(word, Path) and word.is_file()]
    for data in (stdin, *(file.read_bytes() for file in files if file.stat().st_size < 60_000)):
        if data and len(data) < 60_000:
            (folder / f"{test}-{zlib.crc32(data) % 4}").write_bytes(data)


def run(*words, stdin=b"", status=0, env=None, binary=False, **options):
    """Runs hotlap and checks its exit status. The output must be UTF-8, unless it is `binary`."""
    stdin = stdin.encode() if isinstance(stdin, str) else stdin
    if SEEDS:
        keep_inputs(SEEDS, words, stdin)
    done = subprocess.run(
        [HOTLAP, *map(str, words)],
        input=stdin,
        capture_output=True,
        env=environment(env),
        timeout=120,
        **options,
    )
    done.stdout = done.stdout if binary else done.stdout.decode()
    done.stderr = done.stderr.decode()
    allowed = status if isinstance(status, tuple) else (status,)
    assert done.returncode in allowed, done.stderr
    return done


def run_json(*words, **options):
    return json.loads(run(*words, "--json", **options).stdout, parse_float=Decimal)


def parse_folded(text):
    stacks = Counter()
    for line in text.split("\n")[:-1]:
        stack, weight = line.rsplit(" ", 1)
        assert stack not in stacks
        stacks[stack] = Decimal(weight)
    return stacks


def fold(*words, **options):
    return parse_folded(run("fold", *words, **options).stdout)


def rows_by_name(document):
    return {row["name"]: row for row in document["rows"]}


def unpacked(path):
    data = Path(path).read_bytes()
    if data.startswith(b"\x28\xb5\x2f\xfd"):
        return subprocess.run(["zstd", "-dc"], input=data, capture_output=True, check=True).stdout
    return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data


def all_bytes(path):
    """All that a file gives away: its bytes unpacked, with those of a page's blocks."""
    data = unpacked(path)
    blocks = re.findall(rb'<script type="application/gzip"[^>]*>([^<]*)', data)
    return b"\n".join([data, *(gzip.decompress(base64.b64decode(block)) for block in blocks)])


def corpus_table(name):
    """The rows of a tab-separated file in the corpus, less comments; none without the corpus."""
    if CORPUS is None:
        return []
    lines = (CORPUS / name).read_text().splitlines()
    return [line.split("\t") for line in lines if not line.startswith("#")]


def corpus_cases(rows):
    """Parameters that show up as one skipped test when there is no corpus."""
    if CORPUS is None:
        return [pytest.param(None, marks=needs_corpus)]
    assert rows
    return [pytest.param(row, id=" ".join(row[:2])) for row in rows]


def on_terminal(words, feed, env=None):
    """What hotlap prints when both of its outputs are a terminal."""
    screen, line = pty.openpty()
    env = environment({"TERM": "xterm", "NO_COLOR": "", **(env or {})})
    with subprocess.Popen(
        [HOTLAP, *words], stdin=subprocess.PIPE, stdout=line, stderr=line, env=env
    ) as process:
        os.close(line)
        feed(process.stdin)
    printed = b""
    try:
        while chunk := os.read(screen, 65536):
            printed += chunk
    except OSError:
        pass  # Linux reports the end of a terminal's output as an error.
    os.close(screen)
    return printed.decode()
