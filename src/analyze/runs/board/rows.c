#include "analyze/runs/board/rows.h"

#include <math.h>

#include "analyze/runs/board/ratios.h"
#include "base/number.h"
#include "base/sort.h"
#include "stats/series.h"

/* What each median is of. The cost's figure is the input's. */
static const struct {
    hl_launch_figure figure;
    hl_launch_mode mode;
} sources[HL_SCORE_MEDIANS] = {
    [HL_SCORE_FIRST] = {HL_LAUNCH_FIRST},
    [HL_SCORE_RSS] = {HL_LAUNCH_RSS},
    [HL_SCORE_RSS_PEAK] = {HL_LAUNCH_RSS_PEAK},
    [HL_SCORE_COLD_FIRST] = {HL_LAUNCH_FIRST, HL_MODE_COLD},
    [HL_SCORE_WARM_FIRST] = {HL_LAUNCH_FIRST, HL_MODE_WARM},
    [HL_SCORE_TTFP_COLD] = {HL_LAUNCH_TTFP, HL_MODE_COLD},
    [HL_SCORE_TTFP_WARM] = {HL_LAUNCH_TTFP, HL_MODE_WARM},
    [HL_SCORE_TTI_COLD] = {HL_LAUNCH_TTI, HL_MODE_COLD},
    [HL_SCORE_TTI_WARM] = {HL_LAUNCH_TTI, HL_MODE_WARM},
    [HL_SCORE_CTI_COLD] = {HL_LAUNCH_CPU_TO_IDLE, HL_MODE_COLD},
    [HL_SCORE_CTI_WARM] = {HL_LAUNCH_CPU_TO_IDLE, HL_MODE_WARM},
    [HL_SCORE_TICK_INS] = {HL_LAUNCH_TICK_INS},
    [HL_SCORE_DRAW_INS] = {HL_LAUNCH_DRAW_INS},
};

/* What is gathered over a row's variants. */
typedef struct {
    double least_other, most_other;
    uint32_t unit;
    hl_str check;
} row_notes;

static hl_str text_of(const hl_row_maker *maker, uint32_t id)
{
    return hl_launches_text(maker->input->launches, id);
}

static const char *or_dash(hl_str text)
{
    return text.len ? text.ptr : "-";
}

hl_str hl_tree_name(const hl_launches *launches, uint64_t tree, hl_arena *arena)
{
    const char *commit = or_dash(hl_launches_text(launches, (uint32_t)(tree >> 32)));
    hl_str commercial = hl_launches_text(launches, (uint32_t)tree);
    return launches->from_suite && !commercial.len
               ? hl_str_printf(arena, "%s", commit)
               : hl_str_printf(arena, "%s+%s", commit, or_dash(commercial));
}

static int in_byte_order(const void *a, const void *b)
{
    return hl_str_compare(*(const hl_str *)a, *(const hl_str *)b);
}

/* Sorts the maker's texts and drops those that repeat. */
static void keep_distinct_texts(hl_row_maker *maker)
{
    if (maker->texts.len < 2)
        return;
    qsort(maker->texts.at, maker->texts.len, sizeof(hl_str), in_byte_order);
    size_t kept = 1;
    for (size_t i = 1; i < maker->texts.len; i++)
        if (!hl_str_eq(maker->texts.at[i], maker->texts.at[kept - 1]))
            maker->texts.at[kept++] = maker->texts.at[i];
    maker->texts.len = kept;
}

static hl_str *copy_texts(hl_row_maker *maker, const hl_str *texts, size_t count)
{
    return count ? memcpy(HL_ARENA_NEW(&maker->arena, hl_str, count), texts, count * sizeof *texts)
                 : NULL;
}

static void note_failure(hl_row_maker *maker, hl_str variant, const hl_launch_record *launch)
{
    uint32_t why = launch->texts[HL_LAUNCH_FAILURE];
    HL_PUSH(maker->failures,
            hl_str_printf(&maker->arena, "%s r%s: %s%s", variant.ptr,
                          or_dash(text_of(maker, launch->texts[HL_LAUNCH_RUN])), why ? "" : "no ",
                          why ? text_of(maker, why).ptr : maker->input->measure.metric.ptr));
}

static void take_good(hl_row_maker *maker, const hl_launch_record *launch, hl_score *score)
{
    const hl_launches *launches = maker->input->launches;
    double figures[HL_LAUNCH_FIGURES];
    hl_launch_figures(launches, launch, figures);
    HL_PUSH(maker->samples[HL_SCORE_COST], figures[maker->input->measure.figure]);
#pragma GCC unroll 16
    for (size_t i = HL_SCORE_COST + 1; i < HL_SCORE_MEDIANS; i++)
        if ((!sources[i].mode || sources[i].mode == launch->mode) &&
            (launch->figures >> sources[i].figure & 1))
            HL_PUSH(maker->samples[i], figures[sources[i].figure]);
    if (figures[HL_LAUNCH_OTHER_CORES] > score->other_cores)
        score->other_cores = figures[HL_LAUNCH_OTHER_CORES];
    hl_str check = text_of(maker, launch->texts[HL_LAUNCH_CHECK]);
    if (check.len && !(maker->texts.len && HL_LAST(maker->texts).ptr == check.ptr))
        HL_PUSH(maker->texts, check);
    score->count++;
}

/* False if the group has no good launch. */
static bool score_group(hl_row_maker *maker, const hl_launch_group *group, hl_board_row *row,
                        row_notes *notes, hl_score *score)
{
    const hl_launches *launches = maker->input->launches;
    *score = (hl_score){text_of(maker, group->variant), .first_launch = group->first};
    for (size_t i = 0; i < HL_SCORE_MEDIANS; i++)
        maker->samples[i].len = 0;
    maker->texts.len = 0;
    for (uint32_t at = group->first; at != HL_NONE; at = launches->all.at[at].next) {
        const hl_launch_record *launch = &launches->all.at[at];
        if (!maker->trees.len || HL_LAST(maker->trees) != hl_tree_of(launch))
            HL_PUSH(maker->trees, hl_tree_of(launch));
        if (!launch->texts[HL_LAUNCH_FAILURE] && launch->mode != HL_MODE_COLD) {
            double other = hl_launch_value(launches, launch, HL_LAUNCH_OTHER_CORES);
            notes->least_other = other < notes->least_other ? other : notes->least_other;
            notes->most_other = other > notes->most_other ? other : notes->most_other;
        }
        if (!hl_launch_is_good(launch, maker->input->measure.figure)) {
            note_failure(maker, score->variant, launch);
            continue;
        }
        uint32_t unit = launch->texts[HL_LAUNCH_UNIT];
        if (score->count == 0)
            row->unit = text_of(maker, unit);
        row->mixes_units |= unit && notes->unit && unit != notes->unit;
        notes->unit = unit ? unit : notes->unit;
        take_good(maker, launch, score);
    }
    if (score->count == 0)
        return false;
    for (size_t i = 0; i < HL_SCORE_MEDIANS; i++)
        score->medians[i] =
            maker->samples[i].len ? hl_median(maker->samples[i].at, maker->samples[i].len) : NAN;
    score->least = maker->samples[HL_SCORE_COST].at[0];
    score->most = HL_LAST(maker->samples[HL_SCORE_COST]);
    keep_distinct_texts(maker);
    score->checks = copy_texts(maker, maker->texts.at, maker->texts.len);
    score->check_count = (uint32_t)maker->texts.len;
    return true;
}

static void enter_contest(const hl_contest *contest, const hl_score *score, hl_board_row *row,
                          row_notes *notes)
{
    bool takes_part = hl_str_eq(score->variant, contest->subject);
    if (takes_part)
        row->subject = score;
    for (size_t i = 0; i < HL_MOST_BASELINES; i++) {
        if (hl_str_eq(score->variant, contest->baselines[i])) {
            row->baselines[i] = score;
            takes_part = true;
        }
    }
    for (size_t i = 0; takes_part && i < score->check_count; i++) {
        row->checks_agree &= !notes->check.len || hl_str_eq(notes->check, score->checks[i]);
        notes->check = score->checks[i];
    }
}

static void name_trees(hl_row_maker *maker, hl_board_row *row)
{
    maker->texts.len = 0;
    for (size_t i = 0; i < maker->trees.len; i++) {
        if (!maker->last_tree_name.len || maker->last_tree != maker->trees.at[i]) {
            maker->last_tree = maker->trees.at[i];
            maker->last_tree_name =
                hl_tree_name(maker->input->launches, maker->last_tree, &maker->arena);
        }
        HL_PUSH(maker->texts, maker->last_tree_name);
    }
    keep_distinct_texts(maker);
    row->mixes_trees = maker->trees.len > 1;
    if (!row->mixes_trees) {
        row->tree = maker->last_tree_name;
        row->commit = text_of(maker, (uint32_t)(maker->last_tree >> 32));
        row->commercial = text_of(maker, (uint32_t)maker->last_tree);
        return;
    }
    maker->text.len = 0;
    for (size_t i = 0; i < maker->texts.len; i++)
        hl_buf_printf(&maker->text, "%s%s", i ? "," : "", maker->texts.at[i].ptr);
    row->tree = hl_str_copy(&maker->arena, hl_buf_str(&maker->text));
    row->commit = row->commercial = HL_S("");
}

void hl_row_make(hl_row_maker *maker, const hl_launch_workload *workload, hl_board_row *row)
{
    const hl_launches *launches = maker->input->launches;
    *row = (hl_board_row){text_of(maker, workload->name), HL_S(""), .checks_agree = true};
    row->is_startup = hl_str_starts(row->workload, HL_S("start:"));
    row->scores = maker->next_score;
    maker->next_score += workload->count;
    row_notes notes = {INFINITY, -INFINITY};
    maker->trees.len = maker->failures.len = 0;
    for (uint32_t at = workload->first; at != HL_NONE; at = launches->groups.at[at].next) {
        hl_score *score = &row->scores[row->score_count];
        if (score_group(maker, &launches->groups.at[at], row, &notes, score)) {
            row->score_count++;
            enter_contest(&maker->board->contest, score, row, &notes);
        }
    }
    row->failures = copy_texts(maker, maker->failures.at, maker->failures.len);
    row->failure_count = (uint32_t)maker->failures.len;
    if (notes.most_other > notes.least_other)
        row->other_range = hl_round_places(notes.most_other - notes.least_other, 3);
    name_trees(maker, row);
    hl_row_rate(maker, row);
}

void hl_row_maker_free(hl_row_maker *maker)
{
    for (size_t i = 0; i < HL_SCORE_MEDIANS; i++)
        free(maker->samples[i].at);
    free(maker->texts.at);
    free(maker->failures.at);
    free(maker->trees.at);
    free(maker->sides[0].at);
    free(maker->sides[1].at);
    hl_buf_free(&maker->text);
}
