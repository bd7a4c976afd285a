/* FtraceEventBundle and ProcessTree, which go to the interpreter of ftrace's events. */
#include "read/traces/perfetto/reader.h"

enum { BOOT_CLOCK = 6, RAW_CLOCK = 5 };

/* An FtraceEvent's fields. */
enum {
    EVENT_TIME = HL_VARINT_TAG(1),
    EVENT_TID = HL_VARINT_TAG(2),
    PRINT = HL_BYTES_TAG(3),
    SWITCH = HL_BYTES_TAG(4),
    CPU_FREQUENCY = HL_BYTES_TAG(11),
    CPU_IDLE = HL_BYTES_TAG(13),
    WAKEUP = HL_BYTES_TAG(17),
    WAKING = HL_BYTES_TAG(20),
    WAKEUP_NEW = HL_BYTES_TAG(114),
    NEW_TASK = HL_BYTES_TAG(235),
    RENAME = HL_BYTES_TAG(236),
};

static bool set_time(const pf_system *system, uint64_t written, hl_ftrace_event *event)
{
    event->time = (int64_t)(written + system->ftrace_offset);
    return event->time >= 0 && event->time <= HL_TIME_LIMIT;
}

/* The letter that ftrace's text has for a task's state. Above the bits of the states, whose number
 * depends on the kernel, is the one for a preempted task. */
static uint32_t state_of(hl_trace *trace, uint64_t bits)
{
    static const char letters[] = "SDTtXZPI";
    uint8_t states = (uint8_t)bits;
    return hl_trace_string(trace, states ? (hl_str){&letters[__builtin_ctz(states)], 1}
                                  : bits ? HL_S("R+")
                                         : HL_S("R"));
}

/* The thread that fields `name` and `tid` of a message describe. */
static uint32_t thread_in(hl_ftrace *ftrace, hl_str message, uint32_t name, uint32_t tid)
{
    uint32_t id = (uint32_t)pf_number(message, tid);
    hl_ftrace_name_thread(ftrace, id, pf_bytes(message, name));
    return id;
}

static void add_task(hl_ftrace *ftrace, uint32_t creator, hl_str message)
{
    enum { TID = 1, NAME, FLAGS, CLONE_THREAD = 0x10000 };
    uint32_t tid = thread_in(ftrace, message, NAME, TID);
    uint32_t pid =
        pf_number(message, FLAGS) & CLONE_THREAD ? hl_ftrace_thread_of(ftrace, creator)->pid : tid;
    if (pid)
        hl_ftrace_thread_of(ftrace, tid)->pid = pid;
}

static void add_event(hl_ftrace *ftrace, hl_ftrace_event event, const hl_proto_field *content)
{
    enum { MARKER = 2, OLD_NAME = 1, OLD_TID, OLD_STATE = 4, NEW_NAME, NEW_TID };
    enum { WOKEN_NAME = 1, WOKEN_TID, STATE = 1, CPU, RENAMED_TID = 1, RENAMED_TO = 3 };
    hl_str message = content->bytes;
    switch (content->tag) {
    case PRINT:
        hl_ftrace_add_marker(ftrace, event.time, event.tid, pf_bytes(message, MARKER));
        return;
    case NEW_TASK:
        add_task(ftrace, event.tid, message);
        return;
    case RENAME:
        thread_in(ftrace, message, RENAMED_TO, RENAMED_TID);
        return;
    case SWITCH:
        event.kind = HL_FTRACE_SWITCH;
        event.other = thread_in(ftrace, message, OLD_NAME, OLD_TID);
        event.tid = thread_in(ftrace, message, NEW_NAME, NEW_TID);
        event.name = state_of(ftrace->trace, pf_number(message, OLD_STATE));
        break;
    case WAKEUP:
    case WAKING:
    case WAKEUP_NEW:
        event.kind = HL_FTRACE_WAKING;
        event.tid = thread_in(ftrace, message, WOKEN_NAME, WOKEN_TID);
        break;
    case CPU_FREQUENCY:
    case CPU_IDLE:
        event.kind = content->tag == CPU_IDLE ? HL_FTRACE_IDLE : HL_FTRACE_FREQUENCY;
        event.value = (int32_t)pf_number(message, STATE);
        event.cpu = (uint32_t)pf_number(message, CPU);
        break;
    default:
        ftrace->unread++;
        return;
    }
    HL_PUSH(ftrace->events, event);
}

static bool read_event(pf_system *system, uint32_t cpu, hl_str message)
{
    hl_ftrace_event event = {.cpu = cpu};
    uint64_t time = 0;
    hl_proto_field content = {0};
    hl_proto_field field;
    hl_proto proto = hl_proto_over(message);
    while (hl_proto_next(&proto, &field)) {
        if (field.tag == EVENT_TIME)
            time = field.value;
        else if (field.tag == EVENT_TID)
            event.tid = (uint32_t)field.value;
        else if ((field.tag & 7) == HL_WIRE_BYTES)
            content = field;
    }
    if (proto.state != HL_PROTO_SOUND || !set_time(system, time, &event))
        return false;
    add_event(&system->ftrace, event, &content);
    return true;
}

/* The field numbers of the arrays that CompactSched has for one kind of event. */
typedef struct {
    hl_ftrace_kind kind;
    uint32_t time_steps, tids, names, states;
} compact_arrays;

static bool read_arrays(pf_system *system, uint32_t cpu, hl_str message, const hl_ids *names,
                        compact_arrays arrays)
{
    hl_ftrace *ftrace = &system->ftrace;
    pf_numbers steps = pf_numbers_of(message, arrays.time_steps);
    pf_numbers tids = pf_numbers_of(message, arrays.tids);
    pf_numbers name_indexes = pf_numbers_of(message, arrays.names);
    pf_numbers states = pf_numbers_of(message, arrays.states);
    for (uint64_t time = 0, step, tid, name, state; pf_next_number(&steps, &step);) {
        time += step;
        hl_ftrace_event event = {0, arrays.kind, cpu, .other = HL_NONE};
        if (!set_time(system, time, &event) || !pf_next_number(&tids, &tid))
            return false;
        event.tid = (uint32_t)tid;
        if (pf_next_number(&name_indexes, &name) && name < names->len)
            hl_ftrace_thread_of(ftrace, event.tid)->name = names->at[name];
        if (pf_next_number(&states, &state))
            event.name = state_of(ftrace->trace, state);
        HL_PUSH(ftrace->events, event);
    }
    return true;
}

static bool read_compact(pf_system *system, uint32_t cpu, hl_str message)
{
    enum { NAME = HL_BYTES_TAG(5) };
    hl_ids names = {0};
    hl_proto_field field;
    for (hl_proto proto = hl_proto_over(message); hl_proto_find(&proto, NAME, &field);)
        HL_PUSH(names, hl_trace_string(system->ftrace.trace, field.bytes));
    bool ok =
        read_arrays(system, cpu, message, &names, (compact_arrays){HL_FTRACE_SWITCH, 1, 3, 6, 2}) &&
        read_arrays(system, cpu, message, &names, (compact_arrays){HL_FTRACE_WAKING, 7, 8, 11});
    free(names.at);
    return ok;
}

/* Marks the loss before the earliest of the events from `first` on, which keeps its place in a
 * stable sort. */
static void add_gap(hl_ftrace *ftrace, uint32_t cpu, size_t first)
{
    ftrace->gaps++;
    int64_t time = INT64_MAX;
    for (size_t i = first; i < ftrace->events.len; i++)
        time = HL_MIN(time, ftrace->events.at[i].time);
    if (time != INT64_MAX)
        HL_PUSH(ftrace->events, (hl_ftrace_event){time - 1, HL_FTRACE_GAP, cpu});
}

bool pf_read_ftrace(pf_system *system, hl_str bundle)
{
    enum { CPU = 1, EVENT, LOST, COMPACT, CLOCK, OWN_TIME, BOOT_TIME, CLOCK_IS_RAW = 4 };
    uint32_t cpu = (uint32_t)pf_number(bundle, CPU);
    uint64_t clock = pf_number(bundle, CLOCK);
    if (clock == CLOCK_IS_RAW)
        system->ftrace_clock = RAW_CLOCK;
    else if (clock && pf_number(bundle, BOOT_TIME))
        system->ftrace_offset = pf_number(bundle, BOOT_TIME) - pf_number(bundle, OWN_TIME);
    size_t first = system->ftrace.events.len;
    bool ok = true;
    hl_proto_field field;
    hl_proto proto = hl_proto_over(bundle);
    while (hl_proto_next(&proto, &field)) {
        if (field.tag == HL_BYTES_TAG(EVENT))
            ok &= read_event(system, cpu, field.bytes);
        else if (field.tag == HL_BYTES_TAG(COMPACT))
            ok &= read_compact(system, cpu, field.bytes);
    }
    if (pf_number(bundle, LOST))
        add_gap(&system->ftrace, cpu, first);
    return ok && proto.state == HL_PROTO_SOUND;
}

void pf_read_process_tree(hl_ftrace *ftrace, hl_str tree)
{
    enum { PROCESS = 1, THREAD, ID = 1, THREAD_NAME, THREAD_PID, COMMAND = HL_BYTES_TAG(3) };
    hl_proto_field field;
    for (hl_proto proto = hl_proto_over(tree); hl_proto_next(&proto, &field);) {
        if (field.tag == HL_BYTES_TAG(THREAD)) {
            uint32_t tid = thread_in(ftrace, field.bytes, THREAD_NAME, ID);
            hl_ftrace_thread_of(ftrace, tid)->pid = (uint32_t)pf_number(field.bytes, THREAD_PID);
        } else if (field.tag == HL_BYTES_TAG(PROCESS)) {
            hl_ftrace_thread *main =
                hl_ftrace_thread_of(ftrace, (uint32_t)pf_number(field.bytes, ID));
            main->pid = main->tid;
            hl_proto words = hl_proto_over(field.bytes);
            if (hl_proto_find(&words, COMMAND, &field))
                main->process_name = hl_trace_string(ftrace->trace, field.bytes);
        }
    }
}

bool pf_stamp_time(pf_reader *reader, pf_stamp stamp, int64_t *out)
{
    if (stamp.clock == HL_NONE)
        return false;
    hl_fixed ns = pf_trace_time(&reader->clocks, stamp.clock, stamp.ns);
    *out = (int64_t)ns;
    return pf_is_time(ns);
}

void pf_finish_ftrace(pf_reader *reader, hl_capture *capture, const char *file,
                      const hl_observer *observer)
{
    hl_ftrace *ftrace = &reader->system.ftrace;
    uint32_t id = reader->system.ftrace_clock ? reader->system.ftrace_clock : BOOT_CLOCK;
    uint32_t clock = pf_clock_named(&reader->clocks, &(pf_sequence){0}, id);
    size_t kept = 0;
    for (size_t i = 0; i < ftrace->events.len; i++) {
        hl_ftrace_event event = ftrace->events.at[i];
        if (!pf_stamp_time(reader, (pf_stamp){(uint64_t)event.time, clock}, &event.time))
            continue;
        /* Mostly nothing changes, and paged events then need not be written out again. */
        if (kept != i || event.time != ftrace->events.at[i].time)
            ftrace->events.at[kept] = event;
        kept++;
    }
    ftrace->unread += ftrace->events.len - kept;
    ftrace->events.len = kept;
    hl_ftrace_finish(ftrace, capture, file, observer);
}
