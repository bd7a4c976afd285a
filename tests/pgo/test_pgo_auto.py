"""`pgo auto` on small projects, with the real compilers and build systems."""

import re
import shutil
from pathlib import Path

import pytest
from pgo_support import (
    CLANG,
    PROFDATA,
    WORK,
    auto,
    calls,
    edit,
    failure,
    install,
    make_project,
    need_go_with_pgo,
    needs,
    run_examples,
    shell,
    state_of,
    with_compilers,
)
from support import ROOT, run, run_json

pytestmark = with_compilers
RESHAPE = ("state = state * 5 + 1;", "do state = state * 5 + 1; while (state % 7 == 1);")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(make_project(tmp_path / "my project"))
    return tmp_path / "my project"


def adopt(flags, folder):
    shell(f"{flags['CC']} -O2 {flags['CFLAGS']} -c app.c", folder)
    shell(f"{flags['CC']} app.o {flags['LDFLAGS']} -o app", folder)


def test_clang_under_a_makefile_that_is_up_to_date(here):
    shell("make", here)
    (here / "small.txt").rename(here.parent / "outside.txt")
    before = state_of(here)
    work = ("--train", "{} ../outside.txt", "./app large.txt", "--prove", "{} kill.txt; true")
    done = auto("--cc", CLANG, work=work)
    assert state_of(here) == before
    assert "stale" not in done.stderr and "training workload" not in done.stderr
    report = done.report
    assert report["interval"][0] <= report["change"] <= report["interval"][1]
    assert calls(report["profile"]) == (100, 3000)
    assert shell(f"'{report['binary']}' large.txt", here) == shell("./app large.txt", here)
    assert "clang" in shell(f"readelf -p .comment '{report['baseline']}'", here)
    adopt(report["flags"], here)
    assert (here / "app").read_bytes() == Path(report["binary"]).read_bytes()


def test_gcc_with_lto_and_the_flags_to_adopt(here):
    done = auto("--lto", work=("--train", "{} small.txt", "--prove", "./app  small.txt"))
    assert "is a training workload too" in done.stderr
    assert "stale" not in done.stderr
    assert done.report["stages"][0]["fault"] is None
    flags = done.report["flags"]["CFLAGS"]
    assert ("-flto" in flags) == done.report["stages"][0]["kept"]
    assert shell(f"gcc -O2 {flags} -Werror -c app.c", here) == ""


def test_a_real_gain_is_found_and_a_stage_that_hurts_is_dropped(here):
    """The program sleeps by how it was built, so the right answers are known."""
    pause = "#ifdef __clang__\n#define PAUSE usleep(MS * 1000)\n#endif\n"
    edit(here / "app.c", "int main", pause + "int main")
    edit(here / "app.c", "    return 0;", "    PAUSE;\n    return 0;")
    probe = "cc -O2 -c -### app.c 2>&1"
    script = f"case $({probe}) in *flto*) ms=300;; *instrument-use*) ms=50;; *) ms=200;; esac"
    report = auto(
        "--cc", CLANG, "--lto", "--runs", 8, build=f"{script}; cc -O2 -DMS=$ms app.c -o app"
    ).report
    assert [(s["verdict"], s["kept"]) for s in report["stages"]] == [("slower", False)]
    assert "-flto" not in report["flags"]["CFLAGS"]
    assert report["verdict"] == "faster"
    assert report["change"] == pytest.approx(50 / 200 - 1, abs=0.3)


@needs("ld.lld-19", "llvm-bolt-19")
def test_every_stage(here):
    edit(here / "Makefile", "gcc app.o", "ar rc app.a app.o && gcc app.a")
    done = auto("--cc", CLANG, "--lto", "--cs", "--bolt", "--min-change", 10000)
    report = done.report
    assert [(s["stage"], s["kept"]) for s in report["stages"]] == [
        ("lto", True),
        ("cs", True),
        ("bolt", True),
    ]
    assert "stale" not in done.stderr
    assert "Total functions: 0" not in shell(
        f"{PROFDATA} show --showcs '{report['profile']}'", here
    )
    assert ".note.bolt_info" in shell(f"readelf -SW '{report['binary']}'", here)
    adopt(report["flags"], here)
    assert "stale" not in shell(report["bolt"], here)


@needs("llvm-bolt-19")
def test_a_stage_that_fails_costs_only_itself():
    [stage] = auto("--bolt", build="make && strip app").report["stages"]
    assert not stage["kept"]
    assert "do not strip" in stage["fault"]


@needs("cmake", "ninja")
@pytest.mark.parametrize(("compiler", "folder"), [(CLANG, "."), ("gcc", "build")])
def test_cmake_with_a_shared_library(tmp_path, compiler, folder, monkeypatch):
    """With clang the user has configured already, among the sources."""
    here = make_project(tmp_path / "project")
    monkeypatch.chdir(here)
    (here / "start.c").write_text(
        "int run(int, char **);\nint main(int n, char **v) { return run(n, v); }"
    )
    (here / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nset(CMAKE_C_COMPILER_WORKS 1)\nproject(app C)\n"
        "add_library(work SHARED app.c)\ntarget_compile_definitions(work PRIVATE main=run)\n"
        "add_executable(app start.c)\ntarget_link_libraries(app work)\n"
    )
    configure = f"cmake -S {here} -B {folder} -DCMAKE_BUILD_TYPE=Release"
    build = f"cmake --build {folder}"
    if compiler == CLANG:
        shell(f"CC={CLANG} {configure}", here)
    else:
        build = f"{configure} -G Ninja && {build}"
    before = state_of(here)
    done = auto(build=build, binary=f"{folder}/app")
    assert done.report["toolchain"] in compiler
    assert state_of(here) == before
    assert done.stderr.count("stale") + done.stderr.count("not optimise") == 0
    report = done.report
    libraries = [
        Path(report[key]).with_name("libwork.so").read_bytes() for key in ("binary", "baseline")
    ]
    assert libraries[0] != libraries[1]
    is_moved = report["confinement"] != "namespace"
    assert report["profile_is_tied_to_path"] == (compiler == "gcc" and is_moved)
    own = f"LD_LIBRARY_PATH='{report['library_path']}' ldd '{report['binary']}'"
    assert str(Path(report["binary"]).with_name("libwork.so")) in shell(own, here)
    if compiler == CLANG:
        strict = "-mllvm -pgo-warn-missing-function -Dmain=run"
        assert (
            shell(f"{CLANG} -O3 -fPIC {report['flags']['CFLAGS']} {strict} -c {here}/app.c", here)
            == ""
        )


@needs("meson")
def test_meson_in_a_folder_that_the_user_configured(here):
    (here / "meson.build").write_text("project('app', 'c')\nexecutable('app', 'app.c')\n")
    shell(f"CC={CLANG} meson setup out --buildtype=release --werror", here)
    before = state_of(here)
    done = auto(build="ninja -C out", binary="out/app")
    assert state_of(here) == before
    assert "not optimise" not in done.stderr
    assert calls(done.report["profile"]) == (100, 0)


@needs("cargo")
def test_cargo_keeps_the_flags_of_the_project(here):
    install(here / "Cargo.toml", '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n')
    install(here / ".cargo/config.toml", '[build]\nrustflags = ["--cfg", "mine"]\n')
    install(
        here / "src/main.rs",
        '#[cfg(mine)]\n#[inline(never)]\nfn step(n: usize) { if n % 9 == 0 { println!("{n}") } }\n'
        "fn main() { (0..std::env::args().count() * 50).for_each(step) }\n",
    )
    done = auto(build="cargo build --release", binary="target/release/app")
    assert "stale" not in done.stderr
    rows = run_json("pgo", "show", done.report["profile"])["rows"]
    assert [row["max"] for row in rows if "step" in row["name"]][0] in range(88, 101)
    flags = done.report["flags"]["CARGO_ENCODED_RUSTFLAGS"]
    assert flags.split("\x1f") == ["--cfg", "mine", f"-Cprofile-use={done.report['profile']}"]


def test_the_examples_run(here):
    run_examples("auto", here, more=("--runs", 2))


def test_outputs_must_be_equal(here):
    work = ("--train", "{} small.txt", "--prove", "{} large.txt; cksum <{}")
    assert "cannot compare" in failure(work=work)
    assert not (here.parent / "my project.pgo").exists()
    assert "--ignore-output" in failure(work=(*work[:3], "{} large.txt; echo $$"))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (f"{shutil.which('gcc')} -O2 app.c -o app", "no compiler from PATH"),
        ("cc -O2 app.c -o other", "made no program app"),
        ("cc -O2 -fprofile-generate app.c -o app", "instruments app already"),
        (f"cc -O2 -c app.c && {shutil.which('gcc')} app.c -o app", "not instrumented"),
        (f"gcc -O2 -c app.c && {CLANG} app.o -o app", "choose one with --cc"),
        ("cc -O2 -c app.c -o $$.o && cc $$.o -o app", "never applied: gcc found it for no object"),
    ],
)
def test_builds_that_pgo_cannot_reach(build, message):
    assert message in failure(build=build)


def test_a_build_that_is_cached_outside_the_project(tmp_path):
    kept = tmp_path / "kept"
    build = f"make; test -e {kept} || cp app {kept}; nm app | grep -q gcov || cp {kept} app"
    assert "never applied" in failure("--writable", tmp_path, build=build)


@pytest.mark.parametrize("compiler", [CLANG, "gcc"])
def test_sources_that_change_between_the_builds(tmp_path, compiler):
    third = f"echo >>{tmp_path}/n; test $(wc -l <{tmp_path}/n) -lt 3"
    build = f"{third} || sed -i 's/state = state . 5 + 1;/{RESHAPE[1]}/' app.c; make"
    assert re.search(
        "stale.*alpha", auto("--cc", compiler, "--writable", tmp_path, build=build).stderr
    )


def test_the_results_replace_no_folder_of_the_user(here):
    install(here / "mine" / "notes", "keep")
    assert "did not make" in failure("-o", "mine")


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    folder = make_project(tmp_path_factory.mktemp("earlier") / "project")
    work = (*WORK, "--train", "{} large.txt")
    return Path(auto("--cc", CLANG, work=work, cwd=folder).report["profile"])


def with_profile(profile, **options):
    return auto("--cc", CLANG, "--profile", profile, work=WORK[2:], **options).stderr


def test_an_earlier_profile_goes_stale(here, earlier):
    assert "stale" not in with_profile(earlier)
    edit(here / "app.c", "* 5 + 1", "* 5 + 1 ")
    edit(here / "app.c", "work == 'a'", "work != 'b'")
    assert "the sources have changed" in with_profile(earlier)


def test_a_stale_profile(here, earlier):
    edit(here / "app.c", *RESHAPE)
    assert re.search(r"1\.6% of its counts .*alpha", with_profile(earlier))
    (here / "app.c").write_text("int main(void) { return 0; }")
    assert "from another program" in with_profile(earlier, status=1)


def test_a_profile_of_the_wrong_kind(here, earlier):
    shell(f"{CLANG} -fprofile-generate app.c && LLVM_PROFILE_FILE=raw ./a.out small.txt", here)
    assert "llvm-profdata merge" in with_profile("raw", status=1)
    assert "not a profile of gcc" in failure("--profile", earlier)
    newer = bytearray(earlier.read_bytes())
    newer[8] = 99
    (here / "newer").write_bytes(newer)
    assert "version mismatch" in with_profile("newer", status=1)


def test_linked_data_is_not_copied(here):
    auto("--link", "large.txt", build="test -L large.txt && test ! -L small.txt && make")


@pytest.fixture
def go_project(here):
    need_go_with_pgo()
    (here / "app.c").unlink()
    shutil.copytree(ROOT / "bench" / "pgo" / "go", here, dirs_exist_ok=True)
    work = ("--train", "{} 1 500000", "--prove", "{} 2 100")
    return {"build": "go build -o app", "work": work}


@needs("go")
def test_go_is_given_a_profile_that_it_can_use(here, go_project):
    """Compiling the runtime with a profile is slow, so the build only asks go what it would do."""
    if run("record", "-o", "probe.pprof", "--", "true", status=(0, 1)).returncode:
        pytest.skip("this machine does not allow sampling")
    link = 'go build -pgo=off -ldflags="-X main.flags=$P -buildid=$P" -o app'
    link = f"P=${{GOFLAGS##* }}; {link}"
    done = auto(**{**go_project, "build": link}, env={"GOFLAGS": "-tags=own"})
    profile = done.report["profile"]
    assert done.report["flags"]["GOFLAGS"] == f'-tags=own "-pgo={profile}"'
    imports = "fmt math/rand os strconv"
    shell("go list -export -f 'packagefile {{.ImportPath}}={{.Export}}' >cfg " + imports, here)
    flags = f"-p main -importcfg cfg -pgoprofile '{profile}' -d=pgodebug=1"
    assert "hot-node enabled" in shell(f"go tool compile {flags} main.go", here)
    own = {**go_project, "build": "go build -pgo=off -o app"}
    assert "never applied" in failure("--profile", profile, **own)


@needs("go")
def test_go_takes_bad_profiles_in_silence(here, go_project):
    run("convert", "-o", "other.pprof", stdin="main;work 5\n")
    assert "no samples in Go" in failure("--profile", "other.pprof", **go_project)


def test_paths_that_lead_to_the_users_own_build(tmp_path, monkeypatch):
    here = make_project(tmp_path / "project")
    monkeypatch.chdir(here)
    (tmp_path / "objects").mkdir()
    (here / "obj").symlink_to("../objects")
    install(here / "obj/app", "#!/bin/sh\necho old\n")
    (here / "Makefile").write_text(
        f"all:\n\tcd {here} && cc -O2 -c app.c -o obj/app.o && cc obj/app.o -o obj/app\n"
    )
    before = state_of(here), state_of(tmp_path / "objects")
    new = f'cd {here} && test "$(obj/app large.txt)" -gt 0'
    work = ("--train", "abcd=1 {} ../project/small.txt", "--prove", new)
    assert not auto(binary="obj/app", work=work).report["outputs_checked"]
    assert (state_of(here), state_of(tmp_path / "objects")) == before
    other = install(tmp_path / "other", "#!/bin/sh\necho old\n")
    assert "would not time it" in failure(binary="obj/app", work=(*work[:3], other))
    install(here / "build.sh", f"cc -O2 app.c -o {here}/obj/app")
    assert "changed your own" in failure("--unconfined", binary="obj/app", build="sh build.sh")


def test_files_added_to_the_results_are_not_deleted(here):
    results = Path(auto().report["profile"]).parent
    notes = install(results / "optimised" / "notes", "keep")
    assert "did not make" in failure()
    notes.unlink()
    auto()
