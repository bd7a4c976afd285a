/* Finds out whether a call blocked the thread or woke another, and only then takes a sample. That
 * happens after the call, when the stack is still the same, and a lock is already released. */
#include <linux/futex.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "agent/parts.h"
#include "agent/waits/waits.h"

enum {
    SHORTEST_WAIT_NS = 1500, /* Two context switches take longer. */
    SHORTEST_WAKE_NS = 400,  /* So does a system call that wakes a thread. */
    STACK_ROOM = 12 << 10,   /* What taking a sample may use of the thread's stack, at most. */
    BUCKETS = 1024,
    SLOTS = 8,
    COUNT_BITS = 16,
};

static int (*read_clock)(clockid_t, struct timespec *);
static HL_THREAD_LOCAL long known_switches;

/* The objects that are waited for. A slot holds an address and, in its low bits, the number of
 * waiters. A thread that is cancelled stays counted, which only costs its releasers some time. */
static _Alignas(64) uint64_t waiters[BUCKETS][SLOTS];

static uint64_t *bucket_of(uint64_t object)
{
    return waiters[(object * UINT64_C(0x9e3779b97f4a7c15) >> 32) % BUCKETS];
}

static uint64_t count_in(uint64_t slot)
{
    return slot & ((1U << COUNT_BITS) - 1);
}

bool hl_waits_has_waiters(uint64_t object)
{
    const uint64_t *bucket = bucket_of(object);
    for (size_t i = 0; i < SLOTS; i++) {
        uint64_t slot = __atomic_load_n(&bucket[i], __ATOMIC_RELAXED);
        if (!slot) /* It was never used, so neither were those after it. */
            break;
        if (count_in(slot) && slot - count_in(slot) == object << COUNT_BITS)
            return true;
    }
    return false;
}

/* Returns the slot, or null if the bucket is full. */
static uint64_t *add_waiter(uint64_t object)
{
    uint64_t *bucket = bucket_of(object);
    const uint64_t key = object << COUNT_BITS;
    for (size_t i = 0; i < SLOTS; i++) {
        uint64_t slot = __atomic_load_n(&bucket[i], __ATOMIC_RELAXED);
        while (!count_in(slot) || slot - count_in(slot) == key)
            if (__atomic_compare_exchange_n(&bucket[i], &slot, key + count_in(slot) + 1, true,
                                            __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
                return &bucket[i];
    }
    return NULL;
}

void hl_waits_watch(int (*clock)(clockid_t, struct timespec *))
{
    __atomic_store_n(&read_clock, clock, __ATOMIC_RELEASE);
}

/* The child's count starts at zero, and could meet its parent's last one. */
void hl_waits_after_fork(void)
{
    known_switches = 0;
}

static bool is_watching(void)
{
    return __atomic_load_n(&read_clock, __ATOMIC_ACQUIRE) && hl_agent_wants(HL_AGENT_WAITS);
}

/* The program may have installed a seccomp filter during the call. */
static uint64_t now_ns(void)
{
    struct timespec now = {0};
    if (!hl_agent_is_sandboxed)
        read_clock(CLOCK_MONOTONIC, &now);
    return hl_agent_ns(now);
}

/* A wait outside the watched calls also counts, and then costs one needless sample. */
static bool has_blocked(void)
{
    struct rusage usage = {0};
    if (HL_SYSCALL(getrusage, RUSAGE_THREAD, &usage) != 0)
        return true;
    long before = known_switches;
    known_switches = usage.ru_nvcsw;
    return known_switches != before;
}

/* Not inlined, so that a call that is not reported needs no room for the sample. */
__attribute__((noinline)) static void send_call(hl_any_call *function, hl_agent_call call)
{
    hl_agent_sample sample = {HL_AGENT_CALL, 1, .callee = (uintptr_t)function, .data = &call,
                              .data_size = sizeof call};
    hl_agent_registers_here(&sample.registers);
    hl_agent_send_sample(&sample);
}

/* The stack of a coroutine or of a signal handler may have no room for a sample. */
static void report(hl_any_call *function, hl_agent_call call)
{
    uint64_t here = (uintptr_t)&call;
    if (here > hl_agent_self.stack_low + STACK_ROOM && here < hl_agent_self.stack_high)
        send_call(function, call);
}

static long make(const hl_pending_call *call)
{
    const long *with = call->arguments;
    return call->function(with[0], with[1], with[2], with[3], with[4], with[5], with[6]);
}

static bool is_pipe(long descriptor)
{
    struct stat status = {0};
    HL_SYSCALL(fstat, descriptor, &status);
    return S_ISFIFO(status.st_mode);
}

long hl_waits_block(const hl_pending_call *call, hl_call_kind kind, uint64_t object)
{
    if (!is_watching())
        return make(call);
    uint64_t began_ns = now_ns();
    uint64_t *slot = object ? add_waiter(object) : NULL;
    long result = make(call);
    if (slot)
        __atomic_sub_fetch(slot, 1, __ATOMIC_RELAXED);
    if (now_ns() <= began_ns + SHORTEST_WAIT_NS || !has_blocked())
        return result;
    if (kind == HL_CALL_PIPE && !is_pipe(call->arguments[0]))
        kind = HL_CALL_IO;
    /* With an object, any result but 0 is a time-out or a failure. */
    report(call->function, (hl_agent_call){kind, began_ns, (int)result == 0 ? object : 0});
    return result;
}

/* While a woken thread is on its way, a busy lock is released many times without a system call. */
long hl_waits_release(const hl_pending_call *call, uint64_t object)
{
    if (!is_watching())
        return make(call);
    uint64_t began_ns = now_ns();
    long result = make(call);
    if (now_ns() > began_ns + SHORTEST_WAKE_NS)
        report(call->function, (hl_agent_call){HL_CALL_WAKES, began_ns, object});
    return result;
}

long hl_waits_await_condition(const hl_pending_call *call)
{
    uint64_t mutex = (uint64_t)call->arguments[1];
    if (hl_waits_has_waiters(mutex) && is_watching())
        report(call->function, (hl_agent_call){HL_CALL_WAKES, now_ns(), mutex});
    return hl_waits_block(call, HL_CALL_FUTEX, (uint64_t)call->arguments[0]);
}

long hl_waits_futex(const hl_pending_call *call)
{
    uint64_t futex = (uint64_t)call->arguments[1];
    int operation = (int)call->arguments[2] & FUTEX_CMD_MASK;
    if (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET || operation == FUTEX_LOCK_PI)
        return hl_waits_block(call, HL_CALL_FUTEX, futex);
    return hl_waits_has_waiters(futex) ? hl_waits_release(call, futex) : make(call);
}
