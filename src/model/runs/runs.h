/* runs.h: the runs model: measurements of benchmarks, each under one variant.
 *
 * A measurement is one observation: a launch, a round of `bench`, an A/B phase, or one commit's
 * value in a history. It has values of named metrics, and free labels for all else that is known of
 * it. Measurements of one benchmark and variant are repeats, and variants are what gets compared.
 * Text fields are ids in `strings`, where 0 means "not stated". */
#ifndef HL_RUNS_H
#define HL_RUNS_H

#include "base/base.h"
#include "base/intern.h"

/* The first metric is the default. Where that is the time of one run or operation, it has this
 * name and the unit "s", so that the results of different tools can be compared. */
#define HL_TIME_METRIC "time"

/* Measurements of one file with the same round were taken side by side, and are analysed in
 * pairs. */
#define HL_ROUND_LABEL "round"
/* If the rounds went on until they showed something, only an interval at this lower error rate is
 * a 95% one. */
#define HL_ERROR_RATE_LABEL "error_rate"
/* Measurements with the same fork come from one process, so they are not independent. */
#define HL_FORK_LABEL "fork"
/* Measurements with a phase number are stretches of one process, in which the variants took turns.
 * Those numbered below HL_WARM_UP_PHASES are its warm-up. */
#define HL_PHASE_LABEL "phase"
enum { HL_WARM_UP_PHASES = 1 };
/* The kind of machine, where the results say: its system, architecture and processor. */
#define HL_MACHINE_LABEL "machine"
/* The name of the machine, the revision that was measured, and when, as the file spells it. */
#define HL_HOST_LABEL "host"
#define HL_COMMIT_LABEL "commit"
#define HL_DATE_LABEL "date"
/* All that was measured, which can be more than the commit. In a history whose measurements have
 * one, the revisions are in the order of their first mention, and a later measurement of a
 * benchmark and revision replaces the earlier. */
#define HL_REVISION_LABEL "revision"
/* What keeps a history's results apart from those of other machines. */
#define HL_ARCH_LABEL "arch"
/* What a summary's value is, if not a median: "mean", or a harness's own "estimate". */
#define HL_STATISTIC_LABEL "statistic"
/* The state of the program's caches: "cold" or "warm". */
#define HL_MODE_LABEL "mode"

typedef enum {
    HL_METRIC_ORDINARY,
    HL_METRIC_MAIN,      /* The benchmark's name is enough to call it by. */
    HL_METRIC_SECONDARY, /* A history shows it only on request. */
} hl_metric_rank;

typedef struct {
    uint32_t name, unit;
    hl_metric_rank rank;
    bool more_is_better;
    bool states_direction; /* Its file says which way is better, so that is not a guess. */
    bool is_exact;         /* Its file says that a rerun gives the same value. */
    /* A stored number divided by this is in `unit`. It is 1 unless a reader keeps numbers as the
     * file has them, such as 1000 for milliseconds, because x / 1000 * 1000 is not always x. */
    double stored_per_unit;
} hl_run_metric;

/* What else is known of a measurement, such as its commit, host or phase. */
typedef struct {
    uint32_t key, text;
} hl_run_label;

typedef struct {
    uint32_t metric;
    /* What was subtracted from it as the cost of measuring, such as a shell's start; else 0. */
    float overhead;
    double stored; /* hl_run_value_of gives it in the metric's unit. */
} hl_run_value;

typedef struct {
    uint32_t benchmark, variant;
    uint32_t first_label, label_count; /* Measurements may share a range of labels. */
    uint32_t first_value, value_count; /* It need not have a value for every metric, or any. */
    uint32_t scope; /* Tells benchmarks of one name apart: Go's package, JMH's mode. */
    /* Where a file has only a summary, the value is the middle of this many observations, whose
     * standard deviation is `variation` times their mean. Otherwise both are 0. */
    uint32_t stands_for;
    double variation;
} hl_measurement;

/* One run that its tool reports as failed. It holds none of the run's own output, which may be
 * private. */
typedef struct {
    /* Its benchmark, variant and labels, as far as the tool says. It has no values. */
    hl_measurement run;
    uint32_t reason;   /* Such as "exit 1". */
    uint32_t position; /* How many measurements come before it in the input. */
    bool timed;        /* The tool timed it all the same, so it is among the measurements too. */
} hl_run_failure;

/* All zero is empty. */
typedef struct {
    hl_strings strings;
    HL_VEC(hl_run_metric) metrics;
    HL_VEC(hl_measurement) measurements; /* In the order of the input. */
    HL_VEC(hl_run_label) labels;
    HL_VEC(hl_run_value) values;
    HL_VEC(hl_run_failure) failures; /* In the order of the input. */
    /* Values are finite unless this is set, as in a history. NaN then stands for an empty cell, and
     * infinity for an unreadable one. */
    bool has_gaps;
    bool ends_damaged; /* A history's last line is unreadable, as when the file was cut off. */
} hl_runs;

/* Releases `runs` itself too. Null passes. */
void hl_runs_free(hl_runs *runs);

static inline hl_str hl_runs_text(const hl_runs *runs, uint32_t id)
{
    return hl_strings_get(&runs->strings, id);
}

/* Finds or makes. One name in two units is two metrics. */
uint32_t hl_runs_metric(hl_runs *runs, hl_str name, hl_str unit, bool more_is_better);
/* The first metric of that name, or HL_NONE. */
uint32_t hl_runs_find_metric(const hl_runs *runs, hl_str name);

/* Starts a measurement, to which the next five functions then add. */
void hl_runs_add(hl_runs *runs, hl_str benchmark, hl_str variant);
void hl_runs_add_label(hl_runs *runs, hl_str key, hl_str text);
/* For a key and text that are in `strings` already. */
void hl_runs_add_label_ids(hl_runs *runs, hl_run_label label);
void hl_runs_add_value(hl_runs *runs, uint32_t metric, double stored);
void hl_runs_set_scope(hl_runs *runs, hl_str scope);
/* Either may be NaN. Does nothing for fewer than two observations. */
void hl_runs_set_summary(hl_runs *runs, double observations, double variation);

/* Adds a failure without labels or a reason, after the measurements so far. */
void hl_runs_add_failure(hl_runs *runs, hl_str benchmark, hl_str variant, bool timed);

/* The seconds in one "ns", "us", "ms", "s", "min", "hr" or "day"; NaN for any other unit. */
double hl_seconds_in(hl_str unit);

/* The id of the label's text, or 0 if it has none. */
uint32_t hl_measurement_label_id(const hl_runs *runs, const hl_measurement *measurement,
                                 hl_str key);

static inline hl_str hl_measurement_label(const hl_runs *runs, const hl_measurement *measurement,
                                          hl_str key)
{
    return hl_runs_text(runs, hl_measurement_label_id(runs, measurement, key));
}

static inline double hl_run_value_of(const hl_runs *runs, hl_run_value value)
{
    return value.stored / runs->metrics.at[value.metric].stored_per_unit;
}

/* In the metric's unit, or NaN if it has none. The metric may be HL_NONE. */
double hl_measurement_value(const hl_runs *runs, const hl_measurement *measurement,
                            uint32_t metric);

/* The `overhead` of that value, or 0 if it has none. */
double hl_measurement_overhead(const hl_runs *runs, const hl_measurement *measurement,
                               uint32_t metric);

/* Appends copies of the measurements and failures of `from`. */
void hl_runs_merge(hl_runs *into, const hl_runs *from);

#endif
