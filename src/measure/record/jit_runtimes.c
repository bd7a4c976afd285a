#include "measure/record/jit_runtimes.h"

#include <inttypes.h>
#include <math.h>
#include <sys/resource.h>
#include <unistd.h>

#include "exec/process.h"
#include "io/files.h"
#include "io/proc.h"
#include "model/doubts.h"

enum { SCRIPT_BYTES = 1 << 16 };

hl_temp *hl_ask_for_jit_logs(hl_agent_settings *settings)
{
    hl_temp *folder;
    hl_error ignored;
    if (!hl_temp_folder(&folder, &ignored))
        return NULL;
    hl_arena arena = {0};
    hl_str path = hl_str_of(hl_path_absolute(&arena, hl_temp_path(folder)));
    if (path.len < sizeof settings->jit_folder) {
        memcpy(settings->jit_folder, path.ptr, path.len + 1);
        settings->features |= HL_AGENT_JIT_LOGS;
    }
    hl_arena_free(&arena);
    return folder;
}

static bool mentions_jit(hl_str text)
{
    for (size_t start = 0, end = 0; start < text.len; start = ++end) {
        while (hl_is_alnum_at(text, end))
            end++;
        if (hl_str_is_in(hl_str_slice(text, start, end),
                         "java javac JAVA jvm mvn mvnw gradle gradlew sbt kotlin scala clojure "
                         "node nodejs npm npx yarn pnpm"))
            return true;
    }
    return false;
}

static bool can_lock_large_buffers(void)
{
    const rlim_t each = 2 << 20;
    struct rlimit locked = {0};
    getrlimit(RLIMIT_MEMLOCK, &locked);
    return geteuid() == 0 || locked.rlim_max / (rlim_t)sysconf(_SC_NPROCESSORS_ONLN) >= each;
}

bool hl_expects_deep_stacks(const hl_record_request *request)
{
    if (!request->argv || !request->argv[0] || request->buffer_bytes || !can_lock_large_buffers())
        return false;
    for (const char *const *word = request->argv; *word; word++)
        if (mentions_jit(hl_str_of(*word)))
            return true;
    hl_arena arena = {0};
    const char *path = request->argv[0];
    if (!strchr(path, '/'))
        path = hl_find_program(&arena, request->environment, path);
    hl_str text = path && hl_is_program(path) ? hl_map_or_empty(path) : HL_S("");
    bool mentions = hl_str_starts(text, HL_S("#!")) &&
                    mentions_jit(hl_str_slice(text, 0, HL_MIN(text.len, SCRIPT_BYTES)));
    if (text.len)
        hl_unmap_file(text);
    hl_arena_free(&arena);
    return mentions;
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
