/* waits.h: a recording's waits by kind and by the user's function, with the stacks that ended them.
 * Times are weights of the metric HL_WAIT_METRIC. */
#ifndef HL_WAITS_H
#define HL_WAITS_H

#include "analyze/profile/wait_kinds.h"

/* Texts are ids in the report's `texts`. */
typedef struct {
    uint32_t stack;      /* The user's functions, outermost first, with ';' between. */
    uint32_t file, line; /* Of the innermost. */
    hl_fixed time;
} hl_waker;

/* The waits of one kind on one line of the user's code, or else in one function of a library. */
typedef struct {
    hl_wait_kind kind;
    bool is_own;
    uint32_t function, file, line;
    hl_fixed time;
    uint64_t count;
    HL_VEC(hl_waker) wakers; /* The longest first. */
} hl_wait_site;

typedef struct {
    struct {
        hl_fixed time;
        uint64_t count;
    } kinds[HL_WAIT_KINDS];
    /* The user's, then the others. Of each, the longest first, but joins and idle waits last. */
    HL_VEC(hl_wait_site) sites;
    hl_strings texts;
} hl_wait_report;

/* Release `out` whatever happens. */
bool hl_find_waits(const hl_profile *profile, const hl_view_options *options, hl_wait_report *out,
                   hl_error *err);
void hl_wait_report_free(hl_wait_report *report);

#endif
