#include "analyze/gate/gate.h"

#include <math.h>

#include "base/sort.h"
#include "stats/student.h"

#define FALSE_ALARM_RATE 0.05
/* Student's t with this many degrees of freedom is the normal distribution. */
#define NORMAL_DOF 1e6

void hl_gate_add(hl_gate *gate, hl_gate_check check)
{
    check.name = hl_str_copy(&gate->arena, check.name);
    check.where = hl_str_copy(&gate->arena, check.where);
    HL_PUSH(gate->checks, check);
}

/* log(new / base), with the sign that makes more worse. */
static double worsening(double change, bool more_is_better)
{
    double shift = change < -1 ? -INFINITY : log1p(change);
    return more_is_better ? -shift : shift;
}

/* Bonferroni's correction: how much wider than a 95% interval one must be, so that of `tests`
 * intervals any lies wholly above its true value at most 5% of the time. */
static double widening_for(size_t tests)
{
    return tests <= 2 ? 1
                      : hl_student_critical(2 * FALSE_ALARM_RATE / (double)tests, NORMAL_DOF) /
                            hl_student_critical(0.05, NORMAL_DOF);
}

/* Whether a change that its interval does not settle is too large to be noise. The factors come
 * from real reruns (docs/internals/performance.md): on a busy machine one timing often doubles, but
 * then the other benchmarks move too, or their repeats scatter. */
static bool is_gross(const hl_gate_check *check, double estimate, double allowed)
{
    const double least_excess = 0.5;
    const double alone = 3;
    const double however_noisy = 5;
    double confirmed = estimate - check->unconfirmed;
    double excess = confirmed - allowed;
    if (check->of_suite && excess >= least_excess &&
        confirmed >= fmax(log(however_noisy), log(alone) + check->machine.moved))
        return true;
    if (check->peers == 0)
        return check->few_runs && excess >= log(alone);
    double weight = fmax(9 / (double)check->peers, 3);
    double scatter = 6 * pow(check->machine.spread, 2) * sqrt((double)check->peers + 1);
    return excess >= least_excess + pow(weight * check->machine.moved, 3) + scatter;
}

hl_gate_result hl_gate_judge_change(hl_gate_check *check, double limit, size_t tests)
{
    bool falls = check->more_is_better;
    double allowed = worsening(falls ? -limit : limit, falls);
    double estimate = worsening(check->change.change, falls);
    double best = worsening(falls ? check->change.high : check->change.low, falls);
    double worst = worsening(falls ? check->change.low : check->change.high, falls);
    if (!(estimate > allowed))
        return worst <= allowed || estimate == -INFINITY ? HL_GATE_PASSED : HL_GATE_UNDECIDED;
    /* A rise from 0, or a rate that fell to 0, is beyond any limit and needs only to be real. */
    if (isinf(estimate))
        return check->signal || check->few_runs ? HL_GATE_TRIPPED : HL_GATE_UNDECIDED;
    if (check->signal == HL_SIGNAL_ALONE && best > allowed)
        best = estimate - (estimate - best) * widening_for(tests);
    if (check->signal && best > allowed)
        return HL_GATE_TRIPPED;
    check->gross = is_gross(check, estimate, allowed);
    return check->gross ? HL_GATE_TRIPPED : HL_GATE_UNDECIDED;
}

static hl_gate_result judge_check(hl_gate_check *check, double limit, size_t tests)
{
    switch (check->kind) {
    case HL_CHECK_CHANGE:
        return hl_gate_judge_change(check, limit, tests);
    case HL_CHECK_FAILED:
    case HL_CHECK_UNUSABLE:
    case HL_CHECK_NOTHING_LEFT:
        return HL_GATE_TRIPPED;
    case HL_CHECK_APPEARED:
        return HL_GATE_PASSED;
    default:
        return HL_GATE_UNDECIDED;
    }
}

static double size_of(const hl_gate_check *check)
{
    double size = worsening(check->change.change, check->more_is_better);
    return isnan(size) ? -INFINITY : size;
}

static int gravest_first(const void *context, uint32_t a, uint32_t b)
{
    const hl_gate_check *checks = context;
    int order = HL_COMPARE(checks[a].advisory, checks[b].advisory);
    order = order ? order : HL_COMPARE(checks[b].result, checks[a].result);
    order = order ? order : HL_COMPARE(checks[a].kind, checks[b].kind);
    if (!order && checks[a].kind == HL_CHECK_INHERITED)
        order = HL_COMPARE(checks[a].count, checks[b].count);
    return order ? order : HL_COMPARE(size_of(&checks[b]), size_of(&checks[a]));
}

void hl_gate_judge(hl_gate *gate)
{
    size_t tests = 0;
    bool is_first_commit = false;
    for (size_t i = 0; i < gate->checks.len; i++) {
        tests += gate->checks.at[i].kind == HL_CHECK_CHANGE;
        is_first_commit |= gate->checks.at[i].kind == HL_CHECK_NO_PAST;
    }
    if (tests == 0 && !is_first_commit)
        hl_gate_add(gate, (hl_gate_check){HL_CHECK_NOTHING_LEFT});
    for (size_t i = 0; i < gate->checks.len; i++) {
        hl_gate_check *check = &gate->checks.at[i];
        check->result = judge_check(check, gate->options.limit, tests);
        if (!check->advisory)
            gate->result = HL_MAX(gate->result, check->result);
    }
    HL_SORT(gate->checks, gravest_first, gate->checks.at);
}

const char *hl_gate_result_name(hl_gate_result result)
{
    static const char *const names[] = {"passed", "undecided", "tripped"};
    return names[result];
}

void hl_gate_free(hl_gate *gate)
{
    free(gate->checks.at);
    hl_arena_free(&gate->arena);
    *gate = (hl_gate){gate->options};
}
