"""`bench --explain`, on commands that differ in one known function."""

import json
import os
import re
import subprocess

import pytest
from sampling import as_ordinary_user, built, need_sampling
from support import run, run_json


def explained(*modes, flags=()):
    commands = [f"{built('work.c')} {mode} 40" for mode in modes]
    words = ["bench", "-N", "--runs", 10, "--explain", *flags, *commands]
    (explanation,) = run_json(*words)["explanations"]
    assert [explanation["base"], explanation["command"]] == commands
    return explanation


@pytest.mark.outside
def test_it_names_the_function_that_computes_more():
    need_sampling()
    explanation = explained("split", "split split split", flags=["--metric", "cpu"])
    first = explanation["rows"][0]
    assert (explanation["unit"], first["name"], first["significant"]) == ("ns", "churn", True)
    assert 50e6 < first["delta"] < 160e6


@pytest.mark.outside
def test_it_turns_to_waits_when_computing_does_not_account_for_it():
    need_sampling()
    explanation = explained("none", "nap nap nap")
    first = explanation["rows"][0]
    assert explanation["metric"] == "off-cpu" and "sleep" in first["name"]
    assert 110e6 < first["delta"] < 400e6


@pytest.fixture
def shared_processor():
    """Options that run a program on a processor which two busy loops use too."""
    one = {min(os.sched_getaffinity(0))}
    options = {"preexec_fn": lambda: os.sched_setaffinity(0, one)}
    loops = [subprocess.Popen(["sh", "-c", "while :; do :; done"], **options) for _ in range(2)]
    yield options
    for loop in loops:
        loop.kill()
        loop.wait()


@pytest.mark.outside
@pytest.mark.parametrize("user", ["own", "ordinary"])
def test_being_pre_empted_is_not_waiting(user, shared_processor):
    need_sampling()
    commands = [f"{built('backoff.c')} {millions} 0; true" for millions in (10, 40)]
    words = ["bench", "--runs", 8, "--explain", "--json", *commands]
    done = (
        run(*words, **shared_processor)
        if user == "own"
        else as_ordinary_user(*words, **shared_processor)[0]
    )
    (explanation,) = json.loads(done.stdout)["explanations"]
    assert explanation["metric"].startswith("cpu-clock")
    assert explanation["rows"][0]["name"] == "crunch"


@pytest.mark.outside
@pytest.mark.parametrize("form", ["{}; true", "{} | cat | cat", "{} threads", "{} & {}; wait"])
def test_a_wait_counts_once_however_many_wait_for_it(form):
    """The difference is so large that four runs prove it, also on a crowded machine."""
    need_sampling()
    commands = [form.replace("{}", f"{built('backoff.c')} 0 {ms}") for ms in (30, 430)]
    (explanation,) = run_json("bench", "--runs", 4, "--explain", *commands)["explanations"]
    first, *others = explanation["rows"]
    assert "sleep" in first["name"] and 320e6 < first["delta"] < 520e6 and first["significant"]
    assert all(abs(row["delta"]) < 100e6 and "wait4" not in row["name"] for row in others)


@pytest.mark.outside
def test_the_path_of_a_wait_reaches_the_function_that_asked_for_it():
    need_sampling()
    commands = [f"{built('backoff.c')} 0 {ms}" for ms in (30, 330)]
    assert "retry_backoff" in run("bench", "--runs", 4, "--explain", *commands).stdout


def test_commands_that_do_not_differ_are_not_profiled():
    done = run("bench", "--runs", 2, "--min-change=1e6", "--explain", "true", "true ")
    assert "nothing to explain" in done.stderr and "Why" not in done.stdout


def test_it_needs_two_commands():
    assert "two commands" in run("bench", "--explain", "true", status=2).stderr


@pytest.mark.outside
def test_profiling_does_not_raise_the_floor_under_memory():
    need_sampling()
    commands = [f"{built('work.c')} {mode} 40" for mode in ("split", "split split split")]
    text = run("bench", "-N", "--runs", 10, "--explain", *commands).stdout
    plain = run("bench", "-N", "--runs", 2, *commands).stdout
    with_it, without = (float(re.search(r"([0-9.]+) MB", each)[1]) for each in (text, plain))
    assert "Why" in text and with_it < 2 * without
