"""Join JavaScript modules into one script: bundle.py OUT.js DEPFILE MAIN.js

A page on disk cannot import, and building hotlap needs no Node. So this knows only the two forms
that web/ uses: `import { a, b } from "./x.js";`, and `export` before a declaration.
"""

import re
import sys
from graphlib import TopologicalSorter
from pathlib import Path

IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./(\w+)\.js";\n', re.MULTILINE)
EXPORT = re.compile(r"^export ((?:async )?(?:function|class|const) (\w+))", re.MULTILINE)
COMMENT = re.compile(r"^ *(//[^\n]*|/\*\*(?:[^*]|\*(?!/))*\*/)\n", re.MULTILINE)
LEFT_OVER = re.compile(r"^(?:import|export)\b.*|</script|<!--", re.MULTILINE | re.IGNORECASE)


def scoped(name: str, source: str) -> str:
    exports = ", ".join(match[2] for match in EXPORT.finditer(source))
    body = EXPORT.sub(r"\1", IMPORT.sub(r"const \1 = $\2;\n", COMMENT.sub("", source)))
    if left := LEFT_OVER.search(body):
        sys.exit(f"{name}.js: a page cannot hold '{left[0]}'")
    return f"const ${name} = (() => {{\n{body}return {{ {exports} }};\n}})();\n"


def main() -> None:
    out, depfile, entry = map(Path, sys.argv[1:])
    sources: dict[str, str] = {}
    imports: dict[str, list[str]] = {}
    pending = [entry.stem]
    while pending:
        name = pending.pop()
        if name not in sources:
            sources[name] = entry.with_stem(name).read_text(encoding="utf-8")
            imports[name] = [match[2] for match in IMPORT.finditer(sources[name])]
            pending += imports[name]
    order = TopologicalSorter(imports).static_order()
    script = "".join(scoped(name, sources[name]) for name in order)
    out.write_text(f'"use strict";\n{script}', encoding="utf-8")
    paths = (str(entry.with_stem(name)).replace(" ", r"\ ") for name in sources)
    depfile.write_text(f"{out}: {' '.join(paths)}\n")


if __name__ == "__main__":
    main()
