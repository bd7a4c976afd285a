"""The timer sampler: it measures what the programs are built to spend, and changes nothing that
they can observe. Each program's run without hotlap says how it should behave."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from sampling import SOURCES, built, folder, need_root, share_through, tool, weight_through
from support import HOTLAP, environment, fold, run

pytestmark = [pytest.mark.linux, pytest.mark.native]

MS = 1e6
SAVED = "hotlap.pprof"
TIMER = ["record", "--sampler", "timer"]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def habits():
    return built("habits.c", "-fomit-frame-pointer", "-Wl,-rpath,$ORIGIN")


def outcome(*words, **variables):
    env = {**environment(), **variables}
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, env=env)
    status = done.returncode if done.returncode >= 0 else 128 - done.returncode
    return status, done.stdout, done.stderr


def undisturbed(*command, **variables):
    """The command's stacks, once it has behaved exactly as it does without hotlap."""
    alone = outcome(*command, **variables)
    assert outcome(HOTLAP, *TIMER, "-q", *command, **variables) == alone
    assert alone[0] in (0, 128 + 9) and os.listdir() == [SAVED]
    return fold(SAVED)


def assert_burnt(stacks, *callers, ms=60):
    for caller in callers:
        assert weight_through(stacks, caller, "burn") > ms * MS / 2, (caller, stacks)


def test_time_is_split_as_the_program_spends_it_and_stacks_are_whole(habits):
    done = run(*TIMER, habits, "split")
    stacks = fold(SAVED)
    assert "sampling with CPU timers" in done.stderr and "warning" not in done.stderr
    assert share_through(stacks, "three_parts", "burn") == pytest.approx(0.75, abs=0.05)
    assert float(sum(stacks.values())) == pytest.approx(400 * MS, rel=0.1)
    assert share_through(stacks, "habits", "_start") >= 0.98
    assert share_through(fold(SAVED, "--time", "..100ms"), "three_parts") > 0.9


def test_threads_that_are_briefer_than_a_tick_get_their_time(habits):
    run(*TIMER, habits, "brief")
    assert weight_through(fold(SAVED), "in_brief_thread") == pytest.approx(400 * MS, rel=0.5)


@pytest.mark.parametrize(
    ("habit", "callers"),
    [
        ("threads", ["in_thread", "in_c11_thread"]),
        ("forks", ["in_child"]),
        ("resets_signals", ["in_child"]),
        ("surroundings", ["in_child"]),
        ("own_sigprof", ["in_main"]),
        ("blocked", ["in_main", "in_thread"]),
        ("calls", ["in_main"]),
        ("small_stacks", ["in_thread", "in_child"]),
        ("signal_stacks", ["in_main"]),
        ("cancels", ["in_main"]),
        ("killed", ["in_main"]),
    ],
)
def test_a_habit_is_sampled_and_not_disturbed(habits, habit, callers):
    assert_burnt(undisturbed(habits, habit), *callers)


@pytest.mark.parametrize(
    "how", ["system", "popen", "posix_spawn", "vfork", "fexecve", "execle", "execlp"]
)
def test_a_child_without_environment_or_descriptors_is_sampled(habits, how):
    assert_burnt(undisturbed(habits, "starts", how, habits, "surroundings"), "in_child")


@pytest.mark.parametrize("how", [[], ["prctl"]])
def test_a_program_that_installs_a_seccomp_filter_survives(habits, how):
    assert_burnt(undisturbed(habits, "sandboxed", *how), "in_main")
    assert "habits installed a seccomp filter" in run("show", SAVED).stdout.replace("\n  ", " ")


def plugin(name):
    return built("plugin.c", "-shared", "-fPIC", f"-DNAME={name}")


def test_libraries_are_found_by_the_programs_own_path_and_told_apart(habits):
    shutil.copy(plugin("first"), habits.parent / "first.so")
    stacks = undisturbed(habits, "libraries", "first.so", "absent.so", plugin("other"))
    assert_burnt(stacks, "first", "other")
    assert share_through(stacks, "habits", "_start") >= 0.98


def test_the_users_preload_stays_loaded_and_is_all_that_they_see(habits):
    library = plugin("first")
    script = f"grep -c {library} /proc/self/maps; {habits} surroundings | grep -E 'LD_|ASAN'"
    assert_burnt(undisturbed("sh", "-c", script, LD_PRELOAD=library, ASAN_OPTIONS=""), "in_child")


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_a_sanitized_program(sanitizer):
    program = built("habits.c", f"-fsanitize={sanitizer}", "-O0")
    assert_burnt(undisturbed(tool("setarch"), "-R", program, "forks"), "in_child")
    os.remove(SAVED)
    assert_burnt(undisturbed("setarch", "-R", program, "blocked"), "in_thread")


def test_a_go_program_is_sampled_and_so_is_its_child(habits):
    program = built("foreign.go", "-ldflags=-linkmode=external")
    stacks = undisturbed(program, habits, "split")
    assert weight_through(stacks, "main.spin") > 40 * MS
    assert_burnt(stacks, "three_parts")


def test_a_child_that_uses_musl():
    subprocess.run([tool("musl-gcc"), "-O2", "-w", "-DMUSL", "-o", folder() / "musl",
                    SOURCES / "habits.c"], check=True)  # fmt: skip
    stacks = undisturbed("sh", "-c", f"{folder()}/musl forks; {folder()}/musl threads")
    assert_burnt(stacks, "in_child", "in_thread")


def test_a_32_bit_child_is_left_alone():
    loader = Path("/lib32/libc.so.6")  # It is a program too, and prints its version.
    if not loader.exists() or outcome(loader)[0]:
        pytest.skip("libc6-i386 is not installed")
    undisturbed("sh", "-c", f"{loader}; true")
    assert "is 32-bit" in run(*TIMER, loader, status=1).stderr


def test_a_child_that_outlives_hotlap_goes_on_in_silence(habits):
    script = f"(until [ -e go ]; do sleep 0.02; done; {habits} threads; touch done) >out 2>&1 &"
    assert "ended before its children" in run(*TIMER, "sh", "-c", script).stderr
    Path("go").touch()
    deadline = time.monotonic() + 30
    while not Path("done").exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    assert Path("out").read_text() == "returned 7\n"


def test_a_static_program_is_refused_and_as_a_child_is_accounted_for():
    static = built("habits.c", "-static", "-w", "-O0")
    message = run(*TIMER, static, "plain", status=1).stderr
    assert "is statically linked" in message and "link it dynamically" in message
    message = run(*TIMER, "sh", "-c", f"{static} plain").stderr
    found = re.search(rf"(\d+)% of the command's CPU time is not .* {static} is static", message)
    assert int(found[1]) > 60 and "hardly ran" not in message


def test_a_setuid_program_is_refused_and_a_plain_copy_is_not(habits):
    need_root()
    os.chown(shutil.copy(habits, "privileged"), 65534, 65534)
    os.chmod("privileged", 0o4755)
    assert "is setuid" in run(*TIMER, "./privileged", "plain", status=1).stderr
    subprocess.run(["cp", "privileged", "copy"], check=True)
    run(*TIMER, "./copy", "plain")
    assert_burnt(fold(SAVED), "in_main")


def test_a_child_of_another_user_is_left_alone(habits):
    need_root()
    undisturbed(tool("setpriv"), "--reuid=65534", habits, "surroundings")


@pytest.mark.parametrize("flags", [["-p", "1"], ["--off-cpu"], ["-e", "page-faults"], ["-c", "9"]])
def test_what_timers_cannot_do_is_refused(flags):
    assert "perf" in run(*TIMER, *flags, "true", status=(1, 2)).stderr


def test_the_agent_exports_only_what_it_interposes_and_needs_no_new_libc():
    script = "head -c 1048576 $(tr '\\0' '\\n' </proc/$$/environ | sed -n 's/^LD_PRELOAD=//p') >a"
    run(*TIMER, "sh", "-c", script)
    listed = outcome(tool("nm"), "-D", "a")[1]
    exported = set(re.findall(r" [A-TV-Z] (\w+)", listed))
    exported -= {"JLI_Launch", "Agent_OnLoad_hotlap"}  # The JVM's launcher and its entry point.
    libc = re.search(r"/\S*/libc\.so\.6", Path("/proc/self/maps").read_text())[0]
    assert "execve" in exported and exported <= set(
        re.findall(r"\w+", outcome("nm", "-D", libc)[1])
    )
    assert not re.search(r"GLIBC_2\.(29|[3-9]\d)\b", listed)


def refused(*words, how="errno"):
    """Runs hotlap as an ordinary user, in a new folder, where perf_event_open is forbidden."""
    home = Path(tempfile.mkdtemp(dir=folder()))
    home.chmod(0o777)
    os.chdir(home)
    command = [built("refuse.c"), how, shutil.copy(HOTLAP, home), *words]
    user = 65534 if os.geteuid() == 0 else None
    env = {**environment(), "HOME": str(home), "XDG_CACHE_HOME": str(home)}
    return subprocess.run(command, user=user, capture_output=True, text=True, env=env)


@pytest.mark.parametrize("how", ["errno", "kill"])
def test_under_a_seccomp_filter_it_falls_back_and_says_so(habits, how):
    done = refused("record", habits, "small_stacks", how=how)
    assert done.returncode == 0 and "burn" in done.stdout
    assert "perf_event_open is refused here, so sampling with CPU timers" in done.stderr
    assert_burnt(fold(SAVED), "in_thread", "in_child")


def test_under_a_seccomp_filter_doctor_and_the_perf_sampler_say_what_is_missing():
    checks = {one["name"]: one for one in json.loads(refused("doctor", "--json").stdout)["checks"]}
    assert checks["sampling"]["present"] and "CPU timers" in checks["sampling"]["detail"]
    assert not checks["perf events"]["present"]
    done = refused("record", "--sampler", "perf", "true")
    assert done.returncode == 1 and "needs perf_event_open, which is refused" in done.stderr


def test_under_a_seccomp_filter_bench_explains_a_slowdown(habits):
    commands = [f"{habits} timed 1", f"{habits} timed 9"]
    done = refused("bench", "--explain", "--runs", "5", "--metric", "cpu", "--json", *commands)
    assert done.returncode == 0 and "cannot explain" not in done.stderr
    assert '"burn"' in done.stdout
