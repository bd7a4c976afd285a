"""Turn files into C constants: embed.py OUT.c FILE...

flame.js becomes `const hl_str hl_asset_flame_js`.
"""

import sys
from pathlib import Path


def constant(path: Path) -> str:
    data = path.read_bytes()
    if b"]]>" in data and path.suffix != ".so":
        sys.exit(f"{path}: ']]>' would end the CDATA section that holds this file")
    name = path.name.replace(".", "_")
    rows = (",".join(map(str, data[at : at + 32])) for at in range(0, len(data), 32))
    body = ",\n".join(rows)
    return (
        f"static const unsigned char {name}[] = {{\n{body}}};\n"
        f"const hl_str hl_asset_{name} = {{(const char *){name}, sizeof {name}}};\n"
    )


def main() -> None:
    out, *assets = map(Path, sys.argv[1:])
    out.write_text('#include "base/str.h"\n' + "".join(map(constant, assets)))


if __name__ == "__main__":
    main()
