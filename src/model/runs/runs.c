#include "model/runs/runs.h"

#include <math.h>

void hl_runs_free(hl_runs *runs)
{
    if (!runs)
        return;
    hl_strings_free(&runs->strings);
    free(runs->metrics.at);
    free(runs->measurements.at);
    free(runs->labels.at);
    free(runs->values.at);
    free(runs->failures.at);
    free(runs);
}

uint32_t hl_runs_metric(hl_runs *runs, hl_str name, hl_str unit, bool more_is_better)
{
    hl_run_metric metric = {.name = hl_strings_intern(&runs->strings, name), .stored_per_unit = 1};
    metric.unit = hl_strings_intern(&runs->strings, unit);
    metric.more_is_better = more_is_better;
    for (uint32_t i = 0; i < runs->metrics.len; i++)
        if (runs->metrics.at[i].name == metric.name && runs->metrics.at[i].unit == metric.unit)
            return i;
    HL_PUSH(runs->metrics, metric);
    return (uint32_t)runs->metrics.len - 1;
}

uint32_t hl_runs_find_metric(const hl_runs *runs, hl_str name)
{
    return HL_FIND(i, runs->metrics.len,
                   hl_str_eq(hl_runs_text(runs, runs->metrics.at[i].name), name));
}

void hl_runs_add(hl_runs *runs, hl_str benchmark, hl_str variant)
{
    hl_measurement measurement = {.first_label = (uint32_t)runs->labels.len,
                                  .first_value = (uint32_t)runs->values.len};
    measurement.benchmark = hl_strings_intern(&runs->strings, benchmark);
    measurement.variant = hl_strings_intern(&runs->strings, variant);
    HL_PUSH(runs->measurements, measurement);
}

void hl_runs_add_label(hl_runs *runs, hl_str key, hl_str text)
{
    hl_run_label label = {.key = hl_strings_intern(&runs->strings, key)};
    label.text = hl_strings_intern(&runs->strings, text);
    hl_runs_add_label_ids(runs, label);
}

void hl_runs_add_label_ids(hl_runs *runs, hl_run_label label)
{
    HL_PUSH(runs->labels, label);
    HL_LAST(runs->measurements).label_count++;
}

void hl_runs_add_value(hl_runs *runs, uint32_t metric, double stored)
{
    HL_PUSH(runs->values, (hl_run_value){metric, .stored = stored});
    HL_LAST(runs->measurements).value_count++;
}

void hl_runs_set_scope(hl_runs *runs, hl_str scope)
{
    HL_LAST(runs->measurements).scope = hl_strings_intern(&runs->strings, scope);
}

void hl_runs_set_summary(hl_runs *runs, double observations, double variation)
{
    if (!(observations >= 2))
        return;
    HL_LAST(runs->measurements).stands_for = (uint32_t)fmin(observations, UINT32_MAX);
    HL_LAST(runs->measurements).variation = variation;
}

void hl_runs_add_failure(hl_runs *runs, hl_str benchmark, hl_str variant, bool timed)
{
    hl_run_failure failure = {.position = (uint32_t)runs->measurements.len, .timed = timed};
    failure.run.benchmark = hl_strings_intern(&runs->strings, benchmark);
    failure.run.variant = hl_strings_intern(&runs->strings, variant);
    HL_PUSH(runs->failures, failure);
}

double hl_seconds_in(hl_str unit)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3},  {"s", 1},
                 {"min", 60},  {"hr", 3600}, {"day", 86400}};
    for (size_t i = 0; i < HL_COUNT(units); i++)
        if (hl_str_eq(unit, hl_str_of(units[i].name)))
            return units[i].seconds;
    return NAN;
}

uint32_t hl_measurement_label_id(const hl_runs *runs, const hl_measurement *measurement, hl_str key)
{
    for (size_t i = 0; i < measurement->label_count; i++) {
        hl_run_label label = runs->labels.at[measurement->first_label + i];
        hl_str name = hl_runs_text(runs, label.key);
        /* Many keys have the same length, and the first byte spares most calls of memcmp. */
        if (key.len && name.ptr[0] == key.ptr[0] && hl_str_eq(name, key))
            return label.text;
    }
    return 0;
}

double hl_measurement_value(const hl_runs *runs, const hl_measurement *measurement, uint32_t metric)
{
    for (size_t i = 0; i < measurement->value_count; i++)
        if (runs->values.at[measurement->first_value + i].metric == metric)
            return hl_run_value_of(runs, runs->values.at[measurement->first_value + i]);
    return NAN;
}

double hl_measurement_overhead(const hl_runs *runs, const hl_measurement *measurement,
                               uint32_t metric)
{
    for (size_t i = 0; i < measurement->value_count; i++)
        if (runs->values.at[measurement->first_value + i].metric == metric)
            return runs->values.at[measurement->first_value + i].overhead;
    return 0;
}

/* How the ids and indexes of one model become those of the model that it is appended to. */
typedef struct {
    uint32_t *texts;
    uint32_t labels_before, values_before;
} renumbering;

static hl_measurement renumbered(hl_measurement one, const renumbering *ids)
{
    one.benchmark = ids->texts[one.benchmark];
    one.variant = ids->texts[one.variant];
    one.scope = ids->texts[one.scope];
    one.first_label += ids->labels_before;
    one.first_value += ids->values_before;
    return one;
}

static void merge_values(hl_runs *into, const hl_runs *from)
{
    HL_AUTOFREE uint32_t *metrics = hl_alloc_ids(from->metrics.len);
    HL_AUTOFREE double *scales = HL_NEW(double, from->metrics.len);
    for (size_t i = 0; i < from->metrics.len; i++) {
        hl_run_metric metric = from->metrics.at[i];
        size_t known = into->metrics.len;
        metrics[i] = hl_runs_metric(into, hl_runs_text(from, metric.name),
                                    hl_runs_text(from, metric.unit), metric.more_is_better);
        hl_run_metric *merged = &into->metrics.at[metrics[i]];
        if (metrics[i] == known)
            merged->stored_per_unit = metric.stored_per_unit;
        merged->is_exact |= metric.is_exact;
        merged->states_direction |= metric.states_direction;
        scales[i] = merged->stored_per_unit / metric.stored_per_unit;
    }
    for (size_t i = 0; i < from->values.len; i++) {
        hl_run_value value = from->values.at[i];
        HL_PUSH(into->values, (hl_run_value){metrics[value.metric], value.overhead,
                                             value.stored * scales[value.metric]});
    }
}

void hl_runs_merge(hl_runs *into, const hl_runs *from)
{
    renumbering ids = {HL_NEW(uint32_t, hl_strings_count(&from->strings)),
                       (uint32_t)into->labels.len, (uint32_t)into->values.len};
    hl_strings_intern_all(&into->strings, from->strings.texts.at, from->strings.texts.len,
                          ids.texts + 1);
    merge_values(into, from);
    into->has_gaps |= from->has_gaps;
    for (size_t i = 0; i < from->labels.len; i++) {
        hl_run_label label = from->labels.at[i];
        HL_PUSH(into->labels, (hl_run_label){ids.texts[label.key], ids.texts[label.text]});
    }
    for (size_t i = 0; i < from->failures.len; i++) {
        hl_run_failure failure = from->failures.at[i];
        failure.run = renumbered(failure.run, &ids);
        failure.reason = ids.texts[failure.reason];
        failure.position += (uint32_t)into->measurements.len;
        HL_PUSH(into->failures, failure);
    }
    for (size_t i = 0; i < from->measurements.len; i++)
        HL_PUSH(into->measurements, renumbered(from->measurements.at[i], &ids));
    free(ids.texts);
}
