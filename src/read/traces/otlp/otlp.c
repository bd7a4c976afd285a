/* OpenTelemetry's traces as OTLP JSON: one document, or one on each line. One document at a time is
 * in memory. A span comes before its parent, so spans get their tracks at the end. */
#include <inttypes.h>

#include "io/json_value.h"
#include "read/damage.h"
#include "read/format.h"
#include "read/traces/iteration_kinds.h"
#include "read/traces/json_args.h"
#include "read/traces/otlp/spans.h"

#define NEXT_DOCUMENT HL_S("\n{\"resource")
#define REQUEST_KEY "request"

const hl_iteration_kind hl_request_iterations = {
    .category = "otel.request", .noun = "request", .link = REQUEST_KEY};

typedef struct {
    hl_trace *trace;
    unsigned needs;
    hl_buf unread;   /* The documents in hand, of which the last may be unfinished. */
    uint64_t offset; /* Of those, in the file. */
    hl_arena kept;
    hl_otlp_spans all;
    hl_damage damage;
    uint64_t repeats;
    hl_buf text, key, args;
    hl_json_scratch scratch;
} otlp_reader;

/* The document's list of resources. Jaeger's and Tempo's APIs wrap it, or give it another name. */
static hl_str resources_of(hl_str document)
{
    for (int depth = 0; depth < 2; depth++) {
        hl_json_walk at = hl_json_walk_of(document);
        if (at.closer != '}' || !hl_json_walk_next(&at))
            break;
        if (hl_str_eq(at.key.raw, HL_S("resourceSpans")) || hl_str_eq(at.key.raw, HL_S("batches")))
            return at.value;
        if (!hl_str_eq(at.key.raw, HL_S("result")) && !hl_str_eq(at.key.raw, HL_S("trace")))
            break;
        document = at.value;
    }
    return HL_S("");
}

static uint64_t offset_of(const otlp_reader *reader, hl_str text)
{
    return reader->offset + (uint64_t)(text.ptr - reader->unread.ptr);
}

static void note_damage(otlp_reader *reader, hl_str text)
{
    hl_damage_add(&reader->damage, offset_of(reader, text), text);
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

static void read_span(otlp_reader *reader, hl_str json, uint32_t service)
{
    enum { TRACE, ID, PARENT, NAME, START, END, KEYS };
    static const char *const keys[] = {
        "traceId", "spanId", "parentSpanId", "name", "startTimeUnixNano", "endTimeUnixNano"};
    hl_str values[KEYS];
    hl_otlp_span span = {.offset = offset_of(reader, json), .service = service};
    if (!hl_json_pick(json, keys, KEYS, values) || !values[ID].len ||
        !parse_time(reader, values[START], &span.start) ||
        !parse_time(reader, values[END], &span.end) || span.end < span.start) {
        note_damage(reader, json);
        return;
    }
    span.id = (hl_digest){id_of(reader, values[ID]), id_of(reader, values[TRACE])};
    span.parent_id = (hl_digest){id_of(reader, values[PARENT]), span.id.high};
    span.name = string_of(reader, values[NAME]);
    if (reader->needs & (HL_NEED_ARGS | HL_NEED_ITERATIONS))
        span.trace_id = hl_str_copy(&reader->kept, hl_json_as_text(values[TRACE], &reader->text));
    if (reader->needs & (HL_NEED_ARGS | HL_NEED_MARKS))
        span.json = hl_str_copy(&reader->kept, json);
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

static void read_document(otlp_reader *reader, hl_str document)
{
    static const char *const keys[] = {"resource", "scopeSpans", "instrumentationLibrarySpans"};
    for (hl_json_walk at = hl_json_walk_of(resources_of(document)); hl_json_walk_next(&at);) {
        hl_str values[HL_COUNT(keys)];
        hl_json_pick(at.value, keys, HL_COUNT(keys), values);
        uint32_t service = service_of(reader, values[0]);
        hl_json_walk scope = hl_json_walk_of(values[1].len ? values[1] : values[2]);
        while (hl_json_walk_next(&scope)) {
            hl_json_walk span = hl_json_walk_of(hl_json_member(scope.value, "spans"));
            while (hl_json_walk_next(&span))
                read_span(reader, span.value, service);
        }
    }
}

/* A line that was cut off must not swallow the next, so the text is first split between lines that
 * are plainly documents. */
static void read_documents(otlp_reader *reader, hl_str rest)
{
    while (rest.len) {
        size_t end = hl_str_find(rest, NEXT_DOCUMENT);
        end = end == HL_NOWHERE ? rest.len : end + 1;
        hl_json json = hl_json_over(hl_str_slice(rest, 0, end));
        rest = hl_str_from(rest, end);
        while (hl_json_peek(&json) >= 0) {
            hl_str document = {json.at, (size_t)(json.end - json.at)};
            uint64_t damaged = reader->damage.count;
            bool is_whole = *json.at == '{' && hl_json_check(&json);
            document.len = is_whole ? (size_t)(json.at - document.ptr) : document.len;
            read_document(reader, document);
            if (!is_whole && reader->damage.count == damaged)
                note_damage(reader, document);
            json.at = document.ptr + document.len;
        }
    }
}

static bool read_source(otlp_reader *reader, hl_source *source, hl_error *err)
{
    enum { PIECE = 1 << 20 };
    hl_buf *unread = &reader->unread;
    for (size_t got = PIECE; got == PIECE;) {
        size_t searched = unread->len - HL_MIN(unread->len, NEXT_DOCUMENT.len);
        if (!hl_source_read(source, hl_buf_reserve(unread, PIECE), PIECE, &got, err))
            return false;
        unread->len += got;
        size_t whole = got < PIECE ? unread->len : 0;
        for (size_t at; got == PIECE && (at = hl_str_find(hl_str_from(hl_buf_str(unread), searched),
                                                          NEXT_DOCUMENT)) != HL_NOWHERE;)
            whole = searched += at + 1;
        if (!whole)
            continue;
        read_documents(reader, (hl_str){unread->ptr, whole});
        reader->offset += whole;
        unread->len -= whole;
        memmove(unread->ptr, unread->ptr + whole, unread->len);
    }
    return true;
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

static uint32_t args_of(otlp_reader *reader, const hl_otlp_span *span)
{
    hl_buf *args = &reader->args;
    if (reader->needs)
        hl_args_put_int(args, HL_KEY(REQUEST_KEY), (int64_t)span->request + 1);
    if (reader->needs & (HL_NEED_ARGS | HL_NEED_ITERATIONS)) {
        hl_args_put_text(args, HL_ARG_TEXT, HL_KEY("service"),
                         hl_trace_text(reader->trace, span->service));
        hl_args_put_text(args, HL_ARG_TEXT, HL_KEY("trace_id"), span->trace_id);
    }
    if (reader->needs & HL_NEED_ARGS) {
        hl_args_put_text(args, HL_ARG_TEXT, HL_KEY("span_id"),
                         hl_json_as_text(hl_json_member(span->json, "spanId"), &reader->text));
        hl_str code = hl_json_member(hl_json_member(span->json, "status"), "code");
        if (hl_json_as_real(code) == 2 || hl_json_is(code, "STATUS_CODE_ERROR"))
            hl_args_put_bool(args, HL_KEY("failed"), true);
        put_attributes(reader, span->json);
    }
    return hl_trace_take_args(reader->trace, &reader->args);
}

static void add_events(otlp_reader *reader, const hl_otlp_span *span, uint32_t category)
{
    hl_json_walk at = hl_json_walk_of(hl_json_member(span->json, "events"));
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
                          .damage.in_bytes = true};
    bool ok = read_source(&reader, source, err);
    hl_buf_free(&reader.unread);
    ok =
        ok && (reader.all.spans.len || hl_damage_refuse(&reader.damage, "OpenTelemetry span", err));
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
    hl_str resources = resources_of(head);
    return resources.len && (hl_str_contains(head, HL_S("\"resourceSpans\"")) ||
                             hl_str_contains(resources, HL_S("Spans\"")));
}

const hl_format hl_format_otlp = {"otlp", detect, read_otlp, .ignores_lines = true};
