/* wait_kinds.h: what a blocked thread waits for, going by the functions on its stack. */
#ifndef HL_WAIT_KINDS_H
#define HL_WAIT_KINDS_H

#include "analyze/profile/view_frames.h"

typedef enum {
    HL_WAIT_LOCK,
    HL_WAIT_IO,
    HL_WAIT_SLEEP,
    HL_WAIT_OTHER,
    HL_WAIT_JOIN, /* For a thread or a child process to end. */
    HL_WAIT_IDLE, /* For work: on a condition variable, a semaphore, epoll or accept. */
    HL_WAIT_KINDS,
} hl_wait_kind;

/* As in "I/O". */
const char *hl_wait_kind_name(hl_wait_kind kind);

/* Reads the stacks of a recording's waits. */
typedef struct {
    hl_view_options options;
    hl_view_frames frames;
    uint32_t *rules; /* For each frame, the rule that its name meets; HL_NONE until it is needed. */
} hl_wait_reader;

/* `reader` must not move. Release it even if this fails. */
bool hl_wait_reader_init(hl_wait_reader *reader, const hl_profile *profile,
                         const hl_view_options *options, hl_error *err);
void hl_wait_reader_free(hl_wait_reader *reader);

hl_wait_kind hl_kind_of_wait(hl_wait_reader *reader, uint32_t stack);

bool hl_is_own_frame(const hl_wait_reader *reader, uint32_t frame);

/* The innermost node of a stack that is in the user's own code, or HL_ROOT. It stops at `base`. */
uint32_t hl_innermost_own(const hl_wait_reader *reader, uint32_t stack, uint32_t base);

/* Of a stack of HL_WAKE_METRIC: the node HL_WOKEN_BY, whose parent is the waiter's stack, and above
 * which lies the waker's. HL_ROOT for any other stack. */
uint32_t hl_find_woken_by(const hl_profile *profile, uint32_t stack);

#endif
