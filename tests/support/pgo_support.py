"""Real compilers for the PGO tests, and their own tools as the judges of a profile."""

import ctypes
import errno
import functools
import json
import platform
import re
import shlex
import shutil
import struct
import subprocess
import tempfile
from collections import namedtuple
from pathlib import Path

import pytest
from support import DATA, run

CLANG = "clang-19"
PROFDATA = "llvm-profdata-19"
APP = DATA / "pgo" / "app.c"
INPUTS = {"small.txt": "a 100", "large.txt": "b 3000", "exit.txt": "a 7 x", "kill.txt": "a 9 k"}
WORK = ("--train", "{} small.txt", "--prove", "{} large.txt")
# It takes no notice of CC or CFLAGS.
MAKEFILE = "app: app.o\n\tgcc app.o -o app\napp.o: app.c\n\tgcc -O2 -w -c app.c\n"
UNSHARE = {"x86_64": 272, "aarch64": 97}.get(platform.machine())
LANDLOCK_CREATE_RULESET = 444

State = namedtuple("State", "size time start")


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {', '.join(missing)}")


with_compilers = [pytest.mark.outside, needs(CLANG, PROFDATA, "gcc")]


def shell(line, folder, **options):
    done = subprocess.run(line, shell=True, cwd=folder, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def need_go_with_pgo():
    """Debian 12's is too old."""
    if int(shell("go env GOVERSION", ".").split(".")[1]) < 21:
        pytest.skip("PGO needs Go 1.21")


@functools.cache
def program(flags="-fprofile-generate", link=None, edit=("", "")):
    """The bytes of app.c, built with `flags`, which reach the link too unless `link` is given."""
    link = flags if link is None else link
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "app.c").write_text(APP.read_text().replace(*edit))
        shell(f"{CLANG} -O1 {flags} -c app.c && {CLANG} {link} app.o -o app", folder)
        return Path(folder, "app").read_bytes()


def install(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    path.chmod(0o755)
    return path


def write_inputs(folder):
    for name, text in INPUTS.items():
        (folder / name).write_text(text)


def counters(profile):
    """Each function's counters, as llvm-profdata reads them."""
    text = shell(f"{PROFDATA} show --all-functions --counts '{profile}'", ".")
    found = re.findall(r"^  (\S+):\n(?:    .*\n)*?    Block counts: \[(.*)\]", text, re.M)
    return {name: [int(n) for n in numbers.split(",")] for name, numbers in found}


def calls(profile):
    """How often alpha and beta ran."""
    found = {name.split(";")[-1]: numbers for name, numbers in counters(profile).items()}
    return found["alpha"][0], found["beta"][0]


def run_examples(command, folder, more=()):
    lines = re.findall(r"^  hotlap (pgo .*)$", run("pgo", command, "--help").stdout, re.M)
    assert len(lines) >= 2
    for line in lines:
        run(*shlex.split(line), *more, cwd=folder)


def make_project(folder):
    install(folder / "Makefile", MAKEFILE)
    shutil.copy(APP, folder)
    write_inputs(folder)
    return folder


def auto(*words, build="make", binary="app", work=WORK, as_text=False, **options):
    words = ("--build", build, "--binary", binary, *work, "--runs", 2, *words)
    done = run("pgo", "auto", *words, *([] if as_text else ["--json"]), **options)
    done.report = None if as_text else json.loads(done.stdout or "null")
    return done


def failure(*words, **options):
    return auto(*words, status=1, **options).stderr


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def state_of(folder):
    """Each entry's size and time of change, and the start of its contents."""

    def start_of(path):
        with path.open("rb") as file:
            return file.read(1 << 20)

    return {
        p: State(p.lstat().st_size, p.lstat().st_mtime_ns, p.is_file() and start_of(p))
        for p in folder.rglob("*")
    }


def deny(*system_calls):
    """Makes these calls fail from now on, by a seccomp filter, as a container's does."""
    load_number, jump_if_equal, give = 0x20, 0x15, 0x06
    steps = [(load_number, 0, 0, 0)]
    for number in system_calls:
        steps += [(jump_if_equal, 0, 1, number), (give, 0, 0, 0x50000 | errno.EPERM)]
    steps.append((give, 0, 0, 0x7FFF0000))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    no_new_privs, set_seccomp, filter_mode = 38, 22, 2
    libc = ctypes.CDLL(None)
    assert libc.prctl(no_new_privs, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0
    assert libc.prctl(set_seccomp, ctypes.c_ulong(filter_mode), program) == 0


def system_with(method, **options):
    """Options for `run`, under which `method` is the best confinement. Skips if it is not here."""
    if platform.system() != "Linux" or UNSHARE is None:
        pytest.skip("it needs Linux on x86-64 or AArch64")
    if method == "namespace":
        if subprocess.run(["unshare", "-rm", "true"], capture_output=True, **options).returncode:
            pytest.skip("this system allows no mount namespaces")
        return options
    if method == "landlock":
        if ctypes.CDLL(None).syscall(LANDLOCK_CREATE_RULESET, None, ctypes.c_size_t(0), 1) < 1:
            pytest.skip("this system has no Landlock")
        return {**options, "preexec_fn": lambda: deny(UNSHARE)}
    return {**options, "preexec_fn": lambda: deny(UNSHARE, LANDLOCK_CREATE_RULESET)}


def cure_in(message):
    """The words of the --writable that a message asks for."""
    return shlex.split(re.findall(r"add (--writable .*)$", message, re.M)[-1])
