/* schedule.h: what each thread of a recording did when, and which thread woke it. The names of the
 * metrics and frames that a recording of waits has are here too. */
#ifndef HL_PROFILE_SCHEDULE_H
#define HL_PROFILE_SCHEDULE_H

#include "base/base.h"

/* The metric of the time that threads were blocked. */
#define HL_WAIT_METRIC "off-cpu"
/* The part of that time which another thread ended. Each stack is that of the waiting thread, then
 * the frame HL_WOKEN_BY, and then that of the waker, from its root. */
#define HL_WAKE_METRIC "off-wake"
#define HL_WOKEN_BY "[woken by]"
/* These stand for the stack of a wait. */
#define HL_EARLIER_WAIT "[waiting since before the recording]"
#define HL_UNSEEN_WAIT "[stack not seen]"
/* The kind of doubt of a recording that could not have that metric. */
#define HL_NO_WAKERS "no_wakers"

/* pprof files that hotlap wrote hold these values, so they must not change. */
typedef enum {
    HL_THREAD_RUNS, /* A sample. */
    HL_THREAD_WAITS,
    HL_THREAD_IS_PREEMPTED,
    HL_THREAD_STARTS, /* Its `waker` started it. */
    HL_THREAD_ENDS,
    HL_THREAD_EVENT_KINDS,
} hl_thread_event_kind;

typedef struct {
    int64_t ns; /* From the start of the recording. */
    int64_t duration_ns;
    int64_t woken_ns; /* When the waker acted, counted from `ns`; at most `duration_ns`. */
    uint32_t tid;
    uint32_t waker; /* A thread id, or 0. A wait that has one has a stack of HL_WAKE_METRIC. */
    uint32_t stack; /* That of one of the profile's rows, or HL_ROOT. */
    hl_thread_event_kind kind;
} hl_thread_event;

/* In the order in which the events ended. */
typedef HL_VEC(hl_thread_event) hl_schedule;

#endif
