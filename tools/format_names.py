"""The part of check_layers.py that keeps the names of formats, and of the tools that produce them,
in read/ and write/formats/. It looks at identifiers and strings, and not at comments."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

KNOWS_FORMATS = ("read/", "write/formats/")
# These write files and talk to users. So they may call a format's writer, and name a format in a
# sentence, such as a flag's help, as long as they compare nothing with that sentence.
TALKS_OF_FORMATS = ("cli/", "measure/", "pgo/")

# The formats themselves are found in read/. These are their producers, and prefixes of their names.
PRODUCERS = "pytorch profilerstep nccl gloo nsys nsight nvtx gpuprof presentmon mangohud perf-"
# Formats whose names are also words of hotlap's own, so that only their `hl_format` is looked for.
OWN_WORDS = {"launches"}

# The names that a file may use all the same. None of these tests an input's format.
EXEMPT = {
    # The formats and file endings of outputs.
    "cli/commands/convert.c": "folded perfetto pprof speedscope trace-event",
    "cli/commands/fold.c": "folded",
    "cli/commands/record.c": "pprof",
    "cli/output_name.c": "folded pprof",
    "cli/output_name.h": "folded pprof",
    "measure/record/session.c": "pprof hl_format_pprof",
    "present/runs/bench_report.c": "hotlap-bench",
    # What a format's reader and its writer share.
    "io/folded_mark.h": "folded",
    "io/perfetto_tags.h": "perfetto ftrace",
    "io/pprof_tags.h": "pprof",
    # A file whose format is given: the suite's own log, and the profile that Go's compiler takes.
    "cli/commands/bench_suite.c": "hl_format_launches",
    "measure/record/jit_runtimes.c": "perf-",
    "measure/simulator.c": "callgrind",
    "pgo/go_profile.c": "pprof",
    # A file that marks a build folder.
    "pgo/mirror.c": "ninja-log",
    # Finding the program nsys, in order to run it.
    "cli/job_flags.c": "nsys",
    "measure/doctor.c": "nsys",
    # Help text: the descriptions of SQL columns, and advice that is the same for every input.
    "analyze/profile/view.c": "folded",
    "analyze/sql/profile_tables.c": "pprof",
    "analyze/sql/run_tables.c": "jmh",
    "present/trace/summary.c": "perfetto",
}

FORMAT = re.compile(r'const hl_format (\w+) =\s*\{\s*(?:\.name = )?"([^"]+)"')
# A comment, an include, a character, adjacent strings, or an identifier.
TOKEN = re.compile(
    r"""/\*.*?\*/|#\s*include[^\n]*|'(?:\\.|[^'\\])'|(?:"(?:\\.|[^"\\\n])*"\s*)+|\w+""", re.S
)
COMPARISON = re.compile(r"\b(?:hl_str_(?:eq|starts|ends|contains|take|find)\w*|str\w*cmp|strstr)\(")


@dataclass
class Formats:
    names: set[str]
    readers: set[str]  # The `hl_format` of each.
    writers: set[str]  # The identifiers in the headers of write/formats/.


def formats_in(source: Path) -> Formats:
    found = [m for path in source.glob("read/**/*.c") for m in FORMAT.findall(path.read_text())]
    headers = " ".join(path.read_text() for path in source.glob("write/formats/**/*.h"))
    return Formats(
        ({name for _, name in found} | set(PRODUCERS.split())) - OWN_WORDS,
        {reader for reader, _ in found},
        set(re.findall(r"\bhl_\w+", headers)),
    )


def names_in(token: str, formats: Formats) -> set[str]:
    """Those that stand in it as whole words: from_nsys has nsys, and IS_PERF_DATA has perf-data."""
    text = token.lower().replace("_", "-")
    return ({token} & formats.readers) | {
        name
        for name in formats.names
        if name in text and re.search(rf"(?<![a-z]){re.escape(name)}(?![a-z])", text)
    }


def is_sentence(match: re.Match[str]) -> bool:
    """Whether it is a string of several words that is not an operand of a comparison."""
    expression = re.split(r"[;{}]|&&|\|\|", match.string[: match.start()])[-1]
    return match[0][0] == '"' and " " in match[0].strip() and not COMPARISON.search(expression)


def faults_in(path: Path, place: str, formats: Formats) -> Iterator[str]:
    talks = place.startswith(TALKS_OF_FORMATS)
    exempt = set(EXEMPT.get(place, "").split())
    text = path.read_text()
    for match in TOKEN.finditer(text):
        token = match[0]
        found = set() if token.startswith(("/*", "#", "'")) else names_in(token, formats) - exempt
        if found and not (talks and (token in formats.writers or is_sentence(match))):
            number = text.count("\n", 0, match.start()) + 1
            yield (
                f"{path}:{number}: only read/ and write/formats/ may name {min(found)}; have its "
                "reader state a role or a trait, or see the exemptions in tools/format_names.py"
            )


def faults(source: Path) -> Iterator[str]:
    formats = formats_in(source)
    for path in sorted(source.rglob("*.[ch]")):
        place = path.relative_to(source).as_posix()
        if not place.startswith(KNOWS_FORMATS):
            yield from faults_in(path, place, formats)
