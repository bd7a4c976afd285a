"""`bench --explain`, on commands that differ in one known function."""

import re

import pytest
from sampling import built, need_sampling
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
    need_sampling("--off-cpu")
    explanation = explained("none", "nap nap nap")
    first = explanation["rows"][0]
    assert explanation["metric"] == "off-cpu" and "sleep" in first["name"]
    assert 110e6 < first["delta"] < 400e6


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
