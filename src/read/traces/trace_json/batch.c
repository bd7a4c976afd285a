#include "read/traces/trace_json/batch.h"

#include "base/hash.h"
#include "base/number.h"
#include "io/json_value.h"
#include "model/trace/build.h"
#include "read/read.h"
#include "read/stacks/v8/in_trace.h"
#include "read/traces/trace_json/unescaped.h"

/* Past this, names evidently do not repeat, and remembering them only costs memory. */
enum { MOST_LABELS = 1 << 17 };

void hl_event_batch_free(hl_event_batch *batch)
{
    hl_arena_free(&batch->texts);
    hl_map_free(&batch->label_ids);
    hl_map_free(&batch->thread_ids);
    free(batch->labels.at);
    free(batch->threads.at);
    hl_json_scratch_free(&batch->scratch);
    hl_event_fields_free(&batch->fields);
    free(batch->events.at);
    hl_buf_free(&batch->args);
    hl_buf_free(&batch->v8_events);
}

void hl_event_batch_reset(hl_event_batch *batch)
{
    if (batch->labels.len > MOST_LABELS) {
        unsigned needs = batch->needs;
        hl_event_batch_free(batch);
        *batch = (hl_event_batch){needs};
    }
    batch->events.len = batch->args.len = batch->v8_events.len = 0;
    batch->tally = (hl_batch_tally){.start = INT64_MAX, .end = INT64_MIN};
}

static hl_str keep_text(hl_event_batch *batch, hl_json_text text)
{
    return hl_str_copy(&batch->texts, hl_json_decode(text, &batch->scratch.text));
}

/* A digest of two texts in order. */
static inline hl_digest digest_both(hl_str first, hl_str second)
{
    hl_digest a = hl_digest_of(first);
    hl_digest b = hl_digest_of(second);
    return (hl_digest){a.low + 3 * b.high, a.high + 5 * b.low};
}

static inline uint32_t label_of(hl_event_batch *batch, hl_json_text name, hl_json_text category)
{
    hl_digest key = digest_both(name.raw, category.raw);
    uint32_t id = hl_map_intern(&batch->label_ids, key.low, key.high, batch->labels.len);
    if (id == batch->labels.len) {
        hl_batch_label label = {.name_id = HL_NONE};
        label.category = keep_text(batch, category);
        name.escaped = name.escaped && !hl_name_is_unescaped(name, label.category);
        label.name = keep_text(batch, name);
        label.role = hl_span_role(label.category, label.name);
        label.summarised = hl_summary_args_of(label.role, label.name);
        HL_PUSH(batch->labels, label);
    }
    return id;
}

static inline uint32_t thread_of(hl_event_batch *batch, const hl_event_id *pid,
                                 const hl_event_id *tid)
{
    hl_digest key = {(uint64_t)pid->number, (uint64_t)tid->number};
    if (pid->text.raw.len || tid->text.raw.len) {
        hl_digest texts = digest_both(pid->text.raw, tid->text.raw);
        key = (hl_digest){key.low ^ texts.low, key.high ^ texts.high};
    }
    uint32_t id = hl_map_intern(&batch->thread_ids, key.low, key.high, batch->threads.len);
    if (id == batch->threads.len) {
        hl_batch_thread thread = {pid->number, tid->number, .track = HL_NONE};
        thread.pid_text = keep_text(batch, pid->text);
        thread.tid_text = keep_text(batch, tid->text);
        HL_PUSH(batch->threads, thread);
    }
    return id;
}

static hl_json_text string_in(hl_str value)
{
    hl_json json = hl_json_over(value);
    hl_json_text text;
    return hl_json_string(&json, &text) ? text : (hl_json_text){0};
}

/* An id that is a string is hexadecimal, so that 31 and "0x1f" are the same. */
static uint64_t number_of_id(hl_str value)
{
    hl_str digits = string_in(value).raw;
    hl_str_take(&digits, HL_S("0x"));
    uint64_t number;
    if (hl_parse_u64(value, &number) || hl_parse_hex(digits, &number))
        return number;
    return hl_digest_of(value).low;
}

/* What an async or flow event shares with its partners. False if it has no id. */
static bool key_of(const hl_event_fields *fields, bool with_name, int64_t *key)
{
    hl_str id = hl_event_extra_value(fields, HL_S("id"));
    hl_str id2 = hl_event_extra_value(fields, HL_S("id2"));
    if (id.len == 0)
        id = hl_json_member(id2, "global");
    bool local = id.len == 0;
    if (local)
        id = hl_json_member(id2, "local");
    hl_digest label =
        digest_both(fields->head->category.raw, with_name ? fields->head->name.raw : HL_S(""));
    hl_digest scope = digest_both(hl_event_extra_value(fields, HL_S("scope")),
                                  local ? fields->head->pid.text.raw : HL_S(""));
    const uint64_t parts[] = {number_of_id(id), label.low, scope.low, local,
                              local ? (uint64_t)fields->head->pid.number : 0};
    *key = (int64_t)hl_digest_of(HL_BYTES_OF(parts)).low;
    return id.len != 0;
}

/* Says whether all of it was sound JSON. */
static bool pack_args(hl_event_batch *batch, const hl_event_fields *fields)
{
    hl_buf *out = &batch->args;
    bool sound = true;
    if (fields->extras.len) {
        hl_args_put(out, HL_ARG_FIELDS, HL_NO_KEY);
        for (size_t i = 0; i < fields->extras.len; i++) {
            const hl_event_extra *extra = &fields->extras.at[i];
            hl_json value = {extra->value.ptr, extra->value.ptr + extra->value.len + 1};
            hl_key key = {hl_json_decode(extra->key, &batch->scratch.key)};
            sound &= hl_args_put_json(out, key, &value, &batch->scratch);
        }
        hl_args_put_end(out);
    }
    hl_json args = hl_json_over(fields->args);
    sound &= !fields->args.len || hl_args_put_json_members(out, &args, &batch->scratch);
    hl_args_put_end(out);
    return sound;
}

static void pack_correlation(hl_event_batch *batch, hl_str args)
{
    const hl_str key = HL_S("\"correlation\"");
    size_t at = hl_str_find(args, key);
    if (at == HL_NOWHERE)
        return;
    hl_json json = hl_json_over(hl_str_from(args, at + key.len));
    if (hl_json_take(&json, ':') &&
        hl_args_put_json(&batch->args, HL_KEY("correlation"), &json, &batch->scratch))
        hl_args_put_end(&batch->args);
}

static inline void push(hl_event_batch *batch, hl_batch_event event)
{
    event.args_end = (uint32_t)batch->args.len;
    HL_PUSH(batch->events, event);
}

static void add_span_flows(hl_event_batch *batch, const hl_event_fields *fields,
                           hl_batch_event event)
{
    hl_str id = hl_event_extra_value(fields, HL_S("bind_id"));
    if (id.len == 0)
        return;
    const uint64_t parts[] = {number_of_id(id)};
    event.kind = HL_EVENT_SPAN_FLOW;
    event.duration = (int64_t)hl_digest_of(HL_BYTES_OF(parts)).low;
    event.phase = 'f';
    if (hl_str_eq(hl_event_extra_value(fields, HL_S("flow_in")), HL_S("true")))
        push(batch, event);
    event.phase = 's';
    if (hl_str_eq(hl_event_extra_value(fields, HL_S("flow_out")), HL_S("true")))
        push(batch, event);
}

/* Says whether the event was one that names a process or a thread. */
static bool add_name(hl_event_batch *batch, const hl_event_fields *fields)
{
    bool of_process = hl_str_eq(fields->head->name.raw, HL_S("process_name"));
    if (!of_process && !hl_str_eq(fields->head->name.raw, HL_S("thread_name")))
        return false;
    hl_batch_event event = {.kind = of_process ? HL_EVENT_PROCESS_NAME : HL_EVENT_THREAD_NAME};
    event.thread = thread_of(batch, &fields->head->pid, &fields->head->tid);
    event.label =
        label_of(batch, string_in(hl_json_member(fields->args, "name")), (hl_json_text){0});
    push(batch, event);
    return true;
}

static inline bool is_span_phase(char phase)
{
    return (phase == 'X') | (phase == 'B') | (phase == 'E');
}

static inline bool set_span(const hl_event_fields *fields, hl_batch_event *event)
{
    char phase = fields->head->phase;
    event->kind = HL_EVENT_SPAN;
    event->duration = fields->duration & -(int64_t)(phase == 'X');
    event->flags =
        (uint16_t)((phase == 'B') * HL_SPAN_BEGIN_EVENT + (phase == 'E') * HL_SPAN_END_EVENT);
    return event->duration >= 0;
}

/* Sets the event's kind and flags. False if it lacks what its phase needs. */
static inline bool classify(const hl_event_fields *fields, hl_batch_event *event)
{
    char phase = fields->head->phase;
    if (is_span_phase(phase))
        return set_span(fields, event);
    if (phase == 'b' || phase == 'e' || phase == 'S' || phase == 'F') {
        event->kind = HL_EVENT_ASYNC;
        event->flags = phase == 'b' || phase == 'S' ? HL_SPAN_BEGIN_EVENT : HL_SPAN_END_EVENT;
        return key_of(fields, phase == 'S' || phase == 'F', &event->duration);
    }
    if (phase == 's' || phase == 't' || phase == 'f') {
        event->kind = HL_EVENT_FLOW;
        bool encloses =
            phase != 'f' || hl_str_eq(hl_event_extra_value(fields, HL_S("bp")), HL_S("\"e\""));
        event->flags = encloses ? HL_BIND_ENCLOSING : HL_BIND_NEXT;
        uint64_t place;
        if (hl_parse_u64(hl_event_extra_value(fields, HL_S("hotlapPlace")), &place) &&
            place <= UINT16_MAX - HL_BIND_BY_PLACE)
            event->flags = (uint16_t)(HL_BIND_BY_PLACE + place);
        return key_of(fields, true, &event->duration);
    }
    event->kind = HL_EVENT_MARK;
    return phase > ' ' && phase <= '~';
}

/* A converted MMTk log is made of begins and ends that state no process, or after a merge
 * one that hotlap made up. */
static inline bool could_be_mmtk(const hl_event_head *head)
{
    return (head->pid.number == HL_NO_ID || head->pid.number > HL_MADE_UP_PIDS) &&
           (head->phase == 'B' || head->phase == 'E');
}

/* Flags a span whose end was lost, and says whether `show` wants the event's arguments: a packet's
 * end has just its type id, and a GC's begin has its kind. */
static bool note_mmtk_event(const hl_event_batch *batch, hl_batch_event *event)
{
    const hl_event_fields *fields = &batch->fields;
    if (fields->args.len == 0)
        return false;
    if (event->phase == 'B' && hl_str_eq(hl_json_member(fields->args, "incomplete"), HL_S("true")))
        event->flags |= HL_SPAN_INCOMPLETE;
    return (batch->needs & HL_NEED_SUMMARY) &&
           (event->phase == 'E' || fields->head->tid.number == 0);
}

static void count_mark(hl_event_batch *batch, hl_str text)
{
    const hl_event_head *head = batch->fields.head;
    hl_batch_tally *tally = &batch->tally;
    if (hl_is_v8_event(head->phase, head->name.raw)) {
        tally->v8_events++;
        hl_buf_add(&batch->v8_events, batch->needs & HL_NEED_V8_EVENTS ? text : HL_S(""));
    } else if (head->phase == 'M') {
        tally->overflowed |= hl_str_eq(head->name.raw, HL_S("trace_buffer_overflowed"));
    } else {
        tally->other_samples += head->phase == 'P';
        tally->memory_dumps += head->phase == 'v' || head->phase == 'V';
    }
}

static void add_any(hl_event_batch *batch, hl_str text, uint64_t offset)
{
    const hl_event_fields *fields = &batch->fields;
    hl_batch_tally *tally = &batch->tally;
    if (fields->is_empty)
        return;
    bool is_metadata = fields->head->phase == 'M';
    hl_batch_event event = {is_metadata ? HL_MAX(fields->time, 0) : fields->time,
                            .phase = fields->head->phase};
    if (event.time == HL_NO_TIME || !classify(fields, &event)) {
        hl_damage_add(&tally->unusable, offset, text);
        return;
    }
    tally->events++;
    if (event.kind == HL_EVENT_MARK)
        count_mark(batch, text);
    if (is_metadata && add_name(batch, fields))
        return;
    if ((event.kind == HL_EVENT_MARK && !(batch->needs & HL_NEED_MARKS)) ||
        (event.kind == HL_EVENT_FLOW && !(batch->needs & HL_NEED_FLOWS))) {
        tally->start = is_metadata ? tally->start : HL_MIN(tally->start, event.time);
        tally->end = is_metadata ? tally->end : HL_MAX(tally->end, event.time);
        return;
    }
    hl_event_head *head = fields->head;
    if (head->label == HL_NONE) {
        head->thread = thread_of(batch, &head->pid, &head->tid);
        head->label = label_of(batch, head->name, head->category);
    }
    event.thread = head->thread;
    event.label = head->label;
    hl_summary_args wanted =
        batch->needs & HL_NEED_SUMMARY ? batch->labels.at[event.label].summarised : HL_SUMMARY_NONE;
    bool summarised = wanted == HL_SUMMARY_ALL;
    summarised |= could_be_mmtk(head) && note_mmtk_event(batch, &event);
    if ((batch->needs & (HL_NEED_ARGS | HL_NEED_ITERATIONS)) || summarised ||
        event.kind == HL_EVENT_MARK) {
        if (!pack_args(batch, fields))
            hl_damage_add(&tally->bad_args, offset, text);
    } else if (wanted == HL_SUMMARY_CORRELATION) {
        pack_correlation(batch, fields->args);
    }
    push(batch, event);
    if ((batch->needs & HL_NEED_FLOWS) && fields->extras.len && event.kind <= HL_EVENT_ASYNC &&
        event.flags != HL_SPAN_END_EVENT)
        add_span_flows(batch, fields, event);
}

void hl_event_batch_add(hl_event_batch *batch, hl_str text, uint64_t offset)
{
    /* Nearly every event is a span with a known head, of which only the times are wanted. */
    const hl_event_fields *fields = &batch->fields;
    const hl_event_head *head = fields->head;
    HL_RESERVE(batch->events, 1);
    hl_batch_event *event = &batch->events.at[batch->events.len];
    if (head->label == HL_NONE || !is_span_phase(head->phase) || fields->time < 0 ||
        could_be_mmtk(head) || !set_span(fields, event) ||
        (batch->needs &&
         (batch->needs != HL_NEED_SUMMARY || batch->labels.at[head->label].summarised))) {
        add_any(batch, text, offset);
        return;
    }
    event->time = fields->time;
    event->thread = head->thread;
    event->label = head->label;
    event->args_end = (uint32_t)batch->args.len;
    batch->events.len++;
    batch->tally.events++;
}

static hl_identity identity_of(hl_trace *trace, int64_t number, hl_str text)
{
    return (hl_identity){number, hl_trace_string(trace, text)};
}

static inline uint32_t track_of(hl_trace *trace, hl_batch_thread *thread)
{
    if (thread->track == HL_NONE) {
        uint32_t process =
            hl_trace_process(trace, identity_of(trace, thread->pid, thread->pid_text));
        thread->track =
            hl_trace_thread(trace, process, identity_of(trace, thread->tid, thread->tid_text));
    }
    return thread->track;
}

static void commit_other(hl_trace *trace, const hl_batch_event *event, uint32_t track, hl_span span)
{
    hl_flow_point point = {event->time, (uint64_t)event->duration, track, .phase = event->phase};
    switch ((hl_event_kind)event->kind) {
    case HL_EVENT_ASYNC:
        hl_trace_add_async(trace, track, (uint64_t)event->duration, span);
        break;
    case HL_EVENT_MARK:
        hl_trace_add_mark(trace, (hl_mark){event->time, track, span.name, span.category, span.args,
                                           event->phase});
        break;
    case HL_EVENT_FLOW:
        point.name = span.name;
        point.category = span.category;
        point.args = span.args;
        hl_unpack_binding(&point, event->flags);
        hl_trace_add_flow_point(trace, point);
        break;
    case HL_EVENT_SPAN_FLOW:
        point.span_name = span.name;
        point.binding = HL_BIND_EXACT;
        point.implied = true;
        hl_trace_add_flow_point(trace, point);
        break;
    case HL_EVENT_PROCESS_NAME:
        trace->processes.at[trace->tracks.at[track].process].name = span.name;
        break;
    default:
        trace->tracks.at[track].name = span.name;
    }
}

static void resolve_label(hl_batch_label *label, hl_trace *trace, hl_span_store *store)
{
    label->name_id = hl_trace_string(trace, label->name);
    label->category_id = hl_trace_string(trace, label->category);
    if (store)
        label->packed_id = hl_span_store_label(
            store, (hl_packed_label){label->name_id, label->category_id, label->role});
}

static inline void commit_event(const hl_batch_event *event, const hl_batch_label *label,
                                uint32_t track, uint32_t args, hl_trace *trace)
{
    uint32_t flags = event->flags | label->role;
    if (event->kind != HL_EVENT_SPAN) {
        commit_other(trace, event, track,
                     (hl_span){event->time, 0, label->name_id, label->category_id, args,
                               .flags = flags & ~(uint32_t)HL_SPAN_GPU_WORK});
        return;
    }
    hl_span *span = hl_trace_new_span(trace, track, event->time, event->duration);
    span->name = label->name_id;
    span->category = label->category_id;
    span->args = args;
    span->flags = flags;
}

void hl_event_batch_commit(hl_event_batch *batch, hl_trace *trace, hl_span_store *store,
                           hl_batch_tally *all)
{
    uint32_t args_start = 0;
    for (size_t i = 0; i < batch->events.len; i++) {
        const hl_batch_event *event = &batch->events.at[i];
        hl_batch_label *label = &batch->labels.at[event->label];
        if (label->name_id == HL_NONE)
            resolve_label(label, trace, store);
        hl_str args = {0};
        if (event->args_end > args_start)
            args = hl_str_slice(hl_buf_str(&batch->args), args_start, event->args_end);
        args_start = event->args_end;
        uint32_t track = track_of(trace, &batch->threads.at[event->thread]);
        if (store && event->kind == HL_EVENT_SPAN) {
            hl_trace_cover(trace, event->time, event->time + event->duration);
            hl_span_store_add(store, &(hl_packed_event){event->time, event->duration, track,
                                                        label->packed_id, event->flags, args});
        } else {
            commit_event(event, label, track, args.len ? hl_trace_add_args(trace, args) : 0, trace);
        }
    }
    hl_trace_cover(trace, batch->tally.start, batch->tally.end);
    all->events += batch->tally.events;
    all->other_samples += batch->tally.other_samples;
    all->memory_dumps += batch->tally.memory_dumps;
    all->overflowed |= batch->tally.overflowed;
    all->v8_events += batch->tally.v8_events;
    hl_damage_move(&all->malformed, &batch->tally.malformed, 0);
    hl_damage_move(&all->unusable, &batch->tally.unusable, 0);
    hl_damage_move(&all->bad_args, &batch->tally.bad_args, 0);
    hl_event_batch_reset(batch);
}
