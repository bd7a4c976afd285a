#include "analyze/diff/heaps.h"

#include <math.h>

#include "analyze/diff/paths.h"
#include "analyze/heap/sites.h"
#include "analyze/select.h"

typedef struct {
    hl_view view; /* It places the rows of all metrics. */
    uint32_t metric;
    double *variances;
} heap_capture;

struct hl_diff_heaps {
    hl_comparison *comparison;
    heap_capture *captures;
    hl_heap_sites *sites; /* For each capture; null if the rows go by leaves. */
};

static bool open_capture(const hl_view *view, hl_view_options options, heap_capture *out)
{
    const hl_profile *profile = view->profile;
    options.metric = view->metric.ptr;
    options.every_metric = true;
    if (hl_heap_figure_of(view->metric, view->unit) == HL_HEAP_FIGURES ||
        !hl_select_metric(profile, options.metric, NULL, &out->metric, HL_UNREPORTED))
        return false;
    out->variances = hl_heap_variances(profile);
    for (size_t i = 0; i < profile->rows.len; i++)
        if (profile->rows.at[i].metric == out->metric && isnan(out->variances[i]))
            return false;
    return hl_view_build(profile, &options, NULL, &out->view, HL_UNREPORTED);
}

static bool place_sites(hl_diff_heaps *heaps)
{
    const hl_comparison *comparison = heaps->comparison;
    const hl_profile **profiles = HL_NEW(const hl_profile *, comparison->count);
    for (size_t i = 0; i < comparison->count; i++)
        profiles[i] = heaps->captures[i].view.profile;
    heaps->sites = HL_NEW(hl_heap_sites, comparison->count);
    bool ok = hl_heap_sites_place(profiles, comparison->count, comparison->options->view,
                                  heaps->sites, HL_UNREPORTED);
    free((void *)profiles);
    return ok;
}

hl_diff_heaps *hl_diff_heaps_open(hl_comparison *comparison, const hl_view *const *views)
{
    hl_diff_heaps *heaps = HL_NEW(hl_diff_heaps, 1);
    *heaps = (hl_diff_heaps){comparison, HL_NEW(heap_capture, comparison->count)};
    bool ok = true;
    for (size_t i = 0; ok && i < comparison->count; i++)
        ok = open_capture(views[i], *comparison->options->view, &heaps->captures[i]);
    if (ok && comparison->diff->is_of_heap_recordings && comparison->diff->by == HL_BY_FUNCTION)
        ok = place_sites(heaps);
    if (!ok) {
        hl_diff_heaps_free(heaps);
        return NULL;
    }
    /* Filters that leave no allocation at all are more likely a mistake. */
    comparison->may_be_zero = !comparison->diff->normalized;
    for (size_t i = 0; i < comparison->count; i++)
        comparison->may_be_zero &= heaps->captures[i].view.rows.len > 0;
    return heaps;
}

void hl_diff_heaps_free(hl_diff_heaps *heaps)
{
    if (!heaps)
        return;
    for (size_t i = 0; i < heaps->comparison->count; i++) {
        hl_view_free(&heaps->captures[i].view);
        free(heaps->captures[i].variances);
        if (heaps->sites)
            hl_heap_sites_free(&heaps->sites[i]);
    }
    free(heaps->captures);
    free(heaps->sites);
    free(heaps);
}

/* Returns, for each row of a capture's profile, the id of its part or HL_NONE. */
typedef uint32_t *grouping(const hl_diff_heaps *heaps, size_t capture);

/* `ids` has an item for each node of the view. */
static uint32_t *by_node(const hl_view *view, const uint32_t *ids)
{
    uint32_t *found = hl_alloc_ids(view->profile->rows.len);
    for (uint32_t i = 0; i < view->profile->rows.len; i++)
        if (hl_view_row_of(view, i) != HL_NONE)
            found[i] = ids[view->rows.at[hl_view_row_of(view, i)].stack];
    return found;
}

static uint32_t *by_leaf(const hl_diff_heaps *heaps, size_t capture)
{
    const hl_view *view = &heaps->captures[capture].view;
    uint32_t *names = hl_diff_function_names(heaps->comparison, view);
    uint32_t *leaves = HL_NEW(uint32_t, view->tree.nodes.len);
    leaves[HL_ROOT] = hl_diff_name(heaps->comparison, HL_S("[no stack]"));
    for (size_t i = 1; i < view->tree.nodes.len; i++)
        leaves[i] = names[view->tree.nodes.at[i].frame];
    uint32_t *found = by_node(view, leaves);
    free(leaves);
    free(names);
    return found;
}

static uint32_t *by_site(const hl_diff_heaps *heaps, size_t capture)
{
    const hl_heap_sites *sites = &heaps->sites[capture];
    uint32_t *names = HL_NEW(uint32_t, sites->sites.len);
    for (size_t i = 0; i < sites->sites.len; i++)
        names[i] = hl_diff_name(heaps->comparison, sites->sites.at[i].function);
    uint32_t *found = hl_alloc_ids(sites->profile->rows.len);
    for (size_t i = 0; i < sites->profile->rows.len; i++)
        if (sites->site_of_row[i] != HL_NONE)
            found[i] = names[sites->site_of_row[i]];
    free(names);
    return found;
}

static uint32_t *by_stack(const hl_diff_heaps *heaps, size_t capture)
{
    const hl_view *view = &heaps->captures[capture].view;
    uint32_t *names = hl_diff_function_names(heaps->comparison, view);
    uint32_t *stacks = hl_diff_add_stacks(heaps->comparison, view, names);
    uint32_t *found = by_node(view, stacks);
    free(stacks);
    free(names);
    return found;
}

/* As by_stack, without what the site calls. */
static uint32_t *by_path_to_site(const hl_diff_heaps *heaps, size_t capture)
{
    uint32_t *stacks = by_stack(heaps, capture);
    uint32_t *names = by_site(heaps, capture);
    const hl_node *nodes = heaps->comparison->diff->tree.view.tree.nodes.at;
    for (size_t i = 0; i < heaps->sites[capture].profile->rows.len; i++) {
        uint32_t node = stacks[i] == HL_NONE ? HL_ROOT : stacks[i];
        while (node != HL_ROOT && nodes[node].frame != names[i])
            node = nodes[node].parent;
        stacks[i] = node == HL_ROOT ? stacks[i] : node;
    }
    free(names);
    return stacks;
}

/* Numbers the parts that have weight in any capture, and rewrites `parts` with those numbers. The
 * rows of all other parts get the next one. Returns the ids by number. */
static hl_ids number_parts(const hl_diff_heaps *heaps, uint32_t **parts)
{
    hl_ids ids = {0};
    hl_map numbers = {0};
    for (size_t i = 0; i < heaps->comparison->count; i++) {
        const hl_profile *profile = heaps->captures[i].view.profile;
        for (size_t k = 0; k < profile->rows.len; k++)
            if (profile->rows.at[k].metric == heaps->captures[i].metric && parts[i][k] != HL_NONE &&
                hl_map_intern(&numbers, parts[i][k], 0, ids.len) == ids.len)
                HL_PUSH(ids, parts[i][k]);
    }
    for (size_t i = 0; i < heaps->comparison->count; i++)
        for (size_t k = 0; k < heaps->captures[i].view.profile->rows.len; k++)
            if (parts[i][k] != HL_NONE)
                parts[i][k] = hl_map_intern(&numbers, parts[i][k], 0, ids.len);
    hl_map_free(&numbers);
    return ids;
}

/* Every capture gets every part, since a figure of 0 has an error too. */
static hl_tally tally_by(const hl_diff_heaps *heaps, grouping *group)
{
    size_t count = heaps->comparison->count;
    uint32_t **parts = HL_NEW(uint32_t *, count);
    for (size_t i = 0; i < count; i++)
        parts[i] = group(heaps, i);
    hl_ids ids = number_parts(heaps, parts);
    hl_tally tally = hl_tally_new(heaps->comparison);
    for (size_t i = 0; i < count; i++) {
        const heap_capture *own = &heaps->captures[i];
        hl_heap_groups groups = {own->view.profile, own->variances, parts[i], ids.len + 1, 1};
        hl_estimate *figures = hl_heap_estimate(&groups, own->metric, &tally.wholes[i].grain);
        for (size_t k = 0; k < ids.len; k++)
            hl_tally_add(&tally, i, ids.at[k], (hl_tally_part){figures[k]});
        tally.wholes[i].total.weight = figures[groups.count];
        free(figures);
        free(parts[i]);
    }
    free((void *)parts);
    free(ids.at);
    return tally;
}

hl_tally hl_diff_heaps_tally_names(const hl_diff_heaps *heaps)
{
    return tally_by(heaps, heaps->sites ? by_site : by_leaf);
}

hl_tally hl_diff_heaps_tally_stacks(const hl_diff_heaps *heaps)
{
    bool is_whole = !heaps->sites || heaps->comparison->options->with_tree;
    return tally_by(heaps, is_whole ? by_stack : by_path_to_site);
}
