#include "analyze/heap/sites.h"

#include <math.h>

#include "analyze/heap/over_time.h"
#include "analyze/select.h"
#include "model/profile/tags.h"

/* One view of all metrics, and where its stacks lead. */
typedef struct {
    hl_view view;
    bool *is_wrapper; /* By function. */
    uint32_t *sites;  /* By function; HL_NONE until it is used. */
} placing;

bool hl_is_heap_profile(const hl_profile *profile, const hl_view_options *options)
{
    uint32_t metric;
    return profile->metrics.len && !profile->calls.len &&
           hl_select_metric(profile, options->metric, NULL, &metric, HL_UNREPORTED) &&
           hl_heap_figure_of_metric(profile, metric) != HL_HEAP_FIGURES;
}

bool hl_has_only_heap_metrics(const hl_profile *profile)
{
    for (uint32_t i = 0; i < profile->metrics.len; i++)
        if (hl_heap_figure_of_metric(profile, i) == HL_HEAP_FIGURES &&
            !hl_metric_is_variance(profile, i))
            return false;
    return hl_is_heap_profile(profile, &(hl_view_options){0});
}

static hl_str function_name(const hl_view *view, uint32_t function)
{
    hl_function known = hl_view_function(view, function);
    return known.source.function.len ? known.source.function : known.name;
}

static bool is_unnamed(const hl_view *view, uint32_t function)
{
    return view->functions.at[function].flags & HL_FRAME_UNKNOWN;
}

/* All of a stripped program is called from such a function, so naming it would say nothing. */
static bool only_starts_code(const hl_view *view, uint32_t function)
{
    hl_function known = hl_view_function(view, function);
    return hl_str_starts_in(hl_str_basename(known.module),
                            "libc.so libc-2 libpthread ld-linux ld-2 ld-musl") ||
           (!known.source.line && hl_str_eq(function_name(view, function), HL_S("main")));
}

typedef struct {
    uint32_t caller; /* The first that was seen, or 0. */
    size_t stacks;   /* That end in it. */
    bool has_several_callers, sounds_like_wrapper;
} candidate;

/* A wrapper is named like an allocator, and serves several functions, be it through other wrappers.
 * So alloc_table, called from one place, is a site of its own. */
static bool is_wrapper(const candidate *all, uint32_t id)
{
    enum { LONGEST_CHAIN = 8 };
    for (int i = 0; i < LONGEST_CHAIN && all[id].sounds_like_wrapper; i++, id = all[id].caller)
        if (all[id].has_several_callers)
            return true;
    return false;
}

static bool *find_wrappers(const hl_view *view)
{
    hl_strings names = {0};
    uint32_t *ids = HL_NEW(uint32_t, view->functions.len);
    candidate *all = HL_NEW(candidate, view->functions.len + 1);
    for (uint32_t i = 0; i < view->functions.len; i++) {
        hl_str name = function_name(view, i);
        ids[i] = hl_strings_intern(&names, name);
        all[ids[i]].sounds_like_wrapper =
            hl_str_contains_any(name, "alloc Alloc strdup strndup memdup");
    }
    const hl_node *nodes = view->tree.nodes.at;
    /* Without a name, a wrapper shows in that many stacks end in it. */
    for (size_t i = 0; i < view->rows.len; i++) {
        uint32_t stack = view->rows.at[i].stack;
        if (stack == HL_ROOT || !is_unnamed(view, nodes[stack].frame))
            continue;
        candidate *leaf = &all[ids[nodes[stack].frame]];
        leaf->sounds_like_wrapper = ++leaf->stacks > view->rows.len / 4;
    }
    for (size_t i = 1; i < view->tree.nodes.len; i++) {
        if (nodes[i].parent == HL_ROOT)
            continue;
        candidate *callee = &all[ids[nodes[i].frame]];
        uint32_t caller = ids[nodes[nodes[i].parent].frame];
        if (callee == &all[caller])
            continue;
        callee->has_several_callers |= callee->caller && callee->caller != caller;
        callee->caller = caller;
    }
    bool *found = HL_NEW(bool, view->functions.len);
    for (size_t i = 0; i < view->functions.len; i++)
        found[i] = is_wrapper(all, ids[i]);
    free(all);
    free(ids);
    hl_strings_free(&names);
    return found;
}

static bool start_placing(const hl_profile *profile, hl_view_options options, placing *out,
                          hl_error *err)
{
    options.every_metric = true;
    options.by = HL_BY_LINE;
    if (!hl_view_check_options(profile, &options, HL_UNREPORTED))
        options.by = HL_BY_FUNCTION;
    if (!hl_view_build(profile, &options, NULL, &out->view, err))
        return false;
    out->is_wrapper = find_wrappers(&out->view);
    out->sites = hl_alloc_ids(out->view.functions.len);
    return true;
}

static void end_placing(placing *places)
{
    hl_view_free(&places->view);
    free(places->is_wrapper);
    free(places->sites);
}

static uint32_t add_site(hl_heap_sites *heap, hl_str name, hl_heap_site site)
{
    uint32_t id = hl_strings_intern(&heap->names, name.len ? name : HL_S("?")) - 1;
    if (id == heap->sites.len) {
        site.function = hl_str_copy(&heap->arena, site.function);
        for (hl_heap_figure i = 0; i < HL_HEAP_FIGURES; i++)
            site.figures[i].dof = INFINITY;
        HL_PUSH(heap->sites, site);
    }
    return id;
}

/* The innermost node that has a name and is no wrapper. If there is none, and `takes_any`, it is
 * the innermost that is no wrapper, or else the leaf. */
static uint32_t site_node(const placing *places, uint32_t leaf, bool takes_any)
{
    const hl_view *view = &places->view;
    const hl_node *nodes = view->tree.nodes.at;
    uint32_t unnamed = HL_ROOT;
    for (uint32_t node = leaf; node != HL_ROOT; node = nodes[node].parent) {
        uint32_t function = nodes[node].frame;
        if (places->is_wrapper[function])
            continue;
        if (is_unnamed(view, function))
            unnamed = unnamed == HL_ROOT ? node : unnamed;
        else if (unnamed != HL_ROOT && only_starts_code(view, function))
            return unnamed;
        else
            return node;
    }
    if (!takes_any)
        return HL_ROOT;
    return unnamed == HL_ROOT ? leaf : unnamed;
}

/* HL_NONE if the row has no such node. */
static uint32_t site_in(hl_heap_sites *heap, placing *places, uint32_t row, bool takes_any)
{
    const hl_view *view = &places->view;
    const hl_node *nodes = view->tree.nodes.at;
    const hl_row *source = &heap->profile->rows.at[row];
    bool is_heavy = source->weight > heap->profile->metrics.at[source->metric].total / 200;
    uint32_t leaf = view->rows.at[hl_view_row_of(view, row)].stack;
    uint32_t node = site_node(places, leaf, takes_any);
    if (node == HL_ROOT)
        return HL_NONE;
    for (; is_heavy && leaf != node; leaf = nodes[leaf].parent)
        if (places->is_wrapper[nodes[leaf].frame])
            hl_strings_intern(&heap->wrappers, function_name(view, nodes[leaf].frame));
    uint32_t function = nodes[node].frame;
    if (places->sites[function] == HL_NONE) {
        hl_function known = hl_view_function(view, function);
        places->sites[function] = add_site(
            heap, known.name,
            (hl_heap_site){function_name(view, function), known.source.file, known.source.line});
    }
    return places->sites[function];
}

/* Runs that failed count too, since their rows are there. */
static size_t count_runs(const hl_profile *profile)
{
    size_t runs = profile->runs.len;
    for (size_t i = 0; runs && i < profile->labels.len; i++) {
        hl_tag tag;
        for (hl_str rest = hl_profile_text(profile, profile->labels.at[i].tags);
             hl_tags_take(&rest, &tag);)
            if (hl_str_eq(tag.key, HL_S(HL_RUN_TAG)) && (size_t)tag.number == profile->runs.len + 1)
                runs = profile->runs.len + 1;
    }
    return HL_MAX(runs, 1);
}

/* For each metric, its figure. Where two estimate the same, the chosen one or the first counts. */
static hl_heap_figure *choose_metrics(hl_heap_sites *heap, const hl_view_options *options)
{
    const hl_profile *profile = heap->profile;
    uint32_t chosen = 0;
    hl_select_metric(profile, options->metric, NULL, &chosen, HL_UNREPORTED);
    hl_heap_figure *figures = HL_NEW(hl_heap_figure, profile->metrics.len);
    for (size_t i = 0; i < profile->metrics.len; i++) {
        uint32_t metric = (uint32_t)((chosen + i) % profile->metrics.len);
        hl_heap_figure figure = hl_heap_figure_of_metric(profile, metric);
        bool counts = figure != HL_HEAP_FIGURES && !heap->has[figure];
        figures[metric] = counts ? figure : HL_HEAP_FIGURES;
        if (counts)
            heap->has[figure] = true;
    }
    return figures;
}

static void add_to(hl_estimate *sum, double value, double variance)
{
    *sum = (hl_estimate){sum->value + value, sum->variance + variance, INFINITY};
}

/* Another moment may have been the true peak, if the samples cannot tell their heights apart. Each
 * site's variance gets the mean square of how much its share differs at those moments. The error of
 * the height itself is in the variance already. */
static void allow_for_rival_peaks(hl_heap_sites *heap)
{
    const hl_heap_history *history = &heap->profile->heap;
    size_t moments = history->moments.len;
    double error = sqrt(heap->totals[HL_HEAP_AT_PEAK].variance * (double)heap->runs);
    if (!moments || !(error > 0))
        return;
    hl_ids sites = hl_heap_rank(heap, HL_HEAP_AT_PEAK);
    double *bytes = hl_heap_live_bytes(heap, sites.at, sites.len);
    const double *heights = bytes + sites.len * moments;
    for (size_t i = 0; i < sites.len; i++) {
        const double *held = bytes + i * moments;
        double squares = 0;
        double rivals = 0;
        for (size_t moment = 0; moment < moments; moment++) {
            double likelihood =
                exp(-pow((heights[moment] - heights[history->peak]) / error, 2) / 2);
            double scale = heights[history->peak] / fmax(heights[moment], 1);
            squares += likelihood * pow(scale * held[moment] - held[history->peak], 2);
            rivals += likelihood;
        }
        heap->sites.at[sites.at[i]].figures[HL_HEAP_AT_PEAK].variance +=
            squares / rivals / (double)heap->runs;
    }
    free(bytes);
    free(sites.at);
}

/* A variance that is estimated from the samples knows nothing of blocks that got none, so it is too
 * small just where a figure is too low. By the rule of three, those may weigh as much as three
 * samples, which is the margin that this gives to a figure without any. `sampled` has the part of
 * each total that is not exact. */
static void allow_for_unsampled_blocks(hl_heap_sites *heap, const double *sampled)
{
    double grains[HL_HEAP_FIGURES] = {0}; /* What a sample weighs. */
    for (hl_heap_figure i = 0; i < HL_HEAP_FIGURES; i++) {
        /* The blocks that stayed may have been allocated while the interval was short, and others
         * missed while it was long. */
        grains[i] = fmax(sampled[i] > 0 ? heap->totals[i].variance / sampled[i] : 0,
                         grains[hl_heap_figure_is_size(i) ? HL_HEAP_ALLOCATED : HL_HEAP_BLOCKS]);
        double variance = pow(3 * grains[i] / 1.96, 2);
        heap->totals[i].variance += variance;
        for (size_t site = 0; site < heap->sites.len; site++)
            heap->sites.at[site].figures[i].variance += variance;
    }
}

static void add_rows(hl_heap_sites *heap, const hl_view_options *options, placing *own,
                     placing *all)
{
    const hl_profile *profile = heap->profile;
    hl_heap_figure *figures = choose_metrics(heap, options);
    double *variances = hl_heap_variances(profile);
    double runs = (double)heap->runs;
    double sampled[HL_HEAP_FIGURES] = {0};
    for (uint32_t i = 0; i < profile->rows.len; i++) {
        hl_heap_figure figure = figures[profile->rows.at[i].metric];
        if (figure == HL_HEAP_FIGURES || hl_view_row_of(&all->view, i) == HL_NONE)
            continue;
        uint32_t site = site_in(heap, own, i, false);
        if (site == HL_NONE)
            site = site_in(heap, all, i, true);
        if (site == HL_NONE)
            site = add_site(heap, HL_S("[no stack]"), (hl_heap_site){HL_S("[no stack]")});
        heap->site_of_row[i] = site;
        double value = hl_fixed_to_double(profile->rows.at[i].weight) / runs;
        add_to(&heap->sites.at[site].figures[figure], value, variances[i] / runs / runs);
        add_to(&heap->totals[figure], value, variances[i] / runs / runs);
        sampled[figure] += variances[i] >= 1 ? value : 0;
    }
    allow_for_rival_peaks(heap);
    allow_for_unsampled_blocks(heap, sampled);
    free(variances);
    free(figures);
}

bool hl_heap_sites_build(const hl_profile *profile, const hl_view_options *options,
                         hl_heap_sites *out, hl_error *err)
{
    *out = (hl_heap_sites){profile, .runs = count_runs(profile),
                           .site_of_row = hl_alloc_ids(profile->rows.len)};
    hl_view_options own_options = *options;
    own_options.own_only = true;
    placing own = {0};
    placing all = {0};
    bool ok = start_placing(profile, own_options, &own, err) &&
              start_placing(profile, *options, &all, err);
    if (ok)
        add_rows(out, options, &own, &all);
    end_placing(&own);
    end_placing(&all);
    return ok;
}

void hl_heap_sites_free(hl_heap_sites *heap)
{
    free(heap->sites.at);
    free(heap->site_of_row);
    hl_strings_free(&heap->wrappers);
    hl_strings_free(&heap->names);
    hl_arena_free(&heap->arena);
    *heap = (hl_heap_sites){0};
}

typedef struct {
    const hl_heap_sites *heap;
    hl_heap_figure figure;
} site_order;

static int largest_first(const void *context, uint32_t a, uint32_t b)
{
    const site_order *by = context;
    const hl_heap_site *sites = by->heap->sites.at;
    int order = HL_COMPARE(sites[b].figures[by->figure].value, sites[a].figures[by->figure].value);
    return order ? order
                 : hl_str_compare(hl_strings_get(&by->heap->names, a + 1),
                                  hl_strings_get(&by->heap->names, b + 1));
}

hl_ids hl_heap_rank(const hl_heap_sites *heap, hl_heap_figure figure)
{
    hl_ids ids = {0};
    for (uint32_t i = 0; i < heap->sites.len; i++)
        if (heap->sites.at[i].figures[figure].value > 0)
            HL_PUSH(ids, i);
    hl_sort_ids(ids.at, ids.len, largest_first, &(site_order){heap, figure});
    return ids;
}

double hl_heap_margin(hl_estimate figure)
{
    return 1.96 * sqrt(figure.variance);
}
