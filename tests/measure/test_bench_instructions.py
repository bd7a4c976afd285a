"""`bench --metric instructions` under Valgrind."""

import re
import subprocess

import pytest
from support import rows_by_name, run, run_json

PROGRAM = r"""#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>
volatile long sum;
void steady(void) { for (long i = 0; i < 100000; i++) sum += i; }
void knead(long n) { for (long i = 0; i < n; i++) sum += i; }
void *idle(void *none) { return none; }
void *busy(void *done) { knead(900000); close(*(int *)done); pause(); return done; }
int main(int count, char **words) {
    steady();
    knead(atol(words[1]));
    if (count > 3) { /* Another thread has worked, and is still there at the fork or exec. */
        pthread_t thread;
        int ends[2];
        pipe(ends);
        pthread_create(&thread, NULL, busy, &ends[1]);
        read(ends[0], &thread, 1);
    }
    if (count > 2 && !strcmp(words[2], "chain")) execl(words[0], words[0], "0", "fork", NULL);
    if (count > 2 && !strcmp(words[2], "fork")) return fork() && wait(NULL) > 0 ? system(":") : 0;
    if (count > 2 && !strcmp(words[2], "exec")) execl(words[0], words[0], "0", NULL);
    if (count > 2 && !strcmp(words[2], "wild")) {
        pthread_t thread;
        pthread_create(&thread, NULL, idle, NULL);
        pthread_join(thread, NULL);
        char seed;
        getrandom(&seed, 1, 0);
        void (*copy)(void) = mmap(NULL, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        memset(copy, 0x90, 4000);
        ((unsigned char *)copy)[4000] = 0xc3;
#ifdef __x86_64__
        for (int i = 0; i < 50; i++) copy();
#endif
    }
}
"""
SIMULATE = ("bench", "--metric", "instructions", "--simulate")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("instructions")
    (folder / "oven.c").write_text(PROGRAM)
    subprocess.run(["cc", "-g", "-pthread", "oven.c", "-o", "oven"], check=True, cwd=folder)
    return folder


def cachegrind(folder, *words):
    flags = ["--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"]
    done = subprocess.run(["valgrind", *flags, *words], cwd=folder, capture_output=True, text=True)
    return int(re.search(r"I +refs: +([\d,]+)", done.stderr)[1].replace(",", ""))


def counts(result):
    return [command["instructions"] for command in result["commands"]]


def test_one_run_finds_and_explains_a_change_of_one_percent(folder):
    commands = ["./oven 900000", "./oven 910000", "./oven 900000 again"]
    flags = ["-N", "--explain", "--fail-above", 0.5, "--save", "saved.json"]
    result = run_json(*SIMULATE, *flags, *commands, cwd=folder, status=3)
    assert result["simulated"] and result["repeatable"] and result["gate"] == "tripped"
    assert [(one["n"], one["median_s"]) for one in result["commands"]] == [(1, None)] * 3
    base, slower, same = counts(result)
    assert base == pytest.approx(cachegrind(folder, "./oven", "900000"), rel=0.001)
    assert same == pytest.approx(base, rel=0.001)
    assert [one["verdict"] for one in result["comparisons"]] == ["slower", "same"]
    (explanation,) = result["explanations"]
    knead = rows_by_name(explanation)["knead"]
    assert knead["delta"] == pytest.approx(slower - base, abs=100) and knead["delta"] % 10000 == 0
    line = explanation["lines"][0]
    assert (line["name"], line["delta"]) == ("knead oven.c:10", knead["delta"])
    saved = run_json("diff", "saved.json", "--ignore", "again", cwd=folder)
    assert float(saved["interval"][0]) == pytest.approx(slower / base - 1, rel=0.001)


def test_children_count_once(folder):
    one = "./oven 900000"
    commands = [one, f"sh -c '{one} | {one}'", f"{one} fork", f"{one} exec"]
    alone, piped, forked, replaced = counts(run_json(*SIMULATE, "-N", *commands, cwd=folder))
    shell = 400_000  # Room for one, and far less than a copy of the parent's count.
    assert 2 * alone < piped < 2 * alone + shell and alone < forked < alone + shell
    assert replaced == pytest.approx(alone + cachegrind(folder, "./oven", "0"), rel=0.005)


def test_work_before_an_exec_counts_when_the_next_program_forks(folder):
    commands = ["./oven 900000", "./oven 0 fork", "./oven 900000 chain"]
    first, second, both = counts(run_json(*SIMULATE, "-N", *commands, cwd=folder))
    assert both == pytest.approx(first + second, rel=0.005)


@pytest.mark.parametrize("how", ["fork", "exec"])
def test_other_threads_count_once_at_a_fork_or_exec(folder, how):
    [alone] = counts(run_json(*SIMULATE, "-N", f"./oven 900000 {how}", cwd=folder))
    result = run_json(*SIMULATE, "-N", "-M", 1, f"./oven 0 {how} threaded", cwd=folder)
    assert counts(result) == [pytest.approx(alone, rel=0.01)]
    assert "threads" in result["not_repeatable_because"]


def test_it_says_what_the_count_cannot_tell(folder):
    text = run(*SIMULATE, "-N", "-M", 2, "./oven 0 wild", cwd=folder).stdout
    assert "simulated" in text and "blind to waits" in text and "2 runs" in text
    assert "not be repeatable" in text and "threads" in text and "random seed" in text
    assert "JIT" in text or "x86_64" not in subprocess.getoutput("uname -m")


def test_runs_that_differ_are_told(folder):
    grow = ["--prepare", "printf 99 >> size", "read n < size; ./oven $n"]
    result = run_json(*SIMULATE, "--runs", 2, *grow, cwd=folder)
    assert not result["repeatable"] and "differed" in result["not_repeatable_because"]


def test_a_process_that_is_left_running_is_told(folder):
    command = "mkfifo gate; sh -c 'echo > gate; exec sleep 60' & read line < gate"
    assert "outlived" in run(*SIMULATE, "-M", 1, command, cwd=folder).stderr


def test_refusals(folder):
    assert "needs Valgrind" in run(*SIMULATE, ":", env={"PATH": folder}, status=1).stderr
    assert "exit status 7" in run(*SIMULATE, "-N", "sh -c 'exit 7'", status=1).stderr
    assert "--save" in run(*SIMULATE, "--export-csv", folder / "x", ":", status=2).stderr
    assert "--metric instructions" in run("bench", "--simulate", ":", status=2).stderr
    assert run_json("bench", "-N", "-r", 1, "true")["simulated"] is False


def test_lines_that_an_edit_moved_are_not_blamed(tmp_path):
    def loop(name, turns):
        return f"    for (volatile int {name} = 0; {name} < {turns}; {name}++) {{}}\n"

    knead, rest, bake, cool = loop("k", 90000), loop("r", 5000), loop("b", 70000), loop("c", 1000)
    # Line 3 of the base is deleted, and line 6 of the new file is added.
    sources = {"a": knead + rest + bake, "b": "\n\n" + knead + bake + cool}
    for side, body in sources.items():
        (tmp_path / side).mkdir()
        (tmp_path / side / "oven.c").write_text(f"int main(void) {{\n{body}}}\n")
        subprocess.run(["cc", "-g", "oven.c", "-o", "oven"], check=True, cwd=tmp_path / side)
    result = run_json(*SIMULATE, "-N", "--explain", "a/oven", "b/oven", cwd=tmp_path)
    lines = result["explanations"][0]["lines"]
    gone, added = [line for line in lines if abs(line["delta"]) > 500]
    assert (gone["name"], gone["new"]) == ("main base:oven.c:3", 0)
    assert (added["name"], added["base"]) == ("main oven.c:6", 0)
    assert gone["base"] == pytest.approx(5 * added["new"], rel=0.01)
