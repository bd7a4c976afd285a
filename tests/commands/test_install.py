"""`make install`, the Debian package, the manual pages and the completions."""

import os
import pty
import re
import select
import shutil
import subprocess

import pytest
from support import EXAMPLES, HOTLAP, ROOT, run

pytestmark = pytest.mark.outside


def output(*words, **options):
    return subprocess.run(words, capture_output=True, text=True, check=True, **options).stdout


def make(target, folder):
    output("make", "-C", ROOT, target, f"PROGRAM={HOTLAP}", f"DESTDIR={folder}", "PREFIX=/opt/h")


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def does_the_main_job(program, folder):
    shutil.copy(EXAMPLES / "go-build.perf.zst", folder / "capture")
    (folder / "old").write_text("main;work 9000\nmain;rest 5000\n")
    (folder / "new").write_text("main;work 12000\nmain;rest 5000\n")
    assert "runtime." in output(program, "capture", cwd=folder)
    assert output(program, "diff", "old", "new", cwd=folder).startswith("slower: +21.4%")
    output(program, "flame", "capture", "-o", "flame.svg", cwd=folder)
    assert "<script" in (folder / "flame.svg").read_text()


@pytest.fixture(scope="module")
def share(tmp_path_factory):
    folder = tmp_path_factory.mktemp("staged here")
    make("install", folder)
    return folder / "opt/h/share"


def test_the_installed_program_works_and_uninstalls(tmp_path):
    staged = tmp_path / "staged"
    (staged / "opt/h/bin").mkdir(parents=True)
    (staged / "opt/h/bin/other").touch()
    make("install", staged)
    does_the_main_job(staged / "opt/h/bin/hotlap", tmp_path)
    make("uninstall", staged)
    assert files_in(staged) == {"opt/h/bin/other"}


@needs("dpkg-shlibdeps")
def test_the_package_works_outside_the_checkout(tmp_path):
    package = output(ROOT / "tools/package.sh", HOTLAP, tmp_path).strip()
    assert "libzstd1" in output("dpkg-deb", "--field", package, "Depends")
    output("dpkg-deb", "--extract", package, tmp_path / "root")
    assert files_in(tmp_path / "root/usr/share") >= {
        "man/man1/hotlap-pgo.1.gz",
        "zsh/vendor-completions/_hotlap",
        "doc/hotlap/copyright",
        "doc/hotlap/LICENSE",
        "doc/hotlap/examples/go-build.perf.zst",
    }
    does_the_main_job(tmp_path / "root/usr/bin/hotlap", tmp_path)


@needs("mandoc")
def test_each_manual_page_says_all_that_the_help_says(share):
    pages = sorted((share / "man/man1").glob("hotlap-*.1"))
    assert {"hotlap-diff.1", "hotlap-pgo.1"} <= {page.name for page in pages}
    lint = subprocess.run(["mandoc", "-Tlint", "-Wwarning", *pages], capture_output=True, text=True)
    assert [line for line in lint.stdout.splitlines() if "missing date" not in line] == []
    for page in pages:
        text = re.sub(".\b", "", output("mandoc", "-Tutf8", "-Owidth=1000", page))
        helped = run(*page.stem.split("-")[1:], "--help").stdout.split("\nCommands:")[0]
        words = {word.rstrip(":") for word in helped.split()} - {"Usage", "Examples"}
        assert words - {word.rstrip(":") for word in text.split()} == set()


def in_bash(share, line):
    script = 'source "$1"; COMP_WORDS=("${@:2}"); COMP_CWORD=$(($# - 2)); '
    script += '_hotlap; echo "${COMPREPLY[*]}"'
    path = share / "bash-completion/completions/hotlap"
    return output("bash", "-c", script, "-", path, *line.split(" ")).strip()


def in_fish(share, line):
    path = share / "fish/vendor_completions.d/hotlap.fish"
    found = output("fish", "--no-config", "-c", "source $argv[1]; complete -C $argv[2]", path, line)
    return found.split("\t")[0].split("\n")[0]


def in_zsh(share, line):
    """Types the line and a tab at a real prompt, and has a widget print what is there then."""
    screen, terminal = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "FOLDER": str(share / "zsh/site-functions")}
    setup = (
        "fpath+=($FOLDER); autoload compinit; compinit -uD; "
        'show() { print "<""<$BUFFER>>"; exit }; zle -N show; bindkey "^G" show\n'
    )
    ends = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    with subprocess.Popen(["zsh", "-f", "-i"], env=env, start_new_session=True, **ends) as shell:
        os.write(screen, f"{setup}{line}\t\a".encode())
        seen = ""
        while not re.search("<<.*>>", seen) and select.select([screen], [], [], 60)[0]:
            seen += os.read(screen, 4096).decode()
        shell.kill()
    os.close(screen)
    os.close(terminal)
    return re.search("<<(.*)>>", seen)[1].split()[-1]


@pytest.mark.parametrize(
    "complete",
    [in_bash, pytest.param(in_zsh, marks=needs("zsh")), pytest.param(in_fish, marks=needs("fish"))],
)
@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("hotlap fla", "flame"),
        ("hotlap diff a b --norm", "--normalize"),
        ("hotlap top --from hyp", "hyperfine"),
        ("hotlap convert a --to spee", "speedscope"),
        ("hotlap top a --by oper", "operator"),
        ("hotlap frames a --by categ", "category"),
        ("hotlap diff a b --by mod", "module"),
        ("hotlap pgo chr", "chromium"),
        ("hotlap pgo train --executor sl", "slurm"),
    ],
)
def test_shells_complete(share, complete, line, word, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{HOTLAP.parent}:{os.environ['PATH']}")
    assert complete(share, line) == word
