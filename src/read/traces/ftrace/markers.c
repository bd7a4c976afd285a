/* Threads, and atrace's markers:
 *
 *     B|pid|name               E or E|pid                   a span of the thread that writes them
 *     S|pid|name|cookie        F|pid|name|cookie            an async span
 *     G|pid|track|name|cookie  H|pid|track[|name]|cookie    an async span on a named track
 *     I|pid|name               N|pid|track|name             an instant
 *     C|pid|name|value                                      a counter
 */
#include <math.h>

#include "base/hash.h"
#include "read/traces/ftrace/events.h"

hl_ftrace_thread *hl_ftrace_thread_of(hl_ftrace *ftrace, uint32_t tid)
{
    uint32_t index =
        HL_INTERN(&ftrace->thread_ids, tid, 0, ftrace->threads,
                  (hl_ftrace_thread){tid, .track = HL_NONE, .runnable_since = HL_NO_ID});
    return &ftrace->threads.at[index];
}

void hl_ftrace_name_thread(hl_ftrace *ftrace, uint32_t tid, hl_str name)
{
    hl_ftrace_thread *thread = hl_ftrace_thread_of(ftrace, tid);
    if (name.len && !hl_str_eq(name, hl_trace_text(ftrace->trace, thread->name)))
        thread->name = hl_trace_string(ftrace->trace, name);
}

uint32_t hl_ftrace_process(hl_ftrace *ftrace, uint32_t pid)
{
    const hl_ftrace_thread *main = hl_ftrace_thread_of(ftrace, pid);
    uint32_t index = hl_trace_process(ftrace->trace, hl_numbered(pid));
    hl_process *process = &ftrace->trace->processes.at[index];
    if (!process->name)
        process->name = main->process_name ? main->process_name : main->name;
    return index;
}

static hl_str take_field(hl_str *rest)
{
    return hl_str_take_until(rest, HL_S("|"));
}

static bool set_lane(hl_ftrace_event *event, char begin, hl_str scope, hl_str cookie)
{
    const uint64_t key[] = {(uint64_t)begin, event->other, hl_digest_of(scope).low,
                            hl_digest_of(cookie).low};
    event->lane = hl_digest_of(HL_BYTES_OF(key)).low;
    event->can_nest = begin == 'G';
    return scope.len && cookie.len;
}

/* `rest` follows the pid. */
static bool parse_fields(char phase, hl_str rest, hl_ftrace_event *event, hl_str *name)
{
    *name = phase == 'B' ? rest : take_field(&rest);
    hl_str first = *name;
    switch (phase) {
    case 'B':
        event->kind = HL_FTRACE_BEGIN;
        return true;
    case 'S':
    case 'F':
        event->kind = phase == 'S' ? HL_FTRACE_ASYNC_BEGIN : HL_FTRACE_ASYNC_END;
        return set_lane(event, 'S', first, take_field(&rest));
    case 'G':
        event->kind = HL_FTRACE_ASYNC_BEGIN;
        *name = take_field(&rest);
        return set_lane(event, 'G', first, take_field(&rest));
    case 'H':
        event->kind = HL_FTRACE_ASYNC_END;
        *name = HL_S("");
        return set_lane(event, 'G', first, hl_str_from(rest, hl_str_find_last_byte(rest, '|') + 1));
    case 'I':
    case 'N':
        event->kind = HL_FTRACE_INSTANT;
        *name = phase == 'N' ? rest : first;
        return name->len;
    case 'C':
        event->kind = HL_FTRACE_COUNTER;
        return first.len && hl_parse_real(take_field(&rest), &event->value) &&
               isfinite(event->value);
    default:
        return false;
    }
}

void hl_ftrace_add_marker(hl_ftrace *ftrace, int64_t time, uint32_t tid, hl_str text)
{
    while (text.len && (text.ptr[text.len - 1] == '\0' || hl_is_blank(text.ptr[text.len - 1])))
        text.len--;
    if (hl_str_starts(text, HL_S("trace_event_clock_sync:")))
        return;
    hl_str phase = take_field(&text);
    uint64_t pid;
    bool has_pid = hl_parse_u64(take_field(&text), &pid) && pid <= INT32_MAX;
    hl_ftrace_event event = {time, HL_FTRACE_END, .tid = tid, has_pid ? (uint32_t)pid : HL_NONE};
    hl_str name = {0};
    if (phase.len != 1 ||
        (*phase.ptr != 'E' && !(has_pid && parse_fields(*phase.ptr, text, &event, &name)))) {
        ftrace->unread++;
        return;
    }
    /* Async spans and counters can be written on another process's behalf. */
    hl_ftrace_thread *thread = hl_ftrace_thread_of(ftrace, tid);
    if (event.kind == HL_FTRACE_BEGIN && !thread->pid)
        thread->pid = event.other;
    event.name = hl_trace_string(ftrace->trace, name);
    ftrace->spans += event.kind == HL_FTRACE_BEGIN;
    HL_PUSH(ftrace->events, event);
}
