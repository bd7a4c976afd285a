"""The program in `make dist`'s tarball, against the one that `make` builds."""

import platform
import subprocess

from harness import HOTLAP, ROOT, WORK, MissingInput, ask, at_most, cached, generated
from summary import add_row


def main() -> None:
    pattern = f"hotlap-*-{platform.machine()}.tar.gz"
    if not (tarball := next((ROOT / "build" / "dist").glob(pattern), None)):
        raise MissingInput("there is no tarball in build/dist; run `make dist`")
    folder = WORK / "dist"
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "-C", folder, "--strip-components=1", "-xf", tarball], check=True)
    workloads = [
        ("show", cached("small.folded", lambda out: out.write_text("main;work 9\nmain;rest 5\n"))),
        ("fold", ROOT / "examples" / "go-build.perf.zst"),
        ("top", generated("trace_json.py", 100)),
        ("show", generated("mmtk_log.py", 100)),
        ("show", ROOT / "examples" / "nsight-samples.sqlite"),
        ("why", ROOT / "examples" / "training-steps.json.zst"),
    ]
    for command, path in workloads:
        pair = [f"{program} {command} {path}" for program in (HOTLAP, folder / "bin" / "hotlap")]
        result = ask("bench", "-N", "--check-output", "--max-time", "8", *pair)
        plain_s, packaged_s = (each["median_s"] for each in result["commands"])
        job = f"{command} {path.name}"
        add_row(f"`make dist`: {job}", packaged_s, ("`make`", plain_s))
        print(
            f"{job}: {plain_s:.4f} s and {packaged_s:.4f} s; {result['comparisons'][0]['verdict']}"
        )
        at_most("time of `make`'s program", packaged_s / plain_s, 1.05)
