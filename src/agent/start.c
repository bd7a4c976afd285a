/* The agent's start in a program: it connects to hotlap, and hides that it is there. */
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "agent/jit.h"
#include "agent/loading.h"
#include "agent/parts.h"

#define OWN_DESCRIPTORS "/proc/self/"

hl_agent_channel *hl_agent;

static struct {
    const char *path; /* As in LD_PRELOAD. */
    char path_for_children[64];
    struct stat file;
    long user;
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
    loaded.user = HL_SYSCALL(geteuid);
    hl_agent = map_channel(loaded.path);
    if (!hl_agent)
        return;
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

/* The path leads through another process's descriptors, so it fails for a program that has changed
 * its user, its root or its namespaces, and once that process has gone. */
const char *hl_agent_path_for_children(void)
{
    const char *path = loaded.path_for_children[0] ? loaded.path_for_children : loaded.path;
    struct stat file = {0};
    bool is_there = HL_SYSCALL(geteuid) == loaded.user &&
                    HL_SYSCALL(newfstatat, AT_FDCWD, path, &file) == 0 &&
                    file.st_dev == loaded.file.st_dev && file.st_ino == loaded.file.st_ino;
    return is_there ? path : NULL;
}

/* A confined command cannot look into hotlap, so it inherits the descriptor instead. Its children
 * may close theirs, and therefore use this process's. */
static void lend_descriptor(void)
{
    if (strncmp(loaded.path, OWN_DESCRIPTORS, strlen(OWN_DESCRIPTORS)) == 0)
        snprintf(loaded.path_for_children, sizeof loaded.path_for_children, "/proc/%d/%s", getpid(),
                 loaded.path + strlen(OWN_DESCRIPTORS));
}

/* The first environment lies on the stack, and some runtimes find the auxiliary vector by walking
 * to its end. That one therefore shrinks at the front. */
static void remove_entry(char **entry)
{
    uintptr_t place = (uintptr_t)environ;
    if (place < (uintptr_t)__builtin_frame_address(0) || place > getauxval(AT_RANDOM)) {
        for (; *entry; entry++)
            entry[0] = entry[1];
        return;
    }
    char *removed = *entry;
    for (; entry > environ; entry--)
        entry[0] = entry[-1];
    *environ++ = removed;
}

/* Undoes what hl_agent_environment did to one variable. */
static void hide(const char *name, const char *item)
{
    size_t length = strlen(item);
    for (char **entry = environ; entry && *entry; entry++) {
        char *value = hl_agent_value_of(*entry, name);
        if (!value || strncmp(value, item, length) != 0)
            continue;
        if (value[length] == ':') {
            size_t kept = strlen(value + length + 1);
            memmove(value, value + length + 1, kept);
            memset(value + kept, 0, length + 1);
            return;
        }
        if (value[length] == 0) {
            remove_entry(entry);
            return;
        }
    }
}

static void after_fork(void)
{
    if (hl_agent_is_sandboxed)
        return;
    hl_agent_mappings_after_fork();
    hl_agent_threads_after_fork();
}

/* glibc's pthread_atfork is a wrapper in its static library, and musl has no other. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl*) */
extern int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *)
    __attribute__((weak));

__attribute__((constructor)) static void start(void)
{
    int programs_errno = errno;
    hl_agent_libc();
    hl_agent_sandbox_start();
    hl_agent_connect();
    if (loaded.path) {
        hide(HL_AGENT_PRELOAD, loaded.path);
        hide(HL_AGENT_ASAN, HL_AGENT_ASAN_ITEM);
        lend_descriptor();
    }
    if (__register_atfork)
        __register_atfork(NULL, NULL, after_fork, NULL);
    else
        HL_NEXT(pthread_atfork)(NULL, NULL, after_fork);
    if (hl_agent_wants(HL_AGENT_TASKS))
        hl_agent_mappings_start();
    hl_agent_log_node();
    if (hl_agent_wants(HL_AGENT_TIMERS))
        hl_agent_start_timers();
    errno = programs_errno;
}
