"""oracle.py LIBRARY: holds hotlap's reader of Python's objects to this interpreter's own answers.
Prints how many instructions it checked."""

import argparse
import asyncio.base_events
import ctypes
import dis
import sys
import types

library = ctypes.PyDLL(sys.argv[1])
library.line_of.argtypes = [ctypes.py_object, ctypes.c_long]
library.text_of.argtypes = [ctypes.py_object]
library.text_of.restype = ctypes.c_char_p


class Text(str):
    pass


for text in ["", "plain", "größe", "計算", "a🔥", "bad\udcff", Text("sub"), Text("größe")]:
    assert library.text_of(text) == text.encode("utf-8", "surrogateescape"), text


def code_objects(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from code_objects(constant)


def lines_of(code):
    if hasattr(code, "co_lines"):
        return [(at, line) for start, end, line in code.co_lines() for at in (start, end - 2)]
    return list(dis.findlinestarts(code))


far_apart = "def f(x):\n while x:" + "\n" * 5000 + "  x = [" + "x + x, " * 300 + "]\n"
sources = [far_apart]
for module in (argparse, asyncio.base_events):
    with open(module.__file__, encoding="utf-8") as file:
        sources.append(file.read())
checked = 0
for source in sources:
    for code in code_objects(compile(source, "source", "exec")):
        for offset, line in lines_of(code):
            if line and line >= code.co_firstlineno and offset >= 0:
                assert library.line_of(code, offset) == line, (code, offset, line)
                checked += 1
print(checked)
