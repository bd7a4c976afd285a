#include "measure/record/agent_link.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "agent/loading.h"
#include "base/threads.h"
#include "exec/process.h"
#include "io/files.h"
#include "io/proc.h"
#include "measure/record/heap/finish.h"

enum { LONGEST_START_NS = 250 * 1000 * 1000 };

static const char *reason_for(uint32_t obstacle)
{
    switch (obstacle) {
    case HL_AGENT_STATIC:
        return "is statically linked";
    case HL_AGENT_PRIVILEGED:
        return "is setuid or otherwise privileged";
    case HL_AGENT_SANDBOXED:
        return "installed a seccomp filter, under which the agent stops";
    case HL_AGENT_FOREIGN:
        return "is 32-bit or for another processor";
    case HL_AGENT_TRACED:
        return "runs under a debugger or a tracer";
    case HL_AGENT_LISTED:
        return "has the loader list its libraries (as ldd and LD_DEBUG do)";
    case HL_AGENT_CRAMPED:
        return "has too low a limit on its address space (ulimit -v)";
    default:
        return "was started with another user, other privileges, or in another root or namespace";
    }
}

static bool fail_to_load(const hl_record_request *request, const hl_record_plan *plan,
                         hl_agent_obstacle obstacle, hl_error *err)
{
    hl_error_set(err, HL_ERR_SYSTEM, "%s %s, so %s cannot be loaded into it; ", request->argv[0],
                 reason_for(obstacle), request->heap ? "the heap profiler" : "the timer sampler");
    if (obstacle == HL_AGENT_STATIC && request->heap)
        hl_error_append(err, "if it is written in Go, " HL_GO_HEAP_CURE
                             "; otherwise link it dynamically, or ");
    else if (obstacle == HL_AGENT_STATIC)
        hl_error_append(err, "link it dynamically (for Go, build with "
                             "-ldflags=-linkmode=external), or ");
    else if (obstacle == HL_AGENT_PRIVILEGED)
        hl_error_append(err, "record a plain copy of it (made with `cp`), or ");
    hl_error_append(err, "%s", plan->perf_cure);
    return false;
}

#if HL_HAS_AGENT
extern const hl_str hl_asset_agent_so, hl_asset_heap_agent_so, hl_asset_waits_agent_so;

/* As execvp finds it, from the command's folder. */
static const char *find_command(const hl_record_request *request, hl_arena *arena)
{
    const char *name = request->argv[0];
    if (!strchr(name, '/'))
        return hl_find_program(arena, NULL, name);
    return name[0] != '/' && request->folder ? hl_cstr_printf(arena, "%s/%s", request->folder, name)
                                             : name;
}

bool hl_agent_suits_command(const hl_record_request *request)
{
    hl_arena arena = {0};
    const char *command = find_command(request, &arena);
    bool loads =
        command &&
        hl_agent_examine(command, (char *const *)request->argv, NULL).obstacle == HL_AGENT_LOADS;
    hl_arena_free(&arena);
    return loads;
}

static bool make_file(const hl_agent_settings *settings, hl_agent_link *link, hl_error *err)
{
    hl_str image = settings->features & HL_AGENT_HEAP    ? hl_asset_heap_agent_so
                   : settings->features & HL_AGENT_WAITS ? hl_asset_waits_agent_so
                                                         : hl_asset_agent_so;
    link->file = memfd_create(HL_AGENT_NAME, MFD_CLOEXEC);
    void *pages = MAP_FAILED;
    if (link->file >= 0 && write(link->file, image.ptr, image.len) == (ssize_t)image.len &&
        ftruncate(link->file, HL_AGENT_CHANNEL_AT + sizeof *link->channel) == 0)
        pages = mmap(NULL, sizeof *link->channel, PROT_READ | PROT_WRITE, MAP_SHARED, link->file,
                     HL_AGENT_CHANNEL_AT);
    link->own_path = hl_cstr_printf(&link->arena, HL_PROC "/%d/fd/%d", getpid(), link->file);
    if (pages == MAP_FAILED || access(link->own_path, F_OK) != 0) {
        hl_error_set(err, HL_ERR_SYSTEM, "cannot prepare the agent in memory, as %s: %s",
                     link->own_path, strerror(errno));
        if (pages != MAP_FAILED)
            munmap(pages, sizeof *link->channel);
        hl_close(&link->file);
        return false;
    }
    link->channel = pages;
    link->channel->settings = *settings;
    link->channel->recorder = (uint32_t)getpid();
    snprintf(link->channel->path, sizeof link->channel->path, "%s", link->own_path);
    struct stat space = {0};
    stat(HL_AGENT_PID_NAMESPACE, &space);
    link->channel->pid_namespace = space.st_ino;
    return true;
}

/* Another process may open hotlap's descriptors only if it could debug hotlap. */
static const char *path_for_command(const hl_record_request *request, bool is_launcher,
                                    hl_agent_link *link)
{
    link->inherited = -1;
    if (is_launcher || request->confinement || prctl(PR_GET_DUMPABLE) != 1)
        link->inherited = hl_agent_lend(link->own_path);
    return link->inherited < 0 ? link->own_path
                               : hl_cstr_printf(&link->arena, HL_AGENT_LENT "%d", link->inherited);
}

bool hl_agent_link_open(const hl_record_request *request, const hl_record_plan *plan,
                        hl_agent_link *out, hl_error *err)
{
    *out = (hl_agent_link){.environment = request->environment};
    if (!plan->agent.features)
        return true;
    const char *command = find_command(request, &out->arena);
    char *const *argv = (char *const *)request->argv;
    char *const *given = request->environment ? (char *const *)request->environment : environ;
    /* Without perf events, it is better to be listed under LD_DEBUG than to record nothing. */
    hl_agent_target target = {HL_AGENT_LOADS};
    if (command)
        target = hl_agent_examine(command, argv, plan->uses_perf ? given : NULL);
    bool loads = target.obstacle == HL_AGENT_LOADS;
    if (!loads && (!target.is_launcher || request->heap))
        return plan->uses_perf || fail_to_load(request, plan, target.obstacle, err);
    out->needs_children = !loads && !plan->uses_perf;
    if (out->needs_children)
        hl_notify(request->observer, HL_NOTICE_CHOICE,
                  "%s is statically linked, so timers can sample only the programs that it starts",
                  argv[0]);
    if (!make_file(&plan->agent, out, err))
        return plan->uses_perf;
    const char *path = path_for_command(request, target.is_launcher, out);
    size_t words = hl_agent_environment_size(given, path) / sizeof(uint64_t) + 1;
    out->environment = (const char *const *)hl_agent_environment(
        given, path, HL_ARENA_NEW(&out->arena, uint64_t, words));
    return true;
}
#else
bool hl_agent_suits_command(const hl_record_request *request)
{
    (void)request;
    return false;
}

bool hl_agent_link_open(const hl_record_request *request, const hl_record_plan *plan,
                        hl_agent_link *out, hl_error *err)
{
    *out = (hl_agent_link){.environment = request->environment};
    return plan->uses_perf ||
           hl_fail(err, HL_ERR_SYSTEM, "the agent runs only on 64-bit x86 and Arm; %s",
                   plan->perf_cure);
}
#endif

bool hl_agent_link_check(const hl_record_request *request, const hl_record_plan *plan,
                         const hl_agent_link *link, hl_error *err)
{
    return !link->needs_children || link->channel->started ||
           fail_to_load(request, plan, HL_AGENT_STATIC, err);
}

/* A program that is just starting would print the loader's complaint if the file had gone. */
static void wait_for_starts(const hl_agent_channel *channel)
{
    while (__atomic_load_n(&channel->starting, __ATOMIC_SEQ_CST) &&
           (uint64_t)hl_clock_ns() - channel->starting_ns < LONGEST_START_NS)
        poll(NULL, 0, 1);
}

void hl_agent_link_close(hl_agent_link *link)
{
    if (link->channel) {
        hl_agent_link_stop(link);
        wait_for_starts(link->channel);
        munmap(link->channel, sizeof *link->channel);
        hl_close(&link->file);
        hl_close(&link->inherited);
    }
    hl_arena_free(&link->arena);
    *link = (hl_agent_link){0};
}

bool hl_agent_link_wait(hl_agent_link *link, int timeout_ms)
{
    struct timespec timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000000L};
    syscall(SYS_futex, &link->channel->doorbell, FUTEX_WAIT, 0, &timeout);
    return __atomic_exchange_n(&link->channel->doorbell, 0, __ATOMIC_RELAXED);
}

bool hl_agent_link_is_used(const hl_agent_link *link)
{
    if (!link->channel)
        return false;
    if (flock(link->file, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    flock(link->file, LOCK_UN);
    return __atomic_load_n(&link->channel->starting, __ATOMIC_RELAXED) &&
           (uint64_t)hl_clock_ns() - link->channel->starting_ns < LONGEST_START_NS;
}

uint64_t hl_agent_link_stop(hl_agent_link *link)
{
    if (!link->channel)
        return 0;
    __atomic_store_n(&link->channel->is_closed, 1, __ATOMIC_SEQ_CST);
    return link->channel->lost;
}

void hl_agent_link_describe_missed(const hl_agent_link *link, hl_buf *out)
{
    const hl_agent_channel *channel = link->channel;
    if (!channel || !channel->missed)
        return;
    hl_buf_printf(out, "%.*s %s", (int)sizeof channel->missed_path, channel->missed_path,
                  reason_for(channel->obstacle));
    if (channel->missed > 1)
        hl_buf_printf(out, " (the first of %" PRIu32 " programs that could not load the agent)",
                      channel->missed);
}
