/* findings.h: all that `bisect` reports. */
#ifndef HL_BISECT_FINDINGS_H
#define HL_BISECT_FINDINGS_H

#include "analyze/bisect/search.h"
#include "analyze/runs/explanation.h"

typedef struct {
    const char *from, *to; /* Full commit ids. */
    /* The rest is set only for a culprit. */
    const char *subject;
    bool is_merge;
    hl_explanation explanation; /* It has no rows if the commit was not profiled. */
    hl_strings touched;         /* See touched.h. */
} hl_range_details;

typedef struct {
    hl_bisection search;
    hl_range_details *details; /* For each of its ranges. */
    const char *good, *bad;    /* Full commit ids. */
    size_t commits;            /* After `good`, on the line that was searched. */
    const char *metric;        /* Its name. */
    const char *benchmark;     /* Of a harness: the one that was followed. Otherwise null. */
    bool is_simulated;
    size_t builds, runs; /* Made by this call, and not taken over from an earlier one. */
    const char *kept_in; /* The folder of the builds, or null if they are gone. */
    hl_arena arena;
} hl_bisect_findings;

static inline void hl_bisect_findings_free(hl_bisect_findings *findings)
{
    for (size_t i = 0; findings->details && i < findings->search.ranges.len; i++) {
        hl_explanation_free(&findings->details[i].explanation);
        hl_strings_free(&findings->details[i].touched);
    }
    free(findings->search.ranges.at);
    hl_arena_free(&findings->arena);
}

#endif
