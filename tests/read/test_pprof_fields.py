"""Fields of profile.proto that change what a sample means, with `go tool pprof` as the judge."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from pprof_files import Profile, field, message, varint
from sampling import built, tool
from support import fold, rows_by_name, run, run_json


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def heap(drop, keep="", new="_Znwm"):
    profile = Profile([("space", "count")])
    profile.add(["main", "load", "malloc", "sample_allocation"], 3000)
    profile.add(["main", ["parse", "operator new(unsigned long)"], "note"], 1000)
    profile.add(["main", "malloc_trim", "sbrk"], 200)
    profile.add(["main", "my_malloc", new], 40)
    profile.add(["malloc", "start", "malloc", "deeper"], 5)
    return profile.encode(field(7, profile.text(drop)) + field(8, profile.text(keep)))


PRUNED = {"main;load": 3000, "main;parse": 1000, "main;malloc_trim;sbrk": 200}
PRUNED |= {"main;my_malloc": 40, "malloc;start": 5}
HEAP = heap("malloc.*|operator new", "malloc_trim")


def test_frames_that_the_file_drops_go_with_their_callees():
    assert fold(stdin=HEAP) == PRUNED
    rows = rows_by_name(run_json("top", stdin=HEAP))
    assert (rows["load"]["self"], "sample_allocation" in rows) == (3000, False)


@pytest.mark.outside
def test_pprof_drops_the_same_frames():
    Path("heap.pb").write_bytes(heap("malloc.*|operator new", "malloc_trim", "operator new"))
    pprof = [tool("go"), "tool", "pprof", "-top", "-nodefraction=0", "heap.pb"]
    text = subprocess.run(pprof, capture_output=True, text=True, check=True).stdout
    theirs = {name: int(own) for own, name in re.findall(r"(?m)^ *([1-9]\d*) .*% +(\S+)$", text)}
    assert theirs == {stack.split(";")[-1]: weight for stack, weight in PRUNED.items()}


def test_a_pattern_that_cannot_be_used_drops_nothing_and_says_so():
    done = run("fold", stdin=heap("malloc("))
    assert "sample_allocation 3000" in done.stdout and "so they stay" in done.stderr


def test_a_mapping_that_the_file_lacks_is_none():
    profile = Profile([("samples", "count")])
    location = field(4, message(f1=2, f2=8) + profile.line("work"))
    sample = field(2, field(1, varint(2)) + field(2, varint(30)))
    assert fold("--strict", stdin=profile.encode(location + sample)) == {"work": 30}


def test_a_newer_field_is_mentioned():
    data = Profile().add(["main"], 1, 1).encode(field(16, b"new"))
    assert "field 16, which is newer" in run("top", stdin=data).stderr


def addresses_only(program, place, build_id=None, **mapping):
    """`main` calls `heavy`, in a program whose first byte is loaded at `place`, or in its own."""
    symbols = subprocess.run([tool("nm"), program], capture_output=True, text=True).stdout
    notes = subprocess.run(["readelf", "-n", program], capture_output=True, text=True).stdout
    profile = Profile([("samples", "count")])
    build_id = re.search(r"Build ID: (\w+)", notes)[1] if build_id is None else build_id
    names = {"f5": profile.text(str(Path(program).resolve())), "f6": profile.text(build_id)}
    parts = field(3, message(f1=1, **mapping, **names))
    for number, name in enumerate(["heavy", "main"], 1):
        address = place + int(re.search(rf"(\w+) \w {name}\n", symbols)[1], 16) + 1
        parts += field(4, message(f1=number, f2=1, f3=address))
    sample = field(2, field(1, bytes([1, 2])) + field(2, varint(7)))
    Path("cpu.pb").write_bytes(profile.encode(parts + sample))
    return "cpu.pb"


BASE = 0x55000000
LOADED = {"f2": BASE + 0x1000, "f3": BASE + 0x9000, "f4": 0x1000}


@pytest.mark.linux
@pytest.mark.parametrize(
    ("flags", "place", "mapping"),
    [
        (["-pie"], BASE, LOADED),
        (["-no-pie"], 0, {"f2": 0x400000, "f3": 0x409000}),
        (["-no-pie"], 0, {}),
    ],
)
def test_addresses_are_named_from_the_binary(flags, place, mapping):
    saved = addresses_only(built("work.c", *flags), place, **mapping)
    assert fold("--strict", saved) == {"main;heavy": 7}
    assert "work.c:" in run("fold", "--srcline", saved).stdout


@pytest.mark.linux
def test_another_build_gives_no_names_and_the_old_one_is_found_in_a_folder():
    os.mkdir("old")
    shutil.copy(shutil.copy(built("work.c", "-pie"), "work"), "old")
    saved = addresses_only("work", BASE, **LOADED)
    shutil.copy(built("work.c", "-no-pie"), "work")
    assert fold(saved) == {"[work];[work]": 7}
    assert "another build id" in " ".join(run("show", saved).stdout.split())
    assert fold(saved, "--symfs", "old") == {"main;heavy": 7}
    assert fold(saved, env={"PPROF_BINARY_PATH": "none:old"}) == {"main;heavy": 7}


@pytest.mark.linux
def test_without_a_build_id_a_binary_must_be_older_than_the_profile():
    saved = addresses_only(built("work.c", "-pie"), BASE, "", **LOADED)
    assert fold(saved) == {"main;heavy": 7}
    os.utime(saved, (1e9, 1e9))
    assert fold(saved) == {"[work];[work]": 7} and "add --symfs /" in run("top", saved).stderr
    assert fold(saved, "--symfs", "/") == {"main;heavy": 7}
