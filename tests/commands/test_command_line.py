"""Help, wrong usage, the terminal, and the examples in the help and the docs."""

import os
import re
import shutil
import subprocess
import sys
import time

import pytest
from sampling import system_refuses
from scoreboard import as_lines, random_launches
from suites import matrix, write_suite
from support import DATA, EXAMPLES, HOTLAP, ROOT, environment, on_terminal, run, unpacked


def commands():
    listing = run("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()]


REPOSITORY = """git init -q -b main && echo : > work.sh && git add work.sh
for tag in v1.0 v1.1 v1.2; do
    git -c user.name=t -c user.email=t@example.org commit -q --allow-empty -m $tag && git tag $tag
done"""


@pytest.fixture
def workspace(tmp_path):
    """A folder with the files that examples name."""
    (tmp_path / "profile.txt").write_bytes(unpacked(DATA / "threads-with-spaces.txt.gz"))
    shutil.copy(EXAMPLES / "nsight-samples.sqlite", tmp_path / "report.sqlite")
    (tmp_path / "trace.json").write_bytes(unpacked(EXAMPLES / "training-steps.json.zst"))
    (tmp_path / "run.log").write_bytes(unpacked(DATA / "mmtk-binding.log.gz"))
    (tmp_path / "handler.py").write_bytes(unpacked(DATA / "mmtk-handler.py.gz"))
    for name, work in (("before", 900), ("after", 1200)):
        (tmp_path / f"{name}.txt").write_text(f"main;work {work}\nmain;rest 500\n")
    for number in "123":
        for name in ("old", "new"):
            results = f"BenchmarkWork 9 100{number} ns/op\nBenchmarkWork 9 990 ns/op\n"
            (tmp_path / f"{name}{number}.txt").write_text(results)
    (tmp_path / "launches.jsonl").write_text(as_lines(random_launches(1, 3)))
    (tmp_path / "timings.csv").write_text("commit,ms\na1,10\nb2,11\n")
    write_suite(tmp_path, matrix(2))
    (tmp_path / "examples").symlink_to(EXAMPLES)
    (tmp_path / "ranks").symlink_to(DATA / "ranks" / "slow")
    subprocess.run(["sh", "-ec", REPOSITORY], cwd=tmp_path, env=environment(), check=True)
    return tmp_path


def run_example(line, folder):
    line = line.replace("perf script |", "cat profile.txt |")
    env = environment({"PATH": f"{HOTLAP.parent}:{os.environ['PATH']}"})
    env["XDG_CACHE_HOME"] = f"{folder}-cache"
    done = subprocess.run(["sh", "-c", line], cwd=folder, env=env, capture_output=True, text=True)
    if done.returncode and line.startswith("hotlap record") and system_refuses(done.stderr):
        return None
    assert done.returncode == 0, (line, done.stderr)
    return done.stdout


EXAMPLE = re.compile(r"^(?:  |\$ )?((?:perf script \| )?hotlap [a-z].*)$", re.MULTILINE)


def test_every_command_has_examples_that_run(workspace):
    assert {"show", "top", "fold", "flame"} <= set(commands())
    for command in commands():
        text = run(command, "--help").stdout
        assert text == run("help", command).stdout
        assert max(map(len, text.splitlines())) <= 100
        examples = EXAMPLE.findall(text)
        assert len(examples) >= 2
        for example in examples:
            run_example(example, workspace)


PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks_of(language):
    return [b for p in PAGES for b in re.findall(f"```{language}\n(.*?)```", p.read_text(), re.S)]


def test_the_docs_examples_run(workspace):
    examples = EXAMPLE.findall("".join(blocks_of("sh")))
    assert examples
    for example in examples:
        run_example(example, workspace)


def test_the_docs_show_what_is_printed(workspace):
    """In a `console` block, a line with an ellipsis alone stands for any lines."""
    sessions = re.findall(r"^\$ (.*)\n((?:[^$].*\n|\n)*)", "".join(blocks_of("console")), re.M)
    assert sessions
    for command, shown in sessions:
        printed = run_example(command, workspace)
        for excerpt in re.split("^…\n", shown, flags=re.M):
            assert excerpt.strip("\n") in printed, command


def test_the_docs_links_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        found = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
        return {*found, *(f"{anchor}-1" for anchor in found if found.count(anchor) > 1)}

    broken = []
    for page in [*PAGES, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"]:
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["flmae"], "did you mean 'flame'?"),
        (["pgo", "trian"], "did you mean 'train'?"),
        (["top", "--calers", "f"], "did you mean --callers?"),
        (["top", "--top", "-1"], "whole number"),
        (["top", "--json", "--csv"], "only one of --json, --csv and --markdown"),
        (["record", "--markdown", "--json", "true"], "only one of"),
        (["top", "--json", "-o", "x.csv"], "leave out the flag, or change the name"),
        (["bench", "--markdown", "-o", "x.html", "true"], "leave out the flag"),
        (["top", "--top"], "needs a value"),
        (["top", "--tree=1"], "takes no value"),
        (["top", "--sort", "name"], "self|total"),
        (["top", "--focus", "f("], "not a regular expression"),
        (["top", "--time", "1..2"], "units"),
        (["top", "--time", "2s..1s"], "does not end after"),
        (["top", "--callers", "a", "--callees", "b"], "not both"),
        (["fold", "-j", "0"], "whole number"),
        (["fold", "--from", "xml"], "perf-script"),
        (["fold", "--context"], "perf script --inline"),
        (["flame", "-o", "x.png"], ".svg"),
        (["top", "-o", "x.svg"], "`hotlap flame`"),
        (["fold", "-o", "x.json.gz"], "wrong name for folded stacks"),
        (["flamegraph"], "did you mean 'flame'?"),
        (["--json", "top"], "the command comes first"),
        ([], "Usage"),
    ],
)
def test_wrong_usage_exits_with_2(words, message):
    done = run(*words, stdin="a 1\n", status=2)
    assert done.stdout == ""
    assert message in done.stderr


def test_a_long_flag_with_one_dash():
    assert run("top", "-json", "-j1", stdin="a 1\n").stdout.startswith("{")


@pytest.mark.parametrize(
    ("text", "advice"),
    [("a;b 1\n", "it is a profile"), ("\x7fELF\0", "record"), ('{"hotlap_history":1}', "history")],
)
def test_frames_knows_what_else_a_file_is(text, advice):
    assert advice in run("frames", stdin=text, status=1).stderr


def test_colour_only_on_a_terminal():
    def feed(pipe):
        pipe.write(b"a;b 1\n")

    assert "\x1b[1m" in on_terminal(["show"], feed)
    assert "\x1b" not in on_terminal(["show"], feed, {"NO_COLOR": "1"})


def test_progress_appears_after_a_second_and_is_taken_down():
    def feed(pipe):
        pipe.write(b"a;b 1\n" * 500_000)
        time.sleep(1.2)
        pipe.write(b"a;b 1\n" * 100_000)

    printed = on_terminal(["fold"], feed)
    assert "\rstandard input: " in printed
    assert printed.endswith("\r\x1b[Ka;b 600000\r\n")


def test_the_layer_check_notices_faults(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "a.c").write_text(
        '#include "io/sink.h"\n#include "base/str.h"\nexit(1);\n'
    )
    done = subprocess.run(
        [sys.executable, ROOT / "tools" / "check_layers.py", tmp_path],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert [line.split(":")[1] for line in done.stderr.splitlines()] == ["1", "3"]


def test_the_layer_check_keeps_analyses_and_handwritten_json_out_of_writers(tmp_path):
    (tmp_path / "write").mkdir()
    (tmp_path / "write" / "a.c").write_text(
        '#include "analyze/profile/view.h"\n#include "analyze/profile/call_tree.h"\n'
        "hl_escape_json(out, name);\n"
    )
    done = subprocess.run(
        [sys.executable, ROOT / "tools" / "check_layers.py", tmp_path],
        capture_output=True,
        text=True,
    )
    assert [line.split(":")[1] for line in done.stderr.splitlines()] == ["2", "3"]


@pytest.mark.parametrize(
    ("owner", "line"),
    [
        ("exec/child.c", "pid_t pid = vfork();"),
        ("exec/child.c", "posix_spawn(&pid, path, NULL, NULL, argv, environ);"),
        ("io/signals.c", "sigaction(SIGINT, &action, NULL);"),
        ("io/proc.c", 'open("/proc/stat", O_RDONLY);'),
        ("io/files.c", "DIR *folder = opendir(path);"),
    ],
)
def test_the_layer_check_keeps_each_job_with_its_owner(owner, line, tmp_path):
    for name in (owner, "pgo/a.c"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(line)
    check = [sys.executable, ROOT / "tools" / "check_layers.py", tmp_path]
    (fault,) = subprocess.run(check, capture_output=True, text=True).stderr.splitlines()
    assert f"pgo/a.c:1: only {owner}" in fault


@pytest.mark.parametrize(
    ("start", "advice"),
    [
        (b'{"hotlap_history": 1, "commit": "a", "wl": "w", "value": 1}\n', "hotlap history"),
        (b'{"commit": "a", "arch": "x", "wl": "w", "x_cpu": 1.5}\n', "hotlap history"),
        (b"\xfflprofi\x81" + bytes(64), "hotlap pgo show"),
        (b"\x81rforpl\xff" + bytes(64), "hotlap pgo show"),
        (b"adcg*22B" + bytes(64), "hotlap pgo show"),
        (b"\x7fELF\2\1\1" + bytes(64), "hotlap record"),
    ],
)
def test_a_file_for_another_command_names_that_command(start, advice):
    assert advice in run("show", stdin=start, status=1).stderr
