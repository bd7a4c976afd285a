#include <math.h>

#include "analyze/runs/board/steps.h"
#include "base/sort.h"

bool hl_board_compares(const hl_board_sides *sides, hl_str variant)
{
    return hl_str_eq(sides->subject, variant) || hl_str_eq(sides->baselines[0], variant) ||
           hl_str_eq(sides->baselines[1], variant);
}

static bool has_variant(const hl_arch_maker *maker, hl_str name)
{
    return HL_ANY(i, maker->variants.len, hl_str_eq(maker->variants.at[i].name, name));
}

/* The first or last variant, in the order of the suite or else the file, that is on no side yet. */
static hl_str free_variant(const hl_arch_maker *maker, const hl_board_sides *sides, bool last)
{
    const hl_board_variant *best = NULL;
    HL_EACH (const hl_board_variant, variant, maker->variants)
        if (!hl_board_compares(sides, variant->name) &&
            (!best || (variant->place >= best->place) == last))
            best = variant;
    return best ? best->name : HL_S("");
}

static hl_board_sides choose_sides(const hl_arch_maker *maker)
{
    hl_board_sides sides = maker->board->named;
    const hl_board_sides classic = {HL_S("jit"), {HL_S("ncpu"), HL_S("nship")}};
    bool has_natives = has_variant(maker, classic.baselines[0]) ||
                       has_variant(maker, classic.baselines[1]) ||
                       (has_variant(maker, classic.subject) && maker->variants.len == 1);
    bool looks_classic =
        has_natives || (has_variant(maker, classic.subject) && maker->is_from_script);
    bool has_baselines = sides.baselines[0].len;
    if (!sides.subject.len)
        sides.subject = looks_classic && !hl_board_compares(&sides, classic.subject)
                            ? classic.subject
                            : free_variant(maker, &sides, true);
    for (size_t i = 0, chosen = 0; !has_baselines && i < HL_MOST_BASELINES; i++) {
        hl_str name = has_natives ? classic.baselines[i] : free_variant(maker, &sides, false);
        if (!hl_board_compares(&sides, name))
            sides.baselines[chosen++] = name;
    }
    for (size_t i = 0; i < HL_MOST_BASELINES; i++)
        if (!sides.baselines[i].len)
            sides.baselines[i] = HL_S("");
    return sides;
}

/* A row without a ratio ranks as 0. */
HL_DEFINE_SORT(sort_worst_first, hl_board_row,
               fmax(a->ratios[0].value, 0) > fmax(b->ratios[0].value, 0))

static void warn_of_rows(const hl_board_arch *arch, const char *file, const hl_observer *observer)
{
    static const char *const faults[] = {
        "whose launches are from several trees, and so get no line in the history",
        "whose launches count in different units",
        "with a ratio that rounds to 0, which the means and counts leave out",
    };
    size_t counts[HL_COUNT(faults)] = {0};
    const char *firsts[HL_COUNT(faults)] = {0};
    for (const hl_board_row *row = arch->rows; row < arch->rows + arch->row_count; row++) {
        bool has_zero_ratio =
            !row->is_startup && (row->ratios[0].value == 0 || row->ratios[1].value == 0);
        const bool has_fault[] = {row->mixes_trees, row->mixes_units, has_zero_ratio};
        for (size_t k = 0; k < HL_COUNT(faults); k++)
            if (has_fault[k] && counts[k]++ == 0)
                firsts[k] = row->workload.ptr;
    }
    for (size_t k = 0; k < HL_COUNT(faults); k++)
        if (counts[k])
            hl_notify(observer, HL_NOTICE_CHOICE, "%s: workloads %s: %zu, the first %s", file,
                      faults[k], counts[k], firsts[k]);
}

/* Of trees with as many launches, the one seen first. */
static hl_source_tree commonest_tree(hl_arch_maker *maker)
{
    typedef struct {
        hl_source_tree tree;
        size_t launches;
    } tally;
    HL_AUTOFREE HL_VEC(tally) tallies = {0};
    HL_AUTO(hl_strings) names = {0};
    HL_EACH_OF (const hl_board_file, file, maker->files, maker->input->source_count) {
        for (hl_run_walk at = {file->runs}; file->runs && hl_run_walk_next(&at);) {
            hl_source_tree tree = hl_tree_of(maker, file, at.run);
            size_t index = hl_strings_intern(&names, tree.name) - 1;
            if (index >= tallies.len)
                HL_PUSH(tallies, (tally){tree});
            tallies.at[index].launches += file->has_launches || !at.failure;
        }
    }
    tally best = {0};
    for (size_t i = 0; i < tallies.len; i++)
        if (tallies.at[i].launches > best.launches)
            best = tallies.at[i];
    return best.tree;
}

static void add_arch(hl_arch_maker *maker, const hl_board_source *last)
{
    hl_board *board = maker->board;
    if (board->arches.len == 0)
        board->sides = choose_sides(maker);
    hl_board_arch arch = {hl_str_copy(&board->arena, hl_str_of(maker->input->name)),
                          hl_launches_host(last->runs, &board->arena)};
    hl_arch_make_rows(maker, &arch);
    hl_arch_rate(maker, &arch);
    warn_of_rows(&arch, last->file, maker->input->observer);
    sort_worst_first(arch.rows, arch.row_count);
    HL_PUSH(board->arches, arch);
    board->tree = commonest_tree(maker);
    board->settle = hl_launches_last_label(last->runs, HL_S(HL_SETTLE_LABEL));
    for (size_t i = 0; i < maker->variants.len; i++)
        hl_strings_intern(&board->variants, maker->variants.at[i].name);
}

bool hl_board_add(hl_board *board, const hl_board_input *input, hl_error *err)
{
    hl_arch_maker maker = {board, input};
    const hl_board_source *last =
        input->source_count ? &input->sources[input->source_count - 1] : NULL;
    bool ok = hl_arch_gather(&maker, err);
    if (ok && last && maker.parts.len)
        add_arch(&maker, last);
    else if (ok)
        hl_notify(input->observer, HL_NOTICE_DAMAGE, "%s: it has no launches%s, so %s is left out",
                  last ? last->file : input->name, maker.has_runs ? " that pass the filters" : "",
                  input->name);
    for (size_t i = 0; i < input->source_count; i++)
        hl_run_table_free(&maker.files[i].table);
    free(maker.parts.at);
    free(maker.variants.at);
    hl_strings_free(&maker.workloads);
    hl_arena_free(&maker.arena);
    return ok;
}

bool hl_board_check(hl_board *board, hl_error *err)
{
    if (board->arches.len == 0)
        return hl_fail(err, HL_ERR_INPUT, "there is no usable launch, so nothing was written");
    const hl_board_sides *named = &board->named;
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
    return hl_str_eq(board->sides.subject, HL_S("jit")) &&
           hl_str_eq(board->sides.baselines[0], HL_S("ncpu")) &&
           hl_str_eq(board->metric, HL_S("cpu"));
}

hl_history_entry hl_board_entry(const hl_board *board, const hl_board_arch *arch,
                                const hl_board_row *row)
{
    hl_history_entry entry = {
        {row->tree.commit, row->tree.commercial, arch->name,
         row->workload, [HL_ENTRY_DATE] = board->date},
        {row->ratios[0].value, row->ratios[1].value, hl_score_cost(row->subject),
         hl_score_cost(row->baselines[0]),
         hl_score_median(row->subject, HL_LAUNCH_FIRST, HL_COLD_MODE),
         hl_score_median(row->subject, HL_LAUNCH_FIRST, HL_WARM_MODE),
         hl_score_median(row->subject, HL_LAUNCH_TTFP, HL_WARM_MODE),
         hl_score_median(row->subject, HL_LAUNCH_TTI, HL_COLD_MODE),
         hl_score_median(row->subject, HL_LAUNCH_RSS, HL_ANY_MODE), NAN},
    };
    if (!hl_board_is_classic(board)) {
        entry.texts[HL_ENTRY_SUBJECT] = board->sides.subject;
        entry.texts[HL_ENTRY_BASELINE] = board->sides.baselines[0];
        entry.texts[HL_ENTRY_METRIC] = board->metric;
        entry.texts[HL_ENTRY_UNIT] = board->metric_unit;
        entry.texts[HL_ENTRY_BETTER] = board->more_is_better ? HL_S("higher") : HL_S("lower");
    }
    return entry;
}

void hl_board_free(hl_board *board)
{
    free(board->arches.at);
    hl_doubts_free(&board->doubts);
    hl_strings_free(&board->variants);
    hl_arena_free(&board->arena);
}
