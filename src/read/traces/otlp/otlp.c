/* OpenTelemetry's traces as OTLP JSON: one document, or one on each line. A span comes before its
 * parent, so spans get their tracks at the end. */
#include <inttypes.h>

#include "io/json_stream.h"
#include "read/damage.h"
#include "read/format.h"
#include "read/traces/iteration_kinds.h"
#include "read/traces/json_args.h"
#include "read/traces/otlp/spans.h"

/* A line that was cut off must not swallow the next, so this starts a new document anywhere. */
#define NEXT_DOCUMENT HL_S("\n{\"resource")
#define REQUEST_KEY "request"

const hl_iteration_kind hl_request_iterations = {
    .category = "otel.request", .noun = "request", .link = REQUEST_KEY};

typedef struct {
    hl_trace *trace;
    unsigned needs;
    hl_json_stream stream;
    hl_arena kept;
    hl_otlp_spans all;
    hl_damage damage;
    uint64_t repeats;
    hl_buf text, key, args;
    hl_json_scratch scratch;
} otlp_reader;

/* Jaeger's and Tempo's APIs wrap the document's list of resources, or give it another name. Makes
 * that list due, if the document has it. */
static bool find_resources(hl_json_stream *stream)
{
    for (int depth = 0; depth < 2; depth++) {
        hl_json_level at = hl_json_enter(stream, '{');
        if (!hl_json_level_next(&at))
            break;
        if (hl_json_level_at(&at, "resourceSpans") || hl_json_level_at(&at, "batches"))
            return true;
        if (!hl_json_level_at(&at, "result") && !hl_json_level_at(&at, "trace"))
            break;
    }
    return false;
}

static void note_damage(otlp_reader *reader, hl_str text)
{
    hl_damage_add(&reader->damage, hl_json_stream_offset(&reader->stream, text), text);
}

/* A 64-bit number is usually in quotes. */
static bool parse_time(otlp_reader *reader, hl_str value, int64_t *out)
{
    hl_fixed ns;
    if (!hl_parse_fixed(hl_json_as_text(value, &reader->text), &ns) ||
        ns / HL_FIXED_ONE >= HL_TIME_LIMIT)
        return false;
    *out = (int64_t)(ns / HL_FIXED_ONE);
    return true;
}

/* Ids are hexadecimal or base64. 0 for one that is absent, empty or all zeros. */
static uint64_t id_of(otlp_reader *reader, hl_str value)
{
    hl_str id = hl_json_as_text(value, &reader->text);
    while (hl_str_take(&id, HL_S("0")))
        continue;
    return id.len ? hl_digest_of(id).low : 0;
}

static uint32_t string_of(otlp_reader *reader, hl_str value)
{
    return hl_trace_string(reader->trace, hl_json_as_text(value, &reader->text));
}

/* An attribute is {"key": K, "value": {"stringValue": V}}, or the like for another type. */
static void put_attributes(otlp_reader *reader, hl_str owner)
{
    hl_json_walk at = hl_json_walk_of(hl_json_member(owner, "attributes"));
    while (hl_json_walk_next(&at)) {
        hl_key key = {hl_json_as_text(hl_json_member(at.value, "key"), &reader->key)};
        hl_json_walk typed = hl_json_walk_of(hl_json_member(at.value, "value"));
        if (!hl_json_walk_next(&typed) || hl_str_eq(key.text, HL_S(REQUEST_KEY)))
            continue;
        hl_json value = hl_json_over(typed.value);
        if (hl_str_eq(typed.key.raw, HL_S("intValue")))
            hl_json_take(&value, '"');
        else
            value.end = owner.ptr + owner.len; /* A number needs a byte after it. */
        hl_args_put_json(&reader->args, key, &value, &reader->scratch);
    }
}

static hl_str pack_own_args(otlp_reader *reader, hl_str json, hl_str trace_id, hl_str span_id)
{
    hl_buf *args = &reader->args;
    hl_args_put_text(args, HL_ARG_TEXT, HL_KEY("trace_id"),
                     hl_json_as_text(trace_id, &reader->text));
    if (reader->needs & HL_NEED_ARGS) {
        hl_args_put_text(args, HL_ARG_TEXT, HL_KEY("span_id"),
                         hl_json_as_text(span_id, &reader->text));
        hl_str code = hl_json_member(hl_json_member(json, "status"), "code");
        if (hl_json_as_real(code) == 2 || hl_json_is(code, "STATUS_CODE_ERROR"))
            hl_args_put_bool(args, HL_KEY("failed"), true);
        put_attributes(reader, json);
    }
    hl_str packed = hl_str_copy(&reader->kept, hl_buf_str(args));
    args->len = 0;
    return packed;
}

static void read_span(otlp_reader *reader, hl_str json)
{
    enum { TRACE, ID, PARENT, NAME, START, END, EVENTS, KEYS };
    static const char *const keys[] = {
        "traceId",           "spanId",          "parentSpanId", "name",
        "startTimeUnixNano", "endTimeUnixNano", "events"};
    hl_str values[KEYS];
    hl_otlp_span span = {.offset = hl_json_stream_offset(&reader->stream, json)};
    hl_json checked = hl_json_over(json);
    if (!hl_json_check(&checked) || !hl_json_pick(json, keys, KEYS, values) || !values[ID].len ||
        !parse_time(reader, values[START], &span.start) ||
        !parse_time(reader, values[END], &span.end) || span.end < span.start) {
        note_damage(reader, json);
        return;
    }
    span.id = (hl_digest){id_of(reader, values[ID]), id_of(reader, values[TRACE])};
    span.parent_id = (hl_digest){id_of(reader, values[PARENT]), span.id.high};
    span.name = string_of(reader, values[NAME]);
    if (reader->needs & (HL_NEED_ARGS | HL_NEED_ITERATIONS))
        span.own_args = pack_own_args(reader, json, values[TRACE], values[ID]);
    if ((reader->needs & HL_NEED_MARKS) && hl_json_first(values[EVENTS]).len)
        span.events = hl_str_copy(&reader->kept, values[EVENTS]);
    hl_otlp_spans *all = &reader->all;
    uint32_t known = hl_map_intern(&all->ids, span.id.low, span.id.high, all->spans.len);
    const hl_otlp_span *twin = known < all->spans.len ? &all->spans.at[known] : NULL;
    if (twin && twin->start == span.start && twin->end == span.end && twin->name == span.name)
        reader->repeats++; /* An exporter sends a batch again if it gets no answer. */
    else
        HL_PUSH(all->spans, span);
}

static uint32_t service_of(otlp_reader *reader, hl_str resource)
{
    hl_json_walk at = hl_json_walk_of(hl_json_member(resource, "attributes"));
    while (hl_json_walk_next(&at))
        if (hl_json_is(hl_json_member(at.value, "key"), "service.name"))
            return string_of(reader,
                             hl_json_member(hl_json_member(at.value, "value"), "stringValue"));
    return hl_trace_string(reader->trace, HL_S("unknown_service"));
}

static void read_scopes(otlp_reader *reader)
{
    hl_json_stream *stream = &reader->stream;
    for (hl_json_level scopes = hl_json_enter(stream, '['); hl_json_level_next(&scopes);)
        for (hl_json_level scope = hl_json_enter(stream, '{'); hl_json_level_find(&scope, "spans");)
            for (hl_json_level spans = hl_json_enter(stream, '['); hl_json_level_next(&spans);)
                read_span(reader, hl_json_stream_value(stream));
}

static void read_resource(otlp_reader *reader)
{
    size_t first = reader->all.spans.len;
    uint32_t service = HL_NONE;
    for (hl_json_level at = hl_json_enter(&reader->stream, '{'); hl_json_level_next(&at);) {
        if (hl_json_level_at(&at, "resource"))
            service = service_of(reader, hl_json_stream_value(&reader->stream));
        else if (hl_json_level_at(&at, "scopeSpans") ||
                 hl_json_level_at(&at, "instrumentationLibrarySpans"))
            read_scopes(reader);
    }
    service = service == HL_NONE ? service_of(reader, HL_S("")) : service;
    for (size_t i = first; i < reader->all.spans.len; i++)
        reader->all.spans.at[i].service = service;
}

static void read_documents(otlp_reader *reader)
{
    enum { EXCERPT = 200 };
    hl_json_stream *stream = &reader->stream;
    hl_buf start = {0};
    hl_str rest;
    stream->is_due = false;
    for (hl_json_stream_end_document(stream, &rest); rest.len;) {
        uint64_t offset = hl_json_stream_offset(stream, rest);
        uint64_t damaged = reader->damage.count;
        uint64_t faults = stream->faults;
        hl_buf_set(&start, hl_str_slice(rest, 0, HL_MIN(rest.len, EXCERPT)));
        bool is_object = *rest.ptr == '{';
        if (!is_object)
            hl_json_stream_abandon_document(stream);
        else if (find_resources(stream))
            for (hl_json_level list = hl_json_enter(stream, '['); hl_json_level_next(&list);)
                read_resource(reader);
        bool is_sound =
            hl_json_stream_end_document(stream, &rest) && is_object && stream->faults == faults;
        if (!is_sound && reader->damage.count == damaged)
            hl_damage_add(&reader->damage, offset, hl_buf_str(&start));
    }
    hl_buf_free(&start);
}

static uint32_t args_of(otlp_reader *reader, const hl_otlp_span *span)
{
    hl_buf *args = &reader->args;
    if (reader->needs)
        hl_args_put_int(args, HL_KEY(REQUEST_KEY), (int64_t)span->request + 1);
    if (reader->needs & (HL_NEED_ARGS | HL_NEED_ITERATIONS)) {
        hl_args_put_text(args, HL_ARG_TEXT, HL_KEY("service"),
                         hl_trace_text(reader->trace, span->service));
        hl_buf_add(args, span->own_args);
    }
    return hl_trace_take_args(reader->trace, &reader->args);
}

static void add_events(otlp_reader *reader, const hl_otlp_span *span, uint32_t category)
{
    hl_json_walk at = hl_json_walk_of(span->events);
    while (hl_json_walk_next(&at)) {
        hl_mark mark = {.track = span->track, .category = category, .phase = 'i'};
        if (!parse_time(reader, hl_json_member(at.value, "timeUnixNano"), &mark.time) || !mark.time)
            continue;
        mark.name = string_of(reader, hl_json_member(at.value, "name"));
        put_attributes(reader, at.value);
        mark.args = hl_trace_take_args(reader->trace, &reader->args);
        hl_trace_add_mark(reader->trace, mark);
    }
}

static hl_flow_point point_in(const hl_otlp_span *span, int64_t time, char phase)
{
    return (hl_flow_point){HL_MIN(HL_MAX(time, span->start), span->end), .track = span->track,
                           .span = span->args, HL_BIND_BY_ARGS, phase};
}

static void add_flow(hl_trace *trace, const hl_otlp_span *from, const hl_otlp_span *to,
                     int64_t time, uint32_t category)
{
    hl_flow_point points[] = {point_in(from, time, 's'), point_in(to, time, 'f')};
    uint64_t id = trace->flow_points.len + 1;
    for (size_t i = 0; i < HL_COUNT(points); i++) {
        points[i].id = id;
        points[i].name = points[i].category = category;
        hl_trace_add_flow_point(trace, points[i]);
    }
}

/* The parent starts the child, and if it is still open at the child's end, it has waited for it.
 * Another machine's clock can put a child before its parent. */
static void link_to_parent(hl_trace *trace, const hl_otlp_span *child, const hl_otlp_span *parent,
                           uint32_t category)
{
    if (child->end <= parent->start)
        return;
    add_flow(trace, parent, child, HL_MAX(child->start, parent->start), category);
    if (child->end <= parent->end)
        add_flow(trace, child, parent, child->end, category);
}

/* Of spans with equal times, the one that is added first is the outer one. */
static void add_spans(otlp_reader *reader, const hl_ids *order)
{
    hl_trace *trace = reader->trace;
    hl_otlp_span *spans = reader->all.spans.at;
    uint32_t plain = hl_trace_string(trace, HL_S("otel"));
    uint32_t request = hl_trace_string(trace, hl_str_of(hl_request_iterations.category));
    for (size_t i = 0; i < order->len; i++) {
        hl_otlp_span *span = &spans[order->at[i]];
        span->args = args_of(reader, span);
        bool is_request = span->parent == HL_NONE;
        hl_trace_add_span(trace, span->track,
                          (hl_span){span->start, span->end - span->start, span->name,
                                    is_request ? request : plain, span->args,
                                    .flags = HL_SPAN_SERVICE});
        if (reader->needs & HL_NEED_MARKS)
            add_events(reader, span, plain);
        if ((reader->needs & HL_NEED_FLOWS) && !is_request && !span->nests)
            link_to_parent(trace, span, &spans[span->parent], plain);
    }
}

static void finish(otlp_reader *reader, const char *name, const hl_observer *observer)
{
    hl_ids order = hl_otlp_lay_out(&reader->all, reader->trace);
    add_spans(reader, &order);
    free(order.at);
    size_t parentless = 0;
    for (size_t i = 0; i < reader->all.spans.len; i++) {
        const hl_otlp_span *span = &reader->all.spans.at[i];
        parentless += span->parent == HL_NONE && span->parent_id.low;
        if (span->request == HL_NONE)
            hl_damage_add(&reader->damage, span->offset, hl_trace_text(reader->trace, span->name));
    }
    hl_damage_report(&reader->damage, name,
                     "skipped what is cut off or no span, lacks times or is its own ancestor",
                     observer);
    if (reader->repeats)
        hl_notify(observer, HL_NOTICE_CHOICE, "%s: left out second copies of spans: %" PRIu64, name,
                  reader->repeats);
    if (parentless)
        hl_notify(observer, HL_NOTICE_CHOICE,
                  "%s: spans that count as requests, since their parents are not in the file: %zu",
                  name, parentless);
}

static bool read_otlp(hl_source *source, const hl_read_request *request, hl_capture *out,
                      hl_error *err)
{
    const char *name = hl_source_name(source);
    otlp_reader reader = {hl_trace_open_input(&out->trace, name), request->needs.parts,
                          hl_json_stream_of(source), .damage.in_bytes = true};
    reader.stream.boundary = NEXT_DOCUMENT;
    read_documents(&reader);
    bool ok = hl_json_stream_close(&reader.stream, err) &&
              (reader.all.spans.len || hl_damage_refuse(&reader.damage, "OpenTelemetry span", err));
    if (ok)
        finish(&reader, name, request->observer);
    out->damaged = reader.damage.count;
    out->usable = reader.all.spans.len;
    free(reader.all.spans.at);
    hl_map_free(&reader.all.ids);
    hl_arena_free(&reader.kept);
    hl_buf_free(&reader.text);
    hl_buf_free(&reader.key);
    hl_buf_free(&reader.args);
    hl_json_scratch_free(&reader.scratch);
    return ok;
}

/* A collector can write metrics and logs to the same file. */
static bool detect(hl_str head)
{
    if (hl_str_starts(head, HL_S("{\"resource")) &&
        hl_str_contains(head, HL_S("\n{\"resourceSpans\"")))
        return true;
    hl_json_stream stream = hl_json_stream_over(head);
    hl_str resources = find_resources(&stream) ? hl_json_stream_value(&stream) : HL_S("");
    hl_json_stream_close(&stream, &stream.error);
    return resources.len && (hl_str_contains(head, HL_S("\"resourceSpans\"")) ||
                             hl_str_contains(resources, HL_S("Spans\"")));
}

const hl_format hl_format_otlp = {"otlp", detect, read_otlp, .ignores_lines = true};
