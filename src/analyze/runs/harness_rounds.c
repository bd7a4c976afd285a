#include "analyze/runs/harness_rounds.h"

#include <math.h>

#include "analyze/gate/checks.h"

void hl_harness_rounds_free(hl_harness_rounds *rounds)
{
    for (hl_side side = 0; side < HL_SIDES; side++)
        hl_capture_free(&rounds->sides[side]);
}

void hl_harness_rounds_add(hl_harness_rounds *rounds, size_t subject, const hl_runs *figures)
{
    hl_capture *side = &rounds->sides[subject];
    if (!side->runs)
        *side = (hl_capture){"harness", .runs = HL_NEW(hl_runs, 1)};
    hl_runs_merge(side->runs, figures);
}

/* One round shows nothing of the noise, which `diff` would have to assume. */
static void withhold_verdicts(hl_diff *diff)
{
    diff->change.low = diff->change.high = NAN;
    diff->verdict = HL_INCONCLUSIVE;
    HL_EACH (hl_diff_row, row, diff->rows) {
        row->change.low = row->change.high = row->p = NAN;
        row->significant = false;
    }
}

bool hl_harness_compare(const hl_harness_rounds *rounds, const hl_bench_result *result,
                        hl_gate *gate, hl_diff *out, hl_error *err)
{
    hl_diff_input inputs[HL_SIDES];
    for (hl_side side = 0; side < HL_SIDES; side++) {
        inputs[side] = (hl_diff_input){&rounds->sides[side], result->subjects[side].label};
        hl_capture_add_checks(inputs[side].capture, inputs[side].name, &rounds->view, gate);
    }
    hl_diff_options options = {&rounds->view, NAN, result->question.margin,
                               .may_share_nothing = hl_gate_is_set(gate),
                               .rounds_error_rate = result->error_rate};
    if (!hl_diff_captures(inputs, HL_SIDES, 1, &options, NULL, out, err))
        return false;
    if (result->runs_of[0].len == 1 && !out->is_steady)
        withhold_verdicts(out);
    hl_diff_add_checks(out, false, gate);
    hl_gate_judge(gate);
    return true;
}

/* Whether a benchmark has a verdict and a sharp interval, or more rounds cannot give it those. */
static bool is_settled(const hl_diff *diff, const hl_diff_row *row)
{
    if (!(row->sides[HL_BASE].value > 0 && row->sides[HL_NEW_SIDE].value > 0))
        return true;
    return hl_verdict_of(row->change, diff->min_change, diff->more_is_better) != HL_INCONCLUSIVE &&
           hl_change_is_sharp(row->change, diff->min_change);
}

static bool are_settled(const hl_harness_rounds *rounds, const hl_bench_result *result)
{
    HL_AUTO(hl_gate) gate = {{result->question.gate}};
    HL_AUTO(hl_diff) diff = {0};
    bool settled = hl_harness_compare(rounds, result, &gate, &diff, HL_UNREPORTED);
    for (size_t i = 0; i < diff.rows.len; i++)
        settled &= is_settled(&diff, &diff.rows.at[i]);
    for (size_t i = 0; hl_gate_is_set(&gate) && i < gate.checks.len; i++)
        settled &= gate.checks.at[i].kind != HL_CHECK_CHANGE ||
                   gate.checks.at[i].result != HL_GATE_UNDECIDED;
    return settled;
}

bool hl_harness_look(const hl_harness_rounds *rounds, hl_bench_result *result, hl_looks *looks)
{
    result->error_rate = hl_looks_take(looks, result->runs_of[0].len);
    if (result->error_rate > 0 && are_settled(rounds, result))
        return true;
    result->error_rate = hl_looks_left(looks);
    return false;
}
