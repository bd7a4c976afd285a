/* observer.h: how code that may not print tells the user about warnings and progress. */
#ifndef HL_OBSERVER_H
#define HL_OBSERVER_H

#include "base/mem.h"
#include "base/str.h"

typedef enum {
    HL_NOTICE_CHOICE, /* hotlap chose or left out something that the user should know of. */
    HL_NOTICE_DOUBT,  /* The input is sound, but the result should not be relied on. */
    HL_NOTICE_DAMAGE, /* Part of the input was unusable; --strict makes this a failure. */
} hl_notice_kind;

/* A warning in parts, which programs can tell apart. People read "FILE: PROBLEM; CURE". */
typedef struct {
    hl_str kind;  /* A fixed word, such as "lost_events". docs/reference/commands.md lists them. */
    double share; /* Of the capture that it affects; NaN if that is not known. */
    hl_str problem;
    hl_str cure, file; /* Either may be empty. */
} hl_doubt;

/* Callbacks may come from any thread, but never two at once. Any may be null. */
typedef struct {
    void (*notice)(void *context, hl_notice_kind kind, const char *message);
    /* `done` and `total` are bytes; either is 0 when unknown. */
    void (*progress)(void *context, const char *activity, uint64_t done, uint64_t total);
    void *context;
    /* Without this, a doubt goes to `notice` as one line. */
    void (*doubt)(void *context, hl_notice_kind kind, const hl_doubt *doubt);
} hl_observer;

/* All accept a null observer. */
void hl_notify(const hl_observer *observer, hl_notice_kind kind, const char *format, ...)
    HL_PRINTF(3);
void hl_notify_doubt(const hl_observer *observer, hl_notice_kind kind, hl_doubt doubt);
void hl_progress(const hl_observer *observer, const char *activity, uint64_t done, uint64_t total);

/* A warning may end by quoting the input, as in `at line 12: "..."`. That is for the terminal: the
 * text could be something that the user filters out of what they share. */
hl_str hl_notice_without_quotation(hl_str message);

#endif
