#include "analyze/gate/checks.h"

static hl_gate_check check_of_comparison(const hl_bench_result *result, size_t subject)
{
    const hl_subject_spec *spec = &result->subjects[subject];
    hl_match match = hl_bench_compare(result, subject, result->question.metric, NULL);
    bool are_zero = match.outcome.base.value == 0 && match.outcome.new.value == 0;
    size_t runs = HL_MIN(result->runs_of[subject].len, result->runs_of[spec->base].len);
    return (hl_gate_check){
        HL_CHECK_CHANGE,
        hl_str_of(spec->label),
        .change = are_zero ? (hl_change){0, 0, 0} : match.outcome.change,
        /* Rounds share the error rate among their comparisons already. */
        .signal = match.samples.design == HL_AS_PAIRS ? HL_SIGNAL_TOGETHER : HL_SIGNAL_ALONE,
        .few_runs = runs < HL_GATE_ENOUGH_RUNS && !hl_bench_is_exact(result),
    };
}

void hl_bench_add_checks(const hl_bench_result *result, hl_gate *gate)
{
    for (size_t i = 0; i < result->timed_out.len; i++)
        hl_gate_add(
            gate, (hl_gate_check){HL_CHECK_FAILED, hl_str_of(result->timed_out.at[i]), .count = 1});
    for (size_t i = 0; i < result->count; i++) {
        size_t failed = hl_bench_failures(result, i);
        if (failed)
            hl_gate_add(gate, (hl_gate_check){HL_CHECK_FAILED, hl_str_of(result->subjects[i].label),
                                              .count = failed});
        if (hl_bench_has_base(result, i))
            hl_gate_add(gate, check_of_comparison(result, i));
    }
}
