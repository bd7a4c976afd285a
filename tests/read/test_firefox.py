"""The Firefox Profiler's processed format, in its several layouts."""

import json
import re
import resource
import shutil
import subprocess
import sys

import pytest
from support import DATA, fold, run, run_json

STRINGS = ["main", "work", "mix", "0x1a2b", "app", "/src/a.c"]
LIBRARY = {"name": "app", "path": "/nowhere/app", "breakpadId": "2EE499750BEE00BF0E0C2DB87D8EDAF30"}
STACKS = {"main;work;mix": 4, "main;[app]": 1, "main": 2, "": 1}


def tables():
    return {
        "stringArray": STRINGS,
        "stackTable": {"frame": [0, 1, 2, 3], "prefix": [None, 0, 1, 0]},
        "frameTable": {
            "func": [0, 1, 2, 3],
            "address": [16, 32, 32, 0x1A2B],
            "line": [None, 11, 5, None],
            "inlineDepth": [0, 0, 1, 0],
        },
        "funcTable": {
            "name": [0, 1, 2, 3],
            "resource": [-1, 0, 0, 0],
            "fileName": [None, 5, 5, None],
        },
        "resourceTable": {"lib": [0], "name": [4]},
    }


def profile(version=49):
    samples = {"stack": [2, 3, 0, None, 2], "weight": [1, 1, 2, 1, 3], "weightType": "samples"}
    samples["threadCPUDelta"] = [None, 900, 0, 0, 2500]
    samples |= {"time": [5, 6, 7, 9, 10.5]} if version < 50 else {"timeDeltas": [5, 1, 1, 2, 1.5]}
    own, shared = tables(), {}
    if version >= 58:
        shared["stringArray"] = own.pop("stringArray")
        shared["sources"] = {"filename": [5]}
        own["funcTable"] |= {"fileName": None, "source": [None, 0, 0, None]}
    if version >= 70:
        own["stackTable"] = {"frame": [0, 1, 2, 3], "prefixOffset": [0, 1, 1, 3]}
        own["frameTable"]["lib"] = [-1, 0, 0, 0]
        del own["resourceTable"]["lib"]
        own, shared = {}, shared | own
    if version >= 71:  # A value whose flag is not set is 0, and means nothing.
        del shared["frameTable"]["inlineDepth"]
        shared["frameTable"] |= {"flags": [0, 18, 19, 2], "lib": [0] * 4, "line": [0, 11, 5, 0]}
    if version >= 75:
        shared["funcTable"] |= {"flags": [0, 12, 12, 4], "resource": [0] * 4, "source": [0] * 4}
    thread = {"name": "worker", "pid": "40.1", "tid": 41, "samples": samples, **own}
    meta = {"preprocessedProfileVersion": version, "sampleUnits": {"threadCPUDelta": "µs"}}
    return {"meta": meta, "libs": [LIBRARY], "shared": shared, "threads": [thread]}


@pytest.mark.parametrize("version", [49, 58, 70, 71, 75])
def test_every_layout(version):
    text = json.dumps(profile(version))
    assert fold(stdin=text) == STACKS
    assert fold("--metric", "cpu", stdin=text) == {
        "main;work;mix": 2_500_000,
        "main;[app]": 900_000,
    }
    assert fold("--time", "1ms..4ms", "--tid", stdin=text) == {
        "worker-40/41;main;[app]": 1,
        "worker-40/41;main": 2,
    }
    done = run("top", "--by", "line", "--json", stdin=text)
    row = json.loads(done.stdout)["rows"][0]
    assert (row["name"], row["module"], row["count"]) == ("mix /src/a.c:5", "/nowhere/app", 4)
    assert "only addresses for app" in done.stderr and "misread" not in done.stderr
    assert fold("--no-inline", stdin=text) == fold("--no-inline", stdin=json.dumps(profile()))
    main = next(row for row in run_json("top", stdin=text)["rows"] if row["name"] == "main")
    assert main["module"] is None and "main" in fold("--srcline", stdin=text)


def test_a_newer_version_is_a_doubt():
    found = run_json("show", stdin=json.dumps(profile(76)))["warnings"]
    assert any(w["kind"] == "newer_format" and "version 76" in w["problem"] for w in found)


def test_samplys_tracks_for_each_cpu_count_no_sample_again():
    whole = profile()
    (thread,) = whole["threads"]
    copies = [
        thread | {"name": name, "processName": "CPU", "pid": "0"} for name in ("CPU", "CPU 0")
    ]
    real = thread | {"name": "CPU", "processName": "CPU", "pid": "9"}
    text = json.dumps(whole | {"threads": [*copies, thread, real]})
    assert fold(stdin=text) == {stack: 2 * weight for stack, weight in STACKS.items()}
    assert "left out its tracks for each CPU" in run("top", stdin=text).stderr


def test_what_is_not_read_is_named():
    whole = profile() | {"counters": [{"name": "malloc"}]}
    whole["threads"][0] |= {"markers": {"name": [0]}, "nativeAllocations": {"weight": [8]}}
    done = run("top", stdin=json.dumps(whole))
    assert "left out its markers, allocations, counters" in done.stderr


def test_units_other_than_time():
    whole = profile()
    whole["meta"]["sampleUnits"] = {"threadCPUDelta": "variable CPU cycles", "time": "bytes"}
    shown = run_json("show", "--metric", "cycles", stdin=json.dumps(whole))
    assert (shown["total"], shown["unit"], shown["duration_us"]) == (3400, "count", None)


@pytest.mark.parametrize(("id_start", "name"), [("2ee49975", "spin"), ("00000000", "[app]")])
def test_names_come_from_samplys_file_of_symbols_if_the_build_is_the_same(id_start, name, tmp_path):
    library = {
        "debug_id": f"{id_start}-0bee-00bf-0e0c-2db87d8edaf3",
        "symbol_table": [{"rva": 0x1A00, "symbol": 1}],
        "known_addresses": [[0x1A2B, 0]],
    }
    symbols = {"string_table": ["UNKNOWN", "spin"], "data": [library]}
    (tmp_path / "p.syms.json").write_text(json.dumps(symbols))
    (tmp_path / "p.json").write_text(json.dumps(profile()))
    assert fold(tmp_path / "p.json")[f"main;{name}"] == 1


@pytest.mark.native
def test_a_file_of_symbols_that_does_not_fit_is_not_taken_for_absent(tmp_path):
    cap = 300 << 20
    with (tmp_path / "p.syms.json").open("wb") as sparse:
        sparse.truncate(cap)
    (tmp_path / "p.json").write_text(json.dumps(profile()))
    options = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (cap, cap))}
    assert "out of memory" in run("fold", "-j1", tmp_path / "p.json", status=1, **options).stderr


@pytest.mark.parametrize(
    ("table", "column", "values", "fault"),
    [
        ("stackTable", "prefix", [1, 0, 1, 0], "stack 0 has no frame, or a caller"),
        ("stackTable", "frame", [0, 1, 2, 4], "stack 3 has no frame"),
        ("frameTable", "func", [0, 9, 2, 3], "frame 1 is of a function or name that does not"),
        ("samples", "weight", [1], "differ in length"),
        ("samples", "stack", [9] * 5, "no usable samples"),
    ],
)
def test_faults_are_named(table, column, values, fault):
    damaged = profile()
    damaged["threads"][0][table][column] = values
    assert fault in run("top", stdin=json.dumps(damaged), status=1).stderr


def test_a_file_from_samply():
    """perf counted 87 samples in the recording that samply imported."""
    shown = run_json("show", DATA / "samply.json.gz")
    assert (shown["format"], shown["total"]) == ("firefox", 87)
    assert [thread["name"] for thread in shown["threads"]] == ["spin"]


PROGRAM = """\
volatile int sink;
static inline __attribute__((always_inline)) void mix(void)
{
    __asm__ volatile(".globl marker\\n.set marker, . - main\\nnop");
}
int main(void)
{
    sink = 1;
    mix();
    return 0;
}
"""


@pytest.mark.outside
@pytest.mark.parametrize("placement", ["-pie", "-no-pie"])
def test_addresses_are_named_from_the_very_build(placement, tmp_path):
    if sys.platform != "linux" or not shutil.which("readelf"):
        pytest.skip("needs an ELF toolchain")

    def output(*command):
        return subprocess.run(
            command, cwd=tmp_path, capture_output=True, check=True
        ).stdout.decode()

    def build(build_id):
        output("cc", "-g", "-O1", placement, f"-Wl,--build-id=0x{build_id}", "a.c", "-o", "app")

    (tmp_path / "a.c").write_text(PROGRAM)
    build("ab" * 20)
    symbols = re.findall(r"(\w+) . (?:main|marker)$", output("nm", "app"), re.M)
    base = re.search(r"LOAD +\w+ (\w+)", output("readelf", "-lW", "app"))[1]
    recorded = profile()
    recorded["libs"] = [{**LIBRARY, "path": str(tmp_path / "app"), "codeId": "ab" * 20}]
    recorded["threads"][0]["frameTable"]["address"][3] = sum(int(s, 16) for s in symbols) - int(
        base, 16
    )
    text = json.dumps(recorded)
    assert fold(stdin=text)["main;main;mix"] == 1
    rows = run_json("top", "--by", "line", stdin=text)["rows"]
    lines = {(row["function"], row["line"]) for row in rows if row["file"] == f"{tmp_path}/a.c"}
    assert lines == {("mix", 4), ("main", 9)}

    build("cd" * 20)
    assert fold(stdin=text) == STACKS
    assert "has changed since the recording" in run("fold", stdin=text).stderr
