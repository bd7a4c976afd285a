/* Which commit is to blame for what. A regression trips the gate once, when it becomes sure, and
 * later commits inherit it until it is undone or accepted. */
#include <math.h>

#include "analyze/gate/checks.h"
#include "base/intern.h"

/* Without a commit, nothing says how many of the rows are new since the last look. */
enum { RECENT_WITHOUT_COMMIT = 10 };

typedef struct {
    const hl_trends *trends;
    const hl_history_question *question;
    hl_gate *gate;
    uint32_t accepted_mark;
    size_t recent;
    size_t tests; /* The series that the judged commit has, and that have a past. */
} judge;

static const hl_history_point *point_of(const hl_trend *trend, size_t at)
{
    return &trend->series->points.at[at];
}

static size_t age_of(const hl_trend *trend, size_t at)
{
    return trend->watched - 1 - at + trend->commits_since;
}

static bool is_accepted(const judge *work, const hl_trend *trend, size_t at)
{
    const hl_history_table *history = &work->trends->history;
    const char *accepted = work->question->accepted;
    if (accepted && history->marks_are_commits)
        return point_of(trend, at)->mark <= work->accepted_mark;
    for (size_t i = at; accepted && i < trend->series->points.len; i++)
        if (hl_commit_is_called(hl_history_mark_of(history, *point_of(trend, i)).commit, accepted))
            return true;
    return false;
}

/* `length` is how many values the step had lasted. */
static hl_gate_check check_of(const judge *work, const hl_trend *trend, const hl_step *step,
                              size_t length)
{
    hl_gate_check check = {HL_CHECK_CHANGE, trend->series->name, .change = step->change,
                           .more_is_better = trend->more_is_better};
    if (step->before == step->after)
        check.change.change = 0;
    if (step->before == 0 && step->after == 0)
        check.change = (hl_change){0, 0, 0};
    bool stands_out = step->p * (double)work->tests <= HL_SIGNAL_LEVEL;
    check.may_be_spike = stands_out && length <= HL_LONGEST_SPIKE &&
                         hl_trends_has_spikes_like(work->trends, trend, step);
    check.signal = stands_out && !check.may_be_spike ? HL_SIGNAL_ALONE : HL_SIGNAL_NONE;
    check.few_runs = step->at < HL_GATE_ENOUGH_RUNS && !check.may_be_spike;
    return check;
}

static bool trips(const judge *work, hl_gate_check *check)
{
    return hl_gate_judge_change(check, work->gate->options.limit, work->tests) == HL_GATE_TRIPPED;
}

/* The first sighting at which the step tripped the gate, or null. Early sightings may have put it a
 * value or two too soon. */
static const hl_sighting *first_trip(const judge *work, const hl_trend *trend, size_t at,
                                     hl_gate_check *check)
{
    const hl_watch *watch = &trend->watch;
    for (size_t i = 0; i < watch->sightings.len; i++) {
        const hl_sighting *sighting = &watch->sightings.at[i];
        if (sighting->seen < at || sighting->at > at || sighting->at + HL_LONGEST_SPIKE < at)
            continue;
        hl_step step = hl_watch_step(watch, sighting);
        *check = check_of(work, trend, &step, sighting->seen - sighting->at + 1);
        if (trips(work, check))
            return sighting;
    }
    return NULL;
}

/* How much worse than `before` the best level is, from that of step `first` on. */
static double least_loss(const hl_trend *trend, size_t first, double before)
{
    const hl_watch *watch = &trend->watch;
    double least = INFINITY;
    for (size_t i = first; i < watch->steps.len && least > 0; i++) {
        const hl_sighting *step = &watch->steps.at[i];
        double level = hl_scale_value(&watch->scale, step->before + step->rise.value);
        double loss = trend->more_is_better ? before - level : level - before;
        least = fmin(least, loss > 0 ? loss / fabs(before) : 0);
    }
    return least;
}

/* Where the table of steps has this one, the gate gives the same figures. */
static hl_change change_in_table(const hl_trend *trend, const hl_step *step)
{
    for (size_t i = 0; i < trend->steps.all.len && step->at + 1 < trend->watched; i++)
        if (trend->steps.all.at[i].at == step->at)
            return trend->steps.all.at[i].change;
    return step->change;
}

/* False if step `index` is no regression, or is one no longer. Otherwise `out` is a change that
 * trips the gate or may yet do so, or it is inherited. */
static bool judge_step(const judge *work, const hl_trend *trend, size_t index, hl_gate_check *out)
{
    double limit = work->gate->options.limit;
    hl_step step = hl_watch_step(&trend->watch, &trend->watch.steps.at[index]);
    double loss = least_loss(trend, index, step.before);
    /* One that has tripped the gate does not go with the first value that dips under the limit. */
    if (!(loss > limit / 2) || is_accepted(work, trend, step.at))
        return false;
    const hl_sighting *trip = first_trip(work, trend, step.at, out);
    hl_gate_check now = check_of(work, trend, &step, trend->watched - step.at);
    bool is_young = trend->watched - step.at <= HL_WATCH_MEMORY;
    if (!trip && !(loss > limit && (is_young || trips(work, &now))))
        return false;
    if (trip || !is_young)
        now.change = change_in_table(trend, &step);
    if (trip && age_of(trend, trip->seen) < work->recent) {
        *out = trips(work, &now) ? now : *out;
        out->signal =
            out->signal ? HL_SIGNAL_TOGETHER : HL_SIGNAL_NONE; /* It is widened already. */
    } else {
        *out = now;
        out->kind = trip || !is_young ? HL_CHECK_INHERITED : HL_CHECK_CHANGE;
    }
    out->where =
        hl_history_place(&work->trends->history, *point_of(trend, step.at), &work->gate->arena);
    out->count = age_of(trend, step.at);
    return true;
}

static void add_series(const judge *work, const hl_trend *trend)
{
    bool has_change = false;
    for (size_t i = trend->watch.steps.len; i > 0; i--) {
        hl_gate_check check;
        if (!judge_step(work, trend, i - 1, &check))
            continue;
        /* Of a benchmark that is gone, only what still trips the gate is news. */
        if (trend->commits_since && !(check.kind == HL_CHECK_CHANGE && trips(work, &check)))
            continue;
        has_change |= check.kind == HL_CHECK_CHANGE;
        hl_gate_add(work->gate, check);
    }
    if (has_change || trend->commits_since)
        return;
    hl_step last = hl_watch_step(&trend->watch, &trend->watch.last);
    hl_gate_check check = check_of(work, trend, &last, 1);
    check.signal = HL_SIGNAL_NONE; /* It would be a step otherwise. */
    if (is_accepted(work, trend, last.at))
        check.change = (hl_change){0, 0, 0};
    hl_gate_add(work->gate, check);
}

static bool is_current(const hl_trend *trend)
{
    return trend->watched && trend->commits_since == 0;
}

/* How many commits before the judged one the series last had a value; SIZE_MAX if it had none. */
static size_t distance_to_past(const judge *work, const hl_trend *trend)
{
    if (!is_current(trend))
        return trend->watched ? trend->commits_since : SIZE_MAX;
    if (trend->watched < 2)
        return SIZE_MAX;
    uint32_t now = point_of(trend, trend->watched - 1)->mark;
    uint32_t before = point_of(trend, trend->watched - 2)->mark;
    return work->trends->history.marks_are_commits && now > before ? now - before : 1;
}

/* Each machine adds its own results, and need not measure every commit. */
typedef struct {
    bool is_judged;
    size_t distance; /* To the commit that it measured before the judged one. */
} machine;

/* Names a series that the judged commit lacks, or is the first to have. */
static void add_presence(const hl_trend *trend, machine own, hl_gate *gate)
{
    if (!is_current(trend) && trend->series->ends_unreadable)
        hl_gate_add(gate, (hl_gate_check){HL_CHECK_UNUSABLE, trend->series->name});
    else if (!is_current(trend) && trend->commits_since == own.distance)
        hl_gate_add(gate, (hl_gate_check){HL_CHECK_VANISHED, trend->series->name});
    else if (is_current(trend) && trend->watched == 1 && own.distance != SIZE_MAX)
        hl_gate_add(gate, (hl_gate_check){HL_CHECK_APPEARED, trend->series->name});
}

bool hl_gate_admits(const hl_run_table *table, const hl_run_series *series)
{
    for (size_t i = 0; i < table->failed.len; i++)
        if (table->failed.at[i].timed && hl_str_eq(table->failed.at[i].name, series->name))
            return false;
    return true;
}

/* Checks the commits that the question names, and fills in the defaults. */
static bool take_question(judge *work, hl_error *err)
{
    const hl_history_table *history = &work->trends->history;
    const hl_history_question *question = work->question;
    /* A commit whose results were just added is missing if all its runs failed. */
    if (question->commit && !question->arch &&
        hl_history_find_commit(history, question->commit) == HL_NONE)
        return hl_fail(err, HL_ERR_INPUT, "--commit: the history has no commit %s",
                       question->commit);
    work->recent = question->recent;
    if (!work->recent)
        work->recent = question->commit ? 1 : RECENT_WITHOUT_COMMIT;
    work->accepted_mark =
        question->accepted ? hl_history_find_commit(history, question->accepted) : 0;
    return work->accepted_mark != HL_NONE ||
           hl_fail(err, HL_ERR_INPUT, "--accept: the history has no commit %s", question->accepted);
}

bool hl_history_add_checks(const hl_trends *trends, const hl_history_question *question,
                           hl_gate *gate, hl_error *err)
{
    judge work = {trends, question, gate};
    if (!take_question(&work, err))
        return false;
    if (question->cut_file)
        hl_gate_add(gate,
                    (hl_gate_check){HL_CHECK_INCOMPLETE, .where = hl_str_of(question->cut_file)});
    hl_strings arches = {0};
    HL_VEC(machine) machines = {0};
    for (size_t i = 0; i < trends->all.len; i++) {
        const hl_trend *trend = &trends->all.at[i];
        uint32_t id = hl_strings_intern(&arches, trend->series->arch);
        while (machines.len <= id)
            HL_PUSH(machines, (machine){false, SIZE_MAX});
        machine *own = &machines.at[id];
        own->is_judged |= question->arch ? hl_str_eq(trend->series->arch, hl_str_of(question->arch))
                                         : is_current(trend) || !trends->history.marks_are_commits;
        own->distance = HL_MIN(own->distance, distance_to_past(&work, trend));
        work.tests += is_current(trend) && trend->watched > 1 && own->is_judged;
    }
    work.tests = HL_MAX(work.tests, 1);
    bool has_past = false;
    bool has_values = false;
    for (size_t i = 0; i < trends->all.len; i++) {
        const hl_trend *trend = &trends->all.at[i];
        machine own = machines.at[hl_strings_intern(&arches, trend->series->arch)];
        if (trend->watched > 1 && (own.is_judged || !question->arch))
            add_series(&work, trend);
        if (!own.is_judged || !trend->watched)
            continue;
        has_past |= own.distance != SIZE_MAX;
        has_values |= is_current(trend);
        add_presence(trend, own, gate);
    }
    if (has_values && !has_past)
        hl_gate_add(gate, (hl_gate_check){HL_CHECK_NO_PAST});
    free(machines.at);
    hl_strings_free(&arches);
    return true;
}
