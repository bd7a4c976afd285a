#include "model/runs/launches.h"

#include <math.h>

const char *const hl_launch_figure_keys[] = {
    "cpu",      "first",       "ttfp",     "tti",      "cpu_to_idle", "rss",
    "rss_peak", "other_cores", "tick_ins", "draw_ins", "wall",        "cpu_total",
};
const char *const hl_launch_figure_units[] = {
    "ms", "s", "s", "s", "s", "MB", "MB", "cores", "count", "count", "s", "s",
};
const char *const hl_launch_text_keys[] = {"label", "run",  "commit", "commercial",
                                           "host",  "unit", "check",  "err"};

void hl_launches_free(hl_launches *launches)
{
    hl_strings_free(&launches->strings);
    free(launches->all.at);
    hl_packed_reals_free(&launches->values);
    free(launches->groups.at);
    free(launches->workloads.at);
    free(launches->variants.at);
    free(launches->workload_of.at);
    free(launches->variant_of.at);
    hl_map_free(&launches->group_ids);
    *launches = (hl_launches){0};
}

/* The index that goes with a name, which for a new name becomes `fresh`. */
static uint32_t index_of(hl_ids *indexes, uint32_t name, size_t fresh)
{
    while (indexes->len <= name)
        HL_PUSH(*indexes, HL_NONE);
    if (indexes->at[name] == HL_NONE)
        indexes->at[name] = (uint32_t)fresh;
    return indexes->at[name];
}

/* A workload's first few groups are found by walking them, which spares most files the map. */
static uint32_t find_group(hl_launches *launches, uint32_t workload, uint32_t variant)
{
    enum { MOST_WALKED = 8 };
    uint32_t at = launches->workloads.at[workload].first;
    for (size_t walked = 0; walked < MOST_WALKED; walked++) {
        if (at == HL_NONE)
            return (uint32_t)launches->groups.len;
        if (launches->groups.at[at].variant == variant)
            return at;
        at = launches->groups.at[at].next;
    }
    return hl_map_intern(&launches->group_ids, workload, variant, launches->groups.len);
}

uint32_t hl_launches_group(hl_launches *launches, uint32_t workload, hl_launch_variant variant)
{
    uint32_t index = index_of(&launches->workload_of, workload, launches->workloads.len);
    if (index == launches->workloads.len)
        HL_PUSH(launches->workloads, (hl_launch_workload){workload, HL_NONE});
    uint32_t group = find_group(launches, index, variant.name);
    if (group < launches->groups.len)
        return group;
    HL_PUSH(launches->groups, (hl_launch_group){index, variant.name, HL_NONE, HL_NONE, HL_NONE});
    hl_launch_workload *owner = &launches->workloads.at[index];
    *(owner->count++ ? &launches->groups.at[owner->last].next : &owner->first) = group;
    owner->last = group;
    size_t known = launches->variants.len;
    if (index_of(&launches->variant_of, variant.name, known) == known)
        HL_PUSH(launches->variants, variant);
    return group;
}

void hl_launches_add(hl_launches *launches, const hl_launch_record *launch)
{
    uint32_t index = (uint32_t)launches->all.len;
    HL_PUSH(launches->all, *launch);
    launches->all.at[index].next = HL_NONE;
    hl_launch_group *group = &launches->groups.at[launch->group];
    *(group->first == HL_NONE ? &group->first : &launches->all.at[group->last].next) = index;
    group->last = index;
    launches->host = launch->texts[HL_LAUNCH_HOST];
}

/* A launch that does not state its host may be from any. */
static bool hosts_differ(const hl_launch_record *a, const hl_launch_record *b)
{
    return a->texts[HL_LAUNCH_HOST] && b->texts[HL_LAUNCH_HOST] &&
           a->texts[HL_LAUNCH_HOST] != b->texts[HL_LAUNCH_HOST];
}

static void name_all_hosts(hl_launches *launches)
{
    bool *named = HL_NEW(bool, hl_strings_count(&launches->strings));
    hl_buf names = {0};
    for (size_t i = 0; i < launches->all.len; i++) {
        uint32_t host = launches->all.at[i].texts[HL_LAUNCH_HOST];
        if (host && !named[host])
            hl_buf_printf(&names, "%s%s", names.len ? ", " : "",
                          hl_launches_text(launches, host).ptr);
        named[host] = true;
    }
    launches->host = hl_strings_intern(&launches->strings, hl_buf_str(&names));
    hl_buf_free(&names);
    free(named);
}

void hl_launches_drop_repeats(hl_launches *launches)
{
    hl_launch_record *all = launches->all.at;
    uint32_t *holder_of = hl_alloc_ids(hl_strings_count(&launches->strings));
    hl_map on_other_hosts = {0}; /* By group, label and host, for all but a label's first host. */
    for (uint32_t id = 0; id < launches->groups.len; id++) {
        hl_launch_group *group = &launches->groups.at[id];
        for (uint32_t *link = &group->first; *link != HL_NONE;) {
            hl_launch_record *launch = &all[*link];
            uint32_t label = launch->texts[HL_LAUNCH_LABEL];
            if (holder_of[label] == HL_NONE || all[holder_of[label]].group != id)
                holder_of[label] = *link;
            uint32_t holder = holder_of[label];
            if (hosts_differ(launch, &all[holder]))
                holder = hl_map_intern(&on_other_hosts, hl_pair(id, label),
                                       launch->texts[HL_LAUNCH_HOST], *link);
            if (holder == *link) {
                group->last = holder;
                link = &launch->next;
                continue;
            }
            *link = launch->next;
            launch->next = all[holder].next;
            all[holder] = *launch;
            launch->group = HL_NONE;
        }
    }
    launches->hosts_overlap = on_other_hosts.len > 0;
    if (launches->hosts_overlap)
        name_all_hosts(launches);
    hl_map_free(&on_other_hosts);
    free(holder_of);
}

void hl_launch_figures(const hl_launches *launches, const hl_launch_record *launch, double *figures)
{
    for (size_t i = 0; i < HL_LAUNCH_FIGURES; i++)
        figures[i] = NAN;
    size_t at = launch->first_value;
    for (unsigned left = launch->figures; left; left &= left - 1)
        figures[__builtin_ctz(left)] = hl_packed_real(&launches->values, at++);
}

static bool worked(const hl_launch_record *launch)
{
    return launch->group != HL_NONE && !launch->texts[HL_LAUNCH_FAILURE];
}

static void add_round(hl_runs *runs, const hl_launches *launches, const hl_launch_record *launch)
{
    hl_str run = hl_launches_text(launches, launch->texts[HL_LAUNCH_RUN]);
    hl_buf round = {0};
    if (launches->hosts_overlap)
        hl_buf_printf(&round, "%.*s on %.*s", HL_STR_ARG(run),
                      HL_STR_ARG(hl_launches_text(launches, launch->texts[HL_LAUNCH_HOST])));
    hl_runs_add_label(runs, HL_S(HL_ROUND_LABEL), round.len ? hl_buf_str(&round) : run);
    hl_buf_free(&round);
}

static void add_labels(hl_runs *runs, const hl_launches *launches, const hl_launch_record *launch)
{
    for (size_t i = 0; i < HL_LAUNCH_TEXTS; i++)
        if (launch->texts[i])
            hl_runs_add_label(runs, hl_str_of(hl_launch_text_keys[i]),
                              hl_launches_text(launches, launch->texts[i]));
    if (launch->mode)
        hl_runs_add_label(runs, HL_S("mode"),
                          launch->mode == HL_MODE_COLD ? HL_S("cold") : HL_S("warm"));
    if (launch->in_round)
        add_round(runs, launches, launch);
}

hl_runs *hl_launches_to_runs(const hl_launches *launches)
{
    hl_runs *runs = HL_NEW(hl_runs, 1);
    unsigned present = 0;
    for (size_t i = 0; i < launches->all.len; i++)
        present |= worked(&launches->all.at[i]) ? launches->all.at[i].figures : 0;
    uint32_t metrics[HL_LAUNCH_FIGURES] = {0};
    for (size_t i = 0; i < HL_LAUNCH_FIGURES; i++)
        if (present >> i & 1)
            metrics[i] = hl_runs_metric(
                runs, hl_str_of(hl_launch_figure_keys[i]),
                hl_str_of(i == HL_LAUNCH_CPU ? "s" : hl_launch_figure_units[i]), false);
    for (size_t i = 0; i < launches->all.len; i++) {
        const hl_launch_record *launch = &launches->all.at[i];
        if (launch->group == HL_NONE)
            continue;
        const hl_launch_group *group = &launches->groups.at[launch->group];
        hl_str workload = hl_launches_text(launches, launches->workloads.at[group->workload].name);
        hl_str variant = hl_launches_text(launches, group->variant);
        if (!worked(launch) || !launch->figures) {
            hl_runs_add_failure(runs, workload, variant, false);
            continue;
        }
        hl_runs_add(runs, workload, variant);
        add_labels(runs, launches, launch);
        double figures[HL_LAUNCH_FIGURES];
        hl_launch_figures(launches, launch, figures);
        figures[HL_LAUNCH_CPU] /= 1000;
        for (size_t k = 0; k < HL_LAUNCH_FIGURES; k++)
            if (!isnan(figures[k]))
                hl_runs_add_value(runs, metrics[k], figures[k]);
    }
    return runs;
}

bool hl_is_board_row_key(hl_str name)
{
    static const char *const keys[] = {
        "wl",
        "unit",
        "fail",
        "tree",
        "x_cpu",
        "x_cpu_spread",
        "x_cpu_interval",
        "other_range",
        "x_ship",
        "x_ship_spread",
        "x_ship_interval",
        "checks_agree",
        "x_rss",
        "x_rss_interval",
    };
    for (size_t i = 0; i < HL_COUNT(keys); i++)
        if (name.len && name.ptr[0] == keys[i][0] && hl_str_eq(name, hl_str_of(keys[i])))
            return true;
    return false;
}
