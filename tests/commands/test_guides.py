"""The docs' `bash` blocks, which need a program of the reader's own, run in a small project."""

import os
import re
import shutil

import pytest
from pgo_support import install, shell, with_compilers
from sampling import need_sampling
from suites import matrix, write_suite
from support import HOTLAP, ROOT, environment

pytestmark = with_compilers

PROGRAM = """#include <stdio.h>
#include <unistd.h>
__attribute__((noinline)) unsigned parse(unsigned state)
{
    for (int i = 0; i < 20000000; i++)
        state = state % 3 ? state * 5 + 1 : state / 3 + 7;
    return state;
}
int main(int argc, char **argv)
{
    usleep(5000);
    printf("%u\\n", parse(argc));
}
"""
MAKEFILE = "program: app\n\tcp app program\napp: app.c\n\t$(CC) -g -O2 $(CFLAGS) app.c -o app\n"
GIT = "git -c user.name=test -c user.email=test@localhost"
# What these need is elsewhere: Lua in bench/, a cluster and a stand-in Chromium in their own tests.
NOT_HERE = re.compile("src/lua|slurm|pgo chromium")
SHORTER = {"--fail-above 3 ": "--fail-above 300 --runs 2 ", "pgo auto": "pgo auto --runs 2"}
SHORTER |= {
    "bench './old": "bench --runs 2 './old",
    "-p 4242 --duration 10": "-p $! --duration 0.2",
}
GH = "gh() { cat comment.md; }\n"
BUSY = "yes >/dev/null 2>&1 & trap 'kill $!' EXIT\n"


def blocks():
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))):
        found = re.findall(r"```bash\n(.*?)```", page.read_text(), re.S)
        for number, block in enumerate(found):
            if not NOT_HERE.search(block):
                yield pytest.param(block, id=f"{page.parent.name}-{page.stem}-{number}")


@pytest.fixture
def project(tmp_path):
    install(tmp_path / "app.c", PROGRAM)
    install(tmp_path / "Makefile", MAKEFILE)
    write_suite(tmp_path, matrix(2))
    shell(f"git init -q && git add . && {GIT} commit -qm first", tmp_path)
    shell("git branch -M main && git checkout -qb feature && make", tmp_path)
    shell("git remote add origin . && git fetch -q origin", tmp_path)
    shell(f"echo >>app.c && {GIT} commit -qam second", tmp_path)
    for name in ("old", "new", "server"):
        shutil.copy(tmp_path / "app", tmp_path / name)
    return tmp_path


@pytest.mark.parametrize("block", list(blocks()))
def test_it_runs(project, block):
    if "add_item_to_array" in block:
        block = "hotlap record -q ./app\n" + block.replace("add_item_to_array", "parse")
    if "hotlap record" in block:
        need_sampling(*(["--off-cpu"] if "--off-cpu" in block else []))
    if "pgo show" in block:
        train = f"{HOTLAP} pgo train -o $name.profdata ./app"
        shell("clang-19 -O1 -fprofile-generate app.c -o app", project)
        shell(f"for name in app old new; do {train}; done", project)
    for long, short in SHORTER.items():
        block = block.replace(long, short)
    env = environment({"PATH": f"{HOTLAP.parent}:{os.environ['PATH']}"})
    assert shell("bash -e", project, env=env, input=GH + BUSY * ("$!" in block) + block)
