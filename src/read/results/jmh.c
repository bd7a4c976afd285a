/* JMH's -rf json. */
#include <math.h>

#include "base/number.h"
#include "read/results/results.h"

static bool detect(hl_str head, const char *path)
{
    (void)path;
    return hl_json_member(hl_json_first(head), "primaryMetric").len;
}

typedef struct {
    double seconds; /* In its unit of time. */
    bool is_rate;
} score_unit;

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
            hl_json_walk pair = hl_json_walk_of(bin.value);
            bool whole = hl_json_walk_next(&pair);
            if (!whole || !hl_json_walk_next(&pair))
                return HL_S("");
            *(pass ? &below : &all) += hl_json_as_real(pair.value);
            if (pass && 2 * below >= all)
                return hl_json_first(bin.value);
        }
    }
    return HL_S("");
}

static bool add_forks(hl_results *results, hl_str forks, bool of_histograms, score_unit unit)
{
    uint64_t number = 0;
    for (hl_json_walk fork = hl_json_walk_of(forks); hl_json_walk_next(&fork);) {
        results->scratch.len = 0;
        hl_format_u64(&results->scratch, ++number);
        for (hl_json_walk at = hl_json_walk_of(fork.value); hl_json_walk_next(&at);) {
            hl_str score = of_histograms ? histogram_median(at.value) : at.value;
            if (hl_results_add(results, seconds_of(unit, score)))
                hl_runs_add_label(results->runs, HL_S(HL_FORK_LABEL),
                                  hl_buf_str(&results->scratch));
            else
                hl_results_skip(results, at.value);
        }
    }
    return number;
}

static bool take_entry(hl_results *results, hl_str entry)
{
    if (!hl_results_name(results, hl_json_member(entry, "benchmark"),
                         hl_json_member(entry, "mode")))
        return false;
    for (hl_json_walk at = hl_json_walk_of(hl_json_member(entry, "params"));
         hl_json_walk_next(&at);) {
        hl_buf_add_byte(&results->name, '/');
        hl_buf_add(&results->name, hl_json_decode(at.key, &results->scratch));
        hl_buf_add_byte(&results->name, '=');
        hl_buf_add(&results->name, hl_json_as_text(at.value, &results->scratch));
    }
    hl_results_keep_apart(results);
    hl_str metric = hl_json_member(entry, "primaryMetric");
    hl_str name = hl_json_as_text(hl_json_member(metric, "scoreUnit"), &results->scratch);
    score_unit unit = {.is_rate = hl_str_take(&name, HL_S("ops/"))};
    if (!unit.is_rate && !hl_str_take_end(&name, HL_S("/op")))
        return false;
    unit.seconds = hl_seconds_in(name);
    return !isnan(unit.seconds) &&
           (add_forks(results, hl_json_member(metric, "rawData"), false, unit) ||
            add_forks(results, hl_json_member(metric, "rawDataHistogram"), true, unit) ||
            hl_results_add(results, seconds_of(unit, hl_json_member(metric, "score"))));
}

static void parse(hl_results *results)
{
    hl_results_each(results, results->text, take_entry);
}

static bool read_jmh(hl_source *source, hl_str head, const hl_read_request *request,
                     hl_capture *out, hl_error *err)
{
    (void)head;
    return hl_results_read(source, request, parse, out, err);
}

const hl_format hl_format_jmh = {"jmh", detect, read_jmh, true};
