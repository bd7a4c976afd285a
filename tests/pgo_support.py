"""Real compilers for the PGO tests, and their own tools as the judges of a profile."""

import functools
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import DATA, run

CLANG = "clang-19"
PROFDATA = "llvm-profdata-19"
APP = DATA / "pgo" / "app.c"
INPUTS = {"small.txt": "a 100", "large.txt": "b 3000", "exit.txt": "a 7 x", "kill.txt": "a 9 k"}


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {', '.join(missing)}")


with_compilers = [pytest.mark.outside, needs(CLANG, PROFDATA, "gcc")]


def shell(line, folder, **options):
    done = subprocess.run(line, shell=True, cwd=folder, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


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
