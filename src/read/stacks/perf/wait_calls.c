/* The agent samples a call when it has returned. That is after the end of the wait, and for a waker
 * that lost its processor to the woken thread, long after. So waits and calls are held for a while,
 * and are then gone through in order: a call as of its start, and a wait as of its end. */
#include "read/stacks/perf/wait_calls.h"

#include "agent/protocol.h"
#include "base/sort.h"

enum { HOLD_NS = 500 * 1000 * 1000 };

typedef struct hl_perf_held {
    uint64_t time;
    hl_perf_thread *caller; /* Null for a wait. */
    bool wakes;
    union {
        hl_perf_call call;
        hl_perf_ended_wait wait;
    };
} item;

HL_DEFINE_SORT(sort_by_time, item, a->time < b->time)

static hl_perf_wake *last_wake_of(hl_perf_waits *waits, const hl_perf_thread *thread,
                                  uint64_t object)
{
    uint32_t pid = object & HL_CALL_SHARED ? 0 : thread->process->pid;
    uint32_t id = hl_map_intern(&waits->object_ids, pid, object, waits->wakes.len);
    if (id == waits->wakes.len)
        HL_PUSH(waits->wakes, (hl_perf_wake){0});
    return &waits->wakes.at[id];
}

static void add_wait(hl_perf_replay *replay, hl_perf_ended_wait *ended)
{
    const hl_perf_call *call = &ended->thread->call;
    if (ended->end <= call->returned && !ended->ends_thread) {
        if (ended->wait.stack == HL_NONE)
            ended->wait.stack = call->stack;
        if (call->object)
            ended->wake = *last_wake_of(&replay->waits, ended->thread, call->object);
    }
    hl_perf_add_ended_wait(replay, ended);
}

void hl_perf_release_waits(hl_perf_replay *replay, uint64_t until)
{
    hl_perf_waits *waits = &replay->waits;
    item *all = waits->held.at;
    sort_by_time(all, waits->held.len);
    size_t done = 0;
    for (; done < waits->held.len && all[done].time <= until; done++) {
        item *next = &all[done];
        if (!next->caller)
            add_wait(replay, &next->wait);
        else if (next->wakes)
            *last_wake_of(waits, next->caller, next->call.object) =
                (hl_perf_wake){next->time, next->caller->tid, next->call.stack};
        else
            next->caller->call = next->call;
    }
    waits->held.len -= done;
    if (done)
        memmove(all, all + done, waits->held.len * sizeof *all);
}

static void hold(hl_perf_replay *replay, item fresh, uint64_t now)
{
    hl_perf_waits *waits = &replay->waits;
    HL_PUSH(waits->held, fresh);
    if (now < waits->released_ns + 2 * (uint64_t)HOLD_NS)
        return;
    waits->released_ns = now - HOLD_NS;
    hl_perf_release_waits(replay, waits->released_ns);
}

void hl_perf_hold_wait(hl_perf_replay *replay, const hl_perf_ended_wait *wait)
{
    hold(replay, (item){wait->end, .wait = *wait}, wait->end);
}

void hl_perf_apply_call(hl_perf_replay *replay, hl_perf_thread *thread,
                        const hl_perf_record *record)
{
    static const hl_wait_note notes[HL_CALL_KINDS] = {
        [HL_CALL_FUTEX] = HL_NOTE_FUTEX, [HL_CALL_SLEEP] = HL_NOTE_SLEEP,
        [HL_CALL_IO] = HL_NOTE_IO,       [HL_CALL_EVENTS] = HL_NOTE_EVENTS,
        [HL_CALL_CHILD] = HL_NOTE_CHILD, [HL_CALL_FILE_LOCK] = HL_NOTE_FILE_LOCK,
        [HL_CALL_PIPE] = HL_NOTE_PIPE,
    };
    hl_agent_call given;
    if (record->sample.raw.len < sizeof given)
        return;
    memcpy(&given, record->sample.raw.ptr, sizeof given);
    if (given.kind >= HL_CALL_KINDS || given.began_ns > record->time)
        return;
    replay->samples++;
    bool wakes = given.kind == HL_CALL_WAKES;
    uint32_t stack = hl_perf_replay_stack(replay, thread->process, record);
    if (!wakes)
        stack = hl_perf_with_note(replay, stack, notes[given.kind]);
    hold(replay, (item){given.began_ns, thread, wakes, .call = {record->time, given.object, stack}},
         record->time);
}
