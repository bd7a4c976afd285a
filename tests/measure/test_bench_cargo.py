"""`bench --git` gives each revision a Cargo target folder of its own."""

import os
from pathlib import Path

import pytest
from repositories import commit, enter_new_repository, write
from support import run, run_json

MANIFEST = '[package]\nname = "oven"\nversion = "0.1.0"\nedition = "2021"\n'
MAIN = 'fn main() { println!("BenchmarkKnead 9 %d ns/op"); }\n'
GIT = ("bench", "-r", 1, "--git", "HEAD~", "HEAD")


@pytest.fixture(autouse=True)
def shared(tmp_path, monkeypatch):
    """Makes two commits, and returns a folder outside them."""
    enter_new_repository(tmp_path, monkeypatch)
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))
    monkeypatch.delenv("CARGO_TARGET_DIR", raising=False)
    commit("first", {"Cargo.toml": MANIFEST, "src/main.rs": MAIN % 100})
    commit("second", {"src/main.rs": MAIN % 200})
    return tmp_path / "shared"


def configure(text):
    write(f"{os.environ['CARGO_HOME']}/config.toml", text)


def folders_given(**options):
    """The target and build folders of each revision, from its root."""
    line = 'echo "${CARGO_TARGET_DIR#$PWD/}:${CARGO_BUILD_BUILD_DIR#$PWD/}" >> $LOG'
    run(*GIT, "--build", line, line, **options)
    return set(Path(os.environ["LOG"]).read_text().split())


@pytest.mark.native
def test_cargo_itself_builds_each_revision(shared):
    configure(f'[build]\ntarget-dir = "{shared}"\n')
    [row] = run_json(*GIT, "--harness", "cargo run -q --offline")["rows"]
    assert row["change"] == pytest.approx(1) and not shared.exists()


@pytest.mark.parametrize(
    "text, expected",
    [
        ("build.target-dir='all' # From the folder above Cargo's home.", "target:"),
        ('[build]\nbuild-dir = "{cargo-cache-home}/build"', ":target"),
        ('# target-dir = "/x"\n[alias]\nt = "test --target-dir t"', ":"),
    ],
)
def test_configured_folders(text, expected):
    configure(text)
    assert folders_given() == {expected}


def test_a_projects_own_folder_stays(shared):
    configure(f'build.target-dir = "{shared}"')
    commit("third", {".cargo/config.toml": 'build.target-dir = "out"'})
    commit("fourth")
    assert folders_given() == {":"}


def test_the_variable(shared):
    assert folders_given(env={"CARGO_TARGET_DIR": str(shared)}) == {"target:"}


@pytest.mark.native
@pytest.mark.parametrize(
    "files, command",
    [
        ({}, "cargo run -q --target-dir SHARED"),
        ({".cargo/config.toml": 'alias.perf = "run -q --target-dir SHARED"'}, "cargo perf"),
        ({"Makefile": "OUT = SHARED\nperf:\n\t@cargo run -q --target-dir $(OUT)\n"}, "make perf"),
        ({"a/b/.cargo/config.toml": 'build.target-dir = "SHARED"'}, "cd a/b && cargo run -q"),
    ],
)
def test_any_other_way_to_share_a_folder_is_refused(shared, files, command):
    commit("third", {name: text.replace("SHARED", str(shared)) for name, text in files.items()})
    commit("fourth", {"src/main.rs": MAIN % 400})
    done = run(*GIT, "--harness", command.replace("SHARED", str(shared)), status=1)
    assert "one revision's build for both" in done.stderr and str(shared) in done.stderr


@pytest.mark.native
@pytest.mark.parametrize("folder", ["out", "SHARED/$(git rev-parse --short HEAD)"])
def test_a_folder_for_each_revision_works_with_the_users_wrapper(shared, folder):
    write(shared / "wrapper", '#!/bin/sh\necho "$@" >> $LOG; exec "$@"\n', 0o755)
    configure(f'build.rustc-wrapper = "{shared}/wrapper"')
    command = f"cargo run -q --target-dir {folder.replace('SHARED', str(shared))}"
    [row] = run_json(*GIT, "--harness", command)["rows"]
    assert row["change"] == pytest.approx(1)
    assert Path(os.environ["LOG"]).read_text().count("--crate-name oven") == 2


def test_a_program_in_the_shared_folder_is_refused(shared):
    write(shared / "release/oven", "#!/bin/sh\n", 0o755)
    configure(f'build.target-dir = "{shared}"')
    assert "cargo run" in run(*GIT, f"{shared}/release/oven", status=1).stderr
