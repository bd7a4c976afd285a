"""`bench`: what it runs, when it stops, and what it leaves behind. No test needs two real times to
be close; tests/unit/test_calibration.c simulates those cases."""

import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import HOTLAP, environment, on_terminal, run, run_json

QUICK, SLOW = "sleep 0.001", "sleep 0.2"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    (tmp_path / "temp").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temp"))
    yield
    assert not list((tmp_path / "temp").iterdir())
    assert not list(tmp_path.glob(".hotlap-*"))


def bench(*words, **options):
    return json.loads(run("bench", "--json", *words, **options).stdout)


def log():
    return Path("log").read_text().split()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_ended(pid_file):
    try:
        stat = Path(f"/proc/{Path(pid_file).read_text().strip()}/stat").read_text()
    except OSError:
        return True
    return stat.rsplit(")", 1)[1].split()[0] == "Z"


def hang(pid_file):
    """A command that waits for a child of its own, whose id appears in the file."""
    return f"sleep 100 & echo $! > {pid_file}.new; mv {pid_file}.new {pid_file}; wait"


@contextmanager
def running(*words, until, **options):
    with subprocess.Popen(
        [HOTLAP, "bench", *words],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=environment(),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **options,
    ) as process:
        try:
            wait_until(Path(until).exists)
            yield process
        finally:
            process.kill()


def test_a_clear_difference_ends_the_run_and_trips_the_gate():
    done = run(
        "bench",
        "-N",
        QUICK,
        SLOW,
        "--max-time",
        100,
        "--fail-above",
        10,
        "--save",
        "a.json",
        status=3,
    )
    assert done.stdout.startswith(f"Gate tripped: {SLOW} is ")
    assert f"\nslower: {SLOW}, against {QUICK}\n" in done.stdout
    assert "█" in done.stdout
    assert "--fail-above allows 10%" in done.stderr
    saved = json.loads(Path("a.json").read_text())
    assert saved["stopped"] == "settled"
    assert saved["error_rate"] < 0.005
    assert saved["commands"][1]["min_s"] >= 0.2


def test_a_gain_passes_the_gate():
    [comparison] = bench("-N", "-r", 10, SLOW, QUICK, "--fail-above", 0)["comparisons"]
    assert (comparison["command"], comparison["verdict"]) == (QUICK, "faster")


def test_one_round_leaves_the_gate_undecided_unless_the_loss_is_gross():
    words = ["bench", "-N", "--max-time", "1ms", "--fail-above", 1]
    done = run(*words, SLOW, SLOW)
    assert done.stdout.startswith("Gate undecided") and "\ninconclusive" in done.stdout
    assert "1 round of" in done.stdout
    assert "inconclusive whether" in done.stderr
    run(*words, SLOW, SLOW, "--fail-undecided", status=4)
    run(*words, "true", "sleep 1", status=3)


def test_a_wide_margin_gives_same():
    result = bench("-N", "-r", 20, "--metric", "memory", "--min-change", 50, "true", "true")
    assert result["comparisons"][0]["verdict"] == "same"


def test_rounds_are_complete_and_of_random_order():
    result = bench("-r", 40, *(f"echo {letter} >> log" for letter in "abc"))
    rounds = ["".join(log()[i : i + 3]) for i in range(0, len(log()), 3)]
    assert len(rounds) == 40
    assert {"".join(sorted(one)) for one in rounds} == {"abc"}
    assert len(set(rounds)) >= 4
    assert result["error_rate"] == 0.05 / 2


@pytest.mark.parametrize(
    ("words", "runs"),
    [(["-M", 3], 3), (["-m", 4, "--max-time", "1ms"], 4), (["-r", 12, "--max-time", "1ms"], 12)],
)
def test_bounds_on_the_runs(words, runs):
    assert bench("-w", 2, *words, "echo x >> log")["commands"][0]["n"] == runs
    assert len(log()) == runs + 2


def test_a_shared_setup_runs_once_and_each_prepare_before_its_command():
    bench(
        *("-r", 3, "-w", 1, "-s", "mkdir made; echo setup >> log", "-c", "rmdir made"),
        *("-p", "echo pa >> log", "-p", "echo pb >> log", "echo a >> log", "echo b >> log"),
    )
    assert log()[0] == "setup"
    assert (
        sorted(zip(log()[1::2], log()[2::2], strict=True)) == [("pa", "a")] * 4 + [("pb", "b")] * 4
    )
    assert not Path("made").exists()


def test_setups_that_differ_are_interleaved_only_on_request():
    words = ["-r", 2, "-L", "v", "1,2", "-s", "echo {v} > state", "cat state >> log"]
    done = run("bench", *words, "--json")
    assert log() == ["1", "1", "2", "2"]
    assert "--interleave" in done.stderr
    assert {one["round"] for one in json.loads(done.stdout)["runs"]} == {None}
    assert {one["round"] for one in bench(*words, "--interleave")["runs"]} == {1, 2}


def test_the_shells_start_is_subtracted():
    Path("slow-shell").write_text('#!/bin/sh\nsleep 0.6\nexec /bin/sh "$@"\n')
    Path("slow-shell").chmod(0o755)
    done = run("bench", "--json", "-r", 3, "--max-time", 1, "-S", "./slow-shell -e", ":")
    result = json.loads(done.stdout)
    assert result["shell_s"] >= 0.6
    assert result["commands"][0]["min_s"] < 0.6
    assert "-N" in done.stderr


def test_without_a_shell_words_are_split_and_not_expanded():
    line = r"""printf [%s] a\ b 'c "d' "e\"\n" '' $HOME *"""
    run("bench", "-N", "-r", 1, "--output", "./out", line)
    assert Path("out").read_text() == r"""[a b][c "d][e"\n][][$HOME][*]"""


def test_every_run_gets_the_whole_input():
    Path("in").write_text("x y\n")
    bench("-r", 3, "--input", "in", "cat >> log")
    assert log() == ["x", "y"] * 3
    assert "is an input" in run("bench", "--input", "in", "--save", "./in", "cat", status=1).stderr


def test_where_output_goes():
    bench("-r", 2, "--output", "pipe", "test -p /dev/stdout && seq 200000")
    assert "shown" not in run("bench", "-r", 1, "-n", "quiet", "echo shown").stdout
    assert run("bench", "-r", 2, "--show-output", "echo hi").stdout.startswith("hi\nhi\n")


def test_memory_cpu_time_and_counters_follow_the_work():
    big = f"{sys.executable} -c 'b\"x\" * 200_000_000'"
    result = bench("-N", "-r", 2, "--metric", "memory", "true", big)
    small, large = result["commands"]
    assert small["peak_bytes"] < 100e6 < 200e6 < large["peak_bytes"] < 300e6
    assert large["user_s"] + large["system_s"] > small["user_s"] + small["system_s"]
    assert result["comparisons"][0]["change"] > 1


def test_a_counter_counts_the_command_and_not_its_hooks():
    heavy = "for i in $(seq 30); do /bin/true; done"
    done = run(
        "bench",
        "--json",
        "-N",
        "-r",
        6,
        "--metric",
        "page-faults",
        "-p",
        heavy,
        "true",
        f"sh -c '{heavy}'",
        status=(0, 1),
    )
    if "cannot count page-faults" in done.stderr:
        pytest.skip(done.stderr)
    result = json.loads(done.stdout)
    one, thirty = (command["page_faults"] for command in result["commands"])
    assert 0 < 20 * one < thirty
    many = bench("-N", "-r", 300, "--counters", "page-faults", "true")["runs"]
    assert all(one / 2 < each["page_faults"] < one * 2 for each in many)
    assert result["comparisons"][0]["verdict"] == "slower"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["true", "echo oh >&2; echo no >&2; exit 7"], "exit status 7; it printed: oh no"),
        (["false"], "status 1; --show-output"),
        (["kill -9 $$"], "signal 9"),
        (["-N", "no-such-program x"], "no program called no-such-program"),
        (["-N", "-i", "./absent"], "cannot start ./absent: No such file"),
        (["-i", "-p", "echo why; false", "true"], "prepare command `echo why; false`"),
        (["--input", "absent", "cat"], "cannot read absent"),
        (["--check-output", "seq 3", "seq 2; echo 4"], 'line 3: "3" against "4"'),
        (["--check-output", "echo a", "printf a"], "with no newline"),
        (["--check-output", "-i", "true", "false"], "exit with 0 and 1"),
    ],
)
def test_a_failure_stops_the_run_and_cleans_up(words, message):
    done = run("bench", *words, "-c", "touch cleaned", "--export-json", "a.json", status=1)
    assert message in done.stderr
    assert done.stdout == ""
    assert Path("cleaned").exists()
    assert not Path("a.json").exists()


def test_ignored_failures_are_counted_with_a_warning():
    done = run("bench", "--json", "-i", "-r", 2, "exit 5")
    assert [one["exit_code"] for one in json.loads(done.stdout)["runs"]] == [5, 5]
    assert "failed in 2 of 2 runs" in done.stderr


def test_an_output_that_cannot_be_written_is_refused_before_any_run():
    run("bench", "--export-csv", "absent/a.csv", "touch ran", status=1)
    assert not Path("ran").exists()


def test_a_timeout_ends_the_commands_children():
    assert "timed out after 2 s" in run("bench", "-i", "--timeout", 2, hang("pid"), status=1).stderr
    wait_until(lambda: has_ended("pid"))


def test_a_server_from_the_setup_lasts_to_the_end_and_no_longer():
    alive = "kill -0 $(cat pid)"
    bench("-r", 2, "-s", "sleep 100 & echo $! > pid", "-c", alive, alive)
    wait_until(lambda: has_ended("pid"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_reports_the_complete_rounds(number):
    third_hangs = f"echo x >> log; [ $(wc -l < log) -lt 3 ] || {{ {hang('pid')}; }}"
    words = ["true", third_hangs, "--json", "-c", "touch cleaned", "--export-csv", "a.csv"]
    with running(*words, until="pid") as process:
        process.send_signal(number)
        result = json.loads(process.communicate(timeout=60)[0])
        assert process.returncode == -number
    assert result["stopped"] == "interrupt"
    assert [command["n"] for command in result["commands"]] == [2, 2]
    assert Path("cleaned").exists() and Path("a.csv").exists()
    wait_until(lambda: has_ended("pid"))


def test_children_end_even_if_hotlap_is_killed():
    with running(hang("pid"), until="pid") as process:
        process.kill()
    wait_until(lambda: has_ended("pid"))


def test_progress_is_shown_on_a_terminal():
    assert "░ round " in on_terminal(["bench", "-r", "8", SLOW], lambda pipe: None).replace(
        "█", "░"
    )


def git(*words):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
    command = ["git", "-C", "repo", *identity, *words]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def repository():
    """Two commits of sub/source, and a change that is not committed."""
    source = Path("repo/sub/source")
    source.parent.mkdir(parents=True)
    git("init")
    for text in ("old", "new"):
        source.write_text(text + "\n")
        git("add", ".")
        git("commit", "-m", text)
    source.write_text("edited\n")
    yield source.parent
    assert len(git("worktree", "list").splitlines()) == 1
    assert git("status", "--short") == " M sub/source\n"


def test_git_builds_and_compares_two_revisions(repository):
    show = f"cat built >> {Path('log').resolve()}"
    words = ["--git", "HEAD~", "HEAD", "--build", "cp source built", "-r", 3, "-n", "a", "-n", "b"]
    result = bench(*words, show, "true", cwd=repository)
    assert sorted(log()) == ["new"] * 3 + ["old"] * 3
    assert [(c["base"], c["command"]) for c in result["comparisons"]] == [
        ("HEAD~: a", "HEAD: a"),
        ("HEAD~: b", "HEAD: b"),
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["HEAD", "nowhere"], "'nowhere' is no commit"),
        (
            ["HEAD~", "HEAD", "--build", "cat source; grep -q old source"],
            "build of HEAD: it failed with exit status 1; it printed: new",
        ),
        (["HEAD~", "HEAD", "--check-output"], '"old" against "new"'),
    ],
)
def test_git_failures_leave_no_worktree(repository, words, message):
    assert message in run("bench", "--git", *words, "cat source", cwd=repository, status=1).stderr


def test_an_interrupted_build_leaves_no_worktree(repository):
    words = ["--git", "HEAD~", "HEAD", "--build", hang(Path("pid").resolve()), "true"]
    with running(*words, until="pid", cwd=repository) as process:
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.communicate(timeout=60)[1]
    wait_until(lambda: has_ended("pid"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "name the commands"),
        (["a", "-L", "x"], "needs VAR VALUES"),
        (["a", "-P", "x", "3", "1"], "upwards"),
        (["a", "-P", "x", "0.5", "1"], "-D STEP"),
        (["a", "-P", "x", "1", "1e9"], "more than 10000"),
        (["a", "-L", "x", "1", "-L", "x", "2"], "two parameters"),
        (["a", "b", "c", "-p", "x", "-p", "y"], "each of the 3"),
        (["a", "-n", "x", "-n", "y"], "more names"),
        (["a", "--fail-above", "5"], "two commands"),
        (["a", "--build", "make"], "--git"),
        (["a", "--max-time", "0"], "above 0"),
        (["a", "-m", "5", "-M", "2"], "above --max-runs"),
        (["a", "--metric", "heat"], "wall, cpu"),
        (["a", "--output", "a.json"], "use -o"),
        (["a", "--save", "x", "-o", "x"], "two outputs"),
        (["-N", "echo 'a"], "quote open"),
    ],
)
def test_wrong_usage(words, message):
    assert message in run("bench", *words, status=2).stderr


def test_the_environments_size_varies_between_rounds_and_not_within():
    bench("-r", 8, "env | wc -c >> a", "env | wc -c >> b")
    sizes = Path("a").read_text().split()
    assert sizes == Path("b").read_text().split() and len(set(sizes)) > 4


@pytest.mark.parametrize("flags", [[], ["-w", 1], ["--check-output"], ["-s", ":", "-s", ":;:"] * 2])
def test_a_timeout_keeps_the_other_results(flags):
    commands = ["sleep 60", "sleep 0.001", "sleep 60 #2", "sleep 0.002"]
    words = ["-r", 3, "--timeout", 1, "-c", "echo cleaned >> log", "--save", "saved.json"]
    if flags:
        commands[2] = "sleep 0.003"
    result = bench(*words, *flags, *commands, status=1)
    left = [command for command in commands if "60" not in command]
    assert [(row["command"], row["n"]) for row in result["commands"]] == [(c, 3) for c in left]
    assert [(row["base"], row["command"]) for row in result["comparisons"]] == [
        (left[0], command) for command in left[1:]
    ]
    lost = [command for command in commands if "60" in command]
    assert [row["label"] for row in result["timed_out"]] == lost and "cleaned" in log()
    assert [row["name"] for row in run_json("show", "saved.json")["failures"]] == lost


def test_a_late_timeout_trips_the_gate():
    late = "echo x >> log; [ $(wc -l < log) -lt 3 ] || sleep 60"
    result = bench("-r", 4, "--timeout", 1, "--fail-above", 1e6, "true", late, ":", status=3)
    assert [row["n"] for row in result["commands"]] == [4, 4] and len(log()) == 3
    assert (result["gate_checks"][0]["kind"], result["gate_checks"][0]["name"]) == ("failed", late)


def test_a_reference_comes_first_and_has_no_parameters():
    words = ["-r", 1, "--reference", "true {n}", "--reference-name", "old", "-L", "n", "1,2"]
    result = bench(*words, "-n", "new {n}", ": {n}", "--export-csv", "out.csv")
    assert [(row["base"], row["command"]) for row in result["comparisons"]] == [
        ("old", "new 1"),
        ("old", "new 2"),
    ]
    assert [row["parameters"] for row in result["commands"]] == [{}, {"n": "1"}, {"n": "2"}]
    last_cells = [line.split(",")[-1] for line in Path("out.csv").read_text().splitlines()]
    assert last_cells == ["parameter_n", "", "1", "2"]


def test_conclude_follows_every_run_even_one_that_fails():
    hooks = ["-p", "echo p >> log", "--conclude", "echo c >> log"]
    bench("-w", 1, "-r", 2, *hooks, "echo run >> log")
    run("bench", *hooks, "echo run >> log; false", status=1)
    assert log() == ["p", "run", "c"] * 4


def test_only_the_listed_exit_statuses_are_ignored():
    assert bench("-r", 1, "--ignore-failure=1,3", "exit 3")["runs"][0]["exit_code"] == 3
    assert "status 2" in run("bench", "--ignore-failure=1,3", "exit 2", status=1).stderr
    bench("-r", 1, "--ignore-failure=all-non-zero", "exit 2")
    assert "0 to 255" in run("bench", "--ignore-failure=256", "true", status=2).stderr


def test_no_run_of_hours_is_proposed():
    uneven = "echo x >> log; sleep 0.$(( $(wc -l < log) % 2 ))"
    text = run("bench", "-r", 2, "--min-change", 0.001, "sleep 0.03", uneven).stdout
    assert "is ruled out" in " ".join(text.split()) and "--max-time" not in text


def test_output_that_looks_like_folded_stacks_does_not_hang_it():
    assert "echo" in run("bench", "--runs", 2, "echo 'main;work 7'").stdout
