#include "analyze/profile/input_weights.h"

#include "analyze/profile/ranking.h"
#include "analyze/select.h"
#include "analyze/trace/span_ranking.h"
#include "model/profile/arcs.h"

static hl_str keep(hl_input_weights *weights, hl_str text)
{
    return hl_strings_get(&weights->texts, hl_strings_intern(&weights->texts, text));
}

static void add_row(hl_input_weights *weights, const char *file, hl_input_weight row)
{
    row.file = keep(weights, hl_str_of(file));
    row.hottest = keep(weights, row.hottest);
    weights->whole.total += row.weight;
    weights->whole.samples += row.count;
    HL_PUSH(weights->rows, row);
}

static bool add_trace(hl_input_weights *weights, const hl_trace *trace, const char *file,
                      const hl_span_scope *scope, hl_error *err)
{
    const hl_fixed ns = HL_FIXED_ONE / 1000;
    hl_span_ranking_options by_name = {hl_span_grouping_of(scope->view, NULL),
                                       .most_rows = SIZE_MAX};
    HL_AUTO(hl_span_ranking) ranking = {0};
    bool ok = hl_rank_spans(trace, scope, &by_name, NULL, &ranking, err);
    hl_input_weight row = {.weight = ranking.total * ns, .count = ranking.spans};
    for (size_t i = 0; i < ranking.rows.len; i++)
        row.sum += ranking.rows.at[i].sum * ns;
    if (ranking.rows.len) {
        row.hottest = hl_span_group_name(&ranking.groups, ranking.rows.at->group);
        row.hottest_weight = ranking.rows.at->self * ns;
    }
    add_row(weights, file, row);
    hl_view *whole = &weights->whole;
    whole->metric = HL_S("time");
    whole->unit = HL_S("us");
    whole->counted = whole->counts_spans = true;
    whole->unfiltered_total = whole->total;
    return ok;
}

static bool add_view(hl_input_weights *weights, const hl_view *view, const char *file,
                     hl_error *err)
{
    hl_view *whole = &weights->whole;
    uint64_t samples;
    if (__builtin_add_overflow(whole->unfiltered_total, view->unfiltered_total,
                               &whole->unfiltered_total) ||
        __builtin_add_overflow(whole->samples, view->samples, &samples))
        return hl_fail(err, HL_ERR_INPUT, "the weights add up to more than 1e29");
    whole->counted = view->counted && (whole->counted || weights->rows.len == 0);
    whole->has_base = view->has_base && (whole->has_base || weights->rows.len == 0);
    whole->metric = keep(weights, view->metric);
    whole->unit = keep(weights, view->unit);
    if (whole->gross || view->gross) /* Until now, no value may have been below zero. */
        whole->gross = hl_saturating_add(hl_view_whole(whole), hl_view_whole(view));
    HL_AUTOFREE hl_ranking ranking = hl_rank(view, &(hl_ranking_options){0});
    hl_input_weight row = {.weight = view->total, .count = view->samples};
    if (ranking.len) {
        row.hottest = hl_view_name(view, ranking.at->function);
        row.hottest_weight = ranking.at->self;
    }
    add_row(weights, file, row);
    return true;
}

static bool add_profile(hl_input_weights *weights, const hl_profile *profile, const char *file,
                        hl_view_options options, const hl_observer *observer, hl_error *err)
{
    HL_AUTO(hl_buf) settled = {0};
    if (weights->rows.len) {
        hl_buf_printf(&settled, "%s (%s)", weights->whole.metric.ptr, weights->whole.unit.ptr);
        options.metric = hl_buf_cstr(&settled);
    }
    uint32_t metric;
    HL_AUTO(hl_view) view = {0};
    bool ok = true;
    if (hl_select_metric(profile, options.metric, settled.len ? NULL : observer, &metric, err))
        ok = hl_view_build(profile, &options, NULL, &view, err) &&
             add_view(weights, &view, file, err);
    else
        hl_notify(observer, HL_NOTICE_DAMAGE, "left out %s: %s", file, err->message);
    return ok;
}

bool hl_input_weights_add(hl_input_weights *weights, const hl_capture *capture, const char *file,
                          const hl_span_scope *scope, const hl_observer *observer, hl_error *err)
{
    return capture->profile
               ? add_profile(weights, capture->profile, file, *scope->view, observer, err)
               : add_trace(weights, capture->trace, file, scope, err);
}

void hl_input_weights_free(hl_input_weights *weights)
{
    hl_strings_free(&weights->texts);
    free(weights->rows.at);
}
