/* threads.h: running one function on several threads, and the clock that times waits. */
#ifndef HL_THREADS_H
#define HL_THREADS_H

#include "base/mem.h"

/* The processors that this process may run on. */
size_t hl_threads_available(void);

/* Calls `work` on up to `count` threads, the caller's among them, and waits for them all. The
 * system may grant fewer, so the calls must share out the work among themselves. */
void hl_threads_run(size_t count, void (*work)(void *context), void *context);

/* Monotonic, from an arbitrary origin. */
int64_t hl_clock_ns(void);

static inline int64_t hl_clock_ms(void)
{
    return hl_clock_ns() / 1000000;
}

#endif
