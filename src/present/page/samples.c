#include "present/page/samples.h"

#include <inttypes.h>

#include "base/sort.h"

/* A lane is one thread, whereas the tree lays threads of one name over each other. */
typedef struct {
    double ns;
    uint32_t lane, source; /* The latter is an index of the profile's times. */
} entry;

typedef HL_VEC(entry) entries;

HL_DEFINE_SORT(sort_by_lane_and_time, entry, a->lane != b->lane ? a->lane < b->lane : a->ns < b->ns)

/* Reading keeps a time for each sample of most formats, but not for each line of V8's. */
static bool times_add_up(const hl_view *view)
{
    const hl_sample_times *times = &view->profile->times;
    HL_AUTOFREE hl_fixed *sums = HL_NEW(hl_fixed, view->rows.len);
    for (size_t i = 0; i < times->len; i++) {
        uint32_t row = hl_view_row_of(view, times->at[i].row);
        if (row != HL_NONE)
            sums[row] += times->at[i].weight * HL_FIXED_ONE + times->at[i].billionths;
    }
    bool equal = true;
    for (size_t i = 0; i < view->rows.len; i++)
        equal &= sums[i] == view->rows.at[i].weight;
    return equal;
}

static uint32_t name_lane(const hl_profile *profile, const hl_labels *labels, hl_strings *names)
{
    HL_AUTO(hl_buf) name = {0};
    hl_buf_add(&name, labels->thread ? hl_profile_text(profile, labels->thread) : HL_S("thread"));
    if (labels->tid != HL_NO_ID && labels->pid != HL_NO_ID && labels->pid != labels->tid)
        hl_buf_printf(&name, " %" PRId64 "/%" PRId64, labels->pid, labels->tid);
    else if (labels->tid != HL_NO_ID || labels->pid != HL_NO_ID)
        hl_buf_printf(&name, " %" PRId64, labels->tid != HL_NO_ID ? labels->tid : labels->pid);
    return hl_strings_intern(names, hl_buf_str(&name));
}

/* An entry's lane is an id in `names`. */
static entries gather(const hl_view *view, hl_strings *names)
{
    const hl_profile *profile = view->profile;
    uint32_t *lanes = hl_alloc_ids(profile->labels.len);
    entries all = {0};
    for (uint32_t i = 0; i < profile->times.len; i++) {
        const hl_sample_time *time = &profile->times.at[i];
        if (hl_view_row_of(view, time->row) == HL_NONE)
            continue;
        uint32_t labels = profile->rows.at[time->row].labels;
        if (lanes[labels] == HL_NONE)
            lanes[labels] = name_lane(profile, &profile->labels.at[labels], names);
        HL_PUSH(all,
                (entry){(double)((hl_fixed)time->ns - profile->times.origin_ns), lanes[labels], i});
    }
    free(lanes);
    sort_by_lane_and_time(all.at, all.len);
    return all;
}

static void add_lanes(hl_pack *pack, const entries *all, const hl_strings *names)
{
    hl_pack_open(pack, "lanes", '[');
    size_t end = 0;
    for (uint32_t lane = 1; lane < hl_strings_count(names); lane++) {
        size_t first = end;
        while (end < all->len && all->at[end].lane == lane)
            end++;
        hl_pack_open(pack, NULL, '{');
        hl_pack_text(pack, "name", hl_strings_get(names, lane));
        hl_pack_value(pack, "entries", hl_count(end - first));
        hl_pack_close(pack, '}');
    }
    hl_pack_close(pack, ']');
}

static void add_columns(hl_pack *pack, const hl_view *view, const entries *all,
                        const hl_packed_tree *tree)
{
    uint32_t *nodes = hl_packed_nodes_of(view, tree);
    double scale = (double)tree->scale;
    hl_numbers time = {0};
    hl_numbers node = {0};
    hl_numbers weight = {0};
    hl_numbers count = {0};
    for (size_t i = 0; i < all->len; i++) {
        const hl_sample_time *one = &view->profile->times.at[all->at[i].source];
        HL_PUSH(time, all->at[i].ns);
        HL_PUSH(node, nodes[view->rows.at[hl_view_row_of(view, one->row)].stack]);
        HL_PUSH(weight,
                (double)one->weight * scale + one->billionths * scale / (double)HL_FIXED_ONE);
        HL_PUSH(count, view->counted ? one->samples : 0);
    }
    free(nodes);
    hl_pack_rising_column(pack, "time", &time);
    hl_pack_column(pack, "node", &node);
    hl_pack_column(pack, "weight", &weight);
    hl_pack_column(pack, "count", &count);
}

void hl_pack_samples(hl_pack *pack, const hl_view *view, const hl_metric *metric,
                     const hl_packed_tree *tree)
{
    const hl_sample_times *times = &view->profile->times;
    if (!times->len || !view->total || !times_add_up(view))
        return;
    HL_AUTO(hl_strings) names = {0};
    HL_AUTOFREE entries all = gather(view, &names);
    int64_t tick = times->tick_ns;
    hl_pack_open(pack, "samples", '{');
    hl_pack_value(pack, "tick", hl_count((uint64_t)tick));
    hl_pack_value(pack, "phase",
                  hl_count(tick ? (uint64_t)((tick - times->origin_ns % tick) % tick) : 0));
    hl_pack_value(pack, "areWaits", hl_bool(metric->is_wait));
    add_lanes(pack, &all, &names);
    add_columns(pack, view, &all, tree);
    hl_pack_close(pack, '}');
}
