"""The layer check's rule that only read/ and write/formats/ know a format by its name."""

import subprocess
import sys

import pytest
from support import ROOT

# The check learns of formats from the readers, so these two are known to it only from here.
READER = """
const hl_format hl_format_zebra = {"zebra-log", detect, read_log};
const hl_format hl_format_launches = {"launches", detect, read_launches};
"""


def faults(tmp_path, place, code):
    files = {
        "read/zebra.c": READER,
        "write/formats/zebra.h": "void hl_write_zebra_log(void);",
        place: f"/* One.\n * Two. */\n{code}\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    check = [sys.executable, ROOT / "tools" / "check_layers.py", tmp_path]
    done = subprocess.run(check, capture_output=True, text=True)
    assert done.returncode == bool(done.stderr)
    return done.stderr.splitlines()


@pytest.mark.parametrize(
    ("place", "code", "name"),
    [
        ("analyze/a.c", 'strcmp(capture->format, "zebra-log")', "zebra-log"),
        ("cli/a.c", 'request.format = "zebra-log";', "zebra-log"),
        ("cli/a.c", 'hl_str_starts(format, HL_S("perf-"))', "perf-"),
        ("cli/a.c", 'hl_str_starts(name, HL_S("PyTorch Profiler ("))', "pytorch"),
        ("cli/a.c", "format == &hl_format_launches", "hl_format_launches"),
        ("model/a.h", "bool from_nsys;", "nsys"),
        ("model/a.h", "#define IS_ZEBRA_LOG 1", "zebra-log"),
        ("present/a.c", 'say("Record it with NCCL on.");', "nccl"),
        ("analyze/a.c", "hl_write_zebra_log();", "zebra-log"),
        ("write/document/a.c", 'key = "zebra-log";', "zebra-log"),
        # The file's exemption is for other names.
        ("cli/commands/convert.c", 'name = "zebra-log";', "zebra-log"),
    ],
)
def test_a_name_outside_the_readers_is_a_fault(tmp_path, place, code, name):
    (fault,) = faults(tmp_path, place, code)
    assert f"{place}:3: only read/ and write/formats/ may name {name};" in fault


@pytest.mark.parametrize(
    ("place", "code"),
    [
        ("read/a.c", 'strcmp(format, "zebra-log")'),
        ("write/formats/a.c", "bool for_nsys;"),
        ("analyze/a.c", "/* As in a zebra-log, or PyTorch. */ char quote = '\"'; int launches;"),
        ("analyze/a.c", "bool is_insys_perf;"),
        ("cli/a.c", '{"--fast", "Only for a "\n "zebra-log", NULL}'),
        ("cli/a.c", "hl_write_zebra_log();"),
        ("measure/doctor.c", 'find_program("nsys");'),
    ],
)
def test_what_is_no_test_for_a_format_passes(tmp_path, place, code):
    assert faults(tmp_path, place, code) == []
