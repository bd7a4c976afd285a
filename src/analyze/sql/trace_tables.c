/* The tables of a trace. Names follow Perfetto's where it has the same thing. */
#include "analyze/sql/arg_cells.h"

enum {
    ID,
    NAME,
    FULL_NAME,
    CATEGORY,
    TS,
    DUR,
    TS_END,
    SELF_DUR,
    DEPTH,
    PARENT_ID,
    KIND,
    GPU,
    UNFINISHED,
    OVERLAPPING,
    ARGS,
    KEY,
    VALUE,
    TRACK_ID,
    THREAD,
    TID,
    PROCESS,
    PID,
    INPUT,
    SPAN_OUT,
    SPAN_IN,
    TS_OUT,
    TS_IN,
    ORIGIN_TS,
};

static hl_sql_cell string_cell(const hl_sql_row *row, uint32_t id)
{
    return hl_sql_text_or_null(hl_trace_text(row->model->trace, id));
}

static hl_sql_cell identity_cell(const hl_sql_row *row, hl_identity identity)
{
    return identity.number == HL_NO_ID ? string_cell(row, identity.text)
                                       : hl_sql_integer(identity.number);
}

/* The columns that say where an event is. */
static hl_sql_cell place_cell(hl_sql_row *row, uint32_t track_id, int field)
{
    const hl_trace *trace = row->model->trace;
    hl_track track = trace->tracks.at[track_id];
    const hl_process *process = &trace->processes.at[track.process];
    row->text.len = 0;
    switch (field) {
    case THREAD:
        /* So that a thread's async spans join with its others by name. */
        track.kind = track.kind == HL_TRACK_ASYNC ? HL_TRACK_THREAD : track.kind;
        hl_track_label(trace, &track, &row->text);
        return hl_sql_text(hl_buf_str(&row->text));
    case PROCESS:
        hl_process_label(trace, process, &row->text);
        return hl_sql_text(hl_buf_str(&row->text));
    case TID:
        return identity_cell(row, track.tid);
    case PID:
        return identity_cell(row, process->pid);
    case INPUT:
        return string_cell(row, trace->inputs.at[process->input]);
    default:
        return hl_sql_integer(row->model->tracks[track_id].id);
    }
}

static size_t count_tracks(const hl_sql_model *model)
{
    return model->order.len;
}

static hl_sql_cell track_cell(hl_sql_row *row, int field)
{
    static const char *const kinds[] = {
        [HL_TRACK_THREAD] = "thread", [HL_TRACK_GPU] = "gpu", [HL_TRACK_ASYNC] = "async"};
    uint32_t track = row->model->order.at[row->item];
    if (field == KIND)
        return hl_sql_text(hl_str_of(kinds[row->model->trace->tracks.at[track].kind]));
    return place_cell(row, track, field);
}

static size_t count_sync_spans(const hl_sql_model *model)
{
    return model->sync_spans;
}

static size_t count_async_spans(const hl_sql_model *model)
{
    return model->all_spans - model->sync_spans;
}

static size_t count_all_spans(const hl_sql_model *model)
{
    return model->all_spans;
}

static size_t load_span(hl_sql_row *row)
{
    hl_sql_find_span(row->model, row->item, &row->span);
    return 1;
}

static size_t load_async_span(hl_sql_row *row)
{
    hl_sql_find_span(row->model, row->model->sync_spans + row->item, &row->span);
    return 1;
}

static hl_str kind_of_span(uint32_t flags)
{
    if (flags & HL_SPAN_NO_CALL)
        return flags & HL_SPAN_MIRROR ? HL_S("mirror") : HL_S("wrapper");
    if (flags & HL_SPAN_KERNEL)
        return HL_S("kernel");
    if (flags & HL_SPAN_COPY)
        return HL_S("copy");
    if (flags & HL_SPAN_PASS)
        return HL_S("pass");
    return flags & HL_SPAN_WAIT ? HL_S("wait") : HL_S("other");
}

static hl_sql_cell span_id(const hl_sql_model *model, uint32_t track, uint32_t index)
{
    return index == HL_NONE ? HL_SQL_NOTHING
                            : hl_sql_integer((int64_t)(model->tracks[track].first_id + index));
}

static hl_sql_cell span_cell(hl_sql_row *row, int field)
{
    hl_sql_model *model = row->model;
    const hl_span *span = row->span.at;
    bool untimed = span->flags & HL_SPAN_UNTIMED;
    switch (field) {
    case ID:
        return span_id(model, row->span.track, row->span.index);
    case NAME:
        return hl_sql_text(hl_sql_span_name(model, span));
    case FULL_NAME:
        return string_cell(row, span->name);
    case CATEGORY:
        return string_cell(row, span->category);
    case TS:
        return hl_sql_integer(span->start);
    case DUR:
        return untimed ? HL_SQL_NOTHING : hl_sql_integer(span->duration);
    case TS_END:
        return untimed ? HL_SQL_NOTHING : hl_sql_integer(hl_span_end(span));
    case SELF_DUR:
        return untimed ? HL_SQL_NOTHING : hl_sql_integer(hl_sql_span_self_time(model, &row->span));
    case DEPTH:
        return hl_sql_integer(hl_sql_span_depth(model, &row->span));
    case PARENT_ID:
        return span_id(model, row->span.track, span->parent);
    case KIND:
        return hl_sql_text(kind_of_span(span->flags));
    case GPU:
        return hl_sql_integer((span->flags & HL_SPAN_GPU_WORK) != 0);
    case UNFINISHED:
        return hl_sql_integer(untimed);
    case OVERLAPPING:
        return hl_sql_integer((span->flags & HL_SPAN_OVERLAPPING) != 0);
    case ARGS:
        return hl_sql_args_json(row, hl_span_args_of(model->trace, span));
    default:
        return place_cell(row, row->span.track, field);
    }
}

static bool classify_spans(const hl_sql_model *model, int field, uint32_t *classes, size_t *count)
{
    bool by_track = field == THREAD || field == PROCESS;
    bool has_classes = by_track || field == NAME || field == FULL_NAME || field == CATEGORY;
    if (!has_classes || !classes)
        return has_classes;
    const hl_trace *trace = model->trace;
    *count = by_track ? trace->tracks.len : HL_NAME_USES * hl_strings_count(&trace->strings);
    for (size_t t = 0, done = 0; done < model->sync_spans; t++) {
        const hl_track *track = &trace->tracks.at[model->order.at[t]];
        for (const hl_span *span = track->spans.at; span < track->spans.at + track->spans.len;
             span++)
            classes[done++] = by_track            ? model->order.at[t]
                              : field == CATEGORY ? span->category
                                                  : (uint32_t)hl_span_name_slot(span);
    }
    return true;
}

static void prefetch_span(const hl_sql_model *model, size_t item, hl_sql_span *place)
{
    hl_sql_find_span(model, item, place);
    hl_prefetch(place->at);
    hl_prefetch(&place->at->flags);
}

static size_t load_args(hl_sql_row *row)
{
    load_span(row);
    return hl_sql_flatten_args(row, hl_span_args_of(row->model->trace, row->span.at));
}

static size_t load_metadata(hl_sql_row *row)
{
    const hl_trace *trace = row->model->trace;
    return hl_sql_flatten_args(row, hl_sql_plain_args(trace, trace->facts));
}

static hl_sql_cell arg_cell(hl_sql_row *row, int field)
{
    if (field == KEY)
        return hl_sql_text(hl_sql_part_key(row));
    if (field == VALUE)
        return hl_sql_arg_value(row, &row->parts.at[row->part].arg);
    return hl_sql_integer((int64_t)row->item);
}

static size_t count_marks(const hl_sql_model *model)
{
    return model->trace->marks.len;
}

static size_t load_instant(hl_sql_row *row)
{
    return hl_mark_is_instant(&row->model->trace->marks.at[row->item]);
}

static hl_sql_cell mark_cell(hl_sql_row *row, int field)
{
    const hl_mark *mark = &row->model->trace->marks.at[row->item];
    switch (field) {
    case NAME:
        return string_cell(row, mark->name);
    case CATEGORY:
        return string_cell(row, mark->category);
    case TS:
        return hl_sql_integer(mark->time);
    case ARGS:
        return hl_sql_args_json(row, hl_sql_plain_args(row->model->trace, mark->args));
    default:
        return place_cell(row, mark->track, field);
    }
}

static size_t load_counters(hl_sql_row *row)
{
    const hl_trace *trace = row->model->trace;
    const hl_mark *mark = &trace->marks.at[row->item];
    hl_args args = hl_trace_args(trace, mark->phase == 'C' ? mark->args : 0);
    row->parts.len = 0;
    for (hl_arg arg; hl_args_next(&args, &arg);)
        HL_PUSH(row->parts, (hl_sql_part){.arg = arg});
    return row->parts.len;
}

static hl_sql_cell counter_cell(hl_sql_row *row, int field)
{
    const hl_trace *trace = row->model->trace;
    const hl_arg *arg = &row->parts.at[row->part].arg;
    if (field == NAME) {
        row->text.len = 0;
        hl_counter_name(trace, &trace->marks.at[row->item], arg->key, &row->text);
        return hl_sql_text(hl_buf_str(&row->text));
    }
    if (field != VALUE)
        return mark_cell(row, field);
    if (arg->kind == HL_ARG_INT)
        return hl_sql_integer(arg->integer);
    double real;
    return hl_arg_to_real(arg, &real) ? hl_sql_real(real) : HL_SQL_NOTHING;
}

static size_t count_flows(const hl_sql_model *model)
{
    return model->trace->flows.len;
}

static hl_sql_cell flow_cell(hl_sql_row *row, int field)
{
    const hl_trace *trace = row->model->trace;
    hl_flow flow = trace->flows.at[row->item];
    const hl_flow_point *point =
        &trace->flow_points.at[field == SPAN_IN || field == TS_IN ? flow.to : flow.from];
    if (field == SPAN_OUT || field == SPAN_IN)
        return span_id(row->model, point->track, point->span);
    if (field == TS_OUT || field == TS_IN)
        return hl_sql_integer(point->time);
    return string_cell(row, field == NAME ? point->name : point->category);
}

static size_t count_one(const hl_sql_model *model)
{
    (void)model;
    return 1;
}

static hl_sql_cell bounds_cell(hl_sql_row *row, int field)
{
    const hl_trace *trace = row->model->trace;
    if (field == ORIGIN_TS)
        return hl_sql_integer(trace->origin);
    return hl_sql_integer(field == TS ? trace->start : trace->end);
}

/* clang-format off */
#define PLACE_COLUMNS \
    {"track_id", HL_SQL_INTEGER, TRACK_ID, "tracks.id"}, \
    {"thread", HL_SQL_TEXT, THREAD, "the thread's or GPU queue's name, or else 'thread 12'"}, \
    {"process", HL_SQL_TEXT, PROCESS, "the process's name, or else 'process 7'"}

#define TIMED_COLUMNS \
    {"id", HL_SQL_INTEGER, ID, "unique over spans and async_spans", HL_SQL_ITEM}, \
    {"name", HL_SQL_TEXT, NAME, "as `top` spells it, but a step keeps its number; see --names"}, \
    {"category", HL_SQL_TEXT, CATEGORY, "as written"}, \
    {"ts", HL_SQL_INTEGER, TS, "the start, in ns"}, \
    {"dur", HL_SQL_INTEGER, DUR, "in ns; NULL if unfinished"}, \
    {"ts_end", HL_SQL_INTEGER, TS_END, "ts + dur"}

#define DETAIL_COLUMNS \
    {"unfinished", HL_SQL_INTEGER, UNFINISHED, "1 if its end was never seen"}, \
    {"full_name", HL_SQL_TEXT, FULL_NAME, "the name as written"}, \
    {"args", HL_SQL_TEXT, ARGS, "the arguments as a JSON object; NULL if none"}

static const hl_sql_column span_columns[] = {
    TIMED_COLUMNS,
    {"self_dur", HL_SQL_INTEGER, SELF_DUR, "dur less what its children cover, in ns"},
    {"depth", HL_SQL_INTEGER, DEPTH, "0 without a parent"},
    {"parent_id", HL_SQL_INTEGER, PARENT_ID, "the innermost span around it", HL_SQL_FEW},
    PLACE_COLUMNS,
    {"kind", HL_SQL_TEXT, KIND, "'kernel', 'copy', 'pass', 'wait' (a CPU call, for the GPU), 'mirror' (a copy of another span), 'wrapper' (the profiler's own) or 'other'"},
    {"gpu", HL_SQL_INTEGER, GPU, "1 for a kernel, copy or pass"},
    {"overlapping", HL_SQL_INTEGER, OVERLAPPING, "1 if it crosses another's end, and so has no parent"},
    DETAIL_COLUMNS,
    {0},
};

static const hl_sql_column async_columns[] = {TIMED_COLUMNS, PLACE_COLUMNS, DETAIL_COLUMNS, {0}};

static const hl_sql_column arg_columns[] = {
    {"span_id", HL_SQL_INTEGER, ID, "spans.id or async_spans.id", HL_SQL_ITEM},
    {"key", HL_SQL_TEXT, KEY, "a path such as a.b[0]"},
    {"value", HL_SQL_ANY, VALUE, "a number or a text; true is 1"},
    {0},
};

static const hl_sql_column track_columns[] = {
    {"id", HL_SQL_INTEGER, ID, "unique", HL_SQL_ITEM},
    {"name", HL_SQL_TEXT, THREAD, "what other tables call thread"},
    {"kind", HL_SQL_TEXT, KIND, "'thread', 'gpu' or 'async'"},
    {"tid", HL_SQL_ANY, TID, "a number or a text, as written"},
    {"process", HL_SQL_TEXT, PROCESS, "the process's name, or else 'process 7'"},
    {"pid", HL_SQL_ANY, PID, "a number or a text, as written"},
    {"input", HL_SQL_TEXT, INPUT, "the file that it came from"},
    {0},
};

static const hl_sql_column instant_columns[] = {
    {"name", HL_SQL_TEXT, NAME, "as written"},
    {"category", HL_SQL_TEXT, CATEGORY, "as written"},
    {"ts", HL_SQL_INTEGER, TS, "in ns"},
    PLACE_COLUMNS,
    {"args", HL_SQL_TEXT, ARGS, "the arguments as a JSON object; NULL if none"},
    {0},
};

static const hl_sql_column counter_columns[] = {
    {"name", HL_SQL_TEXT, NAME, "the event's name and the series' key, as in 'heap used'"},
    {"category", HL_SQL_TEXT, CATEGORY, "as written"},
    {"ts", HL_SQL_INTEGER, TS, "in ns"},
    {"value", HL_SQL_ANY, VALUE, "a number; NULL if it was none"},
    PLACE_COLUMNS,
    {0},
};

static const hl_sql_column flow_columns[] = {
    {"name", HL_SQL_TEXT, NAME, "as written"},
    {"category", HL_SQL_TEXT, CATEGORY, "as written"},
    {"span_out", HL_SQL_INTEGER, SPAN_OUT, "the span that it leaves, such as a launch", HL_SQL_FEW},
    {"span_in", HL_SQL_INTEGER, SPAN_IN, "the span that it enters, such as a kernel", HL_SQL_FEW},
    {"ts_out", HL_SQL_INTEGER, TS_OUT, "when it leaves, in ns"},
    {"ts_in", HL_SQL_INTEGER, TS_IN, "when it enters, in ns"},
    {0},
};

static const hl_sql_column bounds_columns[] = {
    {"start_ts", HL_SQL_INTEGER, TS, "of the first event, in ns"},
    {"end_ts", HL_SQL_INTEGER, TS_END, "of the last, in ns"},
    {"origin_ts", HL_SQL_INTEGER, ORIGIN_TS, "what --time counts from, in ns"},
    {0},
};

const hl_sql_table hl_sql_trace_tables[] = {
    {"spans", HL_SQL_OF_TRACE, "a span on a thread or GPU queue", span_columns,
     count_sync_spans, load_span, span_cell, .classify = classify_spans, .prefetch = prefetch_span},
    {"async_spans", HL_SQL_OF_TRACE, "an async span, which overlaps others freely", async_columns,
     count_async_spans, load_async_span, span_cell, .first_id = count_sync_spans},
    {"args", HL_SQL_OF_TRACE, "an innermost value of a span's arguments", arg_columns,
     count_all_spans, load_args, arg_cell, .uses = HL_SQL_USES_ARGS},
    {"tracks", HL_SQL_OF_TRACE, "a thread, GPU queue or thread's async lane that has events",
     track_columns, count_tracks, NULL, track_cell, .uses = HL_SQL_USES_MARKS},
    {"instants", HL_SQL_OF_TRACE, "an event with no length", instant_columns,
     count_marks, load_instant, mark_cell, .uses = HL_SQL_USES_MARKS},
    {"counters", HL_SQL_OF_TRACE, "a counter's value at one time", counter_columns,
     count_marks, load_counters, counter_cell, .uses = HL_SQL_USES_MARKS | HL_SQL_USES_ARGS},
    {"flows", HL_SQL_OF_TRACE, "an arrow from one span to another", flow_columns,
     count_flows, NULL, flow_cell, .uses = HL_SQL_USES_FLOWS},
    {"metadata", HL_SQL_OF_TRACE, "a fact about the first file as a whole", arg_columns + 1,
     count_one, load_metadata, arg_cell, .uses = HL_SQL_USES_ARGS},
    {"trace_bounds", HL_SQL_OF_TRACE, "the whole trace", bounds_columns,
     count_one, NULL, bounds_cell, .uses = HL_SQL_USES_MARKS | HL_SQL_USES_FLOWS},
    {0},
};
/* clang-format on */
