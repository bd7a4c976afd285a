/* Makes a row of each workload: the medians of its variants, its failures and its trees. */
#include <math.h>

#include "analyze/runs/board/steps.h"
#include "base/real.h"
#include "stats/series.h"

typedef HL_VEC(double) reals;
typedef HL_VEC(hl_str) texts;

typedef struct {
    hl_arch_maker *arch;
    hl_arena *kept; /* The board's. */

    /* Of the row at hand. */
    hl_board_row *row;
    texts trees, failures;
    hl_str unit, check; /* The last that were stated. */
    double least_other, most_other;

    /* Of the variant at hand. */
    reals costs, samples[HL_MOST_FIGURES][HL_MODES];
    texts checks;
} row_maker;

static const char *or_dash(hl_str text)
{
    return text.len ? text.ptr : "-";
}

hl_source_tree hl_tree_of(hl_arch_maker *maker, const hl_board_file *file,
                          const hl_measurement *run)
{
    hl_source_tree tree = {hl_measurement_label(file->runs, run, HL_S(HL_COMMIT_LABEL)), HL_S("")};
    if (file->has_launches)
        tree.commercial = hl_measurement_label(file->runs, run, HL_S(HL_COMMERCIAL_LABEL));
    else if (maker->input->commit.len)
        tree.commit = maker->input->commit;
    hl_source_tree *last = &maker->last_tree;
    if (last->name.len && hl_str_eq(tree.commit, last->commit) &&
        hl_str_eq(tree.commercial, last->commercial))
        return *last;
    hl_arena *arena = &maker->board->arena;
    tree.name = maker->is_from_script || tree.commercial.len
                    ? hl_str_printf(arena, "%s+%s", or_dash(tree.commit), or_dash(tree.commercial))
                    : hl_str_of(or_dash(tree.commit));
    return *last = tree;
}

static void add_unless_last(texts *list, hl_str text)
{
    if (text.len && !(list->len && hl_str_eq(HL_LAST(*list), text)))
        HL_PUSH(*list, text);
}

static int in_byte_order(const void *a, const void *b)
{
    return hl_str_compare(*(const hl_str *)a, *(const hl_str *)b);
}

static void sort_distinct(texts *list)
{
    if (list->len < 2)
        return;
    qsort(list->at, list->len, sizeof(hl_str), in_byte_order);
    size_t count = list->len;
    list->len = 1;
    for (size_t i = 1; i < count; i++)
        add_unless_last(list, list->at[i]);
}

static hl_str *copy_texts(row_maker *maker, texts list)
{
    return list.len ? memcpy(HL_ARENA_NEW(maker->kept, hl_str, list.len), list.at,
                             list.len * sizeof(hl_str))
                    : NULL;
}

/* What every run gives its row, whether or not it has the cost. Fills `figures`, and returns the
 * run's mode. */
static hl_launch_mode take_run(row_maker *maker, const hl_board_file *file,
                               const hl_measurement *run, double *figures)
{
    const hl_runs *runs = file->runs;
    maker->row->tree = hl_tree_of(maker->arch, file, run);
    add_unless_last(&maker->trees, maker->row->tree.name);
    for (size_t i = 0; i < HL_MOST_FIGURES; i++)
        figures[i] = NAN;
    for (size_t i = 0; i < run->value_count; i++) {
        hl_run_value value = runs->values.at[run->first_value + i];
        bool in_bytes =
            hl_str_eq(hl_runs_text(runs, runs->metrics.at[value.metric].unit), HL_S("bytes"));
        uint32_t figure = file->figures[value.metric];
        if (figure != HL_NONE)
            figures[figure] =
                figure == HL_LAUNCH_RSS && in_bytes ? value.stored / 1e6 : value.stored;
    }
    hl_str mode = hl_measurement_label(runs, run, HL_S(HL_MODE_LABEL));
    if (hl_str_eq(mode, HL_S("cold")))
        return HL_COLD_MODE;
    maker->least_other = fmin(maker->least_other, figures[HL_LAUNCH_OTHER_CORES]);
    maker->most_other = fmax(maker->most_other, figures[HL_LAUNCH_OTHER_CORES]);
    return hl_str_eq(mode, HL_S("warm")) ? HL_WARM_MODE : HL_ANY_MODE;
}

static void take_failure(row_maker *maker, const hl_board_part *part)
{
    double figures[HL_MOST_FIGURES];
    take_run(maker, part->file, part->failed, figures);
    hl_str number = hl_measurement_label(part->file->runs, part->failed, HL_S(HL_RUN_LABEL));
    HL_PUSH(maker->failures,
            hl_str_printf(maker->kept, "%s r%s: %s%s", part->variant.ptr, or_dash(number),
                          part->reason.len ? "" : "no ",
                          part->reason.len ? part->reason.ptr : maker->arch->board->metric.ptr));
}

static void take_good(row_maker *maker, const hl_board_file *file, const hl_measurement *run)
{
    double figures[HL_MOST_FIGURES];
    hl_launch_mode mode = take_run(maker, file, run, figures);
    for (size_t i = 0; i < hl_figure_count; i++) {
        if (isnan(figures[i]))
            continue;
        HL_PUSH(maker->samples[i][HL_ANY_MODE], figures[i]);
        if (mode != HL_ANY_MODE && hl_figures[i].cold_key)
            HL_PUSH(maker->samples[i][mode], figures[i]);
    }
    if (!file->has_launches)
        return;
    hl_str unit = hl_measurement_label(file->runs, run, HL_S(HL_UNIT_LABEL));
    if (maker->costs.len == 0)
        maker->row->unit = unit;
    maker->row->mixes_units |= unit.len && maker->unit.len && !hl_str_eq(unit, maker->unit);
    maker->unit = unit.len ? unit : maker->unit;
    add_unless_last(&maker->checks, hl_measurement_label(file->runs, run, HL_S(HL_CHECK_LABEL)));
}

static double stored_value(const hl_run_series *series, size_t index)
{
    const hl_run_value *value = &series->runs->values.at[series->measurements[index]->first_value];
    while (value->metric != series->metric)
        value++;
    return value->stored;
}

/* How many measurements from `first` on make one launch: those of one fork, if there are several.
 */
static size_t launch_length(const hl_run_series *series, size_t first)
{
    const hl_str key = HL_S(HL_FORK_LABEL);
    hl_str fork = hl_measurement_label(series->runs, series->measurements[first], key);
    size_t end = first + 1;
    while (fork.len && end < series->count &&
           hl_str_eq(fork, hl_measurement_label(series->runs, series->measurements[end], key)))
        end++;
    return end - first == series->count ? 1 : end - first;
}

static void take_series(row_maker *maker, const hl_board_part *part)
{
    const hl_run_series *series = part->series;
    for (size_t i = 0, length; i < series->count; i += length) {
        length = launch_length(series, i);
        take_good(maker, part->file, series->measurements[i]);
        double cost =
            length > 1 ? hl_mean_of(series->values + i, length).value : stored_value(series, i);
        HL_PUSH(maker->costs, cost * part->file->cost_scale);
    }
}

/* Takes the maker's samples, and leaves them empty. */
static void take_medians(row_maker *maker, hl_score *score)
{
    score->count = (uint32_t)maker->costs.len;
    score->cost = hl_median(maker->costs.at, maker->costs.len);
    score->least = maker->costs.at[0];
    score->most = HL_LAST(maker->costs);
    const reals *others = &maker->samples[HL_LAUNCH_OTHER_CORES][HL_ANY_MODE];
    for (size_t i = 0; i < others->len; i++)
        score->other_cores = fmax(score->other_cores, others->at[i]);
    score->medians = hl_arena_alloc(maker->kept, hl_figure_count, sizeof *score->medians);
    for (size_t i = 0; i < hl_figure_count; i++) {
        for (hl_launch_mode mode = 0; mode < HL_MODES; mode++) {
            reals *sample = &maker->samples[i][mode];
            score->medians[i][mode] = sample->len ? hl_median(sample->at, sample->len) : NAN;
            sample->len = 0;
        }
    }
    sort_distinct(&maker->checks);
    score->checks = copy_texts(maker, maker->checks);
    score->check_count = (uint32_t)maker->checks.len;
    maker->costs.len = maker->checks.len = 0;
}

static void take_side(row_maker *maker, const hl_score *score)
{
    const hl_board_sides *sides = &maker->arch->board->sides;
    hl_board_row *row = maker->row;
    if (!hl_board_compares(sides, score->variant))
        return;
    if (hl_str_eq(score->variant, sides->subject))
        row->subject = score;
    for (size_t i = 0; i < HL_MOST_BASELINES; i++)
        if (hl_str_eq(score->variant, sides->baselines[i]))
            row->baselines[i] = score;
    for (size_t i = 0; i < score->check_count; i++) {
        row->checks_agree &= !maker->check.len || hl_str_eq(maker->check, score->checks[i]);
        maker->check = score->checks[i];
    }
}

/* Adds a score for the parts of one variant, unless all of them failed. */
static void add_score(row_maker *maker, const hl_board_part *parts, size_t count)
{
    hl_run_series *costs = HL_ARENA_NEW(&maker->arch->arena, hl_run_series, count);
    size_t series_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (parts[i].series) {
            take_series(maker, &parts[i]);
            costs[series_count++] = *parts[i].series;
        } else {
            take_failure(maker, &parts[i]);
        }
    }
    if (maker->costs.len == 0)
        return;
    hl_score *score = &maker->row->scores[maker->row->score_count++];
    *score = (hl_score){parts->variant, .costs = {costs, series_count}};
    take_medians(maker, score);
    take_side(maker, score);
}

static hl_str list_trees(row_maker *maker)
{
    hl_buf list = {0};
    for (size_t i = 0; i < maker->trees.len; i++)
        hl_buf_printf(&list, "%s%s", i ? "," : "", maker->trees.at[i].ptr);
    return hl_str_from_buf(maker->kept, &list);
}

static void make_row(row_maker *maker, const hl_board_part *parts, size_t count, hl_board_row *row)
{
    hl_str workload = hl_strings_get(&maker->arch->workloads, parts->workload);
    *row =
        (hl_board_row){hl_str_copy(maker->kept, workload), HL_S(""),
                       .scores = HL_ARENA_NEW(maker->kept, hl_score, count),
                       .is_startup = hl_str_starts(workload, HL_S("start:")), .checks_agree = true};
    maker->row = row;
    maker->trees.len = maker->failures.len = maker->unit.len = maker->check.len = 0;
    maker->least_other = maker->most_other = NAN;
    for (size_t first = 0, end = 1; end <= count; end++) {
        if (end < count && parts[end].group == parts[first].group)
            continue;
        add_score(maker, parts + first, end - first);
        first = end;
    }
    row->failures = copy_texts(maker, maker->failures);
    row->failure_count = (uint32_t)maker->failures.len;
    if (maker->most_other > maker->least_other)
        row->other_range = hl_round_places(maker->most_other - maker->least_other, 3);
    sort_distinct(&maker->trees);
    row->mixes_trees = maker->trees.len > 1;
    if (row->mixes_trees)
        row->tree = (hl_source_tree){HL_S(""), HL_S(""), list_trees(maker)};
}

void hl_arch_make_rows(hl_arch_maker *maker, hl_board_arch *arch)
{
    row_maker rows = {maker, &maker->board->arena};
    const hl_board_part *parts = maker->parts.at;
    arch->rows = HL_ARENA_NEW(rows.kept, hl_board_row, maker->workloads.texts.len + 1);
    for (size_t first = 0, end = 1; end <= maker->parts.len; end++) {
        if (end < maker->parts.len && parts[end].workload == parts[first].workload)
            continue;
        make_row(&rows, parts + first, end - first, &arch->rows[arch->row_count++]);
        first = end;
    }
    for (size_t i = 0; i < hl_figure_count; i++)
        for (hl_launch_mode mode = 0; mode < HL_MODES; mode++)
            free(rows.samples[i][mode].at);
    free(rows.costs.at);
    free(rows.trees.at);
    free(rows.failures.at);
    free(rows.checks.at);
}
