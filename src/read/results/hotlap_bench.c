/* The JSON of `hotlap bench`. Each command is a benchmark, or with --harness a variant of the
 * harness's benchmarks. Its rounds keep the pairing. */
#include <float.h>
#include <math.h>

#include "model/runs/gauges.h"
#include "read/results/results.h"

enum { NEWEST_VERSION = 1 };

static bool detect(hl_str head)
{
    /* `hotlap show --json` of such a file has the same `format`, and no `version`. */
    return hl_json_is(hl_json_member(head, "format"), "hotlap-bench") &&
           !hl_json_member(head, "kind").len;
}

typedef struct {
    HL_VEC(hl_str) labels; /* As JSON. */
    hl_str error_rate;
    bool is_simulated;
} reader;

/* Gives the value that was just added what the run says was subtracted from it. */
static void take_overhead(hl_runs *runs, hl_str run, hl_gauge gauge)
{
    double overhead = hl_json_real_member(run, hl_gauges[gauge].shell_key);
    if (overhead > 0 && overhead < FLT_MAX)
        HL_LAST(runs->values).overhead = (float)overhead;
}

/* That of the entry's command, as JSON. Empty if it has none. */
static hl_str label_of(const reader *in, hl_str entry)
{
    double index = hl_json_real_member(entry, "index");
    bool is_known = index >= 0 && index < (double)in->labels.len && index == floor(index);
    return is_known ? in->labels.at[(size_t)index] : HL_S("");
}

static void take_round(hl_results *results, hl_str entry)
{
    const reader *in = results->own;
    hl_str round = hl_json_member(entry, "round");
    if (!isnan(hl_json_as_real(round)))
        hl_runs_add_label(results->runs, HL_S(HL_ROUND_LABEL), round);
    if (!isnan(hl_json_as_real(in->error_rate)))
        hl_runs_add_label(results->runs, HL_S(HL_ERROR_RATE_LABEL), in->error_rate);
}

static bool take_run(hl_results *results, hl_str run)
{
    const reader *in = results->own;
    if (!hl_results_name(results, label_of(in, run)))
        return false;
    if (in->is_simulated) /* It has no times. */
        hl_results_add_untimed(results);
    else if (hl_results_add(results, hl_json_real_member(run, "wall_s")))
        take_overhead(results->runs, run, HL_WALL);
    else
        return false;
    take_round(results, run);
    for (hl_gauge gauge = HL_WALL + 1; gauge < HL_GAUGES; gauge++) {
        const hl_gauge_names *names = &hl_gauges[gauge];
        double value = hl_json_real_member(run, names->key);
        if (!isfinite(value))
            continue;
        hl_results_add_figure(results, hl_str_of(names->name), hl_str_of(names->unit), value);
        take_overhead(results->runs, run, gauge);
    }
    if (hl_json_real_member(run, "exit_code") > 0)
        hl_results_add_failure(results, true);
    return true;
}

/* Names a harness's benchmark. A lone command is no variant, so that two files can be compared. */
static bool take_names(hl_results *results, hl_str entry, hl_str *variant)
{
    const reader *in = results->own;
    hl_str label = label_of(in, entry);
    if (!label.len || !hl_results_name(results, hl_json_member(entry, "benchmark")))
        return false;
    *variant = in->labels.len > 1 ? hl_json_as_text(label, &results->scratch) : HL_S("");
    return true;
}

static void take_value(hl_results *results, hl_str value)
{
    HL_AUTO(hl_buf) name = {0};
    double number = hl_json_real_member(value, "value");
    if (!isnan(number)) {
        uint32_t id =
            hl_runs_metric(results->runs, hl_json_as_text(hl_json_member(value, "metric"), &name),
                           hl_json_as_text(hl_json_member(value, "unit"), &results->scratch),
                           hl_json_is_true(value, "more_is_better"));
        results->runs->metrics.at[id].is_exact = hl_json_is_true(value, "exact");
        hl_runs_add_value(results->runs, id, number);
    }
}

static bool take_figure(hl_results *results, hl_str figure)
{
    hl_str variant;
    if (!take_names(results, figure, &variant))
        return false;
    hl_runs_add(results->runs, hl_buf_str(&results->name), variant);
    hl_runs_set_scope(results->runs,
                      hl_json_as_text(hl_json_member(figure, "scope"), &results->scratch));
    take_round(results, figure);
    for (hl_json_walk at = hl_json_walk_of(hl_json_member(figure, "values"));
         hl_json_walk_next(&at);)
        take_value(results, at.value);
    return true;
}

static void take_failures(hl_results *results)
{
    hl_str variant;
    for (hl_json_walk at = hl_json_walk_of(hl_json_member(results->text, "failures"));
         hl_json_walk_next(&at);)
        if (take_names(results, at.value, &variant))
            hl_runs_add_failure(results->runs, hl_buf_str(&results->name), variant,
                                hl_json_is_true(at.value, "timed"));
}

static void parse(hl_results *results)
{
    reader in = {.error_rate = hl_json_member(results->text, "error_rate")};
    in.is_simulated = hl_json_is_true(results->text, "simulated");
    if (hl_json_is_true(results->text, "repeatable")) {
        const hl_gauge_names *names = &hl_gauges[HL_INSTRUCTIONS];
        uint32_t id =
            hl_runs_metric(results->runs, hl_str_of(names->name), hl_str_of(names->unit), false);
        results->runs->metrics.at[id].is_exact = true;
    }
    hl_json_walk at = hl_json_walk_of(hl_json_member(results->text, "commands"));
    while (hl_json_walk_next(&at))
        HL_PUSH(in.labels, hl_json_member(at.value, "label"));
    results->own = &in;
    hl_str figures = hl_json_member(results->text, "figures");
    if (figures.len)
        hl_results_each(results, figures, take_figure);
    else
        hl_results_each(results, hl_json_member(results->text, "runs"), take_run);
    if (results->runs->failures.len)
        hl_notify(results->observer, HL_NOTICE_DAMAGE,
                  "%s: %zu of its runs failed, and their times are counted", results->file,
                  results->runs->failures.len);
    take_failures(results);
    at = hl_json_walk_of(hl_json_member(results->text, "timed_out"));
    while (hl_json_walk_next(&at))
        if (hl_results_name(results, hl_json_member(at.value, "label")))
            hl_results_add_failure(results, false);
    free(in.labels.at);
}

static bool read_bench(hl_source *source, const hl_read_request *request, hl_capture *out,
                       hl_error *err)
{
    hl_str head = hl_source_peeked(source);
    double version = hl_json_real_member(head, "version");
    if (version > NEWEST_VERSION)
        return hl_fail(err, HL_ERR_INPUT,
                       "these results are of version %g, and this hotlap reads up to %d; update it",
                       version, NEWEST_VERSION);
    return hl_results_read(source, request, parse, out, err);
}

const hl_format hl_format_hotlap_bench = {"hotlap-bench", detect, read_bench,
                                          .ignores_lines = true};
