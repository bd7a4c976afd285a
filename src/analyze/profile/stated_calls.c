#include "analyze/profile/stated_calls.h"

#include "model/profile/arcs.h"

static uint32_t function_of(hl_view_frames *frames, uint32_t frame)
{
    /* Spelling can move the array. */
    uint32_t first = hl_view_frames_spell(frames, frame, false).first;
    return frames->functions.at[first];
}

static bool needs_stacks(const hl_view_options *options)
{
    return options->focus || options->ignore || options->hide || options->own_only ||
           options->skip_after_count ||
           (options->by != HL_BY_LINE && (options->by != HL_BY_FUNCTION || options->source_lines));
}

static hl_fixed *self_by_function(const hl_view *view)
{
    hl_fixed *self = HL_NEW(hl_fixed, view->functions.len);
    for (size_t i = 0; i < view->rows.len; i++)
        if (view->rows.at[i].stack != HL_ROOT)
            self[view->tree.nodes.at[view->rows.at[i].stack].frame] += view->rows.at[i].weight;
    return self;
}

/* A line's total is its self and the calls that it makes, up to its function's total. */
static void sum_lines(hl_view_frames *frames, const hl_ids *chosen, const hl_fixed *frame_totals)
{
    hl_view *view = frames->view;
    const hl_stated_call *calls = frames->profile->calls.at;
    for (size_t i = 0; i < chosen->len; i++)
        if (calls[chosen->at[i]].caller != HL_NONE)
            function_of(frames, calls[chosen->at[i]].site);
    HL_AUTOFREE hl_fixed *self = self_by_function(view);
    view->stated = HL_NEW(hl_stated_figures, view->functions.len);
    for (size_t i = 0; i < view->functions.len; i++)
        view->stated[i].total = self[i];
    for (size_t i = 0; i < chosen->len; i++) {
        const hl_stated_call *call = &calls[chosen->at[i]];
        if (call->caller == HL_NONE)
            continue;
        hl_fixed *total = &view->stated[function_of(frames, call->site)].total;
        hl_fixed sum = hl_saturating_add(*total, call->total);
        /* A function that is all one line, as in pstats, has the function's own total. */
        hl_fixed most = frame_totals[call->caller];
        bool is_whole = call->site == call->caller && frames->profile->frames.at[call->site].line;
        *total = HL_MAX(*total, is_whole ? most : HL_MIN(sum, most));
    }
}

/* Functions of one name, such as overloads, share a row. One may call another, so the row's total
 * is neither above that of its cycle nor below that of any one of them. */
static void bound_shared_rows(hl_view *view, const hl_fixed *largest)
{
    HL_AUTOFREE hl_arc *arcs = HL_NEW(hl_arc, view->calls.len);
    for (size_t i = 0; i < view->calls.len; i++)
        arcs[i] =
            (hl_arc){view->calls.at[i].total, view->calls.at[i].caller, view->calls.at[i].callee};
    HL_AUTO(hl_arc_graph) graph = hl_arc_graph_of(view->functions.len, arcs, view->calls.len);
    HL_AUTOFREE hl_fixed *self = self_by_function(view);
    HL_AUTOFREE hl_fixed *bounds = hl_cycle_totals(&graph, self);
    for (size_t i = 0; i < view->functions.len; i++) {
        hl_fixed *total = &view->stated[i].total;
        *total = HL_MAX(HL_MIN(*total, bounds[i]), largest[i]);
    }
}

static void sum_functions(hl_view_frames *frames, const hl_ids *chosen,
                          const hl_fixed *frame_totals)
{
    hl_view *view = frames->view;
    const hl_stated_call *calls = frames->profile->calls.at;
    for (size_t i = 0; i < chosen->len; i++) {
        hl_stated_call call = calls[chosen->at[i]];
        call.callee = function_of(frames, call.callee);
        if (call.caller == HL_NONE)
            continue;
        call.caller = function_of(frames, call.caller);
        if (call.caller != call.callee || !frames->options->collapse_recursion)
            HL_PUSH(view->calls, call);
    }
    view->stated = HL_NEW(hl_stated_figures, view->functions.len);
    HL_AUTOFREE hl_fixed *largest = HL_NEW(hl_fixed, view->functions.len);
    for (size_t i = 0; i < chosen->len; i++) {
        const hl_stated_call *call = &calls[chosen->at[i]];
        if (call->caller != HL_NONE)
            continue;
        uint32_t function = function_of(frames, call->callee);
        hl_stated_figures *stated = &view->stated[function];
        stated->total = hl_saturating_add(stated->total, call->total);
        stated->calls += call->count;
        largest[function] = HL_MAX(largest[function], frame_totals[call->callee]);
    }
    bound_shared_rows(view, largest);
}

void hl_view_take_calls(hl_view_frames *frames, uint32_t metric, const bool *wanted)
{
    const hl_profile *profile = frames->profile;
    if (needs_stacks(frames->options))
        return;
    HL_AUTOFREE hl_ids chosen = {0};
    HL_AUTOFREE hl_fixed *frame_totals = HL_NEW(hl_fixed, profile->frames.len);
    hl_fixed covered = 0;
    for (uint32_t i = 0; i < profile->calls.len; i++) {
        const hl_stated_call *call = &profile->calls.at[i];
        if (call->metric != metric || !wanted[call->labels])
            continue;
        HL_PUSH(chosen, i);
        if (call->caller != HL_NONE)
            continue;
        covered += call->self;
        frame_totals[call->callee] = hl_saturating_add(frame_totals[call->callee], call->total);
    }
    /* Otherwise files of real stacks were merged in. */
    if (chosen.len && covered == frames->view->total)
        (frames->options->by == HL_BY_LINE ? sum_lines : sum_functions)(frames, &chosen,
                                                                        frame_totals);
}
