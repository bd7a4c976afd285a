#include "measure/doctor.h"

#include <unistd.h>

#include "exec/machine.h"
#include "exec/process.h"
#include "io/proc.h"
#include "io/small_file.h"
#include "measure/record.h"
#include "read/traces/nsys/tool.h"
#include "symbol/binary.h"
#include "symbol/debuginfod.h"
#include "symbol/disassemble.h"

#define NOT_HERE HL_S("it needs Linux, and a hotlap built for it")

enum { NEWEST_RELEASE = 40, OLDEST_RELEASE = 11 };

static const struct {
    const char *name, *purpose, *cure;
    bool numbered; /* Debian installs it as NAME-19. */
} tools[] = {
    {"git", "bench --git, a suite's commit", "apt install git"},
    {"clang", "pgo with clang", "apt install clang lld", true},
    {"llvm-profdata", "pgo with clang or Rust", "apt install llvm, of the compiler's release",
     true},
    {"llvm-bolt", "pgo auto --bolt", "apt install bolt-19 libbolt-19-dev", true},
    {"gcc", "pgo with gcc", "apt install gcc", true},
    {"cargo", "pgo with Rust", "install Rust, and rustup component add llvm-tools"},
    {"go", "pgo with Go", "install Go 1.21 or later"},
    {"sbatch", "--executor slurm", "run hotlap on a cluster's login node"},
    {"python3", "MMTk bindings' handlers", "apt install python3"},
};

static hl_finding find_tool(size_t index, hl_arena *arena)
{
    const char *name = tools[index].name;
    const char *path = hl_find_program(arena, NULL, name);
    for (int release = NEWEST_RELEASE; !path && tools[index].numbered && release >= OLDEST_RELEASE;
         release--)
        path = hl_find_program(arena, NULL, hl_cstr_printf(arena, "%s-%d", name, release));
    return (hl_finding){name, tools[index].purpose, path,
                        hl_str_of(path ? path : tools[index].cure)};
}

static hl_finding find_nsys(hl_arena *arena)
{
    hl_buf path = {0};
    bool found = hl_nsys_find(NULL, &path, HL_UNREPORTED);
    hl_str place = hl_str_from_buf(arena, &path);
    return (hl_finding){"nsys", ".nsys-rep files", found,
                        found ? place
                              : HL_S("install Nsight Systems, or export to SQLite elsewhere")};
}

static bool can_count(const char *event)
{
    hl_counter counter;
    bool opened = hl_counter_open(event, &counter, HL_UNREPORTED);
    if (opened)
        hl_counter_close(&counter);
    return opened;
}

static hl_str default_sampler(bool is_perf_allowed)
{
    if (!is_perf_allowed)
        return HL_HAS_AGENT ? HL_S("with CPU timers, as perf events are refused") : NOT_HERE;
    return HL_HAS_AGENT && hl_sampler_buffers_are_small()
               ? HL_S("with CPU timers where they can load, as `ulimit -Hl` is small")
               : HL_S("with perf events");
}

static void examine_kernel(hl_findings *found, hl_arena *arena)
{
    int64_t paranoid = hl_kernel_setting("perf_event_paranoid", 2);
    hl_str level = hl_str_printf(arena, "kernel.perf_event_paranoid is %d", (int)paranoid);
    bool sampling = hl_perf_is_allowed();
    HL_PUSH(*found, (hl_finding){"sampling", "record, bench --explain", sampling || HL_HAS_AGENT,
                                 default_sampler(sampling)});
    HL_PUSH(*found,
            (hl_finding){
                "perf events", "record -p, -e, --off-cpu", sampling,
                sampling ? level
                : HL_LINUX
                    ? HL_S("sysctl kernel.perf_event_paranoid=2; in a container, --cap-add PERFMON")
                    : NOT_HERE});
    bool kernel = sampling && (geteuid() == 0 || paranoid <= 1);
    HL_PUSH(*found,
            (hl_finding){"kernel stacks", "record's kernel frames", kernel,
                         kernel ? (geteuid() == 0 ? HL_S("you are root") : level)
                         : HL_LINUX
                             ? HL_S("sysctl kernel.perf_event_paranoid=1 kernel.kptr_restrict=0")
                             : NOT_HERE});
    bool counters = sampling && can_count("cycles");
    HL_PUSH(*found,
            (hl_finding){"hardware counters", "cycles and instructions", counters,
                         counters
                             ? HL_S("cycles can be counted")
                             : HL_S("most virtual machines have none; the CPU clock stands in")});
    hl_str governor = hl_str_trim(
        hl_small_file_text(arena, "/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor"));
    bool steady = hl_str_eq(governor, HL_S("performance"));
    if (governor.len)
        HL_PUSH(*found,
                (hl_finding){"steady clock", "less noise in bench", steady,
                             steady ? governor : HL_S("cpupower frequency-set -g performance")});
}

static hl_finding library(const char *name, const char *purpose, const char *obstacle)
{
    return (hl_finding){name, purpose, !obstacle, hl_str_of(obstacle ? obstacle : "it loads")};
}

hl_findings hl_examine_machine(hl_arena *arena)
{
    hl_findings found = {0};
    examine_kernel(&found, arena);
    HL_PUSH(found, library("libdw", "symbols in record and perf.data", hl_binaries_unreadable()));
    HL_PUSH(found, library("capstone", "top --asm", hl_disassembler_obstacle()));
    HL_PUSH(found, library("debuginfod", "debug files from a server", hl_debuginfod_obstacle()));
    for (size_t i = 0; i < HL_COUNT(tools); i++)
        HL_PUSH(found, find_tool(i, arena));
    HL_PUSH(found, find_nsys(arena));
    return found;
}
