/* The table of other formats. When a format gets a reader, delete its row here and its sample in
 * tests/support/other_formats.py. A cure must work as it is written: the tests follow those that
 * they can.
 */
#include "read/other_formats.h"

#include "base/regex.h"

#define RECORD "`hotlap record -- PROGRAM` profiles the program"
#define BENCH "`hotlap bench COMMAND...` times whole commands"
#define PY_SPY "record with `py-spy record -f speedscope -o out.json -- python SCRIPT`"
#define RECORD_HEAP "`hotlap record --heap -- PROGRAM` profiles the program's memory"
/* By default, heaptrack_print weighs a stack by its number of allocations. */
#define HEAPTRACK                                                                           \
    "fold the bytes at the peak with `heaptrack_print FILE --flamegraph-cost-type peak -F " \
    "out.folded`"
#define PRESENTMON "capture each frame with PresentMon or MangoHud, whose CSV it reads"
#define SPEEDSCOPE "open it in speedscope, and export it from there"

/* The first row that matches wins. */
static const hl_other_format others[] = {
    /* What other commands read. */
    {"a history", "\\A\\{\"hotlap_history\"|\\A\\{\"commit\".*\"x_cpu\"",
     "`hotlap history` reads it", .is_read_elsewhere = true},
    {"a table of figures by commit", "\\A([\\w ]+[,;\\t])*(?i:commit)[,;\\t]",
     "`hotlap history` reads it", .is_read_elsewhere = true},
    {"a compiler's profile", "\\A(\\xfflprofi|\\x81rforpl\\xff|adcg)", "`hotlap pgo show` reads it",
     .is_read_elsewhere = true},
    {"a program", "\\A(\\x7fELF|[\\xce\\xcf]\\xfa\\xed\\xfe)",
     "`hotlap record -- PROGRAM` profiles it", .is_read_elsewhere = true},

    /* Archives. Of what is packed, hotlap opens gzip and zstd. */
    {"packed with zip, tar, xz or bzip2",
     "\\A(PK\\x03\\x04|\\xfd7zXZ|BZh\\d1AY&SY|(?s:.{257})ustar[ \\0])", "unpack it first"},
    {"packed with LZ4, as Memray's data is", "\\A\\x04\\x22\\x4d\\x18",
     "unpack it with `lz4 -d FILE unpacked`"},

    /* Native profilers. */
    {"a report by callgrind_annotate or cg_annotate",
     "\\A-{80}\\s+(Profile data file '|I1 cache: |-- Metadata)",
     "hotlap reads the file that it was made from"},
    {"gprof's gmon.out", "\\Agmon\\x01\\0\\0\\0", "`gprof PROGRAM FILE` shows it, and " RECORD},
    {"a report by gprof",
     "Each sample counts as [\\d.]+ seconds|granularity: each sample hit covers|\\AFlat profile:"
     "|index +% ?time +self +(children|descendents) ",
     RECORD},
    {"the text of `perf report`, `perf diff` or `perf annotate`",
     "# (Samples: .* of event|Total Lost Samples: |Baseline +Delta)| Percent \\|\\s+Source code"
     "|\\A( +[\\d.]+%)+ .* \\[[.k]\\] ",
     "give hotlap the perf.data itself, or the text of `perf script`"},
    {"perf.data in the format of before 2012", "\\APERFFILE",
     "give hotlap the text of `perf script -i FILE`"},
    {"hotspot's export", "\\AQPERFSTREAM\\0", "give hotlap the perf.data itself"},
    {"gperftools' text of a heap, of threads or of contention",
     "\\A--- (heapz|threadz|contentionz) \\d+ ---",
     "convert it with `go tool pprof -proto PROGRAM FILE > out.pb.gz`"},
    {"the JSON of `perf data convert`", "\\A\\{\\s*\"linux-perf-json-version\"",
     "give hotlap the perf.data itself"},
    {"the output of `perf stat`",
     " *Performance counter stats for |# +time +(CPU +)?counts +unit +events"
     "|\\{.*\"counter-value\" ?:"
     "|( *[\\d.]+[,;])?([\\d.]+|<not \\w+>)[,;](msec|ns)?[,;][a-z][^,;\\s]*[,;]"
     "([\\d.]+%[,;])?\\d+[,;]\\d+\\.\\d\\d[,;]",
     "`hotlap bench COMMAND...` measures and compares commands, with their counters"},
    {"the output of `perf trace`", " *[\\d.?]+ \\([ \\d.ms]{9}\\): | Summary of events:", RECORD},
    {"a summary by `strace -c` or `ltrace -c`", "% time +seconds +usecs/call +calls", RECORD},
    {"a log by strace", "\\A[ \\d.:]*(execve|openat)\\((AT_FDCWD, )?\"", RECORD},
    {"uftrace's data or report",
     "\\AFtrace!\\0|# DURATION +TID +FUNCTION|  Total time +Self time +Calls"
     "|# Function Call Graph for '",
     "convert the recording with `uftrace dump --chrome --no-event > out.json`"},
    {"the output of a BCC tool, with a frame on each line",
     "    -  {15}\\S.* \\(\\d+\\)\\s+\\d+\\s*$", "run the tool with -f, for folded stacks",
     &hl_format_dtrace},
    {"bpftrace's JSON", "\\A\\{\"type\": ?\"(attached_probes|map|hist|stats)\", ?\"(data|count)\"",
     "run bpftrace without `-f json`"},
    {"bpftrace's output with no map of stacks", "\\AAttach(ing|ed) \\d+ probes?\\b",
     "count stacks, as in `@[ustack] = count()`", .may_go_on = true},
    {"DTrace's output with a stack for each sample",
     "\\S.* \\d+ \\d+: (profile|tick)-\\w+:\\s+\\S+`",
     "count the stacks in the script, as in `@[ustack()] = count()`"},
    {"SystemTap's stacks", " +0x[\\da-f]+ : \\S+\\+0x[\\da-f]+/0x[\\da-f]+ \\[",
     "fold it with FlameGraph's `stackcollapse-stap.pl FILE > out.folded`"},
    {"a call graph by pmcstat", "\\A@ \\S+ \\[\\d+ samples\\]",
     "fold it with FlameGraph's `stackcollapse-pmc.pl FILE > out.folded`"},
    {"a report by VTune",
     "\"?Function( Stack)?\"?[,;\\t]\"?(CPU Time|Clockticks|Allocation)"
     "|Index +% CPU Time:Total ",
     "export `vtune -R top-down -format csv`, and fold it with `inferno-collapse-vtune FILE > "
     "out.folded`"},
    {"a profile by Sysprof", "\\A(\\x5e\\x97\\xca\\xfd|<profile>\\s+<size>)", RECORD},
    {"a profile by Caliper, HPCToolkit, TAU or timemory",
     "\\A(__rec=node,id=|HPCTOOLKIT[a-z]{4}|\\d+ templated_functions)|<!DOCTYPE "
     "HPCToolkitExperiment|\\A\\{\\s*\"timemory\":| *\"column_metadata\": "
     "\\[\\s*\\{\\s*\"is_value\"",
     RECORD},
    {"a flame graph, which is a picture of a profile",
     ".*?<svg\\b(?s:.{0,4000}?)(Flame graph stack "
     "visualization|xmlns:fg=)|\\A<\\?xml(?s:.{0,400}?)<svg\\b"
     "(?s:.*?)(?i:flame ?graph)",
     "give hotlap the profile or the folded stacks that it was drawn from"},
    {"a call graph by gprof2dot or pprof, which is a picture of a profile",
     "\\Adigraph (\\{\\s+(tooltip=.*\\s+)?graph \\[.*ranksep=0\\.(125|25)\\b"
     "|\".*\" \\{\\s+node \\[style=filled fillcolor=\"#f8f8f8\")",
     "give hotlap the profile that it was drawn from"},

    /* Heap profilers. */
    {"heaptrack's data", "\\Av [\\da-f]+ [\\da-f]+\\r?\\nX ", HEAPTRACK},
    {"heaptrack's raw data", "\\Av [\\da-f]+ [\\da-f]+\\r?\\nx ",
     "record without --raw, and " HEAPTRACK},
    {"a report by heaptrack_print",
     "MOST CALLS TO ALLOCATION FUNCTIONS|\\Areading file \".*\" - please",
     "from heaptrack's own data, " HEAPTRACK},
    {"a heap profile by massif", "\\Adesc: .*\\ncmd: .*\\ntime_unit: |Massif arguments: ",
     "`ms_print` shows it, and " RECORD_HEAP},
    {"a heap profile by jemalloc", "\\Aheap_v2/\\d",
     "fold it with `jeprof --collapsed PROGRAM FILE | sed 's/<0[0-9a-f]*>//g' > out.folded`"},
    {"a heap profile by DHAT", "\\A\\{\\s*\"dhatFileVersion\"",
     "dh_view.html shows it, and " RECORD_HEAP},

    /* Kernel traces, and Android. */
    {"trace-cmd's data", "\\A\\x17\\x08\\x44tracing",
     "give hotlap the text of `trace-cmd report -t FILE`"},
    {"a report by Android's simpleperf", "\\ASIMPLEPERF\\x01",
     "convert the recording with simpleperf's `pprof_proto_generator.py`"},
    {"a method trace of Android's runtime", "\\A(\\*version\\r?\\n\\d|SLOW[\\1-\\5\\xf1-\\xf5]\\0)",
     "open it at profiler.firefox.com, and download it from there"},

    /* Windows and Apple. */
    {"a table from Windows Performance Analyzer", "\\A.*\\bWeight( \\(in view\\)|, ?% Weight)",
     "fold the trace with UIforETW's `xperf_to_collapsedstacks.py TRACE.etl`"},
    {"a call tree from Visual Studio's profiler", "\\ALevel,Function Name,",
     "fold it with `inferno-collapse-vsprof FILE > out.folded`"},
    {"a call tree copied from Instruments",
     "\\A(Weight|Running Time|Bytes Used|Cycles)\\t.*Symbol Name", SPEEDSCOPE},

    /* Go. */
    {"Go's execution trace", "\\Ago 1\\.\\d+ trace\\0",
     "`go tool trace -pprof=sched FILE > out.pprof` makes a profile of its scheduling delays, and "
     "-pprof also takes sync, syscall and net"},
    {"a Go profile as text", "\\A(\\w+ profile: total \\d|goroutine \\d+ \\[.*\\]:)",
     "write or fetch it with debug=0, for a pprof file"},
    {"a report by pprof",
     "Duration: .*, Total samples = |Showing nodes accounting for |\\APeriodType: "
     "|\\ATotal: [\\d.]+ (samples|MB)\\s",
     "give hotlap the profile itself"},
    {"the output of `go test` with no benchmark's result",
     "\\A(=== RUN   |goos: |\\{\"Time\":\"[^\"]*\",\"Action\":)",
     "run `go test -bench .`, and check that the benchmarks pass", .may_go_on = true},

    /* Python. */
    {"the text of cProfile", " +\\d+ function calls .*in [\\d.]+ seconds",
     "hotlap reads the file that `python -m cProfile -o FILE` writes"},
    {"pyinstrument's text, JSON or session",
     "  _     \\._   __/__ |\\A\\{\\s*\"start_time\": [\\d.]+,(?s:.{0,200})\"sample_count\"",
     "record with `pyinstrument -r speedscope -o out.json SCRIPT`"},
    {"line_profiler's output", "Timer unit: \\S+ s\\s|\\A\\x80(?s:.{0,16})line_profiler", PY_SPY},
    {"Scalene's JSON or page", "\\A\\{\\s*\"alloc_samples\": ?\\d|\\s*<title>Scalene</title>",
     PY_SPY},
    {"PyTorch's execution trace, which has no times",
     "\\A\\{\\s*\"schema\":(?s:.{0,200})\"nodes\":",
     "give hotlap the file of the profiler's export_chrome_trace()"},
    {"an XPlane profile of JAX or TensorFlow",
     "\\A\\n[\\x80-\\xff]{0,4}(?s:.)(\\x08(?s:.))?\\x12(?s:.)/(host|device):",
     "give hotlap the .trace.json.gz that JAX writes beside it", &hl_format_perfetto},
    {"Memray's data", "\\Amemray\\0", "`memray flamegraph FILE` shows it, and " RECORD_HEAP},
    {"the output of `python -X importtime`", "import time: self \\[us\\]", PY_SPY},

    /* The JVM and .NET. */
    {"the output of `jfr print`", "\\A\\s*(jdk\\.\\w+ \\{|\\{\\s*\"recording\": \\{\\s*\"events\")",
     "give hotlap the .jfr file itself"},
    {"a Java thread dump", "Full thread dump ",
     "fold it with FlameGraph's `stackcollapse-jstack.pl FILE > out.folded`"},
    {"a report by Java's HPROF agent", "\\AJAVA PROFILE 1\\.0\\.\\d, created ",
     "record with `java -XX:StartFlightRecording:settings=profile,filename=out.jfr`"},
    {"a Java heap dump or histogram", "\\AJAVA PROFILE 1\\.0| num +#instances +#bytes",
     "for allocation stacks, record with async-profiler's `-e alloc -o collapsed`"},
    {"a .NET trace", "\\ANettrace",
     "convert it with `dotnet-trace convert --format Speedscope FILE`"},

    /* JavaScript. */
    {"V8's log, or a report of it",
     "\\A(v8-version,|shared-library,\"|Statistical profiling result from |\\{\\s*\"code\": "
     "\\[\\s*\\{\\s*\"name\")",
     "record with `node --cpu-prof SCRIPT`"},
    {"V8's heap snapshot", "\\A\\{\\s*\"snapshot\":\\s*\\{\\s*\"meta\"",
     "Chrome's DevTools show it; for where the time goes, record with `node --cpu-prof SCRIPT`"},
    {"a binary profile of samply or the Firefox Profiler", "\\A\\xdc\\xdfJSLB",
     "open it with `samply load FILE`, and download it from the page as JSON"},
    {"Safari's timeline", "\\A\\{\"version\":\\d+,\"recording\":\\{\"displayName\"", SPEEDSCOPE},

    /* Other runtimes, and services. */
    {"a profile by GHC", "\\A.*Time and Allocation Profiling Report",
     "fold it with `inferno-collapse-ghcprof FILE > out.folded`"},
    {"GHC's JSON profile", "\\A\\{\\s*\"program\":(?s:.*?)\"cost_centres\"", SPEEDSCOPE},
    {"a profile by Ruby's stackprof",
     "\\A\\{\\s*\"version\": ?[\\d.]+,\\s*\"mode\": ?\"\\w+\",\\s*\"interval\""
     "|\\A\\x04\\x08\\{(?s:.):\\x0cversionf(?s:.{2,8}):\\x09mode",
     "record with `raw: true`, and fold it with `stackprof --stackcollapse FILE > out.folded`"},
    {"a trace in Jaeger's own JSON", "\\A\\{\\s*\"data\":\\s*\\[\\s*\\{\\s*\"traceID\"",
     "fetch it as OTLP from Jaeger's /api/v3/traces/ID"},
    {"the results of a load test by Locust, JMeter or wrk",
     "\\AtimeStamp,elapsed,label,|<testResults version=|\\ARunning \\w+ test @ "
     "|\\A(Timestamp,User Count,)?Type,Name,(Request Count|Requests/s),",
     "for where the server's time goes, run `hotlap record -p PID` during the test"},

    /* Games. */
    {"MSI Afterburner's monitoring log, whose rows are polls and not frames",
     "\\A.{0,40}Hardware monitoring log v\\d", PRESENTMON},
    {"the CSV of FRAPS", "\\AFrame, Time \\(ms\\)", PRESENTMON},
    {"a summary by MangoHud or FrameView, with no frames",
     "\\A(0\\.1% Min FPS,|TimeStamp,Application,Log Name,)", "give hotlap the log beside it"},

    /* Benchmark harnesses. */
    {"cargo-criterion's JSON", "\\{\"reason\":\"benchmark-complete\"",
     "run it without `--message-format`, for its text"},
    {"one file of Criterion's folder",
     "\\A\\{\\s*\"(mean\":\\s*\\{\\s*\"confidence_interval|sampling_mode|group_id)\"",
     "name the folder, such as target/criterion"},
    {"the text of Iai or Gungraun",
     "  (\\x1b\\S+)?(Instructions|Estimated Cycles):(\\x1b\\S+)? +\\S*\\d|  ======= [A-Z-]+ ===",
     BENCH},
    {"the output of `cargo bench` or `cargo test` with no result of libtest or Criterion",
     "(\\x1b\\S+)? *Running(\\x1b\\S+)? \\S.* \\(\\S*deps[/\\\\]|running \\d+ tests?\\r?$",
     "run `cargo bench`, and check that the package has benchmarks and that they match any filter",
     .may_go_on = true},
    {"the results of Benchmark.js or Vitest",
     ".* x [\\d,.]+ ops/sec |\\A\\{\\s*\"files\":\\s*\\[\\s*\\{\\s*\"filepath\"", BENCH},
    {"the results of Julia's BenchmarkTools", "\\A\\[\\s*\\{\\s*\"Julia\":", BENCH},
    {"the text of Ruby's Benchmark", " +user +system +total +real\\s", BENCH},
    {"a test report in JUnit's XML, which times each test only once",
     "\\A(<\\?xml[^>]*>\\s*)?<testsuites?[\\s>]", BENCH},
    {"the text of asv", "\\xc2\\xb7 Running \\d+ total benchmarks", BENCH},
    {"Catch2's text", "benchmark name +samples +iterations",
     "run the benchmarks with `-r xml -o out.xml`", .is_of_harness = true},
    {"pyperf's text", "(.*: )?Mean \\+- std dev: ",
     "run it with `-o out.json`, after `rm -f out.json` (for `hotlap bench`, in --prepare)",
     .is_of_harness = true},
    {"BenchmarkDotNet's text", "BenchmarkDotNet[ =]v?\\d",
     "run it with `--exporters json`, which writes to BenchmarkDotNet.Artifacts/results",
     .is_of_harness = true},
    {"hyperfine's text, CSV or Markdown",
     "  Time \\((mean|abs) |\\Acommand,mean,stddev,median,user,system,min,max\\r?$"
     "|\\A\\| Command \\| Mean \\[",
     "run hyperfine with `--export-json out.json`"},
    {"Google Benchmark's text or CSV",
     "Benchmark +Time +CPU +Iterations|name,iterations,real_time,cpu_time,",
     "run the benchmarks with `--benchmark_out=out.json`", .is_of_harness = true},
    {"JMH's text or CSV",
     "# JMH version: |Benchmark .* Mode +(Cnt +)?Score|\\A\"Benchmark\"[,;]\"Mode\"",
     "run JMH with `-rf json -rff out.json`", .is_of_harness = true},
    {"pytest-benchmark's table", "Name \\(time in \\w+\\) +Min",
     "run pytest with `--benchmark-json out.json`", .is_of_harness = true},
    {"a comparison by benchstat", "name +old time/op|.*?\\xe2\\x94\\x82 +sec/op ",
     "give hotlap the output of `go test -bench` itself"},

    /* Lists of names and numbers, as folded stacks without calls are. */
    {"the output of `time`",
     "\\A\\s*real\\s+\\d\\S*\\s+user\\s+\\d\\S*\\s+sys\\s|\\tCommand being timed: ", BENCH,
     &hl_format_folded},
    {"a table by vmstat", "\\Aprocs -+memory-+ -+swap-", RECORD},
    {"a list of counters or of Prometheus metrics",
     "# TYPE \\w+ (counter|gauge|histogram|summary)"
     "|\\A(nr_free_pages|usage_usec) \\d",
     RECORD, &hl_format_folded},
};

const hl_other_format *hl_other_format_of(hl_str head, const hl_format *detected)
{
    /* A file that a reader takes pays for this search too, so it is shorter there. */
    head.len = HL_MIN(head.len, detected ? 2048U : 32768U);
    const hl_other_format *found = NULL;
    HL_AUTO(hl_buf) pattern = {0};
    for (size_t i = 0; i < HL_COUNT(others) && !found; i++) {
        if (detected && others[i].passes_for != detected)
            continue;
        /* With one ^ in front of all alternatives, the search skips from line to line. */
        pattern.len = 0;
        hl_buf_printf(&pattern, "^(?:%s)", others[i].signature);
        found = hl_regex_finds(hl_buf_cstr(&pattern), head) ? &others[i] : NULL;
    }
    return found;
}
