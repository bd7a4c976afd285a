import os
import shutil
import signal
import sys

import pytest
from pages import Report
from playwright.sync_api import sync_playwright

# A shell's background job ignores Ctrl-C, and so would the programs that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# hotlap aborts if a reader makes a model that breaks its own rules.
os.environ.setdefault("HOTLAP_VALIDATE", "1")


def pytest_runtest_setup(item):
    if item.get_closest_marker("linux") and sys.platform != "linux":
        pytest.skip("it needs Linux")


@pytest.fixture(scope="session")
def browser():
    program = os.environ.get("HOTLAP_CHROMIUM") or shutil.which("chromium")
    assert program, "install Chromium, or name it in HOTLAP_CHROMIUM"
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program)
        yield chromium
        chromium.close()


@pytest.fixture(scope="session")
def tab(browser, tmp_path_factory):
    made = Report(browser, tmp_path_factory.mktemp("reports"))
    yield made
    made.page.close()


@pytest.fixture
def report(tab):
    """The tests share one tab, since a new one costs more than most of them do."""
    tab.faults.clear()
    tab.page.set_viewport_size({"width": 1000, "height": 700})
    yield tab
    assert tab.faults == []
