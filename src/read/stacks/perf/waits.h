/* waits.h: the time that a recording's threads spend off the processor, and who wakes them. */
#ifndef HL_PERF_WAITS_H
#define HL_PERF_WAITS_H

#include "read/stacks/perf/records.h"
#include "read/stacks/perf/stacks.h"

/* The frames that hotlap makes up: offsets in the module HL_MODULE_WAIT_NOTES. */
typedef enum {
    HL_NOTE_EARLIER_WAIT,
    HL_NOTE_WOKEN_BY,
    HL_NOTE_UNSEEN,
    /* These stand for the kernel's frames, where only the system call is known. */
    HL_NOTE_FUTEX,
    HL_NOTE_SLEEP,
    HL_NOTE_IO,
    HL_NOTE_PIPE,
    HL_NOTE_EVENTS,
    HL_NOTE_CHILD,
    HL_NOTE_FILE_LOCK,
    HL_NOTE_OTHER_CALL,
} hl_wait_note;

const char *hl_wait_note_name(hl_wait_note note);

/* A blocked thread, as it was seen from outside. */
typedef struct {
    uint64_t sp, pc;
    hl_str stack;  /* From `sp` up. */
    hl_str python; /* Its Python frames, as in symbol/python/stack.h. */
    hl_wait_note call;
    size_t times_seen; /* In one wait. */
} hl_glimpse;

/* Where the kernel says when threads wait and not where, this supplies the stacks. */
typedef struct hl_wait_watcher {
    void (*watch)(struct hl_wait_watcher *self, uint32_t pid);
    /* Whether the thread was seen between these times. The result lasts until the next call. */
    bool (*find)(struct hl_wait_watcher *self, uint32_t tid, uint64_t from, uint64_t to,
                 hl_glimpse *out);
} hl_wait_watcher;

typedef struct {
    hl_perf_thread *thread;
    hl_perf_wait wait; /* It counts from `since`, which may be later than `began`. */
    uint64_t began, end;
    hl_perf_wake wake;
    uint32_t labels;
    uint32_t glimpsed; /* The stack that the watcher saw, or HL_NONE. */
    bool was_seen_once;
    bool ends_thread; /* It is no wait, and only marks that the thread has no more. */
} hl_perf_ended_wait;

/* All zero but `metric`, which is HL_NONE, records no waits. */
typedef struct {
    uint32_t metric;
    hl_wait_watcher *watcher; /* The owner sets these four. */
    bool stalls_only;         /* As in hl_record_request. */
    bool keeps_schedule;
    bool has_calls; /* The agent samples them; see wait_calls.h. */

    size_t runnable;        /* Threads. */
    uint64_t stalled_since; /* When that last fell to 0. */
    hl_map wake_stacks;     /* By the waiter's stack and the waker's. */
    hl_map frame_sizes;     /* By site, for blocked.c. */
    bool schedule_overflowed;

    /* For wait_calls.c. */
    HL_VEC(struct hl_perf_held) held;
    uint64_t released_ns;
    HL_VEC(hl_perf_wake) wakes; /* The latest of each lock or other object. */
    hl_map object_ids;          /* By process and address. */
} hl_perf_waits;

struct hl_perf_replay;

void hl_perf_waits_free(hl_perf_waits *waits);
/* The stack of sites that has the note as a further frame. */
uint32_t hl_perf_with_note(struct hl_perf_replay *replay, uint32_t stack, hl_wait_note note);
void hl_perf_add_ended_wait(struct hl_perf_replay *replay, const hl_perf_ended_wait *ended);

/* Each of these applies a record. The first takes a sample of an event that `tells_wakes`. */
void hl_perf_apply_wake(struct hl_perf_replay *replay, hl_perf_thread *waker,
                        const hl_perf_record *record);
void hl_perf_apply_switch(struct hl_perf_replay *replay, hl_perf_thread *thread,
                          const hl_perf_record *record);

/* For a thread that was already waiting when the recording began. `glimpse` may be null. */
void hl_perf_begin_earlier_wait(struct hl_perf_replay *replay, hl_perf_thread *thread, uint64_t now,
                                const hl_glimpse *glimpse);
/* At the end of a thread, or of a run. */
void hl_perf_settle_waits(struct hl_perf_replay *replay, hl_perf_thread *thread, uint64_t now);
void hl_perf_set_runnable(hl_perf_waits *waits, hl_perf_thread *thread, bool runnable,
                          uint64_t now);

/* Adds an event to the profile's schedule, if that is kept. Its time is the kernel's, and its stack
 * is of sites until hl_perf_name_waits. */
void hl_perf_log_event(struct hl_perf_replay *replay, hl_thread_event event);

/* `named` has the profile's stack for each stack of sites, and the rows' stacks are still of sites.
 * Sets them, and those of the schedule. */
void hl_perf_name_rows_and_waits(struct hl_perf_replay *replay, const uint32_t *named);

#endif
