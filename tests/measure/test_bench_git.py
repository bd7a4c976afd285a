"""`bench --git`: each revision runs its own files, and the user's checkout stays as it was."""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from repositories import enter_new_repository, git, write
from support import HOTLAP, run, run_json

BOTH = {"old": 2, "new": 2}


@pytest.fixture(autouse=True)
def top(tmp_path, monkeypatch):
    """Two commits. In each, bin/say logs which it is, and src/word holds that word."""
    path = enter_new_repository(tmp_path, monkeypatch)
    for word in ("old", "new"):
        write("bin/say", f'#!/bin/sh\necho {word} >> "$LOG"\n', 0o755)
        write("src/word", word + "\n")
        write("data/.gitkeep", "")
        git("add", ".")
        git("commit", "-m", word)
    yield path
    assert "hotlap-" not in git("worktree", "list")


def logged():
    return Counter(Path(os.environ["LOG"]).read_text().split())


def bench(*words, revisions=("HEAD~", "HEAD"), **options):
    return run("bench", "-r", 2, "--git", *revisions, *words, **options)


@pytest.mark.parametrize("flags", [["-a"], [], ["src/word"]])
@pytest.mark.parametrize("linked", [False, True])
def test_a_hook_leaves_the_commit_whole(linked, flags, monkeypatch):
    """The build and the command use git too, and must reach only their own worktree."""
    meddle = "git reset -q --hard && git rm -q --cached word && git show HEAD:src/word >> $LOG"
    line = f"bench -r 2 --git HEAD~ HEAD --build 'git read-tree --empty' '{meddle}'"
    write(".git/hooks/pre-commit", f"#!/bin/sh\ncd src && '{HOTLAP}' {line}\n", 0o755)
    if linked:
        git("worktree", "add", "-b", "side", "../linked")
        monkeypatch.chdir("../linked")
    write("src/word", "staged\n")
    git("add", "src/word")
    git("commit", "-m", "work", *flags)
    assert git("show", "HEAD:src/word") == "staged\n" and git("status", "--short") == ""
    assert git("log", "--format=%s").split() == ["work", "new", "old"]
    assert logged() == BOTH


def test_the_hooks_of_the_repository_do_not_run():
    write(".git/hooks/post-checkout", '#!/bin/sh\necho hook >> "$LOG"\n', 0o755)
    bench("bin/say")
    assert logged() == BOTH


def test_a_repository_that_variables_name(top, tmp_path):
    (top / ".git").rename(tmp_path / "store")
    bench("bin/say", env={"GIT_DIR": "../store", "GIT_WORK_TREE": "."})
    (tmp_path / "store").rename(top / ".git")
    assert logged() == BOTH


def test_a_bare_repository(tmp_path):
    git("clone", "--bare", ".", "../bare")
    bench("bin/say", cwd=tmp_path / "bare", env={"GIT_DIR": "."})
    assert logged() == BOTH


def test_pwd_is_the_worktree_without_a_shell():
    bench("-N", """awk 'BEGIN { system(ENVIRON["PWD"] "/bin/say") }'""")
    assert logged() == BOTH


@pytest.mark.parametrize(
    "command",
    [
        "{top}/bin/say",
        "cd {top} && bin/say",
        "cd {top}/bin;./say",
        "'{top}'/bin/say",
        'sh -c "{top}/bin/say; true"',
        "cat <{top}/src/word >>$LOG",
        "cat {top}/src/w* >>$LOG",
        "dd if={top}/src/../src/word >>$LOG",
        "set -- -I{top}/src; cat ${{1#-I}}/word >>$LOG",
        "~/repo/bin/say",
        '"$HOME"/repo/bin/say',
        "$PROJECT/bin/say",
        "say",
    ],
)
def test_a_path_into_the_checkout_is_each_worktrees_own(top, command):
    env = {"HOME": top.parent, "PROJECT": top, "PATH": f"{top}/bin:{os.environ['PATH']}"}
    bench(command.format(top=top), env=env)
    assert logged() == BOTH


def test_worktrees_may_lie_in_a_folder_with_a_blank(top):
    (top / "my files").mkdir()
    bench(f"{top}/bin/say", env={"TMPDIR": top / "my files"})
    assert logged() == BOTH


def test_a_program_on_the_path_is_each_worktrees_own_without_a_shell(top):
    bench("-N", "say", env={"PATH": f"{top}/bin:{os.environ['PATH']}"})
    assert logged() == BOTH


def test_a_checkout_that_is_reached_through_a_link_with_a_blank(top):
    link = top.parent / "my link"
    link.symlink_to(top)
    bench(f"{top.parent}/my\\ link/bin/say", cwd=link / "src", env={"PWD": link / "src"})
    assert logged() == BOTH


@pytest.mark.parametrize(("flag", "count"), [("--build", 1), ("-s", 1), ("-p", 2), ("-c", 1)])
def test_so_is_one_in_the_build_and_the_hooks(top, flag, count):
    bench(flag, f"{top}/bin/say", "true")
    assert logged() == {"old": count, "new": count}


@pytest.mark.parametrize("flag", ["--build", "--setup"])
@pytest.mark.parametrize(
    ("maker", "command"),
    [
        ("cd {top} && cp bin/say made", "{top}/made"),
        ("cp bin/say {top}/made", "sh {top}/made"),
        ("mkdir {top}/out && cp bin/say {top}/out", "{top}/out/say"),
        ("mkdir $OUT && cp bin/say $OUT", "$OUT/say"),
    ],
)
def test_what_is_built_is_each_worktrees_own(top, flag, maker, command):
    bench(flag, maker.format(top=top), command.format(top=top), env={"OUT": top / "out"})
    assert logged() == BOTH and git("status", "--short") == ""


def test_the_users_own_build_is_neither_run_nor_overwritten(top):
    (top / "out").mkdir()
    shutil.copy(shutil.which("true"), "out/program")
    before = Path("out/program").read_bytes()
    done = bench(f"{top}/out/program", status=1)
    assert "both revisions would run the same program" in done.stderr
    bench("--build", f"cp bin/say {top}/out/program", f"{top}/out/program")
    assert logged() == BOTH and Path("out/program").read_bytes() == before


def test_builds_that_overwrite_each_other_are_refused(top):
    write("made", "")
    done = bench("--build", f"cp bin/say {top}/made", f"sh {top}/made", status=1)
    assert "both builds wrote to" in done.stderr
    bench("--build", "cp bin/say made.sh", "sh made.sh")
    assert logged() == BOTH


@pytest.mark.parametrize(
    "words",
    [
        ["cat {top}/data/input >>$LOG"],
        ["cat {top}/data/* >>$LOG"],
        ["cat '{top}/src/word 2' >>$LOG"],
        ["cd {top}/data && cat input >>$LOG"],
        ["cat {top}-other/src/word >>$LOG"],
        ["cat {top}/../repo-other/src/word >>$LOG"],
        ["--build", "cp {top}/data/input .", "cat input >>$LOG"],
        ["--build", "cd {top}; wc {top}/data/input", "cat {top}/data/input >>$LOG"],
    ],
)
def test_a_file_that_is_not_committed_is_shared(top, words):
    for name in ("data/input", "src/word 2", "../repo-other/src/word"):
        write(name, "shared\n")
    bench(*(word.format(top=top) for word in words))
    assert logged() == {"shared": 4}


@pytest.mark.parametrize("name", ["../input", "data/input", "input"])
@pytest.mark.parametrize("words", [["cat {} >>$LOG"], ["--build", "cp {} got", "cat got >>$LOG"]])
def test_a_relative_input_that_is_not_committed_is_named_with_its_cure(name, words):
    write(name, "shared\n")
    failed = bench(*(word.format(name) for word in words), status=1)
    cure = re.search(
        f"has no {re.escape(name)}; if that is an input, give it as (.*)", failed.stderr
    )
    assert "has no" not in bench(*(word.format(cure[1]) for word in words)).stderr
    assert logged() == {"shared": 4}


def test_what_the_command_writes_to_the_checkout_stays_there(top):
    done = bench(f"cat src/word >> {top}/seen")
    assert Counter(Path("seen").read_text().split()) == BOTH
    assert f"both revisions share {top}/seen" in done.stderr


def test_uncommitted_changes_are_named_and_can_be_measured():
    assert "uncommitted" not in bench("true").stderr
    write("src/word", "edited\n")
    Path("added").write_bytes(b"\0\xff")
    git("add", "added")
    git("rm", "bin/say")
    before = git("status", "--short"), git("count-objects")
    done = bench("true", "--markdown")
    assert "--git HEAD~ ." in done.stderr and "without your uncommitted changes" in done.stdout
    command = "cat src/word >>$LOG; ls | grep -e added -e bin >>$LOG"
    result = run_json("bench", "-r", 2, "--git", "HEAD~", ".", "-n", "x", command)
    assert logged() == {"old": 2, "bin": 2, "edited": 2, "added": 2}
    assert result["comparisons"][0]["command"] == "working tree: x"
    assert (git("status", "--short"), git("count-objects")) == before


def test_two_names_of_one_commit_mean_the_uncommitted_changes():
    write("src/word", "edited\n")
    bench("cat src/word >>$LOG", revisions=("main", "HEAD"))
    assert logged() == {"new": 2, "edited": 2}


@pytest.mark.parametrize("flags", [[], ["src/word"]])
def test_a_hook_measures_what_is_being_committed(flags):
    line = "bench -r 2 --git HEAD . 'cat src/word src/other >>$LOG'"
    write("src/other", "")
    git("add", ".")
    git("commit", "-m", "other")
    write(".git/hooks/pre-commit", f"#!/bin/sh\n'{HOTLAP}' {line}\n", 0o755)
    write("src/word", "meant\n")
    write("src/other", "unstaged\n")
    if not flags:
        git("add", "src/word")
        write("src/word", "later\n")
    git("commit", "-m", "work", *flags)
    assert logged() == {"new": 2, "meant": 2}


def commit_to_both(files):
    """Two more commits, old and new as before, that both have these files."""
    for name, text in files.items():
        write(name, text, 0o755)
    for word in ("old", "new"):
        write("bin/say", f'#!/bin/sh\necho {word} >> "$LOG"\n', 0o755)
        write("src/app/__init__.py", f"import os; os.system('echo {word} >> $LOG')\n")
        git("add", ".")
        git("commit", "-m", word)


@pytest.mark.parametrize(
    "words",
    [["./outer"], ["sh inner.sh"], ["./link"], ["python3 run.py"], ["--build", "make", "./made"]],
)
def test_a_path_in_a_committed_script_or_link_is_each_worktrees_own(top, words):
    Path("link").symlink_to(top / "bin/say")
    commit_to_both(
        {
            "outer": "#!/bin/sh\n# Isn't this far?\ncd bin && sh ../inner.sh\n",
            "inner.sh": f"cd '{top}' && bin/say\n",
            "run.py": f"import os\nos.system('{top}/bin/say')\n",
            "Makefile": f"made:\n\tcp {top}/bin/say made\n",
        }
    )
    bench(*words)
    assert logged() == BOTH and git("status", "--short") == ""


@pytest.mark.parametrize("text", ['"$(dirname "$0")"/../bin/say', "{top}/bin/say"])
def test_a_script_that_is_not_committed_runs_in_each_worktree(top, text):
    write("mine/run.sh", text.format(top=top))
    bench(f"sh {top}/mine/run.sh")
    assert logged() == BOTH and Path("mine/run.sh").read_text() == text.format(top=top)


def test_a_script_or_link_outside_that_leads_to_the_checkout_is_refused(top):
    write("../run.sh", f"{top}/bin/say\n")
    assert "make that path relative" in bench(f"sh {top.parent}/run.sh", status=1).stderr
    Path("../tool").symlink_to(top / "bin/say")
    done = bench("tool", env={"PATH": f"{top.parent}:{os.environ['PATH']}"}, status=1)
    assert f"leads to {top}/bin/say" in done.stderr
    write("../run.sh", f"# Was {top}/bin/say\nbin/say <{top}/data/.gitkeep\n")
    bench(f"sh {top.parent}/run.sh")
    assert logged() == BOTH


def test_builds_that_install_to_one_place_are_refused(top):
    (top.parent / "prefix").mkdir()
    env = {"PATH": f"{top.parent}/prefix:{os.environ['PATH']}"}
    done = bench("--build", f"cp bin/say {top.parent}/prefix/tool", "tool", env=env, status=1)
    assert f"both builds wrote to {top.parent}/prefix/tool" in done.stderr
    bench("--build", f"cp /bin/cat {top.parent}/prefix/tool", "tool src/word >>$LOG", env=env)
    assert logged() == BOTH


def python_environment(top):
    """An active one in the checkout, with a script as pip writes them; and its site-packages."""
    write(".gitignore", ".venv\n")
    commit_to_both({})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ".venv"], check=True)
    write(".venv/bin/app", f"#!{top}/.venv/bin/python\nimport app\n", 0o755)
    env = {"PATH": f"{top}/.venv/bin:{os.environ['PATH']}"}
    return env, next(Path(".venv/lib").glob("*/site-packages"))


@pytest.mark.parametrize("command", ["app", "python -c 'import app'"])
@pytest.mark.parametrize(
    ("record", "text"),
    [
        ("__editable__.app-1.pth", "TOP/src\n"),
        ("__editable___app_1_finder.py", "MAPPING: dict[str, str] = {'app': 'TOP/src/app'}\n"),
        ("app-1.dist-info/direct_url.json", '{"dir_info": {}, "url": "file://TOP"}'),
    ],
)
def test_python_imports_each_revisions_own_code(top, record, text, command):
    env, packages = python_environment(top)
    write(packages / record, text.replace("TOP", str(top)))
    bench(command, env=env)
    assert logged() == BOTH


def test_a_python_environment_that_cannot_serve_both_is_refused(top):
    env, packages = python_environment(top)
    done = bench("--build", "pip install -e .", "app", env=env, status=1)
    assert "--build would install both" in done.stderr and "building" not in done.stderr
    done = bench("--build", f"echo $PWD/src > {top / packages}/app.pth", "app", env=env, status=1)
    assert "--build installed both" in done.stderr
    (packages / "app.pth").unlink()
    write(packages / "_app_editable_loader.py", f"install('app', '{top}/src')\n")
    assert "makes Python import from" in bench("app", env=env, status=1).stderr
