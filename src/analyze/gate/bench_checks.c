#include <math.h>

#include "analyze/gate/checks.h"

static hl_gate_check check_of_comparison(const hl_timings *timings, size_t subject)
{
    const hl_timed *timed = &timings->subjects[subject];
    size_t base = timed->spec->base;
    hl_gauge metric = timings->question.metric;
    hl_gate_check check = {
        HL_CHECK_CHANGE,
        hl_str_of(timed->spec->label),
        .change = hl_timings_compare(timings, subject, metric).change,
        /* Rounds share the error rate among their comparisons already. */
        .signal = timings->paired ? HL_SIGNAL_TOGETHER : HL_SIGNAL_ALONE,
        .few_runs = HL_MIN(timed->runs.len, timings->subjects[base].runs.len) < HL_GATE_ENOUGH_RUNS,
    };
    hl_summary before = hl_timings_summary(timings, base, metric);
    hl_summary after = hl_timings_summary(timings, subject, metric);
    /* A counter that is 0 has no ratio. */
    if (isnan(check.change.change) && before.max == 0 && after.min > 0)
        check.change.change = INFINITY;
    else if (isnan(check.change.change) && after.max == 0)
        check.change = (hl_change){0, 0, 0};
    return check;
}

void hl_timings_add_checks(const hl_timings *timings, hl_gate *gate)
{
    for (size_t i = 0; i < timings->count; i++) {
        const hl_timed *timed = &timings->subjects[i];
        size_t failed = hl_timings_failures(timings, i);
        if (failed)
            hl_gate_add(gate, (hl_gate_check){HL_CHECK_FAILED, hl_str_of(timed->spec->label),
                                              .count = failed});
        if (hl_timings_has_base(timings, i))
            hl_gate_add(gate, check_of_comparison(timings, i));
    }
}
