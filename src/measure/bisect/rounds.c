/* The journal's lines are "KEY SECONDS VALUE..." and "KEY void". Before a harness's first round
 * come "metric more|less NAME", and "figure NAME" for each benchmark. */
#include "measure/bisect/rounds.h"

#include <math.h>

#include "base/hash.h"
#include "base/real.h"
#include "base/threads.h"

enum { SHELL_BUDGET_MS = 100 };

static void close_lane(hl_lane *lane)
{
    hl_runner_close(&lane->runner);
    *lane = (hl_lane){0};
}

void hl_rounds_free(hl_bisect_rounds *rounds)
{
    for (size_t i = 0; i < HL_MOST_IN_TRIAL; i++)
        close_lane(&rounds->lanes[i]);
    hl_strings_free(&rounds->metric);
    hl_strings_free(&rounds->figures);
    free(rounds->values.at);
    free(rounds->counts.at);
}

static size_t figure_count(const hl_bisect_rounds *rounds)
{
    return rounds->plan->harness ? hl_strings_count(&rounds->figures) - 1 : 1;
}

bool hl_rounds_replay(hl_bisect_rounds *rounds, const char *key, size_t count, hl_trial_round *out)
{
    hl_str rest;
    if (hl_journal_replay(rounds->store, HL_S("metric "), &rest)) {
        rounds->more_is_better = hl_str_take(&rest, HL_S("more "));
        hl_str_take(&rest, HL_S("less "));
        hl_strings_intern(&rounds->metric, rest);
    }
    while (hl_journal_replay(rounds->store, HL_S("figure "), &rest))
        hl_strings_intern(&rounds->figures, rest);
    if (!hl_journal_replay(rounds->store, hl_str_of(key), &rest))
        return false;
    rounds->values.len = 0;
    double value;
    for (hl_str word; hl_str_split(&rest, ' ', &word) && hl_parse_real(word, &value);)
        HL_PUSH(rounds->values, value);
    *out = (hl_trial_round){.is_void = true};
    if (rounds->values.len == 1 + count * figure_count(rounds))
        *out = (hl_trial_round){rounds->values.at + 1, figure_count(rounds), rounds->more_is_better,
                                rounds->values.at[0]};
    return true;
}

void hl_rounds_note(hl_bisect_rounds *rounds, const char *key, size_t count,
                    const hl_trial_round *round)
{
    HL_AUTO(hl_buf) line = {0};
    if (round->is_void)
        hl_buf_printf(&line, "%svoid", key);
    else
        hl_buf_printf(&line, "%s%.17g", key, round->seconds);
    for (size_t i = 0; !round->is_void && i < count * round->figures; i++)
        hl_buf_printf(&line, " %.17g", round->values[i]);
    hl_journal_note(rounds->store, hl_buf_str(&line));
}

/* Two of Go's packages can have a benchmark of one name. */
static hl_str name_of(hl_run_table *table, const hl_run_series *series)
{
    return series->name_recurs ? hl_str_printf(&table->arena, "%.*s (%.*s)",
                                               HL_STR_ARG(series->name), HL_STR_ARG(series->scope))
                               : series->name;
}

static void learn_figures(hl_bisect_rounds *rounds, hl_run_table *table)
{
    hl_strings_intern(&rounds->metric, table->metric);
    rounds->more_is_better = table->more_is_better;
    hl_journal_note(rounds->store, hl_str_printf(&table->arena, "metric %s %.*s",
                                                 table->more_is_better ? "more" : "less",
                                                 HL_STR_ARG(table->metric)));
    for (size_t i = 0; i < table->all.len; i++) {
        hl_str name = name_of(table, &table->all.at[i]);
        hl_strings_intern(&rounds->figures, name);
        hl_journal_note(rounds->store,
                        hl_str_printf(&table->arena, "figure %.*s", HL_STR_ARG(name)));
    }
}

static double *values_of_lane(hl_bisect_rounds *rounds, size_t lane)
{
    size_t figures = figure_count(rounds);
    HL_RESERVE(rounds->values, HL_MOST_IN_TRIAL * figures);
    return rounds->values.at + lane * figures;
}

/* The first run of all decides which benchmarks count. Any others are not in both ends. */
static bool take_figures(hl_bisect_rounds *rounds, size_t lane, hl_error *err)
{
    hl_view_options view = rounds->plan->harness->view;
    if (figure_count(rounds))
        view.metric = hl_strings_get(&rounds->metric, 1).ptr;
    HL_AUTO(hl_run_table) table = {0};
    bool ok = hl_run_table_build(rounds->lanes[lane].runner.figures[0], &view, &table, err) &&
              (table.all.len || hl_fail(err, HL_ERR_INPUT, "no benchmark is left to compare"));
    if (ok && !figure_count(rounds))
        learn_figures(rounds, &table);
    HL_AUTO(hl_strings) names = {0};
    for (uint32_t id = 1; ok && id <= figure_count(rounds); id++) {
        hl_strings_intern(&names, hl_strings_get(&rounds->figures, id));
        values_of_lane(rounds, lane)[id - 1] = NAN;
    }
    for (size_t i = 0; ok && i < table.all.len; i++) {
        uint32_t id = hl_strings_intern(&names, name_of(&table, &table.all.at[i]));
        if (id <= figure_count(rounds))
            values_of_lane(rounds, lane)[id - 1] = table.all.at[i].values[0];
    }
    return ok;
}

/* The shell's start is subtracted, as in `bench`, unless it is much of the whole. */
static bool learn_shell(hl_bisect_rounds *rounds, hl_runner *runner, double first_value,
                        hl_error *err)
{
    hl_timing shell = {0};
    if (rounds->plan->shell && !hl_runner_time_shell(runner, SHELL_BUDGET_MS, &shell, err))
        return false;
    double cost = shell.of[rounds->plan->question.metric];
    rounds->shell = first_value >= 4 * cost ? cost : 0;
    rounds->knows_shell = true;
    return true;
}

/* NaN if the lane's subject has not been counted. */
static double known_count(const hl_bisect_rounds *rounds, size_t lane)
{
    for (size_t i = 0; i < rounds->counts.len; i++)
        if (rounds->counts.at[i].subject == rounds->lanes[lane].plan.subjects)
            return rounds->counts.at[i].value;
    return NAN;
}

static void note_count(hl_bisect_rounds *rounds, size_t lane, const hl_timing *timing)
{
    double value = *values_of_lane(rounds, lane);
    double first = known_count(rounds, lane);
    unsigned doubts = timing->count_doubts;
    if (isnan(first))
        HL_PUSH(rounds->counts, (hl_known_count){rounds->lanes[lane].plan.subjects, value});
    else if (fabs(value - first) > HL_COUNT_TOLERANCE * timing->of[HL_INSTRUCTIONS])
        doubts |= HL_COUNT_VARIED;
    rounds->count_repeated |= !isnan(first);
    if (doubts && !rounds->count_doubts)
        hl_notify(rounds->plan->observer, HL_NOTICE_DOUBT, "%s",
                  doubts & HL_COUNT_MISSES_PROCESS
                      ? "a process was killed or outlived its command, so the count lacks its "
                        "instructions; have the command wait for all that it starts"
                      : "the count may not repeat, as with threads, a JIT or a random seed, so "
                        "every comparison measures its spread");
    rounds->count_doubts |= doubts;
}

/* A count that repeats need not be simulated again to split a range. */
static bool reuse_count(hl_bisect_rounds *rounds, const hl_trial *trial, size_t lane)
{
    double value = known_count(rounds, lane);
    if (trial->purpose != HL_TRIAL_SPLIT || !rounds->count_repeated || rounds->count_doubts ||
        isnan(value))
        return false;
    *values_of_lane(rounds, lane) = value;
    return true;
}

static bool run_lane(hl_bisect_rounds *rounds, size_t lane, hl_error *err)
{
    hl_runner *runner = &rounds->lanes[lane].runner;
    hl_timing timing;
    rounds->runs++;
    if (!hl_runner_time(runner, 0, NULL, &timing, err))
        return false;
    if (rounds->plan->harness)
        return take_figures(rounds, lane, err);
    double value = timing.of[rounds->plan->question.metric];
    if (!rounds->knows_shell && !learn_shell(rounds, runner, value, err))
        return false;
    *values_of_lane(rounds, lane) = fmax(value - rounds->shell, value / 4);
    if (runner->simulates)
        note_count(rounds, lane, &timing);
    return true;
}

static bool open_lane(hl_bisect_rounds *rounds, size_t index, const hl_subject_spec *subject,
                      hl_error *err)
{
    hl_lane *lane = &rounds->lanes[index];
    if (lane->plan.subjects == subject)
        return true;
    close_lane(lane);
    lane->plan = *rounds->plan;
    lane->plan.subjects = subject;
    lane->plan.count = 1;
    bool ok = hl_runner_open(&lane->runner, &lane->plan, err);
    return ok && HL_ALL(i, lane->plan.warmups, run_lane(rounds, index, err));
}

bool hl_rounds_run(hl_bisect_rounds *rounds, const hl_subject_spec *const *subjects,
                   const hl_trial *trial, hl_trial_round *out, size_t *failed, hl_error *err)
{
    size_t count = trial->count;
    rounds->values.len = 0;
    for (*failed = 0; *failed < count; ++*failed)
        if (!open_lane(rounds, *failed, subjects[*failed], err))
            return false;
    int64_t start_ns = hl_clock_ns();
    hl_digest lot = hl_digest_of(HL_BYTES_OF(start_ns));
    size_t waiting[HL_MOST_IN_TRIAL] = {0, 1, 2};
    for (size_t left = HL_MIN(count, HL_COUNT(waiting)); left > 0; lot.low /= left--) {
        *failed = waiting[lot.low % left];
        waiting[lot.low % left] = waiting[left - 1];
        hl_runner_next_round(&rounds->lanes[*failed].runner, lot.high);
        if (!reuse_count(rounds, trial, *failed) && !run_lane(rounds, *failed, err))
            return false;
    }
    *out = (hl_trial_round){rounds->values.at, figure_count(rounds), rounds->more_is_better,
                            (double)(hl_clock_ns() - start_ns) / 1e9};
    return true;
}
