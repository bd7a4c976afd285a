#include "analyze/runs/series.h"

#include <math.h>

#include "base/number.h"
#include "stats/series.h"

hl_run_series hl_run_series_of(const hl_runs *runs, const hl_ids *ids, uint32_t metric,
                               hl_arena *arena)
{
    hl_run_series series = {.values = HL_ARENA_NEW(arena, double, ids->len),
                            HL_ARENA_NEW(arena, const hl_measurement *, ids->len),
                            runs,
                            metric};
    for (size_t i = 0; i < ids->len; i++) {
        const hl_measurement *one = &runs->measurements.at[ids->at[i]];
        double value = hl_measurement_value(runs, one, metric);
        if (!isfinite(value))
            continue;
        series.measurements[series.count] = one;
        series.values[series.count++] = value;
    }
    return series;
}

bool hl_is_warm_up(const hl_runs *runs, const hl_measurement *one, uint64_t warm_up_phases)
{
    uint64_t number;
    return hl_parse_u64(hl_measurement_label(runs, one, HL_S(HL_PHASE_LABEL)), &number) &&
           number < warm_up_phases;
}

static bool choose_metric(const hl_runs *runs, const char *wanted, uint32_t *metric, hl_error *err)
{
    *metric = wanted ? hl_runs_find_metric(runs, hl_str_of(wanted)) : 0;
    if (*metric < runs->metrics.len)
        return true;
    HL_AUTO(hl_buf) names = {0};
    for (size_t i = 0; i < runs->metrics.len; i++)
        hl_buf_printf(&names, "%s%s", i ? ", " : "",
                      hl_runs_text(runs, runs->metrics.at[i].name).ptr);
    hl_error_set(err, HL_ERR_INPUT, "the results have no metric '%s'; they have: %s",
                 wanted ? wanted : HL_TIME_METRIC, hl_buf_cstr(&names));
    return false;
}

static hl_str name_of(hl_run_table *table, uint32_t benchmark_id, uint32_t variant_id)
{
    hl_str benchmark = hl_runs_text(table->runs, benchmark_id);
    hl_str variant = hl_runs_text(table->runs, variant_id);
    if (variant.len && benchmark.len)
        return hl_str_printf(&table->arena, "%s [%s]", benchmark.ptr, variant.ptr);
    return variant.len ? variant : benchmark;
}

/* `machine` is added to the scope, and can be empty. */
static hl_run_series new_series(hl_run_table *table, const hl_measurement *first, hl_str machine)
{
    hl_str scope = hl_runs_text(table->runs, first->scope);
    if (machine.len)
        scope =
            hl_str_printf(&table->arena, "%s%s%s", scope.ptr, scope.len ? " " : "", machine.ptr);
    return (hl_run_series){hl_runs_text(table->runs, first->benchmark),
                           hl_runs_text(table->runs, first->variant), scope,
                           name_of(table, first->benchmark, first->variant)};
}

static hl_str machine_of(const hl_runs *runs, const hl_measurement *one)
{
    return hl_measurement_label(runs, one, HL_S(HL_MACHINE_LABEL));
}

/* Whether merged files have one benchmark from two kinds of machine, which are no repeats. */
static bool mixes_machines(const hl_runs *runs)
{
    HL_AUTO(hl_map) firsts = {0};
    bool mixes = false;
    for (size_t i = 0; i < runs->measurements.len && !mixes; i++) {
        const hl_measurement *one = &runs->measurements.at[i];
        hl_str machine = machine_of(runs, one);
        if (machine.len == 0)
            continue;
        uint32_t first = hl_map_intern(&firsts, one->benchmark, one->scope, i);
        mixes = !hl_str_eq(machine, machine_of(runs, &runs->measurements.at[first]));
    }
    return mixes;
}

static void count_failures(hl_run_table *table, const hl_view_options *options)
{
    HL_AUTO(hl_map) ids = {0};
    HL_EACH (const hl_run_failure, one, table->runs->failures) {
        hl_str name = name_of(table, one->run.benchmark, one->run.variant);
        if (name.len && !hl_view_keeps_name(options, name))
            continue;
        uint32_t id = HL_INTERN(&ids, one->run.benchmark, one->run.variant, table->failed,
                                (hl_failed_runs){name});
        table->failed.at[id].count++;
        table->failed.at[id].timed |= one->timed;
    }
}

/* Makes and counts the series, and returns that of each measurement, or HL_NONE. */
static uint32_t *assign(hl_run_table *table, uint32_t metric)
{
    const hl_runs *runs = table->runs;
    uint32_t *owners = hl_alloc_ids(runs->measurements.len);
    HL_AUTO(hl_map) ids = {0};
    HL_AUTO(hl_map) namesakes = {0};
    HL_AUTO(hl_strings) machines = {0};
    bool by_machine = mixes_machines(runs);
    for (size_t i = 0; i < runs->measurements.len; i++) {
        const hl_measurement *one = &runs->measurements.at[i];
        if (!isfinite(hl_measurement_value(runs, one, metric)) ||
            hl_is_warm_up(runs, one, HL_WARM_UP_PHASES))
            continue;
        uint64_t name = hl_pair(one->benchmark, one->variant);
        hl_str machine = by_machine ? machine_of(runs, one) : HL_S("");
        uint64_t place = hl_pair(one->scope, hl_strings_intern(&machines, machine));
        uint32_t id = owners[i] = hl_map_intern(&ids, name, place, table->all.len);
        if (id >= table->all.len) {
            HL_PUSH(table->all, new_series(table, one, machine));
            uint32_t first = hl_map_intern(&namesakes, name, 0, id);
            table->all.at[first].name_recurs = table->all.at[id].name_recurs = first != id;
        }
        table->all.at[id].count++;
    }
    return owners;
}

static void fill(hl_run_table *table, uint32_t metric, const uint32_t *owners)
{
    HL_EACH (hl_run_series, series, table->all) {
        series->values = HL_ARENA_NEW(&table->arena, double, series->count);
        series->measurements = HL_ARENA_NEW(&table->arena, const hl_measurement *, series->count);
        series->count = 0;
        series->runs = table->runs;
        series->metric = metric;
    }
    for (size_t i = 0; i < table->runs->measurements.len; i++) {
        if (owners[i] >= table->all.len)
            continue;
        hl_run_series *series = &table->all.at[owners[i]];
        const hl_measurement *one = &table->runs->measurements.at[i];
        series->measurements[series->count] = one;
        series->values[series->count++] = hl_measurement_value(table->runs, one, metric);
    }
}

bool hl_run_table_build(const hl_runs *runs, const hl_view_options *options, hl_run_table *out,
                        hl_error *err)
{
    *out = (hl_run_table){runs};
    if (options->hide || options->thread)
        return hl_fail(err, HL_ERR_USAGE,
                       "benchmark results have no frames or threads; choose among them with "
                       "--focus and --ignore");
    uint32_t metric;
    if (!choose_metric(runs, options->metric, &metric, err))
        return false;
    out->metric = hl_runs_text(runs, runs->metrics.at[metric].name);
    out->unit = hl_runs_text(runs, runs->metrics.at[metric].unit);
    out->more_is_better = runs->metrics.at[metric].more_is_better;
    uint32_t *owners = assign(out, metric);
    fill(out, metric, owners);
    free(owners);
    size_t kept = 0;
    for (size_t i = 0; i < out->all.len; i++) {
        hl_str name = out->all.at[i].name;
        if (hl_view_keeps_name(options, name))
            out->all.at[kept++] = out->all.at[i];
    }
    out->all.len = kept;
    count_failures(out, options);
    return hl_regex_check(options->focus, err) && hl_regex_check(options->ignore, err) &&
           (kept || hl_fail(err, HL_ERR_INPUT, "no benchmark is left that has the metric '%s'",
                            out->metric.ptr));
}

void hl_run_table_free(hl_run_table *table)
{
    free(table->all.at);
    free(table->failed.at);
    hl_arena_free(&table->arena);
    *table = (hl_run_table){0};
}

hl_series_spread hl_series_spread_of(const hl_run_series *series)
{
    size_t count = series->count;
    if (count == 0)
        return (hl_series_spread){0, NAN, NAN, NAN, NAN, NAN, NAN};
    HL_AUTOFREE double *sorted =
        memcpy(HL_NEW(double, count), series->values, count * sizeof *sorted);
    hl_series_spread spread = {.median = hl_median(sorted, count)};
    for (size_t i = 0; i < count; i++) {
        spread.observations += HL_MAX(series->measurements[i]->stands_for, 1);
        spread.mean += sorted[i] / (double)count;
    }
    double squares =
        HL_SUM(double, i, count, (sorted[i] - spread.mean) * (sorted[i] - spread.mean));
    spread.min = sorted[0];
    spread.max = sorted[count - 1];
    spread.deviation = count > 1 ? sqrt(squares / (double)(count - 1)) : NAN;
    spread.variation = spread.deviation / spread.mean;
    if (spread.observations > count) {
        spread.min = spread.max = spread.mean = spread.deviation = NAN;
        spread.variation = count == 1 ? series->measurements[0]->variation : NAN;
    }
    return spread;
}
