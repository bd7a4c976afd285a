/* runs.h: the runs model: measurements of benchmarks, each under one variant.
 *
 * A measurement is one observation, such as one launch or one A/B phase. Those of one benchmark
 * and variant are repeats, and variants are what gets compared. Text fields are ids in `strings`,
 * where 0 means "not stated". */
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
/* Those with the same fork come from one process, so they are not independent. */
#define HL_FORK_LABEL "fork"
/* The kind of machine, where the results say: its system, architecture and processor. */
#define HL_MACHINE_LABEL "machine"

typedef struct {
    uint32_t name, unit;
    bool more_is_better;
    bool is_exact; /* Its file says that a rerun gives the same value. */
} hl_run_metric;

/* What else is known of a measurement, such as its commit, host or phase. */
typedef struct {
    uint32_t key, text;
} hl_run_label;

typedef struct {
    uint32_t metric;
    double value;
} hl_run_value;

typedef struct {
    uint32_t benchmark, variant;
    uint32_t first_label, label_count;
    uint32_t first_value, value_count; /* It need not have a value for every metric. */
    uint32_t scope; /* Tells benchmarks of one name apart: Go's package, JMH's mode. */
    /* Where a file has only a summary, the value is the middle of this many observations, whose
     * standard deviation is `variation` times their mean. Otherwise both are 0. */
    uint32_t stands_for;
    double variation;
} hl_measurement;

/* One run that its tool reports as failed. It holds none of the run's own output, which may be
 * private. */
typedef struct {
    uint32_t benchmark, variant; /* Both 0 if the tool does not say which benchmark it was. */
    bool timed; /* The tool timed it all the same, so it is among the measurements too. */
} hl_run_failure;

/* All zero is empty. */
typedef struct {
    hl_strings strings;
    HL_VEC(hl_run_metric) metrics;
    HL_VEC(hl_measurement) measurements; /* In the order of the input. */
    HL_VEC(hl_run_label) labels;
    HL_VEC(hl_run_value) values;
    HL_VEC(hl_run_failure) failures;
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

/* Starts a measurement, to which the next four then add. */
void hl_runs_add(hl_runs *runs, hl_str benchmark, hl_str variant);
void hl_runs_add_label(hl_runs *runs, hl_str key, hl_str text);
void hl_runs_add_value(hl_runs *runs, uint32_t metric, double value);
void hl_runs_set_scope(hl_runs *runs, hl_str scope);
/* Either may be NaN. Does nothing for fewer than two observations. */
void hl_runs_set_summary(hl_runs *runs, double observations, double variation);

void hl_runs_add_failure(hl_runs *runs, hl_str benchmark, hl_str variant, bool timed);

/* The seconds in one "ns", "us", "ms", "s", "min", "hr" or "day"; NaN for any other unit. */
double hl_seconds_in(hl_str unit);

/* Empty if it has none. */
hl_str hl_measurement_label(const hl_runs *runs, const hl_measurement *measurement, hl_str key);
/* NaN if it has none. */
double hl_measurement_value(const hl_runs *runs, const hl_measurement *measurement,
                            uint32_t metric);

/* Appends copies of the measurements and failures of `from`. */
void hl_runs_merge(hl_runs *into, const hl_runs *from);

#endif
