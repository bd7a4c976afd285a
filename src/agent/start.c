/* The agent's start in a program: it connects to hotlap, and hides that it is there. */
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "agent/heap/heap.h"
#include "agent/jit.h"
#include "agent/loading.h"
#include "agent/parts.h"
#include "agent/waits/waits.h"

#define OWN_FOLDER "/proc/self/"

/* Of the limit on a process's address space, the channel may take one part in so many. */
enum { ADDRESS_SPACE_PARTS = 32 };

hl_agent_channel *hl_agent;
bool hl_agent_is_in_launcher;
HL_THREAD_LOCAL hl_heap_allowance hl_heap_left;
HL_THREAD_LOCAL bool hl_heap_is_ignored;

/* Digests of the settings that a program inherits, which only serve to tell whether they changed.
 */
typedef struct {
    uint64_t privileges, tracer;
} circumstances;

static struct {
    const char *path; /* As in LD_PRELOAD. */
    bool is_lent;     /* The path is that of an inherited descriptor. */
    char path_for_children[64];
    struct stat file;
    circumstances at_start;
} loaded;

void *hl_agent_next(const char *name, void **cache)
{
    return *cache = dlsym(RTLD_NEXT, name);
}

const hl_agent_functions *hl_agent_libc(void)
{
    static hl_agent_functions functions;
    static bool is_filled;
    if (!__atomic_load_n(&is_filled, __ATOMIC_ACQUIRE)) {
#define LOOK_UP(name) functions.name = HL_NEXT(name);
        HL_AGENT_REPLACED(LOOK_UP)
        if (!functions.thrd_create) /* It came with glibc 2.28. */
            dlerror();
        __atomic_store_n(&is_filled, true, __ATOMIC_RELEASE);
    }
    return &functions;
}

void *hl_agent_map(size_t size)
{
    long address = HL_SYSCALL(mmap, 0, size, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    return address < 0 ? NULL : hl_agent_pointer((uint64_t)address);
}

/* The mapping keeps the lock after the descriptor is closed. By it hotlap can tell whether any
 * program that has the agent is still running. */
static hl_agent_channel *map_channel(const char *path)
{
    long file = HL_SYSCALL(openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return NULL;
    HL_SYSCALL(fstat, file, &loaded.file);
    HL_SYSCALL(flock, file, LOCK_SH | LOCK_NB);
    long address = -1;
    if (loaded.file.st_size == HL_AGENT_CHANNEL_AT + sizeof(hl_agent_channel))
        address = HL_SYSCALL(mmap, 0, sizeof(hl_agent_channel), PROT_READ | PROT_WRITE, MAP_SHARED,
                             file, HL_AGENT_CHANNEL_AT);
    HL_SYSCALL(close, file);
    if (address < 0)
        return NULL;
    HL_SYSCALL(madvise, address, sizeof(hl_agent_channel), MADV_DONTDUMP);
    return hl_agent_pointer((uint64_t)address);
}

static void count_arrival(void)
{
    __atomic_add_fetch(&hl_agent->started, 1, __ATOMIC_RELAXED);
    uint32_t starting = __atomic_load_n(&hl_agent->starting, __ATOMIC_RELAXED);
    while (starting && !__atomic_compare_exchange_n(&hl_agent->starting, &starting, starting - 1,
                                                    true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
        continue;
}

/* Adds to `digest` the line of `text` that starts with `label`. */
static uint64_t digest_line(uint64_t digest, const char *text, const char *label)
{
    for (const char *at = text; *at; at++) {
        const char *rest = at;
        const char *wanted = label;
        for (; *wanted && *rest == *wanted; wanted++)
            rest++;
        for (; !*wanted && *rest && *rest != '\n'; rest++)
            digest = digest * 257 + (uint8_t)*rest;
    }
    return digest;
}

/* Root regains its capabilities in exec, as far as the bounding set and the secure bits allow. */
static circumstances read_circumstances(void)
{
    char text[2048];
    long file = HL_SYSCALL(openat, AT_FDCWD, OWN_FOLDER "status", O_RDONLY | O_CLOEXEC);
    long size = file < 0 ? 0 : HL_SYSCALL(read, file, text, sizeof text - 1);
    if (file >= 0)
        HL_SYSCALL(close, file);
    text[size < 0 ? 0 : size] = 0;
    uint64_t privileges = (uint64_t)HL_SYSCALL(prctl, PR_GET_SECUREBITS);
    privileges = digest_line(privileges, text, "\nUid:");
    privileges = digest_line(privileges, text, "\nGid:");
    privileges = digest_line(privileges, text, "\nCapBnd:");
    return (circumstances){privileges, digest_line(0, text, "\nTracerPid:")};
}

static bool is_cramped(void)
{
    struct rlimit space = {RLIM_INFINITY};
    HL_SYSCALL(prlimit64, 0, RLIMIT_AS, 0, &space);
    return space.rlim_cur / ADDRESS_SPACE_PARTS < sizeof(hl_agent_channel);
}

/* In another PID namespace, the records would bear ids that mean nothing to hotlap. */
static bool shares_ids(const hl_agent_channel *channel)
{
    struct stat space = {0};
    HL_SYSCALL(newfstatat, AT_FDCWD, HL_AGENT_PID_NAMESPACE, &space);
    return space.st_ino == channel->pid_namespace;
}

void hl_agent_connect(void)
{
    static bool has_tried;
    Dl_info library;
    if (has_tried)
        return;
    has_tried = true;
    if (!dladdr(&loaded, &library))
        return;
    loaded.path = library.dli_fname;
    loaded.at_start = read_circumstances();
    loaded.is_lent = strncmp(loaded.path, HL_AGENT_LENT, strlen(HL_AGENT_LENT)) == 0;
    /* A launcher has made none of the checks of hl_agent_obstacle_for_children. */
    hl_agent_channel *channel = loaded.is_lent && is_cramped() ? NULL : map_channel(loaded.path);
    if (!channel)
        return;
    if (loaded.is_lent && !shares_ids(channel)) {
        HL_SYSCALL(munmap, channel, sizeof *channel);
        return;
    }
    hl_agent = channel;
    count_arrival();
    if (hl_agent_wants(HL_AGENT_TASKS))
        hl_agent_send_name(&hl_agent_self, PERF_RECORD_MISC_COMM_EXEC, HL_AGENT_MAY_WAIT);
    hl_agent_threads_start();
}

bool hl_agent_wants(uint32_t features)
{
    return hl_agent && !hl_agent_is_sandboxed && (hl_agent->settings.features & features) &&
           !__atomic_load_n(&hl_agent->is_closed, __ATOMIC_RELAXED);
}

static bool leads_to_agent(const char *path)
{
    struct stat file = {0};
    return HL_SYSCALL(newfstatat, AT_FDCWD, path, &file) == 0 &&
           file.st_dev == loaded.file.st_dev && file.st_ino == loaded.file.st_ino;
}

/* The path leads through another process's descriptors, so it fails for a program that has changed
 * its user, its root or its namespaces, and once that process has gone. */
hl_agent_obstacle hl_agent_obstacle_for_children(const char **path)
{
    *path = loaded.path_for_children[0] ? loaded.path_for_children : loaded.path;
    circumstances now = read_circumstances();
    if (now.privileges != loaded.at_start.privileges || !leads_to_agent(*path))
        return HL_AGENT_UNREACHABLE;
    if (now.tracer != loaded.at_start.tracer)
        return HL_AGENT_TRACED;
    return is_cramped() ? HL_AGENT_CRAMPED : HL_AGENT_LOADS;
}

/* An inherited descriptor stays open only in a process that cannot look into hotlap, such as a
 * confined command. Its children may close theirs, and therefore use this process's. */
static void settle_descriptor(void)
{
    const char *number = loaded.path + strlen(HL_AGENT_LENT);
    char *path = loaded.path_for_children;
    if (hl_agent_wants(UINT32_MAX)) {
        memcpy(path, hl_agent->path, sizeof hl_agent->path);
        if (!leads_to_agent(path)) {
            snprintf(path, sizeof loaded.path_for_children, "/proc/%d/fd/%s", getpid(), number);
            return;
        }
    }
    long descriptor = 0;
    for (; *number; number++)
        descriptor = 10 * descriptor + *number - '0';
    HL_SYSCALL(close, descriptor);
}

/* Where `item` is in a list with colons, or null. */
static char *find_item(char *list, const char *item)
{
    for (char *at = list;; at++) {
        size_t length = strcspn(at, ":");
        if (length == strlen(item) && strncmp(at, item, length) == 0)
            return at;
        at += length;
        if (!*at)
            return NULL;
    }
}

/* Undoes what hl_agent_environment did to one variable, before which an enclosing recording may
 * have put its own item. Returns how many entries that removed, 0 or 1. */
static int hide(const char *name, const char *item)
{
    size_t length = strlen(item);
    for (char **entry = environ; entry && *entry; entry++) {
        char *value = hl_agent_value_of(*entry, name);
        char *found = value ? find_item(value, item) : NULL;
        if (!found)
            continue;
        if (found == value && !found[length]) {
            for (; *entry; entry++)
                entry[0] = entry[1];
            return 1;
        }
        char *gap = found[length] ? found : found - 1; /* One colon goes with it. */
        size_t kept = strlen(gap + length + 1);
        memmove(gap, gap + length + 1, kept);
        memset(gap + kept, 0, length + 1);
        break;
    }
    return 0;
}

/* glibc's pthread_atfork is a wrapper in its static library, and musl has no other. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl*) */
extern int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *)
    __attribute__((weak));

/* The first environment lies on the stack, where Go and musl read it, and some runtimes expect the
 * auxiliary vector right after its end. So two vacated words become an entry of that vector that
 * means nothing. A single one becomes an empty string at the front, which Go skips. musl would give
 * that to main, so there the gap stays, as after unsetenv, and Go reads /proc/self/auxv instead. */
static void fill_gap(int words)
{
    uintptr_t place = (uintptr_t)environ;
    if (place < (uintptr_t)__builtin_frame_address(0) || place > getauxval(AT_RANDOM))
        return;
    size_t count = 0;
    while (environ[count])
        count++;
    if (words == 2) {
        environ[count + 1] = hl_agent_pointer(AT_IGNORE);
        environ[count + 2] = NULL;
    } else if (words == 1 && __register_atfork) {
        static char empty[1];
        memmove(environ + 1, environ, (count + 1) * sizeof *environ);
        *environ++ = empty;
    }
}

static void after_fork(void)
{
    if (hl_agent_is_sandboxed)
        return;
    hl_agent_mappings_after_fork();
    hl_agent_threads_after_fork();
    if (hl_waits_after_fork)
        hl_waits_after_fork();
}

__attribute__((constructor)) static void start(void)
{
    int programs_errno = errno;
    if (hl_waits_find_functions)
        hl_waits_find_functions();
    hl_agent_libc();
    hl_agent_sandbox_start();
    hl_agent_connect();
    hl_agent_is_in_launcher = loaded.is_lent && hl_agent_is_go(OWN_FOLDER "exe");
    if (loaded.path && !hl_agent_is_in_launcher) {
        int removed = hide(HL_AGENT_PRELOAD, loaded.path);
        fill_gap(removed + hide(HL_AGENT_ASAN, HL_AGENT_ASAN_ITEM));
        if (loaded.is_lent)
            settle_descriptor();
    }
    if (__register_atfork)
        __register_atfork(NULL, NULL, after_fork, NULL);
    else
        HL_NEXT(pthread_atfork)(NULL, NULL, after_fork);
    if (hl_agent_wants(HL_AGENT_TASKS | HL_AGENT_WAITS | HL_AGENT_PYTHON_TIMERS))
        hl_agent_mappings_start();
    if (hl_waits_start)
        hl_waits_start();
    hl_agent_log_node();
    if (hl_agent_wants(HL_AGENT_TIMERS) ||
        (hl_agent_wants(HL_AGENT_PYTHON_TIMERS) && hl_agent_has_python()))
        hl_agent_start_timers();
    errno = programs_errno;
}
