"""The readers that stream JSON give the same result wherever their window ends, and whatever the
order of the keys."""

import json

import pytest
from samples import sample_of
from support import fold, run, run_json

WINDOW = 256 << 10


def result_of(data):
    return run("show", "--json", "--strict", stdin=data, binary=True).stdout


def document_of(name):
    text = sample_of(name).decode()
    if name != "otlp":
        return json.loads(text)
    resources = [one for line in text.splitlines() for one in json.loads(line)["resourceSpans"]]
    return {"resourceSpans": resources}


FORMATS = ["gecko", "heapprofile", "otlp", "capframex", "pyperf", "benchmarkdotnet"]


@pytest.mark.parametrize("name", FORMATS)
def test_the_window_may_end_anywhere(name):
    data = json.dumps(document_of(name)).encode()
    expected = result_of(data)
    for place in (*range(2, 40, 7), *range(41, len(data), len(data) // 12 + 1)):
        assert result_of(b"{" + b" " * (WINDOW - place) + data[1:]) == expected


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("reverse", [False, True])
def test_keys_may_come_in_any_order(name, reverse):
    text = json.dumps(document_of(name))
    moved = json.loads(text, object_pairs_hook=lambda pairs: dict(sorted(pairs, reverse=reverse)))
    assert json.loads(result_of(json.dumps(moved).encode())) == json.loads(result_of(text.encode()))


def test_gecko_samples_that_wait_on_disk():
    count = 200_000
    profile = document_of("gecko")
    profile["processes"] = []
    profile["threads"][0] |= {
        "samples": {
            "schema": {"stack": 0, "time": 1},
            "data": [[i % 4 // 3, i] for i in range(count)],
        },
        "stackTable": {"schema": {"prefix": 0, "frame": 1}, "data": [[None, 0], [0, 1]]},
        "frameTable": {"schema": {"location": 0}, "data": [[0], [1]]},
        "stringTable": ["knead", "bake"],
    }
    assert fold(stdin=json.dumps(profile)) == {"knead": count * 3 // 4, "knead;bake": count // 4}


def test_unreal_rows_that_wait_on_disk_for_the_last_header():
    header = "EVENTS,FrameTime,Other"
    rows = "".join(f",10,{'0' * 5000},{i % 2 * 4 + 2}\n" for i in range(2000))
    text = f"{header}\n{rows}{header},GPUTime\n[HasHeaderRowAtEnd],1\n"
    result = run_json("frames", "--strict", stdin=text)
    assert (result["summary"]["frames"], result["groups"][0]["us"]) == (2000, 4000)


def test_a_fault_of_syntax_is_not_passed_over():
    data = json.dumps(document_of("gecko")).replace('"data": [[', '"data": [[0] [')
    assert "this is not JSON" in run("top", stdin=data, status=1).stderr
    head, _, tail = json.dumps(document_of("pyperf")).rpartition("}, {")
    assert "not usable" in run("show", stdin=head + "} {" + tail).stderr
