/* events.h: the one interpreter of the kernel's ftrace events: atrace's markers, scheduling and CPU
 * frequencies. The readers of Perfetto's packets and of text hand them over in any order. */
#ifndef HL_FTRACE_EVENTS_H
#define HL_FTRACE_EVENTS_H

#include "model/trace/build.h"
#include "read/damage.h"

/* The argument that ties a frame of Android's timeline to the spans that drew it. */
#define HL_VSYNC_ID "vsync_id"

typedef enum {
    HL_FTRACE_BEGIN,
    HL_FTRACE_END,
    HL_FTRACE_ASYNC_BEGIN,
    HL_FTRACE_ASYNC_END,
    HL_FTRACE_INSTANT,
    HL_FTRACE_COUNTER,
    HL_FTRACE_SWITCH,
    HL_FTRACE_WAKING,
    HL_FTRACE_FREQUENCY,
    HL_FTRACE_IDLE,
    HL_FTRACE_GAP, /* Events of the CPU were lost before this. */
} hl_ftrace_kind;

typedef struct {
    int64_t time;
    hl_ftrace_kind kind;
    uint32_t cpu;
    uint32_t tid; /* The thread that wrote a marker, is switched to, or is woken. */
    /* The process that a marker names, or the thread that is switched from; else HL_NONE. */
    uint32_t other;
    /* A string of the trace: a marker's name, or the state that the old thread is left in. */
    uint32_t name;
    bool can_nest; /* An async span that may begin while another of its lane is open. */
    union {
        uint64_t lane; /* Of an async span. */
        double value;  /* Of a counter, a frequency or an idle state. */
    };
} hl_ftrace_event;

typedef struct {
    uint32_t tid, pid; /* The second is 0 if it is not known. */
    uint32_t name, process_name;
    uint32_t track;         /* Or HL_NONE. */
    int64_t runnable_since; /* Or HL_NO_ID. */
    bool is_running;
} hl_ftrace_thread;

/* All zero but `trace` and `needs` is empty. */
typedef struct {
    hl_trace *trace;
    unsigned needs; /* HL_NEED_ bits. */
    HL_VEC(hl_ftrace_event) events;
    HL_VEC(hl_ftrace_thread) threads;
    hl_map thread_ids;
    uint64_t spans;       /* Markers that begin one. */
    uint64_t unread;      /* Events of other kinds. */
    uint64_t lost;        /* By the kernel's own count. */
    uint64_t gaps;        /* Losses of which it gave no count. */
    uint64_t overwritten; /* The oldest events, in a ring buffer that wrapped around. */
    hl_buf scratch;
} hl_ftrace;

/* Finds or makes it. Valid until the next is made. */
hl_ftrace_thread *hl_ftrace_thread_of(hl_ftrace *ftrace, uint32_t tid);
/* An empty name changes nothing. */
void hl_ftrace_name_thread(hl_ftrace *ftrace, uint32_t tid, hl_str name);
/* The trace's process, which is named from what is known by now unless it has a name. */
uint32_t hl_ftrace_process(hl_ftrace *ftrace, uint32_t pid);

/* What a thread wrote to trace_marker, such as "B|12|draw". Other text counts as unread. */
void hl_ftrace_add_marker(hl_ftrace *ftrace, int64_t time, uint32_t tid, hl_str text);

/* Adds the events to the trace, after its other spans, and warns of what was lost or left out. */
void hl_ftrace_finish(hl_ftrace *ftrace, hl_capture *capture, const char *file,
                      const hl_observer *observer);
void hl_ftrace_free(hl_ftrace *ftrace);

#endif
