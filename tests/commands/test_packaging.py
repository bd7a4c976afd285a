"""The quick checks of packaging. `make dist-check` installs the real packages in bare roots."""

import os
import shutil
import subprocess
import sys
import tarfile

import pytest
from support import EXAMPLES, HOTLAP, ROOT, run

pytestmark = pytest.mark.outside
ACTIONLINT = shutil.which("actionlint", path=f"{ROOT}/build/venv/bin:{os.environ['PATH']}")


def output(*words, **options):
    return subprocess.check_output(words, text=True, **options)


def test_pip_installs_and_removes_a_wheel_of_the_program(tmp_path):
    output(ROOT / "tools/install.sh", HOTLAP, tmp_path / "tree")
    output(
        sys.executable, ROOT / "tools/dist/wheels.py", "pack", tmp_path / "tree", "any", tmp_path
    )
    [wheel] = tmp_path.glob("*.whl")
    assert wheel.name == f"hotlap-{run('--version').stdout.split()[1]}-py3-none-any.whl"

    venv = tmp_path / "venv"
    output(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = [sys.executable, "-m", "pip", "-q", "--python", venv / "bin/python"]
    output(*pip, "install", "--no-index", wheel)
    assert "runtime." in output(venv / "bin/hotlap", "top", EXAMPLES / "go-build.perf.zst")
    assert (venv / "share/man/man1/hotlap-diff.1").exists()
    output(*pip, "uninstall", "-y", "hotlap")
    assert [path for path in venv.rglob("*hotlap*") if path.is_file()] == []


def test_the_source_distribution_has_all_that_meson_asks_for(tmp_path):
    script = "import sys, wheels; print(wheels.build_sdist(sys.argv[1]))"
    name = output(sys.executable, "-Bc", script, tmp_path, cwd=ROOT / "tools/dist").strip()
    with tarfile.open(tmp_path / name) as archive:
        archive.extractall(tmp_path)
    output("meson", "setup", tmp_path / "build", tmp_path / name.removesuffix(".tar.gz"))
    assert "Linking target hotlap" in output("ninja", "-n", "-C", tmp_path / "build", "hotlap")


@pytest.mark.skipif(not ACTIONLINT, reason="`make test-deps` installs actionlint")
def test_actionlint_accepts_the_release_workflow():
    subprocess.run([ACTIONLINT, ROOT / ".github/workflows/release.yml"], check=True)


# Stand-ins for Debian's tools: a package is a file in installed/, and a service is a file in
# enabled/ and in running/.
DEBIAN = {
    "id": "echo 0",
    "dpkg-query": 'for name; do :; done; [ -e "installed/$name" ] && echo install ok installed',
    "apt-get": """[ "$1" = install ] || exit 0
        for name in munge slurmd slurmctld; do touch {installed,enabled,running}/$name; done
        exit $APT_STATUS""",
    "update-rc.d": '[ "$2" = disable ] && rm "enabled/$1"',
    "service": '[ "$2" = stop ] && rm "running/$1"',
}


@pytest.mark.parametrize(("own", "apt_status"), [([], 0), (["munge"], 0), ([], 100)])
def test_installing_slurm_leaves_only_the_users_own_services(tmp_path, own, apt_status):
    for folder in ("installed", "enabled", "running", "bin"):
        (tmp_path / folder).mkdir()
    for name in own:
        (tmp_path / "installed" / name).touch()
    for name, script in DEBIAN.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/bash\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "APT_STATUS": str(apt_status)}
    done = subprocess.run([ROOT / "tools/install-deps.sh", "slurm"], cwd=tmp_path, env=env)
    assert done.returncode == apt_status
    assert os.listdir(tmp_path / "enabled") == os.listdir(tmp_path / "running") == own
