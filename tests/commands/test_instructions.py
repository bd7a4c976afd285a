"""`top --source --asm`, beside objdump and perf, and debug files from a debuginfod on loopback."""

import re
import shutil
import socket
import subprocess
import time
import urllib.request
from collections import Counter
from pathlib import Path

import pytest
from sampling import SOURCES, built, need_sampling, tool
from support import fold, run, run_json

pytestmark = [pytest.mark.linux, pytest.mark.native, pytest.mark.outside]

SAVED = "hotlap.pprof"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def output(program, *words):
    command = [tool(program), *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def objdump(program, function):
    text = output("objdump", "-Mintel", "--no-show-raw-insn", f"--disassemble={function}", program)
    return {int(at, 16): word for at, word in re.findall(r"^ +(\w+):\t(\S+)", text, re.M)}


def instructions(file, function, *flags, **options):
    return run_json("top", file, "--source", function, "--asm", *flags, **options)["instructions"]


def record(program, **options):
    run("record", "--sampler", "timer", program, "plain", **options)


def test_instructions_are_objdumps_and_their_weights_are_the_functions():
    program = built("habits.c")
    record(program)
    rows = instructions(SAVED, "burn")
    expected = objdump(program, "burn")
    assert [int(row["address"], 16) for row in rows] == list(expected)
    hot = [row for row in rows if row["self"]]
    assert all(row["instruction"].split()[0] == expected[int(row["address"], 16)] for row in hot)
    stacks = fold(SAVED)
    with_inlined = re.compile(";burn(;cpu_ms)?(;ms_of)?$")
    own = sum(weight for stack, weight in stacks.items() if with_inlined.search(stack))
    assert sum(row["self"] for row in rows) == own > 30e6
    loop = SOURCES.joinpath("habits.c").read_text().split("volatile int i")[0].count("\n") + 1
    assert max(hot, key=lambda row: row["self"])["line"] == loop

    (call,) = [row for row in instructions(SAVED, "in_main") if row["total"] > 30e6]
    assert call["instruction"].endswith("<burn>") and call["self"] == 0
    text = run("top", SAVED, "--source", "burn", "--asm").stdout
    assert "volatile int i" in text and f"Instructions of burn in {program}" in text


def test_a_function_inlined_into_itself_has_the_lines_of_its_innermost_copy():
    """gcc splits the loop off as a function of its own, and then inlines it back."""
    Path("nested.c").write_text(
        "static int spin(volatile int *count) {\n"
        "    if (!count) return 0;\n"
        "    while (*count < 200000000) ++*count;\n"
        "    return 1;\n"
        "}\n"
        "int once(volatile int *count) { return spin(count); }\n"
        "int twice(volatile int *count) { return spin(count) + spin(count + 1); }\n"
        "int (*volatile entry)(volatile int *) = once;\n"
        "int main(void) { int count = 0; return !entry(&count); }\n"
    )
    output("gcc", "-O2", "-g", "nested.c", "-o", "nested")
    record("./nested")
    assert max(instructions(SAVED, "spin"), key=lambda row: row["self"])["line"] == 3


def test_each_instructions_samples_are_perfs():
    need_sampling()
    program = built("habits.c", "-no-pie", "-g0")
    output("perf", "record", "-N", "-e", "cpu-clock:u", "-o", "perf.data", program, "plain")
    lines = output("perf", "script", "-F", "ip,sym").splitlines()
    expected = Counter(int(line.split()[0], 16) for line in lines if line.endswith(" burn"))
    rows = instructions("perf.data", "burn")
    assert {int(row["address"], 16): row["count"] for row in rows if row["count"]} == expected
    assert expected.total() > 50


def test_a_rebuilt_program_is_refused_until_the_old_one_is_given(tmp_path):
    shutil.copy(built("habits.c"), "habits")
    record("./habits")
    before = instructions(SAVED, "burn")
    Path("old").mkdir()
    shutil.move("habits", "old")
    shutil.copy(built("habits.c", "-no-pie", "-g0"), "habits")
    assert "was rebuilt" in run("top", SAVED, "--source", "burn", "--asm", status=1).stderr
    assert instructions(SAVED, "burn", "--symfs", "old") == before
    shutil.move(SAVED, "old.pprof")
    record("./habits")
    both = run("top", SAVED, "old.pprof", "--source", "burn", "--asm", status=1)
    assert "2 builds" in both.stderr


def test_a_profile_without_addresses_says_so():
    Path("stacks.txt").write_text("main;work 3\n")
    assert "no addresses" in run("top", "stacks.txt", "--source", "work", "--asm", status=1).stderr
    assert "--source NAME" in run("top", "stacks.txt", "--asm", status=2).stderr


@pytest.fixture
def server(tmp_path):
    """A debuginfod that has the program. It listens on every address, so a preloaded `bind` keeps
    it to loopback."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    program = built("habits.c")
    command = [tool("debuginfod"), "-d", ":memory:", "-p", str(port), "-F", program.parent]
    env = {"LD_PRELOAD": built("loopback.c", "-shared", "-fPIC"), "HOME": tmp_path}
    build_id = re.search(r"Build ID: (\w+)", output("readelf", "-n", program))[1]
    url = f"http://127.0.0.1:{port}"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL) as process:
        for _ in range(600):
            try:
                direct.open(f"{url}/buildid/{build_id}/debuginfo").close()
                break
            except OSError:
                time.sleep(0.05)
        yield url
        process.kill()


def test_debug_files_and_programs_are_fetched_only_when_a_server_is_named(server, tmp_path):
    output("strip", "-o", "habits", built("habits.c"))
    env = {"DEBUGINFOD_CACHE_PATH": tmp_path / "cache", "DEBUGINFOD_URLS": "", "no_proxy": "*"}
    assert "debuginfod" not in run("record", "--sampler", "timer", "./habits", "plain",
                                   env={**env, "LD_DEBUG": "files"}).stderr  # fmt: skip
    assert not any("burn" in stack for stack in fold(SAVED)) and not Path("cache").exists()

    env["DEBUGINFOD_URLS"] = server
    record("./habits", env=env)
    assert any("in_main;burn" in stack for stack in fold(SAVED))
    assert "volatile int i" in run("top", SAVED, "--source", "burn").stdout
    Path("habits").unlink()
    rows = instructions(SAVED, "burn", env=env)
    assert [int(row["address"], 16) for row in rows] == list(objdump(built("habits.c"), "burn"))
