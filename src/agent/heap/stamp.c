/* The thread and the time of a record, without the system calls that a signal handler must make. */
#include <sys/mman.h>

#include "agent/heap/heap.h"

enum { PAGE = 4096 };

static int (*quick_clock)(clockid_t clock, struct timespec *now);
/* In a page that a fork clears, however it is made. A child of vfork shares it, and is rightly
 * taken for its parent, since it allocates from the parent's heap. */
static uint32_t *process_id;
static HL_THREAD_LOCAL uint32_t thread_id, thread_ids_process;

/* A library such as libfaketime may have put another clock in libc's place. */
static bool is_true_clock(int (*clock)(clockid_t, struct timespec *))
{
    struct timespec now = {0};
    uint64_t before = hl_agent_clock_ns(CLOCK_MONOTONIC);
    clock(CLOCK_MONOTONIC, &now);
    return before <= hl_agent_ns(now) && hl_agent_ns(now) <= hl_agent_clock_ns(CLOCK_MONOTONIC);
}

void hl_heap_stamps_start(void)
{
    uint32_t *page = hl_agent_map(PAGE);
    if (page && HL_SYSCALL(madvise, page, PAGE, MADV_WIPEONFORK) == 0)
        process_id = page;
    if (is_true_clock(HL_NEXT(clock_gettime)))
        quick_clock = HL_NEXT(clock_gettime);
}

hl_agent_trailer hl_heap_stamp(void)
{
    uint32_t pid = process_id ? *process_id : 0;
    if (!pid)
        pid = (uint32_t)HL_SYSCALL(getpid);
    if (process_id && !*process_id)
        *process_id = pid;
    if (thread_ids_process != pid) {
        thread_id = (uint32_t)HL_SYSCALL(gettid);
        thread_ids_process = pid;
    }
    struct timespec now;
    bool is_quick = quick_clock && quick_clock(CLOCK_MONOTONIC, &now) == 0;
    return (hl_agent_trailer){pid, thread_id,
                              is_quick ? hl_agent_ns(now) : hl_agent_clock_ns(CLOCK_MONOTONIC),
                              HL_AGENT_EVENT_ID};
}
