#include "analyze/runs/board/board.h"

#include <math.h>
#include <stdatomic.h>

#include "analyze/runs/board/ratios.h"
#include "base/threads.h"

enum { FEWEST_ROWS_FOR_A_THREAD = 256 };

static bool has_variant(const hl_launches *launches, hl_str name)
{
    for (size_t i = 0; i < launches->variants.len; i++)
        if (hl_str_eq(hl_launches_text(launches, launches->variants.at[i].name), name))
            return true;
    return false;
}

static bool takes_part(const hl_contest *contest, hl_str name)
{
    return hl_str_eq(contest->subject, name) || hl_str_eq(contest->baselines[0], name) ||
           hl_str_eq(contest->baselines[1], name);
}

/* The first or last variant, in the order of the suite or else the file, that has no role yet. */
static hl_str free_variant(const hl_launches *launches, const hl_contest *contest, bool last)
{
    const hl_launch_variant *best = NULL;
    for (size_t i = 0; i < launches->variants.len; i++) {
        const hl_launch_variant *variant = &launches->variants.at[i];
        if (!takes_part(contest, hl_launches_text(launches, variant->name)) &&
            (!best || (variant->place >= best->place) == last))
            best = variant;
    }
    return hl_launches_text(launches, best ? best->name : 0);
}

static void choose_contest(hl_contest *contest, const hl_launches *launches)
{
    const hl_contest classic = {HL_S("jit"), {HL_S("ncpu"), HL_S("nship")}};
    bool has_natives = has_variant(launches, classic.baselines[0]) ||
                       has_variant(launches, classic.baselines[1]) ||
                       (has_variant(launches, classic.subject) && launches->variants.len == 1);
    bool looks_classic =
        has_natives || (has_variant(launches, classic.subject) && !launches->from_suite);
    bool has_baselines = contest->baselines[0].len;
    if (!contest->subject.len)
        contest->subject = looks_classic && !takes_part(contest, classic.subject)
                               ? classic.subject
                               : free_variant(launches, contest, true);
    for (size_t i = 0, chosen = 0; !has_baselines && i < HL_MOST_BASELINES; i++) {
        hl_str name = has_natives ? classic.baselines[i] : free_variant(launches, contest, false);
        if (!takes_part(contest, name))
            contest->baselines[chosen++] = name;
    }
    for (size_t i = 0; i < HL_MOST_BASELINES; i++)
        if (!contest->baselines[i].len)
            contest->baselines[i] = HL_S("");
}

typedef struct {
    const hl_board *board;
    const hl_board_input *input;
    hl_ids workloads;
    hl_board_row *rows;
    hl_arena *arenas;
    size_t parts;
    atomic_size_t next_part;
} row_work;

/* A part's rows and scores lie together, so that no thread waits for a page that another is being
 * given. */
static void make_rows(void *context)
{
    row_work *work = context;
    const hl_launch_workload *workloads = work->input->launches->workloads.at;
    for (size_t part; (part = atomic_fetch_add(&work->next_part, 1)) < work->parts;) {
        size_t first = work->workloads.len * part / work->parts;
        size_t end = work->workloads.len * (part + 1) / work->parts;
        size_t groups = 0;
        for (size_t i = first; i < end; i++)
            groups += workloads[work->workloads.at[i]].count;
        hl_row_maker maker = {work->board, work->input};
        maker.next_score = HL_ARENA_UNSET(&maker.arena, hl_score, groups);
        for (size_t i = first; i < end; i++)
            hl_row_make(&maker, &workloads[work->workloads.at[i]], &work->rows[i]);
        work->arenas[part] = maker.arena;
        hl_row_maker_free(&maker);
    }
}

typedef struct {
    double ratio;
    const hl_board_row *row;
} ranked_row;

#define HL_SORT_NAME sort_worst_first
#define HL_SORT_TYPE ranked_row
#define HL_SORT_BEFORE(a, b) ((a)->ratio > (b)->ratio)
#include "base/sort_template.h"

static void rank_rows(hl_board *board, hl_board_arch *arch, const hl_board_row *rows)
{
    ranked_row *ranked = HL_NEW(ranked_row, arch->row_count);
    for (size_t i = 0; i < arch->row_count; i++) {
        double ratio = rows[i].ratios[0].value;
        ranked[i] = (ranked_row){isnan(ratio) ? 0 : ratio, &rows[i]};
    }
    sort_worst_first(ranked, arch->row_count);
    arch->rows = HL_ARENA_NEW(&board->arena, const hl_board_row *, arch->row_count);
    for (size_t i = 0; i < arch->row_count; i++)
        arch->rows[i] = ranked[i].row;
    free(ranked);
}

static bool mixes_trees(const hl_board_row *row)
{
    return row->mixes_trees;
}

static bool mixes_units(const hl_board_row *row)
{
    return row->mixes_units;
}

static bool rounds_to_zero(const hl_board_row *row)
{
    return !row->is_startup && (row->ratios[0].value == 0 || row->ratios[1].value == 0);
}

static void warn_of_rows(const hl_board_row *rows, size_t count, const hl_board_input *input)
{
    static const struct {
        bool (*holds)(const hl_board_row *row);
        const char *what;
    } faults[] = {
        {mixes_trees, "whose launches are from several trees, and so get no line in the history"},
        {mixes_units, "whose launches count in different units"},
        {rounds_to_zero, "with a ratio that rounds to 0, which the means and counts leave out"},
    };
    size_t counts[HL_COUNT(faults)] = {0};
    const char *firsts[HL_COUNT(faults)] = {0};
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < HL_COUNT(faults); k++)
            if (faults[k].holds(&rows[i]) && counts[k]++ == 0)
                firsts[k] = rows[i].workload.ptr;
    for (size_t k = 0; k < HL_COUNT(faults); k++)
        if (counts[k])
            hl_notify(input->observer, HL_NOTICE_CHOICE, "%s: workloads %s: %zu, the first %s",
                      input->file, faults[k].what, counts[k], firsts[k]);
}

static void choose_tree(hl_board *board, const hl_launches *launches)
{
    typedef struct {
        uint64_t tree;
        size_t launches;
    } vote;
    HL_VEC(vote) votes = {0};
    hl_map indexes = {0};
    uint32_t last = HL_NONE;
    for (size_t i = 0; i < launches->all.len; i++) {
        uint64_t tree = hl_tree_of(&launches->all.at[i]);
        if (launches->all.at[i].group == HL_NONE)
            continue;
        if (last == HL_NONE || votes.at[last].tree != tree)
            last = hl_map_intern(&indexes, tree, 0, votes.len);
        if (last >= votes.len)
            HL_PUSH(votes, (vote){tree});
        votes.at[last].launches++;
    }
    vote best = {0};
    for (size_t i = 0; i < votes.len; i++)
        if (votes.at[i].launches > best.launches)
            best = votes.at[i];
    board->commit = hl_launches_text(launches, (uint32_t)(best.tree >> 32));
    board->commercial = hl_launches_text(launches, (uint32_t)best.tree);
    board->tree = hl_tree_name(launches, best.tree, &board->arena);
    board->settle = hl_launches_text(launches, launches->settle);
    free(votes.at);
    hl_map_free(&indexes);
}

static bool choose_workloads(const hl_board_input *input, hl_ids *chosen, hl_error *err)
{
    const hl_launches *launches = input->launches;
    const hl_view_options *view = input->view;
    for (uint32_t i = 0; i < launches->workloads.len; i++) {
        hl_str name = hl_launches_text(launches, launches->workloads.at[i].name);
        if (hl_view_keeps_name(view, name))
            HL_PUSH(*chosen, i);
    }
    return hl_regex_check(view->focus, err) && hl_regex_check(view->ignore, err);
}

static bool adopt_measure(hl_board *board, const hl_board_input *input, hl_error *err)
{
    const hl_board_measure *measure = &input->measure;
    if (board->arches.len == 0) {
        board->metric = hl_str_copy(&board->arena, measure->metric);
        board->metric_unit = hl_str_copy(&board->arena, measure->unit);
        board->more_is_better = measure->more_is_better;
        choose_contest(&board->contest, input->launches);
    }
    if (hl_str_eq(board->metric, measure->metric) && hl_str_eq(board->metric_unit, measure->unit))
        return true;
    return hl_fail(
        err, HL_ERR_INPUT,
        "%s measures %s in %s, and the files before it %s in %s; choose one with --metric",
        input->file, measure->metric.ptr, measure->unit.ptr, board->metric.ptr,
        board->metric_unit.ptr);
}

static void add_arch(hl_board *board, row_work *work)
{
    const hl_board_input *input = work->input;
    hl_launches *launches = input->launches;
    hl_launches_drop_repeats(launches);
    size_t count = work->workloads.len;
    work->parts = HL_MAX(HL_MIN(input->threads, count / FEWEST_ROWS_FOR_A_THREAD), 1);
    work->rows = HL_ARENA_UNSET(&board->arena, hl_board_row, count);
    work->arenas = HL_ARENA_NEW(&board->arena, hl_arena, work->parts);
    hl_threads_run(work->parts, make_rows, work);
    for (size_t i = 0; i < work->parts; i++)
        HL_PUSH(board->more_arenas, work->arenas[i]);
    hl_board_arch arch = {hl_str_copy(&board->arena, hl_str_of(input->name)),
                          hl_launches_text(launches, launches->host), .row_count = count};
    rank_rows(board, &arch, work->rows);
    hl_arch_rate(&arch, work->rows, board->margin);
    warn_of_rows(work->rows, count, input);
    HL_PUSH(board->arches, arch);
    choose_tree(board, launches);
    for (size_t i = 0; i < launches->variants.len; i++)
        hl_strings_intern(&board->variants,
                          hl_launches_text(launches, launches->variants.at[i].name));
    HL_PUSH(board->more_arenas, launches->strings.arena);
    launches->strings.arena = (hl_arena){0};
}

bool hl_board_add(hl_board *board, const hl_board_input *input, hl_error *err)
{
    row_work work = {board, input};
    bool ok = choose_workloads(input, &work.workloads, err);
    if (ok && work.workloads.len == 0)
        hl_notify(input->observer, HL_NOTICE_DAMAGE, "%s: it has no launches%s, so %s is left out",
                  input->file, input->launches->all.len ? " that pass the filters" : "",
                  input->name);
    else if (ok && (ok = adopt_measure(board, input, err)))
        add_arch(board, &work);
    free(work.workloads.at);
    return ok;
}

bool hl_board_check(hl_board *board, const hl_contest *named, hl_error *err)
{
    if (board->arches.len == 0)
        return hl_fail(err, HL_ERR_INPUT, "there is no usable launch, so nothing was written");
    size_t seen = hl_strings_count(&board->variants);
    const hl_str names[] = {named->subject, named->baselines[0], named->baselines[1]};
    for (size_t i = 0; i < HL_COUNT(names); i++)
        if (hl_strings_intern(&board->variants, names[i]) >= seen)
            return hl_fail(err, HL_ERR_INPUT, "no launch is of the variant '%s'; there are %s",
                           names[i].ptr,
                           hl_strings_list(&board->variants, seen, &board->arena).ptr);
    return true;
}

bool hl_board_is_classic(const hl_board *board)
{
    return hl_str_eq(board->contest.subject, HL_S("jit")) &&
           hl_str_eq(board->contest.baselines[0], HL_S("ncpu")) &&
           hl_str_eq(board->metric, HL_S("cpu"));
}

hl_history_entry hl_board_entry(const hl_board *board, const hl_board_arch *arch,
                                const hl_board_row *row)
{
    hl_history_entry entry = {
        {row->commit, row->commercial, arch->name, row->workload, [HL_ENTRY_DATE] = board->date},
        {row->ratios[0].value, row->ratios[1].value,
         hl_score_median_of(row->subject, HL_SCORE_COST),
         hl_score_median_of(row->baselines[0], HL_SCORE_COST),
         hl_score_median_of(row->subject, HL_SCORE_COLD_FIRST),
         hl_score_median_of(row->subject, HL_SCORE_WARM_FIRST),
         hl_score_median_of(row->subject, HL_SCORE_TTFP_WARM),
         hl_score_median_of(row->subject, HL_SCORE_TTI_COLD),
         hl_score_median_of(row->subject, HL_SCORE_RSS), NAN},
    };
    if (!hl_board_is_classic(board)) {
        entry.texts[HL_ENTRY_SUBJECT] = board->contest.subject;
        entry.texts[HL_ENTRY_BASELINE] = board->contest.baselines[0];
        entry.texts[HL_ENTRY_METRIC] = board->metric;
        entry.texts[HL_ENTRY_UNIT] = board->metric_unit;
        entry.texts[HL_ENTRY_BETTER] = board->more_is_better ? HL_S("higher") : HL_S("lower");
    }
    return entry;
}

void hl_board_free(hl_board *board)
{
    for (size_t i = 0; i < board->more_arenas.len; i++)
        hl_arena_free(&board->more_arenas.at[i]);
    free(board->more_arenas.at);
    free(board->arches.at);
    hl_doubts_free(&board->doubts);
    hl_strings_free(&board->variants);
    hl_arena_free(&board->arena);
}
