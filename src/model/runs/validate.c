#include "model/validate.h"

#include <math.h>

static bool has_texts(const hl_runs *runs, uint32_t a, uint32_t b)
{
    return hl_is_string(&runs->strings, HL_MAX(a, b));
}

static const char *metric_fault(const hl_runs *runs, const hl_run_metric *metric)
{
    if (!has_texts(runs, metric->name, metric->unit))
        return HL_UNKNOWN_STRING;
    return metric->stored_per_unit > 0 ? NULL : "its scale is not positive";
}

static const char *value_fault(const hl_runs *runs, hl_run_value value)
{
    if (value.metric >= runs->metrics.len)
        return "its metric does not exist";
    return isfinite(value.stored) || runs->has_gaps ? NULL : "it is not finite";
}

static const char *measurement_fault(const hl_runs *runs, const hl_measurement *run)
{
    if (!has_texts(runs, run->benchmark, run->variant) || !hl_is_string(&runs->strings, run->scope))
        return HL_UNKNOWN_STRING;
    if ((size_t)run->first_label + run->label_count > runs->labels.len ||
        (size_t)run->first_value + run->value_count > runs->values.len)
        return "its labels or values do not exist";
    return run->stands_for == 1 ? "it is a summary of one observation" : NULL;
}

static const char *failure_fault(const hl_runs *runs, size_t index)
{
    const hl_run_failure *failure = &runs->failures.at[index];
    if (!hl_is_string(&runs->strings, failure->reason))
        return HL_UNKNOWN_STRING;
    if (failure->run.value_count)
        return "it has values";
    if (failure->position > runs->measurements.len ||
        (index && failure[-1].position > failure->position))
        return "its position is out of order";
    return measurement_fault(runs, &failure->run);
}

bool hl_runs_validate(const hl_runs *runs, hl_error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < runs->metrics.len; i++)
        ok = hl_no_fault(metric_fault(runs, &runs->metrics.at[i]), "metric", i, err);
    for (size_t i = 0; ok && i < runs->labels.len; i++)
        ok = has_texts(runs, runs->labels.at[i].key, runs->labels.at[i].text) ||
             hl_no_fault(HL_UNKNOWN_STRING, "label", i, err);
    for (size_t i = 0; ok && i < runs->values.len; i++)
        ok = hl_no_fault(value_fault(runs, runs->values.at[i]), "value", i, err);
    for (size_t i = 0; ok && i < runs->measurements.len; i++)
        ok = hl_no_fault(measurement_fault(runs, &runs->measurements.at[i]), "measurement", i, err);
    for (size_t i = 0; ok && i < runs->failures.len; i++)
        ok = hl_no_fault(failure_fault(runs, i), "failure", i, err);
    return ok;
}
