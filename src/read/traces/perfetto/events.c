/* A TrackEvent: a span's begin or end, an instant, a counter's value, or a legacy event, which is
 * a Trace Event with its phase letter. */

#include "base/hash.h"
#include "read/stacks/v8/in_trace.h"
#include "read/traces/perfetto/reader.h"

enum { GLOBAL_SCOPE = 1, PROCESS_SCOPE, FLOW_IN = 1, FLOW_OUT };

typedef struct {
    char phase;
    hl_proto_field id, duration, bind_id, pid, tid;
    uint64_t flow_direction, instant_scope;
    bool binds_enclosing;
    hl_str scope;
} legacy_event;

static uint32_t look_up(pf_reader *reader, const pf_event *event, uint32_t table, uint64_t id)
{
    uint32_t text = pf_interned(reader, event->sequence, table, id);
    if (text == HL_NONE && id)
        pf_orphan(reader, "an interned name");
    return text == HL_NONE ? 0 : text;
}

/* Several are joined with commas, as in JSON. */
static void add_category(pf_reader *reader, pf_event *event, uint32_t category)
{
    if (event->category && category) {
        hl_buf_set(&reader->text, hl_trace_text(reader->trace, event->category));
        hl_buf_add_byte(&reader->text, ',');
        hl_buf_add(&reader->text, hl_trace_text(reader->trace, category));
        /* Each step is interned, so an endless list must not grow without end. */
        if (reader->text.len <= 1024)
            event->category = hl_trace_string(reader->trace, hl_buf_str(&reader->text));
        else
            hl_damage_add(&reader->malformed, reader->offset, HL_S("too many categories"));
    } else if (category) {
        event->category = category;
    }
}

static void take_old_time(pf_reader *reader, pf_event *event, const hl_proto_field *field)
{
    hl_fixed ns = (hl_fixed)(int64_t)field->value * 1000;
    bool is_delta = field->tag == HL_PF_EVENT_DELTA_US;
    event->clock = pf_clock_named(&reader->clocks, event->sequence, PF_MONOTONIC_CLOCK);
    event->reading = is_delta ? event->sequence->thread_time += ns : ns;
    event->has_time = !is_delta || event->sequence->thread != HL_NONE;
}

static uint32_t track_of(pf_reader *reader, pf_sequence *sequence, uint64_t uuid)
{
    if (!uuid || uuid != sequence->last_uuid)
        sequence->last_track = pf_track_of(reader, uuid);
    sequence->last_uuid = uuid;
    return sequence->last_track;
}

static inline void choose_track(pf_reader *reader, pf_event *event, bool is_stated, uint64_t uuid)
{
    /* Chrome writes an explicit 0 on a legacy event, to set the sequence's default track aside. */
    bool on_old_thread =
        !uuid && (!is_stated || !event->type) && event->sequence->thread != HL_NONE;
    event->track =
        on_old_thread ? event->sequence->thread : track_of(reader, event->sequence, uuid);
}

static bool scan_event(pf_reader *reader, pf_event *event)
{
    hl_proto_field uuid = {.value = event->sequence->track};
    hl_proto_field field;
    hl_proto proto = hl_proto_over(event->message);
    while (hl_proto_next(&proto, &field)) {
        switch (field.tag) {
        case HL_PF_EVENT_TYPE:
            event->type = field.value;
            break;
        case HL_PF_EVENT_TRACK:
            uuid = field;
            break;
        case HL_PF_EVENT_NAME:
            event->name = hl_trace_string(reader->trace, field.bytes);
            break;
        case HL_PF_EVENT_NAME_ID:
            event->name = look_up(reader, event, HL_PF_INTERNED_NAME, field.value);
            break;
        case HL_PF_EVENT_CATEGORY:
            add_category(reader, event, hl_trace_string(reader->trace, field.bytes));
            break;
        case HL_PF_EVENT_CATEGORY_ID:
        case HL_PACKED_TAG(HL_PF_EVENT_CATEGORY_ID):
            for (hl_proto ids = hl_proto_over(field.bytes); hl_proto_varint(&ids, &field.value);)
                add_category(reader, event,
                             look_up(reader, event, HL_PF_INTERNED_CATEGORY, field.value));
            break;
        case HL_PF_EVENT_ANNOTATION:
            event->has_annotations = true;
            break;
        case HL_PF_EVENT_LEGACY:
            event->legacy = field.bytes;
            break;
        case HL_PF_EVENT_INT:
        case HL_PF_EVENT_REAL:
            event->value = field;
            break;
        case HL_PF_EVENT_DELTA_US:
        case HL_PF_EVENT_ABSOLUTE_US:
            take_old_time(reader, event, &field);
            break;
        default:
            switch (field.tag >> 3) {
            case HL_PF_EVENT_FLOW >> 3:
            case HL_PF_EVENT_FLOW_END >> 3:
            case HL_PF_EVENT_OLD_FLOW >> 3:
            case HL_PF_EVENT_OLD_FLOW_END >> 3:
                event->has_flows = true;
                break;
            case HL_PF_EVENT_EXTRA_INT >> 3:
            case HL_PF_EVENT_EXTRA_REAL >> 3:
                event->has_extra_counters = true;
                break;
            case HL_PF_EVENT_STACK >> 3:
            case HL_PF_EVENT_STACK_ID >> 3:
                reader->unread.packets[PF_UNREAD_EVENT_STACKS]++;
                break;
            case HL_PF_EVENT_EXTRA_INT_TRACK >> 3:
            case HL_PF_EVENT_EXTRA_REAL_TRACK >> 3:
                break;
            default:
                reader->typed_args += (field.tag & 7) == HL_WIRE_BYTES;
            }
        }
    }
    choose_track(reader, event, uuid.tag, uuid.value);
    return proto.state == HL_PROTO_SOUND;
}

static inline void find_label(pf_reader *reader, pf_event *event)
{
    if (!event->label)
        event->label = pf_label_of(reader, event->name, event->category);
}

/* `show` looks at the arguments of some GPU work, and at those of MMTk's events, which have no
 * category. */
static bool needs_details(pf_reader *reader, const pf_event *event)
{
    if (reader->needs != HL_NEED_SUMMARY)
        return reader->needs != 0;
    return !event->category || event->label->is_summarised;
}

static bool scan_legacy(pf_reader *reader, pf_event *event, legacy_event *legacy)
{
    hl_proto_field field;
    hl_proto proto = hl_proto_over(event->legacy);
    while (hl_proto_next(&proto, &field)) {
        switch (field.tag) {
        case HL_PF_LEGACY_NAME_ID:
            event->name = look_up(reader, event, HL_PF_INTERNED_NAME, field.value);
            break;
        case HL_PF_LEGACY_PHASE:
            if (field.value && (field.value <= ' ' || field.value > '~'))
                return false;
            legacy->phase = (char)field.value;
            break;
        case HL_PF_LEGACY_DURATION_US:
            legacy->duration = field;
            break;
        case HL_PF_LEGACY_ID:
        case HL_PF_LEGACY_LOCAL_ID:
        case HL_PF_LEGACY_GLOBAL_ID:
            legacy->id = field;
            break;
        case HL_PF_LEGACY_ID_SCOPE:
            legacy->scope = field.bytes;
            break;
        case HL_PF_LEGACY_BIND_ID:
            legacy->bind_id = field;
            break;
        case HL_PF_LEGACY_BIND_ENCLOSING:
            legacy->binds_enclosing = field.value;
            break;
        case HL_PF_LEGACY_FLOW_DIRECTION:
            legacy->flow_direction = field.value;
            break;
        case HL_PF_LEGACY_INSTANT_SCOPE:
            legacy->instant_scope = field.value;
            break;
        case HL_PF_LEGACY_PID:
            legacy->pid = field;
            break;
        case HL_PF_LEGACY_TID:
            legacy->tid = field;
            break;
        default:
            break;
        }
    }
    if (legacy->pid.tag || legacy->tid.tag) {
        int64_t pid =
            legacy->pid.tag ? (int32_t)legacy->pid.value : reader->tracks.at[event->track].pid;
        int64_t tid = legacy->tid.tag ? (int32_t)legacy->tid.value : -1;
        event->track = pf_thread_of(reader, pid, tid == -1 ? pid : tid);
    }
    if (hl_str_starts(legacy->scope, HL_S(HL_PF_NOTE))) {
        find_label(reader, event);
        if (needs_details(reader, event) ||
            hl_str_starts(legacy->scope, HL_S(HL_PF_NOTE "{\"flags\"")))
            event->note = pf_read_note(reader, legacy->scope);
        legacy->scope.len = 0;
    }
    return proto.state == HL_PROTO_SOUND;
}

static void put_id(pf_reader *reader, const hl_proto_field *id)
{
    if (id->tag == HL_PF_LEGACY_ID) {
        pf_put_hex(reader, HL_KEY("id"), id->value);
        return;
    }
    hl_args_put(&reader->args, HL_ARG_OBJECT, HL_KEY("id2"));
    pf_put_hex(reader, id->tag == HL_PF_LEGACY_LOCAL_ID ? HL_KEY("local") : HL_KEY("global"),
               id->value);
    hl_args_put_end(&reader->args);
}

/* JSON's `s` for an instant that is not a thread's. */
static hl_str scope_of(const pf_reader *reader, const pf_event *event, const legacy_event *legacy)
{
    const pf_track *track = &reader->tracks.at[event->track];
    bool is_instant = event->type == HL_PF_INSTANT;
    if (legacy->instant_scope == PROCESS_SCOPE || (is_instant && track->kind == PF_PROCESS))
        return HL_S("p");
    if (legacy->instant_scope == GLOBAL_SCOPE ||
        (is_instant && track->kind == PF_PLAIN && track->uuid == 0))
        return HL_S("g");
    return HL_S("");
}

static void put_fields(pf_reader *reader, const pf_event *event, const legacy_event *legacy)
{
    hl_buf *out = &reader->args;
    hl_arg noted;
    if (hl_args_find(event->note, HL_S("fields"), &noted) && noted.kind == HL_ARG_OBJECT) {
        pf_put_fields(out, noted.inside);
        return;
    }
    hl_str scope = scope_of(reader, event, legacy);
    if (!legacy->id.tag && scope.len == 0)
        return;
    hl_args_put(out, HL_ARG_FIELDS, HL_NO_KEY);
    if (legacy->id.tag)
        put_id(reader, &legacy->id);
    if (legacy->scope.len)
        hl_args_put_text(out, HL_ARG_TEXT, HL_KEY("scope"), legacy->scope);
    if (scope.len)
        hl_args_put_text(out, HL_ARG_TEXT, HL_KEY("s"), scope);
    hl_args_put_end(out);
}

/* Appends to `reader->args`. */
static void put_args(pf_reader *reader, const pf_event *event, const legacy_event *legacy)
{
    if (!needs_details(reader, event))
        return;
    put_fields(reader, event, legacy);
    hl_proto proto = hl_proto_over(event->message);
    hl_proto_field field;
    while (event->has_annotations && hl_proto_find(&proto, HL_PF_EVENT_ANNOTATION, &field))
        if (!pf_put_annotation(reader, event->sequence, field.bytes))
            pf_orphan(reader, "an argument's key or value");
}

static uint32_t store_args(pf_reader *reader, const pf_event *event, const legacy_event *legacy)
{
    put_args(reader, event, legacy);
    return hl_trace_take_args(reader->trace, &reader->args);
}

static inline uint32_t flags_of(const pf_event *event)
{
    uint32_t flags = event->label->role;
    hl_arg noted;
    if (event->note.at && hl_args_find(event->note, HL_S("flags"), &noted) &&
        noted.kind == HL_ARG_INT)
        flags |= (uint32_t)noted.integer & HL_PF_NOTED_FLAGS;
    return flags;
}

/* The event's flow ids, in either of their two forms. */
static void add_flows(pf_reader *reader, const pf_event *event, const legacy_event *legacy,
                      hl_binding binding)
{
    if (!(reader->needs & HL_NEED_FLOWS) || pf_add_noted_flows(reader, event))
        return;
    pf_link link = {
        {event->time, .track = event->track, .span_name = event->name, .binding = binding},
        event->time};
    if (event->has_flows)
        pf_add_flow_ids(reader, event->message, link);
    link.point.id = legacy->bind_id.value;
    link.terminates = !(legacy->flow_direction & FLOW_OUT);
    if (legacy->bind_id.tag && (legacy->flow_direction & (FLOW_IN | FLOW_OUT)))
        HL_PUSH(reader->links, link);
}

static uint64_t key_of(const pf_reader *reader, const pf_event *event, const legacy_event *legacy,
                       bool by_name)
{
    bool is_local = legacy->id.tag == HL_PF_LEGACY_LOCAL_ID;
    const pf_track *track = &reader->tracks.at[event->track];
    uint64_t parts[] = {legacy->id.value, hl_pair(event->category, by_name ? event->name : 0),
                        is_local ? (uint64_t)track->pid + 1 : 0, track->machine,
                        hl_digest_of(legacy->scope).low};
    return hl_digest_of(HL_BYTES_OF(parts)).low;
}

/* `flags` make it a begin, an end, or with 0 a whole span. */
static inline void add_span(pf_reader *reader, const pf_event *event, const legacy_event *legacy,
                            uint32_t flags, int64_t duration)
{
    bool is_end = flags == HL_SPAN_END_EVENT;
    if (reader->needs)
        put_args(reader, event, legacy);
    flags |= is_end ? 0 : flags_of(event);
    bool is_async = legacy->phase && hl_is_one_of(legacy->phase, "beSF");
    if (is_async) {
        hl_span span = {event->time, duration, event->name, event->category, .flags = flags};
        span.args = hl_trace_take_args(reader->trace, &reader->args);
        uint64_t lane = key_of(reader, event, legacy, legacy->phase < 'a');
        HL_PUSH(reader->async, (hl_async_event){span, lane, event->track});
    } else {
        pf_add_span(reader, event, flags, duration);
    }
    if (!(reader->needs & HL_NEED_FLOWS))
        return;
    size_t first_link = reader->links.len;
    add_flows(reader, event, legacy, is_end ? HL_BIND_ENCLOSING : HL_BIND_EXACT);
    if (is_end && !is_async && reader->links.len > first_link)
        pf_link_end(reader, event->track, first_link);
}

static void add_mark(pf_reader *reader, const pf_event *event, const legacy_event *legacy,
                     char phase)
{
    hl_mark mark = {event->time, event->track, event->name, event->category, .phase = phase};
    if (phase != 'M')
        hl_trace_cover(reader->trace, event->time, event->time);
    add_flows(reader, event, legacy, HL_BIND_ENCLOSING);
    if (!(reader->needs & (HL_NEED_MARKS | HL_NEED_SUMMARY)))
        return;
    mark.args = store_args(reader, event, legacy);
    hl_arg arg;
    if (hl_args_find(event->note, HL_S("ph"), &arg) && arg.kind == HL_ARG_TEXT &&
        arg.text.len == 1 && hl_is_alpha(arg.text.ptr[0]))
        mark.phase = arg.text.ptr[0];
    if (hl_args_find(event->note, HL_S("thread"), &arg) && arg.kind == HL_ARG_INT)
        mark.track = pf_track_of(reader, (uint64_t)arg.integer);
    pf_flush_counter(reader);
    hl_trace_add_mark(reader->trace, mark);
}

static void add_flow_event(pf_reader *reader, const pf_event *event, const legacy_event *legacy)
{
    hl_trace_cover(reader->trace, event->time, event->time);
    if (!(reader->needs & HL_NEED_FLOWS) || pf_add_noted_flows(reader, event))
        return;
    bool binds_next = legacy->phase == 'f' && !legacy->binds_enclosing;
    hl_flow_point point = {event->time,     key_of(reader, event, legacy, true),
                           event->track,    event->name,
                           event->category, store_args(reader, event, legacy)};
    point.binding = binds_next ? HL_BIND_NEXT : HL_BIND_ENCLOSING;
    point.phase = legacy->phase;
    HL_PUSH(reader->links, (pf_link){point, event->time});
}

/* In hotlap's own files, an id is among the noted fields. */
static uint64_t id_of(const pf_event *event, const legacy_event *legacy)
{
    hl_arg noted;
    if (!hl_args_find(event->note, HL_S("fields.id"), &noted))
        return legacy->id.value;
    return noted.kind == HL_ARG_INT ? (uint64_t)noted.integer : hl_digest_of(noted.text).low;
}

static bool add_legacy(pf_reader *reader, const pf_event *event, const legacy_event *legacy)
{
    hl_fixed duration = (hl_fixed)(int64_t)legacy->duration.value * 1000;
    if (legacy->phase == 'M' && pf_take_name(reader, event))
        return true;
    if (hl_is_v8_event(legacy->phase, hl_trace_text(reader->trace, event->name)))
        pf_add_v8_event(reader, event, id_of(event, legacy));
    if (strchr("BbS", legacy->phase))
        add_span(reader, event, legacy, HL_SPAN_BEGIN_EVENT, 0);
    else if (strchr("EeF", legacy->phase))
        add_span(reader, event, legacy, HL_SPAN_END_EVENT, 0);
    else if (strchr("stf", legacy->phase))
        add_flow_event(reader, event, legacy);
    else if (legacy->phase != 'X')
        add_mark(reader, event, legacy, legacy->phase);
    else if (legacy->duration.tag && duration >= 0 && pf_is_time(duration))
        add_span(reader, event, legacy, 0, (int64_t)duration);
    else
        return false;
    return true;
}

static inline bool use_event(pf_reader *reader, pf_event *event, const legacy_event *legacy)
{
    if (!event->has_time && legacy->phase != 'M') {
        pf_orphan(reader, "a time");
        return true;
    }
    hl_fixed time =
        event->has_time ? pf_trace_time(&reader->clocks, event->clock, event->reading) : 0;
    time -= event->sequence->shift;
    if (!pf_is_time(time))
        return false;
    event->time = (int64_t)time;
    find_label(reader, event);
    if (legacy->phase) {
        if (!add_legacy(reader, event, legacy))
            return false;
    } else if (event->type == HL_PF_BEGIN) {
        add_span(reader, event, legacy, HL_SPAN_UNFINISHED, 0);
    } else if (event->type == HL_PF_END) {
        add_span(reader, event, legacy, HL_SPAN_END_EVENT, 0);
    } else if (event->type == HL_PF_INSTANT) {
        add_mark(reader, event, legacy, 'i');
    } else if (event->type == HL_PF_COUNTER) {
        if (!event->value.tag)
            return false;
        pf_add_counter(reader, event);
    } else {
        reader->unread.packets[event->type == HL_PF_STATE ? PF_UNREAD_STATES : PF_UNREAD_OTHER]++;
        return true;
    }
    reader->events++;
    if (event->has_extra_counters && (reader->needs & HL_NEED_MARKS))
        pf_add_extra_counters(reader, event);
    return true;
}

bool pf_read_event(pf_reader *reader, pf_event *event)
{
    legacy_event legacy = {0};
    return scan_event(reader, event) &&
           (!event->legacy.len || scan_legacy(reader, event, &legacy)) &&
           use_event(reader, event, &legacy);
}

static inline void look_up_label(pf_reader *reader, pf_event *event, const pf_decoded *fields)
{
    uint64_t ids = hl_pair(fields->name, fields->category);
    uint32_t known = hl_map_get(&reader->interned_labels, ids, event->sequence->generation);
    if (known != HL_NONE) {
        event->label = &reader->labels.at[known];
        event->name = event->label->name;
        event->category = event->label->category;
        return;
    }
    uint64_t orphaned = reader->orphaned.count;
    if (fields->name)
        event->name = look_up(reader, event, HL_PF_INTERNED_NAME, fields->name);
    if (fields->category)
        event->category = look_up(reader, event, HL_PF_INTERNED_CATEGORY, fields->category);
    find_label(reader, event);
    if (reader->orphaned.count == orphaned)
        hl_map_intern(&reader->interned_labels, ids, event->sequence->generation,
                      (size_t)(event->label - reader->labels.at));
}

bool pf_read_plain_event(pf_reader *reader, pf_event *event, const pf_decoded *fields)
{
    static const legacy_event no_legacy;
    event->type = fields->type;
    event->has_annotations = fields->has_annotations;
    look_up_label(reader, event, fields);
    choose_track(reader, event, fields->has_track,
                 fields->has_track ? fields->track : event->sequence->track);
    return use_event(reader, event, &no_legacy);
}
