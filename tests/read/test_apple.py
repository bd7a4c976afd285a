"""The XML of `xctrace export`, and the report of macOS's `sample`."""

import pytest
from samples import sample_of
from support import CORPUS, corpus_cases, fold, run, run_json

XCTRACE = sample_of("xctrace").decode()
SAMPLE = sample_of("macos-sample").decode()
KNEAD = "knead<int>(Dough&)"


def stacks(text, *flags):
    return fold("--names", "full", *flags, stdin=text)


def threads(text):
    return {one["name"]: one["total"] for one in run_json("show", stdin=text)["threads"]}


@pytest.mark.parametrize(
    "row",
    corpus_cases(
        [
            ("xctrace.xml.gz", "rust_test2::bar", 3548, 9581),
            ("macos-sample.txt", "__open", 1280, 2475),
        ]
    ),
)
def test_public_files_agree_with_inferno(row):
    top = run_json("top", "--strict", CORPUS / "more" / row[0])
    assert (top["rows"][0]["name"], top["rows"][0]["self"], top["total"]) == row[1:]


def test_xctrace_follows_references_to_earlier_values():
    expected = {f"main;{KNEAD}": 2, f"main;{KNEAD};{KNEAD}": 1, "main;[libheat.dylib]": 2}
    assert stacks(XCTRACE, "--strict") == expected
    assert threads(XCTRACE) == {"Main Thread": 3, "night shift": 2}
    assert run_json("top", "--metric", "time", stdin=XCTRACE)["total"] == 5_000_000
    assert sum(stacks(XCTRACE, "--time", "11ms..13ms").values()) == 3
    assert "oven.cc:4 " in run("top", "--by", "line", stdin=XCTRACE).stdout


def test_xctrace_weighs_samples_that_differ():
    text = XCTRACE.replace('<weight ref="6"/>', '<weight id="99">4000000</weight>', 1)
    top = run_json("top", stdin=text.replace("weight", "cycle-weight"))
    assert (top["metric"], top["total"]) == ("cycles", 8_000_000)


def test_an_old_xcode_names_only_the_innermost_frame():
    old = '<backtrace id="50" fmt="read ← (8 other frames)"><text-addresses>1 2</text-addresses>'
    text = XCTRACE.replace('<backtrace ref="7"/>', old + "</backtrace>")
    assert stacks(text)["read"] == 1
    assert "names no callers" in run("top", stdin=text).stderr


@pytest.mark.parametrize(
    ("text", "total", "said"),
    [
        (XCTRACE.replace('<backtrace ref="7"/>', '<backtrace ref="70"/>'), 4, "1, at line 5"),
        (XCTRACE[:-60], 4, "cut off"),
        (XCTRACE.replace('<row><sample-time id="20"', "<row><<"), 3, "line 7: not well-formed"),
    ],
    ids=["reference", "cut", "syntax"],
)
def test_damaged_xml_gives_its_sound_rows(text, total, said):
    assert sum(stacks(text).values()) == total
    assert said in run("top", "--strict", stdin=text, status=1).stderr


def test_malformed_xml_that_hides_most_rows_is_refused():
    row = XCTRACE.splitlines()[4]
    text = XCTRACE.replace(row, "<<" + row * 200)
    assert "line 5: not well-formed" in run("top", stdin=text, status=1).stderr
    assert sum(stacks(text, "--from", "xctrace").values()) == 1


@pytest.mark.parametrize(
    "text", [XCTRACE.replace("time-profile", "syscall"), '<?xml version="1.0"?>\n<trace-toc>\n']
)
def test_another_export_gets_the_command_for_a_profile(text):
    assert '[@schema="time-profile"]' in run("top", stdin=text, status=1).stderr


def test_sample_counts_what_callees_leave_as_a_functions_own():
    printed_first = "Sampling process 812 for 1 second with 1 millisecond of run time\n"
    assert stacks(printed_first + SAMPLE, "--strict") == {
        "start;main": 5,
        "start;main;oven::knead(int)": 67,
        "start;main;bake": 5,
        "start;main;bake;[libheat.dylib]": 20,
        "start;main;[unknown]": 3,
        "thread_start;-[Timer wait:]": 100,
    }
    assert threads(SAMPLE) == {"com.apple.main-thread": 100, "night shift": 100}
    assert run_json("top", stdin=SAMPLE)["rows"][0]["module"] == "Oven Kit (arm64)"
    assert "oven.cc:4 " in run("top", "--by", "line", stdin=SAMPLE).stdout
    assert run_json("top", "--strict", stdin=SAMPLE * 2)["total"] == 400


def test_a_lost_lines_samples_do_not_become_its_callers():
    garbled = SAMPLE.replace("! 60 oven", "! 6O oven")
    assert "1, at line 12" in run("top", stdin=garbled).stderr
    assert "start;main" not in stacks(garbled)
    cut = SAMPLE[: SAMPLE.index("libheat")]
    assert "cut off" in run("top", stdin=cut).stderr
    assert stacks(cut) == {"start;main;oven::knead(int)": 60}
