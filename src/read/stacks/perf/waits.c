#include "read/stacks/perf/waits.h"

#include "read/stacks/perf/blocked.h"
#include "read/stacks/perf/wait_calls.h"

enum {
    /* A thread can be woken while it is still on its way off the processor. */
    EARLY_WAKE_NS = 20 * 1000,
    /* A watcher that misses a longer wait was held up, so its other glimpses cannot stand in. */
    BRIEF_WAIT_NS = 5 * 1000 * 1000,
    MOST_EVENTS = 2 * 1000 * 1000,
};

void hl_perf_waits_free(hl_perf_waits *waits)
{
    hl_map_free(&waits->wake_stacks);
    hl_map_free(&waits->frame_sizes);
    hl_map_free(&waits->object_ids);
    free(waits->held.at);
    free(waits->wakes.at);
}

const char *hl_wait_note_name(hl_wait_note note)
{
    static const char *const names[] = {
        [HL_NOTE_EARLIER_WAIT] = HL_EARLIER_WAIT,    [HL_NOTE_WOKEN_BY] = HL_WOKEN_BY,
        [HL_NOTE_UNSEEN] = HL_UNSEEN_WAIT,           [HL_NOTE_FUTEX] = "[kernel: futex]",
        [HL_NOTE_SLEEP] = "[kernel: nanosleep]",     [HL_NOTE_IO] = "[kernel: I/O]",
        [HL_NOTE_EVENTS] = "[kernel: events]",       [HL_NOTE_CHILD] = "[kernel: child]",
        [HL_NOTE_FILE_LOCK] = "[kernel: file lock]", [HL_NOTE_OTHER_CALL] = "[kernel]",
        [HL_NOTE_PIPE] = "[kernel: pipe]",
    };
    return names[note];
}

uint32_t hl_perf_with_note(hl_perf_replay *replay, uint32_t stack, hl_wait_note note)
{
    uint32_t site = hl_perf_site_in(&replay->code, HL_MODULE_WAIT_NOTES, note, 0);
    return hl_tree_child(hl_perf_rows_settle(&replay->rows), stack, site);
}

void hl_perf_log_event(hl_perf_replay *replay, hl_thread_event event)
{
    hl_perf_waits *waits = &replay->waits;
    if (!waits->keeps_schedule || event.tid == HL_NONE)
        return;
    event.ns = HL_MAX(event.ns - replay->zero_ns, 0);
    waits->schedule_overflowed = replay->profile->schedule.len == MOST_EVENTS;
    if (!waits->schedule_overflowed)
        HL_PUSH(replay->profile->schedule, event);
}

void hl_perf_begin_earlier_wait(hl_perf_replay *replay, hl_perf_thread *thread, uint64_t now,
                                const hl_glimpse *glimpse)
{
    uint32_t stack = glimpse ? hl_perf_stack_of_blocked(replay, thread, glimpse, now) : HL_ROOT;
    thread->wait = (hl_perf_wait){
        now, hl_perf_with_note(replay, stack, glimpse ? glimpse->call : HL_NOTE_EARLIER_WAIT)};
}

void hl_perf_set_runnable(hl_perf_waits *waits, hl_perf_thread *thread, bool runnable, uint64_t now)
{
    if (thread->is_runnable == runnable || (runnable && thread->has_ended))
        return;
    thread->is_runnable = runnable;
    if (runnable)
        waits->runnable++;
    else if (--waits->runnable == 0)
        waits->stalled_since = now;
}

static uint32_t tid_at(hl_str raw, size_t offset)
{
    return hl_cursor_u32(&(hl_cursor){hl_str_from(raw, offset)});
}

/* The kernel reports a wake-up to the events of the waker, and may do so again to those of the
 * thread that it wakes, even if the waker is not recorded. In an interrupt, the thread that happens
 * to be running is no waker. */
void hl_perf_apply_wake(hl_perf_replay *replay, hl_perf_thread *waker, const hl_perf_record *record)
{
    /* Where every tracepoint has its flags, and those of an interrupt. */
    enum { FLAGS_AT = 2, IN_INTERRUPT = 0x08 | 0x10 | 0x40 };
    hl_str raw = record->sample.raw;
    size_t woken_at = record->event->woken_tid_at;
    if (raw.len < woken_at + sizeof(uint32_t) || (raw.ptr[FLAGS_AT] & IN_INTERRUPT) ||
        !waker->is_runnable)
        return;
    hl_perf_thread *woken = hl_perf_find_thread(&replay->processes, tid_at(raw, woken_at));
    if (!woken || woken == waker)
        return;
    hl_perf_wake *wake = &woken->wake;
    if (wake->tid == waker->tid && wake->time >= woken->wait.since &&
        record->time < wake->time + EARLY_WAKE_NS)
        return;
    replay->samples++;
    uint32_t stack = hl_perf_replay_stack(replay, waker->process, record);
    *wake = (hl_perf_wake){record->time, waker->tid, stack};
}

static uint32_t wake_stack(hl_perf_replay *replay, uint32_t waiter, uint32_t waker)
{
    hl_map *known = &replay->waits.wake_stacks;
    uint32_t stack = hl_map_get(known, waiter, waker);
    if (stack != HL_NONE)
        return stack;
    stack = hl_tree_graft(hl_perf_rows_settle(&replay->rows),
                          hl_perf_with_note(replay, waiter, HL_NOTE_WOKEN_BY), waker, HL_ROOT);
    return hl_map_intern(known, waiter, waker, stack);
}

static uint32_t wait_metric(hl_perf_replay *replay, hl_str name)
{
    return hl_profile_metric(replay->profile, name, HL_S("ns"), true);
}

static void add_wait(hl_perf_replay *replay, const hl_perf_ended_wait *ended, uint32_t metric,
                     hl_perf_wait wait)
{
    replay->profile->metrics.at[metric].is_wait = true;
    hl_perf_replay_add_row(replay,
                           (hl_row){ended->end - wait.since, 1, wait.stack, ended->labels, metric},
                           (int64_t)wait.since);
}

/* A watcher sees a brief wait with a probability that is proportional to its length. So the brief
 * waits that it missed go to the stack of the next one that it sees, as in any sampling profiler.
 * Returns false if that is left for later. */
static bool take_glimpse(hl_perf_replay *replay, const hl_perf_ended_wait *ended,
                         hl_perf_wait *wait)
{
    hl_perf_thread *thread = ended->thread;
    bool is_brief = ended->end - ended->began < BRIEF_WAIT_NS && !wait->is_preempted;
    bool was_seen = ended->glimpsed != HL_NONE;
    if (is_brief && !was_seen && !ended->ends_thread) {
        thread->unseen_ns += ended->end - wait->since;
        return false;
    }
    if ((is_brief && ended->was_seen_once) || ended->ends_thread) {
        wait->since -= thread->unseen_ns;
        thread->unseen_ns = 0;
    }
    if (wait->since == ended->end)
        return false;
    wait->stack = was_seen ? ended->glimpsed : hl_perf_with_note(replay, HL_ROOT, HL_NOTE_UNSEEN);
    return true;
}

/* A thread that was pushed aside is waiting for a processor, not for anything in its code. */
void hl_perf_add_ended_wait(hl_perf_replay *replay, const hl_perf_ended_wait *ended)
{
    hl_perf_wait wait = ended->wait;
    hl_perf_wake wake = ended->wake;
    uint64_t began = ended->began;
    if (wait.stack == HL_NONE && !take_glimpse(replay, ended, &wait))
        return;
    add_wait(replay, ended,
             wait.is_preempted ? wait_metric(replay, HL_S("preempted")) : replay->waits.metric,
             wait);
    hl_thread_event event = {(int64_t)began, (int64_t)(ended->end - began),
                             .tid = ended->thread->tid,
                             .kind = wait.is_preempted ? HL_THREAD_IS_PREEMPTED : HL_THREAD_WAITS};
    if (!wait.is_preempted && wake.tid && wake.tid != event.tid &&
        wake.time + EARLY_WAKE_NS >= began) {
        wait.stack = wake_stack(replay, wait.stack, wake.stack);
        add_wait(replay, ended, wait_metric(replay, HL_S(HL_WAKE_METRIC)), wait);
        event.waker = wake.tid;
        event.woken_ns = (int64_t)(HL_MIN(HL_MAX(wake.time, began), ended->end) - began);
    }
    event.stack = wait.stack;
    hl_perf_log_event(replay, event);
}

static void pass_on(hl_perf_replay *replay, hl_perf_ended_wait *ended)
{
    ended->labels = hl_perf_replay_labels(replay, ended->thread);
    if (replay->waits.has_calls && !ended->wait.is_preempted)
        hl_perf_hold_wait(replay, ended);
    else
        hl_perf_add_ended_wait(replay, ended);
}

static void end_wait(hl_perf_replay *replay, hl_perf_thread *thread, uint64_t now)
{
    hl_perf_waits *waits = &replay->waits;
    hl_perf_ended_wait ended = {thread, thread->wait, thread->wait.since,
                                now,    thread->wake, .glimpsed = HL_NONE};
    hl_perf_wait *wait = &ended.wait;
    thread->wait.since = 0;
    if (!wait->is_preempted)
        thread->wake = (hl_perf_wake){0};
    if (wait->since && waits->stalls_only && !wait->is_preempted)
        wait->since = waits->runnable ? 0 : HL_MAX(wait->since, waits->stalled_since);
    if (!wait->since || now <= wait->since)
        return;
    hl_glimpse glimpse;
    if (wait->stack == HL_NONE && !wait->is_preempted &&
        waits->watcher->find(waits->watcher, thread->tid, ended.began, now, &glimpse)) {
        ended.glimpsed = hl_perf_with_note(
            replay, hl_perf_stack_of_blocked(replay, thread, &glimpse, ended.began), glimpse.call);
        ended.was_seen_once = glimpse.times_seen == 1;
    }
    pass_on(replay, &ended);
}

void hl_perf_apply_switch(hl_perf_replay *replay, hl_perf_thread *thread,
                          const hl_perf_record *record)
{
    hl_wait_watcher *watcher = replay->waits.watcher;
    bool leaves = record->header.misc & HL_PERF_SWITCHES_OUT;
    bool is_preempted = record->header.misc & HL_PERF_WAS_PREEMPTED;
    if (leaves && watcher && !thread->has_ended) {
        watcher->watch(watcher, record->pid);
        thread->wait = (hl_perf_wait){record->time, HL_NONE};
    }
    if (leaves)
        thread->wait.is_preempted = is_preempted;
    else
        end_wait(replay, thread, record->time);
    hl_perf_set_runnable(&replay->waits, thread, !leaves || is_preempted, record->time);
}

void hl_perf_settle_waits(hl_perf_replay *replay, hl_perf_thread *thread, uint64_t now)
{
    end_wait(replay, thread, replay->waits.stalls_only ? 0 : now);
    hl_perf_set_runnable(&replay->waits, thread, false, now);
    if (replay->waits.watcher && !thread->has_ended)
        pass_on(replay,
                &(hl_perf_ended_wait){
                    thread, {now, HL_NONE}, now, now, .glimpsed = HL_NONE, .ends_thread = true});
}

static hl_str name_at(const hl_profile *profile, uint32_t stack)
{
    return hl_profile_text(profile, profile->frames.at[profile->tree.nodes.at[stack].frame].name);
}

/* Every wait ends in the scheduler, so its caller, such as pipe_read, is the telling leaf. In the
 * same way every wake-up ends in try_to_wake_up. */
static uint32_t without_scheduler(const hl_profile *profile, uint32_t stack)
{
    uint32_t kept = stack;
    for (; stack != HL_ROOT; stack = profile->tree.nodes.at[stack].parent) {
        if (!(profile->frames.at[profile->tree.nodes.at[stack].frame].flags & HL_FRAME_KERNEL))
            break;
        hl_str name = name_at(profile, stack);
        hl_str_take(&name, HL_S("__"));
        if (hl_str_starts(name, HL_S("schedule")) || hl_str_eq(name, HL_S("try_to_wake_up")))
            kept = profile->tree.nodes.at[stack].parent;
    }
    return kept;
}

static uint32_t tidy_wake_stack(hl_profile *profile, uint32_t stack)
{
    hl_tree *tree = &profile->tree;
    uint32_t waiter = stack;
    while (!hl_str_eq(name_at(profile, waiter), HL_S(HL_WOKEN_BY)))
        waiter = tree->nodes.at[waiter].parent;
    waiter = tree->nodes.at[waiter].parent;
    return hl_tree_graft(tree, without_scheduler(profile, waiter),
                         without_scheduler(profile, stack), waiter);
}

void hl_perf_name_rows_and_waits(hl_perf_replay *replay, const uint32_t *named)
{
    hl_profile *profile = replay->profile;
    hl_perf_waits *waits = &replay->waits;
    uint32_t wakes = waits->wake_stacks.len ? wait_metric(replay, HL_S(HL_WAKE_METRIC)) : HL_NONE;
    HL_AUTO(hl_map) tidied = {0}; /* By the stack of sites of a wait. */
    HL_EACH (hl_row, row, replay->rows.sums) {
        uint32_t stack = named[row->stack];
        if (row->metric == wakes || row->metric == waits->metric) {
            stack = row->metric == wakes ? tidy_wake_stack(profile, stack)
                                         : without_scheduler(profile, stack);
            hl_map_intern(&tidied, row->stack, 0, stack);
        }
        row->stack = stack;
    }
    if (waits->schedule_overflowed)
        profile->schedule.len = 0;
    HL_EACH (hl_thread_event, event, profile->schedule)
        event->stack = event->kind == HL_THREAD_WAITS ? hl_map_get(&tidied, event->stack, 0)
                                                      : named[event->stack];
}
