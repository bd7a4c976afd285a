/* Track descriptors. A track may be described again, and then what is stated replaces the old. */
#include "read/traces/perfetto/reader.h"

enum { BY_UUID, BY_THREAD, BY_PROCESS };

static uint32_t find_or_make(pf_reader *reader, uint64_t low, uint64_t high)
{
    high ^= (uint64_t)reader->machine << 2;
    return HL_INTERN(&reader->track_ids, low, high, reader->tracks,
                     (pf_track){.uuid = low,
                                .parent = HL_NONE,
                                .machine = reader->machine,
                                .model = HL_NONE,
                                .unit = 1});
}

uint32_t pf_track_of(pf_reader *reader, uint64_t uuid)
{
    return find_or_make(reader, uuid, BY_UUID);
}

static void make_thread(pf_track *track, int64_t pid, int64_t tid)
{
    track->kind = PF_THREAD;
    track->pid = pid;
    track->tid = tid;
    track->id = hl_numbered(tid);
}

uint32_t pf_thread_of(pf_reader *reader, int64_t pid, int64_t tid)
{
    uint32_t index = find_or_make(reader, (uint64_t)tid, hl_pair((uint32_t)pid, BY_THREAD));
    make_thread(&reader->tracks.at[index], pid, tid);
    return index;
}

static void set_name(pf_reader *reader, pf_track *track, hl_str name)
{
    if (name.len)
        track->name = hl_trace_string(reader->trace, name);
}

static void make_process(pf_reader *reader, uint32_t index, int64_t pid)
{
    pf_track *track = &reader->tracks.at[index];
    track->kind = PF_PROCESS;
    track->pid = pid;
    track->id = hl_numbered(pid);
    hl_map_intern(&reader->process_tracks, (uint64_t)pid, track->machine, index);
}

uint32_t pf_process_of(pf_reader *reader, int64_t pid)
{
    uint32_t index = find_or_make(reader, (uint64_t)pid, BY_PROCESS);
    make_process(reader, index, pid);
    return index;
}

uint32_t pf_process_track_of(const pf_reader *reader, const pf_track *thread)
{
    const pf_track *parent = thread->parent == HL_NONE ? NULL : &reader->tracks.at[thread->parent];
    if (parent && parent->kind == PF_PROCESS && parent->pid == thread->pid)
        return thread->parent;
    return hl_map_get(&reader->process_tracks, (uint64_t)thread->pid, thread->machine);
}

static void describe_process(pf_reader *reader, uint32_t index, hl_str message)
{
    make_process(reader, index, (int32_t)hl_proto_last(message, HL_PF_PROCESS_PID).value);
    pf_track *track = &reader->tracks.at[index];
    hl_proto proto = hl_proto_over(message);
    hl_proto_field program;
    if (!track->name && hl_proto_find(&proto, HL_PF_PROCESS_COMMAND, &program))
        set_name(reader, track, program.bytes);
    set_name(reader, track, hl_proto_last(message, HL_PF_PROCESS_NAME).bytes);
}

void pf_read_process(pf_reader *reader, hl_str message)
{
    int32_t pid = (int32_t)hl_proto_last(message, HL_PF_PROCESS_PID).value;
    describe_process(reader, pf_process_of(reader, pid), message);
}

static void describe_thread(pf_reader *reader, uint32_t index, hl_str message)
{
    pf_track *track = &reader->tracks.at[index];
    make_thread(track, (int32_t)hl_proto_last(message, HL_PF_THREAD_PID).value,
                (int64_t)hl_proto_last(message, HL_PF_THREAD_TID).value);
    set_name(reader, track, hl_proto_last(message, HL_PF_THREAD_NAME).bytes);
}

static void adopt_thread(pf_sequence *sequence, uint32_t index, hl_str message)
{
    sequence->thread = index;
    sequence->thread_time =
        (hl_fixed)(int64_t)hl_proto_last(message, HL_PF_THREAD_REFERENCE_US).value * 1000;
}

void pf_read_thread(pf_reader *reader, pf_sequence *sequence, hl_str message)
{
    uint32_t index = pf_thread_of(reader, (int32_t)hl_proto_last(message, HL_PF_THREAD_PID).value,
                                  (int64_t)hl_proto_last(message, HL_PF_THREAD_TID).value);
    describe_thread(reader, index, message);
    adopt_thread(sequence, index, message);
}

static void describe_counter(pf_reader *reader, pf_track *track, hl_str message)
{
    static const char *const builtin[] = {"", "thread_time", "thread_instruction_count"};
    uint64_t type = hl_proto_last(message, HL_PF_COUNTER_TYPE).value;
    int64_t unit = (int64_t)hl_proto_last(message, HL_PF_COUNTER_UNIT).value;
    track->kind = PF_COUNTER;
    track->unit = unit > 0 ? unit : 1;
    track->incremental = hl_proto_last(message, HL_PF_COUNTER_INCREMENTAL).value;
    track->per_thread = type > 0 && type < HL_COUNT(builtin);
    if (track->per_thread && !track->name)
        set_name(reader, track, hl_str_of(builtin[type]));
}

static void apply_note(pf_reader *reader, pf_sequence *sequence, pf_track *track, hl_args note)
{
    hl_arg arg;
    while (hl_args_next(&note, &arg)) {
        uint32_t text = arg.kind == HL_ARG_TEXT ? hl_trace_string(reader->trace, arg.text) : 0;
        if (hl_str_eq(arg.key, HL_S("id"))) {
            track->id = (hl_identity){arg.kind == HL_ARG_INT ? arg.integer : HL_NO_ID, text};
        } else if (hl_str_eq(arg.key, HL_S("name"))) {
            track->name = text;
        } else if (hl_str_eq(arg.key, HL_S("key"))) {
            track->key = text;
        } else if (hl_str_eq(arg.key, HL_S("paired"))) {
            track->is_irregular |= track->has_events && !track->paired;
            track->paired = true;
        } else if (hl_str_eq(arg.key, HL_S("lane")) && text) {
            track->kind = hl_str_eq(arg.text, HL_S("async")) ? PF_ASYNC : PF_OVERFLOW;
        } else if (hl_str_eq(arg.key, HL_S("shift")) && arg.kind == HL_ARG_INT) {
            sequence->shift = arg.integer;
        } else if (hl_str_eq(arg.key, HL_S("facts")) && arg.kind == HL_ARG_OBJECT &&
                   !reader->trace->facts) {
            pf_copy_args(&reader->args, arg.inside);
            reader->trace->facts = hl_trace_take_args(reader->trace, &reader->args);
        }
    }
}

bool pf_read_track(pf_reader *reader, pf_sequence *sequence, hl_str message)
{
    hl_proto_field field;
    hl_proto proto = hl_proto_over(message);
    hl_str name = {0};
    hl_proto_field detail = {0};
    while (hl_proto_next(&proto, &field)) {
        reader->from_chrome |=
            field.tag == HL_PF_TRACK_CHROME_PROCESS || field.tag == HL_PF_TRACK_CHROME_THREAD;
        if (field.tag == HL_PF_TRACK_NAME || field.tag == HL_PF_TRACK_STATIC_NAME ||
            field.tag == HL_PF_TRACK_ATRACE_NAME)
            name = field.bytes;
        else if (field.tag == HL_PF_TRACK_THREAD ||
                 (!detail.tag &&
                  (field.tag == HL_PF_TRACK_PROCESS || field.tag == HL_PF_TRACK_COUNTER)))
            detail = field;
    }
    if (proto.state != HL_PROTO_SOUND)
        return false;
    uint64_t parent_uuid = hl_proto_last(message, HL_PF_TRACK_PARENT).value;
    uint32_t parent = parent_uuid ? pf_track_of(reader, parent_uuid) : HL_NONE;
    uint32_t index = pf_track_of(reader, hl_proto_last(message, HL_PF_TRACK_UUID).value);
    pf_track *track = &reader->tracks.at[index];
    track->parent = parent_uuid ? parent : track->parent;
    track->is_described = true;
    set_name(reader, track, name);
    if (detail.tag == HL_PF_TRACK_PROCESS) {
        describe_process(reader, index, detail.bytes);
    } else if (detail.tag == HL_PF_TRACK_THREAD) {
        describe_thread(reader, index, detail.bytes);
        if (sequence->has_state || hl_proto_last(detail.bytes, HL_PF_THREAD_REFERENCE_US).tag)
            adopt_thread(sequence, index, detail.bytes);
    } else if (detail.tag == HL_PF_TRACK_COUNTER) {
        describe_counter(reader, track, detail.bytes);
    }
    apply_note(reader, sequence, track,
               pf_read_note(reader, hl_proto_last(message, HL_PF_TRACK_DESCRIPTION).bytes));
    return true;
}
