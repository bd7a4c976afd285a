"""With either sampler, programs that could notice the preloaded agent print what they print without
hotlap."""

import shlex
import subprocess

import pytest
from sampling import SOURCES, built, need_root, need_sampling, tool, weight_through
from support import HOTLAP, environment, fold, run

pytestmark = [pytest.mark.linux, pytest.mark.native]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["perf", "timer"])
def sampler(request):
    if request.param == "perf":
        need_sampling()
    return request.param


def printed(*words):
    done = subprocess.run(words, capture_output=True, text=True, env=environment())
    return done.returncode, done.stdout, done.stderr


def assert_unnoticed(sampler, script):
    alone = printed("sh", "-c", script)
    if alone[0]:
        pytest.skip(f"it fails here without hotlap: {alone[2]}")
    assert printed(HOTLAP, "record", "-q", "--sampler", sampler, "sh", "-c", script) == alone


def with_each_variable(program):
    """The agent is added to these two variables, which may or may not be there already."""
    settings = ["", "LD_PRELOAD=", "ASAN_OPTIONS=a=1", "LD_PRELOAD=libm.so.6 ASAN_OPTIONS="]
    return "; ".join(f"env -i A=1 {setting} Z=2 {program}" for setting in settings)


def test_a_static_program(sampler):
    static = built("variables.c", "-static")
    assert_unnoticed(sampler, f"{static}; {static} exec env")
    if sampler == "perf":
        assert printed(HOTLAP, "record", "-q", static) == printed(static)


def test_a_program_that_uses_musl(sampler):
    subprocess.run([tool("musl-gcc"), "-o", "musl", SOURCES / "variables.c"], check=True)
    assert_unnoticed(sampler, with_each_variable("./musl"))


def test_a_go_program(sampler):
    go = built("variables.go", "-ldflags=-linkmode=external")
    assert_unnoticed(sampler, with_each_variable(go))


def test_the_loaders_lists(sampler):
    loader = "$(ldd /bin/sh | grep -o '/[^ ]*/ld-[^ ]*')"
    lists = f"ldd /bin/sh; {loader} --list /bin/sh; LD_DEBUG=libs /bin/true 2>&1 | cut -f2"
    assert_unnoticed(sampler, f"({lists}) | sed 's/(0x.*//'")


@pytest.mark.parametrize("change", ["--bounding-set=-all", "--securebits=+noroot", "--ruid=65534"])
def test_a_child_with_other_privileges(sampler, change):
    need_root()
    assert_unnoticed(sampler, f"{tool('setpriv')} {change} env")


def test_a_traced_child(sampler):
    assert_unnoticed(sampler, f"{tool('strace')} -o calls true && cut -d'(' -f1 calls")


def test_a_child_with_little_address_space(sampler):
    assert_unnoticed(sampler, "ulimit -v 50000; dd if=/dev/zero bs=30M count=1 status=none | wc -c")


@pytest.mark.parametrize("preload", ["", "LD_PRELOAD=libm.so.6"])
def test_a_recording_within_a_recording(sampler, preload):
    hotlap = shlex.quote(str(HOTLAP))
    assert_unnoticed(
        sampler, f"{hotlap} record -q -o inner.pprof --sampler timer env {preload} env"
    )


def test_node_is_still_named_behind_a_static_launcher():
    need_sampling()
    script = "function spin() { for (const end = Date.now() + 150; Date.now() < end; ); } spin()"
    run("record", built("variables.c", "-static"), "exec", tool("node"), "-e", script)
    assert weight_through(fold("hotlap.pprof"), "spin") > 0
