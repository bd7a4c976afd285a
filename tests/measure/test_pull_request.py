"""The GitHub Action's steps and the plain script, on local repositories. `gh` is a stand-in."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import cmarkgfm
import pytest
from repositories import commit, enter_new_repository, git, write
from support import HOTLAP, ROOT, environment

RESULTS = "BenchmarkParse 1 {} ns/op\nBenchmarkCalm 1 50 ns/op\n"

GH = f"""#!{sys.executable}
import json, os, pathlib, sys
path = pathlib.Path(os.environ["COMMENTS"])
comments, words = json.loads(path.read_text()), sys.argv[1:]
if os.environ["GH_TOKEN"] == "read-only" and "--method" in words:
    sys.exit("HTTP 403")
if "POST" in words and "repos/o/r/issues/7/comments" in words:
    comments.append(words[-1].removeprefix("body="))
elif "PATCH" in words:
    number = int(words[-3].removeprefix("repos/o/r/issues/comments/"))
    comments[number] = words[-1].removeprefix("body=")
else:
    assert "repos/o/r/issues/7/comments" in words
    print(*(n for n, c in enumerate(comments) if c.endswith(os.environ["HOTLAP_MARK"])), sep="\\n")
path.write_text(json.dumps(comments))
"""


@pytest.fixture(autouse=True)
def top(tmp_path, monkeypatch):
    """The branch `change` doubles one benchmark, and main has become slower since it left."""
    path = enter_new_repository(tmp_path, monkeypatch)
    write(tmp_path / "bin/gh", GH, 0o755)
    write(tmp_path / "comments", '["a review"]')
    monkeypatch.setenv("COMMENTS", str(tmp_path / "comments"))
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{HOTLAP.parent}:{os.environ['PATH']}")
    commit("first", {"results": RESULTS.format(100), "work": "true"})
    git("branch", "change")
    commit("later", {"results": RESULTS.format(900)})
    git("checkout", "change")
    commit("slower", {"results": RESULTS.format(200), "work": "sleep 0.05"})
    commit("tidy")
    return path


def script(*words, status):
    line = [ROOT / "tools/pull-request.sh", *words]
    done = subprocess.run(line, env=environment(), capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout


def test_the_comment_leads_with_what_moved_and_folds_the_rest():
    comment = script("main", "--harness", "cat results", status=3)
    shown, folded = comment.split("<details>")
    assert shown.startswith("### Performance: fail\n") and "BenchmarkCalm" not in shown
    assert "+100.0%" in shown and "BenchmarkParse" not in folded
    page = cmarkgfm.github_flavored_markdown_to_html(comment)
    assert page.index("<td>BenchmarkParse</td>") < page.index("<td>BenchmarkCalm</td>")
    passed = script("main", "--fail-above", "150", "--harness", "cat results", status=0)
    assert passed.startswith("### Performance: pass\n")


def test_a_command_that_moved_is_explained():
    shown, folded = script("main", "-r", "8", "sh work", status=3).split("<details>")
    assert "#### slower: " in shown and "| median |" in folded and "| median |" not in shown
    assert "#### Why " not in folded


def test_a_failure_gives_a_comment_without_its_output():
    comment = script("main", "--build", "echo secret; false", "true", status=1)
    assert comment.startswith("### Performance: fail\n") and "secret" not in comment
    assert "base could not be found" in script("absent", "true", status=1)


def run_action(folder, **inputs):
    """Does what GitHub's runner does with action.yml, and returns the last step's exit status."""
    text = (ROOT / "action.yml").read_text()
    defaults = re.findall(r"^  ([\w-]+):\n    description: .*\n    default: (.*)", text, re.M)
    given = {name: value.strip('"') for name, value in defaults}
    given |= {"base": "main", "name": "job", "token": "writable"} | inputs
    context = {f"inputs.{name}": value for name, value in given.items()}
    context["github.event.pull_request.number"] = "7"
    outputs = folder / "outputs"
    outputs.write_text("")
    for step in text.split("\n  steps:\n")[1].split("\n\n"):
        for line in outputs.read_text().splitlines():
            name, value = line.split("=", 1)
            context[f"steps.compare.outputs.{name}"] = value
        variables = re.findall(r"^ +([A-Z_]+): \$\{\{ (\S+) \}\}", step, re.M)
        env = {name: context[key] for name, key in variables} | {
            "GITHUB_ACTION_PATH": ROOT,
            "GITHUB_REPOSITORY": "o/r",
            "GITHUB_OUTPUT": outputs,
            "GITHUB_STEP_SUMMARY": folder / "summary",
            "RUNNER_TEMP": folder,
        }
        line = re.search(r"run: (.*)", step)[1]
        status = subprocess.run(["bash", "-e", "-c", line], env=environment(env)).returncode
        if status:
            return status
    return 0


def test_the_action_keeps_one_comment_in_a_shallow_clone(top, tmp_path, monkeypatch):
    git("clone", "--depth", "1", "--branch", "change", top.as_uri(), tmp_path / "clone")
    monkeypatch.chdir(tmp_path / "clone")
    build = 'test -z "$GH_TOKEN" && cp results "the results"'
    inputs = {"command": "cat 'the results'\n", "build": build, "harness": "true"}
    monkeypatch.delenv("GH_TOKEN", raising=False)

    def comments():
        return [c.split("\n")[0] for c in json.loads(Path(os.environ["COMMENTS"]).read_text())]

    assert run_action(tmp_path, **inputs) == 3
    assert comments() == ["a review", "### Performance: fail"]
    assert run_action(tmp_path, **inputs, flags="-p 'exit 0'\n--fail-above 150") == 0
    assert comments() == ["a review", "### Performance: pass"]
    assert run_action(tmp_path, **inputs, token="read-only") == 3
    assert comments() == ["a review", "### Performance: pass"]
    assert (tmp_path / "summary").read_text().count("### Performance: ") == 3


ACTIONLINT = shutil.which("actionlint", path=f"{ROOT}/build/venv/bin:{os.environ['PATH']}")


@pytest.mark.skipif(not ACTIONLINT, reason="`make test-deps` installs actionlint")
def test_actionlint_accepts_the_action_and_the_docs_workflow():
    """actionlint checks a local action's file when a workflow uses it."""
    [workflow] = re.findall(
        r"```yaml\n(.*?)```", (ROOT / "docs/reference/gates.md").read_text(), re.S
    )
    write(".github/workflows/speed.yml", re.sub(r"\S+/hotlap@\S+", "./", workflow))
    shutil.copy(ROOT / "action.yml", ".")
    subprocess.run([ACTIONLINT], check=True)
