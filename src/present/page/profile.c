/* The blocks of the profile view: "profile" lists the metrics, and "profile-N" has each. */
#include "analyze/profile/ranking.h"
#include "analyze/select.h"
#include "model/profile/heap_metrics.h"
#include "present/page/page.h"
#include "present/page/tree.h"

static void add_ranking(hl_pack *pack, const hl_view *view, hl_fixed scale)
{
    hl_ranking ranking = hl_rank(view, &(hl_ranking_options){0});
    hl_numbers function = {0};
    hl_numbers self = {0};
    hl_numbers total = {0};
    hl_numbers count = {0};
    for (size_t i = 0; i < ranking.len; i++) {
        const hl_ranked *row = &ranking.at[i];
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

/* Says whether it merged frames. */
static bool add_view(hl_sink *sink, size_t index, const hl_view *view, size_t most_frames)
{
    hl_pack pack = {0};
    hl_pack_text(&pack, "unit", view->unit);
    hl_pack_value(&pack, "counted", hl_bool(view->counted));
    hl_pack_value(&pack, "ofSpans", hl_bool(view->counts_spans));
    hl_packed_tree tree = hl_pack_tree(&pack, view, most_frames);
    free(tree.nodes.at);
    add_ranking(&pack, view, tree.scale);
    hl_buf name = {0};
    hl_buf_printf(&name, "profile-%zu", index);
    hl_html_add(sink, hl_buf_cstr(&name), &pack);
    hl_buf_free(&name);
    return tree.merged;
}

/* With its unit, as --metric takes it where two have one name. */
static hl_str full_name(hl_arena *arena, const hl_profile *profile, size_t metric)
{
    return hl_str_printf(arena, "%s (%s)",
                         hl_profile_text(profile, profile->metrics.at[metric].name).ptr,
                         hl_profile_text(profile, profile->metrics.at[metric].unit).ptr);
}

bool hl_html_add_profile(hl_sink *sink, const hl_profile *profile, hl_view_options options,
                         size_t most_frames, const hl_observer *observer, hl_error *err)
{
    uint32_t chosen;
    if (!hl_select_metric(profile, options.metric, NULL, &chosen, err))
        return false;
    hl_arena arena = {0};
    hl_pack pack = {0};
    hl_pack_value(&pack, "chosen", hl_count(chosen));
    hl_pack_open(&pack, "metrics", '[');
    /* Variances come after the metrics that they belong to. */
    size_t count = profile->metrics.len;
    while (count > chosen + 1 && hl_metric_is_variance(profile, (uint32_t)count - 1))
        count--;
    for (size_t i = 0; i < count; i++)
        hl_pack_text(&pack, NULL, full_name(&arena, profile, i));
    hl_pack_close(&pack, ']');
    hl_html_add(sink, "profile", &pack);

    options.thread_roots = options.threads_apart = true;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        options.metric = full_name(&arena, profile, i).ptr;
        hl_view view;
        ok = hl_view_build(profile, &options, NULL, &view, err);
        if (ok && add_view(sink, i, &view, most_frames) && i == chosen)
            hl_notify(observer, HL_NOTICE_CHOICE,
                      "the call tree has over %zu frames (--max-spans), so the flame graph merges "
                      "the lightest; the table's totals stay exact, and lower bounds are marked",
                      most_frames);
        hl_view_free(&view);
    }
    hl_arena_free(&arena);
    return ok;
}
