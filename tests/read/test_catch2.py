"""The XML of Catch2's benchmarks."""

import re
from decimal import Decimal
from xml.etree import ElementTree

import pytest
from samples import sample_of
from support import run, run_json

VERSION_2 = sample_of("catch2").decode()
VERSION_3 = re.sub(r"</?Group.*", "", re.sub(r"(</?Catch)", r"\g<1>2TestRun", VERSION_2))


@pytest.mark.parametrize("text", [VERSION_2, VERSION_3, "Heating <up>\n" + VERSION_3], ids="23p")
def test_each_benchmark_has_its_mean_and_its_test_case(text):
    shown = run_json("show", "--strict", stdin=text)
    timed = ElementTree.fromstring(VERSION_2).findall(".//BenchmarkResults[mean]")
    assert [row["name"] for row in shown["benchmarks"]] == [one.get("name") for one in timed]
    means = [Decimal(one.find("mean").get("value")) / 10**9 for one in timed]
    assert [row["median_s"] for row in shown["benchmarks"]] == pytest.approx(means)
    assert re.search(r" measurements +mean ", run("show", stdin=text).stdout)
    scopes = [row["scope"] for row in shown["benchmarks"]]
    assert scopes == ["dough", "dough/large", "dough #2", "dough/small"]
    assert [failure["name"] for failure in shown["failures"]] == ["burn"]


def test_a_run_that_crashed_gives_the_benchmarks_before():
    text = VERSION_2[: VERSION_2.index('<Section name="small"')]
    assert len(run_json("show", stdin=text)["benchmarks"]) == 3
    assert "cut off" in run("show", "--strict", stdin=text, status=1).stderr


def test_tests_without_benchmarks_are_refused():
    text = '<Catch2TestRun name="oven"><TestCase name="a"/></Catch2TestRun>'
    assert "no benchmark" in run("show", stdin=text, status=1).stderr
