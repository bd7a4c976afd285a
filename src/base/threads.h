/* threads.h: running functions on other threads, and the clock that times waits. */
#ifndef HL_THREADS_H
#define HL_THREADS_H

#include "base/mem.h"

/* The processors that this process may run on. */
size_t hl_threads_available(void);

/* Calls `work` on up to `count` threads, the caller's among them, and waits for them all. The
 * system may grant fewer, so the calls must share out the work among themselves. */
void hl_threads_run(size_t count, void (*work)(void *context), void *context);

typedef struct hl_helper hl_helper;

/* Calls `work` on another thread, while the caller goes on. If `threads`, the number that may be
 * used, is 1, or if the system grants none, it does the work at once and returns null. */
hl_helper *hl_helper_start(size_t threads, void (*work)(void *context), void *context);
/* Waits for the helper, unless it is null, and makes it null. */
void hl_helper_finish(hl_helper **helper);

/* Monotonic, from an arbitrary origin. */
int64_t hl_clock_ns(void);

static inline int64_t hl_clock_ms(void)
{
    return hl_clock_ns() / 1000000;
}

#endif
