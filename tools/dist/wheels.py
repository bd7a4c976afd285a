"""Packs an installed tree of hotlap as a wheel, and is pip's build backend (PEP 517).

    wheels.py version
    wheels.py pack TREE PLATFORM FOLDER

A wheel has no Python in it. The installer puts bin/hotlap among its scripts, and lib/ and share/
beside that folder, so the program finds its libraries as it does in the tarball.
"""

from __future__ import annotations

import base64
import hashlib
import io
import re
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = "CHANGELOG.md CONTRIBUTING.md LICENSE Makefile README.md meson.build meson_options.txt"
SOURCES += " pyproject.toml docs examples src tests/unit tools web"


def version() -> str:
    return str(re.findall(r"^  version: '(.*)',$", (ROOT / "meson.build").read_text(), re.M)[0])


def metadata() -> str:
    return (
        f"Metadata-Version: 2.2\nName: hotlap\nVersion: {version()}\n"
        "Summary: Says where a program's time goes, and whether a change is real\nLicense: MIT\n"
    )


def pack(tree: Path, platform: str, folder: Path) -> str:
    """Returns the name of the wheel, which is written in `folder`."""
    stem, tag = f"hotlap-{version()}", f"py3-none-{platform}"
    program = f"{stem}.data/scripts/hotlap"
    files = {program: (tree / "bin/hotlap").read_bytes()}
    for path in sorted(tree.rglob("*")):
        if path.is_file() and path.parent != tree / "bin":
            files[f"{stem}.data/data/{path.relative_to(tree)}"] = path.read_bytes()
    info = f"{stem}.dist-info"
    files[f"{info}/METADATA"] = metadata().encode()
    heading = f"Wheel-Version: 1.0\nGenerator: hotlap\nRoot-Is-Purelib: false\nTag: {tag}\n"
    files[f"{info}/WHEEL"] = heading.encode()

    record = ""
    for name, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
        record += f"{name},sha256={digest},{len(content)}\n"
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()

    with zipfile.ZipFile(folder / f"{stem}-{tag}.whl", "w") as wheel:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if name == program else 0o100644) << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return f"{stem}-{tag}.whl"


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    """Builds as `make` does, against this system's libraries."""
    with tempfile.TemporaryDirectory() as work:
        build, tree = Path(work, "build"), Path(work, "tree")
        if subprocess.run(["meson", "setup", build, ROOT]).returncode != 0:
            sys.exit(
                "Cannot configure hotlap's build, which needs a C compiler and some libraries. "
                "`make deps` in a clone installs them; docs/guides/installing.md lists them."
            )
        subprocess.run(["ninja", "-C", build, "hotlap"], check=True)
        subprocess.run([ROOT / "tools/install.sh", build / "hotlap", tree], check=True)
        return pack(tree, re.sub("[-.]", "_", sysconfig.get_platform()), Path(wheel_directory))


def build_sdist(sdist_directory: str, config_settings: dict[str, str] | None = None) -> str:
    stem = f"hotlap-{version()}"
    with tarfile.open(Path(sdist_directory, f"{stem}.tar.gz"), "w:gz") as archive:
        info = tarfile.TarInfo(f"{stem}/PKG-INFO")
        info.size = len(metadata())
        archive.addfile(info, io.BytesIO(metadata().encode()))
        for name in SOURCES.split():
            archive.add(ROOT / name, f"{stem}/{name}")
    return f"{stem}.tar.gz"


if __name__ == "__main__":
    if sys.argv[1:] == ["version"]:
        print(version())
    elif len(sys.argv) == 5 and sys.argv[1] == "pack":
        pack(Path(sys.argv[2]), sys.argv[3], Path(sys.argv[4]))
    else:
        sys.exit(__doc__)
