"""--open, with a stand-in for the browser."""

import json
import os
import shlex
import signal
import time

import pytest
from sampling import need_sampling
from support import DATA, EXAMPLES, run

PROFILE = DATA / "two-events.txt.gz"
SLOWER = "main;grows 20000 40000\nmain;steady 40000 40010\n"


@pytest.fixture
def browser(tmp_path):
    """Notes its arguments, once it has seen that the last is a whole page."""
    path = tmp_path / "my browser"
    path.write_text(
        '#!/bin/sh\nfor last; do :; done\ntail -n 1 "$last" | grep -Eq "</(html|svg)>" || exit 1\n'
        'printf "%s\\n" "$@" > "$0.tmp" && mv "$0.tmp" "$0.saw"\n'
    )
    path.chmod(0o755)
    return path


def seen_by(browser):
    saw = browser.with_name(f"{browser.name}.saw")
    deadline = time.monotonic() + 10
    while not saw.exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    return saw.read_text().splitlines()


@pytest.mark.parametrize(
    ("words", "stdin", "status", "name"),
    [
        (["report", PROFILE], "", 0, "hotlap.html"),
        (["report", PROFILE, "-o", "a $b.html"], "", 0, "a $b.html"),
        (["flame", PROFILE], "", 0, "hotlap.svg"),
        (["show", PROFILE], "", 0, "hotlap.html"),
        (["top", PROFILE], "", 0, "hotlap.html"),
        (["frames", EXAMPLES / "game.log.zst"], "", 0, "hotlap.html"),
        (["why", EXAMPLES / "training-steps.json.zst"], "", 0, "hotlap.html"),
        (["sql", PROFILE, "SELECT 1"], "", 0, "hotlap.html"),
        (["diff", "-", "--fail-above", "5"], SLOWER, 3, "hotlap.html"),
        (["diff", "-", "-o", "diff.svg"], SLOWER, 0, "diff.svg"),
        (["bench", "--runs", "2", "true"], "", 0, "hotlap.html"),
        (["history", "-"], json.dumps({"commits": [*"abc"], "time": [1, 2, 3]}), 0, "hotlap.html"),
    ],
)
def test_each_command_opens_its_page(tmp_path, browser, words, stdin, status, name):
    run(*words, "--open", stdin=stdin, status=status, cwd=tmp_path, env={"BROWSER": browser})
    assert seen_by(browser) == [str(tmp_path / name)]


def test_an_earlier_page_is_kept(tmp_path, browser):
    (tmp_path / "hotlap.html").write_text("mine")
    run("report", PROFILE, "--open", cwd=tmp_path, env={"BROWSER": browser})
    assert (tmp_path / "hotlap.html.old.1").read_text() == "mine"


def test_browser_is_a_list_of_commands(tmp_path, browser):
    commands = f"no-such-browser:{shlex.quote(str(browser))} --new-tab %s"
    run("report", PROFILE, "--open", cwd=tmp_path, env={"BROWSER": commands})
    assert seen_by(browser) == ["--new-tab", str(tmp_path / "hotlap.html")]


def test_the_default_is_the_desktops_opener(tmp_path, browser):
    opener = browser.rename(tmp_path / ("open" if os.uname().sysname == "Darwin" else "xdg-open"))
    env = {"BROWSER": "", "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    run("report", PROFILE, "--open", cwd=tmp_path, env=env)
    assert seen_by(opener) == [str(tmp_path / "hotlap.html")]


def test_a_browser_that_stays_outlives_hotlap(tmp_path, browser):
    browser.write_text('#!/bin/sh\necho $$ > "$0.tmp"; mv "$0.tmp" "$0.saw"; exec sleep 200\n')
    run("report", PROFILE, "--open", cwd=tmp_path, env={"BROWSER": browser})
    os.kill(int(seen_by(browser)[0]), signal.SIGKILL)  # This fails if it has ended.


def test_without_a_browser_the_page_stays(tmp_path):
    done = run("report", PROFILE, "--open", cwd=tmp_path, env={"BROWSER": "no-such-browser"})
    assert "wrote hotlap.html, but cannot open it: there is no program" in done.stderr
    assert (tmp_path / "hotlap.html").exists()


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["top", PROFILE, "--json"], 2, "leave out --json"),
        (["top", PROFILE, "-o", "top.txt"], 2, "a name that ends in .html"),
        (["report", PROFILE, "-o", "page.html.gz"], 2, "a name that ends in .html"),
        (["report", "missing.txt"], 1, "missing.txt"),
    ],
)
def test_nothing_opens_after_a_failure(tmp_path, browser, words, status, message):
    done = run(*words, "--open", status=status, cwd=tmp_path, env={"BROWSER": browser})
    assert message in done.stderr
    assert list(tmp_path.iterdir()) == [browser]


def test_record_opens_the_report_of_its_profile(tmp_path, browser):
    need_sampling()
    work = "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done; exit 7"
    words = ["record", "--open", "--json", "sh", "-c", work]
    done = run(*words, status=7, cwd=tmp_path, env={"BROWSER": browser})
    assert json.loads(done.stdout)["kind"] == "profile"
    assert seen_by(browser) == [str(tmp_path / "hotlap.html")]
    assert 'id="block-profile"' in (tmp_path / "hotlap.html").read_text()
