"""Every capture that the tests have, with its format as hotlap detects it."""

import json
import subprocess
from functools import cache

from support import CORPUS, DATA, EXAMPLES, HOTLAP, environment, unpacked

NOT_CAPTURES = {".md", ".py", ".lua", ".ini", ".js", ".tsv"}


def files_in(*folders):
    found = (path for folder in folders if folder for path in sorted(folder.rglob("*")))
    return [path for path in found if path.is_file() and path.suffix not in NOT_CAPTURES]


def shown(data, *flags):
    """The exit status, the JSON and the messages of `show`."""
    command = [HOTLAP, "show", "--json", "-", *flags]
    done = subprocess.run(command, input=data, capture_output=True, env=environment(), timeout=60)
    assert done.returncode in (0, 1), done.stderr
    return done.returncode, json.loads(done.stdout or "null"), done.stderr.decode()


@cache
def smallest_of_each_format():
    """The smallest file that reads without a warning, by format."""
    chosen = {}
    for path in sorted(files_in(DATA, EXAMPLES, CORPUS), key=lambda path: path.stat().st_size):
        if path.stat().st_size > 400_000:
            break
        data = unpacked(path)
        status, result, messages = shown(data) if len(data) < 3_000_000 else (1, None, "")
        if status == 0 and not messages and len(data) > 200:
            chosen.setdefault(result["format"], (data, result))
    return chosen
