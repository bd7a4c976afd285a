/* From linked records, and what a handler made of them, to the trace's spans and marks. */
#include <inttypes.h>

#include "base/number.h"
#include "read/traces/mmtk/log.h"

typedef struct {
    uint32_t name;
    uint32_t args; /* Just the type id: what every end has, and most begins. */
    bool listed;   /* On a type line. */
} packet_type;

typedef struct hl_mmtk_builder {
    hl_mmtk_log *log;
    const hl_mmtk_changes *changes;
    hl_mmtk_draft draft;
    hl_map type_ids;
    HL_VEC(packet_type) types;
    size_t types_listed;
    hl_map tracks; /* By thread, for the events that no handler has seen. */
    uint32_t work_name;
    uint32_t process; /* The one with no id, or HL_NONE until it is needed. */
} builder;

static inline packet_type *find_type(builder *build, uint64_t id)
{
    uint32_t index = HL_INTERN(&build->type_ids, id, 0, build->types, (packet_type){0});
    return &build->types.at[index];
}

/* Takes the type lines that are new. A handler may have added some. */
static void list_types(builder *build)
{
    const hl_mmtk_log *log = build->log;
    while (build->types_listed < log->type_lines.len) {
        hl_mmtk_type_line line = log->type_lines.at[build->types_listed++];
        bool unread = hl_str_eq(hl_trace_text(log->trace, line.name), HL_S("(unknown)"));
        *find_type(build, line.id) = (packet_type){unread ? 0 : line.name, .listed = true};
    }
}

static uint32_t name_of_type(builder *build, uint64_t id)
{
    packet_type *type = find_type(build, id);
    if (!type->name)
        type->name = hl_trace_printf(build->log->trace, "(unknown:%" PRIu64 ")", id);
    return type->name;
}

static uint32_t store_draft(builder *build)
{
    return hl_trace_add_args(build->log->trace, hl_draft_finish(&build->draft));
}

static inline const packet_type *type_of_packet(builder *build, const hl_mmtk_record *record)
{
    packet_type *type = find_type(build, record->value);
    if (!type->args) {
        name_of_type(build, record->value);
        hl_mmtk_describe(build->log, record, &build->draft);
        type->args = store_draft(build);
        if (!type->listed)
            hl_mmtk_note(build->log, HL_MMTK_NO_TYPE_LINE, record);
    }
    return type;
}

static bool is_meta(const hl_mmtk_log *log, uint32_t index)
{
    return index != HL_NONE && log->records.at[index].phase == HL_MMTK_META;
}

static uint32_t full_args(builder *build, uint32_t index)
{
    const hl_mmtk_log *log = build->log;
    hl_mmtk_describe(log, &log->records.at[index], &build->draft);
    for (uint32_t at = log->next.at[index]; is_meta(log, at); at = log->next.at[at])
        hl_mmtk_describe(log, &log->records.at[at], &build->draft);
    if (log->records.at[index].flags & HL_MMTK_INCOMPLETE)
        hl_draft_bool(&build->draft, "incomplete", true);
    return store_draft(build);
}

/* A handler sees packets before they have their names, and may have changed a type id. */
static hl_mmtk_event changed_event(builder *build, uint32_t change)
{
    hl_mmtk_event event = build->changes->events.at[change];
    hl_arg arg;
    if (event.name != build->work_name ||
        !hl_args_find(hl_trace_args(build->log->trace, event.args), HL_S("type_id"), &arg))
        return event;
    uint64_t id;
    if (arg.kind == HL_ARG_INT && arg.integer >= 0)
        event.name = name_of_type(build, (uint64_t)arg.integer);
    else if (arg.kind == HL_ARG_NUMBER && hl_parse_u64(arg.text, &id))
        event.name = name_of_type(build, id);
    return event;
}

static hl_mmtk_event event_of(builder *build, uint32_t index)
{
    const hl_mmtk_log *log = build->log;
    const hl_mmtk_record *record = &log->records.at[index];
    hl_mmtk_role role = hl_mmtk_rule_of(record)->role;
    hl_mmtk_event event = {record->time - log->origin, -1, hl_numbered(HL_NO_ID),
                           hl_numbered(hl_mmtk_shown_tid(record)), .phase = record->phase};
    bool has_more = true;
    if (role == HL_MMTK_PACKET) {
        const packet_type *type = type_of_packet(build, record);
        event.name = type->name;
        event.args = type->args;
        has_more = is_meta(log, log->next.at[index]) || (record->flags & HL_MMTK_INCOMPLETE);
    } else {
        event.name = hl_mmtk_string(log, hl_mmtk_name(log, record));
    }
    const uint32_t *replacement = build->changes->replacement;
    if (replacement && replacement[index] != HL_NONE)
        return changed_event(build, replacement[index]);
    unsigned wanted_by = role == HL_MMTK_GC ? HL_NEED_ARGS | HL_NEED_SUMMARY : HL_NEED_ARGS;
    if (has_more && (log->request->needs.parts & wanted_by))
        event.args = full_args(build, index);
    return event;
}

static uint32_t track_of(builder *build, const hl_mmtk_event *event)
{
    hl_trace *trace = build->log->trace;
    if (event->pid.number != HL_NO_ID || event->pid.text)
        return hl_trace_thread(trace, hl_trace_process(trace, event->pid), event->tid);
    if (build->process == HL_NONE)
        build->process = hl_trace_process(trace, event->pid);
    return hl_trace_thread(trace, build->process, event->tid);
}

static hl_span span_of(const hl_mmtk_event *event, int64_t duration, uint32_t flags)
{
    return (hl_span){event->time,     duration,    event->name,
                     event->category, event->args, .flags = flags};
}

static void add_event(builder *build, const hl_mmtk_event *event)
{
    if (!event->phase)
        return;
    hl_trace *trace = build->log->trace;
    uint32_t track = track_of(build, event);
    if (event->phase == 'B')
        hl_trace_add_span(trace, track, span_of(event, 0, HL_SPAN_BEGIN_EVENT));
    else if (event->phase == 'E')
        hl_trace_add_span(trace, track, span_of(event, 0, HL_SPAN_END_EVENT));
    else if (event->duration >= 0)
        hl_trace_add_span(trace, track, span_of(event, event->duration, 0));
    else if (build->log->request->needs.parts & HL_NEED_MARKS)
        hl_trace_add_mark(trace, (hl_mark){event->time, track, event->name, event->category,
                                           event->args, event->phase});
    else if (event->phase != 'M')
        hl_trace_cover(trace, event->time, event->time);
}

/* Grows a full track by no more than the rest of the log is likely to need. Doubling alone would
 * leave a quarter of the memory unused. */
static void grow_track(hl_track *track, size_t records_done, size_t all_records)
{
    size_t len = track->spans.len;
    size_t likely = (size_t)(1.05 * (double)len * (double)all_records / (double)records_done);
    track->spans.cap = HL_MIN(HL_MAX(likely, len + len / 8), 2 * len) + 16;
    track->spans.at = hl_realloc(track->spans.at, track->spans.cap, sizeof *track->spans.at);
}

/* Nearly every span is a whole packet that has only its type to say. False for any other. */
static inline bool add_plain_packet(builder *build, const hl_mmtk_record *begin, uint32_t last)
{
    const hl_mmtk_log *log = build->log;
    if (last == HL_NONE || begin->flags || hl_mmtk_rule_of(begin)->role != HL_MMTK_PACKET ||
        log->request->handler || (log->request->needs.parts & HL_NEED_ARGS))
        return false;
    const packet_type *type = type_of_packet(build, begin);
    uint32_t track = hl_map_get(&build->tracks, (uint64_t)begin->tid, 0);
    if (track == HL_NONE) {
        hl_mmtk_event place = {.pid = hl_numbered(HL_NO_ID), .tid = hl_numbered(begin->tid)};
        track = hl_map_intern(&build->tracks, (uint64_t)begin->tid, 0, track_of(build, &place));
    }
    hl_track *owner = &log->trace->tracks.at[track];
    if (owner->spans.len == owner->spans.cap)
        grow_track(owner, HL_MAX(begin->line, 1), log->logged);
    hl_span *span = hl_trace_new_span(log->trace, track, begin->time - log->origin,
                                      log->records.at[last].time - begin->time);
    span->name = type->name;
    span->category = 0;
    span->args = span->end_args = type->args;
    span->flags = HL_SPAN_PAIRED;
    return true;
}

/* The end goes with its begin, whatever name or thread a handler gave that. */
static void add_linked(builder *build, uint32_t index)
{
    const hl_mmtk_log *log = build->log;
    uint32_t last = log->next.at[index];
    while (is_meta(log, last))
        last = log->next.at[last];
    if (add_plain_packet(build, &log->records.at[index], last))
        return;
    hl_mmtk_event begin = event_of(build, index);
    hl_mmtk_event end = last == HL_NONE ? (hl_mmtk_event){0} : event_of(build, last);
    if (begin.phase != 'B' || end.phase != 'E' || end.time < begin.time) {
        add_event(build, &begin);
        add_event(build, &end);
        return;
    }
    hl_span span = span_of(&begin, end.time - begin.time, HL_SPAN_PAIRED);
    span.end_args = end.args;
    if (log->records.at[index].flags & HL_MMTK_INCOMPLETE)
        span.flags |= HL_SPAN_INCOMPLETE;
    hl_trace_add_span(log->trace, track_of(build, &begin), span);
}

hl_mmtk_builder *hl_mmtk_builder_new(hl_mmtk_log *log, const hl_mmtk_changes *changes)
{
    builder *build = HL_NEW(builder, 1);
    *build = (builder){log, changes, {log->trace}, .process = HL_NONE};
    build->work_name = hl_trace_string(log->trace, HL_S("WORK"));
    hl_trace_set_origin(log->trace, 0);
    return build;
}

void hl_mmtk_build(hl_mmtk_builder *build)
{
    const hl_mmtk_log *log = build->log;
    list_types(build);
    for (uint32_t i = 0; i < log->records.len; i++) {
        const hl_mmtk_record *record = &log->records.at[i];
        if (hl_mmtk_is_edge(record, 'B')) {
            add_linked(build, i);
        } else if (record->phase != HL_MMTK_META && !hl_mmtk_is_edge(record, 'E')) {
            hl_mmtk_event event = event_of(build, i);
            add_event(build, &event);
        }
    }
    for (size_t i = 0; i < build->changes->added.len; i++) {
        hl_mmtk_event event = changed_event(build, build->changes->added.at[i]);
        add_event(build, &event);
    }
}

void hl_mmtk_builder_free(hl_mmtk_builder *build)
{
    hl_draft_free(&build->draft);
    hl_map_free(&build->type_ids);
    hl_map_free(&build->tracks);
    free(build->types.at);
    free(build);
}
