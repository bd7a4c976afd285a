"""A Python job: parses modules of the standard library, and indexes their names in JSON."""

import ast
import json
import sysconfig
import zlib
from collections import defaultdict
from pathlib import Path


def main() -> None:
    trees = {}
    uses: defaultdict[str, list[tuple[str, int]]] = defaultdict(list)
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("[a-m]*.py")):
        trees[path.name] = ast.parse(path.read_text(encoding="utf-8"))
    for name, tree in trees.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Name):
                uses[node.id].append((name, node.lineno))
    report = json.dumps(uses, indent=1, sort_keys=True)
    print(len(json.loads(report)), len(zlib.compress(report.encode())))


if __name__ == "__main__":
    main()
