"""Each fault is made, its message is read, and the cure in the message is followed. The cures for
refused writes are in test_pgo_confinement.py, and the final advice in test_pgo_adoption.py."""

import re
import shlex
import shutil
import subprocess

import pytest
from pgo_support import (
    CLANG,
    PROFDATA,
    WORK,
    auto,
    calls,
    edit,
    install,
    make_project,
    need_go_with_pgo,
    needs,
    program,
    shell,
    system_with,
    with_compilers,
)
from support import HOTLAP, ROOT, run, run_json

pytestmark = with_compilers
GCC = shutil.which("gcc")
GENERATE = "-fprofile-generate"
TEMPORAL = f"{GENERATE} -mllvm -pgo-temporal-instrumentation"
SMALL = "./app small.txt"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(make_project(tmp_path / "project"))
    return tmp_path / "project"


def proving(command):
    return (*WORK[:3], command)


def attempt(*words, **options):
    return words, options


AUTO_CURES = {
    "as in `make CC=cc`, and give the path to --cc": (
        attempt(build="make -f own.mk"),
        attempt("--cc", GCC, build="make -f own.mk CC=cc"),
    ),
    "name the one that it makes with --binary": (
        attempt(build="cc -O2 app.c -o other"),
        attempt(build="cc -O2 app.c -o other", binary="other"),
    ),
    "make the build copy the program there": (
        attempt(build="cc -O2 app.c -o $TMPDIR/app && ln -s $TMPDIR/app ."),
        attempt(build="cc -O2 app.c -o $TMPDIR/app && cp $TMPDIR/app ."),
    ),
    "give --build the plain release build": (
        attempt(build=f"cc -O2 {GENERATE} app.c -o app"),
        attempt(build="cc -O2 app.c -o app"),
    ),
    "choose one with --cc": (
        attempt(build=f"gcc -O2 -c app.c && {CLANG} app.o -o app"),
        attempt("--cc", "gcc", build=f"gcc -O2 -c app.c && {CLANG} app.o -o app"),
    ),
    "make the build give them the same names each time": (
        attempt(build="cc -O2 -c app.c -o $$.o && cc $$.o -o app"),
        attempt(build="cc -O2 -c app.c -o 1.o && cc 1.o -o app"),
    ),
    "add -O2": (attempt(build="cc app.c -o app"), attempt(build="cc -O2 app.c -o app")),
    "leave out --cs": (attempt("--cs"), attempt()),
    "or give --ignore-output": (
        attempt(work=proving("{} large.txt; echo $$")),
        attempt("--ignore-output", work=proving("{} large.txt; echo $$")),
    ),
    "filter out what varies": (
        attempt(work=proving("{} large.txt; echo pid $$")),
        attempt(work=proving("({} large.txt; echo pid $$) | grep -v pid")),
    ),
    "write {} for the program": (attempt(work=proving("cat large.txt")), attempt()),
    "prove on different workloads": (attempt(work=proving("{} small.txt")), attempt()),
    "let it exit": (
        attempt("--cc", CLANG, work=("--train", "{} exit.txt", *WORK[2:])),
        attempt("--cc", CLANG),
    ),
    "make it first": (attempt("--writable", "../absent"), attempt("--writable", "..")),
}


@pytest.mark.parametrize("cure", AUTO_CURES)
def test_auto(here, cure):
    (here / "own.mk").write_text(f"CC = {GCC}\napp:\n\t$(CC) -O2 app.c -o app\n")
    (words, options), (cured_words, cured_options) = AUTO_CURES[cure]
    message = auto(*words, **options, status=(0, 1, 2)).stderr
    assert cure in message
    assert_flags_exist(message)
    assert cure not in auto(*cured_words, **cured_options).stderr


def assert_flags_exist(text):
    """Parts of `pgo auto` are shared with `bench` and `pgo train`, whose flags it lacks."""
    own = run("pgo", "auto", "--help").stdout + "--help --buildtype --release"
    for flag in re.findall(r" (--[a-z-]+|-[Ni]\b)", text):
        assert flag in own


def test_the_advice_on_short_runs_and_an_open_verdict(here):
    done = auto("--min-change", 0, as_text=True)
    assert_flags_exist(done.stderr)
    if "inconclusive\n" in done.stdout:
        assert "More --runs" in done.stdout
        assert auto("--min-change", 0, "--runs", 5).report["rounds"] == 5


def test_show_output_shows_all_of_a_failed_build():
    build = "echo the cause; seq 2000; false"
    message = auto(build=build, status=1).stderr
    assert "--show-output shows all" in message and "the cause" not in message
    assert "the cause" in auto("--show-output", build=build, status=1).stderr


@needs("llvm-bolt-19")
def test_bolt_on_a_program_that_is_not_stripped():
    assert "do not strip" in auto("--bolt", build="make && strip app").stderr
    assert auto("--bolt").report["stages"][0]["fault"] is None


def test_a_raw_profile_is_merged_and_a_stale_one_trained_again(here):
    flags = "-O2 -mllvm -static-func-full-module-prefix=false"
    shell(f"{CLANG} {flags} {GENERATE} app.c && LLVM_PROFILE_FILE=raw ./a.out small.txt", here)
    assert "llvm-profdata merge" in auto("--cc", CLANG, "--profile", "raw", status=1).stderr
    assert "llvm-profdata merge" in run("pgo", "show", "raw").stdout
    shell(f"{PROFDATA} merge raw -o merged", here)
    assert "or choose with --cc" in auto("--profile", "merged", status=1).stderr
    assert "stale" not in auto("--cc", CLANG, "--profile", "merged").stderr
    edit(here / "app.c", "state = state * 5 + 1;", "do state = state * 5 + 1; while (state % 7);")
    assert "train again" in auto("--cc", CLANG, "--profile", "merged", status=(0, 1)).stderr
    fresh = auto("--cc", CLANG).report["profile"]
    assert "stale" not in auto("--cc", CLANG, "--profile", fresh).stderr


def test_a_temporary_folder_where_programs_cannot_run(here, tmp_path):
    system_with("namespace")
    closed = tmp_path / "closed"
    closed.mkdir()
    words = shlex.join(map(str, (HOTLAP, "pgo", "auto", "--build=make", "--binary=app", *WORK)))
    script = f"mount -t tmpfs -o noexec none {closed} && TMPDIR={closed} {words} -r 2 2>&1; "
    script += f"TMPDIR={tmp_path} {words} -r 2"
    printed = subprocess.check_output(["unshare", "-rm", "sh", "-c", script], text=True)
    assert "set TMPDIR to a folder where they can" in printed and "Verdict" in printed


@needs("go")
def test_go_built_without_its_symbols(here):
    need_go_with_pgo()
    if run("record", "-o", "probe.pprof", "--", "true", status=(0, 1)).returncode:
        pytest.skip("this machine does not allow sampling")
    (here / "app.c").unlink()
    shutil.copytree(ROOT / "bench" / "pgo" / "go", here, dirs_exist_ok=True)
    work = ("--train", "{} 1 200000", "--prove", "{} 2 100")
    # The build only notes the profile, since compiling the runtime with one is slow.
    build = 'P=${GOFLAGS##* }; go build -pgo=off -ldflags="-w -X main.p=$P -buildid=$P" -o app'
    auto(build=build, work=work)
    (profile,) = here.parent.rglob("default.pgo")
    listed = subprocess.check_output(["go", "tool", "pprof", "-raw", profile], text=True)
    start = re.search(r"main\.main \S+ s=(\d+)", listed)[1]
    assert (here / "main.go").read_text().splitlines()[int(start) - 1] == "func main() {"


def train(*words, **options):
    return run("pgo", "train", "--retries", 0, *words, **options)


def built(flags, *words, link=None):
    return flags, link, words or (SMALL,)


TRAIN_CURES = {
    "compile and link it with -fprofile-generate": (built(""), built(GENERATE)),
    "to the link too": (built(GENERATE, link=""), built(GENERATE)),
    "to the compiles too": (built("", link=GENERATE), built(GENERATE)),
    "-mllvm -runtime-counter-relocation and --pattern %c%p.profraw": (
        built(GENERATE, "./app exit.txt"),
        built(
            f"{GENERATE} -mllvm -runtime-counter-relocation",
            "--pattern=%c%p.profraw",
            "./app exit.txt",
        ),
    ),
    "make whatever clears the environment pass that on": (
        built(GENERATE, f"env -i {SMALL}"),
        built(GENERATE, f'env -i LLVM_PROFILE_FILE="$LLVM_PROFILE_FILE" {SMALL}'),
    ),
    "compile it with -mllvm -pgo-temporal-instrumentation": (
        built(GENERATE, "--order-file=order", SMALL),
        built(TEMPORAL, "--order-file=order", SMALL),
    ),
    "needs %p in --pattern": (
        built(TEMPORAL, "--pattern=%m.profraw", f"{SMALL}; {SMALL}"),
        built(TEMPORAL, "--pattern=%p.profraw", f"{SMALL}; {SMALL}"),
    ),
    "such as %4m.profraw": (
        built(GENERATE, "--pattern=%p.raw", SMALL),
        built(GENERATE, "--pattern=%4m.profraw", SMALL),
    ),
    "name another folder with --work-dir": (
        built(GENERATE, "-o", "100%", SMALL),
        built(GENERATE, "-o", "100%", "--work-dir=work", SMALL),
    ),
    "say with --binary": (
        built(GENERATE, "{} small.txt"),
        built(GENERATE, "--binary=app", "{} small.txt"),
    ),
    "use the llvm-profdata of the compiler": (
        built(GENERATE, "--profdata=./older", SMALL),
        built(GENERATE, f"--profdata={PROFDATA}", SMALL),
    ),
}


@pytest.mark.parametrize("cure", TRAIN_CURES)
def test_train(here, cure):
    complaint = "echo error: unsupported instrumentation profile format version >&2; exit 1"
    install(here / "older", f"#!/bin/sh\n{complaint}\n")
    (flags, link, words), (cured_flags, _, cured_words) = TRAIN_CURES[cure]
    install(here / "app", program(flags, link))
    assert cure in train(*words, status=(1, 2)).stderr
    install(here / "app", program(cured_flags))
    assert calls(run_json("pgo", "train", *cured_words)["profile"])[0] in (7, 100, 200)


def test_two_compilers_and_two_kinds_of_instrumentation(here):
    install(here / "app", program())
    shell(f"gcc -O1 {GENERATE} app.c -o other", here)
    both = f"./other large.txt; {SMALL}"
    assert "choose with --binary" in train("-o", "first", both).stderr
    train("--binary", "app", both)
    assert calls("default.profdata") == (100, 0)
    assert (
        "train each compiler's programs apart" in train(SMALL, "./other large.txt", status=1).stderr
    )
    train("-o", "gcc", "./other large.txt")
    install(here / "other", program("-fprofile-instr-generate"))
    mixed = ("-o", "mixed", SMALL, "./other large.txt")
    assert f"build everything with {GENERATE}" in train(*mixed, status=1).stderr
    install(here / "other", program())
    train(*mixed)
    assert calls("mixed") == (100, 3000)


def test_gcc_with_a_relative_folder_behind_a_script(here):
    shell(f"gcc -O1 {GENERATE}=counts app.c -o app", here)
    install(here / "run", f"#!/bin/sh\n{SMALL}\n")
    done = train("-o", "gcda", "./run", status=(0, 1))
    assert done.returncode == 0 or "give --binary" in done.stderr  # Later releases do not crash.
    train("-o", "gcda", "--binary", "app", "./run")
    shell("gcc -O1 -fprofile-use=gcda -Werror=missing-profile app.c -o app", here)


def test_gcc_orders_functions_by_a_flag_of_its_own(here):
    shell(f"gcc -O2 {GENERATE} app.c -o app", here)
    message = train("-o", "gcda", "--order-file=order", SMALL, status=1).stderr
    assert "use -fprofile-reorder-functions" in message
    train("-o", "gcda", SMALL)
    shell("gcc -O2 -Werror -fprofile-use=gcda -fprofile-reorder-functions app.c -o app", here)


@needs("ld.lld-19")
def test_the_order_file_orders_the_functions(here):
    install(here / "app", program(TEMPORAL))
    assert "-ffunction-sections" in train("--order-file=order", "./app large.txt").stdout
    link = "-ffunction-sections -fuse-ld=lld -Wl,--symbol-ordering-file=order"
    shell(f"{CLANG} -O1 {link} app.c -o ordered", here)
    wanted = [line for line in (here / "order").read_text().splitlines() if line[0] != "#"]
    assert re.findall(r" [Tt] (\w+)", shell("nm -n ordered", here))[: len(wanted)] == wanted


@needs("cargo")
def test_cargo_is_instrumented_without_losing_its_flags(here):
    install(here / "Cargo.toml", '[package]\nname = "app"\nversion = "0.1.0"\n')
    config = install(here / ".cargo/config.toml", '[build]\nrustflags = ["--cfg", "own"]\n')
    install(here / "src/main.rs", "#[cfg(own)]\nfn main() {}\n")
    shell("cargo build", here)
    message = train("target/debug/app", status=1).stderr
    assert "add -Cprofile-generate to the rustflags in .cargo/config.toml" in message
    edit(config, '"own"', '"own", "-Cprofile-generate"')
    shell("cargo build", here)
    assert run_json("pgo", "train", "target/debug/app")["reached"] > 0


def test_a_tool_that_is_not_found_is_named_in_the_environment(here):
    install(here / "app", program())
    newer = "printf '\\143' | dd bs=1 seek=8 conv=notrunc of=$(ls \"${LLVM_PROFILE_FILE%/*}\"/*)"
    assert "name it in LLVM_PROFDATA" in train(f"{SMALL}; {newer}", status=1).stderr
    tool = install(here / "tool", f'#!/bin/sh\nexec {PROFDATA} "$@"\n')
    assert run_json("pgo", "train", SMALL, env={"LLVM_PROFDATA": tool})["tool"] == str(tool)


def test_a_sampled_profile_is_sent_to_top(here):
    run("convert", "-o", "cpu.pprof", stdin="main;work 5\n")
    assert "use `hotlap top`" in run("pgo", "show", "cpu.pprof", status=1).stderr
    assert "work" in run("top", "cpu.pprof").stdout
