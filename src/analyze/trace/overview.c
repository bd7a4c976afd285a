#include "analyze/trace/overview.h"

#include "analyze/frames/iterations.h"

/* What one thread has added up. */
typedef struct {
    hl_activity_meter activity;
    hl_name_total *names;
} share;

struct hl_overview_meter {
    hl_span_scope scope;
    hl_span_ranker *ranker; /* Null once it has finished. */
    hl_sieve ranking;
    HL_VEC(share) shares;
    size_t name_count;
};

hl_overview_meter *hl_overview_meter_new(const hl_view_options *view, bool with_async)
{
    hl_overview_meter *meter = HL_NEW(hl_overview_meter, 1);
    meter->scope = (hl_span_scope){view, .with_async = with_async};
    meter->ranker = hl_span_ranker_new(
        &(hl_span_ranking_options){hl_span_grouping_of(view, NULL), .most_rows = HL_OVERVIEW_ROWS});
    meter->ranking = hl_span_ranker_sieve(meter->ranker, view, with_async);
    return meter;
}

void hl_overview_meter_free(hl_overview_meter *meter)
{
    if (!meter)
        return;
    if (meter->ranker) {
        HL_AUTO(hl_span_ranking) unused = {0};
        hl_error unreported;
        hl_span_ranker_finish(meter->ranker, NULL, &unused, &unreported);
    }
    for (size_t i = 0; i < meter->shares.len; i++) {
        hl_activity_meter_free(&meter->shares.at[i].activity);
        free(meter->shares.at[i].names);
    }
    free(meter->shares.at);
    free(meter);
}

/* Under --focus, whether a span may be named depends on all that it holds, in any piece. */
static size_t start(void *context, const hl_sieve_input *input)
{
    hl_overview_meter *meter = context;
    if (input->has_roles || meter->scope.view->focus)
        return 0;
    size_t threads = meter->ranking.start(meter->ranker, input);
    meter->scope.window = input->window;
    meter->name_count = hl_strings_count(&input->trace->strings);
    for (size_t i = 0; i < threads; i++)
        HL_PUSH(meter->shares, (share){hl_activity_meter_new(input->trace, &meter->scope),
                                       HL_NEW(hl_name_total, meter->name_count)});
    return threads;
}

static void take(void *context, size_t thread, const hl_piece *piece)
{
    hl_overview_meter *meter = context;
    share *own = &meter->shares.at[thread];
    meter->ranking.take(meter->ranker, thread, piece);
    hl_activity_meter_add(&own->activity, piece);
    hl_name_totals_add(own->names, &own->activity.filter.trace->tracks.at[piece->track],
                       piece->repeated);
}

hl_sieve hl_overview_sieve(hl_overview_meter *meter)
{
    return (hl_sieve){start, take, .context = meter};
}

bool hl_overview_finish(hl_overview_meter *meter, const hl_trace *trace, const hl_span_scope *scope,
                        const hl_observer *observer, hl_overview *out, hl_error *err)
{
    *out = (hl_overview){.activity = hl_measure_activity(trace, scope)};
    HL_AUTOFREE hl_name_total *names = HL_NEW(hl_name_total, hl_strings_count(&trace->strings));
    HL_EACH (const share, own, meter->shares) {
        hl_activity_merge(&out->activity, &own->activity.found);
        for (size_t name = 0; name < meter->name_count; name++)
            hl_name_total_merge(&names[name], &own->names[name]);
    }
    out->has_iterations = hl_iterations_are_obvious(trace, names);
    hl_span_ranker *ranker = meter->ranker;
    meter->ranker = NULL;
    hl_span_ranker_add(ranker, trace, scope);
    return hl_span_ranker_finish(ranker, observer, &out->ranking, err);
}

void hl_overview_free(hl_overview *overview)
{
    hl_span_ranking_free(&overview->ranking);
    free(overview->activity.tracks.at);
}
