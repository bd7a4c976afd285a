/* bench_result.h: the runs that `bench` recorded, how it took them, and what follows from them. */
#ifndef HL_BENCH_RESULT_H
#define HL_BENCH_RESULT_H

#include "analyze/runs/compare.h"
#include "base/observer.h"
#include "model/runs/gauges.h"
#include "stats/paired.h"

/* Simulated counts of one command agree within this fraction, unless one of the below applies. */
#define HL_COUNT_TOLERANCE 0.001
enum {
    HL_COUNT_HAS_THREADS = 1 << 0,
    HL_COUNT_HAS_JIT = 1 << 1,
    HL_COUNT_HAS_SEED = 1 << 2, /* It asks the system for random numbers. */
    HL_COUNT_MISSES_PROCESS = 1 << 3,
    HL_COUNT_VARIED = 1 << 4, /* Its runs did not agree. */
};

/* One run, as measured: the shell is included. */
typedef struct {
    double of[HL_GAUGES]; /* NaN where there is no counter. */
    int exit_code;
    bool timed_out;
    unsigned count_doubts; /* HL_COUNT_ bits. */
} hl_timing;

typedef struct {
    const char *name, *value;
} hl_parameter;

/* One thing to time. The texts belong to whoever describes it. */
typedef struct {
    const char *line;
    const char *name;  /* The user's name for it, else `line`. */
    const char *label; /* `name`, with what tells it from all the others. */
    const char *setup, *prepare, *conclude, *cleanup; /* Each may be null, as may the next two. */
    const char *folder;
    const char *const *environment;
    const hl_parameter *parameters;
    size_t parameter_count;
    size_t base; /* The subject to compare it with; its own index for none. */
    const struct hl_confinement *confinement; /* Null for none; see exec/confine.h. */
} hl_subject_spec;

typedef struct {
    hl_gauge metric;
    double margin; /* The least change that matters, as a fraction. */
    double gate;   /* A slowdown that must be told from a smaller one, or NaN. */
} hl_question;

typedef enum { HL_END_SETTLED, HL_END_TIME, HL_END_RUNS, HL_END_INTERRUPT } hl_ending;

typedef struct {
    /* A subject is a variant, and a metric's id is its hl_gauge. The shell's start is each value's
     * overhead. */
    hl_runs *runs;
    hl_subject_spec *subjects;
    hl_ids *runs_of; /* For each subject, its measurements in order. */
    size_t count;
    hl_question question;
    bool paired;       /* False if each subject ran in a block of its own. */
    double error_rate; /* Of the look that ended the run, for all comparisons together. */
    hl_ending ending;
    hl_timing shell; /* What starting it costs; all zero without one. */
    double elapsed_s, other_load, peak_floor;
    bool omits_flags; /* Warnings name no flag of `bench`, since another command prints them. */
    HL_VEC(const char *) timed_out; /* The labels of subjects that were dropped for it. */
    char *hint;                     /* What the report must say of a subject's output, or null. */
    bool simulated; /* Instructions were counted by simulation, and nothing else was measured. */
    unsigned count_doubts; /* Those of all runs. */
} hl_bench_result;

/* A result without runs yet. It copies the subjects, whose texts must outlive it. */
hl_bench_result hl_bench_result_new(const hl_subject_spec *subjects, size_t count,
                                    hl_question question, bool paired);
/* All zero passes. */
void hl_bench_result_free(hl_bench_result *result);

/* Adds a subject's next run, and subtracts `shell` from it, down to 0 at most. */
void hl_bench_add(hl_bench_result *result, size_t subject, const hl_timing *timing);

/* Removes a subject that timed out, so that later ones move down. Those that were compared with it
 * are compared with the first of them. */
void hl_bench_drop(hl_bench_result *result, size_t subject);

static inline const hl_measurement *hl_bench_measurement(const hl_bench_result *result,
                                                         size_t subject, size_t run)
{
    return &result->runs->measurements.at[result->runs_of[subject].at[run]];
}

static inline double hl_bench_value(const hl_bench_result *result, size_t subject, size_t run,
                                    hl_gauge gauge)
{
    return hl_measurement_value(result->runs, hl_bench_measurement(result, subject, run), gauge);
}

/* Whether one run of each subject is all there is to know. */
static inline bool hl_bench_is_exact(const hl_bench_result *result)
{
    return result->simulated && !result->count_doubts;
}

int hl_bench_exit_code(const hl_bench_result *result, size_t subject, size_t run);
/* How many of a subject's runs exited with a status other than 0. */
size_t hl_bench_failures(const hl_bench_result *result, size_t subject);

hl_series_spread hl_bench_spread(const hl_bench_result *result, size_t subject, hl_gauge gauge);

/* Whether some run cost so little more than the shell that comparisons include the shell. */
bool hl_bench_is_mostly_shell(const hl_bench_result *result, hl_gauge gauge);

static inline bool hl_bench_has_base(const hl_bench_result *result, size_t subject)
{
    return result->subjects[subject].base != subject;
}

/* The share of `error_rate` that each comparison gets. */
double hl_bench_error_rate_each(const hl_bench_result *result);

/* Compares a subject with its base. With a null `arena`, the match keeps no sides or samples. */
hl_match hl_bench_compare(const hl_bench_result *result, size_t subject, hl_gauge gauge,
                          hl_arena *arena);

/* Call it after a round of these subjects. True if a look is due and more rounds would add little:
 * every comparison has a verdict, a sharp interval and a side of the gate; or, for one subject, its
 * own interval is sharp. Sets `error_rate` to that of this look if so, else to that of the last. */
bool hl_bench_look(hl_bench_result *result, hl_looks *looks, size_t first, size_t count);

/* About how many rounds would give an inconclusive change its verdict; NaN if none can tell. */
double hl_bench_rounds_needed(const hl_bench_result *result, hl_change change);

/* Warns of what makes the figures less trustworthy. */
void hl_bench_warn(const hl_bench_result *result, const hl_observer *observer);

#endif
