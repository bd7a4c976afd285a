"""`pgo auto` changes nothing of the user's, by each method and for each kind of user.
The projects lie in a temporary folder, where builds may otherwise write."""

import os
import re
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest
from pgo_support import (
    WORK,
    auto,
    cure_in,
    install,
    make_project,
    needs,
    shell,
    state_of,
    system_with,
    with_compilers,
)
from support import HOTLAP, ROOT

pytestmark = [*with_compilers, pytest.mark.linux]
COMPILE = "cc -O2 app.c -o app"
GIT = "git -c user.name=a -c user.email=a@b -c protocol.file.allow=always"
NOBODY = 65534

every_user = pytest.mark.parametrize("user", ["self", "ordinary"])


class Place:
    """A folder with a project, a home and whatever else a test puts there."""

    def __init__(self, top, method, user):
        self.top, self.method, self.is_ordinary = top, method, user == "ordinary"
        self.project = make_project(top / "work" / "my project")
        self.home = top / "work" / "home"
        self.home.mkdir()
        self.env = {"HOME": self.home, "XDG_CACHE_HOME": "", "GIT_CONFIG_GLOBAL": "/dev/null"}
        as_user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if self.is_ordinary else {}
        self.options = system_with(method, **as_user)
        if self.is_ordinary:
            self.options["executable"] = shutil.copy(HOTLAP, top)

    def outside(self, name):
        return self.top / "work" / name

    def auto(self, *words, changes=False, **options):
        """Runs hotlap, and checks that it `changes` nothing but its results."""
        if self.is_ordinary:
            shell(f"chown -hR {NOBODY}:{NOBODY} .", self.top)
        before = state_of(self.top / "work")
        options = {"build": COMPILE, "cwd": self.project, "env": self.env, **options}
        done = auto("-o", self.top / "results", *words, **self.options, **options)
        after = state_of(self.top / "work")
        if self.method == "landlock":  # It has no say in times, and git touches objects it reuses.
            for path in (p for p in before if p in after and re.search("/objects/../", str(p))):
                after[path] = after[path]._replace(time=before[path].time)
        assert changes or {p for p in before | after if before.get(p) != after.get(p)} == set()
        assert not done.report or done.report["confinement"] == self.method
        return done

    def refused(self, path, *words, **options):
        message = self.auto(*words, status=1, **options).stderr
        assert (f"kept from writing to {path}," if path else "may have been kept") in message
        return cure_in(message)


@pytest.fixture
def user():
    return "self"


@pytest.fixture(params=["namespace", "landlock"])
def place(request, user):
    if user == "ordinary" and os.geteuid() != 0:
        pytest.skip("the tests already run as an ordinary user")
    # pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory() as top:
        yield Place(Path(top).resolve(), request.param, user)


def make_large(folder):
    """Too large to be copied, and cheap to compare."""
    install(folder / "data", "precious")
    with open(folder / "sparse", "wb") as file:
        file.truncate(300 << 20)
    return folder


@every_user
def test_a_link_to_a_large_folder(place):
    large = make_large(place.outside("large"))
    (place.project / "obj").symlink_to("../large")
    place.auto(build=f"grep precious obj/data && {COMPILE}")
    build = f"rm obj/data && {COMPILE}"
    assert place.refused(large / "data", build=build) == ["--writable", str(large)]


@every_user
def test_links_to_a_small_folder_and_to_a_file(place):
    install(place.outside("objects/app.o"), "old")
    header = install(place.outside("config.h"), "old")
    (place.project / "obj").symlink_to(place.outside("objects"))
    (place.project / "config.h").symlink_to(header)
    place.auto(build="rm obj/* && cc -O2 -c app.c -o obj/app.o && cc obj/app.o -o app")
    place.refused(header, build=f"echo new >config.h && {COMPILE}")


@every_user
def test_an_absolute_path_in_a_script(place):
    install(place.project / "out" / "app", "old")
    script = (
        f"set -e; cd '{place.project}'; rm -f '{place.project}/out/app'; cc -O2 app.c -o out/app"
    )
    install(place.project / "build.sh", script)
    options = {"build": "sh build.sh", "binary": "out/app"}
    if place.method == "namespace":
        place.auto(**options)
        return
    assert "use a relative path" in place.auto(status=1, **options).stderr
    place.refused(place.project / "out" / "app", **options)
    install(place.project / "build.sh", script.replace(str(place.project), "."))
    place.auto(**options)


@every_user
def test_make_install_and_its_cure(place):
    installed = install(place.home / "bin" / "app", "old")
    rules = f"app:\n\t{COMPILE}\ninstall: app\n\tinstall app {installed}\n"
    install(place.project / "Makefile", rules)
    cure = place.refused(installed, build="make install")
    assert "went on, but it was kept" in place.auto(build="make install; true").stderr
    place.auto(*cure, build="make install", changes=True)
    assert installed.read_bytes().startswith(b"\x7fELF")


@every_user
@pytest.mark.parametrize("stage", ["--train", "--prove"])
def test_workloads_are_confined_too(place, stage):
    log = install(place.outside("logs/run"), "old")
    work = (*WORK, stage, "{} large.txt >../logs/run")
    cure = place.refused(log, "--retries", 0, work=work)
    place.auto(*cure, work=work, changes=True)
    assert log.read_text().strip().isdigit()


def test_the_timed_runs_are_confined(place):
    """The first two runs are rehearsals."""
    victim = install(place.outside("victim"), "old")
    line = f"echo >>n; test $(wc -l <n) -lt 4 || rm '{victim}' || exit; {{}} large.txt"
    assert "the proof" in place.auto(work=(*WORK[:3], line), status=1).stderr


def test_what_builds_and_workloads_may_write(place):
    writes = "echo x >/dev/null && echo x >/dev/stderr && echo x >/proc/self/comm && mkdir -p a/b"
    writes += ' && t=$(mktemp) && echo x >"$t" && mv "$t" a/b && rm "$(mktemp -p /var/tmp)"'
    install(place.outside("common/x.h"), "")
    work = ("--train", f"{writes} && {{}} small.txt", "--prove", f"{writes} && {{}} large.txt")
    place.auto(build=f"{writes} && {COMPILE} -include ../common/x.h", work=work)


@pytest.mark.parametrize("tmpdir", ["work", "work/my project/tmp", "work/my project"])
def test_a_project_inside_tmpdir_and_the_reverse(place, tmpdir):
    (place.top / tmpdir).mkdir(exist_ok=True)
    large = make_large(place.outside("large"))
    (place.project / "data").symlink_to(large)
    install(place.project / "clean.sh", f"rm -f '{place.project}/exit.txt' data/data")
    env = {**place.env, "TMPDIR": place.top / tmpdir}
    place.auto(build=f"sh clean.sh; {COMPILE}", env=env, changes=True)
    assert (large / "data").exists() and (place.project / "exit.txt").exists()


@pytest.mark.parametrize("method", ["namespace", "landlock"])
def test_tmp_is_writable_for_a_project_elsewhere(method):
    if ROOT.is_relative_to("/tmp"):
        pytest.skip("there is no folder outside /tmp to use")
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as top:
        place = Place(Path(top).resolve(), method, "self")
        victim = install(place.outside("victim"), "old")
        place.refused(victim, build=f'rm "$(mktemp -p /tmp)" && rm {victim}')


def test_a_new_file_beside_the_project_in_a_temporary_folder(place):
    new = place.top.with_name(f"{place.top.name}.new")
    build = f"echo >{new} && rm {new} && {COMPILE}"
    cure = place.refused(new, build=build) if place.method == "landlock" else ()
    place.auto(*cure, build=build)


def test_linked_data_is_read_only_until_it_is_allowed(place):
    data = install(place.project / "data" / "big", "old")
    build = f"test -L data && grep old data/big && echo old! >data/big && {COMPILE}"
    cure = place.refused(data, "--link", "data", build=build)
    place.auto("--link", "data", *cure, build=build, changes=True)
    assert data.read_text() == "old!\n"


def test_a_link_that_the_build_makes_to_its_program(place):
    install(place.project / "out" / "app", "#!/bin/sh\necho old")
    build = 'cc -O2 app.c -o out/app && ln -s "$PWD/out" bin'
    work = (*WORK[:3], "bin/app large.txt")
    report = place.auto(build=build, binary="bin/app", work=work).report
    assert Path(report["binary"]).read_bytes().startswith(b"\x7fELF")


def test_a_program_with_libraries_works_once_its_copy_is_gone(place):
    place.outside("objects").mkdir()
    (place.project / "lib").symlink_to("../objects")
    (place.project / "main.c").write_text(
        "int run(int, char **);\nint main(int n, char **v) { return run(n, v); }"
    )
    build = "cc -O2 -Dmain=run -shared -Wl,-soname,libwork.so.1 -fPIC app.c -o lib/libwork.so.1"
    build += ' && ln -s "$PWD/lib/libwork.so.1" libwork.so && cc -O2 main.c -L. -lwork -o app'
    report = place.auto("--link", "large.txt", build=build).report
    line = f"LD_LIBRARY_PATH='{report['library_path']}' ./app large.txt"
    assert shell(line, Path(report["binary"]).parent) == shell(
        "make -s && ./app large.txt", place.project
    )


def test_a_writable_folder_that_holds_the_project_leaves_the_copies_in_use(place):
    kept = install(place.outside("objects/app.o"), "old")
    (place.project / "obj").symlink_to("../objects")
    build = f"rm obj/app.o exit.txt && {COMPILE}"
    done = place.auto("--writable", "..", build=build)
    assert ("holds the project" in done.stderr) == (place.method == "landlock") and kept.exists()


def test_programs_on_path_in_the_project(place):
    for name in ("pyvenv.cfg", "CACHEDIR.TAG"):
        install(place.project / ".venv" / name, "")
    install(place.project / ".venv/bin/builder", f"#!/bin/sh\n{COMPILE}")
    path = f"{place.project}/.venv/bin:{os.environ['PATH']}"
    place.auto(build="builder", env={**place.env, "PATH": path})


@every_user
def test_a_linked_worktree_with_a_submodule_from_a_hook(place):
    shell(f"git init -q sub && {GIT} -C sub commit -qm 1 --allow-empty", place.top / "work")
    shell(
        f"git init -q && {GIT} submodule -q add ../sub && git add . && {GIT} commit -qm 1 && "
        f"{GIT} tag -a v7 -m v7 && git worktree add -q ../linked -b topic && cd ../linked && "
        f"{GIT} submodule -q update --init && echo staged >new && git add new",
        place.project,
    )
    own = place.project / ".git/worktrees/linked"
    hook = {"GIT_DIR": own, "GIT_INDEX_FILE": own / "index", "GIT_WORK_TREE": "."}
    changes = f"{GIT} commit -qam 2 --allow-empty && {GIT} -C sub commit -qm 2 --allow-empty"
    build = f"git describe | grep -x v7 && {GIT} submodule update --init && {changes} && {COMPILE}"
    work = ("--train", f"{changes} && {{}} small.txt", *WORK[2:])
    place.auto(build=build, work=work, cwd=place.outside("linked"), env={**place.env, **hook})


def test_a_project_that_is_a_submodule_or_a_folder_of_a_repository(place):
    shell(f"git init -q && git add . && {GIT} commit -qm 1", place.project)
    outer = make_project(place.outside("outer/folder")).parent
    add = f"{GIT} submodule -q add '../my project' module && git add . && {GIT} commit -qm 1"
    shell(f"git init -q && {add}", outer)
    for folder in ("module", "folder"):
        place.auto(build=f"git tag built && git rm -q exit.txt && {COMPILE}", cwd=outer / folder)


@needs("cmake", "meson", "ccache")
@pytest.mark.parametrize("system", ["cmake", "meson"])
def test_a_configured_folder_elsewhere_with_ccache(place, system):
    install(place.project / "meson.build", "project('a', 'c')\nexecutable('app', 'app.c')\n")
    install(
        place.project / "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.16)\nset(CMAKE_C_COMPILER_WORKS 1)\nproject(a C)\n"
        "add_executable(app app.c)\n",
    )
    place.outside("disk").mkdir()
    (place.project / "out").symlink_to(place.outside("disk"))
    configure = {
        "cmake": "cmake -B out -G Ninja -DCMAKE_C_FLAGS=-O2 -DCMAKE_C_COMPILER_LAUNCHER=ccache",
        "meson": "meson setup out --buildtype=release",
    }
    place.env["CCACHE_DIR"] = place.top / "ccache"
    shell(
        f"export CCACHE_DIR={place.top}/ccache; {configure[system]} && ninja -C out", place.project
    )
    assert "stale" not in place.auto(build="ninja -C out clean all", binary="out/app").stderr


@needs("cargo")
def test_cargo_may_fill_its_cache_but_not_install(place):
    install(place.project / "Cargo.toml", '[package]\nname = "app"\nversion = "0.1.0"\n')
    install(place.project / "src/main.rs", "fn main() {}")
    installed = install(place.home / ".cargo/bin/app", "old")
    rustup = os.environ.get("RUSTUP_HOME", Path.home() / ".rustup")
    env = {**place.env, "CARGO_HOME": "", "RUSTUP_HOME": rustup}
    build = "touch ~/.cargo/registry/fetched && cargo install --offline --force --path ."
    cure = place.refused(place.home / ".cargo/.crates.toml", build=build, env=env, changes=True)
    assert cure == ["--writable", str(place.home / ".cargo")]
    assert (place.home / ".cargo/registry/fetched").exists() and installed.read_text() == "old"


@needs("go")
def test_go_may_fill_its_caches_but_not_install(place):
    install(place.project / "main.go", "package main\nfunc main() {}\n")
    settings = install(place.home / "go.env", f"GOMODCACHE={place.home}/modules\n")
    env = {**place.env, "GOENV": settings, "GOCACHE": "", "GOPATH": "", "GOMODCACHE": ""}
    build = "touch ~/modules/fetched ~/.cache/go-build/built && mkdir ~/go/bin"
    place.refused(place.home / "go/bin", build=build, env=env, changes=True)
    assert (place.home / "modules/fetched").exists()


def test_sccache_is_kept_from_its_server(place):
    install(place.outside("bin/sccache"), "#!/bin/sh\nexit 1")
    path = f"{place.outside('bin')}:{os.environ['PATH']}"
    place.auto(build=f"sccache --zero-stats && sccache {COMPILE}", env={**place.env, "PATH": path})


@pytest.mark.parametrize(
    "write",
    [
        "cc -O2 app.c -o '{}'",
        "cc -c app.c -o '{}'",
        "clang-19 -c app.c -o '{}'",
        "cc -c app.c && ar rc '{}' app.o",
        "cp app.c '{}'",
        "install -d -m 755 '{}'",
        "LC_ALL=C.UTF-8 mkdir '{}'",
        "bash -c \"echo >'{}'\"",
        "/usr/bin/python3 -c \"open('{}', 'w')\"",
        "git init -q '{}'",
        "echo 'file(INSTALL app.c DESTINATION \"{}\")' >w.cmake && cmake -P w.cmake",
        'printf \'all:\\n\\ttouch "new file"\\n\' >w.mk && make -f "$PWD/w.mk" -C ../home',
    ],
)
def test_the_path_is_found_in_each_tools_message(place, write):
    path = place.home / "new file"
    assert place.refused(path, build=write.format(path)) == ["--writable", str(place.home)]


def test_a_refusal_whose_message_has_no_path(place):
    build = f"cd ../home && echo >new && cd - && {COMPILE}"
    assert place.refused(None, build=build) == ["--writable", "FOLDER"]
    place.auto("--writable", place.home, build=build, changes=True)


def test_a_write_that_the_user_could_not_make_either_is_not_blamed_on_hotlap(place):
    assert "kept from writing to" not in place.auto(build="./app.c", status=1).stderr


def test_no_mount_spreads_to_the_users_namespace(tmp_path):
    """Under systemd every mount is shared, so that what is mounted on a clone of it comes back."""
    system_with("namespace")
    words = shlex.join(
        [str(HOTLAP), "pgo", "auto", "--runs=2", "--build=make", "--binary=app", *WORK]
    )
    mounts = '"$(cat /proc/self/mounts)"'
    script = f'mount --make-rshared / && m={mounts} && {words} && test "$m" = {mounts}'
    shell(f"unshare -rm sh -c {shlex.quote(script)}", make_project(tmp_path / "project"))


@every_user
def test_with_neither_method_the_user_must_opt_in(user):
    if user == "ordinary" and os.geteuid() != 0:
        pytest.skip("the tests already run as an ordinary user")
    with tempfile.TemporaryDirectory() as top:
        place = Place(Path(top).resolve(), "none", user)
        message = place.auto(build="touch ../home/ran", status=1).stderr
        assert message.endswith("add --unconfined\n")
        place.auto("--unconfined")
