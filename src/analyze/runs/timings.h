/* timings.h: what `bench` measured, and what follows from it. */
#ifndef HL_TIMINGS_H
#define HL_TIMINGS_H

#include "base/base.h"
#include "base/observer.h"
#include "stats/paired.h"

/* Times are in seconds and memory is in bytes. */
typedef enum {
    HL_WALL,
    HL_CPU,
    HL_USER,
    HL_SYSTEM,
    HL_MEMORY,
    HL_INSTRUCTIONS,
    HL_CYCLES,
    HL_BRANCH_MISSES,
    HL_CACHE_MISSES,
    HL_PAGE_FAULTS,
    HL_GAUGES,
    HL_FIRST_COUNTER = HL_INSTRUCTIONS,
} hl_gauge;

typedef struct {
    const char *name;  /* As flags spell it. */
    const char *key;   /* In JSON. */
    const char *prose; /* As in "the change in ...". */
} hl_gauge_names;

extern const hl_gauge_names hl_gauges[HL_GAUGES];

typedef struct {
    double of[HL_GAUGES]; /* As measured, with the shell. NaN where there is no counter. */
    int exit_code;
} hl_timing;

typedef struct {
    const char *name, *value;
} hl_parameter;

/* One thing to time. The texts belong to whoever describes it. */
typedef struct {
    const char *line;
    const char *name;                      /* The user's name for it, else `line`. */
    const char *label;                     /* `name`, with what tells it from all the others. */
    const char *setup, *prepare, *cleanup; /* Each may be null, as may the next two. */
    const char *folder;
    const char *const *environment;
    const hl_parameter *parameters;
    size_t parameter_count;
    size_t base; /* The subject to compare it with; its own index for none. */
    const struct hl_confinement *confinement; /* Null for none; see exec/confine.h. */
} hl_subject_spec;

typedef struct {
    const hl_subject_spec *spec;
    HL_VEC(hl_timing) runs; /* One for each round. */
} hl_timed;

typedef struct {
    hl_gauge metric;
    double margin; /* The least change that matters, as a fraction. */
    double gate;   /* A slowdown that must be told from a smaller one, or NaN. */
} hl_question;

typedef enum { HL_END_SETTLED, HL_END_TIME, HL_END_RUNS, HL_END_INTERRUPT } hl_ending;

typedef struct {
    hl_timed *subjects;
    size_t count;
    hl_question question;
    bool paired;       /* False if each subject ran in a block of its own. */
    double error_rate; /* Of the look that ended the run, for all comparisons together. */
    hl_ending ending;
    hl_timing shell; /* What starting it costs; all zero without one. */
    double elapsed_s, other_load, peak_floor;
    bool omits_flags; /* Warnings name no flag of `bench`, since another command prints them. */
} hl_timings;

void hl_timings_free(hl_timings *timings);

/* One run's figure, less the shell's part, and at least 0. */
double hl_timings_value(const hl_timings *timings, size_t subject, size_t run, hl_gauge gauge);

/* How many of its runs exited with a status other than 0. */
size_t hl_timings_failures(const hl_timings *timings, size_t subject);

/* Of the figures that hl_timings_value gives. NaN where there are too few. */
typedef struct {
    double mean, deviation, median, min, max;
} hl_summary;

hl_summary hl_timings_summary(const hl_timings *timings, size_t subject, hl_gauge gauge);

typedef struct {
    hl_change change;
    hl_verdict verdict;
    bool with_shell; /* Too little was left without it. */
} hl_contrast;

static inline bool hl_timings_has_base(const hl_timings *timings, size_t subject)
{
    return timings->subjects[subject].spec->base != subject;
}

/* The share of `error_rate` that each comparison gets. */
double hl_timings_error_rate_each(const hl_timings *timings);

/* A subject against its base. */
hl_contrast hl_timings_compare(const hl_timings *timings, size_t subject, hl_gauge gauge);

/* Call it after a round of these subjects. True if a look is due and more rounds would add little:
 * every comparison has a verdict, a sharp interval and a side of the gate; or, for one subject, its
 * own interval is sharp. Sets `error_rate` to that of this look if so, else to that of the last. */
bool hl_timings_look(hl_timings *timings, hl_looks *looks, size_t first, size_t count);

/* About how many rounds would give an inconclusive comparison its verdict; NaN if none can tell. */
double hl_timings_rounds_needed(const hl_timings *timings, size_t subject);

/* Tells of what makes the figures less trustworthy. */
void hl_timings_warn(const hl_timings *timings, const hl_observer *observer);

#endif
