"""Reading and writing speedscope's format."""

import json
from collections import Counter
from decimal import Decimal
from itertools import permutations

import jsonschema
import pytest
from support import DATA, ROOT, fold, run, run_json

SCHEMA = ROOT / "node_modules" / "speedscope" / "dist" / "release" / "file-format-schema.json"
FRAMES = [{"name": "main", "file": None}, {"name": "f", "file": "f.py", "line": 3}, {"name": "f"}]


def sampled(samples, weights, name="one", unit="milliseconds"):
    return {"type": "sampled", "name": name, "unit": unit, "samples": samples, "weights": weights}


def evented(*events):
    listed = [{"type": kind, "frame": frame, "at": at} for kind, frame, at in events]
    return {"events": listed, "type": "evented", "unit": "milliseconds", "startValue": 100}


def document(*profiles):
    return json.dumps({"shared": {"frames": FRAMES}, "profiles": profiles})


EVENTS = evented(
    ("O", 0, 101), ("O", 1, 102), ("C", 1, 104.5), ("C", 0, 105), ("O", 2, 109), ("C", 2, 110)
)


def test_sampled_profiles_add_up_and_stay_apart_as_threads():
    text = document(sampled([[0, 1], [0, 2], []], [1.5, 2, 4]), sampled([[0]], [1e1], "two"))
    assert fold(stdin=text) == {"main;f": Decimal("3.5"), "main": 10, "": 4}
    assert fold("--thread", "two", stdin=text) == {"main": 10}
    top = run_json("top", stdin=text)
    assert (top["metric"], top["unit"], top["samples"]) == ("milliseconds", "ms", 4)
    assert "17.5 ms in 4 samples" in run("top", stdin=text).stdout


@pytest.mark.parametrize("order", list(permutations([("C", 1, 8), ("C", 2, 8), ("O", 0, 8)])))
def test_events_of_one_time_may_come_in_any_order(order):
    events = evented(("O", 0, 0), ("O", 1, 1), ("O", 2, "2"), *order, ("C", 0, 9), ("C", 0, 10))
    assert fold(stdin=document(events)) == {"main": 2, "main;f": 1, "main;f;f": 6, "main;main": 1}


def test_dotnets_marks_are_no_functions():
    frames = [{"name": name} for name in ("Knead", "CPU_TIME", "UNMANAGED_CODE_TIME")]
    frames.append({"name": "CPU_TIME", "file": "clock.f90"})
    events = evented(("O", 0, 0), ("O", 1, 0), ("C", 1, 8), ("O", 2, 8), ("C", 2, 9), ("C", 0, 9))
    profiles = [events, sampled([[0, 1], [0, 3]], [20, 300], unit="seconds")]
    text = json.dumps({"shared": {"frames": frames}, "profiles": profiles})
    assert fold(stdin=text) == {"Knead": 9}
    assert fold("--metric", "seconds", stdin=text) == {"Knead": 20, "Knead;CPU_TIME": 300}


def test_evented_profiles_count_only_time_with_a_frame_open():
    assert fold(stdin=document(EVENTS)) == {"main": 1.5, "main;f": 2.5, "f": 1}
    assert fold("--time", "3ms..9.5ms", stdin=document(EVENTS)) == {
        "main": 0.5,
        "main;f": 1.5,
        "f": 0.5,
    }


def test_an_empty_profile_does_not_choose_the_metric():
    assert fold(stdin=document(sampled([], [], unit="bytes"), sampled([[0]], [7]))) == {"main": 7}


def test_units_are_never_added_together():
    text = document(sampled([[0]], [1]), sampled([[0]], [4096], unit="bytes"))
    assert fold(stdin=text) == {"main": 1}
    assert fold("--metric", "bytes", stdin=text) == {"main": 4096}


@pytest.mark.parametrize(
    ("profile", "fault"),
    [
        (sampled([[0, 3]], [1]), "none of the 3"),
        (sampled([[0], [1]], [1]), "2 samples and 1 weights"),
        (sampled([[0]], ["1"]), "no usable number"),
        (evented(("O", 0, 1)), "never closed"),
        (evented(("O", 0, 1), ("O", 1, 2), ("C", 0, 3)), "not the innermost"),
        (evented(("O", 0, 2), ("C", 0, 1)), "an earlier one"),
    ],
)
def test_faults_are_named(profile, fault):
    assert fault in run("top", stdin=document(profile), status=1).stderr


def test_a_cut_file_gives_its_whole_profiles():
    text = document(sampled([[0]], [1]), sampled([[1]], [2]))[:-20]
    done = run("fold", stdin=text)
    assert (done.stdout, "cut off" in done.stderr) == ("main 1\n", True)
    run("fold", "--strict", stdin=text, status=1)


def test_version_1_of_hotlaps_note_names_the_metric(tmp_path):
    noted = json.loads(document(sampled([[0]], [10], unit="none")))
    noted["hotlap"] = {"version": 1, "metric": "count", "unit": "count"}
    (tmp_path / "more.folded").write_text("main 5\n")
    assert fold("-", tmp_path / "more.folded", stdin=json.dumps(noted)) == {"main": 15}


CAPTURES = [DATA / "threads-with-spaces.txt.gz", DATA / "mmtk-binding.log.gz", "-"]
PLAIN = 'main;say "hi" <&> 0.5\nmain 2\n 1\n'


@pytest.fixture(params=CAPTURES, ids=lambda path: str(path).rsplit("/", 1)[-1])
def written(request, tmp_path):
    out = tmp_path / "out.speedscope.json"
    run("convert", request.param, "-o", out, stdin=PLAIN)
    return request.param, out


def test_what_is_written_keeps_each_function_and_thread(written):
    source, out = written
    file = json.loads(out.read_text(), parse_float=Decimal)
    own_weights = Counter()
    for profile in file["profiles"]:
        assert profile["endValue"] == sum(profile["weights"])
        for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
            own_weights.update({file["shared"]["frames"][i]["name"]: weight for i in stack[-1:]})
    top = run_json("top", source, "--top", 0, stdin=PLAIN)
    assert +own_weights == {row["name"]: row["self"] for row in top["rows"] if row["self"]}
    again = run_json("top", out)
    for key in ("metric", "unit", "total"):
        assert again[key] == top[key]
    assert again["samples"] is None
    if source == CAPTURES[0]:
        threads = run_json("top", source, "--by", "thread")["rows"]
        assert [(p["name"], p["endValue"]) for p in file["profiles"]] == [
            (row["name"], row["total"]) for row in threads
        ]


@pytest.mark.skipif(not SCHEMA.exists(), reason="speedscope is not installed; run `npm ci`")
def test_what_is_written_passes_the_published_schema(written):
    jsonschema.validate(json.loads(written[1].read_text()), json.loads(SCHEMA.read_text()))
