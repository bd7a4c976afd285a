"""`pgo train` and `pgo show`, on programs that the real compilers instrumented."""

import json
import re
import shutil
import signal
import subprocess
import time

import pytest
from pgo_support import (
    APP,
    CLANG,
    PROFDATA,
    calls,
    counters,
    install,
    program,
    run_examples,
    shell,
    with_compilers,
    write_inputs,
)
from support import DATA, HOTLAP, environment, rows_by_name, run, run_json

pytestmark = with_compilers
BOTH = ("./app small.txt", "./app large.txt")
PROFILE = "default.profdata"
TEMPORAL = "-fprofile-generate -mllvm -pgo-temporal-instrumentation"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs(tmp_path)
    install(tmp_path / "app", program())
    return tmp_path


def train(*words, **options):
    return run("pgo", "train", *words, **options)


def failure(*words):
    return train("--retries", 0, *words, status=1).stderr


def test_workloads_are_merged_with_their_weights(here):
    report = run_json("pgo", "train", "--weight", 1.5, "--weight", 1, "-j", 2, "-n", "few", *BOTH)
    assert calls(PROFILE) == (300, 6000)
    assert (report["functions"], report["reached"]) == (4, 3)
    assert report["total"] == sum(map(sum, counters(PROFILE).values()))
    assert [(w["name"], w["weight"], w["own_functions"]) for w in report["workloads"]] == [
        ("few", 3, 1),
        (BOTH[1], 2, 1),
    ]
    assert not (here / f"{PROFILE}.tasks").exists()
    shown = run_json("pgo", "show", PROFILE)
    assert [w["share"] for w in shown["workloads"]] == [w["share"] for w in report["workloads"]]
    assert {row["name"]: row["total"] for row in shown["rows"]} == {
        name: sum(numbers) for name, numbers in counters(PROFILE).items() if any(numbers)
    }


def test_every_process_counts_and_a_setup_does_not(here):
    (here / "train.ini").write_text(
        "[suite]\nversion = 1\n[variant a]\ncommand = false\n[variant b]\ncommand = false\n"
        "[workload thrice]\ncommand = {} $FILE; {} $FILE; {} $FILE\nenv = FILE=small.txt\n"
        "setup = ./app large.txt\nweight = 2\n"
    )
    assert "--variant" in train("--suite", "train.ini", status=2).stderr
    train("--suite", "train.ini", "--binary", "app")
    assert calls(PROFILE) == (600, 0)


def test_the_examples_run(here):
    (here / "train.ini").write_text(
        "[suite]\nversion = 1\n[workload small]\ncommand = {} small.txt\n"
    )
    run_examples("train", here)
    run_examples("show", here)


def test_a_failed_attempt_is_repeated_and_not_counted():
    done = train("./app small.txt && { test -e seen || { touch seen; exit 1; }; }")
    assert "try 1 of 3 failed" in done.stderr
    assert calls(PROFILE) == (100, 0)


def test_a_failed_run_keeps_the_profile_and_is_resumed(here):
    train("--", "./app", "small.txt")
    words = ("echo >>runs; ./app large.txt", "test -e go || sleep 60; ./app small.txt")
    message = failure("--timeout", 3, *words)
    assert "stopped after 3 s" in message
    assert "is unchanged" in message
    assert calls(PROFILE) == (100, 0)
    (here / "go").touch()
    assert "resumed: 1 of 2" in train(*words).stderr
    assert calls(PROFILE) == (100, 3000)
    assert (here / "runs").read_text() == "\n"


def test_an_interrupted_run_is_not_resumed_on_another_build(here):
    words = ("./app large.txt", "test -e go || { touch waits; sleep 60; }; ./app small.txt")
    with subprocess.Popen(
        [HOTLAP, "pgo", "train", *words], stderr=subprocess.PIPE, env=environment()
    ) as process:
        while not (here / "waits").exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == -signal.SIGINT
    (here / "go").touch()
    install(here / "app", program(edit=("i < count", "i < 2 * count")))
    assert "rebuilt" in train(*words).stderr
    assert calls(PROFILE) == (200, 6000)


def test_shards_give_the_local_result(here):
    train("--shard", "1/2", *BOTH)
    assert f"no shard's result is here for: {BOTH[1]}" in failure("--merge", *BOTH)
    train("--shard", "2/2", *BOTH)
    (here / "app").unlink()
    train("--merge", *BOTH)
    assert calls(PROFILE) == (100, 3000)


@pytest.mark.parametrize("flag", ["--work-dir", "-o"])
def test_a_folder_of_the_user_is_not_touched(here, flag):
    install(here / "mine" / "notes", "keep")
    assert "mine" in failure(flag, "mine", *BOTH)
    assert [path.name for path in (here / "mine").iterdir()] == ["notes"]


def test_a_program_that_only_names_the_variables_is_not_instrumented():
    assert "not instrumented" in failure("--binary", HOTLAP, "true")


def test_an_input_is_not_replaced():
    assert "is an input" in failure("-o", "app", *BOTH)


@pytest.mark.parametrize(
    ("flags", "link", "message"),
    [
        ("", "", "not instrumented"),
        ("-fprofile-generate", "", "to the link too"),
        ("", "-fprofile-generate", "to the compiles too"),
    ],
)
def test_missing_instrumentation(here, flags, link, message):
    install(here / "app", program(flags, link))
    assert message in failure("--binary", "app", "touch ran")
    assert not (here / "ran").exists()
    assert message in failure(BOTH[0])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["./app exit.txt"], "only empty profiles"),
        (["--pattern", "%m.profraw", "./app kill.txt; true"], "wrote no profile, though"),
        (["--pattern", "%c%p.profraw", BOTH[0]], "-runtime-counter-relocation"),
        (["LLVM_PROFILE_FILE=app/x ./app small.txt"], "may write there"),
        (["env -i ./app small.txt"], "did not see LLVM_PROFILE_FILE"),
        (['./app small.txt; truncate -s 200 "${LLVM_PROFILE_FILE%/*}"/*'], "cut off"),
        (["--order-file", "order", BOTH[0]], "-pgo-temporal-instrumentation"),
    ],
)
def test_lost_profiles(here, words, message):
    assert message in failure(*words)
    assert not (here / PROFILE).exists()


def test_one_lost_process_among_others_is_a_warning():
    assert "1 of 2 raw profiles is empty" in train("./app exit.txt; ./app small.txt").stderr


def test_the_cure_for_a_killed_process_works(here):
    install(here / "app", program("-fprofile-generate -mllvm -runtime-counter-relocation"))
    train("--pattern", "%c%p.profraw", "./app kill.txt; true")
    assert calls(PROFILE) == (9, 0)


def test_a_pattern_that_would_overwrite_is_refused():
    assert "needs %p or %m" in train("--pattern", "x.profraw", *BOTH, status=2).stderr


def test_a_file_with_two_names_counts_once():
    train('./app small.txt; cd "${LLVM_PROFILE_FILE%/*}"; ln * twin.profraw')
    assert calls(PROFILE) == (100, 0)


def test_an_all_zero_profile(here):
    (here / "only.list").write_text("fun:never\n")
    install(here / "app", program(f"-fprofile-generate -fprofile-list={here}/only.list"))
    assert "is zero" in failure(BOTH[0])


def test_an_invalid_profile_that_merges_with_status_0(here):
    (here / "bad").write_text(":ir\nf\n1\n1\n5\n1\n1\n1\n2\n8:3\n8:2\n")
    assert "invalid profile" in failure(
        "--cc", CLANG, 'cp bad "${LLVM_PROFILE_FILE%/*}/bad.profraw"'
    )


def test_a_version_mismatch_is_not_tried_again():
    older = "printf '\\10' | dd bs=1 seek=8 conv=notrunc of=$(ls \"${LLVM_PROFILE_FILE%/*}\"/*)"
    message = train("--profdata", PROFDATA, f"./app small.txt; {older}", status=1).stderr
    assert "version mismatch" in message
    assert "try 1" not in message


def test_the_matching_tool_is_found_behind_another(here):
    install(here / "bin" / "llvm-profdata", "#!/bin/sh\nexit 1\n")
    env = {"PATH": f"{here}/bin:{environment()['PATH']}"}
    assert "19" in run_json("pgo", "train", BOTH[0], env=env)["tool"]


def test_two_kinds_of_instrumentation(here):
    install(here / "other", program("-fprofile-instr-generate"))
    assert "two kinds" in failure(BOTH[0], "./other small.txt")


def test_profiles_of_two_builds(here):
    train("-o", "old", BOTH[0])
    install(
        here / "app",
        program(edit=("state ^= state << 3;", "while (state % 7) state *= 3, state--;")),
    )
    assert re.search("stale.*beta", train("--add", "old", BOTH[0]).stderr)
    assert "twice" in train("--add", "old", "--add", "./old", BOTH[0], status=2).stderr


def test_temporal_traces_give_an_order_file(here):
    install(here / "app", program(TEMPORAL))
    train("--order-file", "order", "--temporal-trace-length", 100, *BOTH)
    lines = (here / "order").read_text().splitlines()
    assert {line for line in lines if line[0] != "#"} == {"main", "alpha", "beta"}
    twice = f"{BOTH[0]}; {BOTH[1]}"
    assert "needs %p" in failure("--pattern", "%m.profraw", twice)


@pytest.mark.parametrize("folder", ["", "=counts"])
def test_gcc_reads_the_merged_profile(here, folder):
    shutil.copy(APP, here)
    shell(f"gcc -O1 -fprofile-generate{folder} -c app.c && gcc --coverage app.o -o app", here)
    assert "wrote no profile, though" in failure("-o", "gcda", "./app exit.txt")
    train("-o", "gcda", "--weight", 2, "--weight", 1, *BOTH)
    dump = shell("gcov-dump -l $(find gcda -type f -name '*.gcda')", here)
    assert {"200", "3000"} <= set(re.findall(r"^\S+ +0: (\d+) *$", dump, re.M))
    shell("gcc -O1 -fprofile-use=gcda -Werror=missing-profile -c app.c", here)
    assert {200, 3000} <= {row["total"] for row in run_json("pgo", "show", "gcda")["rows"]}
    assert not list(here.glob("*.gcda"))
    cut = "./app small.txt; truncate -s 60 $(find $GCOV_PREFIX -name '*.gcda')"
    assert "cut off" in failure("-o", "gcda", cut)


def test_overlap_agrees_with_llvm(here):
    shell("LLVM_PROFILE_FILE=a.profraw ./app small.txt", here)
    train(*BOTH, "--weight", 20, "--weight", 1)
    shell(f"{PROFDATA} merge a.profraw -o a && {PROFDATA} merge --text a -o a.txt", here)
    theirs = re.search(
        r"Edge profile overlap: ([\d.]+)%", shell(f"{PROFDATA} overlap a {PROFILE}", here)
    )
    for first in ("a", "a.profraw", "a.txt"):
        report = run_json("pgo", "show", first, PROFILE)
        assert float(report["overlap"]) * 100 == pytest.approx(float(theirs[1]), abs=0.001)
    assert rows_by_name(report)["beta"]["base"] == 0


def test_show_refuses_every_cut_of_a_profile(here):
    train(BOTH[0])
    whole = (here / PROFILE).read_bytes()
    for length in range(0, len(whole) - 8, 61):
        (here / "cut").write_bytes(whole[:length])
        assert "cut" in run("pgo", "show", "cut", status=1).stderr


def test_a_saved_record_of_workloads_is_read():
    saved = DATA / "pgo" / "app.proftext"
    record = json.loads((DATA / "pgo" / "app.proftext.workloads.json").read_text())
    shown = run_json("pgo", "show", saved)["workloads"]
    assert [w["name"] for w in shown] == [w["name"] for w in record["workloads"]]


def test_a_file_that_a_workload_reads_is_not_replaced(here):
    assert "is an input" in failure("-o", "small.txt", *BOTH)
    assert (here / "small.txt").read_text() == "a 100"


def test_the_default_name_keeps_an_earlier_profile(here):
    train(BOTH[0])
    first = (here / PROFILE).read_bytes()
    train(BOTH[1])
    train("-o", PROFILE, *BOTH)
    assert [path.read_bytes() for path in here.glob("*.old.*")] == [first]


def test_a_descriptor_is_no_place_for_a_profile(here):
    with (here / "log").open("w") as log:
        name = f"/dev/fd/{log.fileno()}"
        done = train("-o", name, BOTH[0], status=1, pass_fds=[log.fileno()])
    assert "not a plain file" in done.stderr
