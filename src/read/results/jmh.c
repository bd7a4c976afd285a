/* JMH's -rf json. */
#include <math.h>

#include "read/results/results.h"

static bool detect(hl_str head)
{
    return hl_json_member(hl_json_first(head), "primaryMetric").len;
}

typedef struct {
    double seconds; /* In its unit of time. */
    bool is_rate;
} score_unit;

/* False unless it is a time for each operation, or operations in a time. */
static bool parse_unit(hl_str name, score_unit *unit)
{
    unit->is_rate = hl_str_take(&name, HL_S("ops/"));
    unit->seconds =
        unit->is_rate || hl_str_take_end(&name, HL_S("/op")) ? hl_seconds_in(name) : NAN;
    return !isnan(unit->seconds);
}

static double seconds_of(score_unit unit, hl_str score)
{
    double value = hl_json_as_real(score);
    return unit.is_rate ? unit.seconds / value : unit.seconds * value;
}

/* Mode `sample` has [value, count] pairs for an iteration. Their median stands for it. */
static hl_str histogram_median(hl_str histogram)
{
    double all = 0;
    double below = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (hl_json_walk bin = hl_json_walk_of(histogram); hl_json_walk_next(&bin);) {
            hl_str pair[2];
            if (hl_json_items(bin.value, 2, pair) < 2)
                return HL_S("");
            *(pass ? &below : &all) += hl_json_as_real(pair[1]);
            if (pass && 2 * below >= all)
                return pair[0];
        }
    }
    return HL_S("");
}

/* What a profiler or a benchmark's own counters add, such as gc.alloc.rate.norm. */
typedef struct {
    uint32_t metric;
    double scale; /* Brings a time or a rate to seconds, since each benchmark has its own unit. */
    hl_str score, data;
    /* It has a value for each of the benchmark's iterations, and these two follow them. */
    bool is_in_step;
    hl_json_walk fork, iteration;
} secondary;

typedef HL_VEC(secondary) secondaries;

static bool have_one_shape(hl_str a, hl_str b)
{
    hl_json_walk forks[] = {hl_json_walk_of(a), hl_json_walk_of(b)};
    while (hl_json_walk_next(&forks[0])) {
        if (!hl_json_walk_next(&forks[1]))
            return false;
        hl_json_walk at[] = {hl_json_walk_of(forks[0].value), hl_json_walk_of(forks[1].value)};
        for (bool more = true; more;) {
            more = hl_json_walk_next(&at[0]);
            if (more != hl_json_walk_next(&at[1]))
                return false;
        }
    }
    return hl_json_first(a).len && !hl_json_walk_next(&forks[1]);
}

static secondaries list_secondaries(hl_results *results, hl_str entry, hl_str primary_data)
{
    secondaries all = {0};
    HL_AUTO(hl_buf) key = {0};
    hl_json_walk at = hl_json_walk_of(hl_json_member(entry, "secondaryMetrics"));
    while (hl_json_walk_next(&at)) {
        secondary one = {.scale = 1,
                         .score = hl_json_member(at.value, "score"),
                         .data = hl_json_member(at.value, "rawData")};
        if (isnan(hl_json_as_real(one.score))) /* A profiler's text, such as a listing. */
            continue;
        hl_str name = hl_json_decode(at.key, &key);
        hl_str_take(&name, HL_S("·")); /* Older versions mark a profiler's results with it. */
        hl_str unit = hl_json_as_text(hl_json_member(at.value, "scoreUnit"), &results->scratch);
        score_unit parsed;
        bool has_time = parse_unit(unit, &parsed);
        if (has_time) {
            unit = parsed.is_rate ? HL_S("ops/s") : HL_S("s");
            one.scale = parsed.is_rate ? 1 / parsed.seconds : parsed.seconds;
        }
        one.metric = hl_runs_metric(results->runs, name, unit, has_time && parsed.is_rate);
        one.is_in_step = have_one_shape(primary_data, one.data);
        one.fork = hl_json_walk_of(one.data);
        HL_PUSH(all, one);
    }
    return all;
}

static void add_secondary(hl_results *results, const secondary *one, hl_str score)
{
    double value = one->scale * hl_json_as_real(score);
    if (isfinite(value))
        hl_runs_add_value(results->runs, one->metric, value);
}

/* One that only some iterations have, or only the whole run, makes measurements of its own. */
static void add_apart(hl_results *results, secondary *one)
{
    size_t before = results->runs->measurements.len;
    for (uint64_t number = 1; hl_json_walk_next(&one->fork); number++) {
        for (hl_json_walk at = hl_json_walk_of(one->fork.value); hl_json_walk_next(&at);) {
            hl_results_add_untimed(results);
            hl_results_set_fork(results, number);
            add_secondary(results, one, at.value);
        }
    }
    if (results->runs->measurements.len == before) {
        hl_results_add_untimed(results);
        add_secondary(results, one, one->score);
    }
}

static void add_iteration(hl_results *results, uint64_t fork, hl_str raw, double seconds,
                          secondaries others)
{
    bool added = hl_results_add(results, seconds);
    if (added)
        hl_results_set_fork(results, fork);
    else
        hl_results_skip(results, raw);
    for (size_t i = 0; i < others.len; i++)
        if (hl_json_walk_next(&others.at[i].iteration) && added)
            add_secondary(results, &others.at[i], others.at[i].iteration.value);
}

static bool add_forks(hl_results *results, hl_str forks, bool of_histograms, score_unit unit,
                      secondaries others)
{
    uint64_t number = 0;
    for (hl_json_walk fork = hl_json_walk_of(forks); hl_json_walk_next(&fork);) {
        number++;
        for (size_t i = 0; i < others.len; i++)
            if (others.at[i].is_in_step && hl_json_walk_next(&others.at[i].fork))
                others.at[i].iteration = hl_json_walk_of(others.at[i].fork.value);
        for (hl_json_walk at = hl_json_walk_of(fork.value); hl_json_walk_next(&at);) {
            hl_str score = of_histograms ? histogram_median(at.value) : at.value;
            add_iteration(results, number, at.value, seconds_of(unit, score), others);
        }
    }
    return number;
}

static bool take_entry(hl_results *results, hl_str entry)
{
    if (!hl_results_name(results, hl_json_member(entry, "benchmark")))
        return false;
    hl_buf_add(&results->scope, hl_json_as_text(hl_json_member(entry, "mode"), &results->scratch));
    for (hl_json_walk at = hl_json_walk_of(hl_json_member(entry, "params"));
         hl_json_walk_next(&at);) {
        hl_buf_add_byte(&results->name, '/');
        hl_buf_add(&results->name, hl_json_decode(at.key, &results->scratch));
        hl_buf_add_byte(&results->name, '=');
        hl_buf_add(&results->name, hl_json_as_text(at.value, &results->scratch));
    }
    if (hl_json_real_member(entry, "threads") > 1)
        hl_results_add_scope(results, HL_S("threads"), hl_json_member(entry, "threads"));
    hl_results_keep_apart(results);
    hl_str metric = hl_json_member(entry, "primaryMetric");
    score_unit unit;
    if (!parse_unit(hl_json_as_text(hl_json_member(metric, "scoreUnit"), &results->scratch), &unit))
        return false;
    hl_str histograms = hl_json_member(metric, "rawDataHistogram");
    hl_str forks = histograms.len ? histograms : hl_json_member(metric, "rawData");
    HL_AUTOFREE secondaries others = list_secondaries(results, entry, forks);
    bool ok = add_forks(results, forks, histograms.len, unit, others) ||
              hl_results_add(results, seconds_of(unit, hl_json_member(metric, "score")));
    for (size_t i = 0; ok && i < others.len; i++)
        if (!others.at[i].is_in_step)
            add_apart(results, &others.at[i]);
    return ok;
}

static void parse(hl_results *results)
{
    hl_results_each(results, results->text, take_entry);
}

const hl_format hl_format_jmh = {"jmh", detect, .parse_results = parse, .ignores_lines = true};
