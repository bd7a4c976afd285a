/* text.h: ftrace's events as text, from the kernel, atrace, systrace or `trace-cmd report`. */
#ifndef HL_FTRACE_TEXT_H
#define HL_FTRACE_TEXT_H

#include "read/traces/ftrace/events.h"

/* Start with all zero, and set up `ftrace`. */
typedef struct {
    hl_ftrace ftrace;
    bool in_html;    /* Lines that are no events are the page's, and no damage. */
    bool in_message; /* The last event was a trace_printk, whose text may go on in further lines. */
    uint64_t lines, event_lines;
    int64_t latest; /* The time of the last event. */
    hl_damage damage;
} hl_ftrace_text;

/* Takes whole lines. */
void hl_ftrace_text_add(hl_ftrace_text *text, hl_str lines);
/* hl_ftrace_finish, which also counts and reports the damaged lines. */
void hl_ftrace_text_finish(hl_ftrace_text *text, hl_capture *capture, const char *file,
                           const hl_observer *observer);

#endif
