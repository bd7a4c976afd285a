#include "analyze/heap/sites.h"

#include "analyze/select.h"
#include "model/profile/tags.h"

/* One view of all metrics, and where its stacks lead. */
typedef struct {
    hl_view view;
    uint32_t *sites;  /* By function; HL_NONE until it is used. */
    bool *is_wrapper; /* By function. */
} placing;

/* A site is looked for in the user's own code first. */
enum { OWN_CODE, ALL_CODE, PLACINGS };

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

bool hl_is_heap_recording(const hl_profile *profile)
{
    return hl_profile_has_metric(profile, hl_str_of(hl_heap_figure_name(HL_HEAP_AT_PEAK)));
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

static void find_wrappers(const hl_view *view, hl_strings *found)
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
    for (uint32_t i = 0; i < view->functions.len; i++)
        if (is_wrapper(all, ids[i]))
            hl_strings_intern(found, function_name(view, i));
    free(all);
    free(ids);
    hl_strings_free(&names);
}

static bool start_placing(const hl_profile *profile, hl_view_options options, placing *out,
                          hl_error *err)
{
    options.every_metric = true;
    options.by = HL_BY_LINE;
    if (!hl_view_check_options(profile, &options, HL_UNREPORTED))
        options.by = HL_BY_FUNCTION;
    return hl_view_build(profile, &options, NULL, &out->view, err);
}

/* The wrappers are the first `count` of `names`. */
static void mark_wrappers(placing *places, hl_strings *names, size_t count)
{
    const hl_view *view = &places->view;
    places->sites = hl_alloc_ids(view->functions.len);
    places->is_wrapper = HL_NEW(bool, view->functions.len);
    for (uint32_t i = 0; i < view->functions.len; i++) {
        hl_str name = function_name(view, i);
        places->is_wrapper[i] = name.len && hl_strings_intern(names, name) < count;
    }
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

static void place_rows(hl_heap_sites *heap, placing *places)
{
    const hl_profile *profile = heap->profile;
    bool *counts = HL_NEW(bool, profile->metrics.len);
    for (uint32_t i = 0; i < profile->metrics.len; i++)
        counts[i] = hl_heap_figure_of_metric(profile, i) != HL_HEAP_FIGURES;
    for (uint32_t i = 0; i < profile->rows.len; i++) {
        if (!counts[profile->rows.at[i].metric] ||
            hl_view_row_of(&places[ALL_CODE].view, i) == HL_NONE)
            continue;
        uint32_t site = site_in(heap, &places[OWN_CODE], i, false);
        if (site == HL_NONE)
            site = site_in(heap, &places[ALL_CODE], i, true);
        if (site == HL_NONE)
            site = add_site(heap, HL_S("[no stack]"), (hl_heap_site){HL_S("[no stack]")});
        heap->site_of_row[i] = site;
    }
    free(counts);
}

bool hl_heap_sites_place(const hl_profile *const *profiles, size_t count,
                         const hl_view_options *options, hl_heap_sites *out, hl_error *err)
{
    placing *places = HL_NEW(placing, count * PLACINGS);
    hl_strings wrappers[PLACINGS] = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count * PLACINGS; i++) {
        hl_view_options chosen = *options;
        chosen.own_only |= i % PLACINGS == OWN_CODE;
        ok = start_placing(profiles[i / PLACINGS], chosen, &places[i], err);
        if (ok)
            find_wrappers(&places[i].view, &wrappers[i % PLACINGS]);
    }
    size_t found[] = {hl_strings_count(&wrappers[OWN_CODE]), hl_strings_count(&wrappers[ALL_CODE])};
    for (size_t i = 0; i < count; i++) {
        out[i] = (hl_heap_sites){profiles[i], .runs = count_runs(profiles[i]),
                                 .site_of_row = hl_alloc_ids(profiles[i]->rows.len)};
        placing *own = &places[i * PLACINGS];
        for (size_t k = 0; ok && k < PLACINGS; k++)
            mark_wrappers(&own[k], &wrappers[k], found[k]);
        if (ok)
            place_rows(&out[i], own);
        for (size_t k = 0; k < PLACINGS; k++)
            end_placing(&own[k]);
    }
    for (size_t k = 0; k < PLACINGS; k++)
        hl_strings_free(&wrappers[k]);
    free(places);
    return ok;
}

/* Where two metrics estimate the same figure, the chosen one or the first counts. */
static void estimate_figures(hl_heap_sites *heap, const hl_view_options *options)
{
    const hl_profile *profile = heap->profile;
    uint32_t chosen = 0;
    hl_select_metric(profile, options->metric, NULL, &chosen, HL_UNREPORTED);
    double *variances = hl_heap_variances(profile);
    hl_heap_groups groups = {profile, variances, heap->site_of_row, heap->sites.len, heap->runs};
    for (size_t i = 0; i < profile->metrics.len; i++) {
        uint32_t metric = (uint32_t)((chosen + i) % profile->metrics.len);
        hl_heap_figure figure = hl_heap_figure_of_metric(profile, metric);
        if (figure == HL_HEAP_FIGURES || heap->has[figure])
            continue;
        heap->has[figure] = true;
        hl_estimate *figures = hl_heap_estimate(&groups, metric, NULL);
        for (size_t site = 0; site < heap->sites.len; site++)
            heap->sites.at[site].figures[figure] = figures[site];
        heap->totals[figure] = figures[heap->sites.len];
        free(figures);
    }
    free(variances);
}

bool hl_heap_sites_build(const hl_profile *profile, const hl_view_options *options,
                         hl_heap_sites *out, hl_error *err)
{
    if (!hl_heap_sites_place(&profile, 1, options, out, err))
        return false;
    estimate_figures(out, options);
    return true;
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
