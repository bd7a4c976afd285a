"""Recording Node and the JVM. Other versions are tested if HOTLAP_NODES and HOTLAP_JAVAS name
their programs, with colons between."""

import functools
import json
import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
import zipfile
from pathlib import Path

import pytest
from sampling import built, folder, need_root, need_sampling, tool
from support import DATA, HOTLAP, environment, run

WORKLOADS = DATA.parent.parent / "bench" / "workloads"
SPLIT_JS = WORKLOADS / "split.mjs"
ROUNDS = "600"
FOR_EVER = "100000000"
QUICK_START = ["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC"]


def others(variable):
    return [path for path in os.environ.get(variable, "").split(":") if path]


@functools.cache
def classes():
    path = tempfile.mkdtemp(dir=folder())
    source = WORKLOADS / "Split.java"
    subprocess.run(
        [tool("javac"), *QUICK_START, "--release", "8", "-nowarn", "-d", path, source], check=True
    )
    return path


def split(runtime, *flags, rounds=ROUNDS):
    is_node = runtime.endswith("node")
    program = [SPLIT_JS] if is_node else ["-cp", classes(), "Split"]
    return [tool(runtime), *flags, *program, rounds]


def line_of(path, text):
    return next(n for n, line in enumerate(path.read_text().splitlines(), 1) if text in line)


class Recording:
    """Runs in a folder of its own, with a temporary folder of its own."""

    def __init__(self, place, sampler="perf"):
        need_sampling("--sampler", sampler)
        self.work, self.temporary, self.path = place / "work", place / "tmp", place / "out.pprof"
        self.work.mkdir()
        self.temporary.mkdir()
        self.sampler = sampler

    def start(self, *words, **variables):
        return subprocess.Popen(
            [HOTLAP, "record", "-o", self.path, "--sampler", self.sampler, *map(str, words)],
            cwd=self.work,
            env={**environment(), "TMPDIR": str(self.temporary), **variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *words, status=0, **variables):
        with self.start(*words, **variables) as recorder:
            out, err = recorder.communicate(timeout=120)
        assert recorder.returncode == status, err
        return out, err

    def leftovers(self):
        return [path.name for path in (*self.work.iterdir(), *self.temporary.iterdir())]

    def stacks(self, *flags):
        lines = (row.rsplit(" ", 1) for row in run("fold", self.path, *flags).stdout.splitlines())
        return [
            (
                [re.sub(r"^Split\.|_\[.*| \(split\.mjs\)", "", name) for name in stack.split(";")],
                float(weight),
            )
            for stack, weight in lines
        ]

    def through(self, *calls):
        wanted = f";{';'.join(calls)};"
        return sum(weight for stack, weight in self.stacks() if wanted in f";{';'.join(stack)};")

    def assert_split(self):
        """The bounds allow for the few samples that timers take."""
        heavy, light = (self.through("main", name, "spin") for name in ("heavy", "light"))
        assert 0.6 < heavy / (heavy + light) < 0.9
        assert heavy + light >= 0.98 * self.through("spin")


@pytest.mark.parametrize("sampler", ["perf", "timer"])
@pytest.mark.parametrize(
    "runtime", ["node", "java", *others("HOTLAP_NODES"), *others("HOTLAP_JAVAS")]
)
def test_the_slow_function_and_line_lead_the_summary(tmp_path, runtime, sampler):
    recording = Recording(tmp_path, sampler)
    out, _ = recording.run("--", "sh", "-c", '"$@"; exit 3', "sh", *split(runtime), status=3)
    recording.assert_split()
    source = SPLIT_JS if runtime.endswith("node") else WORKLOADS / "Split.java"
    loop = line_of(source, "i < steps")
    first = out.split("Hottest line\n")[1].splitlines()[0].split()
    assert first[-2].endswith("spin")
    assert first[-1] in (f"{source.name}:{loop}", f"{source.name}:{loop + 1}")
    rows = json.loads(run("top", recording.path, "--json", "-n", "1000").stdout)["rows"]
    assert sum(row["name"].split(".")[-1] == "spin" for row in rows) == 1
    assert f"Taken as yours: {source.name}." in out
    assert recording.leftovers() == []


@pytest.mark.parametrize(
    "runtime, flags", [("node", ["--no-opt", "--no-sparkplug"]), ("java", ["-Xint"])]
)
def test_interpreted_functions_are_named(tmp_path, runtime, flags):
    recording = Recording(tmp_path)
    recording.run("--", *split(runtime, *flags, rounds="15"))
    recording.assert_split()
    # A bytecode's handler has no frame, which must not cost the function its time.
    assert recording.through("main", "heavy", "spin") > 0.9 * recording.through("main", "heavy")


def test_a_function_that_runs_once_has_the_line_of_its_slow_call(tmp_path):
    script = tmp_path / "once.js"
    script.write_text(
        "setImmediate(() => {\n"
        "  const zlib = require('zlib'), bytes = require('crypto').randomBytes(8e6);\n"
        "  zlib.gzipSync(bytes);\n"
        "  console.log();\n"
        "});\n"
    )
    out, _ = Recording(tmp_path).run("--", tool("node"), script)
    first = out.split("Hottest line\n")[1].splitlines()[0]
    assert first.split()[-3:] == ["(anonymous", "once.js:1)", "once.js:3"]


def test_inlined_functions_get_their_callers_lines(tmp_path):
    recording = Recording(tmp_path)
    script = tmp_path / "tiny, é.js"
    script.write_text(
        "\ufeff// 😀\r\n"
        "function mïx(x) {\r\n"
        "  for (let i = 0; i < 30; i++) x = Math.imul(x, 48271) ^ (x >>> 9);\r\n"
        "  return x;\r\n"
        "}\r\n"
        "function main() {\r\n"
        "  let x = 1;\r\n"
        "  for (let i = 0; i < 5e6; i++)\r\n"
        "    x = mïx(x);\r\n"
        "}\r\n"
        "main();\r\n"
    )
    recording.run("--", tool("node"), script)
    query = "select function as name, file, line from frames where inlined"
    inlined = json.loads(run("sql", recording.path, query, "--json").stdout)
    assert {"name": "mïx", "file": str(script), "line": 3} in inlined
    assert recording.through("main", "mïx") > 0.8 * recording.through("main")


SPIN = "{ for (let i = 0, x = 1; i < 2e7; i++) x = Math.imul(x, 3) ^ i; }"


def test_namesakes_in_javascript_stay_apart(tmp_path):
    library = tmp_path / "node_modules" / "a" / "node_modules" / "b"
    library.mkdir(parents=True)
    (library / "index.js").write_text(f"module.exports = function total() {SPIN}")
    script = tmp_path / "index.js"
    script.write_text(
        f"class Cart {{ total() {SPIN} }}\n"
        f"class Bill {{ total() {SPIN} }}\n"
        f"new Cart().total(), new Bill().total(), require('{library}')();\n"
    )
    recording = Recording(tmp_path)
    recording.run("--", tool("node"), script)
    for place in ("index.js:1", "index.js:2", "b/index.js"):
        assert recording.through("(anonymous index.js:1)", f"total ({place})")


def test_code_that_a_loader_has_rewritten_gets_no_line_of_the_file(tmp_path):
    script = tmp_path / "typed.ts"
    script.write_text("// Three lines\n// that never\n// run.\n")
    program = f"vm.runInThisContext('(function spin() {SPIN})()', '{script}')"
    out, _ = Recording(tmp_path).run("--", tool("node"), "-e", program)
    assert " spin" in out and not re.search(r"typed\.ts:\d+$", out, re.MULTILINE)


@pytest.mark.parametrize("node", ["node", *others("HOTLAP_NODES")])
def test_recordings_share_one_cache_of_compiled_code(tmp_path, node):
    """Node names its cache's folder after this tag, and V8 refuses code that has another."""
    recording = Recording(tmp_path)
    (tmp_path / "100% odd").mkdir()
    program = f"function spin() {SPIN}; spin(); console.log(require('v8').cachedDataVersionTag())"
    first = recording.run("-q", "--", tool(node), "-e", program)
    assert first == recording.run(
        "-q", "--", tool(node), "-e", program, TMPDIR=str(tmp_path / "100% odd")
    )
    assert recording.through("spin")


def test_deep_stacks_are_whole_when_a_script_does_not_name_node(tmp_path):
    need_root()  # For buffers that are large enough.
    script = tmp_path / "deep"
    script.write_text(
        f"function spin() {SPIN}\n"
        "function descend(n) { n ? descend(n - 1) : spin(); }\n"
        "(function main() { descend(400); })();\n"
    )
    recording = Recording(tmp_path)
    recording.run("--", "sh", "-c", '"$RUNTIME" "$0"', script, RUNTIME=tool("node"))
    assert recording.through("main", *["descend"] * 401, "spin") > 0.9 * recording.through("spin")


def test_workers_and_children_of_node_are_named(tmp_path):
    recording = Recording(tmp_path)
    (tmp_path / "package.json").write_text('{"scripts": {"x": "node parent.js"}}')
    (tmp_path / "parent.js").write_text(
        """
        const threads = require("worker_threads");
        function inWorker() { for (let i = 0, x = 1; i < 5e7; i++) x = Math.imul(x, 3) ^ i; }
        function inChild() { for (let i = 0, x = 1; i < 5e7; i++) x = Math.imul(x, 5) ^ i; }
        if (!threads.isMainThread) inWorker();
        else if (process.argv[2]) inChild();
        else {
            new threads.Worker(__filename);
            require("child_process").fork(__filename, ["child"], {env: {}});
        }
        """
    )
    recording.run("--", tool("npm"), "--prefix", tmp_path, "--no-update-notifier", "run", "x")
    assert recording.through("inWorker") and recording.through("inChild")
    assert not list(tmp_path.glob("isolate*"))


def test_node_sees_and_prints_what_it_would_alone(tmp_path):
    recording = Recording(tmp_path)
    program = [tool("node"), "-p", "[process.title, process.env.NODE_OPTIONS, process.execArgv[0]]"]
    out, err = recording.run("-q", "--", *program, NODE_OPTIONS="--title=mine")
    assert (out, err) == ("[ 'mine', '--title=mine', '-p' ]\n", "")


def test_many_workers_log_at_once_and_need_no_temporary_folder(tmp_path):
    """Each logs megabytes before the function that matters, so pieces take several lanes."""
    script = tmp_path / "many.js"
    script.write_text(
        'const { Worker, isMainThread, threadId } = require("worker_threads");\n'
        "if (isMainThread) for (let i = 0; i < 3; i++) new Worker(__filename);\n"
        "else {\n"
        '  for (let i = 0; i < 300; i++) eval(`(function ${"f".repeat(5000)}${i}() {})()`);\n'
        f"  eval(`(function spin${{threadId}}() {SPIN})()`);\n"
        "}\n"
    )
    recording = Recording(tmp_path)
    recording.run("--", tool("node"), script, TMPDIR="/nonexistent")
    names = {name.split()[0] for stack, _ in recording.stacks() for name in stack}
    assert names >= {"spin1", "spin2", "spin3"}


@pytest.mark.parametrize(
    "runtime, sampler, build",
    [
        ("node", "perf", ["launcher.c", "-static"]),
        ("node", "timer", ["launcher.go"]),
        ("node", "perf", ["launcher.go", "-ldflags=-linkmode=external"]),
        ("java", "perf", ["launcher.go"]),
    ],
)
def test_a_runtime_under_a_static_or_go_program_has_names(tmp_path, runtime, sampler, build):
    recording = Recording(tmp_path, sampler)
    job = shlex.join(map(str, split(runtime, rounds="100")))
    _, err = recording.run("--", built(*build), "sh", "-c", 'eval "$JOB"', JOB=job)
    assert recording.through("main", "heavy", "spin") > 0 and "no names" not in err


def test_node_that_is_started_without_the_agent_is_said_to_have_no_names(tmp_path):
    launcher = built("launcher.c", "-static", "-DCLEARS")
    _, err = Recording(tmp_path).run("--", launcher, *split("node", rounds="100"))
    assert "is Node whose functions have no names" in err


def test_a_script_on_nodes_command_line_is_the_users(tmp_path):
    script = "function spin() { for (let i = 0; i < 1e8; i++); } spin()"
    assert "Taken as yours: [eval]." in Recording(tmp_path).run("--", tool("node"), "-e", script)[0]


def test_nodes_own_log_stays_its_own(tmp_path):
    recording = Recording(tmp_path)
    recording.run("--", tool("node"), "--prof", "-e", "1")
    assert [name.endswith("-v8.log") for name in recording.leftovers()] == [True]


def test_the_jvm_prints_what_it_would_alone(tmp_path):
    recording = Recording(tmp_path)
    program = split("java", rounds="1")
    alone = subprocess.run(program, capture_output=True, text=True, check=True)
    assert recording.run("-q", "--", *program) == (alone.stdout, alone.stderr)
    _, err = recording.run("-q", "--", *program, JAVA_TOOL_OPTIONS="-Xss2m")
    assert err == "Picked up JAVA_TOOL_OPTIONS: -Xss2m\n"


@pytest.mark.parametrize("is_fat_jar", [False, True])
@pytest.mark.parametrize("java", ["java", *others("HOTLAP_JAVAS")])
def test_a_maven_project_has_its_sources_and_not_its_dependencies(tmp_path, java, is_fat_jar):
    sources = tmp_path / "work" / "shop" / "src" / "main" / "java"
    recording = Recording(tmp_path)
    texts = {
        "acme/App.java": "package acme; public class App {\n"
        "public static void main(String[] a) { System.out.println(org.unheard.Of.spin()); } }",
        "org/unheard/Of.java": "package org.unheard; public class Of { public static int spin() {\n"
        "int x = 1; for (int i = 0; i < 1e8; i++) x = x * 3 ^ i; return 7 | x & 0; } }",
    }
    for name, text in texts.items():
        (sources / name).parent.mkdir(parents=True)
        (sources / name).write_text(text)
    javac = [tool("javac"), *QUICK_START, "--release", "8", "-nowarn", "-d", tmp_path]
    subprocess.run([*javac, *texts], cwd=sources, check=True)
    jars = [tmp_path / "build" / "libs" / "shop.jar", tmp_path / ".m2" / "of-1.0.jar"]
    jars = [jars[0], jars[0]] if is_fat_jar else jars
    for jar, name in zip(jars, ["acme/App.class", "org/unheard/Of.class"], strict=True):
        jar.parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(jar, "a") as archive:
            archive.write(tmp_path / name, name)
    path = ":".join(map(str, jars))
    out, _ = recording.run("--", tool(java), "-Xcheck:jni", "-cp", path, "acme.App")
    assert out.startswith("7\n") and "Taken as yours: acme." in out
    listing = run("top", recording.path, "--source", "App.main", cwd=recording.work).stdout
    assert "System.out.println(org.unheard" in listing


def test_the_jdks_tools_have_whole_stacks(tmp_path):
    recording = Recording(tmp_path)
    recording.run("--", tool("javac"), *QUICK_START, "-d", tmp_path, WORKLOADS / "Split.java")
    stacks = recording.stacks("--focus", r"com\.sun\.tools\.javac\.comp\.")
    whole = sum(weight for stack, weight in stacks if "com.sun.tools.javac.Main.main" in stack)
    assert whole > 0.95 * sum(weight for _, weight in stacks)


def wait_for_cpu_time(pid, seconds):
    while int(Path(f"/proc/{pid}/stat").read_text().split()[13]) < 100 * seconds:
        time.sleep(0.02)


@pytest.mark.parametrize("runtime", ["node", "java"])
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_names_outlast_a_signal(tmp_path, runtime, ending):
    recording = Recording(tmp_path)
    program = ["sh", "-c", 'echo $$; exec "$@"', "sh", *split(runtime, rounds=FOR_EVER)]
    with recording.start("--", *program) as recorder:
        pid = int(recorder.stdout.readline())
        wait_for_cpu_time(pid, 0.4)
        os.kill(pid if ending == signal.SIGKILL else recorder.pid, ending)
        recorder.communicate(timeout=60)
    assert recorder.returncode == 128 + ending
    assert recording.through("main", "heavy", "spin")
    assert recording.leftovers() == []


@pytest.fixture
def running(request):
    with subprocess.Popen(split(request.param, rounds=FOR_EVER), stdout=subprocess.PIPE) as process:
        wait_for_cpu_time(process.pid, 0.2)
        yield process
        process.kill()
        assert process.stdout.read() == b""


@pytest.mark.parametrize("running", ["java"], indirect=True)
def test_a_running_jvm_is_sampled_by_its_flight_recorder(tmp_path, running):
    tool("jcmd")
    recording = Recording(tmp_path, "auto")
    _, err = recording.run("-p", running.pid, "--duration", "0.3", "-F", "500")
    assert "Flight Recorder, every 2 ms" in err
    assert recording.through("main", "heavy", "spin") > recording.through("main", "light", "spin")
    assert recording.stacks("--time", "0..60s") == recording.stacks()
    assert recording.leftovers() == []
    assert running.poll() is None
    listing = run("top", recording.path, "--source", "Split.spin", cwd=WORKLOADS).stdout
    assert "i < steps" in listing


def test_root_samples_another_users_jvm(tmp_path):
    need_root()
    tool("jcmd")
    os.chmod(classes(), 0o755)
    recording = Recording(tmp_path, "auto")
    with subprocess.Popen(split("java", rounds=FOR_EVER), user=65534, cwd="/") as process:
        try:
            wait_for_cpu_time(process.pid, 0.2)
            recording.run("-p", process.pid, "--duration", "0.2", "-F", "500", TMPDIR="/tmp")
        finally:
            process.terminate()
    assert recording.through("main", "heavy", "spin")


@pytest.mark.parametrize("running", ["node"], indirect=True)
def test_a_running_node_is_said_to_have_no_names(tmp_path, running):
    _, err = Recording(tmp_path).run("-p", running.pid, "--duration", "0.1")
    assert f"process {running.pid} is Node" in err
    assert "--perf-basic-prof" in err
