#include "write/formats/trace_json.h"

#include "model/trace/args_json.h"

typedef struct {
    const hl_trace *trace;
    hl_sink *sink;
    hl_json_writer json;
    int64_t shift;
    hl_arena arena;
    hl_str *quoted; /* For each string, as JSON, once it has been needed. */
    hl_str *places; /* For each track, its pid and tid members, each after a comma. */
} trace_writer;

typedef struct {
    char phase;
    int64_t time;
    uint32_t track, name, category;
} event_head;

static hl_str quoted(trace_writer *writer, uint32_t string)
{
    if (!writer->quoted[string].ptr) {
        hl_buf text = {0};
        hl_json_put_text(&(hl_json_writer){&text}, NULL, hl_trace_text(writer->trace, string));
        writer->quoted[string] = hl_str_from_buf(&writer->arena, &text);
    }
    return writer->quoted[string];
}

static void put_identity(hl_json_writer *json, const char *key, const hl_trace *trace,
                         hl_identity id)
{
    hl_str text = hl_trace_text(trace, id.text);
    if (id.text)
        hl_json_put_text(json, key, hl_str_eq(text, HL_EMPTY_IDENTITY) ? HL_S("") : text);
    else if (id.number != HL_NO_ID)
        hl_json_put_int(json, key, id.number);
}

static void spell_places(trace_writer *writer)
{
    const hl_trace *trace = writer->trace;
    HL_AUTOFREE hl_identity *pids = hl_trace_distinct_pids(trace);
    HL_AUTO(hl_buf) text = {0};
    for (size_t i = 0; i < trace->tracks.len; i++) {
        text.len = 0;
        hl_json_writer json = {&text, .comma_due = true};
        put_identity(&json, "pid", trace, pids[trace->tracks.at[i].process]);
        put_identity(&json, "tid", trace, trace->tracks.at[i].tid);
        writer->places[i] = hl_str_copy(&writer->arena, hl_buf_str(&text));
    }
}

static inline void add_us(hl_buf *out, int64_t ns)
{
    hl_format_u64(out, (uint64_t)ns / 1000);
    unsigned rest = (unsigned)((uint64_t)ns % 1000);
    char *at = hl_buf_reserve(out, 4);
    at[0] = '.';
    at[1] = (char)('0' + rest / 100);
    at[2] = (char)('0' + rest / 10 % 10);
    at[3] = (char)('0' + rest % 10);
    out->len += rest ? 2U + (rest % 100 != 0) + (rest % 10 != 0) : 0;
}

static void begin_event(trace_writer *writer, const event_head *head)
{
    hl_sink_drain(writer->sink);
    /* A copy of known style, which the compiler can keep in registers. */
    hl_json_writer json = {writer->json.out, HL_JSON_COMPACT, writer->json.comma_due};
    hl_json_new_line(&json, 0);
    hl_json_open(&json, NULL, '{');
    hl_json_put_raw(&json, "name", quoted(writer, head->name));
    if (head->category)
        hl_json_put_raw(&json, "cat", quoted(writer, head->category));
    if (hl_is_alpha(head->phase))
        hl_json_put_raw(&json, "ph", (hl_str){(const char[]){'"', head->phase, '"'}, 3});
    else
        hl_json_put_text(&json, "ph", (hl_str){&head->phase, 1});
    hl_buf_add(json.out, writer->places[head->track]);
    add_us(hl_json_slot(&json, "ts"), HL_MAX(head->time + writer->shift, 0));
    writer->json = json;
}

static void add_fields(trace_writer *writer, uint32_t track, uint32_t args)
{
    const hl_trace *trace = writer->trace;
    hl_args_write_fields(&writer->json, hl_trace_args(trace, args),
                         hl_track_process(trace, track)->id_salt);
}

static void end_event(trace_writer *writer, uint32_t args)
{
    hl_json_open(&writer->json, "args", '{');
    hl_args_write_members(&writer->json, hl_trace_args(writer->trace, args));
    hl_json_close(&writer->json, '}');
    hl_json_close(&writer->json, '}');
}

static void write_event(trace_writer *writer, const event_head *head, uint32_t args)
{
    begin_event(writer, head);
    add_fields(writer, head->track, args);
    end_event(writer, args);
}

static void write_whole(trace_writer *writer, uint32_t track, const hl_span *span)
{
    hl_json_writer *json = &writer->json;
    begin_event(writer, &(event_head){'X', span->start, track, span->name, span->category});
    add_us(hl_json_slot(json, "dur"), span->duration);
    add_fields(writer, track, span->args);
    hl_json_open(json, "args", '{');
    hl_arg arg;
    for (hl_span_args at = hl_span_args_of(writer->trace, span); hl_span_args_next(&at, &arg);)
        hl_arg_write_member(json, &arg);
    hl_json_close(json, '}');
    hl_json_close(json, '}');
}

static void write_end(trace_writer *writer, uint32_t track, const hl_span *span)
{
    write_event(writer, &(event_head){'E', hl_span_end(span), track, span->name, span->category},
                span->end_args);
}

static void write_thread(trace_writer *writer, uint32_t index)
{
    const hl_track *track = &writer->trace->tracks.at[index];
    const hl_span *spans = track->spans.at;
    HL_AUTOFREE hl_ids open = {0}; /* The spans whose ends are still to write. */
    for (uint32_t i = 0; i < track->spans.len; i++) {
        const hl_span *span = &spans[i];
        if (i + 4 < track->spans.len) /* Arguments lie in the file's order, not the track's. */
            hl_prefetch(hl_trace_args(writer->trace, span[4].args).at);
        while (open.len && hl_span_end(&spans[HL_LAST(open)]) <= span->start)
            write_end(writer, index, &spans[open.at[--open.len]]);
        /* Pairs must nest, or a reader could match them up differently. */
        bool as_pair = (span->flags & HL_SPAN_PAIRED) &&
                       !(span->flags & (HL_SPAN_OVERLAPPING | HL_SPAN_GPU_WORK));
        if (as_pair || (span->flags & HL_SPAN_UNFINISHED))
            write_event(writer, &(event_head){'B', span->start, index, span->name, span->category},
                        span->args);
        else
            write_whole(writer, index, span);
        if (as_pair && !(span->flags & HL_SPAN_UNFINISHED))
            HL_PUSH(open, i);
    }
    while (open.len)
        write_end(writer, index, &spans[open.at[--open.len]]);
}

static bool has_id(const trace_writer *writer, uint32_t args)
{
    hl_args fields = hl_args_fields(hl_trace_args(writer->trace, args));
    hl_arg id;
    return hl_args_find(fields, HL_S("id"), &id) || hl_args_find(fields, HL_S("id2"), &id);
}

static void write_async(trace_writer *writer, uint32_t index)
{
    const hl_track *track = &writer->trace->tracks.at[index];
    for (size_t i = 0; i < track->spans.len; i++) {
        const hl_span *span = &track->spans.at[i];
        for (int is_end = 0; is_end <= !(span->flags & HL_SPAN_UNFINISHED); is_end++) {
            uint32_t args = is_end ? span->end_args : span->args;
            begin_event(writer,
                        &(event_head){"be"[is_end], is_end ? hl_span_end(span) : span->start, index,
                                      span->name, span->category});
            if (!has_id(writer, span->args))
                hl_json_put_hex(&writer->json, "id", hl_pair(index + 1, (uint32_t)i));
            add_fields(writer, index,
                       has_id(writer, span->args) && !has_id(writer, args) ? span->args : args);
            end_event(writer, args);
        }
    }
}

static void write_flow_point(trace_writer *writer, const hl_flow_point *point)
{
    begin_event(writer, &(event_head){point->phase, point->time, point->track, point->name,
                                      point->category});
    if (has_id(writer, point->args)) {
        add_fields(writer, point->track, point->args);
    } else {
        uint64_t salt = hl_track_process(writer->trace, point->track)->id_salt;
        hl_json_put_hex(&writer->json, "id", point->id ^ salt);
        if (point->phase == 'f' && point->binding != HL_BIND_NEXT)
            hl_json_put_text(&writer->json, "bp", HL_S("e"));
        uint32_t place = hl_flow_point_place(writer->trace, point);
        if (place != HL_NONE)
            hl_json_put_int(&writer->json, "hotlapPlace", place);
    }
    end_event(writer, point->args);
}

/* `place` is as in the writer's `places`. A `name` of 0 leaves the arguments empty. */
static void write_metadata(trace_writer *writer, hl_str what, hl_str place, uint32_t name)
{
    hl_json_writer *json = &writer->json;
    hl_json_new_line(json, 0);
    hl_json_open(json, NULL, '{');
    hl_json_put_text(json, "name", what);
    hl_json_put_text(json, "ph", HL_S("M"));
    hl_buf_add(json->out, place);
    hl_json_open(json, "args", '{');
    if (name)
        hl_json_put_raw(json, "name", quoted(writer, name));
    hl_json_close(json, '}');
    hl_json_close(json, '}');
}

static void write_names(trace_writer *writer)
{
    const hl_trace *trace = writer->trace;
    HL_AUTOFREE bool *named = HL_NEW(bool, trace->processes.len);
    for (uint32_t i = 0; i < trace->tracks.len && hl_sink_drain(writer->sink); i++) {
        const hl_track *track = &trace->tracks.at[i];
        if (trace->processes.at[track->process].name && !named[track->process])
            write_metadata(writer, HL_S("process_name"), writer->places[i],
                           trace->processes.at[track->process].name);
        named[track->process] = true;
        if (track->name && track->kind != HL_TRACK_ASYNC)
            write_metadata(writer, HL_S("thread_name"), writer->places[i], track->name);
    }
}

void hl_write_trace_json(const hl_trace *trace, const hl_observer *observer, hl_sink *sink)
{
    trace_writer writer = {trace, sink, {hl_sink_buf(sink)}, trace->start < 0 ? -trace->start : 0};
    if (writer.shift)
        hl_notify(observer, HL_NOTICE_CHOICE,
                  "every time is written %" PRId64 " ns later, so that none is negative",
                  writer.shift);
    writer.quoted = HL_NEW(hl_str, hl_strings_count(&trace->strings));
    writer.places = HL_NEW(hl_str, trace->tracks.len);
    spell_places(&writer);

    hl_json_writer *json = &writer.json;
    hl_json_open(json, NULL, '{');
    hl_args_write_members(json, hl_trace_args(trace, trace->facts));
    if (trace->facts)
        hl_json_new_line(json, 0);
    hl_json_open(json, "traceEvents", '[');
    write_names(&writer);
    for (uint32_t i = 0; i < trace->tracks.len; i++) {
        if (trace->tracks.at[i].kind == HL_TRACK_ASYNC)
            write_async(&writer, i);
        else
            write_thread(&writer, i);
    }
    HL_EACH (const hl_mark, mark, trace->marks)
        write_event(&writer,
                    &(event_head){mark->phase, mark->time, mark->track, mark->name, mark->category},
                    mark->args);
    for (size_t i = 0; i < trace->flow_points.len; i++)
        if (!trace->flow_points.at[i].implied)
            write_flow_point(&writer, &trace->flow_points.at[i]);
    if (!json->comma_due) /* An empty list is what a tracer that failed leaves. */
        write_metadata(&writer, HL_S("no_events"), HL_S(",\"pid\":0"), 0);
    hl_json_close_on_new_line(json, 0, ']');
    hl_json_end(json, '}');

    hl_arena_free(&writer.arena);
    free(writer.quoted);
    free(writer.places);
}
