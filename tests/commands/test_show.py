"""show's one screen, and what it says about a capture's faults."""

import pytest
from support import DATA, EXAMPLES, run, run_json


def test_the_answer_fits_one_screen():
    lines = run(DATA / "threads-with-spaces.txt.gz").stdout.splitlines()
    assert "1.05 s of cpu-clock in 526 samples" in lines[0]
    assert lines[lines.index("Hottest functions") + 2].split()[:3] == ["669.3", "ms", "63.5%"]
    assert any(line.endswith("io 2 [rd]: a/b") for line in lines)
    assert len(lines) <= 40
    assert all(len(line) <= 100 for line in lines if not line.startswith("  hotlap"))


def test_json():
    shown = run_json("show", EXAMPLES / "nsight-samples.sqlite")
    assert (shown["format"], shown["kind"]) == ("nsys-sqlite", "profile")
    assert (shown["total"], shown["samples"]) == (888, 888)
    assert [step["name"] for step in shown["hottest_path"]][-3:] == ["main", "heavy_caller", "spin"]
    assert sum(thread["self"] for thread in shown["threads"]) == 888
    (broken,) = shown["warnings"]
    assert broken["kind"] == "broken_stacks"
    assert float(broken["share"]) == pytest.approx(887 / 888)


def samples(count, *frames):
    chain = "".join(f"\t400 {frame}\n" for frame in frames)
    return f"app 1 1.000000: 1 cycles:\n{chain}\n" * count


SOUND = samples(900, "work (/app)", "main (/app)")


@pytest.mark.parametrize(
    ("text", "kind", "words"),
    [
        (
            SOUND + samples(100, "[unknown] (/lib/libz.so)", "main (/app)"),
            "unknown_symbols",
            "libz",
        ),
        (
            SOUND + samples(100, "[unknown] ([kernel.kallsyms])", "main (/app)"),
            "unknown_symbols",
            "kptr",
        ),
        (
            SOUND + samples(100, "work (/app)", "[unknown] ([unknown])"),
            "broken_stacks",
            "frame-pointer",
        ),
        (SOUND + samples(100, *["fib (/app)"] * 127), "truncated_stacks", "max_stack"),
        (samples(1000, "work (/app)"), "no_stacks", "perf record -g"),
        (samples(100, "work (/app)", "main (/app)"), "few_samples", "10 points"),
        (SOUND + "app 1 2.000000: PERF_RECORD_LOST lost 5\n", "lost_events", "5 events"),
        (SOUND + "stray\n", "damaged_input", "1 place"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_each_fault_comes_with_its_cure(text, kind, words):
    (found,) = run_json("show", stdin=text)["warnings"]
    assert found["kind"] == kind
    assert words in found["problem"] + found["cure"]
    assert found["share"] is None or float(found["share"]) in (0.1, 1)


def test_a_sound_profile_gets_no_warning():
    assert run_json("show", "--hide", "main", stdin=SOUND)["warnings"] == []
