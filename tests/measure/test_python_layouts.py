"""What hotlap knows of each version of CPython, held to that version's headers and answers."""

import subprocess
from pathlib import Path

import pytest
from pythons import FILES, MINORS, facts_of, python_of
from sampling import built

pytestmark = [pytest.mark.linux, pytest.mark.outside]

SRC = f"-I{Path(__file__).parents[2] / 'src'}"


@pytest.mark.parametrize("minor", MINORS)
def test_offsets_are_those_of_the_headers(minor):
    headers = Path(facts_of(python_of(minor))["INCLUDEPY"])
    if not (headers / "Python.h").exists():
        pytest.skip(f"the headers of Python 3.{minor} are not installed")
    program = built("python/layout.c", "-O0", "-w", SRC, f"-I{headers}")
    done = subprocess.run([program], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.parametrize("minor", MINORS)
def test_lines_and_texts_are_those_that_python_gives(minor):
    python = python_of(minor)
    library = built("python/oracle.c", "-O0", "-shared", "-fPIC", SRC)
    assert int(subprocess.check_output([python, FILES / "oracle.py", library])) > 2000
