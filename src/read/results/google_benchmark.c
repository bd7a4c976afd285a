/* Google Benchmark's --benchmark_format=json. */
#include <math.h>

#include "base/number.h"
#include "base/sort.h"
#include "read/results/results.h"

enum { NEWEST_SCHEMA = 1 };

typedef enum { SAMPLE, MEDIAN, MEAN, STDDEV, CV, OTHER, ROW_KINDS } row_kind;

static const char *const aggregate_names[] = {
    [MEDIAN] = "median", [MEAN] = "mean", [STDDEV] = "stddev", [CV] = "cv"};

static bool detect(hl_str head)
{
    hl_str benchmarks = hl_json_member(head, "benchmarks");
    hl_str first = hl_json_first(benchmarks);
    return hl_json_member(first, "real_time").len || hl_json_member(first, "run_type").len ||
           (benchmarks.len && hl_json_member(hl_json_member(head, "context"), "num_cpus").len);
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
    hl_results_name(results, hl_json_member(row, "name"));
    row_kind kind = hl_json_is(type, "iteration") ? SAMPLE : take_suffix(&results->name);
    if (kind == OTHER && !hl_json_is(type, "aggregate"))
        kind = SAMPLE;
    for (row_kind named = MEDIAN; named < OTHER; named++)
        if (hl_json_is(hl_json_member(row, "aggregate_name"), aggregate_names[named]))
            kind = named;
    if (run_name.len)
        hl_results_name(results, run_name);
    bool is_complexity = hl_json_member(row, "big_o").len || hl_json_member(row, "rms").len;
    return is_complexity || hl_json_is(hl_json_member(row, "aggregate_unit"), "percentage") ? OTHER
                                                                                            : kind;
}

static double seconds_of(hl_results *results, hl_str row, const char *key)
{
    hl_str unit = hl_json_as_text(hl_json_member(row, "time_unit"), &results->scratch);
    return hl_json_real_member(row, key) * hl_seconds_in(unit.len ? unit : HL_S("ns"));
}

static bool has_no_result(hl_str row)
{
    return hl_json_is_true(row, "error_occurred") || hl_json_is_true(row, "skipped");
}

/* Every other number in a row is a counter: the user's, a hardware one or the memory manager's. */
static bool is_counter(hl_json_text key, hl_str value)
{
    const char *others = "family_index per_family_instance_index repetitions repetition_index "
                         "threads iterations real_time cpu_time";
    return !isnan(hl_json_as_real(value)) && !hl_str_is_in(key.raw, others);
}

static void add_counter(hl_results *results, hl_json_text key, hl_str value)
{
    hl_results_add_figure(results, hl_json_decode(key, &results->scratch), HL_S(""),
                          hl_json_as_real(value));
}

static bool add_times(hl_results *results, hl_str row)
{
    if (!hl_results_add(results, seconds_of(results, row, "real_time")))
        return false;
    hl_results_add_figure(results, HL_S("cpu"), HL_S("s"), seconds_of(results, row, "cpu_time"));
    return true;
}

static bool add_row(hl_results *results, hl_str row)
{
    if (!add_times(results, row))
        return false;
    for (hl_json_walk at = hl_json_walk_of(row); hl_json_walk_next(&at);)
        if (is_counter(at.key, at.value))
            add_counter(results, at.key, at.value);
    return true;
}

typedef struct {
    hl_str rows[ROW_KINDS]; /* The last of each kind. */
    uint32_t name, earlier_namesakes;
    uint64_t place; /* In the order of registration. */
} benchmark_rows;

/* A measurement has one variation, so each counter's summary is a measurement of its own. */
static void add_summary(hl_results *results, const benchmark_rows *known, hl_str row)
{
    if (!add_times(results, row)) {
        hl_results_skip(results, row);
        return;
    }
    double repetitions = hl_json_real_member(row, "repetitions");
    hl_runs_set_summary(results->runs, repetitions,
                        seconds_of(results, known->rows[STDDEV], "real_time") /
                            seconds_of(results, row, "real_time"));
    for (hl_json_walk at = hl_json_walk_of(row); hl_json_walk_next(&at);) {
        if (!is_counter(at.key, at.value))
            continue;
        hl_results_add_untimed(results);
        add_counter(results, at.key, at.value);
        hl_buf_set(&results->scratch, at.key.raw);
        hl_str deviation = hl_json_member(known->rows[STDDEV], hl_buf_cstr(&results->scratch));
        hl_runs_set_summary(results->runs, repetitions,
                            fabs(hl_json_as_real(deviation) / hl_json_as_real(at.value)));
    }
}

typedef struct {
    hl_strings names;
    hl_map ids;
    HL_VEC(benchmark_rows) all;
} benchmark_list;

static uint32_t index_of(hl_str row, const char *key)
{
    double index = hl_json_real_member(row, key);
    return index >= 0 && index <= UINT32_MAX ? (uint32_t)index : 0;
}

/* Two benchmarks can be registered under one name, and then only their indexes differ. */
static benchmark_rows *find_benchmark(benchmark_list *list, hl_results *results, hl_str row)
{
    uint32_t name = hl_strings_intern(&list->names, hl_buf_str(&results->name));
    uint64_t place =
        hl_pair(index_of(row, "family_index"), index_of(row, "per_family_instance_index"));
    uint32_t id = HL_INTERN(&list->ids, name, place, list->all,
                            (benchmark_rows){.name = name, .place = place});
    return &list->all.at[id];
}

static int by_name_and_place(const void *context, uint32_t a, uint32_t b)
{
    const benchmark_rows *all = context;
    int order = HL_COMPARE(all[a].name, all[b].name);
    return order ? order : HL_COMPARE(all[a].place, all[b].place);
}

/* In the order of registration, since random interleaving changes that of the rows from run to
 * run. */
static void number_namesakes(benchmark_list *list)
{
    benchmark_rows *all = list->all.at;
    HL_AUTOFREE uint32_t *order = hl_sorted_ids(list->all.len, by_name_and_place, all);
    for (size_t i = 1; i < list->all.len; i++)
        if (all[order[i]].name == all[order[i - 1]].name)
            all[order[i]].earlier_namesakes = all[order[i - 1]].earlier_namesakes + 1;
}

static bool is_row(hl_results *results, hl_str row)
{
    (void)results;
    return hl_json_member(row, "name").len || hl_json_member(row, "run_name").len;
}

/* Finds the namesakes, and the benchmarks that have only aggregates. */
static benchmark_list list_benchmarks(hl_results *results, hl_str rows)
{
    benchmark_list list = {0};
    for (hl_json_walk at = hl_json_walk_of(rows); hl_json_walk_next(&at) && !at.cut;) {
        if (!is_row(results, at.value) || has_no_result(at.value))
            continue;
        row_kind kind = identify(results, at.value);
        find_benchmark(&list, results, at.value)->rows[kind] = at.value;
    }
    number_namesakes(&list);
    return list;
}

static void take_row(hl_results *results, benchmark_list *list, hl_str row)
{
    row_kind kind = identify(results, row);
    const benchmark_rows *known = find_benchmark(list, results, row);
    if (known->earlier_namesakes)
        hl_buf_printf(&results->scope, "#%u", known->earlier_namesakes + 1);
    if (kind == SAMPLE && !add_row(results, row))
        hl_results_skip(results, row);
    else if (!known->rows[SAMPLE].len && kind == (known->rows[MEDIAN].len ? MEDIAN : MEAN))
        add_summary(results, known, row);
}

static void parse(hl_results *results)
{
    hl_str rows = hl_json_member(results->text, "benchmarks");
    hl_results_each(results, rows, is_row);
    hl_str context = hl_json_member(results->text, "context");
    hl_results_check_version(results, hl_json_member(context, "json_schema_version"),
                             NEWEST_SCHEMA);
    benchmark_list list = list_benchmarks(results, rows);
    size_t without_result = 0;
    for (hl_json_walk at = hl_json_walk_of(rows); hl_json_walk_next(&at) && !at.cut;) {
        if (hl_json_is_true(at.value, "error_occurred")) {
            identify(results, at.value);
            hl_results_add_failure(results, false);
        }
        if (has_no_result(at.value))
            without_result++;
        else if (is_row(results, at.value))
            take_row(results, &list, at.value);
    }
    if (without_result)
        hl_notify(results->observer, HL_NOTICE_CHOICE,
                  "%s: left out rows that failed or were skipped: %zu", results->file,
                  without_result);
    hl_strings_free(&list.names);
    hl_map_free(&list.ids);
    free(list.all.at);
}

const hl_format hl_format_google_benchmark = {"google-benchmark", detect, .parse_results = parse,
                                              .ignores_lines = true};
