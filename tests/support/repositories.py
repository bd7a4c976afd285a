"""Git repositories for the tests of commands that build and compare commits."""

import os
import subprocess
from pathlib import Path

from support import environment


def git(*words, cwd="."):
    done = subprocess.run(["git", *words], cwd=cwd, env=environment(), capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def write(name, text, mode=0o644):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    Path(name).chmod(mode)


def commit(message, files=None):
    """Commits all that there is, with `files`, and returns the full id."""
    for name, text in (files or {}).items():
        write(name, text)
    git("add", ".")
    git("commit", "--allow-empty", "-m", message)
    return git("rev-parse", "HEAD").strip()


def enter_new_repository(tmp_path, monkeypatch):
    """Makes an empty one the current folder. $LOG names a file outside it."""
    path = tmp_path.resolve() / "repo"
    path.mkdir()
    monkeypatch.chdir(path)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "t")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "t@example.org")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("PWD", str(path))
    monkeypatch.setenv("LOG", str(tmp_path / "log"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    git("init", "-b", "main")
    return path
