"""With either sampler, programs that could notice the preloaded agent print what they print without
hotlap."""

import shlex
import subprocess

import pytest
from sampling import SOURCES, built, need_root, need_sampling, tool
from support import HOTLAP, environment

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
    assert_unnoticed(sampler, f"{static}; true")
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


@pytest.mark.parametrize(
    "build",
    [
        ("launcher.c", "-static"),
        ("launcher.go",),
        ("launcher.go", "-ldflags=-linkmode=external"),
    ],
)
def test_the_children_of_a_launcher(sampler, build):
    """They have neither the variables nor the descriptor that the launcher was given."""
    launcher = built(*build)
    assert_unnoticed(sampler, f"{with_each_variable(f'{launcher} env')}; {launcher} ls /dev/fd/")


def test_a_launchers_child_with_another_user(sampler):
    need_root()
    demote = built("launcher.c", "-static", "-DUSER=65534")
    assert_unnoticed(sampler, f"{demote} sh -c 'env; env'; {demote} {tool('setpriv')} env")


def test_a_launchers_child_that_starts_after_hotlap_has_ended(sampler):
    launcher = built("launcher.c", "-static", "-DWAITS")
    script = f"exec 3<&0; env -i A=1 {launcher} /usr/bin/env <&3 2>&1 &"
    command = [HOTLAP, "record", "-q", "--sampler", sampler, "sh", "-c", script]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment(), **pipes) as recorder:
        assert recorder.wait() == 0
        assert recorder.communicate("go\n")[0] == "A=1\n"
