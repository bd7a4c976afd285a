/* Compares benchmark results: each benchmark with its namesake, and all by their geometric mean. */
#include <math.h>

#include "analyze/diff/steps.h"
#include "analyze/run_series.h"
#include "base/number.h"
#include "stats/paired.h"

/* A benchmark's series, from each file of a side that has it. */
typedef struct {
    const hl_run_series *series;
    const hl_run_table *table;
} source;

typedef HL_VEC(source) sources;

typedef struct {
    sources sides[HL_SIDES];
    hl_estimate shift;
    hl_coverage coverage;
    hl_change ranked; /* With HL_COVERS_PAIRS. Unlike a shift's, its interval can be lopsided. */
} benchmark;

typedef struct {
    hl_comparison *comparison;
    hl_diff *diff;
    hl_run_table *tables;
    HL_VEC(benchmark) all; /* By the id of its name. */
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

static hl_estimate estimate_within_file(source from)
{
    const hl_run_series *series = from.series;
    const hl_measurement *first = series->measurements[0];
    /* A summary states a median, whose variance is about pi/2 times that of a mean. */
    if (series->count == 1 && first->stands_for)
        return (hl_estimate){series->values[0],
                             M_PI_2 * pow(series->values[0] * first->variation, 2) /
                                 first->stands_for,
                             first->stands_for - 1.0};
    double *forks = HL_NEW(double, series->count);
    size_t count = 0;
    for (size_t start = 0, end = 1; end <= series->count; end++) {
        if (end < series->count && hl_str_eq(label_of(from, start, HL_S(HL_FORK_LABEL)),
                                             label_of(from, end, HL_S(HL_FORK_LABEL))))
            continue;
        forks[count++] = hl_geometric_mean_of(series->values + start, end - start).value;
        start = end;
    }
    hl_estimate mean = count > 1 ? hl_geometric_mean_of(forks, count)
                                 : hl_geometric_mean_of(series->values, series->count);
    free(forks);
    return mean;
}

/* Several files count as one observation each. */
static hl_estimate estimate_side(const matcher *match, const sources *side, double *observations)
{
    if (side->len == 0)
        return (hl_estimate){NAN, NAN, 0};
    double *values = HL_NEW(double, side->len);
    hl_estimate mean = {0};
    for (size_t i = 0; i < side->len; i++) {
        const hl_run_table *table = side->at[i].table;
        double scale = hl_str_eq(table->unit, match->tables->unit)
                           ? 1
                           : hl_seconds_in(table->unit) / hl_seconds_in(match->tables->unit);
        mean = hl_estimate_add((hl_estimate){0}, estimate_within_file(side->at[i]), scale);
        values[i] = mean.value;
        *observations += (double)hl_series_spread_of(side->at[i].series).observations;
    }
    if (side->len > 1)
        mean = hl_geometric_mean_of(values, side->len);
    free(values);
    return mean;
}

static double error_rate_of(source from)
{
    hl_fixed stated;
    bool usable = hl_parse_fixed(label_of(from, 0, HL_S(HL_ERROR_RATE_LABEL)), &stated) && stated;
    return usable ? fmin(hl_fixed_to_double(stated), HL_ERROR_RATE) : HL_ERROR_RATE;
}

/* The shift whose interval has the same end as `change` on the side that faces 0. */
static hl_estimate shift_like(hl_change change)
{
    double value = log1p(change.change);
    double reach = log1p(value > 0 ? change.low : change.high) - value;
    double unit_reach = hl_reach_of((hl_estimate){0, 1, INFINITY}, 0);
    return (hl_estimate){value, pow(reach / unit_reach, 2), INFINITY};
}

/* Analyses the rounds that both series have as `bench` does, if they are two or more and most of
 * them. */
static bool pair_up(source base, source new, hl_diff_row *row, benchmark *one)
{
    hl_strings rounds = {0};
    uint32_t *base_of_round = hl_alloc_ids(base.series->count + new.series->count + 1);
    double *values[HL_SIDES] = {HL_NEW(double, new.series->count),
                                HL_NEW(double, new.series->count)};
    size_t pairs = 0;
    for (uint32_t i = 0; i < base.series->count; i++)
        base_of_round[hl_strings_intern(&rounds, label_of(base, i, HL_S(HL_ROUND_LABEL)))] = i;
    for (size_t i = 0; i < new.series->count; i++) {
        uint32_t round = hl_strings_intern(&rounds, label_of(new, i, HL_S(HL_ROUND_LABEL)));
        if (round == 0 || base_of_round[round] == HL_NONE)
            continue;
        values[HL_BASE][pairs] = base.series->values[base_of_round[round]];
        values[HL_NEW_SIDE][pairs++] = new.series->values[i];
        base_of_round[round] = HL_NONE;
    }
    one->ranked =
        hl_change_paired(values[HL_BASE], values[HL_NEW_SIDE], pairs, error_rate_of(base));
    bool ok = !isnan(one->ranked.low) && 2 * pairs > HL_MAX(base.series->count, new.series->count);
    for (hl_side side = 0; side < HL_SIDES; side++) {
        if (ok) {
            one->shift = shift_like(one->ranked);
            row->sides[side] = hl_geometric_mean_of(values[side], pairs);
            row->counts[side] = (double)pairs;
        }
        free(values[side]);
    }
    free(base_of_round);
    hl_strings_free(&rounds);
    return ok;
}

static double noise_for(const matcher *match, hl_coverage coverage)
{
    return hl_diff_noise(match->comparison->options, coverage >= HL_COVERS_PAIRS);
}

static hl_diff_row compare_benchmark(matcher *match, uint32_t id)
{
    benchmark *one = &match->all.at[id];
    const sources *sides = one->sides;
    hl_diff_row row = {hl_strings_get(&match->diff->names, id), id, .p = NAN};
    one->coverage = HL_COVERS_REPEATS;
    for (hl_side side = 0; side < HL_SIDES; side++) {
        row.sides[side] = estimate_side(match, &sides[side], &row.counts[side]);
        if (!isnan(row.sides[side].variance))
            continue;
        one->coverage = HL_COVERS_NOTHING;
        if (match->comparison->options->noise > 0) /* The user vouches for it. */
            row.sides[side].variance = 0;
    }
    one->shift = hl_shift_between(row.sides[HL_BASE], row.sides[HL_NEW_SIDE]);
    if (!sides[HL_BASE].len || !sides[HL_NEW_SIDE].len)
        row.presence = sides[HL_BASE].len ? HL_VANISHED : HL_APPEARED;
    else if (sides[HL_BASE].len > 1 && sides[HL_NEW_SIDE].len > 1)
        one->coverage = HL_COVERS_RUNS;
    else if (match->comparison->alone &&
             pair_up(sides[HL_BASE].at[0], sides[HL_NEW_SIDE].at[0], &row, one))
        one->coverage = HL_COVERS_PAIRS;

    double noise = noise_for(match, one->coverage);
    row.change = one->coverage == HL_COVERS_PAIRS && noise == 0
                     ? one->ranked
                     : hl_change_of_shift(one->shift, log1p(noise));
    hl_estimate difference = hl_estimate_add(row.sides[HL_NEW_SIDE], row.sides[HL_BASE], -1);
    if (!isnan(one->shift.variance))
        row.p = hl_p_value(one->shift, log1p(noise));
    else if (!isnan(difference.value + difference.variance)) /* A side is 0, as allocations are. */
        row.p = hl_p_value(difference, noise * fabs(difference.value));
    if (isnan(row.change.change))
        row.change.change = difference.value == 0 ? 0 : difference.value / row.sides[HL_BASE].value;
    row.significant = !(row.change.low <= 0 && row.change.high >= 0) &&
                      fabs(row.change.change) >= fmax(match->diff->min_change, HL_DIFF_FLOOR);
    return row;
}

/* A benchmark with no estimate of its noise borrows that of the noisiest. Those of one run of a
 * suite rise and fall together, so where files or rounds are the observations, their errors are
 * not taken to cancel. */
static void find_geometric_mean(matcher *match)
{
    hl_diff *diff = match->diff;
    hl_estimate noisiest = {0, NAN, 0};
    for (size_t i = 0; i < diff->rows.len; i++) {
        hl_estimate shift = match->all.at[diff->rows.at[i].id].shift;
        diff->compared += isnan(shift.value) ? 0 : 1;
        if (shift.variance > noisiest.variance || isnan(noisiest.variance))
            noisiest = shift;
    }
    hl_estimate mean = {0};
    double reach = 0;
    double weight = 1 / (double)diff->compared;
    double base_log = 0;
    size_t lone = 0;
    diff->coverage = HL_COVERS_RUNS;
    for (size_t i = 0; i < diff->rows.len; i++) {
        benchmark one = match->all.at[diff->rows.at[i].id];
        if (isnan(one.shift.value))
            continue;
        lone += one.coverage == HL_COVERS_NOTHING;
        if (isnan(one.shift.variance))
            one.shift = (hl_estimate){one.shift.value, noisiest.variance, noisiest.freedom};
        mean = hl_estimate_add(mean, one.shift, weight);
        reach += weight * hl_reach_of(one.shift, 0);
        base_log += weight * log(diff->rows.at[i].sides[HL_BASE].value);
        diff->coverage = HL_MIN(diff->coverage, HL_MAX(one.coverage, HL_COVERS_REPEATS));
    }
    if (lone == diff->compared)
        diff->coverage = HL_COVERS_NOTHING;
    else if (lone)
        HL_DIFF_NOTE(diff, "%zu of the benchmarks ran only once on a side, which shows no noise.",
                     lone);
    diff->assumed_noise = noise_for(match, diff->coverage);
    double assumed = log1p(diff->assumed_noise);
    if (diff->coverage >= HL_COVERS_PAIRS) {
        mean.variance = 0;
        assumed = hypot(assumed, reach);
    }
    mean.value = diff->compared ? mean.value : NAN;
    diff->change = hl_change_of_shift(mean, assumed);
    if (diff->coverage == HL_COVERS_PAIRS && diff->rows.len == 1)
        diff->change = diff->rows.at->change;
    diff->totals[HL_BASE] = diff->compared ? exp(base_log) : NAN;
    diff->totals[HL_NEW_SIDE] = exp(base_log + mean.value);
}

/* Benchmarks differ in scale, so they go by ratio. Those that one side lacks come last. */
static double size_of(const hl_diff_row *row)
{
    return isnan(row->change.change) ? -1 : fabs(log1p(fmax(row->change.change, -1)));
}

static bool compare_matches(matcher *match, hl_error *err)
{
    hl_diff *diff = match->diff;
    size_t shared = 0;
    for (uint32_t id = 0; id < match->all.len; id++) {
        if (!match->all.at[id].sides[HL_BASE].len && !match->all.at[id].sides[HL_NEW_SIDE].len)
            continue;
        HL_PUSH(diff->rows, compare_benchmark(match, id));
        shared += HL_LAST(diff->rows).presence == HL_ON_BOTH_SIDES;
        for (hl_side side = 0; side < HL_SIDES; side++)
            diff->counts[side] += (uint64_t)HL_LAST(diff->rows).counts[side];
    }
    if (shared == 0 && !match->comparison->options->may_share_nothing)
        return hl_fail(err, HL_ERR_INPUT,
                       "%s and %s have no benchmark in common; `hotlap show` lists their names, "
                       "and --focus can choose one of each",
                       diff->titles[HL_BASE].ptr, diff->titles[HL_NEW_SIDE].ptr);
    find_geometric_mean(match);
    if (diff->compared < diff->rows.len)
        HL_DIFF_NOTE(
            diff,
            "The mean leaves out %zu of the %zu benchmarks, which are missing or 0 on a side.",
            diff->rows.len - diff->compared, diff->rows.len);
    hl_diff_control_discoveries(&diff->rows);
    hl_diff_sort(&diff->rows, size_of);
    return true;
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
    match->diff->more_is_better = first->more_is_better;
    return true;
}

bool hl_diff_runs(hl_comparison *comparison, hl_error *err)
{
    const hl_diff_options *options = comparison->options;
    if (options->normalize || options->by_path || hl_frames_are_chosen(&options->frames) ||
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
    for (size_t i = 0; i < comparison->count; i++)
        hl_run_table_free(&match.tables[i]);
    free(match.tables);
    return ok;
}
