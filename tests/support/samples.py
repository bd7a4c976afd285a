"""The captures that the tests have, and one of each format for the tests that cover all formats."""

import json
import subprocess
from functools import cache

import encoder_logs
import perfetto_traces
from support import DATA, EXAMPLES, HOTLAP, environment, unpacked

NOT_CAPTURES = {".md", ".py", ".lua", ".ini", ".js", ".tsv"}

EVENTS = [{"ph": "X", "name": "bake", "pid": 1, "tid": 1, "ts": 9 * i, "dur": 8} for i in range(9)]
TRACK = "track_descriptor { uuid: 1 thread { pid: 1 tid: 1 } }"
PACKETS = [one for i in range(9) for one in perfetto_traces.span(1, "bake", 9 * i, 9 * i + 8)]

# Every format but nsys-rep, which only `nsys` can open. A test holds this to hotlap's own list.
SAMPLES = {
    "benchmarkdotnet": DATA / "formats/benchmarkdotnet.json",
    "bpftrace": DATA / "formats/bpftrace.txt",
    "capframex": DATA / "formats/capframex.json",
    "catch2": DATA / "formats/catch2.xml",
    "callgrind": DATA / "formats/callgrind.out",
    "cpuprofile": DATA / "formats/node.cpuprofile",
    "criterion": DATA / "formats/criterion.txt",
    "dtrace": DATA / "formats/dtrace.txt",
    "firefox": DATA / "samply.json.gz",
    "folded": DATA / "formats/folded.txt",
    "frame-times": DATA / "formats/presentmon.csv",
    "ftrace": DATA / "formats/atrace.txt",
    "gecko": DATA / "formats/gecko.json.gz",
    "go-bench": DATA / "formats/go.txt",
    "google-benchmark": DATA / "formats/gbench.json",
    "gpu-log": encoder_logs.log_of_times([900, 910, 905]).encode(),
    "heapprofile": DATA / "formats/node.heapprofile",
    "hotlap-bench": DATA / "bench-v1.json.gz",
    "hotlap-sqlite": DATA / "export-v1-profile.sqlite.gz",
    "hyperfine": DATA / "formats/hyperfine.json",
    "jfr": DATA / "formats/async-profiler.jfr.gz",
    "jmh": DATA / "formats/jmh.json",
    "launches": DATA / "launches-v1.jsonl.gz",
    "libtest": DATA / "formats/libtest.txt",
    "macos-sample": DATA / "formats/macos-sample.txt",
    "mmtk": DATA / "mmtk-concurrent.log.gz",
    "ninja-log": DATA / "formats/ninja_log",
    "nsys-sqlite": EXAMPLES / "nsight-samples.sqlite",
    "otlp": DATA / "formats/otlp.jsonl",
    "perf-data": DATA / "handmade.perf.data",
    "perf-script": DATA / "fields-all-header.txt.gz",
    "perfetto": perfetto_traces.build(TRACK, *PACKETS),
    "pprof": DATA / "profile-v1.pb.gz",
    "pstats": DATA / "formats/cprofile.pstats",
    "pyperf": DATA / "formats/pyperf.json",
    "pytest-benchmark": DATA / "formats/pytest.json",
    "speedscope": DATA / "formats/speedscope.json",
    "trace-event": json.dumps({"traceEvents": EVENTS}, indent=1).encode(),
    "xctrace": DATA / "formats/xctrace.xml",
}


def files_in(*folders):
    found = (path for folder in folders if folder for path in sorted(folder.rglob("*")))
    return [path for path in found if path.is_file() and path.suffix not in NOT_CAPTURES]


def shown(data, *flags):
    """The exit status, the JSON and the messages of `show`."""
    command = [HOTLAP, "show", "--json", "-", *flags]
    done = subprocess.run(command, input=data, capture_output=True, env=environment(), timeout=60)
    assert done.returncode in (0, 1), done.stderr
    return done.returncode, json.loads(done.stdout or "null"), done.stderr.decode()


def sample_of(name):
    return SAMPLES[name] if isinstance(SAMPLES[name], bytes) else unpacked(SAMPLES[name])


@cache
def one_of_each_format():
    """By format, its sample, and the JSON and messages of `show`. A broken reader fails here."""
    chosen = {}
    for name in SAMPLES:
        status, result, messages = shown(sample_of(name))
        assert status == 0 and result["format"] == name, (name, messages)
        chosen[name] = (sample_of(name), result, messages)
    return chosen
