/* search.h: the search for the commits behind a change, from noisy measurements. It knows nothing
 * of Git or of programs: commits are numbers, and a lab measures them. The same measurements always
 * lead to the same requests, which is how a search is resumed. docs/reference/bisect.md has the
 * method. */
#ifndef HL_BISECT_SEARCH_H
#define HL_BISECT_SEARCH_H

#include "stats/change.h"

enum { HL_MOST_IN_TRIAL = 3 };

typedef enum {
    HL_TRIAL_ENDS,    /* The first and the last commit. */
    HL_TRIAL_SPLIT,   /* A range's first commit, one inside it, and its last. */
    HL_TRIAL_CONFIRM, /* A suspect's parent, and the suspect. */
    HL_TRIAL_RECHECK, /* The ends of a range that may hold what is still unexplained. */
    HL_TRIAL_BRANCH,  /* The ends of a branch that a guilty merge brought in. */
} hl_trial_purpose;

/* Commits that are timed in turns, oldest first. */
typedef struct {
    hl_trial_purpose purpose;
    uint32_t commits[HL_MOST_IN_TRIAL];
    size_t count;
    size_t candidates; /* How many commits follow the first, up to the last. */
    size_t rounds;     /* So far. */
} hl_trial;

/* Whether the search can go on without that commit of the trial. */
static inline bool hl_trial_can_spare(const hl_trial *trial, size_t index)
{
    return trial->purpose == HL_TRIAL_BRANCH || (trial->purpose == HL_TRIAL_SPLIT && index == 1);
}

/* One run of each commit of a trial. */
typedef struct {
    /* For each commit in order, its `figures` values, NaN where it has none. A figure is one
     * benchmark of a suite, and every round has the same ones. */
    const double *values;
    size_t figures;
    bool more_is_better;
    double seconds;
    bool is_void; /* A commit that the trial can spare does not build or run. */
} hl_trial_round;

typedef struct {
    void *context;
    /* False ends the search. `out` need only last until the next call. */
    bool (*run_round)(void *context, const hl_trial *trial, hl_trial_round *out);
    /* Appends the line of commits that `merge` has from its `which`-th parent other than `parent`,
     * starting with the commit at which the two diverged. False if there is no such parent. */
    bool (*list_branch)(void *context, uint32_t parent, uint32_t merge, size_t which, hl_ids *out);
} hl_bisect_lab;

typedef struct {
    double margin; /* The least change that counts, as a fraction. */
    /* A trial that is still open ends once it has had both. */
    double trial_seconds;
    size_t trial_rounds;
    bool is_steady; /* Reruns should all but agree, so two rounds are worth a look. */
} hl_bisect_options;

typedef enum {
    HL_RANGE_CULPRIT,    /* One commit, confirmed against its parent. */
    HL_RANGE_UNFINISHED, /* The lab ended the search. */
    HL_RANGE_NOISY,      /* A trial ran out of time. */
    HL_RANGE_UNTESTABLE, /* The commits inside it do not build or run. */
    HL_RANGE_GRADUAL,    /* The change is spread over its commits. */
} hl_range_kind;

/* The commits after `from`, up to and including `to`. */
typedef struct {
    hl_range_kind kind;
    uint32_t from, to;
    size_t commits;
    hl_change change;
    hl_change share; /* Of the whole change, as fractions. */
} hl_bisect_range;

typedef enum { HL_BISECT_INCONCLUSIVE, HL_BISECT_SAME, HL_BISECT_FOUND } hl_bisect_verdict;

typedef struct {
    hl_bisect_verdict verdict;
    hl_change whole; /* From the first commit to the last; NaN if no round was complete. */
    hl_verdict ends;
    size_t figure; /* The one that was followed: that which surely lost most, or else gained. */
    /* The culprits, and the ranges that hold what they leave unexplained, oldest first. */
    HL_VEC(hl_bisect_range) ranges;
} hl_bisection;

/* `line` is two commits or more, each a parent of the next. The caller frees `ranges.at`. */
hl_bisection hl_bisect(hl_ids line, const hl_bisect_lab *lab, const hl_bisect_options *options);

#endif
