"""The Python interpreters to test with: the one that runs the tests, the system's, and those that
HOTLAP_PYTHONS lists, with colons between."""

import functools
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from sampling import SOURCES

FILES = SOURCES / "python"
MINORS = range(9, 15)
QUESTION = """
import json, sys, sysconfig
facts = {**sysconfig.get_config_vars(), "minor": sys.version_info[1]}
print(json.dumps(facts, default=str))
"""


@functools.cache
def facts_of(python):
    """Its sysconfig variables, and its minor version."""
    return json.loads(subprocess.check_output([python, "-c", QUESTION]))


@functools.cache
def all_pythons():
    listed = filter(None, os.environ.get("HOTLAP_PYTHONS", "").split(":"))
    paths = [Path(path).resolve() for path in (*listed, "/usr/bin/python3", sys.executable)]
    return [path for path in dict.fromkeys(paths) if path.exists()]


def python_with(what, test):
    for python in all_pythons():
        if test(python):
            return python
    pytest.skip(f"HOTLAP_PYTHONS lists no Python {what}")


def python_of(minor):
    def fits(python):
        facts = facts_of(python)
        return facts["minor"] == minor and not (facts.get("Py_GIL_DISABLED") or facts["Py_DEBUG"])

    return python_with(f"3.{minor}", fits)
