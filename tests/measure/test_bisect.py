"""`bisect` on real repositories. tests/unit/test_bisect.c has its rates under noise; here most
commands are harnesses that print the cost which their commit holds, so the answers are exact."""

import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from repositories import commit, enter_new_repository, git, write
from sampling import need_sampling
from support import HOTLAP, environment, run, run_json

BUILD = 'git rev-parse HEAD >> "$LOG" && test ! -e broken && cat *.cost > built'
HARNESS = """awk '{ sum += $1 } END { print "BenchmarkWork 100", sum, "ns/op" }' built"""


@pytest.fixture(autouse=True)
def top(tmp_path, monkeypatch):
    yield enter_new_repository(tmp_path, monkeypatch)
    assert git("worktree", "list").count("\n") == 1


def history(costs, broken=()):
    ids = []
    for number, cost in enumerate(costs):
        Path("broken").unlink(missing_ok=True)
        files = {"main.cost": f"{cost}\n"} | ({"broken": ""} if number in broken else {})
        ids.append(commit(f"number {number}", files))
    return ids


def words(good, bad, build=BUILD, harness=HARNESS):
    return ["bisect", good, bad, "--build", build, "--no-explain", "--harness", harness]


def bisect(*ends, **commands):
    return run_json(*words(*ends, **commands))


def culprits(result):
    return [culprit["commit"] for culprit in result["culprits"]]


def built():
    return Path(os.environ["LOG"]).read_text().split()


def test_it_finds_the_commit_and_leaves_the_checkout_alone():
    ids = history([100] * 11 + [125] * 6)
    write("main.cost", "999\n")
    write("untracked", "")
    before = git("status", "--short"), git("reflog"), sorted(os.listdir(".git"))
    result = bisect(ids[0], "HEAD")
    [culprit] = result["culprits"]
    assert (result["verdict"], result["ends"]) == ("found", "slower")
    assert (culprit["commit"], culprit["parent"]) == (ids[11], ids[10])
    assert [float(x) for x in (culprit["change"], *culprit["interval"], culprit["share"])] == (
        pytest.approx([0.25, 0.25, 0.25, 1])
    )
    assert result["builds"] == len(built()) == len(set(built())) == 2 + 4
    assert (git("status", "--short"), git("reflog"), sorted(os.listdir(".git"))) == before
    again = run(*words(ids[0], "HEAD")).stdout
    assert again.startswith(f"found: {ids[11][:12]} made ") and "number 11" in again
    assert "0 builds" in again and len(built()) == 6


def test_a_figure_that_leaves_or_reaches_zero():
    ids = history([0] * 3 + [2] * 3 + [3] * 2 + [0] * 2)
    result = bisect(ids[0], ids[7])
    assert culprits(result) == [ids[3], ids[6]] and result["change"] is None
    assert [float(one["share"]) for one in result["culprits"]] == pytest.approx([2 / 3, 1 / 3])
    assert float(result["culprits"][1]["change"]) == pytest.approx(0.5)
    assert "timed afresh: up from 0." in run(*words(ids[2], ids[3])).stdout
    result = bisect(ids[6], ids[9])
    assert (culprits(result), float(result["change"])) == ([ids[8]], pytest.approx(-1))
    assert bisect(ids[0], ids[2])["verdict"] == "same"


def test_two_culprits_share_the_change():
    ids = history([100] * 2 + [130] * 4 + [200] * 2)
    result = bisect(ids[0], ids[-1])
    assert culprits(result) == [ids[2], ids[6]]
    assert [float(one["share"]) for one in result["culprits"]] == pytest.approx([0.3, 0.7])


def test_an_improvement_and_no_change():
    ids = history([100, 100, 80, 80])
    result = bisect(ids[0], ids[3])
    assert (result["ends"], culprits(result)) == ("faster", [ids[2]])
    result = bisect(ids[0], ids[1])
    assert (result["verdict"], result["culprits"], result["remaining"]) == ("same", [], [])


def test_a_harness_that_is_timed_as_a_whole_gets_a_hint():
    ids = history([100, 200])
    flags = ["--max-time", 0.1, "--min-change", 90]
    assert (
        "add --harness"
        in run("bisect", *ids, *flags, "sleep 0.01; echo BenchmarkX 9 5 ns/op").stderr
    )


def test_a_drift_is_a_range():
    ids = history([1000 + 8 * number for number in range(17)])
    result = bisect(ids[0], ids[-1])
    [left] = result["remaining"]
    assert (result["verdict"], result["culprits"]) == ("inconclusive", [])
    assert (left["good"], left["bad"], left["reason"]) == (ids[0], ids[-1], "gradual")


def test_commits_that_do_not_build():
    ids = history([100] * 6 + [150] * 3 + [150, 150, 200, 200], broken={3, 4, 10})
    assert culprits(bisect(ids[0], ids[8])) == [ids[6]]
    result = bisect(ids[8], ids[12])
    [left] = result["remaining"]
    assert (result["verdict"], left["reason"]) == ("inconclusive", "untestable")
    assert (left["good"], left["bad"], left["commits"]) == (ids[9], ids[11], 2)
    assert f"the build of {ids[3][:12]}" in run(*words(ids[3], ids[8]), status=1).stderr


@pytest.mark.parametrize("guilty", ["branch", "merge"])
def test_merges(guilty):
    [first] = history([100])
    git("checkout", "-b", "side")
    costs = [0, 50, 50] if guilty == "branch" else [0, 0, 0]
    side = [commit("side", {"side.cost": f"{cost}\n"}) for cost in costs]
    git("checkout", "main")
    on_main = commit("main")
    git("merge", "--no-commit", "side")
    merge = commit("merge", {"merge.cost": "50\n"} if guilty == "merge" else None)
    commit("last")
    assert culprits(bisect(first, "main")) == [side[1] if guilty == "branch" else merge]
    assert culprits(bisect(side[0], "main")) == [side[1] if guilty == "branch" else merge]
    diverged = run(*words(on_main, "side"))
    assert f"starts at {first[:12]}" in diverged.stderr


def test_it_follows_the_benchmark_that_lost_most():
    suite = "BenchmarkA 1 {} ns/op\nBenchmarkB 1 {} ns/op\nBenchmarkC 1 {} ns/op\n"
    costs = [(10, 10, 10), (11, 10, 10), (11, 15, 10), (11, 15, 1)]
    ids = [commit("next", {"results": suite.format(*row)}) for row in costs]
    line = ["bisect", ids[0], ids[3], "--harness", "cat results"]
    result = run_json(*line)
    assert result["benchmark"].endswith("B") and culprits(result) == [ids[2]]
    assert culprits(run_json(*line, "--focus", "A$")) == [ids[1]]


def test_it_resumes_after_an_interrupt(tmp_path):
    ids = history([100] * 11 + [125] * 6)
    marker = tmp_path / "interrupted"
    build = (
        f"if test $(git rev-parse HEAD) = {ids[12]} && mkdir {marker}; "
        f"then echo waiting; sleep 60; fi; {BUILD}"
    )
    line = [HOTLAP, *words(ids[0], ids[-1], build), "--show-output"]
    with subprocess.Popen(line, env=environment(), stdout=subprocess.PIPE, text=True) as first:
        assert first.stdout.readline() == "waiting\n"
        first.send_signal(signal.SIGINT)
        assert f"Remaining: {ids[8][:12]}..{ids[16][:12]}" in first.stdout.read()
    assert first.returncode == -signal.SIGINT
    resumed = bisect(ids[0], ids[-1], build=build)
    assert culprits(resumed) == [ids[11]] and resumed["builds"] == 3
    assert len(built()) == len(set(built())) == 6
    fresh = run_json(*words(ids[0], ids[-1], build), "--fresh")
    assert fresh["builds"] == 6 and fresh["runs"] > resumed["runs"]


def test_builds_are_not_reused_once_they_would_differ(tmp_path):
    ids = history([100, 100])
    script = tmp_path / "build.sh"
    write(script, BUILD)
    line = words(*ids, f"sh {script}")
    assert [run_json(*line)["builds"] for _ in range(2)] == [2, 0]
    write(script, BUILD + " # edited")
    assert run_json(*line)["builds"] == 2
    assert run_json(*line, env={"CFLAGS": "-Ofast"})["builds"] == 2
    [recipe] = (tmp_path / "cache").glob("hotlap/bisect/*/recipe")
    os.utime(recipe, (1e9, 1e9))
    assert run_json(*line, env={"CFLAGS": "-Ofast"})["builds"] == 2


def test_from_a_folder_of_a_linked_worktree_with_a_submodule(tmp_path, monkeypatch):
    git("init", tmp_path / "part")
    write(tmp_path / "part/part.cost", "100\n")
    git("add", ".", cwd=tmp_path / "part")
    git("commit", "-m", "part", cwd=tmp_path / "part")
    submodule = ["-c", "protocol.file.allow=always", "submodule"]
    git(*submodule, "add", tmp_path / "part", "src/part")
    ids = [commit("next", {"src/main.cost": f"{cost}\n"}) for cost in (100, 100, 200)]
    git("worktree", "add", "--detach", tmp_path / "linked")
    with monkeypatch.context() as inside:
        inside.chdir(tmp_path / "linked/src")
        build = f"git {' '.join(submodule)} update --init && cat *.cost part/*.cost > built"
        [culprit] = bisect(ids[0], ids[2], build=build)["culprits"]
    assert culprit["commit"] == ids[2] and float(culprit["change"]) == pytest.approx(0.5)
    assert git("status", "--short") == git("status", "--short", cwd="src/part") == ""
    git("worktree", "remove", "--force", tmp_path / "linked")


def test_a_cache_inside_the_checkout_is_not_used(top):
    done = run(*words(*history([100, 200])), env={"XDG_CACHE_HOME": top / "cache"})
    assert "not kept" in done.stderr and git("status", "--short") == ""


PROGRAM = """static volatile unsigned sink;
__attribute__((noinline)) void steady(void)
{
    for (int i = 0; i < 1000000; i++)
        sink += i;
}
__attribute__((noinline)) void parse(int length)
{
    for (int i = 0; i < length * %d; i++)
        sink ^= i;
}
int main(void)
{
    steady();
    parse(1000000);
}
"""


@pytest.mark.linux
@pytest.mark.skipif(not shutil.which("cc"), reason="it needs a C compiler")
def test_it_times_a_program_and_names_the_function(top):
    """The command names the checkout's own program, which each commit must replace."""
    need_sampling()
    ids = [commit("next", {"main.c": PROGRAM % factor}) for factor in (1, 1, 12, 12)]
    subprocess.run(["cc", "main.c", "-o", "program"], check=True)
    flags = ["--build", "cc -g main.c -o program", "--metric", "cpu", "--min-change", 50]
    [culprit] = run_json("bisect", ids[0], ids[3], *flags, top / "program")["culprits"]
    function = culprit["functions"][0]
    assert culprit["commit"] == ids[2] and culprit["interval"][0] > 1
    assert (function["name"], function["touched"]) == ("parse", True) and function["delta"] > 0


@pytest.mark.linux
@pytest.mark.skipif(not shutil.which("valgrind"), reason="it needs Valgrind")
def test_simulated_instructions_find_one_percent_with_one_run_in_the_middle():
    source = PROGRAM.replace("1000000", "10000")
    ids = [commit("next", {"main.c": source % factor}) for factor in (100, 100, 101)]
    flags = ["--build", "cc main.c -o program", "--metric", "instructions", "--simulate", "-N"]
    result = run_json("bisect", ids[0], ids[2], *flags, "./program")
    [culprit] = result["culprits"]
    assert result["simulated"] and culprit["commit"] == ids[2] and 0.009 < culprit["change"] < 0.01
    assert [(one["name"], one["touched"]) for one in culprit["functions"]] == [("parse", True)]
    assert result["runs"] == 2 * 2 + 1 + 2 * 2  # The ends, the middle, and the confirmation.


def test_it_names_the_functions_that_a_commit_touched():
    sources = {
        "a.c": "int\nc_one(int a,\n  int b)\n{\nagain:\n    if (call(a)) {\n        N;\n    }\n}\n"
        "static int spared(void) { return 1; }\nint table[] = {N};\n",
        "b.py": "class A:\n    def spared(self):\n        pass\n\n    def py_one(self):\n"
        "        with open(N):\n            call(N)\n\ncall(N)\n",
        "c.go": "func (t *T) GoOne(n int) (int, error) {\n\tfor call(N) {\n\t}\n}\n",
        "d.rs": "impl A {\n    pub(crate) fn rust_one<T>(\n        a: T,\n    ) -> u8 {\n"
        "        let a = call(N);\n    }\n    fn spared() {}\n}\n",
    }
    for cost in ("100", "200"):
        commit("next", {"main.cost": cost} | {n: s.replace("N", cost) for n, s in sources.items()})
    assert "It edited c_one, py_one, GoOne, rust_one." in run(*words("HEAD~", "HEAD")).stdout


def test_history_prints_the_command_for_each_step(tmp_path):
    ids = history([100] * 3 + [150] * 3)
    rows = [f"old{n},{100 + n % 2}" for n in range(8)] + [f"{ids[0]},100", f"{ids[5]},150"]
    rows += [f"new{n},{150 + n % 2}" for n in range(8)]
    write(tmp_path / "times.csv", "\n".join(["commit,ms", *rows]))
    [step] = run_json("history", tmp_path / "times.csv")["changes"]
    assert step["bisect"] in run("history", tmp_path / "times.csv").stdout
    filled = [{"BUILD": BUILD, "COMMAND": HARNESS}.get(w, w) for w in shlex.split(step["bisect"])]
    assert culprits(run_json(*filled[1:], "--harness")) == [ids[3]]


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("HEAD~ HEAD", 2, "the command to time"),
        ("HEAD~ HEAD true --focus a", 2, "need --harness"),
        ("HEAD HEAD~ true", 1, "name the older commit first"),
        ("HEAD main true", 1, "the same commit"),
        ("nothing HEAD true", 1, "'nothing' is no commit"),
        ("HEAD~ HEAD false", 1, "false`"),
        ("HEAD~ HEAD --harness true", 1, "no benchmark results"),
    ],
)
def test_what_cannot_be_searched(line, status, message):
    history([1, 1])
    assert message in run("bisect", *line.split(), status=status).stderr
