"""Bindings' Python handlers, run with -x."""

import json
import os
import signal
import subprocess
import time

import pytest
from mmtk_model import bag, convert, event, model, random_log
from support import DATA, HOTLAP, environment, run, run_json, unpacked

LOG = (
    "GC,B,5,1000\nWORK,B,5,2000,7,5\nown,meta,5,3000,a\ntick,i,5,3500,4\nWORK,E,5,4000,7\n"
    "GC,E,5,5000\n@type_name[7]: seven\n"
)
ON_META = "def enrich_meta_extra(proc, name, tid, ts, gc, packet, fields):\n"
ON_EVENT = "def enrich_event_extra(proc, name, ph, tid, ts, event, fields):\n"


@pytest.fixture
def handler(tmp_path):
    def write(source, name="handler.py"):
        (tmp_path / name).write_text(source)
        return tmp_path / name

    return write


def test_a_handler_gives_what_it_does_under_visualize_py(handler):
    path = handler(unpacked(DATA / "mmtk-handler.py.gz").decode())
    log = unpacked(DATA / "mmtk-binding.log.gz")
    events, notes = convert(log, "-x", handler("raise Exception", "first.py"), "--extra", path)
    assert bag(events) == bag(json.loads(unpacked(DATA / "mmtk-binding.json.gz"))["traceEvents"])
    assert notes == ""
    assert sorted(os.listdir(path.parent)) == ["first.py", "handler.py"]


NOSY = f"""
{ON_EVENT}
    others = [proc.current_gc, *(proc.current_work_packet[t] for t in range(9, 14))]
    event["args"]["sees"] = repr([len(proc.results), proc.results[-3:], others])[-300:]
    event["args"]["clock"] = [ts - proc.start_time, len(proc.type_id_name), fields]
    event["tid"] = 0

{ON_META}
    assert gc is proc.current_gc and packet is proc.current_work_packet[tid]
    held = vars(proc).setdefault("held", [])
    for old in held[-4:]:
        old["args"]["later"] = [name, len(old["args"].get("roots", [])), sorted(old["args"])]
    held += [span for span in (gc, packet) if span]
    if packet and name == "own":
        packet["args"]["was"] = packet["args"].pop("allocated_blocks", None)
        packet["args"].setdefault("roots", []).append(fields[0])
    if proc.results:
        proc.results[len(proc.results) // 2]["args"]["middle"] = ts
"""


@pytest.mark.parametrize("seed", range(4))
def test_a_handler_sees_each_event_as_it_stands_at_its_call(handler, seed):
    log = random_log(seed)
    assert bag(convert(log, "-x", handler(NOSY))[0]) == bag(model(log, NOSY))


def test_a_handler_can_change_any_key(handler):
    source = f"""
{ON_EVENT}
    event.update(name="tock", ph="X", dur=0.25, ts=9, tid="side", pid=3, cat="vm", cname="good")
    event["args"] = {{"real": 0.1, "big": 2**70, "text": "\\u00e9\\n", "none": None}}
{ON_META}
    gc.update(name="Pause", tid=2)
    proc.type_id_name[8] = "eight"
    packet["args"]["type_id"] = 8
    proc.results.append(dict(name="new", ph="i", tid=5, ts=0.5, args={{}}))
"""
    events, notes = convert(LOG, "-x", handler(source))
    args = {"real": 0.1, "big": 2**70, "text": "\u00e9\n", "none": None}
    assert notes == ""
    assert events == [
        event("Pause", "B", 2, 0),
        event("new", "i", 5, 0.5),
        event("eight", "B", 5, 1, type_id=8),
        event("eight", "E", 5, 3, type_id=7),
        event("Pause", "E", 2, 4),
        event("tock", "X", "side", 9, **args)
        | {"dur": 0.25, "pid": 3, "cat": "vm", "cname": "good"},
    ]


def test_a_handler_can_take_an_event_out_of_the_results(handler):
    log = "tick,i,5,0\ntock,i,5,1000\nown,meta,5,2000\n"
    events, _ = convert(log, "-x", handler(ON_META + " del proc.results[0]"))
    assert events == [event("tock", "i", 5, 1)]


def test_every_command_takes_a_handler_and_its_prints_go_to_standard_error(handler):
    source = f"""
import atexit, os
atexit.register(print, "at exit")
{ON_META}
    os.write(1, b"raw\\n")
    packet["args"]["letter"] = fields[0]
"""
    path = handler(source)
    done = run("top", "--by", "letter", "--json", "-x", path, stdin=LOG)
    assert {row["name"]: row["self"] for row in json.loads(done.stdout)["rows"]}["a"] == 2
    assert done.stderr == "raw\nat exit\n"
    assert run_json("show", "-x", path, stdin=LOG)["gc"]["packet_us"] == 2
    assert "defines neither" in run("top", "-x", handler("x = 1"), stdin=LOG).stderr
    assert "handler was not run" in run("top", "-x", path, stdin="a;b 1\n").stderr


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (ON_META + " int(fields[0])", ["ValueError", "line 2", "int(fields[0])", "line 3 of the"]),
        ("def f(:", ["invalid syntax", "line 1"]),
        ("import no_such_module", ["ModuleNotFoundError"]),
        (ON_META + " raise SystemExit(0)", ["SystemExit"]),
        (ON_META + " import os; os._exit(0)", ["before the end"]),
        (ON_META + " import os; os.kill(os.getpid(), 9)", ["signal 9"]),
        (ON_META + " gc['args']['x'] = {1}", ["not JSON serializable"]),
        (ON_META + " gc['args']['x'] = gc", ["RecursionError"]),
        (ON_META + " gc['ts'] = float('nan')", ["unusable"]),
        (ON_META + " proc.current_gc = None", ["not assign"]),
    ],
)
def test_a_failing_handler_fails_the_run_and_leaves_nothing(handler, tmp_path, source, words):
    flags = ["-x", handler(source), "-o", tmp_path / "out.json"]
    message = run("convert", *flags, stdin=LOG, status=1, env={"TMPDIR": tmp_path}).stderr
    assert all(word in message for word in ["handler.py", *words]), message
    assert os.listdir(tmp_path) == ["handler.py"]


def test_python_is_needed_only_for_a_handler(handler, tmp_path):
    bare = {"PATH": tmp_path}
    assert len(convert(LOG, env=bare)[0]) == 5
    assert "no python3" in run("top", "-x", handler(""), stdin=LOG, status=1, env=bare).stderr
    assert "cannot read" in run("top", "-x", tmp_path / "absent.py", stdin=LOG, status=1).stderr


def test_the_output_never_replaces_the_handler(handler):
    path = handler(ON_META + " pass")
    run("top", "-x", path, "-o", path, stdin=LOG, status=1)
    assert path.read_text() == ON_META + " pass"


def test_the_child_ends_with_hotlap(handler, tmp_path):
    path = handler("import os, time\nprint(os.getpid(), flush=True)\ntime.sleep(60)")
    command = [HOTLAP, "top", "-x", path, handler(LOG, "run.log")]
    env = environment({"TMPDIR": tmp_path})
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=env) as hotlap:
        assert int(hotlap.stderr.readline())
        start = time.monotonic()
        hotlap.send_signal(signal.SIGTERM)
        hotlap.stderr.read()  # The child holds this pipe for as long as it lives.
    assert time.monotonic() - start < 30
    assert sorted(os.listdir(tmp_path)) == ["handler.py", "run.log"]
