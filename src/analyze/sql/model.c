#include "analyze/sql/model.h"

#include "analyze/profile/view_frames.h"
#include "analyze/select.h"
#include "base/sort.h"
#include "model/profile/signs.h"

static bool check_options(const hl_span_scope *scope, hl_error *err)
{
    const hl_view_options *options = scope->view;
    const struct {
        bool given;
        const char *flag, *cure;
    } refused[] = {
        {scope->with_async, "--async", "async spans are always in `async_spans`"},
        {options->hide, "--hide", "use WHERE, or apply it first with `hotlap fold`"},
        {options->collapse_recursion, "--collapse-recursion", "apply it first with `hotlap fold`"},
        {options->with_pid, "--pid", "they have a column `pid`"},
        {options->with_tid, "--tid", "they have a column `tid`"},
        {options->source_lines, "--srcline", "`frames` has the columns `file` and `line`"},
        {options->names >= HL_NAMES_PERF, "--names perf or inferno", "choose short or full"},
    };
    for (size_t i = 0; i < HL_COUNT(refused); i++)
        if (refused[i].given)
            return hl_fail(err, HL_ERR_USAGE, "%s does not apply to SQL tables; %s",
                           refused[i].flag, refused[i].cure);
    return true;
}

/* The tracks' order in the trace depends on which events were read, and so on the query. Ids must
 * not, since people carry them from one query to the next. */
typedef enum { WITH_SPANS, WITH_ASYNC_SPANS, WITH_MARKS, BARE } track_rank;

typedef struct {
    const hl_trace *trace;
    track_rank *ranks;
} track_order;

static int compare_identities(const hl_trace *trace, hl_identity a, hl_identity b)
{
    if (a.text || b.text)
        return hl_str_compare(hl_trace_text(trace, a.text), hl_trace_text(trace, b.text));
    return HL_COMPARE(a.number == HL_NO_ID ? 0 : a.number, b.number == HL_NO_ID ? 0 : b.number);
}

static int compare_tracks(const void *context, uint32_t a, uint32_t b)
{
    const track_order *by = context;
    const hl_track *tracks = by->trace->tracks.at;
    const hl_process *first = &by->trace->processes.at[tracks[a].process];
    const hl_process *second = &by->trace->processes.at[tracks[b].process];
    int order = HL_COMPARE(by->ranks[a], by->ranks[b]);
    order = order ? order : HL_COMPARE(first->input, second->input);
    order = order ? order : compare_identities(by->trace, first->pid, second->pid);
    return order ? order : compare_identities(by->trace, tracks[a].tid, tracks[b].tid);
}

static void number_tracks(hl_sql_model *model)
{
    const hl_trace *trace = model->trace;
    track_order by = {trace, HL_NEW(track_rank, trace->tracks.len)};
    for (uint32_t i = 0; i < trace->tracks.len; i++) {
        const hl_track *track = &trace->tracks.at[i];
        by.ranks[i] = track->kind == HL_TRACK_ASYNC ? WITH_ASYNC_SPANS : WITH_SPANS;
        by.ranks[i] = track->spans.len ? by.ranks[i] : BARE;
    }
    for (size_t i = 0; i < trace->marks.len; i++) {
        const hl_mark *mark = &trace->marks.at[i];
        if (by.ranks[mark->track] == BARE && (hl_mark_is_instant(mark) || mark->phase == 'C'))
            by.ranks[mark->track] = WITH_MARKS;
    }
    for (uint32_t i = 0; i < trace->tracks.len; i++)
        if (by.ranks[i] != BARE)
            HL_PUSH(model->order, i);
    hl_sort_ids(model->order.at, model->order.len, compare_tracks, &by);
    for (uint32_t id = 0; id < model->order.len; id++) {
        uint32_t track = model->order.at[id];
        model->tracks[track] = (hl_sql_track){id, model->all_spans};
        model->all_spans += trace->tracks.at[track].spans.len;
        if (by.ranks[track] == WITH_SPANS)
            model->sync_spans = model->all_spans;
    }
    free(by.ranks);
}

static const int64_t *self_times_of(hl_sql_model *model, size_t index)
{
    if (!model->self_times[index]) {
        const hl_track *track = &model->trace->tracks.at[index];
        model->self_times[index] = HL_NEW(int64_t, track->spans.len);
        hl_track_self_times(track, &HL_ALL_TIME, model->self_times[index]);
    }
    return model->self_times[index];
}

static bool init_trace(hl_sql_model *model, const hl_trace *trace, hl_slice_options options,
                       const hl_observer *observer, hl_error *err)
{
    model->tracks = HL_NEW(hl_sql_track, trace->tracks.len);
    model->self_times = HL_NEW(int64_t *, trace->tracks.len);
    if (hl_slice_cuts_anything(&options)) {
        /* A span must not gain the time of the children that are cut away. */
        for (size_t i = 0; i < trace->tracks.len; i++)
            self_times_of(model, i);
        options.companions = model->self_times;
        model->trace = model->slice = hl_trace_copy(trace);
        if (!hl_trace_slice(model->slice, &options, observer, err))
            return false;
    }
    number_tracks(model);
    return true;
}

static bool choose_stacks(hl_sql_model *model, const hl_view_options *options,
                          const hl_observer *observer, hl_error *err)
{
    const hl_tree *tree = &model->profile->tree;
    model->wanted_stacks = HL_NEW(bool, tree->nodes.len);
    hl_view_frames frames;
    bool ok = hl_view_frames_init(&frames, model->profile, options, NULL, observer, err);
    model->namer.in_go = frames.namer.in_go;
    uint8_t *verdicts = hl_view_frames_judge_stacks(&frames);
    for (size_t i = 0; i < tree->nodes.len; i++)
        model->wanted_stacks[i] = hl_verdict_keeps(verdicts[i], options);
    free(verdicts);
    hl_view_frames_free(&frames);
    return ok;
}

static bool choose_threads(hl_sql_model *model, hl_regex *pattern, const hl_observer *observer,
                           hl_error *err)
{
    const hl_profile *profile = model->profile;
    model->wanted_labels = HL_NEW(bool, profile->labels.len);
    bool any = false;
    for (size_t i = 0; i < profile->labels.len; i++) {
        const hl_labels *labels = &profile->labels.at[i];
        any |= model->wanted_labels[i] = hl_select_thread(
            pattern, hl_profile_text(profile, labels->thread), labels->pid, labels->tid);
    }
    if (pattern && !any)
        hl_notify(observer, HL_NOTICE_CHOICE, "--thread '%s' matches no thread",
                  hl_regex_pattern(pattern));
    return hl_regex_check(pattern, err);
}

static void describe_stacks(hl_sql_model *model)
{
    const hl_profile *profile = model->profile;
    const hl_tree *tree = &profile->tree;
    model->stack_depths = HL_NEW(uint32_t, tree->nodes.len);
    for (size_t i = 1; i < tree->nodes.len; i++) {
        uint32_t parent = tree->nodes.at[i].parent;
        model->stack_depths[i] = parent == HL_ROOT ? 0 : model->stack_depths[parent] + 1;
    }
    model->sampled = HL_NEW(bool, tree->nodes.len);
    for (size_t i = 0; i < profile->rows.len; i++)
        model->sampled[profile->rows.at[i].stack] |= hl_sql_wants_row(model, &profile->rows.at[i]);
    model->stack_is_used = HL_NEW(bool, tree->nodes.len);
    model->frame_is_used = HL_NEW(bool, profile->frames.len);
    for (size_t i = tree->nodes.len; i-- > 1;) {
        const hl_node *node = &tree->nodes.at[i];
        if (model->sampled[i] || model->stack_is_used[i])
            model->stack_is_used[i] = model->stack_is_used[node->parent] =
                model->frame_is_used[node->frame] = true;
    }
    for (size_t i = 0; i < profile->calls.len; i++) {
        const hl_stated_call *call = &profile->calls.at[i];
        if (hl_sql_wants_call(model, call))
            model->frame_is_used[call->site == HL_NONE ? call->callee : call->site] = true;
    }
}

static bool init_runs(hl_sql_model *model, const hl_runs *runs, const hl_view_options *view,
                      hl_error *err)
{
    hl_run_table table;
    bool ok = hl_run_table_build(runs, view, &table, err);
    model->runs = runs;
    model->metric = hl_runs_find_metric(runs, table.metric);
    model->wanted_runs = HL_NEW(bool, runs->measurements.len);
    for (size_t i = 0; i < table.all.len; i++)
        for (size_t k = 0; k < table.all.at[i].count; k++)
            model->wanted_runs[table.all.at[i].measurements[k] - runs->measurements.at] = true;
    for (size_t i = 0; i < table.failed.len; i++) {
        HL_PUSH(model->failed, table.failed.at[i]);
        HL_LAST(model->failed).name = hl_str_copy(&model->arena, table.failed.at[i].name);
    }
    hl_run_table_free(&table);
    return ok;
}

bool hl_sql_model_init(hl_sql_model *model, const hl_capture *capture,
                       const hl_slice_options *options, const hl_observer *observer, hl_error *err)
{
    const hl_view_options *view = options->scope.view;
    *model = (hl_sql_model){capture, .namer = {view->names, view->demangling}, .metric = HL_NONE,
                            .subtracted = HL_NONE};
    if (!check_options(&options->scope, err))
        return false;
    if (hl_capture_is_runs(capture))
        return init_runs(model, capture->runs, view, err);
    model->trace = capture->trace;
    if (model->trace)
        return init_trace(model, capture->trace, *options, observer, err);
    model->profile = capture->profile;
    model->has_calls = !view->focus && !view->ignore;
    if (!choose_threads(model, view->thread, observer, err) ||
        !choose_stacks(model, view, observer, err) ||
        (view->metric &&
         !hl_select_metric(model->profile, view->metric, observer, &model->metric, err)))
        return false;
    model->subtracted = hl_subtracted_metric(model->profile, model->metric, view->metric);
    model->nets = model->subtracted != HL_NONE;
    describe_stacks(model);
    return true;
}

void hl_sql_model_free(hl_sql_model *model)
{
    for (size_t i = 0; model->trace && i < model->trace->tracks.len; i++) {
        free(model->tracks[i].depths);
        free(model->self_times[i]);
    }
    hl_namer_free(&model->namer);
    hl_arena_free(&model->arena);
    free(model->names);
    free(model->tracks);
    free((void *)model->self_times);
    hl_trace_free(model->slice);
    free(model->order.at);
    free(model->wanted_runs);
    free(model->failed.at);
    free(model->wanted_stacks);
    free(model->wanted_labels);
    free(model->stack_depths);
    free(model->sampled);
    free(model->stack_is_used);
    free(model->frame_is_used);
    *model = (hl_sql_model){0};
}

/* Room for each string's spellings. */
static hl_str *name_at(hl_sql_model *model, size_t slot)
{
    const hl_strings *strings = model->trace ? &model->trace->strings : &model->profile->strings;
    if (!model->names)
        model->names = HL_NEW(hl_str, HL_NAME_USES * hl_strings_count(strings));
    return &model->names[slot];
}

/* Frees `spelt`. */
static hl_str keep_name(hl_sql_model *model, hl_str written, hl_buf *spelt)
{
    hl_str name = hl_buf_str(spelt);
    name = hl_str_eq(written, name) ? written : hl_str_copy(&model->arena, name);
    hl_buf_free(spelt);
    return name;
}

hl_str hl_sql_frame_name(hl_sql_model *model, const hl_frame *frame)
{
    hl_str written = hl_profile_text(model->profile, frame->name);
    if (frame->flags & (HL_FRAME_UNKNOWN | HL_FRAME_BROKEN))
        return written;
    bool is_symbol = frame->flags & HL_FRAME_SYMBOL;
    hl_str *name = name_at(model, 2 * (size_t)frame->name + is_symbol);
    if (!name->ptr) {
        hl_buf spelt = {0};
        hl_spell_by_role(&model->namer, written, frame->flags, false, &spelt);
        *name = keep_name(model, written, &spelt);
    }
    return *name;
}

hl_str hl_sql_span_name(hl_sql_model *model, const hl_span *span)
{
    hl_str *name = name_at(model, hl_span_name_slot(span));
    if (!name->ptr) {
        hl_buf scratch = {0};
        hl_buf spelt = {0};
        hl_spell_span(&model->namer, model->trace, span, true, &scratch, &spelt);
        *name = keep_name(model, hl_span_name(model->trace, span), &spelt);
        hl_buf_free(&scratch);
    }
    return *name;
}

void hl_sql_find_span(const hl_sql_model *model, size_t id, hl_sql_span *span)
{
    const hl_track *tracks = model->trace->tracks.at;
    if (!span->at || id - model->tracks[span->track].first_id >= tracks[span->track].spans.len)
        span->track = model->order.at[HL_COUNT_LEADING(
            i, model->order.len - 1, model->tracks[model->order.at[i + 1]].first_id <= id)];
    span->index = (uint32_t)(id - model->tracks[span->track].first_id);
    span->at = &tracks[span->track].spans.at[span->index];
}

uint32_t hl_sql_span_depth(hl_sql_model *model, const hl_sql_span *span)
{
    hl_sql_track *derived = &model->tracks[span->track];
    if (!derived->depths) {
        const hl_track *track = &model->trace->tracks.at[span->track];
        derived->depths = HL_NEW(uint32_t, track->spans.len);
        for (size_t i = 0; i < track->spans.len; i++) {
            uint32_t parent = track->spans.at[i].parent;
            derived->depths[i] = parent == HL_NONE ? 0 : derived->depths[parent] + 1;
        }
    }
    return derived->depths[span->index];
}

int64_t hl_sql_span_self_time(hl_sql_model *model, const hl_sql_span *span)
{
    return self_times_of(model, span->track)[span->index];
}
