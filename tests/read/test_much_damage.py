"""Binary and JSON formats are refused too when much of a file cannot be read."""

import json

import pytest
from perf_files import Recording, record
from perfetto_traces import BEGIN, build, event, span
from samples import TRACK
from support import run, run_json


def perf_data(sound, junk):
    recording = Recording()
    for i in range(sound):
        recording.sample(1000 + i, 7, [0x1000])
    recording.records.append(junk)
    return recording.as_file()


def perfetto(sound, junk):
    packets = [one for i in range(sound // 2) for one in span(1, "bake", 9 * i, 9 * i + 8)]
    return build(TRACK, *packets) + junk


def speedscope(sound, damaged):
    profile = {"type": "sampled", "name": "t", "unit": "none", "samples": [[0]] * (sound + damaged)}
    profile["weights"] = [1] * sound + [-1] * damaged
    return json.dumps({"shared": {"frames": [{"name": "bake"}]}, "profiles": [profile]})


def cpuprofile(sound, damaged):
    nodes = [
        {"id": 1, "callFrame": {"functionName": "(root)"}, "children": [2]},
        {"id": 2, "callFrame": {"functionName": "bake"}},
    ]
    samples = [2] * sound + [99] * damaged
    times = {"startTime": 0, "endTime": 9999, "timeDeltas": [1] * len(samples)}
    return json.dumps({"nodes": nodes, "samples": samples, **times})


def firefox(sound, damaged):
    thread = {
        "stringArray": ["bake"],
        "funcTable": {"name": [0]},
        "frameTable": {"func": [0]},
        "stackTable": {"frame": [0], "prefix": [None]},
        "samples": {"stack": [0] * sound + [99] * damaged},
    }
    return json.dumps({"meta": {"preprocessedProfileVersion": 50}, "threads": [thread]})


def mmtk(sound, damaged):
    records = "".join(f"GC,{'BE'[i % 2]},7,{1000 + i}\n" for i in range(sound))
    return "====MMTK:CUT_HERE====\n" + records + "GC,B,7\n" * damaged


MAKERS = {
    "perf-data": lambda sound, damaged: perf_data(sound, record(9) * damaged),
    "perfetto": lambda sound, damaged: perfetto(sound, b"\n\x01\xff" * damaged),
    "speedscope": speedscope,
    "cpuprofile": cpuprofile,
    "firefox": firefox,
    "mmtk": mmtk,
}


@pytest.mark.parametrize("name", MAKERS)
def test_most_records_are_damaged(name):
    assert "warning" in run("show", stdin=MAKERS[name](100, 20)).stderr
    data = MAKERS[name](100, 150)
    assert f"do not parse as {name}" in run("show", stdin=data, status=1).stderr
    assert "warning" in run("show", "--from", name, stdin=data).stderr


@pytest.mark.parametrize(("name", "make"), [("perf-data", perf_data), ("perfetto", perfetto)])
def test_damage_hides_most_of_the_file(name, make):
    assert "warning" in run("show", stdin=make(1000, bytes(2000))).stderr
    data = make(1000, bytes(200_000))
    said = run("show", stdin=data, status=1).stderr
    assert f"the {200_000 / len(data):.0%} of it" in said and f"`--from {name}`" in said
    assert run_json("show", "--from", name, stdin=data)["total"] > 0


def test_events_that_a_ring_buffer_stranded_are_no_reason_to_refuse():
    needy = [event(i, f"{BEGIN} track_uuid: 1 name_iid: 5", "sequence_flags: 2") for i in range(99)]
    done = run("show", stdin=build(*needy, sequence=2) + perfetto(10, b""))
    assert "lacks: 99" in done.stderr
