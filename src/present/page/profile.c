/* The blocks of the profile view. "profile" lists the metrics, and "profile-N" has each. A name
 * that goes on with "-own" has only the user's code, and one that ends in "-lines" is by source
 * line. */
#include "analyze/profile/own_code.h"
#include "analyze/profile/ranking.h"
#include "analyze/select.h"
#include "model/profile/heap_metrics.h"
#include "present/page/memory.h"
#include "present/page/page.h"
#include "present/page/samples.h"
#include "present/page/source.h"

typedef struct {
    hl_sink *sink;
    const hl_profile *profile;
    const hl_html_profile_options *options;
    const hl_observer *observer;
    uint32_t chosen; /* The metric that the page opens on. */
    bool offers_own; /* Known once a view has been built. */
    hl_arena arena;
} packer;

static void add_ranking(hl_pack *pack, const hl_view *view, hl_fixed scale)
{
    hl_ranking ranking = hl_rank(view, &(hl_ranking_options){0});
    hl_numbers function = {0};
    hl_numbers self = {0};
    hl_numbers total = {0};
    hl_numbers count = {0};
    HL_EACH (const hl_ranked, row, ranking) {
        if (view->functions.at[row->function].flags & HL_FRAME_THREAD)
            continue;
        HL_PUSH(function, row->function);
        HL_PUSH(self, hl_scaled_weight(row->self, scale));
        HL_PUSH(total, hl_scaled_weight(row->total, scale));
        HL_PUSH(count, view->counted ? (double)row->samples : 0);
    }
    free(ranking.at);
    hl_pack_open(pack, "ranking", '{');
    hl_pack_column(pack, "function", &function);
    hl_pack_column(pack, "self", &self);
    hl_pack_column(pack, "total", &total);
    hl_pack_column(pack, "count", &count);
    hl_pack_close(pack, '}');
}

/* With its unit, as --metric takes it where two have one name. */
static hl_str full_name(hl_arena *arena, const hl_profile *profile, size_t metric)
{
    return hl_str_printf(arena, "%s (%s)",
                         hl_profile_text(profile, profile->metrics.at[metric].name).ptr,
                         hl_profile_text(profile, profile->metrics.at[metric].unit).ptr);
}

/* Whether the user's own code is a part of the profile, and neither all of it nor none. */
static bool judge_own_code(packer *work, const hl_view *view, hl_error *err)
{
    const hl_profile *profile = work->profile;
    HL_AUTOFREE bool *is_own = HL_NEW(bool, profile->frames.len);
    bool ok = hl_find_own_code(profile, work->options->view.own_pattern, view->has_go, is_own, err);
    size_t own = 0;
    for (size_t i = 1; i < profile->tree.nodes.len; i++)
        own += is_own[profile->tree.nodes.at[i].frame];
    work->offers_own = own > 0 && own < profile->tree.nodes.len - 1;
    return ok;
}

static void add_view(packer *work, uint32_t metric, const hl_view *view,
                     const hl_view_options *options)
{
    bool by_line = options->by == HL_BY_LINE;
    /* One notice stands for all the views. */
    const hl_observer *observer =
        metric == work->chosen && !options->own_only ? work->observer : NULL;
    hl_pack pack = {0};
    hl_pack_text(&pack, "unit", view->unit);
    hl_pack_value(&pack, "counted", hl_bool(view->counted));
    hl_pack_value(&pack, "ofSpans", hl_bool(view->counts_spans));
    hl_packed_tree tree = hl_pack_tree(&pack, view, work->options->most_frames);
    add_ranking(&pack, view, tree.scale);
    hl_pack_samples(&pack, view, &work->profile->metrics.at[metric], &tree);
    if (metric == hl_metric_with_history(work->profile))
        hl_pack_heap_changes(&pack, view, &tree);
    if (by_line)
        hl_pack_source(&pack, view, work->options->source_folder, observer);
    free(tree.nodes.at);
    hl_html_add(work->sink,
                hl_cstr_printf(&work->arena, "profile-%zu%s%s", (size_t)metric,
                               options->own_only ? "-own" : "", by_line ? "-lines" : ""),
                &pack);
    if (tree.merged && !by_line)
        hl_notify(observer, HL_NOTICE_CHOICE,
                  "the call tree has over %zu frames (--max-spans), so the flame graph merges "
                  "the lightest; the table's totals stay exact, and lower bounds are marked",
                  work->options->most_frames);
}

static bool add_variant(packer *work, uint32_t metric, const hl_view_options *options,
                        hl_error *err)
{
    HL_AUTO(hl_view) view = {0};
    if (!hl_view_build(work->profile, options, NULL, &view, err))
        return false;
    add_view(work, metric, &view, options);
    bool is_first = metric == 0 && !options->own_only && options->by != HL_BY_LINE;
    return !is_first || view.counts_spans || judge_own_code(work, &view, err);
}

static bool add_metric(packer *work, uint32_t metric, hl_error *err)
{
    hl_view_options options = work->options->view;
    options.metric = full_name(&work->arena, work->profile, metric).ptr;
    bool ok = metric != hl_metric_with_history(work->profile) ||
              hl_html_add_memory(work->sink, work->profile, &options, err);
    options.thread_roots = options.threads_apart = true;
    for (int own = 0; ok && own <= work->offers_own; own++) {
        options.own_only = own;
        options.by = HL_BY_FUNCTION;
        ok = add_variant(work, metric, &options, err);
        options.by = HL_BY_LINE;
        ok = ok && (!work->options->with_source || add_variant(work, metric, &options, err));
    }
    return ok;
}

bool hl_html_add_profile(hl_sink *sink, const hl_profile *profile,
                         const hl_html_profile_options *options, const hl_observer *observer,
                         hl_error *err)
{
    packer work = {sink, profile, options, observer};
    bool has_lines = hl_view_check_options(profile, &(hl_view_options){.by = HL_BY_LINE},
                                           options->with_source ? err : HL_UNREPORTED);
    if ((options->with_source && !has_lines) ||
        !hl_select_metric(profile, options->view.metric, NULL, &work.chosen, err))
        return false;
    /* Variances come after the metrics that they belong to. */
    uint32_t count = (uint32_t)profile->metrics.len;
    while (count > work.chosen + 1 && hl_metric_is_variance(profile, count - 1))
        count--;
    hl_pack pack = {0};
    hl_pack_value(&pack, "chosen", hl_count(work.chosen));
    hl_pack_value(&pack, "hasLines", hl_bool(has_lines));
    hl_pack_open(&pack, "metrics", '[');
    for (size_t i = 0; i < count; i++)
        hl_pack_text(&pack, NULL, full_name(&work.arena, profile, i));
    hl_pack_close(&pack, ']');
    hl_html_add(sink, "profile", &pack);
    bool ok = HL_ALL(i, count, add_metric(&work, (uint32_t)i, err));
    hl_arena_free(&work.arena);
    return ok;
}
