"""What must hold for any input: weights are conserved, and results do not depend on how the work
was divided."""

import random

import perf_text
import pytest
from support import fold, parse_folded, run, run_json

pytestmark = pytest.mark.threaded

TUNINGS = [
    (2, {"HOTLAP_BLOCK_SIZE": 1}),
    (3, {"HOTLAP_BLOCK_SIZE": 777, "HOTLAP_SIMD": "portable"}),
    (8, {"HOTLAP_BLOCK_SIZE": 4096}),
    (1, {"HOTLAP_SIMD": "portable"}),
]


def damaged(text, seed):
    """Loses, doubles, cuts and garbles a few lines, past those that show the format."""
    rng = random.Random(seed)
    lines = text.encode().splitlines(keepends=True)
    for _ in range(20):
        at = rng.randrange(len(lines) // 4, len(lines))
        line = lines[at]
        cut = rng.randrange(len(line) + 1)
        lines[at] = rng.choice([b"", line * 2, line[:cut], line[cut:], rng.randbytes(9) + line])
    return b"".join(lines)


def make_input(kind, seed):
    samples = perf_text.make_samples(seed)
    if kind == "folded":
        return "".join(f"{';'.join(s.stack)} {s.period / 8}\n" for s in samples)
    fields = ("comm", "tid", "srcline") if "minimal" in kind else perf_text.ALL_FIELDS
    return perf_text.render(samples, fields, with_chains="one-line" not in kind)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["chains", "one-line", "minimal", "minimal one-line", "folded"])
def test_output_ignores_threads_blocks_and_instruction_set(kind, seed):
    text = damaged(make_input(kind, seed), seed)
    for command in (["fold", "--tid"], ["flame"], ["show", "--json"]):
        expected = run(*command, "-j", 1, stdin=text)
        for threads, env in TUNINGS:
            done = run(*command, "-j", threads, stdin=text, env=env)
            assert (done.stdout, done.stderr) == (expected.stdout, expected.stderr)


@pytest.mark.parametrize("seed", range(4))
def test_weights_are_conserved(seed):
    samples = perf_text.make_samples(seed)
    text = perf_text.render(samples)
    total = sum(sample.period for sample in samples)
    env = {"HOTLAP_BLOCK_SIZE": 2000}
    for flags in ([], ["--collapse-recursion"], ["--hide", "step|main"], ["--names", "short"]):
        assert sum(fold(*flags, stdin=text, env=env).values()) == total
    for by in ("function", "module", "thread"):
        rows = run_json("top", "--top", 0, "--by", by, stdin=text, env=env)["rows"]
        assert sum(row["self"] for row in rows) == total
    halves = [fold(flag, "step[0-4]", stdin=text, env=env) for flag in ("--focus", "--ignore")]
    folded = run("fold", stdin=text, env=env).stdout
    assert halves[0] + halves[1] == parse_folded(folded)
    assert run("fold", stdin=folded, env=env).stdout == folded
