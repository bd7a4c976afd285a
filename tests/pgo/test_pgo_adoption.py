"""Following the report of `pgo auto` gives a build that uses the profile, in any clone."""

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
    need_go_with_pgo,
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


def start_git(folder):
    """With settings that would hide a profile, and corrupt it."""
    (folder / ".gitignore").write_text("out\ntarget\n*.gcda\n*.profdata\n*.pgo\n*.fdata\n")
    (folder / ".gitattributes").write_text("*.gcda text eol=crlf\n*.profdata text eol=crlf")
    shell("git init -q", folder)


def colleagues_clone(folder):
    """Commits, and clones to another depth. Neither the project nor its results stay at hand."""
    shell("git add -A && git -c user.name=a -c user.email=a@example.com commit -qm PGO", folder)
    clone = folder.parent / "far away" / "clone"
    shell(f"git clone -q . '{clone}'", folder)
    for profile in folder.with_suffix(".pgo").glob("profile*"):
        shutil.rmtree(profile) if profile.is_dir() else profile.unlink()
    folder.rename(folder.with_name("gone"))
    return clone


def train(command, folder):
    shell(command, folder, env=environment({"PATH": f"{HOTLAP.parent}:{os.environ['PATH']}"}))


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
@pytest.mark.parametrize(
    ("system", "compiler"),
    [("make", "gcc"), ("meson", "gcc"), ("make", CLANG), ("cmake", CLANG), ("meson", CLANG)],
)
def test_the_printed_steps_serve_another_clone(here, system, compiler):
    file, build = set_up(here, system)
    start_git(here)
    words = ("--cc", compiler, "--lto", "--min-change", 10000)
    done = auto(*words, build=build, binary="out/app", as_text=True, **system_with("namespace"))
    optimised, [keep, lines, tools] = steps_of(done.stdout)
    shell(" && ".join(keep), here)
    add_lines(file, lines)
    clone = colleagues_clone(here)
    shell(exported(tools) + build, clone)
    assert_same_code(clone / "out/app", optimised)


@needs("cmake", "meson", "ninja")
@pytest.mark.parametrize("system", SYSTEMS)
def test_gcc_with_absolute_paths_is_trained_in_each_clone(here, system):
    """CMake always gives gcc absolute paths. The other two are made to."""
    here = here.rename(here.with_name("project"))
    file, build = set_up(here, system)
    if system == "make":
        edit(file, "-c $<", "-c '$(abspath $<)'")
    elif system == "meson":
        edit(file, "'-DOWN'", "['-DOWN', '-I' + meson.current_source_dir()]")
    start_git(here)
    done = auto(build=build, binary="out/app", as_text=True, cwd=here)
    optimised, [lines, [command]] = steps_of(done.stdout)
    generate, use = re.findall(r"with\s(\S+=(?:generate|use))", done.stdout)
    add_lines(file, lines)
    clone = colleagues_clone(here)
    first, second = {
        "make": (f"make {generate}", f"rm -r out && make {use}"),
        "cmake": (build.replace("-G", f"{generate} -G"), build.replace("-G", f"{use} -G")),
        "meson": (
            build.replace("--b", f"{generate} --b"),
            f"meson configure out {use}; ninja -C out",
        ),
    }[system]
    shell(first, clone)
    train(command, clone)
    shell(second, clone)
    assert_same_code(clone / "out/app", optimised)


def test_a_makefile_further_down_in_a_clone_behind_a_link(here):
    file, _ = set_up(here, "make")
    (here / "src").mkdir()
    shell("mv Makefile *.c src", here)
    install(file, "all:\n\tcd src && $(MAKE)\n")
    start_git(here)
    optimised, [keep, lines] = steps_of(auto(binary="src/out/app", as_text=True).stdout)
    shell(" && ".join(keep), here)
    add_lines(here / "src/Makefile", lines)
    link = here.with_name("link")
    link.symlink_to(colleagues_clone(here))
    for build in ("make", "make -C src"):
        shell(f"cd '{link}' && rm -rf src/out && {build}", link)
        assert_same_code(link / "src/out/app", optimised)


@pytest.mark.parametrize("compiler", ["gcc", CLANG])
def test_an_adopted_profile_stays_out_of_the_next_baseline(here, compiler):
    file, _ = set_up(here, "make")
    done = auto("--unconfined", "--cc", compiler, binary="out/app", as_text=True)
    optimised, [keep, lines, tools] = steps_of(done.stdout)
    baseline = code_of(optimised.parent.parent / "baseline/app")
    shell(" && ".join(keep), here)
    add_lines(file, lines)
    rebuild(here, exported(tools) + "make")
    assert_same_code(here / "out/app", optimised)
    again = auto("--cc", compiler, "--profile", keep[0].split()[-1], binary="out/app").report
    assert code_of(again["baseline"]) == baseline
    assert_same_code(here / "out/app", Path(again["binary"]))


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
def test_json_has_the_steps_to_train_again_where_there_is_no_namespace(here):
    _, build = set_up(here, "cmake")
    report = auto("--unconfined", build=build, binary="out/app").report
    assert report["profile_is_tied_to_path"]
    rebuild(here, build, env=environment(report["training_flags"]))
    train(report["training_command"], here)
    rebuild(here, build, env=environment(report["flags"]))
    assert_same_code(here / "out/app", Path(report["binary"]))


@needs("g++")
def test_a_script_that_compiles_both_languages(here):
    (here / "Makefile").unlink()
    (here / "first.cc").write_text("namespace n { int unused; }\n")
    script = "${CXX:-g++} -O2 $CXXFLAGS -c first.cc && ${CC:-gcc} -O2 $CFLAGS -c app.c && "
    script += "${CXX:-g++} $LDFLAGS first.o app.o -o app"
    here = here.rename(here.with_name("project"))  # A shell splits $CFLAGS at any blank.
    start_git(here)
    optimised, [keep, lines] = steps_of(auto(build=script, cwd=here, as_text=True).stdout)
    shell(" && ".join(keep), here)
    clone = colleagues_clone(here).rename(here.with_name("clone"))
    shell(exported(lines) + script, clone)
    assert_same_code(clone / "app", optimised)


def test_a_warning_that_only_the_profile_brings_out(here):
    """The file stands in for what other inlining would find."""
    file, _ = set_up(here, "make")
    (here / "unused.c").write_text("static int unused;\n")
    strict = "$(CC) $(CFLAGS) -Wunused-variable -c unused.c"
    with_profile = "$(CC) $(CFLAGS) -c -v other.c 2>&1 | grep -q fprofile-use"
    edit(file, "out/other\n", f"out/other\n\t! {with_profile} || {strict}\n")
    _, [keep, lines] = steps_of(auto(binary="out/app", as_text=True).stdout)
    shell(" && ".join(keep), here)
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
    start_git(here)
    done = auto(build=build, binary=binary, as_text=True, cwd=here)
    optimised, [keep, lines] = steps_of(done.stdout)
    shell(" && ".join(keep), here)
    clone = colleagues_clone(here)
    shell(exported(lines) + build, clone)
    assert_same_code(clone / binary, optimised)


@needs("go")
def test_go_keeps_its_flags_and_takes_the_profile_in_another_clone(here):
    """Compiling the runtime with a profile is slow, so go is only asked what it would do."""
    need_go_with_pgo()
    if run("record", "-o", "probe.pprof", "--", "true", status=(0, 1)).returncode:
        pytest.skip("this machine does not allow sampling")
    (here / "app.c").unlink()
    shutil.copytree(ROOT / "bench" / "pgo" / "go", here, dirs_exist_ok=True)
    edit(here / "main.go", "package main", "//go:build own\n\npackage main")
    env = {"GOENV": install(here.with_name("go.env"), "GOFLAGS=-tags=own\n"), "GOFLAGS": ""}
    link = 'P=${GOFLAGS##* }; go build -pgo=off -ldflags="-X main.flags=$P -buildid=$P" -o app'
    work = ("--train", "./app 1 500000", "--prove", "{} 2 100")
    start_git(here)
    _, [keep] = steps_of(auto(build=link, work=work, env=env, as_text=True).stdout)
    plan = "go build -n -o app"
    assert "-pgoprofile" not in shell(plan, here, env=environment(env))
    shell(" && ".join(keep), here)
    assert "-pgoprofile" in shell(plan, colleagues_clone(here), env=environment(env))
