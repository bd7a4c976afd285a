/* Google Benchmark's --benchmark_format=json. */
#include "base/number.h"
#include "read/results/results.h"

typedef enum { SAMPLE, MEDIAN, MEAN, STDDEV, CV, OTHER, ROW_KINDS } row_kind;

static const char *const aggregate_names[] = {
    [MEDIAN] = "median", [MEAN] = "mean", [STDDEV] = "stddev", [CV] = "cv"};

static bool detect(hl_str head, const char *path)
{
    (void)path;
    hl_str benchmarks = hl_json_member(head, "benchmarks");
    hl_str first = hl_json_first(benchmarks);
    return hl_json_member(first, "real_time").len || hl_json_member(first, "run_type").len ||
           (benchmarks.len && hl_json_member(head, "context").len);
}

/* Takes an aggregate's suffix off the name, which is all that old files have. */
static row_kind take_suffix(hl_buf *name)
{
    for (row_kind kind = MEDIAN; kind < OTHER; kind++) {
        hl_str stem = hl_buf_str(name);
        if (hl_str_take_end(&stem, hl_str_of(aggregate_names[kind])) &&
            hl_str_take_end(&stem, HL_S("_"))) {
            name->len = stem.len;
            return kind;
        }
    }
    return OTHER;
}

/* Also sets the results' name to the row's benchmark. */
static row_kind identify(hl_results *results, hl_str row)
{
    hl_str type = hl_json_member(row, "run_type");
    hl_str run_name = hl_json_member(row, "run_name");
    hl_results_name(results, hl_json_member(row, "name"), HL_S(""));
    row_kind kind = hl_json_is(type, "iteration") ? SAMPLE : take_suffix(&results->name);
    if (kind == OTHER && !hl_json_is(type, "aggregate"))
        kind = SAMPLE;
    for (row_kind named = MEDIAN; named < OTHER; named++)
        if (hl_json_is(hl_json_member(row, "aggregate_name"), aggregate_names[named]))
            kind = named;
    if (run_name.len)
        hl_results_name(results, run_name, HL_S(""));
    bool is_complexity = hl_json_member(row, "big_o").len || hl_json_member(row, "rms").len;
    return is_complexity || hl_json_is(hl_json_member(row, "aggregate_unit"), "percentage") ? OTHER
                                                                                            : kind;
}

static double seconds_of(hl_results *results, hl_str row, const char *key)
{
    hl_str unit = hl_json_as_text(hl_json_member(row, "time_unit"), &results->scratch);
    return hl_json_as_real(hl_json_member(row, key)) * hl_seconds_in(unit.len ? unit : HL_S("ns"));
}

static bool is_set(hl_str row, const char *key)
{
    return hl_str_eq(hl_json_member(row, key), HL_S("true"));
}

static bool has_no_result(hl_str row)
{
    return is_set(row, "error_occurred") || is_set(row, "skipped");
}

static bool add_row(hl_results *results, hl_str row)
{
    if (!hl_results_add(results, seconds_of(results, row, "real_time")))
        return false;
    hl_results_add_figure(results, HL_S("cpu"), HL_S("s"), seconds_of(results, row, "cpu_time"));
    return true;
}

/* The last row of each kind that a benchmark has. */
typedef struct {
    hl_str rows[ROW_KINDS];
} benchmark_rows;

static void add_summary(hl_results *results, const benchmark_rows *known, hl_str row)
{
    if (!add_row(results, row)) {
        hl_results_skip(results, row);
        return;
    }
    hl_runs_set_summary(results->runs, hl_json_as_real(hl_json_member(row, "repetitions")),
                        seconds_of(results, known->rows[STDDEV], "real_time") /
                            seconds_of(results, row, "real_time"));
}

static bool is_row(hl_results *results, hl_str row)
{
    (void)results;
    return hl_json_member(row, "name").len || hl_json_member(row, "run_name").len;
}

/* The first pass finds the benchmarks that have only aggregates, so that the second keeps the
 * file's order. */
static void parse(hl_results *results)
{
    hl_str rows = hl_json_member(results->text, "benchmarks");
    hl_results_each(results, rows, is_row);
    hl_strings names = {0};
    HL_VEC(benchmark_rows) all = {0};
    size_t without_result = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (hl_json_walk at = hl_json_walk_of(rows); hl_json_walk_next(&at) && !at.cut;) {
            without_result += pass && has_no_result(at.value);
            if (pass && is_set(at.value, "error_occurred")) {
                identify(results, at.value);
                hl_results_add_failure(results, false);
            }
            if (!is_row(results, at.value) || has_no_result(at.value))
                continue;
            row_kind kind = identify(results, at.value);
            uint32_t id = hl_strings_intern(&names, hl_buf_str(&results->name));
            while (all.len <= id)
                HL_PUSH(all, (benchmark_rows){0});
            benchmark_rows *known = &all.at[id];
            if (pass == 0)
                known->rows[kind] = at.value;
            else if (kind == SAMPLE && !add_row(results, at.value))
                hl_results_skip(results, at.value);
            else if (!known->rows[SAMPLE].len && kind == (known->rows[MEDIAN].len ? MEDIAN : MEAN))
                add_summary(results, known, at.value);
        }
    }
    if (without_result)
        hl_notify(results->observer, HL_NOTICE_CHOICE,
                  "%s: left out rows that failed or were skipped: %zu", results->file,
                  without_result);
    hl_strings_free(&names);
    free(all.at);
}

static bool read_google(hl_source *source, hl_str head, const hl_read_request *request,
                        hl_capture *out, hl_error *err)
{
    (void)head;
    return hl_results_read(source, request, parse, out, err);
}

const hl_format hl_format_google_benchmark = {"google-benchmark", detect, read_google, true};
