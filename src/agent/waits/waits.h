/* waits.h: the part of the agent that takes the stacks of waits and wake-ups, where the kernel does
 * not. It is only in the image waits_agent.so. docs/internals/agent.md explains its design. */
#ifndef HL_AGENT_WAITS_H
#define HL_AGENT_WAITS_H

#include "agent/agent.h"

/* Every function that is watched takes at most seven whole numbers or pointers. */
typedef long hl_any_call(long, long, long, long, long, long, long);

typedef struct {
    hl_any_call *function;
    long arguments[7];
} hl_pending_call;

/* calls.c */

/* For the constructor, which calls the first before anything that may allocate. Both are null in
 * the other images. */
void hl_waits_find_functions(void) __attribute__((weak, visibility("hidden")));
void hl_waits_start(void) __attribute__((weak, visibility("hidden")));

/* watch.c. Each of these makes the call, and returns its result. `object` may be 0.
 * HL_CALL_PIPE becomes HL_CALL_IO unless the first argument is a pipe's descriptor. */

long hl_waits_block(const hl_pending_call *call, hl_call_kind kind, uint64_t object);
long hl_waits_release(const hl_pending_call *call, uint64_t object);
/* For pthread_cond_wait and its like, whose second argument is a mutex that they release. */
long hl_waits_await_condition(const hl_pending_call *call);
/* For syscall(SYS_futex, ...). It is null in the other images. */
long hl_waits_futex(const hl_pending_call *call) __attribute__((weak, visibility("hidden")));

/* It is null in the other images. */
void hl_waits_after_fork(void) __attribute__((weak, visibility("hidden")));
/* Whether a thread of this process is in hl_waits_block for the object. */
bool hl_waits_has_waiters(uint64_t object);
/* Until this, calls are only passed on. `clock` is libc's clock_gettime. */
void hl_waits_watch(int (*clock)(clockid_t, struct timespec *));

#endif
