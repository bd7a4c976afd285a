/* lab.h: bisecting a real repository: building the commits that the search asks for, and timing
 * them with bench's runner. */
#ifndef HL_BISECT_LAB_H
#define HL_BISECT_LAB_H

#include "analyze/bisect/findings.h"
#include "measure/bench.h"

typedef struct {
    const char *good, *bad;
    const char *build;       /* Null if there is nothing to build. */
    hl_subject_spec subject; /* As for the user's checkout. */
    /* How to run it. Its subjects are ignored; `max_time_ns` and `min_rounds` are for each trial.
     */
    hl_bench_plan plan;
    const char *figures; /* The flags that choose what is measured, for telling searches apart. */
    bool is_fresh;       /* Take nothing over from an earlier search. */
    bool explains;       /* Profile each culprit against its parent. */
} hl_bisect_request;

/* An interrupt (io/signals.h) ends the search with what is known so far. The caller
 * releases `out` whatever happens. */
bool hl_bisect_repository(const hl_bisect_request *request, hl_bisect_findings *out, hl_error *err);

#endif
