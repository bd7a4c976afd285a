"""Following the report of `pgo auto` gives a build that works and uses the profile."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from pgo_support import (
    CLANG,
    auto,
    edit,
    install,
    make_project,
    needs,
    shell,
    system_with,
    with_compilers,
)
from support import HOTLAP, ROOT, environment, run

pytestmark = with_compilers

# Each project has flags of its own, -Werror, and a second program that training never runs.
NEEDS_OWN_FLAGS = "#if !OWN || !__OPTIMIZE__\n#error its own flags were lost\n#endif\n"
OTHER = "int main(int n, char **v) { while (n > 9) n /= v[0][0]; return n; }\n"
SYSTEMS = {
    "make": (
        "Makefile",
        "CFLAGS = -O2 -DOWN -Werror\nall: out/app out/other\nout/%: %.c\n\tmkdir -p out\n"
        "\t$(CC) $(CFLAGS) -c $< -o $@.o\n\t$(CC) $(LDFLAGS) $@.o -o $@\n",
        "make",
    ),
    "cmake": (
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.16)\nset(CMAKE_C_COMPILER_WORKS 1)\nproject(app C)\n"
        "add_compile_options(-DOWN -Werror)\nadd_executable(app app.c)\n"
        "add_executable(other other.c)\n",
        "cmake -B out -G Ninja -DCMAKE_BUILD_TYPE=Release && cmake --build out",
    ),
    "meson": (
        "meson.build",
        "project('app', 'c', default_options: ['werror=true', 'warning_level=0'])\n"
        "executable('app', 'app.c', c_args: '-DOWN')\nexecutable('other', 'other.c')\n",
        "meson setup out --buildtype=release && ninja -C out",
    ),
}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    folder = make_project(tmp_path.resolve() / "my project")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("CCACHE_DISABLE", "1")
    return folder


def set_up(here, system):
    name, text, build = SYSTEMS[system]
    (here / "Makefile").unlink()
    edit(here / "app.c", "static unsigned state", NEEDS_OWN_FLAGS + "static unsigned state")
    (here / "other.c").write_text(OTHER)
    return install(here / name, text), build


def steps_of(report):
    """The optimised program's path, and each later run of indented lines."""
    last = re.split(r"To adopt it|To look into it", report)[1]
    paths, *steps = (
        [line[2:] for line in block.splitlines()]
        for block in re.findall(r"(?:^  .*\n)+", last, re.M)
    )
    return Path(shlex.split(paths[0])[-1]), steps


def add_lines(file, lines):
    text, more = file.read_text(), "".join(f"{line}\n" for line in lines)
    after_project = re.sub(r"^project\(.*\n", lambda found: found[0] + more, text, flags=re.M)
    file.write_text(text + more if file.name == "Makefile" else after_project)


def exported(lines):
    return "".join(f"export {line}; " for line in lines)


def rebuild(here, command, **options):
    for old in (here / "out").glob("*"):
        shutil.rmtree(old) if old.is_dir() else old.unlink()
    return shell(command, here, **options)


def code_of(program):
    return shell(f"objdump -d --no-show-raw-insn '{program}' | tail -n +4", ".")


def assert_same_code(built, optimised):
    """The program is the optimised one, and the profile is what makes it so."""
    baseline = optimised.parent.parent / "baseline" / optimised.name
    assert code_of(built) == code_of(optimised) != code_of(baseline)


@needs("cmake", "meson", "ninja", "ld.lld-19")
@pytest.mark.parametrize("compiler", ["gcc", CLANG])
@pytest.mark.parametrize("system", SYSTEMS)
def test_the_printed_steps(here, system, compiler):
    file, build = set_up(here, system)
    words = ("--cc", compiler, "--lto", "--min-change", 10000)
    done = auto(*words, build=build, binary="out/app", as_text=True, **system_with("namespace"))
    optimised, [lines, tools] = steps_of(done.stdout)
    add_lines(file, lines)
    rebuild(here, exported(tools) + build)
    assert_same_code(here / "out/app", optimised)


@needs("cmake", "ninja")
@pytest.mark.parametrize("way", ["plain", "through a link", "to another disk"])
def test_the_variables_in_json_serve_cmake_with_gcc(here, way):
    _, build = set_up(here, "cmake")
    env = {"PWD": here}
    if way == "through a link":
        env["PWD"] = here.with_name("link")
        env["PWD"].symlink_to(here)
    elif way == "to another disk":
        here.with_name("disk").mkdir()
        (here / "out").symlink_to("../disk")
    report = auto(build=build, binary="out/app", env=env, **system_with("namespace")).report
    assert not report["profile_is_tied_to_path"]
    rebuild(here, build, env=environment({**env, **report["flags"]}))
    assert_same_code(here / "out/app", Path(report["binary"]))


@needs("cmake", "ninja")
def test_gcc_with_absolute_paths_and_no_namespace_is_trained_again(here):
    file, build = set_up(here, "cmake")
    plain = file.read_text()
    done = auto("--unconfined", build=build, binary="out/app", as_text=True)
    optimised, [instrument, [train], use] = steps_of(done.stdout)
    add_lines(file, instrument)
    rebuild(here, build)
    shell(train, here, env=environment({"PATH": f"{HOTLAP.parent}:{os.environ['PATH']}"}))
    file.write_text(plain)
    add_lines(file, use)
    rebuild(here, build)
    assert_same_code(here / "out/app", optimised)


@pytest.mark.parametrize("compiler", ["gcc", CLANG])
def test_relative_paths_need_no_namespace(here, compiler):
    file, build = set_up(here, "make")
    done = auto("--unconfined", "--cc", compiler, binary="out/app", as_text=True)
    optimised, [lines, tools] = steps_of(done.stdout)
    add_lines(file, lines)
    rebuild(here, exported(tools) + build)
    assert_same_code(here / "out/app", optimised)


@needs("g++")
def test_a_script_that_compiles_both_languages(here):
    (here / "Makefile").unlink()
    (here / "first.cc").write_text("namespace n { int unused; }\n")
    script = "${CXX:-g++} -O2 $CXXFLAGS -c first.cc && ${CC:-gcc} -O2 $CFLAGS -c app.c && "
    script += "${CXX:-g++} $LDFLAGS first.o app.o -o app"
    here = here.rename(here.with_name("project"))  # A shell splits $CFLAGS at any blank.
    report = auto(build=script, cwd=here).report
    shell(script, here, env=environment(report["flags"]))
    assert_same_code(here / "app", Path(report["binary"]))


def test_a_warning_that_only_the_profile_brings_out(here):
    """The file stands in for what other inlining would find."""
    file, _ = set_up(here, "make")
    (here / "unused.c").write_text("static int unused;\n")
    strict = "$(CC) $(CFLAGS) -Wunused-variable -c unused.c"
    with_profile = "$(CC) $(CFLAGS) -c -v other.c 2>&1 | grep -q fprofile-use"
    edit(file, "out/other\n", f"out/other\n\t! {with_profile} || {strict}\n")
    _, [lines] = steps_of(auto(binary="out/app", as_text=True).stdout)
    add_lines(file, lines)
    assert "[-Wunused-variable]" in rebuild(here, "make")


@needs("cargo")
@pytest.mark.parametrize(
    ("table", "folder", "with_target"),
    [
        ("target.HOST", "project", False),
        ("build", "my project", False),
        ("target.'cfg(unix)'", "project", True),
    ],
)
def test_cargo_keeps_its_flags_wherever_they_are(here, table, folder, with_target):
    here = here.rename(here.with_name(folder))
    host = re.search("host: (.*)", shell("rustc -vV", here))[1]
    install(here / "Cargo.toml", '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n')
    config = f'[{table.replace("HOST", host)}]\nrustflags = ["--cfg", "own"]\n'
    install(here / ".cargo/config.toml", config)
    install(
        here / "src/main.rs",
        '#[cfg(own)]\n#[inline(never)]\nfn step(n: usize) { if n % 9 == 0 { println!("{n}") } }\n'
        "fn main() { (0..std::env::args().count() * 50).for_each(step) }\n",
    )
    build = "cargo build --release" + f" --target {host}" * with_target
    binary = f"target/{host * with_target}/release/app"
    optimised, [lines] = steps_of(auto(build=build, binary=binary, as_text=True, cwd=here).stdout)
    shell(exported(lines) + build, here)
    assert_same_code(here / binary, optimised)


@needs("go")
def test_go_keeps_its_flags_and_takes_the_profile_either_way(here):
    """Compiling the runtime with a profile is slow, so go is only asked what it would do."""
    if int(shell("go env GOVERSION", here).split(".")[1]) < 21:
        pytest.skip("PGO needs Go 1.21")
    if run("record", "-o", "probe.pprof", "--", "true", status=(0, 1)).returncode:
        pytest.skip("this machine does not allow sampling")
    (here / "app.c").unlink()
    shutil.copytree(ROOT / "bench" / "pgo" / "go", here, dirs_exist_ok=True)
    edit(here / "main.go", "package main", "//go:build own\n\npackage main")
    env = {"GOENV": install(here.with_name("go.env"), "GOFLAGS=-tags=own\n"), "GOFLAGS": ""}
    link = 'P=${GOFLAGS##* }; go build -pgo=off -ldflags="-X main.flags=$P -buildid=$P" -o app'
    work = ("--train", "./app 1 500000", "--prove", "{} 2 100")
    done = auto(build=link, work=work, env=env, as_text=True)
    optimised, [lines] = steps_of(done.stdout)
    profile = optimised.parent.parent / "default.pgo"
    plan = "go build -n -o app"
    assert "-pgoprofile" not in shell(plan, here, env=environment(env))
    assert str(profile) in shell(exported(lines) + plan, here, env=environment(env))
    shutil.copy(profile, here)
    assert "-pgoprofile" in shell(plan, here, env=environment(env))
