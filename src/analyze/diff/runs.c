/* Compares benchmark results: each benchmark with its namesake, and all by their geometric mean. */
#include <math.h>

#include "analyze/diff/steps.h"
#include "analyze/runs/compare.h"
#include "model/runs/launches.h"

/* A benchmark's series, from each file of a side that has it. */
typedef HL_VEC(hl_run_series) sources;

typedef struct {
    sources sides[HL_SIDES];
} benchmark;

typedef struct {
    hl_comparison *comparison;
    hl_diff *diff;
    hl_run_table *tables;
    HL_VEC(benchmark) all; /* By the id of its name. */
    hl_arena values;
} matcher;

static void add_source(matcher *match, hl_str name, hl_side side, const hl_run_series *added)
{
    uint32_t id = hl_strings_intern(&match->diff->names, name);
    while (match->all.len <= id)
        HL_PUSH(match->all, (benchmark){0});
    HL_PUSH(match->all.at[id].sides[side], *added);
}

static void add_lone_pair(matcher *match, const hl_run_series *base, const hl_run_series *new)
{
    hl_str name = base->name;
    if (!hl_str_eq(name, new->name))
        name = hl_str_printf(&match->diff->arena, "%s → %s", name.ptr, new->name.ptr);
    add_source(match, name, HL_BASE, base);
    add_source(match, name, HL_NEW_SIDE, new);
}

/* Whether the variant that comes second in a file is the base all the same. A suite shuffles its
 * launches, so there the order of the suite's file counts, as it does on a board. */
static bool is_base(const hl_run_table *table, hl_str second)
{
    const hl_run_series *first = table->all.at;
    const hl_run_series *other = first;
    while (!hl_str_eq(other->variant, second))
        other++;
    return hl_variant_place(table->runs, other->measurements[0]) <
           hl_variant_place(table->runs, first->measurements[0]);
}

/* One file holds both sides if it has two series, or two variants. */
static bool match_within(matcher *match, hl_error *err)
{
    const hl_run_table *table = match->tables;
    const hl_run_series *all = table->all.at;
    hl_str variants[HL_SIDES] = {all->variant, all->variant};
    bool two_variants = true;
    for (size_t i = 0; i < table->all.len; i++) {
        if (hl_str_eq(variants[HL_BASE], variants[HL_NEW_SIDE]))
            variants[HL_NEW_SIDE] = all[i].variant;
        two_variants &= hl_str_eq(all[i].variant, variants[HL_BASE]) ||
                        hl_str_eq(all[i].variant, variants[HL_NEW_SIDE]);
    }
    two_variants &= !hl_str_eq(variants[HL_BASE], variants[HL_NEW_SIDE]);
    if (!two_variants && table->all.len != 2)
        return hl_fail(err, HL_ERR_USAGE,
                       "%s holds %zu benchmark%s, so it is not two sides; name a second file%s",
                       match->comparison->inputs->name, table->all.len,
                       table->all.len == 1 ? "" : "s",
                       table->all.len == 1 ? ""
                       : all->variant.len  ? ", or choose two variants with --focus or --ignore"
                                           : ", or choose two with --focus or --ignore");
    size_t base = two_variants && is_base(table, variants[HL_NEW_SIDE]);
    for (size_t side = 0; side < HL_SIDES; side++)
        match->diff->titles[side] =
            hl_str_printf(&match->diff->arena, "'%s'",
                          (two_variants ? variants[side ^ base] : all[side].name).ptr);
    if (table->all.len == 2)
        add_lone_pair(match, &all[base], &all[!base]);
    for (size_t i = 0; table->all.len > 2 && i < table->all.len; i++)
        add_source(match, all[i].benchmark,
                   hl_str_eq(all[i].variant, variants[base]) ? HL_BASE : HL_NEW_SIDE, &all[i]);
    return true;
}

/* For each id in `names`, whether some side has that name in two scopes. The caller frees it. */
static bool *find_namesakes(const matcher *match, hl_strings *names)
{
    HL_VEC(bool) recurs = {0};
    hl_map first_scopes = {0};
    for (size_t i = 0; i < match->comparison->count; i++) {
        for (size_t k = 0; k < match->tables[i].all.len; k++) {
            const hl_run_series *series = &match->tables[i].all.at[k];
            uint32_t name = hl_strings_intern(names, series->name);
            uint32_t scope = hl_strings_intern(names, series->scope);
            while (recurs.len <= name)
                HL_PUSH(recurs, false);
            recurs.at[name] |= hl_map_intern(&first_scopes, name, hl_side_of(match->comparison, i),
                                             scope) != scope;
        }
    }
    hl_map_free(&first_scopes);
    return recurs.at;
}

static void match_by_name(matcher *match)
{
    const hl_comparison *comparison = match->comparison;
    const hl_run_table *first_new = &match->tables[comparison->base_count];
    hl_strings names = {0};
    bool *recurs = find_namesakes(match, &names);
    /* With one benchmark a side, such as ./old and ./new, their names do not matter. */
    bool lone = true;
    for (size_t i = 0; i < comparison->count; i++) {
        const hl_run_table *first = i < comparison->base_count ? match->tables : first_new;
        lone &= match->tables[i].all.len == 1 &&
                hl_str_eq(match->tables[i].all.at->name, first->all.at->name);
    }
    hl_str base_name = match->tables->all.at->name;
    lone &= !hl_str_eq(base_name, first_new->all.at->name);
    for (size_t i = 0; i < comparison->count; i++) {
        for (size_t k = 0; k < match->tables[i].all.len; k++) {
            const hl_run_series *series = &match->tables[i].all.at[k];
            hl_str name = series->name;
            if (lone)
                name = hl_str_printf(&match->diff->arena, "%s → %s", base_name.ptr,
                                     first_new->all.at->name.ptr);
            else if (recurs && recurs[hl_strings_intern(&names, name)] && series->scope.len)
                name = hl_str_printf(&match->diff->arena, "%s (%s)", name.ptr, series->scope.ptr);
            add_source(match, name, hl_side_of(comparison, i), series);
        }
    }
    free(recurs);
    hl_strings_free(&names);
}

static double observations_in(hl_series_list side)
{
    uint64_t count = 0;
    for (size_t i = 0; i < side.len; i++)
        count += hl_series_spread_of(&side.at[i]).observations;
    return (double)count;
}

static hl_diff_row row_of(const hl_diff *diff, uint32_t id, const hl_match *one)
{
    hl_outcome found = one->outcome;
    hl_diff_row row = {hl_strings_get(&diff->names, id),
                       id,
                       .sides = {found.base, found.new},
                       .counts = {observations_in(one->base), observations_in(one->new)},
                       .change = found.change,
                       .p = found.p,
                       .unconfirmed = (float)found.unconfirmed};
    if (!hl_match_has_both_sides(one))
        row.presence = one->new.len ? HL_APPEARED : HL_VANISHED;
    if (one->samples.design == HL_AS_PAIRS)
        row.counts[HL_BASE] = row.counts[HL_NEW_SIDE] = (double)one->samples.base.count;
    row.significant = !(row.change.low <= 0 && row.change.high >= 0) &&
                      fabs(row.change.change) >= fmax(diff->min_change, HL_DIFF_FLOOR);
    return row;
}

/* The least that any benchmark in the mean shows of its noise, apart from those that ran once. */
static void find_coverage(hl_diff *diff, const hl_match *matches, size_t count, size_t shared)
{
    static const hl_coverage coverages[] = {[HL_AS_REPEATS] = HL_COVERS_REPEATS,
                                            [HL_AS_RUNS] = HL_COVERS_RUNS,
                                            [HL_AS_PHASES] = HL_COVERS_PHASES,
                                            [HL_AS_PAIRS] = HL_COVERS_PAIRS};
    size_t lone = 0;
    diff->coverage = HL_COVERS_RUNS;
    for (size_t i = 0; i < count; i++) {
        const hl_outcome *found = &matches[i].outcome;
        if (!hl_match_has_both_sides(&matches[i]) ||
            (diff->compared && !(found->base.value > 0 && found->new.value > 0)))
            continue;
        lone += isnan(found->base.variance + found->new.variance) ? 1 : 0;
        diff->coverage = HL_MIN(diff->coverage, coverages[matches[i].samples.design]);
    }
    if (lone >= (diff->compared ? diff->compared : shared))
        diff->coverage = HL_COVERS_NOTHING;
    else if (lone)
        HL_DIFF_NOTE(diff, "%zu of the benchmarks ran only once on a side, which shows no noise.",
                     lone);
}

/* Adds a row for each match, and returns how many of them both sides have. */
static size_t add_rows(hl_diff *diff, const uint32_t *ids, const hl_match *matches, size_t count)
{
    size_t shared = 0;
    bool with_overhead = false;
    for (size_t i = 0; i < count; i++) {
        HL_PUSH(diff->rows, row_of(diff, ids[i], &matches[i]));
        if (!hl_match_has_both_sides(&matches[i]))
            continue;
        shared++;
        with_overhead |= matches[i].with_overhead;
        for (hl_side side = 0; side < HL_SIDES; side++)
            diff->counts[side] += (uint64_t)HL_LAST(diff->rows).counts[side];
    }
    if (with_overhead)
        HL_DIFF_NOTE(diff,
                     "Some runs cost little more than starting the shell, so their benchmarks "
                     "are compared with the shell included.");
    return shared;
}

/* Benchmarks differ in scale, so they go by ratio. Those that one side lacks come last. */
static double size_of(const hl_diff_row *row)
{
    return isnan(row->change.change) ? -1 : fabs(log1p(fmax(row->change.change, -1)));
}

static bool compare_matches(matcher *match, hl_error *err)
{
    hl_diff *diff = match->diff;
    hl_match *matches = HL_ARENA_NEW(&match->values, hl_match, match->all.len);
    uint32_t *ids = HL_ARENA_NEW(&match->values, uint32_t, match->all.len);
    size_t count = 0;
    for (uint32_t id = 0; id < match->all.len; id++) {
        sources base = match->all.at[id].sides[HL_BASE];
        sources new = match->all.at[id].sides[HL_NEW_SIDE];
        if (!base.len && !new.len)
            continue;
        ids[count] = id;
        matches[count++] = (hl_match){{base.at, base.len}, {new.at, new.len}};
    }
    const hl_diff_options *given = match->comparison->options;
    diff->is_of_rounds = given->rounds_error_rate > 0;
    hl_compare_options options = {diff->min_change, given->noise, diff->order,
                                  given->rounds_error_rate, .shares_rounds = diff->is_of_rounds};
    hl_runs_comparison found = hl_compare_runs(matches, count, &options, &match->values);
    size_t shared = add_rows(diff, ids, matches, count);
    if (shared == 0 && !given->may_share_nothing)
        return hl_fail(err, HL_ERR_INPUT,
                       "%s and %s have no benchmark in common; `hotlap show` lists their names, "
                       "and --focus can choose one of each",
                       diff->titles[HL_BASE].ptr, diff->titles[HL_NEW_SIDE].ptr);
    diff->more_is_better = found.rules.more_is_better;
    diff->is_steady = found.rules.is_steady;
    diff->compared = found.suite.compared;
    diff->machine = found.suite.machine;
    diff->change = found.suite.mean.change;
    diff->totals[HL_BASE] = found.suite.mean.base.value;
    diff->totals[HL_NEW_SIDE] = found.suite.mean.new.value;
    hl_diff_set_allowance(match->comparison, found.suite.mean.allowance);
    find_coverage(diff, matches, count, shared);
    diff->all_rows = diff->rows.len;
    if (diff->compared < diff->rows.len)
        HL_DIFF_NOTE(
            diff,
            "The mean leaves out %zu of the %zu benchmarks, which are missing or 0 on a side.",
            diff->rows.len - diff->compared, diff->rows.len);
    hl_diff_control_discoveries(&diff->rows);
    hl_diff_sort(&diff->rows, size_of);
    return true;
}

static hl_str machine_of(const hl_run_table *table)
{
    return hl_measurement_label(table->runs, table->all.at->measurements[0],
                                HL_S(HL_MACHINE_LABEL));
}

static void note_other_machine(const matcher *match)
{
    hl_str first = machine_of(match->tables);
    for (size_t i = 1; i < match->comparison->count && first.len; i++) {
        hl_str other = machine_of(&match->tables[i]);
        if (other.len && !hl_str_eq(other, first)) {
            HL_DIFF_NOTE(match->diff,
                         "The results are from different machines, which no interval covers: %s, "
                         "and %s.",
                         first.ptr, other.ptr);
            return;
        }
    }
}

static bool build_tables(matcher *match, hl_error *err)
{
    const hl_comparison *comparison = match->comparison;
    const hl_run_table *first = match->tables;
    for (size_t i = 0; i < comparison->count; i++) {
        const hl_diff_input *input = &comparison->inputs[i];
        hl_run_table *table = &match->tables[i];
        if (!hl_run_table_build(input->capture->runs, comparison->options->view, table, err))
            return hl_fail_within(err, "%s", input->name);
        bool are_times = !isnan(hl_seconds_in(table->unit) + hl_seconds_in(first->unit));
        if (!hl_str_eq(table->metric, first->metric) ||
            !(are_times || hl_str_eq(table->unit, first->unit)))
            return hl_fail(err, HL_ERR_INPUT,
                           "cannot compare %s, which measures %s (%s), with %s, which measures %s "
                           "(%s); choose a metric that both have with --metric",
                           comparison->inputs->name, first->metric.ptr, first->unit.ptr,
                           input->name, table->metric.ptr, table->unit.ptr);
    }
    match->diff->metric = hl_str_copy(&match->diff->arena, first->metric);
    match->diff->unit = hl_str_copy(&match->diff->arena, first->unit);
    note_other_machine(match);
    return true;
}

bool hl_diff_runs(hl_comparison *comparison, hl_error *err)
{
    const hl_diff_options *options = comparison->options;
    if (options->normalize || options->by_path || hl_iterations_are_chosen(&options->iterations) ||
        (options->with_tree && !options->tree_is_optional))
        return hl_fail(err, HL_ERR_INPUT,
                       "benchmark results have no stacks or timeline, so --normalize, --by path, "
                       "--frame and flame graphs do not apply to them");
    matcher match = {comparison, comparison->diff, HL_NEW(hl_run_table, comparison->count)};
    match.diff->kind = HL_DIFF_OF_RUNS;
    bool ok = build_tables(&match, err);
    if (ok && comparison->alone)
        ok = match_within(&match, err);
    else if (ok)
        match_by_name(&match);
    ok = ok && compare_matches(&match, err);
    for (size_t i = 0; i < match.all.len; i++)
        for (hl_side side = 0; side < HL_SIDES; side++)
            free(match.all.at[i].sides[side].at);
    free(match.all.at);
    hl_arena_free(&match.values);
    for (size_t i = 0; i < comparison->count; i++)
        hl_run_table_free(&match.tables[i]);
    free(match.tables);
    return ok;
}
