"""Files that hotlap must refuse: other tools' formats, and ordinary text."""

from support import DATA, ROOT

# The starts of real files in data/other, by the words that their refusal must have.
RECORDED = {
    "report by callgrind_annotate": "callgrind_annotate.txt",
    "gmon.out": "gmon.out",
    "report by gprof": "gprof.txt gprof-call-graph.txt",
    "`perf report`": "perf-report.txt perf-report-folded.txt perf-annotate.txt",
    "`perf data convert`": "perf-data.json",
    "`perf stat`": "perf-stat.txt perf-stat-r.txt perf-stat.csv perf-stat-semi.csv perf-stat.json "
    "perf-stat-interval.txt perf-stat-interval.csv",
    "`perf trace`": "perf-trace.txt",
    "`strace -c`": "strace-c.txt ltrace-c.txt",
    "log by strace": "strace-r.txt",
    "uftrace's": "uftrace-report.txt uftrace-replay.txt",
    "flame graph": "flamegraph.svg",
    "is heaptrack's data": "heaptrack.txt",
    "report by heaptrack_print": "heaptrack-print.txt",
    "massif": "massif.out ms_print.txt",
    "DHAT": "dhat.out",
    "Go's execution trace": "go.trace",
    "Go profile as text": "go-threadcreate.txt",
    "report by pprof": "pprof-top.txt",
    "`go test` with no benchmark": "go-test.json",
    "`cargo test` with no result": "cargo-bench-none.txt",
    "text of cProfile": "cprofile.txt",
    "pyinstrument's": "pyinstrument.json pyinstrument.txt",
    "line_profiler": "line_profiler.txt",
    "Scalene's JSON or page": "scalene.json scalene.html",
    "importtime": "importtime.txt",
    "`jfr print`": "jfr-print.txt",
    "thread dump": "jstack.txt",
    "Java heap dump or histogram": "jmap-histo.txt",
    "V8's log": "v8.log",
    "V8's heap snapshot": "v8.heapsnapshot",
    "hyperfine's text": "hyperfine.txt hyperfine.csv",
    "Google Benchmark's text": "gbench.txt",
    "JMH's text": "jmh.txt",
    "pytest-benchmark's table": "pytest.txt",
    "`time`": "time-p.txt",
    "list of counters": "vmstat.txt",
}

POLLS = "80, 01-02-2025 10:00:01, 120.000             ,12.000              \n" * 30
AFTERBURNER = "02, 01-02-2025 10:00:00, Framerate           ,Frametime           \n" + POLLS

# Written after each format's source or public samples, for tools that do not run here.
IMITATED = {
    "is a history": ['{"hotlap_history":1,"commit":"a"}\n'],
    "table of figures by commit": ["commit,parse_ms\n", "time;commit;parse_ms\n"],
    "compiler's profile": [b"\x81rforpl\xff\x09\0\0\0"],
    "is a program": [b"\x7fELF\2\1\1\0"],
    "packed with zip": [b"PK\3\4\x14\0\0\0", b"out.folded".ljust(257, b"\0") + b"ustar\0"],
    "packed with LZ4": [b"\x04\x22\x4d\x18\x40\x40\xc0\0"],
    "heaptrack's raw data": ["v 10400 3\nx 6 ./oven\nX ./oven 1000\n"],
    "before 2012": [b"PERFFILEh\0\0\0"],
    "hotspot's export": [b"QPERFSTREAM\0\x11\0\0\0"],
    "gperftools' text": ["--- contentionz 1 ---\ncycles/second = 3201000000\n10 1 @ 0x1a 0x2b\n"],
    "BCC": ["    read\n    main\n    -                oven (9036)\n        12\n\n" * 3],
    "bpftrace's JSON": ['{"type": "attached_probes", "data": {"probes": 1}}\n'],
    "no map of stacks": ["Attaching 1 probe...\n\n@[oven]: 12\n@[sh]: 30\n"],
    "a stack for each sample": ["oven 864 181012024: profile-1ms:\n      oven`knead+0x1\n\n"],
    "gprof2dot or pprof": [
        "digraph {\n\tgraph [fontname=Arial, nodesep=0.125, ranksep=0.25];\n",
        'digraph "oven" {\nnode [style=filled fillcolor="#f8f8f8"]\n',
    ],
    "JUnit's XML": ['<?xml version="1.0"?>\n<testsuite tests="1" time="0.1">\n', "<testsuites>\n"],
    "table by vmstat": ["procs -----------memory---------- ---swap-- -----io----\n r  b   swpd\n"],
    "SystemTap": [" 0xffffffff8103ce3b : vfs_read+0xb/0x10 [kernel]\n\t2404\n"],
    "pmcstat": ["@ cycles [90 samples]\n\n90.00%  [81]     knead @ /bin/oven\n"],
    "VTune": [
        "Function Stack,CPU Time:Self,Module\nTotal,0.0,[Unknown]\n main,1.5,oven\n",
        "Index  % CPU Time:Total  CPU Time:Self  CPU Time:Children  Name  Index\n",
    ],
    "Sysprof": [b"\x5e\x97\xca\xfd\1\1\0\0", "<profile>\n    <size>12</size>\n"],
    "Caliper, HPCToolkit, TAU or timemory": [
        '{\n    "timemory": {\n        "WALL_CLOCK": {}}}',
        '{\n "data": [[62, 0]],\n "column_metadata": [\n  {\n   "is_value": true}]}',
        "__rec=node,id=12,attr=10,data=64,parent=3\n",
        b"HPCTOOLKITmeta\4\0",
        '<?xml version="1.0"?>\n<!DOCTYPE HPCToolkitExperiment [\n',
        "2 templated_functions_MULTI_TIME\n",
    ],
    "jemalloc": ["heap_v2/524288\n  t*: 2: 4096 [0: 0]\n@ 0x1a 0x2b\n"],
    "XPlane": [b"\n\x10\x12\x0e/host:metadata", b"\n\x81\1\x08\1\x12\r/device:GPU:0"],
    "HPROF agent": ["JAVA PROFILE 1.0.1, created Mon Aug  4 10:00:00 2008\n"],
    "JMeter or wrk": [
        "Type,Name,Request Count,Failure Count\nGET,/,638,10\n",
        "timeStamp,elapsed,label,responseCode\n1700000000000,12,home,200\n",
        '<?xml version="1.0"?>\n<testResults version="1.2">\n',
        "Running 5s test @ http://localhost\n  2 threads and 10 connections\n",
    ],
    "trace-cmd's data": [b"\x17\x08\x44tracing6\0"],
    "simpleperf": [b"SIMPLEPERF\1\0X\0\0\0"],
    "method trace": ["*version\n3\nclock=dual\n", b"SLOW\xf3\0 \0"],
    "execution trace, which has no times": ['{\n "schema": "1.0.1", "pid": 9,\n "nodes": []}'],
    "Windows Performance Analyzer": [
        "Process,Stack,Weight (in view) (ms),Count\noven.exe (9),[Root]/oven.exe!main,2.5,2\n",
        "Process, Stack, Weight, % Weight, Count\noven.exe (9), [Root]/oven.exe!main, 2.5, 9, 2\n",
    ],
    "Visual Studio": ['Level,Function Name,Number of Calls,\n0,"oven.exe",0,\n1,"main",4,\n'],
    "from Instruments": ["Weight\tSelf Weight\tSymbol Names\n4.93 s  100.0%\t0 s\t   start\n"],
    "is Memray's data": [b"memray\0\r\0\0\0"],
    ".NET trace": [b"Nettrace\x14\0\0\0!FastSerialization.1"],
    "samply": [b"\xdc\xdfJSLB\1\0\1\0\0\0"],
    "Safari": ['{"version":1,"recording":{"displayName":"Timeline 1"}}'],
    "profile by GHC": [
        "\tSun Aug  6 14:50 2023 Time and Allocation Profiling Report  (Final)\n\n"
        + "knead  Main  Main.hs:3:1-20   90.0   80.0\n" * 5
    ],
    "GHC's JSON": ['{\n"program": "oven",\n"total_ticks": 798,\n"cost_centres": []}'],
    "stackprof": [
        '{"version":1.2,"mode":"wall","interval":1000,"samples":9}',
        b"\4\x08{\x10:\x0cversionf\x081.2:\tmode:\x08cpu:\rintervali\0",
    ],
    "Jaeger's own JSON": ['{"data": [{"traceID": "1f"}]}'],
    "Afterburner": ["00, 01-02-2025 10:00:00, Hardware monitoring log v1.6\n" + AFTERBURNER],
    "FRAPS": ["Frame, Time (ms)\n    1,     0.000\n    2,    16.667\n"],
    "summary by MangoHud": ["0.1% Min FPS,1% Min FPS,Average FPS\n40,50,60\n"],
    "cargo-criterion": ['{"reason":"benchmark-complete","id":"knead"}\n'],
    "Criterion's folder": ['{"sampling_mode":"Flat","iters":[69.0],"times":[3373615.0]}'],
    "Iai or Gungraun": [
        "test result: ok. 0 passed\n\nknead\n"
        "  Instructions:                1700 (No change)\n"
        "  L1 Accesses:                 2300 (No change)\n"
    ],
    "Benchmark.js or Vitest": [
        "knead x 1,200 ops/sec ±0.70% (90 runs sampled)\n",
        '{"files": [{"filepath": "oven.bench.ts", "groups": []}]}',
    ],
    "Julia": ['[{"Julia":"1.10.0","BenchmarkTools":"1.5.0"},[]]'],
    "Ruby's Benchmark": [
        "       user     system      total        real\nknead  1.0 0.0 1.0 (1.0)\n"
    ],
    "asv": ["· Running 2 total benchmarks (1 commits * 1 environments * 2 benchmarks)\n"],
    "Catch2": ["benchmark name                       samples       iterations    estimated\n"],
    "pyperf's text": ["knead: Mean +- std dev: 835 ns +- 45 ns\n"],
    "BenchmarkDotNet's text": ["BenchmarkDotNet v0.15.8, Linux\n"],
    "benchstat": ["        │   old.txt   │\n        │   sec/op    │\nKnead-8   1.718µ ± 1%\n"],
}


def encoded(text):
    return text.encode() if isinstance(text, str) else text


# Pairs of those words and a file.
OTHER_FORMATS = [
    *(
        (words, (DATA / "other" / name).read_bytes())
        for words, names in RECORDED.items()
        for name in names.split()
    ),
    *((words, encoded(text)) for words, texts in IMITATED.items() for text in texts),
]


def lines(pattern, count=12):
    return "".join(pattern.format(i=i, n=100 + 37 * i) + "\n" for i in range(1, count + 1))


ORDINARY_TEXT = {
    name: encoded(text)
    for name, text in {
        "a log": lines("2025-01-02 10:00:{i:02} INFO served request in {n}"),
        "a log without times": lines("finished batch {i} of {n}"),
        "a log of one word": lines("processed {n}"),
        "a training log": lines("epoch {i} 0.{n}"),
        "a log with semicolons": lines("user logged in; session {n}"),
        "a log with seconds": lines("worker {i} 1700000000.{n}456: started: job {n}"),
        "a collector's log": lines("[{i}.003s][info][gc] Pause Young {n}M->5M(388M) 10.119ms"),
        "the kernel's log": lines("[   {i}.{n}456] usb 1-1: new device number {n}"),
        "a table of contents": lines("Chapter {i}. The dough rises . . . . . {n}"),
        "word counts": "".join(f"{a}{b}e {ord(a)}\n" for a in "bcdfghj" for b in "aeiou"),
        "a short list of words": "apples 3\nPears 5\nplums 7\n",
        "metrics with their times": lines("oven.load{i} {n} 1700000{n}"),
        "counts before colons": lines("          {i}   10000000: {i} 2 3 "),
        "sizes in bytes": lines("       {n}36000B (63.37%): 1638400B"),
        "wc": lines("  {n}  {n}0 src/file{i}.c") + " 1200 12000 total\n",
        "du": lines("{n}\t./folder{i}"),
        "nm -S": lines("000000000000{n}a 00000000000000{i:02} T f{i}"),
        "hexdump": lines("0000{n} 457f 464c 0102 0001 0000 0000 0000 0{n}"),
        "settings": lines("limit_{i} = {n}"),
        "macros": lines("#define LIMIT_{i} {n}"),
        "YAML": "sizes:\n" + lines("  size{i}:\n    {n}"),
        "addresses with semicolons": lines("Shop{i};2025-01-{i:02};Main Street {n}"),
        "a table with tabs": "name\tcount\n" + lines("item{i}\t{n}"),
        "polls with no title": AFTERBURNER,
        "polls with a date": "Date,Time,Frametime\n" + lines("2.1.2025,10:00:{i:02},16.{n}"),
        "C": (ROOT / "src/read/traces/frame_times/columns.c").read_bytes(),
        "Go": "package main\n\ntype T struct {\n\ta int\n\tb int\n\tc bool\n\tface string\n}\n",
        "Python": "def f():\n    '''Gives `x`, as in\n    f(`a`)\n    12\n    '''\n    return (\n"
        + lines("        x{i} +"),
        "prose about benchmarks": "Benchmark 2 10 runs\nBenchmark 3 20 runs\n",
        "a manual with an example": lines("Some words.") + "@[\n    f+1\n]: 3\n\nMore words.\n",
        "other JSON with results": '{"results": [{"command": "ls", "status": 0}]}',
        "other JSON with benchmarks": '{"context": {"build": 1}, "benchmarks": [{"name": "a"}]}',
    }.items()
}
