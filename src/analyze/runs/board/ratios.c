/* A board's ratios are of medians. Their intervals and verdicts are those of `diff` for the
 * same two variants. */
#include <math.h>
#include <stdatomic.h>

#include "analyze/diff/diff.h"
#include "analyze/runs/board/steps.h"
#include "base/real.h"
#include "base/threads.h"

static const hl_ratio no_ratio = {NAN, NAN, NAN};

/* The comparison of the subject with one baseline, with a match for each row. */
typedef struct {
    hl_match *matches;
    hl_compare_options options;
    hl_runs_comparison found;
    hl_arena arena;
} comparison;

/* Of the files that hold only the subject or only that baseline. */
static hl_run_order order_of_files(const hl_arch_maker *maker, size_t baseline, hl_arena *arena)
{
    const hl_board_sides *sides = &maker->board->sides;
    hl_run_time *dates = HL_ARENA_NEW(arena, hl_run_time, maker->input->source_count);
    size_t count = 0;
    HL_EACH_OF (const hl_board_source, source, maker->input->sources, maker->input->source_count) {
        bool is_base = hl_str_eq(source->variant, sides->baselines[baseline]);
        if (source->variant.len && (is_base || hl_str_eq(source->variant, sides->subject)))
            dates[count++] = hl_run_time_of_file(source->written_ns, is_base);
    }
    return hl_order_of_runs(dates, count);
}

static comparison new_comparison(const hl_arch_maker *maker, const hl_board_arch *arch,
                                 size_t baseline, bool with_p)
{
    comparison out = {.options = {HL_DEFAULT_MARGIN, maker->board->noise, .skips_p = !with_p}};
    out.options.order = order_of_files(maker, baseline, &out.arena);
    out.matches = HL_ARENA_NEW(&out.arena, hl_match, arch->row_count);
    return out;
}

static void compare(comparison *self, const hl_board_arch *arch)
{
    self->found = hl_compare_runs(self->matches, arch->row_count, &self->options, &self->arena);
}

static hl_ratio ratio_of(double value, hl_change change, bool inverse, unsigned places)
{
    if (!isfinite(value))
        return no_ratio;
    double low = inverse ? 1 / (1 + change.high) : 1 + change.low;
    double high = inverse ? 1 / (1 + change.low) : 1 + change.high;
    bool has_interval = isfinite(low) && isfinite(high);
    return (hl_ratio){hl_round_places(value, places),
                      has_interval ? hl_round_places(low, places) : NAN,
                      has_interval ? hl_round_places(high, places) : NAN};
}

static void rate_row(hl_board_row *row, size_t baseline, hl_change change, bool inverse)
{
    const hl_score *top = inverse ? row->baselines[baseline] : row->subject;
    const hl_score *bottom = inverse ? row->subject : row->baselines[baseline];
    row->ratios[baseline] =
        ratio_of(hl_score_cost(top) / hl_score_cost(bottom), change, inverse, 3);
    row->spreads[baseline][0] = row->spreads[baseline][1] = NAN;
    if (top && bottom && bottom->least > 0) {
        row->spreads[baseline][0] = hl_round_places(top->least / bottom->most, 3);
        row->spreads[baseline][1] = hl_round_places(top->most / bottom->least, 3);
    }
}

static comparison compare_costs(const hl_arch_maker *maker, const hl_board_arch *arch,
                                size_t baseline, bool only_rated, bool with_p)
{
    comparison costs = new_comparison(maker, arch, baseline, with_p);
    for (size_t i = 0; i < arch->row_count; i++) {
        const hl_board_row *row = &arch->rows[i];
        if (row->subject && row->baselines[baseline] &&
            (!only_rated || hl_board_row_is_rated(row, baseline)))
            costs.matches[i] = (hl_match){row->baselines[baseline]->costs, row->subject->costs};
    }
    compare(&costs, arch);
    return costs;
}

/* With many rows some intervals miss 1 by chance, so a row is slower or faster only if its p-value
 * is still small after the adjustment for their number. */
static void judge_rows(hl_board_arch *arch, const hl_match *matches)
{
    HL_AUTOFREE double *p = HL_NEW(double, arch->row_count);
    for (size_t i = 0; i < arch->row_count; i++)
        p[i] = matches[i].outcome.p;
    hl_adjust_p_values(p, arch->row_count);
    for (size_t i = 0; i < arch->row_count; i++)
        if (p[i] <= HL_DIFF_DISCOVERY_RATE || matches[i].verdict == HL_SAME)
            arch->rows[i].verdict = matches[i].verdict;
}

static void rate_costs(const hl_arch_maker *maker, hl_board_arch *arch, size_t baseline)
{
    const hl_board *board = maker->board;
    bool with_verdicts = board->with_verdicts && baseline == 0;
    comparison costs = compare_costs(maker, arch, baseline, false, with_verdicts);
    if (with_verdicts)
        judge_rows(arch, costs.matches);
    double logs = 0;
    size_t rated = 0;
    bool mean_is_of_fewer = false;
    for (size_t i = 0; i < arch->row_count; i++) {
        hl_board_row *row = &arch->rows[i];
        rate_row(row, baseline, costs.matches[i].outcome.change, board->more_is_better);
        if (hl_board_row_is_rated(row, baseline)) {
            logs += log(row->ratios[baseline].value);
            rated++;
        } else {
            mean_is_of_fewer |= hl_match_has_both_sides(&costs.matches[i]);
        }
    }
    if (mean_is_of_fewer) {
        hl_arena_free(&costs.arena);
        costs = compare_costs(maker, arch, baseline, true, false);
    }
    arch->means[baseline] = ratio_of(exp(logs / (double)rated), costs.found.suite.mean.change,
                                     board->more_is_better, 3);
    hl_arena_free(&costs.arena);
}

/* The memory of the same runs as a score's costs. */
static hl_series_list memory_of(const hl_score *score, hl_ids *ids, hl_arena *arena)
{
    hl_run_series *all = HL_ARENA_NEW(arena, hl_run_series, score->costs.len);
    size_t count = 0;
    HL_EACH (const hl_run_series, costs, score->costs) {
        ids->len = 0;
        for (size_t k = 0; k < costs->count; k++)
            HL_PUSH(*ids, (uint32_t)(costs->measurements[k] - costs->runs->measurements.at));
        all[count] = hl_run_series_of(costs->runs, ids, hl_memory_metric(costs->runs), arena);
        count += all[count].count > 0;
    }
    return (hl_series_list){all, count};
}

static void rate_memory(const hl_arch_maker *maker, hl_board_arch *arch)
{
    comparison memory = new_comparison(maker, arch, 0, false);
    HL_AUTOFREE hl_ids ids = {0};
    for (size_t i = 0; i < arch->row_count; i++) {
        const hl_board_row *row = &arch->rows[i];
        if (row->subject && row->baselines[0])
            memory.matches[i] = (hl_match){memory_of(row->baselines[0], &ids, &memory.arena),
                                           memory_of(row->subject, &ids, &memory.arena)};
    }
    compare(&memory, arch);
    for (size_t i = 0; i < arch->row_count; i++) {
        hl_board_row *row = &arch->rows[i];
        double subject = hl_score_median(row->subject, HL_LAUNCH_RSS, HL_ANY_MODE);
        double baseline = hl_score_median(row->baselines[0], HL_LAUNCH_RSS, HL_ANY_MODE);
        row->memory = ratio_of(subject != 0 ? subject / baseline : NAN,
                               memory.matches[i].outcome.change, false, 2);
    }
    hl_arena_free(&memory.arena);
}

/* A task for the cost against each baseline, and one for memory. Each sets only its own fields. */
enum { TASKS = HL_MOST_BASELINES + 1 };

typedef struct {
    const hl_arch_maker *maker;
    hl_board_arch *arch;
    atomic_size_t next_task;
} rating;

static void do_tasks(void *context)
{
    rating *work = context;
    for (size_t task; (task = atomic_fetch_add(&work->next_task, 1)) < TASKS;) {
        if (task < HL_MOST_BASELINES)
            rate_costs(work->maker, work->arch, task);
        else
            rate_memory(work->maker, work->arch);
    }
}

void hl_arch_rate(const hl_arch_maker *maker, hl_board_arch *arch)
{
    hl_threads_run(maker->input->threads > 1 ? TASKS : 1, do_tasks, &(rating){maker, arch});
    double limit = hl_round_places(1 + maker->board->margin, 6);
    for (size_t i = 0; i < arch->row_count; i++) {
        bool rated = hl_board_row_is_rated(&arch->rows[i], 0);
        arch->rated += rated;
        arch->within += rated && arch->rows[i].ratios[0].value <= limit;
    }
}
