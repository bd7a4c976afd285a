"""`pgo chromium` on a stand-in checkout, whose runner records its arguments and runs a program that
is really instrumented. The expected command lines are those of generate_profile.py."""

import fcntl
import json
import os
import re
import sys

import pytest
from pgo_support import (
    PROFDATA,
    calls,
    install,
    program,
    run_examples,
    with_compilers,
    write_inputs,
)
from support import DATA, run

pytestmark = with_compilers
TOOL = "third_party/llvm-build/Release+Asserts/bin/llvm-profdata"
PUBLIC = "--run-public-benchmarks-only"
ANDROID = ("--android-browser", "android-trichrome-chrome-google-bundle")
FEATURES = "--disable-features=SpareRendererForSitePerProcess,AndroidWarmUpSpareRendererWithTimeout"
RENDERING = ["--also-run-disabled-tests", "--story-tag-filter=motionmark_fixed_2_seconds"]


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    root = tmp_path.resolve() / "src"
    install(root / "tools/perf/run_benchmark", (DATA / "pgo" / "run_benchmark").read_bytes())
    install(root / "out/pgo/chrome", program())
    install(root / TOOL, f'#!/bin/sh\necho "$@" >>{root}/merges\nexec {PROFDATA} "$@"\n')
    install(tmp_path / "depot_tools/vpython3", f'#!/bin/sh\nexec {sys.executable} -IS "$@"\n')
    write_inputs(root)
    monkeypatch.setenv("PATH", f"{tmp_path}/depot_tools:{os.environ['PATH']}")
    monkeypatch.chdir(root / "out")
    return root


def chromium(*words, faults=None, **options):
    return run(
        "pgo", "chromium", "-Cpgo", *words, env={"FAULTS": json.dumps(faults or {})}, **options
    )


def launches(root):
    log = root / "calls.jsonl"
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def common(root):
    return [
        f"--chromium-output-directory={root}/out/pgo",
        "--assert-gpu-compositing",
        "--max-failures=0",
        f'--extra-browser-args="{FEATURES}"',
    ]


def test_desktop(root):
    done = chromium("-vq", "--verb", "--keep", "--android-hostname", "unused", "--outputdir=")
    build = root / "out/pgo"
    benchmarks = [
        ["speedometer3"],
        ["jetstream2"],
        ["system_health.common_desktop", "--run-abridged-story-set"],
        ["rendering.desktop", *RENDERING],
    ]
    names = ["_".join(words[:2]) for words in benchmarks]
    ending = ["-v", "-v", "-q", "--browser=exact", f"--browser-executable={build}/chrome"]
    assert launches(root) == [
        {
            "argv": ["tools/perf/run_benchmark", *words, *common(root), *ending],
            "cwd": str(root),
            "env": {"LLVM_PROFILE_FILE": f"{build}/profile/{name}/raw/default-%2m.profraw"},
        }
        for words, name in zip(benchmarks, names, strict=True)
    ]
    assert calls(build / "profile.profdata") == (400, 0)
    merges = [line.split() for line in (root / "merges").read_text().splitlines()]
    parts = [f"{build}/profile/{name}.profdata" for name in names]
    assert [merge[:3] for merge in merges[:-1:2]] == [["merge", "-o", part] for part in parts]
    assert [merge[3:] for merge in merges[1::2]] == [[part] for part in parts]
    assert merges[-1][3:] == sorted(parts)
    assert {line[0] for line in done.stderr.splitlines()} == {"I", "D"}
    assert all(re.match(r". [ \d]{5}\d \S", line) for line in done.stderr.splitlines())
    assert done.stdout.count("25.0") == 4
    assert "earlier run" in chromium(PUBLIC).stderr
    assert sorted(os.listdir(build)) == ["chrome", "profile.profdata"]


def test_android_story_by_story(root):
    done = chromium(*ANDROID, "--android-hostname=phone", PUBLIC, faults={0: "fail", 2: "fail"})
    assert "the device is asleep" in done.stderr
    assert "2 failed attempts" in done.stderr
    browser = f"--browser={ANDROID[1]}"
    device = "/data_mirror/data_ce/null/0/com.google.android.apps.chrome/cache/pgo_profiles"
    seen = launches(root)
    listing = ["--print-only=stories", "--print-only-runnable", browser, "--android=phone"]
    assert (seen[1]["argv"][1:], seen[1]["env"]) == (["speedometer3", *listing], {})
    assert seen[2]["env"] == {"CHROME_PGO_PROFILING": "1"}
    assert (
        seen[2]["argv"][1:]
        == seen[3]["argv"][1:]
        == [
            *["speedometer3", "--story=first", *common(root), browser, "--fetch-device-data"],
            *["--fetch-device-data-platform=android", f"--fetch-data-path-device={device}"],
            f"--fetch-data-path-local={root}/out/pgo/profile/speedometer3_--story=first/raw",
            "--android=phone",
        ]
    )
    assert seen[4]["argv"][2] == "--story=load:a/../b%p"
    assert seen[4]["argv"][-2:] == ["--assume-browser-already-installed", "--android=phone"]
    assert calls("pgo/profile.profdata") == (400, 0)


def test_android_packages(root):
    assert "--android-device-path" in chromium("--android-browser=android-new", status=1).stderr
    backends = root / "third_party/catapult/telemetry/telemetry/internal/backends"
    install(
        backends / "android_browser_backend_settings.py",
        "class New: browser_type, package = 'android-new', 'org.new'\n"
        "ANDROID_BACKEND_SETTINGS = [New]",
    )
    chromium("--android-browser=android-new", "--skip-profdata")
    seen = [launch["argv"][1:] for launch in launches(root)]
    assert (
        "--fetch-data-path-device=/data_mirror/data_ce/null/0/org.new/cache/pgo_profiles" in seen[1]
    )
    assert seen[6][:2] == ["system_health.common_mobile", "--run-abridged-story-set"]
    assert seen[9][:3] == ["rendering.mobile", *RENDERING]
    assert seen[10][:3] == ["rendering.mobile", "--story=first", common(root)[0]]


def test_an_empty_listing_fails():
    assert "no stories" in chromium(*ANDROID, "-r1", faults={0: "nothing"}, status=1).stderr


def test_each_kind_of_failure_is_tried_again():
    faults = {0: "fail", 1: "nothing", 2: "cut", 3: "hang", 4: "late"}
    assert "4 failed attempts" in chromium(PUBLIC, "--timeout", 4, faults=faults).stderr
    assert calls("pgo/profile.profdata") == (200, 0)


def test_the_last_failure_ends_the_run(root):
    older = install(root / "out/pgo/profile.profdata", "older")
    done = chromium("--repeats", 2, faults={0: "fail", 1: "fail"}, status=1)
    assert "is unchanged" in done.stderr
    assert len(launches(root)) == 2
    assert older.read_text() == "older"
    assert (root / "out/pgo/profile/speedometer3/raw").is_dir()


def test_bot_mode(root):
    bot = ("--isolated-script-test-output=out.json", "--isolated-script-test-perf-output", "x")
    chromium(PUBLIC, *bot, "--outputdir", "unused", "--profiledir", "relative")
    assert calls("profile.profraw") == (200, 0)
    assert sorted(os.listdir()) == ["pgo", "profile.profraw"]
    (root / TOOL).rename(root / f"{TOOL}-other")
    assert "llvm-profdata-other" in chromium(*bot, status=1).stderr


def test_a_missing_tool_is_fetched_even_to_skip_it(root):
    (root / TOOL).rename(root / "away")
    update = root / "tools/clang/scripts/update.py"
    install(update, "")
    assert "still missing" in chromium(status=1).stderr
    install(
        update, f"import os, sys\nprint(sys.argv[1:])\nos.rename('{root}/away', '{root / TOOL}')"
    )
    install(root / "out/pgo/chrome", program("", ""))
    assert chromium("--skip-profdata", PUBLIC).stdout == "['--package=coverage_tools']\n"
    assert os.listdir("pgo") == ["chrome"]
    assert "chrome_pgo_phase=1" in chromium(status=1).stderr
    assert len(launches(root)) == 2


def test_temporal_traces(root):
    words = (PUBLIC, "--temporal-trace-length", 50, "--outputdir", "new/place")
    assert "-pgo-temporal-instrumentation" in chromium(*words, status=1).stderr
    install(
        root / "out/pgo/chrome", program("-fprofile-generate -mllvm -pgo-temporal-instrumentation")
    )
    chromium(*words)
    assert launches(root)[-1]["env"]["LLVM_PROFILE_FILE"].endswith("/default-%p.profraw")
    *merges, order = (root / "merges").read_text().splitlines()
    assert all(" --temporal-profile-max-trace-length 50 " in merge for merge in merges)
    assert order.startswith("order ")
    assert "alpha" in (root / "out/new/place/orderfile.txt").read_text().split()


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--profiledir", "../tools"], 1, "did not make"),
        (["--profiledir", "link/"], 1, "is a link"),
        (["--profiledir", "p", "--outputdir", "p/out"], 2, "inside"),
        (["--profiledir", "100%"], 2, "expand"),
        (["--repeats", 0], 2, "whole number"),
        (["--android", "x"], 2, "ambiguous"),
        (["--outputdir", "-v"], 2, "needs a value"),
        (["extra"], 2, "only flags"),
    ],
)
def test_refusals_have_no_effect(root, words, status, message):
    (root / "empty").mkdir()
    (root / "out/link").symlink_to(root / "empty")
    before = sorted(root.rglob("*"))
    assert message in chromium(*words, status=status).stderr
    assert sorted(root.rglob("*")) == before


def test_two_runs_cannot_share_a_folder(root):
    chromium("--skip-profdata", "--keep-temps", PUBLIC)
    with open("pgo/profile/.hotlap-pgo") as mark:
        fcntl.flock(mark, fcntl.LOCK_EX)
        assert "another hotlap" in chromium(status=1).stderr


def test_the_cures_for_a_checkout_a_package_and_a_folder(root, tmp_path):
    away = tmp_path / "elsewhere"
    install(away / "pgo/chrome", program())
    assert "with --checkout" in chromium(PUBLIC, cwd=away, status=1).stderr
    chromium(PUBLIC, "--checkout", root, cwd=away)
    assert calls(away / "pgo/profile.profdata") == (200, 0)
    unknown = (PUBLIC, "--android-browser=android-new")
    assert "with --android-device-path" in chromium(*unknown, status=1).stderr
    chromium(*unknown, "--android-device-path=/data/new")
    assert "--fetch-data-path-device=/data/new" in launches(root)[-1]["argv"]
    (root / "out/pgo").rename(root / "out/100%")
    assert "with --profiledir" in chromium(PUBLIC, "-C100%", status=2).stderr
    chromium(PUBLIC, "-C100%", "--profiledir", "plain")


def test_the_examples_run(root):
    run_examples("chromium", root)
