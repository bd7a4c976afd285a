"""The user's own functions: which they are, and what each is charged with."""

import csv
import io

import pytest
from pprof_files import Profile
from support import DATA, EXAMPLES, rows_by_name, run, run_json


def perf(count, *frames):
    """The frames have their root first."""
    chain = "".join(f"\t400 {frame}\n" for frame in reversed(frames))
    return f"app 1 1.000000: 1 cycles:\n{chain}\n" * count


LIBC = "(/usr/lib/x86_64-linux-gnu/libc.so.6)"
START = ("_start (/srv/app)", f"__libc_start_main {LIBC}", "main (/srv/app)")
NATIVE = (
    perf(50, *START, "load (/srv/app)", f"read {LIBC}", "vfs_read ([kernel.kallsyms])")
    + perf(20, *START, "order (/srv/app)", f"qsort {LIBC}", "msort_part (inlined)")
    + perf(10, *START, "order (/srv/app)", f"qsort {LIBC}", "compare (/srv/libkeys.so)")
    + perf(15, *START, "order (/srv/app)", "std::vector<int>::push_back (/srv/app)")
    + perf(5, "_dl_start (/lib64/ld-linux-x86-64.so.2)")
)


def own(*words, **options):
    rows = run_json("top", "--own", *words, **options)["rows"]
    return {row["name"]: row["self"] for row in rows if row["self"]}


def test_a_function_carries_what_it_calls_elsewhere():
    top = run_json("top", "--own", stdin=NATIVE)
    assert {name: (row["self"], row["total"]) for name, row in rows_by_name(top).items()} == {
        "load": (50, 50),
        "order": (35, 45),
        "compare": (10, 10),
        "main": (0, 95),
    }
    assert top["total"] == 100
    assert top["own_code"] == [{"name": "app"}, {"name": "libkeys.so"}]


def test_show_leads_with_them_and_keeps_its_other_keys():
    shown = run_json("show", stdin=NATIVE)
    assert shown["own_functions"] == run_json("top", "--own", "-n", "3", stdin=NATIVE)["rows"]
    assert [step["name"] for step in shown["own_path"]] == ["main", "load"]
    assert shown["functions"][0]["name"] == shown["hottest_path"][-1]["name"] == "vfs_read"
    table = csv.DictReader(io.StringIO(run("show", "--csv", stdin=NATIVE).stdout))
    assert next(table)["name"] == "vfs_read"
    text = run("show", stdin=NATIVE).stdout
    assert text.splitlines()[4].endswith("load")
    assert "Taken as yours: app, libkeys.so. Stacks with none of your code make up 5.0%" in text
    assert "__libc_start_main" not in text


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [("libkeys", {"compare": 10}), ("^(main|qsort)$", {"main": 65, "qsort": 30}), ("nowhere", {})],
)
def test_a_pattern_overrides_the_rules(pattern, expected):
    assert own("--own-code", pattern, stdin=NATIVE) == expected
    rows = run_json("show", "--own-code", pattern, stdin=NATIVE)["own_functions"]
    assert {row["name"]: row["self"] for row in rows} == expected


@pytest.mark.parametrize(
    "stack",
    [
        "main;*parse;malloc;_int_malloc;asm_exc_page_fault;handle_mm_fault",
        "main;*app::Grid::fill;std::sort<int*>;operator new",
        "*app::load;tokio::fs::read;<alloc::vec::Vec<T> as core::ops::Drop>::drop",
        "app::main;*<u8 as app::Digest>::digest;<usize>::pow",
        "app::main;*<app::Key as core::hash::Hash>::hash;core::hash::sip::write",
        "runtime.main;main.main;*example.com/shop/cart.(*Cart).Add;encoding/json.Marshal;memeqbody",
        "java/lang/Thread.run;*com/shop/Cart.add;org/apache/Pool.get;itable stub",
        "java.lang.Thread.run;*App.fib;App$$Lambda.run;com.google.Cache.get",
        "thread (1): MainThread;*load (job.py:4);loads (json/__init__.py:3);f (<frozen os>:1)",
        "run (threading.py:9);*fit (shop/model.py:4);dot (numpy/core/numeric.py:3)",
        "JS:~run node:internal/main:1:2;*JS:*f /srv/a.js:1:2;JS:*g /srv/node_modules/g/i.js:1:2",
        "run (runpy.py:1);*format (/v/lib/python3.12/site-packages/black/a.py:3);sub (re/a.py:1)",
    ],
)
def test_stacks_of_names_alone(stack):
    """The star marks the innermost frame that is the user's."""
    frames = stack.split(";")
    (expected,) = (frame[1:] for frame in frames if frame.startswith("*"))
    assert own(stdin=";".join(frame.removeprefix("*") for frame in frames) + " 7\n") == {
        expected: 7
    }


@pytest.mark.parametrize(
    ("name", "file", "library", "library_file"),
    [
        ("core::fill", "/src/a.cc", "swap", "/usr/include/c++/14/bits/move.h"),
        ("app::run", "src/main.rs", "toml::parse", "/home/a/.cargo/registry/src/toml/lib.rs"),
        ("main.run", "/src/main.go", "example.com/x.F", "/go/pkg/mod/example.com/x@v1.0.0/x.go"),
        ("run", "/usr/src/app/job.py", "dump", "/usr/lib/python3.12/json/encoder.py"),
        ("read", "/src/io.c", "inflate", "/src/third_party/zlib/inflate.c"),
    ],
)
def test_source_paths_decide_and_the_hottest_line_is_named(name, file, library, library_file):
    profile = Profile()
    profile.add([(name, file, 12, 1), (library, library_file, 3, 1)], 5, 50)
    data = profile.add([(name, file, 20, 1)], 2, 20).encode()
    assert own(stdin=data) == {name: 70}
    assert run("show", stdin=data).stdout.splitlines()[4].endswith(f"{file.split('/')[-1]}:12")


def test_npm_is_not_the_program_that_it_starts():
    profile = Profile()
    profile.add([("exec", "/opt/node/lib/node_modules/npm/lib/exec.js", 1, 1)], 9, 90)
    profile.add([("lex", "/srv/node_modules/marked/lib/marked.js", 1, 1)], 5, 50)
    assert own(stdin=profile.encode()) == {"lex": 50}


def test_the_main_that_rustc_adds_does_not_hide_an_installed_crate():
    start = ("std::rt::lang_start", "/rustc/abc/library/std/src/rt.rs")
    crate = ("tool::main", "/home/me/.cargo/registry/src/tool-1.0/src/main.rs")
    text = "tool 1 1.000000: 1 cycles:\n"
    for name, file in (crate, start, ("main", "??")):
        text += f"\t1 {name} (/home/me/bin/tool)\n  {file}:{0 if file == '??' else 1}\n"
    assert own(stdin=text + "\n") == {"tool::main": 1}


def test_a_launcher_is_known_among_several_environments():
    launcher = ("launch", "/opt/tool/bin/tool", 1, 1)
    profile = Profile()
    profile.add([("hook", "/opt/other/lib/python3.11/site-packages/hook.py", 1, 1)], 1, 10)
    profile.add([launcher, ("work", "/opt/tool/lib/python3.11/site-packages/tool.py", 2, 1)], 5, 50)
    assert own(stdin=profile.encode()) == {"work": 50, "hook": 10}


def test_code_without_sources_beside_code_with_them_is_a_static_library():
    text = "app 1 1.000000: 1 cycles:\n"
    text += "\t1 inflate (/srv/app)\n  ??:0\n\t2 load (/srv/app)\n  a.c:3\n\n"
    assert own("--by", "line", stdin=text) == {"load a.c:3": 1}


def test_an_installed_program_counts_if_nothing_else_does():
    gzip = perf(9, "main (/usr/bin/gzip)", "deflate (/usr/bin/gzip)", f"write {LIBC}")
    assert own(stdin=gzip) == {"deflate": 9}
    assert own(stdin=gzip + perf(1, "main (/srv/app)")) == {"main": 1}
    interpreter = perf(9, "main (/opt/bin/python3.12)", "list_sort (/opt/bin/python3.12)")
    assert own(stdin=interpreter) == {}
    assert "list_sort" in run("show", stdin=interpreter).stdout


@pytest.mark.parametrize(
    ("file", "prefix"),
    [("async-profiler.jfr.gz", "Oven."), ("xctrace.xml", ("main", "knead", "[libheat"))],
)
def test_real_recordings(file, prefix):
    names = own(DATA / "formats" / file)
    assert names
    assert all(name.startswith(prefix) for name in names)


def test_refusals():
    assert (
        "needs a profile"
        in run("top", "--own", EXAMPLES / "training-steps.json.zst", status=1).stderr
    )
    assert "--own-code" in run("show", "--own-code", "(", stdin=NATIVE, status=2).stderr


@pytest.mark.parametrize(
    "name",
    [
        "void "
        + "outer::" * 9
        + "the_function<"
        + "Argument, " * 9
        + "int>("
        + "long, " * 20
        + "int) const",
        "the_function (" + "folder/" * 30 + "module.py:12)",
        "org.example." + "nested." * 30 + "Type.the_function",
    ],
    ids=["arguments", "path", "package"],
)
def test_a_long_name_is_cut_around_its_function(name):
    rows = [line for line in run("show", stdin=f"{name} 1\n").stdout.splitlines() if "…" in line]
    assert rows
    assert all("the_function" in row and len(row) <= 100 for row in rows)


def test_the_profilers_own_libraries_are_not_yours():
    shown = run_json("show", EXAMPLES / "nsight-samples.sqlite")
    assert shown["own_code"] == [{"name": "work"}]


def test_code_that_python_generates_is_charged_to_its_caller():
    def stacks(path):
        return perf(9, f"work ({path})") + perf(1, f"work ({path})", "build (<string>)")

    assert own(stdin=stacks("/srv/app.py")) == {"work": 10}
    assert own(stdin=stacks("/srv/site-packages/tool.py"))["work"] == 9


def test_the_built_in_modules_of_node_12_and_14_are_not_the_users():
    calls = "main (/srv/app.js)", "statSync (fs.js)"
    old_node = perf(9, "load (internal/modules/cjs/loader.js)", *calls)
    assert own(stdin=old_node + perf(1, "stat (/srv/fs.js)")) == {"main": 9, "stat": 1}
    assert own(stdin=perf(9, *calls))["statSync"] == 9
