"""Small programs to sample, each built once, and whether this machine lets them be sampled."""

import atexit
import functools
import os
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from support import DATA, HOTLAP, environment, run

SOURCES = DATA / "sampled"
FRAME_POINTERS = "-fno-omit-frame-pointer"


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


@functools.cache
def folder():
    """Anyone may enter it, so that an unprivileged user can run what is in it."""
    path = Path(tempfile.mkdtemp(prefix="hotlap-sampled-"))
    path.chmod(0o755)
    atexit.register(shutil.rmtree, path)
    return path


@functools.cache
def built(name, *flags):
    source = SOURCES / name
    program = Path(tempfile.mkdtemp(dir=folder())) / source.stem
    program.parent.chmod(0o755)
    compiler, *usual = {
        ".c": ["gcc", "-O2", "-g", "-pthread", "-Wl,--build-id"],
        ".cpp": ["g++", "-O2", "-g"],
        ".rs": ["rustc", "-O", "-g"],
        ".go": ["go", "build"],
    }[source.suffix]
    subprocess.run([tool(compiler), *usual, *flags, "-o", program, source], check=True)
    return program


@functools.cache
def refusal(*flags):
    done = run(
        "record", "--sampler", "perf", *flags, "-o", folder() / "probe.pprof", "true", status=(0, 1)
    )
    return done.stderr if done.returncode else None


def system_refuses(message):
    return any(word in message for word in ("refuses", "perf_event_open", "needs Linux"))


def need_sampling(*flags):
    """Only the system's refusal is a reason to skip."""
    message = refusal(*flags)
    if message:
        assert system_refuses(message)
        pytest.skip(message.strip())


def perf_record_words():
    """Recent kernels refuse an ordinary user's call chains, unless the kernel's are left out."""
    return [tool("perf"), "record", "--no-bpf-event", *["--user-callchains"] * (os.geteuid() != 0)]


def need_root():
    if os.geteuid() != 0:
        pytest.skip("it takes root")


def as_ordinary_user(*words, **options):
    """Runs hotlap as the user nobody, in a new folder. Returns the result and that folder."""
    need_root()
    need_sampling()
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) != 2:
        pytest.skip("kernel.perf_event_paranoid is not the usual 2")
    home = Path(tempfile.mkdtemp(dir=folder()))
    home.chmod(0o777)
    command = [shutil.copy(HOTLAP, home), *map(str, words)]
    done = subprocess.run(
        command, user=65534, cwd=home, capture_output=True, text=True, env=environment(), **options
    )
    return done, home


def weight_through(stacks, *calls):
    """The weight of the stacks in which these functions call each other."""
    wanted = f";{';'.join(calls)};"
    return float(sum(weight for stack, weight in stacks.items() if wanted in f";{stack};"))


def share_through(stacks, *calls):
    return weight_through(stacks, *calls) / float(Counter(stacks).total())
