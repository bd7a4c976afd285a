/* Stands in for the functions of libc that block a thread, or that wake one. Each passes its
 * arguments and its result on untouched, so none needs the function's real prototype. */
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>

#include "agent/waits/waits.h"

#pragma weak dlvsym /* musl has none. */

/* X(NAME, WAY): the function `WAY` below decides how to make a call of NAME.
 *
 * On x86-64, glibc has an old and a new version of each of these, which must not be mixed. */
#define VERSIONED(X)                           \
    X(pthread_cond_wait, await_condition)      \
    X(pthread_cond_timedwait, await_condition) \
    X(pthread_cond_signal, release)            \
    X(pthread_cond_broadcast, release)         \
    X(pthread_cond_init, pass_on)              \
    X(pthread_cond_destroy, pass_on)

#define UNIVERSAL(X)                             \
    X(pthread_mutex_lock, lock_mutex)            \
    X(pthread_mutex_timedlock, lock_mutex)       \
    X(pthread_rwlock_rdlock, lock_to_read)       \
    X(pthread_rwlock_timedrdlock, lock_to_read)  \
    X(pthread_rwlock_wrlock, lock_to_write)      \
    X(pthread_rwlock_timedwrlock, lock_to_write) \
    X(sem_wait, take_unit)                       \
    X(sem_timedwait, take_unit)                  \
    X(pthread_mutex_unlock, unlock_mutex)        \
    X(pthread_rwlock_unlock, release)            \
    X(sem_post, give_unit)                       \
    X(sem_open, open_semaphore)                  \
    X(sem_close, close_semaphore)                \
    X(pthread_barrier_wait, await_threads)       \
    X(pthread_join, await_threads)               \
    X(clock_nanosleep, await_time)               \
    X(nanosleep, await_time)                     \
    X(usleep, await_time)                        \
    X(read, await_bytes)                         \
    X(readv, await_bytes)                        \
    X(pread, await_io)                           \
    X(write, await_bytes)                        \
    X(writev, await_bytes)                       \
    X(pwrite, await_io)                          \
    X(fgets, await_io)                           \
    X(fread, await_io)                           \
    X(fflush, await_io)                          \
    X(fsync, await_io)                           \
    X(fdatasync, await_io)                       \
    X(connect, await_io)                         \
    X(recv, await_io)                            \
    X(recvfrom, await_io)                        \
    X(recvmsg, await_io)                         \
    X(send, await_io)                            \
    X(sendto, await_io)                          \
    X(sendmsg, await_io)                         \
    X(poll, await_io)                            \
    X(ppoll, await_io)                           \
    X(select, await_io)                          \
    X(pselect, await_io)                         \
    X(epoll_wait, await_events)                  \
    X(epoll_pwait, await_events)                 \
    X(accept, await_events)                      \
    X(accept4, await_events)                     \
    X(waitpid, await_child)                      \
    X(waitid, await_child)                       \
    X(wait3, await_child)                        \
    X(wait4, await_child)                        \
    X(flock, await_file_lock)

/* An old glibc, or musl, may lack these. */
#define OPTIONAL(X)                              \
    X(pthread_mutex_clocklock, lock_mutex)       \
    X(mtx_lock, lock_mutex)                      \
    X(mtx_timedlock, lock_mutex)                 \
    X(pthread_rwlock_clockrdlock, lock_to_read)  \
    X(pthread_rwlock_clockwrlock, lock_to_write) \
    X(sem_clockwait, take_unit)                  \
    X(pthread_cond_clockwait, await_condition)   \
    X(cnd_wait, await_condition)                 \
    X(cnd_timedwait, await_condition)            \
    X(mtx_unlock, unlock_mutex)                  \
    X(cnd_signal, release)                       \
    X(cnd_broadcast, release)                    \
    X(thrd_join, await_threads)                  \
    X(__read_chk, await_bytes)                   \
    X(pread64, await_io)                         \
    X(pwrite64, await_io)                        \
    X(__poll_chk, await_io)

/* A look-up that fails calls malloc, and the program's own allocator may call any of these
 * functions while it holds its lock. So those that can fail are looked up last. */
#define WATCHED(X) VERSIONED(X) UNIVERSAL(X) OPTIONAL(X)

#define INDEX(name, way) INDEX_##name,
#define NAME(name, way) #name,
#define PLACE(name, way) PLACE_##name,
enum { WATCHED(INDEX) WATCHED_COUNT };
enum { VERSIONED(PLACE) VERSIONED_COUNT };
static const char *const names[] = {WATCHED(NAME)};
static hl_any_call *next_functions[WATCHED_COUNT];

/* glibc's other names for these, which need no dlsym. */
extern hl_any_call early_lock __asm__("__pthread_mutex_lock")
    __attribute__((weak, visibility("default")));
extern hl_any_call early_unlock __asm__("__pthread_mutex_unlock")
    __attribute__((weak, visibility("default")));

static long is_missing(void)
{
    return errno = ENOSYS;
}

static bool has_two_versions(size_t index)
{
    return HL_AGENT_MACHINE == EM_X86_64 && dlvsym && index < VERSIONED_COUNT;
}

/* Before glibc 2.36, dlsym finds the older of two versions. */
static hl_any_call *look_up(size_t index)
{
    const char *name = names[index];
    void *found = dlsym(RTLD_NEXT, name);
    if (!found) {
        dlerror();
        return (hl_any_call *)(void *)is_missing;
    }
    if (has_two_versions(index) && found == dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5"))
        found = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
    return (hl_any_call *)found;
}

/* For a call before the agent's constructor. It may come from an allocator that holds its lock,
 * and dlsym may allocate. */
__attribute__((noinline)) static hl_any_call *find_early(size_t index)
{
    if (index == INDEX_pthread_mutex_lock && early_lock)
        return early_lock;
    if (index == INDEX_pthread_mutex_unlock && early_unlock)
        return early_unlock;
    return next_functions[index] = look_up(index);
}

void hl_waits_find_functions(void)
{
    for (size_t i = 0; i < WATCHED_COUNT; i++)
        next_functions[i] = look_up(i);
}

/* Asking for a version passes over a preloaded clock, such as libfaketime's. */
void hl_waits_start(void)
{
    void *clock = dlvsym ? dlvsym(RTLD_NEXT, "clock_gettime", "GLIBC_2.17") : NULL;
    hl_waits_watch(clock ? (__typeof__(&clock_gettime))clock : HL_NEXT(clock_gettime));
}

static inline long pass_on(const hl_pending_call *call)
{
    const long *with = call->arguments;
    return call->function(with[0], with[1], with[2], with[3], with[4], with[5], 0);
}

/* A lock that looks free is taken without being timed. Trying to take it would be surer, but a
 * sanitizer or a robust mutex would notice. If the look misleads, hotlap's watcher sees the wait.
 */
static inline int32_t word_of_lock(const hl_pending_call *call, size_t index)
{
    const int32_t *words = hl_agent_pointer((uint64_t)call->arguments[0]);
    return words ? __atomic_load_n(&words[index], __ATOMIC_RELAXED) : 0;
}

static inline long take(const hl_pending_call *call, bool looks_free)
{
    return looks_free ? pass_on(call)
                      : hl_waits_block(call, HL_CALL_FUTEX, (uint64_t)call->arguments[0]);
}

/* musl's mutex starts with its type. */
static inline long lock_mutex(const hl_pending_call *call)
{
    return take(call, word_of_lock(call, dlvsym ? 0 : 1) == 0);
}

/* In both libraries, this bit is set while a writer holds the lock. */
static inline long lock_to_read(const hl_pending_call *call)
{
    return take(call, !(word_of_lock(call, 0) & 2));
}

/* glibc leaves the lowest bit set after a writer. */
static inline long lock_to_write(const hl_pending_call *call)
{
    return take(call, (uint32_t)word_of_lock(call, 0) <= (dlvsym ? 1U : 0U));
}

static inline long release(const hl_pending_call *call)
{
    uint64_t object = (uint64_t)call->arguments[0];
    return hl_waits_has_waiters(object) ? hl_waits_release(call, object) : pass_on(call);
}

/* A named semaphore, such as a lock of Python's multiprocessing, has a page to itself, at another
 * address in each process. */
typedef struct {
    uint64_t address, object;
} named_semaphore;

static named_semaphore *slot_of_semaphore(long address)
{
    static named_semaphore slots[1024];
    return &slots[((uint64_t)address >> 12) % (sizeof slots / sizeof *slots)];
}

static long open_semaphore(const hl_pending_call *call)
{
    long address = pass_on(call);
    if (!address)
        return address;
    uint64_t hash = 0;
    for (const char *name = hl_agent_pointer((uint64_t)call->arguments[0]); *name; name++)
        hash = hash * 131 + (uint8_t)*name;
    *slot_of_semaphore(address) = (named_semaphore){(uint64_t)address, hash | HL_CALL_SHARED};
    return address;
}

static long close_semaphore(const hl_pending_call *call)
{
    *slot_of_semaphore(call->arguments[0]) = (named_semaphore){0};
    return pass_on(call);
}

static inline uint64_t object_of_semaphore(const hl_pending_call *call)
{
    const named_semaphore *named = slot_of_semaphore(call->arguments[0]);
    return named->address == (uint64_t)call->arguments[0] ? named->object
                                                          : (uint64_t)call->arguments[0];
}

static inline long take_unit(const hl_pending_call *call)
{
    return word_of_lock(call, 0) > 0
               ? pass_on(call)
               : hl_waits_block(call, HL_CALL_FUTEX, object_of_semaphore(call));
}

/* Another process's waiters are not in the table, so there the call's length alone decides. */
static inline long give_unit(const hl_pending_call *call)
{
    uint64_t object = object_of_semaphore(call);
    return object & HL_CALL_SHARED ? hl_waits_release(call, object) : release(call);
}

/* In glibc, 1 means that no thread is asleep on it. */
static inline long unlock_mutex(const hl_pending_call *call)
{
    return dlvsym && word_of_lock(call, 0) == 1 ? pass_on(call) : release(call);
}

#define await_condition(call) hl_waits_await_condition(call)
#define await_threads(call) hl_waits_block(call, HL_CALL_FUTEX, 0)
#define await_time(call) hl_waits_block(call, HL_CALL_SLEEP, 0)
#define await_io(call) hl_waits_block(call, HL_CALL_IO, 0)
#define await_bytes(call) hl_waits_block(call, HL_CALL_PIPE, 0)
#define await_events(call) hl_waits_block(call, HL_CALL_EVENTS, 0)
#define await_child(call) hl_waits_block(call, HL_CALL_CHILD, 0)
#define await_file_lock(call) hl_waits_block(call, HL_CALL_FILE_LOCK, 0)

#define DEFINE(name, way)                                                                          \
    HL_INTERPOSED long watch_##name(long, long, long, long, long, long) __asm__(#name);            \
    long watch_##name(long a, long b, long c, long d, long e, long f)                              \
    {                                                                                              \
        hl_any_call *next = next_functions[INDEX_##name];                                          \
        const hl_pending_call call = {next ? next : find_early(INDEX_##name), {a, b, c, d, e, f}}; \
        return way(&call);                                                                         \
    }

WATCHED(DEFINE)
