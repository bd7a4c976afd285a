#include "measure/record/jit_runtimes.h"

#include <inttypes.h>
#include <math.h>
#include <sys/resource.h>
#include <unistd.h>

#include "io/proc.h"
#include "measure/record/mentions.h"
#include "model/doubts.h"

static bool can_lock_for_each_processor(rlim_t bytes)
{
    struct rlimit locked = {0};
    getrlimit(RLIMIT_MEMLOCK, &locked);
    return geteuid() == 0 || locked.rlim_max / (rlim_t)sysconf(_SC_NPROCESSORS_ONLN) >= bytes;
}

/* A shell or a build tool may start anything. For those, the copy is larger only if the buffers
 * can grow with it, so that native programs lose no more samples. */
bool hl_expects_deep_stacks(const hl_record_request *request)
{
    const char *runtimes = "java javac JAVA jvm mvn mvnw gradle gradlew sbt kotlin scala clojure "
                           "node nodejs npm npx yarn pnpm";
    return !request->buffer_bytes &&
           ((can_lock_for_each_processor(2 << 20) && hl_command_mentions(request, runtimes)) ||
            (can_lock_for_each_processor(16 << 20) &&
             hl_command_mentions(request, HL_LAUNCHER_WORDS)));
}

static bool maps_any(uint32_t pid, const char *files)
{
    hl_buf room = {0};
    bool found = hl_str_contains_any(hl_proc_read(&room, "%" PRIu32 "/maps", pid), files);
    hl_buf_free(&room);
    return found;
}

bool hl_process_is_jvm(uint32_t pid)
{
    return maps_any(pid, "/libjvm.so");
}

static bool has_map(uint32_t pid, hl_arena *arena)
{
    return access(hl_cstr_printf(arena, HL_PROC "/%" PRIu32 "/root/tmp/perf-%" PRIu32 ".map", pid,
                                 hl_proc_status_id(pid, "NSpid:")),
                  F_OK) == 0;
}

void hl_warn_of_running_jits(const hl_ids *pids, const hl_observer *observer)
{
    hl_arena arena = {0};
    bool has_said[2] = {0};
    for (size_t i = 0; i < pids->len; i++) {
        uint32_t pid = pids->at[i];
        bool is_jvm = hl_process_is_jvm(pid);
        if (has_said[is_jvm] || !(is_jvm || maps_any(pid, "/node\n /nodejs\n /libnode.so")) ||
            has_map(pid, &arena))
            continue;
        has_said[is_jvm] = true;
        hl_str problem = hl_str_printf(
            &arena, "process %" PRIu32 " %s", pid,
            is_jvm ? "is a JVM that was already running, so its Java methods have no names"
                   : "is Node, which names its JavaScript functions only if it is told to at its "
                     "start, so only its native functions have names");
        hl_str cure = is_jvm ? hl_str_printf(&arena,
                                             "start it under `hotlap record`, or record it alone "
                                             "with `hotlap record -p %" PRIu32 "`",
                                             pid)
                             : HL_S("start it under `hotlap record`, or with `node "
                                    "--perf-basic-prof --interpreted-frames-native-stack`");
        hl_notify_doubt(observer, HL_NOTICE_DOUBT,
                        (hl_doubt){HL_S(HL_MISSING_SYMBOLS), NAN, problem, cure});
    }
    hl_arena_free(&arena);
}

static bool has_logged(const hl_perf_code *code, uint32_t pid)
{
    return hl_jit_logs_cover(&code->jit_logs, pid, HL_JIT_OF_V8) ||
           hl_jit_logs_cover(&code->jit_logs, pid, HL_JIT_OF_JVM);
}

/* "Node", "a JVM" or null. A process keeps its parent's mappings here, even after an exec. */
static const char *runtime_of(const hl_perf_code *code, const hl_perf_process *process)
{
    for (size_t i = 0; i < process->mappings.len && !has_logged(code, process->parent); i++) {
        uint32_t module = process->mappings.at[i].module;
        hl_str path = hl_str_of(module == HL_NONE ? NULL : code->modules.at[module].path);
        if (hl_str_ends(path, HL_S("/libjvm.so")))
            return "a JVM";
        if (hl_str_ends_in(path, "/node /nodejs"))
            return "Node";
    }
    return NULL;
}

void hl_warn_of_unlogged_jits(hl_perf_replay *replay, const hl_observer *observer)
{
    const hl_perf_code *code = &replay->code;
    bool *was_sampled = HL_NEW(bool, code->modules.len);
    for (size_t i = 0; i < code->sites.len; i++)
        was_sampled[code->sites.at[i].module] = true;
    const char *runtime = NULL;
    uint32_t pid = 0;
    for (size_t i = 0; i < code->modules.len && !runtime; i++) {
        const hl_perf_module *module = &code->modules.at[i];
        pid = module->writer.process ? module->writer.process->pid : 0;
        if (module->kind == HL_MODULE_JIT && was_sampled[i] && !has_logged(code, pid) &&
            access(module->path, F_OK) != 0)
            runtime = runtime_of(code, hl_perf_process_of(&replay->processes, pid));
    }
    free(was_sampled);
    if (!runtime)
        return;
    hl_buf problem = {0};
    hl_buf_printf(
        &problem,
        "process %" PRIu32 " is %s whose functions have no names, since hotlap could not "
        "have it log them; the usual cause is that sudo or a sandbox started it with a new "
        "environment, which loads no agent",
        pid, runtime);
    hl_notify_doubt(observer, HL_NOTICE_DOUBT,
                    (hl_doubt){HL_S("unlogged_runtime"), NAN, hl_buf_str(&problem),
                               HL_S("put `hotlap record` directly before its own command")});
    hl_buf_free(&problem);
}
