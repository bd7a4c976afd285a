/* Compares benchmark results: each benchmark with its namesake, and all by their geometric mean. */
#include <math.h>

#include "analyze/diff/steps.h"
#include "analyze/runs/series.h"
#include "base/number.h"
#include "model/units.h"
#include "stats/compare.h"
#include "stats/paired.h"

/* A benchmark's series, from each file of a side that has it. */
typedef struct {
    const hl_run_series *series;
    const hl_run_table *table;
} source;

typedef HL_VEC(source) sources;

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

static void add_source(matcher *match, hl_str name, hl_side side, source added)
{
    uint32_t id = hl_strings_intern(&match->diff->names, name);
    while (match->all.len <= id)
        HL_PUSH(match->all, (benchmark){0});
    HL_PUSH(match->all.at[id].sides[side], added);
}

static void add_lone_pair(matcher *match, source base, source new)
{
    hl_str name = base.series->name;
    if (!hl_str_eq(name, new.series->name))
        name = hl_str_printf(&match->diff->arena, "%s → %s", name.ptr, new.series->name.ptr);
    add_source(match, name, HL_BASE, base);
    add_source(match, name, HL_NEW_SIDE, new);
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
                       table->all.len == 1 ? "" : ", or choose two with --focus or --ignore");
    size_t base = two_variants && hl_str_eq(variants[HL_NEW_SIDE], HL_S("base"));
    for (size_t side = 0; side < HL_SIDES; side++)
        match->diff->titles[side] =
            hl_str_printf(&match->diff->arena, "'%s'",
                          (two_variants ? variants[side ^ base] : all[side].name).ptr);
    if (table->all.len == 2)
        add_lone_pair(match, (source){&all[base], table}, (source){&all[!base], table});
    for (size_t i = 0; table->all.len > 2 && i < table->all.len; i++)
        add_source(match, all[i].benchmark,
                   hl_str_eq(all[i].variant, variants[base]) ? HL_BASE : HL_NEW_SIDE,
                   (source){&all[i], table});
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
            add_source(match, name, hl_side_of(comparison, i), (source){series, &match->tables[i]});
        }
    }
    free(recurs);
    hl_strings_free(&names);
}

static hl_str label_of(source from, size_t index, hl_str key)
{
    return hl_measurement_label(from.table->runs, from.series->measurements[index], key);
}

/* In the first file's unit. A fork's repeats are not independent, so each fork counts as one. */
static hl_sample sample_within_file(matcher *match, source from)
{
    const hl_run_series *series = from.series;
    double scale = hl_str_eq(from.table->unit, match->tables->unit)
                       ? 1
                       : hl_seconds_in(from.table->unit) / hl_seconds_in(match->tables->unit);
    double *values = HL_ARENA_NEW(&match->values, double, series->count);
    size_t forks = 0;
    for (size_t start = 0, end = 1; end <= series->count; end++) {
        if (end < series->count && hl_str_eq(label_of(from, start, HL_S(HL_FORK_LABEL)),
                                             label_of(from, end, HL_S(HL_FORK_LABEL))))
            continue;
        values[forks++] = scale * hl_geometric_mean_of(series->values + start, end - start).value;
        start = end;
    }
    if (forks > 1)
        return (hl_sample){values, forks};
    for (size_t i = 0; i < series->count; i++)
        values[i] = scale * series->values[i];
    const hl_measurement *first = series->measurements[0];
    return series->count == 1 ? (hl_sample){values, 1, first->stands_for, first->variation}
                              : (hl_sample){values, series->count};
}

/* Several files count as one value each. */
static hl_sample sample_of_side(matcher *match, const sources *side)
{
    if (side->len == 1)
        return sample_within_file(match, side->at[0]);
    double *values = HL_ARENA_NEW(&match->values, double, side->len);
    for (size_t i = 0; i < side->len; i++)
        values[i] = hl_sample_mean(sample_within_file(match, side->at[i])).value;
    return (hl_sample){values, side->len};
}

static double error_rate_of(source from)
{
    hl_fixed stated;
    bool usable = hl_parse_fixed(label_of(from, 0, HL_S(HL_ERROR_RATE_LABEL)), &stated) && stated;
    return usable ? fmin(hl_fixed_to_double(stated), HL_ERROR_RATE) : HL_ERROR_RATE;
}

/* Takes the rounds that both series have as pairs, as `bench` does, if they are two or more and
 * most of them. */
static void pair_up(matcher *match, source base, source new, hl_samples *samples)
{
    hl_strings rounds = {0};
    uint32_t *base_of_round = hl_alloc_ids(base.series->count + new.series->count + 1);
    double *base_values = HL_ARENA_NEW(&match->values, double, new.series->count);
    double *new_values = HL_ARENA_NEW(&match->values, double, new.series->count);
    size_t pairs = 0;
    bool are_positive = true;
    for (uint32_t i = 0; i < base.series->count; i++)
        base_of_round[hl_strings_intern(&rounds, label_of(base, i, HL_S(HL_ROUND_LABEL)))] = i;
    for (size_t i = 0; i < new.series->count; i++) {
        uint32_t round = hl_strings_intern(&rounds, label_of(new, i, HL_S(HL_ROUND_LABEL)));
        if (round == 0 || base_of_round[round] == HL_NONE)
            continue;
        base_values[pairs] = base.series->values[base_of_round[round]];
        new_values[pairs] = new.series->values[i];
        are_positive &= base_values[pairs] > 0 && new_values[pairs] > 0;
        pairs++;
        base_of_round[round] = HL_NONE;
    }
    if (are_positive && pairs > 1 && 2 * pairs > HL_MAX(base.series->count, new.series->count))
        *samples = (hl_samples){
            {base_values, pairs}, {new_values, pairs}, HL_AS_PAIRS, error_rate_of(base)};
    free(base_of_round);
    hl_strings_free(&rounds);
}

/* A row without a change yet, and its samples if both sides have it. */
static hl_diff_row start_row(matcher *match, uint32_t id, hl_samples *samples)
{
    const sources *sides = match->all.at[id].sides;
    hl_diff_row row = {hl_strings_get(&match->diff->names, id), id, .change = {NAN, NAN, NAN},
                       .p = NAN};
    hl_sample *each[] = {&samples->base, &samples->new};
    for (hl_side side = 0; side < HL_SIDES; side++) {
        row.sides[side] = (hl_estimate){NAN, NAN, 0};
        if (sides[side].len == 0) {
            row.presence = side == HL_BASE ? HL_APPEARED : HL_VANISHED;
            continue;
        }
        *each[side] = sample_of_side(match, &sides[side]);
        row.sides[side] = hl_sample_mean(*each[side]);
        for (size_t i = 0; i < sides[side].len; i++)
            row.counts[side] += (double)hl_series_spread_of(sides[side].at[i].series).observations;
    }
    samples->design =
        sides[HL_BASE].len > 1 && sides[HL_NEW_SIDE].len > 1 ? HL_AS_RUNS : HL_AS_REPEATS;
    if (match->comparison->alone && row.presence == HL_ON_BOTH_SIDES)
        pair_up(match, sides[HL_BASE].at[0], sides[HL_NEW_SIDE].at[0], samples);
    if (samples->design == HL_AS_PAIRS)
        row.counts[HL_BASE] = row.counts[HL_NEW_SIDE] = (double)samples->base.count;
    return row;
}

/* A figure other than time that came out the same in every repeat is a count of some kind. */
static bool is_steady(const hl_diff *diff)
{
    bool is_constant = isnan(hl_seconds_in(diff->unit));
    for (size_t i = 0; i < diff->rows.len; i++)
        if (diff->rows.at[i].presence == HL_ON_BOTH_SIDES)
            for (hl_side side = 0; side < HL_SIDES; side++)
                is_constant &= diff->rows.at[i].sides[side].variance == 0;
    return is_constant || hl_metric_is_steady(diff->metric, diff->unit) ||
           hl_str_eq(diff->metric, HL_S("instructions"));
}

static void finish_row(const hl_diff *diff, const hl_outcome *outcome, hl_diff_row *row)
{
    row->sides[HL_BASE] = outcome->base;
    row->sides[HL_NEW_SIDE] = outcome->new;
    row->change = outcome->change;
    row->p = outcome->p;
    row->significant = !(row->change.low <= 0 && row->change.high >= 0) &&
                       fabs(row->change.change) >= fmax(diff->min_change, HL_DIFF_FLOOR);
}

/* The least that any benchmark in the mean shows of its noise, apart from those that ran once. */
static void find_coverage(hl_diff *diff, const hl_samples *samples, const hl_outcome *outcomes,
                          size_t count)
{
    static const hl_coverage coverages[] = {[HL_AS_REPEATS] = HL_COVERS_REPEATS,
                                            [HL_AS_RUNS] = HL_COVERS_RUNS,
                                            [HL_AS_PAIRS] = HL_COVERS_PAIRS};
    size_t lone = 0;
    diff->coverage = HL_COVERS_RUNS;
    for (size_t i = 0; i < count; i++) {
        if (diff->compared && !(outcomes[i].base.value > 0 && outcomes[i].new.value > 0))
            continue;
        lone += isnan(outcomes[i].base.variance + outcomes[i].new.variance) ? 1 : 0;
        diff->coverage = HL_MIN(diff->coverage, coverages[samples[i].design]);
    }
    if (lone >= (diff->compared ? diff->compared : count))
        diff->coverage = HL_COVERS_NOTHING;
    else if (lone)
        HL_DIFF_NOTE(diff, "%zu of the benchmarks ran only once on a side, which shows no noise.",
                     lone);
}

/* `samples` are those of the rows that both sides have. */
static void compare_samples(matcher *match, const hl_samples *samples, size_t count)
{
    hl_diff *diff = match->diff;
    bool is_exact = hl_str_eq(diff->metric, HL_S("allocs/op"));
    for (size_t i = 0; i < match->comparison->count; i++)
        is_exact |= match->tables[i].is_exact;
    diff->is_steady = is_exact || is_steady(diff);
    hl_compare_rules rules = {diff->order, match->comparison->options->noise, diff->more_is_better,
                              diff->is_steady, is_exact};
    hl_outcome *outcomes = HL_NEW(hl_outcome, count);
    hl_suite_outcome suite = hl_compare(samples, count, &rules, outcomes);
    for (size_t i = 0, next = 0; i < diff->rows.len; i++)
        if (diff->rows.at[i].presence == HL_ON_BOTH_SIDES)
            finish_row(diff, &outcomes[next++], &diff->rows.at[i]);
    diff->compared = suite.compared;
    diff->change = suite.mean.change;
    diff->totals[HL_BASE] = suite.mean.base.value;
    diff->totals[HL_NEW_SIDE] = suite.mean.new.value;
    hl_diff_set_allowance(match->comparison, suite.mean.allowance);
    find_coverage(diff, samples, outcomes, count);
    free(outcomes);
}

/* Benchmarks differ in scale, so they go by ratio. Those that one side lacks come last. */
static double size_of(const hl_diff_row *row)
{
    return isnan(row->change.change) ? -1 : fabs(log1p(fmax(row->change.change, -1)));
}

static bool compare_matches(matcher *match, hl_error *err)
{
    hl_diff *diff = match->diff;
    hl_samples *samples = HL_ARENA_NEW(&match->values, hl_samples, match->all.len);
    size_t shared = 0;
    for (uint32_t id = 0; id < match->all.len; id++) {
        if (!match->all.at[id].sides[HL_BASE].len && !match->all.at[id].sides[HL_NEW_SIDE].len)
            continue;
        HL_PUSH(diff->rows, start_row(match, id, &samples[shared]));
        if (HL_LAST(diff->rows).presence != HL_ON_BOTH_SIDES)
            continue;
        shared++;
        for (hl_side side = 0; side < HL_SIDES; side++)
            diff->counts[side] += (uint64_t)HL_LAST(diff->rows).counts[side];
    }
    if (shared == 0 && !match->comparison->options->may_share_nothing)
        return hl_fail(err, HL_ERR_INPUT,
                       "%s and %s have no benchmark in common; `hotlap show` lists their names, "
                       "and --focus can choose one of each",
                       diff->titles[HL_BASE].ptr, diff->titles[HL_NEW_SIDE].ptr);
    compare_samples(match, samples, shared);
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
    return label_of((source){table->all.at, table}, 0, HL_S(HL_MACHINE_LABEL));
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
    /* Lower is better unless a file says otherwise, and an older file may not say. */
    for (size_t i = 0; i < comparison->count; i++)
        match->diff->more_is_better |= match->tables[i].more_is_better;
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
