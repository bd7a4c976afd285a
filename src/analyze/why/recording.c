/* Waits and wake-ups are exact, and cut a thread's time into stretches. What it ran in a stretch is
 * known only from samples: each moment gets the stack of the stretch's nearest sample. A stretch
 * that is too short to have one borrows from the latest stretch between the same two places. */
#include "analyze/why/recording.h"

#include "analyze/profile/wait_kinds.h"
#include "model/trace/build.h"

enum { LONGEST_EXIT_NS = 5 * 1000 * 1000 };

/* An event as one thread sees it. A wake-up is a moment of the waker too. */
typedef struct {
    int64_t ns;
    uint32_t tid, event;
    bool wakes;
} moment;

HL_DEFINE_SORT(sort_moments, moment, a->tid != b->tid ? a->tid < b->tid : a->ns < b->ns)

/* The stack that a waker's frames make is the part of `stack` above `base`. */
typedef struct {
    uint32_t stack, base;
} place;

typedef struct {
    const hl_profile *profile;
    hl_thread_event *events; /* The schedule, with the wakers that are inferred. */
    hl_wait_reader reader;
    hl_trace *trace;
    HL_VEC(moment) moments;
    hl_map labels_by_tid;
    hl_map exits;      /* By thread, the event of its end. */
    hl_map join_slots; /* By a thread and another that awaited its end. */
    hl_ids joins;      /* By slot, the first such wait. */
    hl_map roots;      /* By thread, the node in `calls` that all its calls lie in. */
    bool *is_span;     /* For each frame. */

    hl_tree calls;   /* Of span names. */
    hl_map call_ids; /* By a stack, and 0 or the kind of event whose span is added to it. */
    hl_map stretch_ids;
    hl_ids stretch_calls; /* For each kind of stretch, its latest sample's node in `calls`. */
    hl_ids path;

    /* Of the thread that is being laid out. */
    uint32_t track, root;
    int64_t now;
    hl_ids open_calls, open_spans;
} tracer;

static hl_str name_of(tracer *work, size_t frame)
{
    return hl_view_frames_name(&work->reader.frames, &work->profile->frames.at[frame]);
}

static void choose_spans(tracer *work, hl_what_if *changes, size_t count)
{
    size_t frames = work->profile->frames.len;
    work->is_span = HL_NEW(bool, frames);
    for (uint32_t i = 0; i < frames; i++)
        work->is_span[i] = hl_is_own_frame(&work->reader, i);
    for (hl_what_if *change = changes; change < changes + count; change++) {
        bool is_own = false;
        for (uint32_t i = 0; i < frames && !is_own; i++)
            is_own = hl_is_own_frame(&work->reader, i) &&
                     !hl_str_starts(name_of(work, i), HL_S("[")) &&
                     hl_regex_matches(change->pattern, name_of(work, i));
        change->matches_brackets |= !is_own;
        for (uint32_t i = 0; i < frames && !is_own; i++)
            work->is_span[i] |= hl_regex_matches(change->pattern, name_of(work, i));
    }
}

static uint32_t calls_at(tracer *work, place at)
{
    uint32_t calls = hl_map_get(&work->call_ids, at.stack, 0);
    if (calls != HL_NONE)
        return calls;
    const hl_node *nodes = work->profile->tree.nodes.at;
    work->path.len = 0;
    for (uint32_t node = at.stack; node != at.base; node = nodes[node].parent)
        if (work->is_span[nodes[node].frame])
            HL_PUSH(work->path, hl_trace_string(work->trace, name_of(work, nodes[node].frame)));
    for (calls = HL_ROOT; work->path.len;)
        calls = hl_tree_child(&work->calls, calls, work->path.at[--work->path.len]);
    return hl_map_intern(&work->call_ids, at.stack, 0, calls);
}

static place place_of(const tracer *work, const moment *at)
{
    const hl_thread_event *event = &work->events[at->event];
    uint32_t mark = event->waker ? hl_find_woken_by(work->profile, event->stack) : HL_ROOT;
    if (mark == HL_ROOT)
        return (place){at->wakes ? HL_ROOT : event->stack, HL_ROOT};
    if (at->wakes)
        return (place){event->stack, mark};
    return (place){work->profile->tree.nodes.at[mark].parent, HL_ROOT};
}

static place waiter_of(const tracer *work, uint32_t event)
{
    return place_of(work, &(moment){.event = event});
}

/* The calls, with a span such as "[lock in commit]" inside the last. Without any, that is named
 * after the thread. */
static uint32_t calls_off_cpu(tracer *work, const moment *at)
{
    hl_thread_event_kind kind = work->events[at->event].kind;
    place where = place_of(work, at);
    uint32_t thread = work->calls.nodes.at[work->root].frame;
    uint32_t known = hl_map_get(&work->call_ids, where.stack, hl_pair(thread, kind));
    if (known != HL_NONE)
        return known;
    uint32_t calls = calls_at(work, where);
    const char *what = kind == HL_THREAD_WAITS
                           ? hl_wait_kind_name(hl_kind_of_wait(&work->reader, where.stack))
                           : HL_PREEMPTED;
    hl_str function =
        hl_trace_text(work->trace, calls ? work->calls.nodes.at[calls].frame : thread);
    if (hl_str_ends(function, HL_S("]")) && hl_str_take(&function, HL_S("[")))
        function.len--;
    uint32_t name = hl_trace_printf(work->trace, "[%s in %.*s]", what, HL_STR_ARG(function));
    return hl_map_intern(&work->call_ids, where.stack, hl_pair(thread, kind),
                         hl_tree_child(&work->calls, calls, name));
}

static hl_meaning meaning_of(hl_str name)
{
    hl_str word = hl_str_before(name, HL_S(" in "));
    if (!hl_str_take(&word, HL_S("[")))
        return HL_MEANS_NOTHING;
    bool blocks = hl_str_eq(word, HL_S(HL_PREEMPTED));
    for (hl_wait_kind kind = 0; kind < HL_WAIT_KINDS; kind++)
        blocks |= hl_str_eq(word, hl_str_of(hl_wait_kind_name(kind)));
    return blocks ? HL_MEANS_BLOCKED : HL_MEANS_NOTHING;
}

static bool is_operator(hl_str category)
{
    (void)category;
    return false;
}

static const hl_dialect dialect = {.meaning_of = meaning_of, .is_operator = is_operator};

/* The thread is in these calls from now until `end`. */
static void stay_in(tracer *work, uint32_t calls, int64_t end)
{
    if (end <= work->now)
        return;
    work->path.len = 0;
    for (; calls != HL_ROOT; calls = work->calls.nodes.at[calls].parent)
        HL_PUSH(work->path, calls);
    for (calls = work->root; calls != HL_ROOT; calls = work->calls.nodes.at[calls].parent)
        HL_PUSH(work->path, calls);
    size_t depth = HL_COUNT_WHILE(i, HL_MIN(work->open_calls.len, work->path.len),
                                  work->open_calls.at[i] == work->path.at[work->path.len - 1 - i]);
    work->open_calls.len = work->open_spans.len = depth;
    hl_track *track = &work->trace->tracks.at[work->track];
    for (size_t i = work->path.len - depth; i-- > 0;) {
        hl_span span = {work->now, .name = work->calls.nodes.at[work->path.at[i]].frame};
        HL_PUSH(work->open_calls, work->path.at[i]);
        HL_PUSH(work->open_spans, (uint32_t)track->spans.len);
        hl_trace_add_span(work->trace, work->track, span);
    }
    for (size_t i = 0; i < work->open_spans.len; i++) {
        hl_span *span = &track->spans.at[work->open_spans.at[i]];
        span->duration = end - span->start;
    }
    work->now = end;
}

static bool is_sample(const tracer *work, const moment *at)
{
    hl_thread_event_kind kind = work->events[at->event].kind;
    return !at->wakes && (kind == HL_THREAD_RUNS || kind == HL_THREAD_IS_PREEMPTED);
}

static int64_t end_of(const tracer *work, const moment *at)
{
    return at->ns + (at->wakes ? 0 : work->events[at->event].duration_ns);
}

/* Where the latest sample is kept of the stretches that run from one such moment to the other. */
static uint32_t *sample_between(tracer *work, const moment *from, const moment *to)
{
    uint32_t id = hl_map_intern(&work->stretch_ids, place_of(work, from).stack,
                                place_of(work, to).stack, work->stretch_calls.len);
    return hl_id_at(&work->stretch_calls, id);
}

static uint32_t common_calls(const hl_tree *calls, uint32_t a, uint32_t b)
{
    while (a != b) { /* A parent comes before its children. */
        uint32_t *later = a > b ? &a : &b;
        *later = calls->nodes.at[*later].parent;
    }
    return a;
}

/* All the moments between the two are samples. The stack of a preemption counts for that alone,
 * since a thread is often preempted by the very thread that it wakes. */
static void lay_stretch(tracer *work, const moment *from, const moment *to)
{
    uint32_t *usual = sample_between(work, from, to);
    uint32_t calls = *usual;
    if (calls == HL_NONE)
        calls = common_calls(&work->calls, calls_at(work, place_of(work, from)),
                             calls_at(work, place_of(work, to)));
    const moment *last = NULL;
    for (const moment *at = from + 1; at < to; at++) {
        if (work->events[at->event].kind == HL_THREAD_IS_PREEMPTED) {
            stay_in(work, calls, at->ns);
            stay_in(work, calls_off_cpu(work, at), HL_MIN(end_of(work, at), to->ns));
            continue;
        }
        if (last)
            stay_in(work, calls, (HL_MAX(work->now, last->ns) + at->ns) / 2);
        calls = *usual = calls_at(work, place_of(work, at));
        last = at;
    }
    stay_in(work, calls, to->ns);
}

/* So that the first stretches of a kind can borrow from a later one. */
static void find_first_samples(tracer *work)
{
    const moment *from = NULL;
    const moment *sample = NULL;
    for (const moment *at = work->moments.at; at < work->moments.at + work->moments.len; at++) {
        if (is_sample(work, at)) {
            sample = work->events[at->event].kind == HL_THREAD_RUNS ? at : sample;
            continue;
        }
        if (from && from->tid == at->tid && sample && *sample_between(work, from, at) == HL_NONE)
            *sample_between(work, from, at) = calls_at(work, place_of(work, sample));
        from = at;
        sample = NULL;
    }
}

static uint32_t process_of(const tracer *work, uint32_t tid)
{
    uint32_t id = hl_map_get(&work->labels_by_tid, tid, 0);
    return id == HL_NONE ? tid : (uint32_t)work->profile->labels.at[id].pid;
}

static uint32_t track_of(tracer *work, uint32_t tid)
{
    uint32_t process = hl_trace_process(work->trace, hl_numbered(process_of(work, tid)));
    return hl_trace_thread(work->trace, process, hl_numbered(tid));
}

/* Adds to `outer` the span of a thread, as in "[xz]". */
static uint32_t add_root(tracer *work, uint32_t tid, uint32_t outer)
{
    uint32_t id = hl_map_get(&work->labels_by_tid, tid, 0);
    uint32_t text = id == HL_NONE ? 0 : work->profile->labels.at[id].thread;
    hl_str name = text ? hl_profile_text(work->profile, text) : HL_S("unnamed thread");
    uint32_t span = hl_trace_printf(work->trace, "[%.*s]", HL_STR_ARG(name));
    return hl_map_intern(&work->roots, tid, 0, hl_tree_child(&work->calls, outer, span));
}

static uint32_t root_of(tracer *work, uint32_t tid)
{
    uint32_t root = hl_map_get(&work->roots, tid, 0);
    return root == HL_NONE ? add_root(work, tid, HL_ROOT) : root;
}

/* A thread or process counts as called by the functions that both started it and waited for its
 * end. Any other thread lies in its process. A start has no stack, so its creator's next one with
 * any calls stands in. */
static void find_roots(tracer *work)
{
    HL_AUTOFREE uint32_t *starters =
        hl_alloc_ids(work->profile->schedule.len); /* Calls, by event. */
    uint32_t next = HL_ROOT;
    for (size_t i = work->moments.len; i-- > 0;) {
        const moment *at = &work->moments.at[i];
        uint32_t calls = calls_at(work, place_of(work, at));
        next = calls == HL_ROOT ? next : calls;
        if (at->wakes && work->events[at->event].kind == HL_THREAD_STARTS)
            starters[at->event] = next;
    }
    for (uint32_t i = 0; i < work->profile->schedule.len; i++) {
        const hl_thread_event *start = &work->events[i];
        if (start->kind != HL_THREAD_STARTS || !start->waker)
            continue;
        uint32_t process = process_of(work, start->tid);
        uint32_t outer = process == start->tid ? HL_ROOT : root_of(work, process);
        uint32_t slot = hl_map_get(&work->join_slots, start->tid, start->waker);
        if (slot != HL_NONE) {
            uint32_t joiner = calls_at(work, waiter_of(work, work->joins.at[slot]));
            uint32_t both = common_calls(&work->calls, starters[i], joiner);
            outer = hl_tree_graft(&work->calls, root_of(work, start->waker), both, HL_ROOT);
        }
        add_root(work, start->tid, outer);
    }
}

/* Each point lies a nanosecond inside the span that it means, or at the start of a thread. */
static void add_flow_point(tracer *work, const moment *at)
{
    const hl_thread_event *event = &work->events[at->event];
    hl_flow_point point = {at->ns - 1, (uint64_t)at->event + 1, work->track, .phase = 's'};
    if (!at->wakes) {
        point.phase = 'f';
        point.time = event->kind == HL_THREAD_STARTS ? at->ns : end_of(work, at) - 1;
    }
    hl_trace_add_flow_point(work->trace, point);
}

static bool ends_process(const tracer *work, const hl_thread_event *wait)
{
    const hl_profile *profile = work->profile;
    for (uint32_t at = wait->stack; at != HL_ROOT; at = profile->tree.nodes.at[at].parent) {
        const hl_frame *frame = &profile->frames.at[profile->tree.nodes.at[at].frame];
        if (!(frame->flags & HL_FRAME_KERNEL))
            break;
        if (hl_str_eq(hl_profile_text(profile, frame->name), HL_S("do_group_exit")))
            return true;
    }
    return false;
}

/* A thread that is not blocked when its process exits gets no wake-up. It ends after the process's
 * first thread, and has not run or blocked since. */
static bool is_cut_off(const tracer *work, const moment *first, const moment *last)
{
    uint32_t exit = hl_map_get(&work->exits, process_of(work, last->tid), 0);
    if (exit == HL_NONE || last->ns <= work->events[exit].ns)
        return false;
    for (const moment *at = last; at-- > first && at->ns > work->events[exit].ns;)
        if (work->events[at->event].kind == HL_THREAD_WAITS ||
            (work->events[at->event].kind == HL_THREAD_RUNS &&
             at->ns - work->events[exit].ns > LONGEST_EXIT_NS))
            return false;
    return true;
}

/* The first moment and the last only bound the thread, even if they are samples. */
static void lay_thread(tracer *work, const moment *first, const moment *last)
{
    work->track = track_of(work, first->tid);
    work->open_calls.len = work->open_spans.len = 0;
    work->root = root_of(work, first->tid);
    hl_span whole = {first->ns - 2, .name = work->calls.nodes.at[work->root].frame};
    whole.start = !first->wakes && work->events[first->event].waker ? first->ns : whole.start;
    hl_trace_add_span(work->trace, work->track, whole);
    work->now = first->ns + 1;
    bool is_killed = false;
    for (const moment *from = first, *at = first; at <= last; at++) {
        const hl_thread_event *event = &work->events[at->event];
        if (at < last && is_sample(work, at))
            continue;
        lay_stretch(work, from, at);
        if (!at->wakes && event->kind == HL_THREAD_WAITS) {
            stay_in(work, calls_off_cpu(work, at), end_of(work, at));
            is_killed = event->waker && ends_process(work, event);
        }
        if (event->waker)
            add_flow_point(work, at);
        from = at;
    }
    hl_track *track = &work->trace->tracks.at[work->track];
    track->spans.at[0].duration = work->now + 1 - whole.start;
    track->is_background = is_killed || is_cut_off(work, first, last);
    hl_trace_cover(work->trace, whole.start, work->now + 1);
}

static void note_join(tracer *work, uint32_t tid, const hl_thread_event *wait)
{
    uint32_t slot = hl_map_intern(&work->join_slots, tid, wait->tid, work->join_slots.len);
    uint32_t *first = hl_id_at(&work->joins, slot);
    *first = HL_MIN(*first, (uint32_t)(wait - work->events));
}

/* In Python and Java, a thread wakes its joiner itself, just before it exits. */
static void note_woken_joins(tracer *work)
{
    for (uint32_t i = 0; i < work->profile->schedule.len; i++) {
        const hl_thread_event *event = &work->events[i];
        if (event->kind == HL_THREAD_WAITS && event->waker &&
            hl_kind_of_wait(&work->reader, waiter_of(work, i).stack) == HL_WAIT_JOIN)
            note_join(work, event->waker, event);
    }
}

/* A thread's events are closed before its exit wakes anybody. So a join was ended by the last exit
 * during it. An exiting process also closes pipes and signals its parent, so it is taken to have
 * ended any other wait, but for a sleep, that ends just afterwards. */
static void infer_wakes_by_exits(tracer *work)
{
    hl_thread_event *events = work->events;
    const hl_thread_event *last_exit = NULL;
    for (hl_thread_event *at = events; at < events + work->profile->schedule.len; at++) {
        if (at->kind == HL_THREAD_ENDS) {
            last_exit = at;
            hl_map_intern(&work->exits, at->tid, 0, (size_t)(at - events));
        }
        if (at->kind != HL_THREAD_WAITS || at->waker || !last_exit || last_exit->tid == at->tid)
            continue;
        /* Seen from outside, a process is its first thread. */
        uint32_t process = process_of(work, last_exit->tid);
        bool is_outside = process != process_of(work, at->tid);
        uint32_t first = is_outside ? hl_map_get(&work->exits, process, 0) : HL_NONE;
        const hl_thread_event *exit = first == HL_NONE ? last_exit : &events[first];
        int64_t end = at->ns + at->duration_ns;
        if (exit->ns < at->ns || exit->ns > end)
            continue;
        hl_wait_kind kind = hl_kind_of_wait(&work->reader, at->stack);
        if (kind == HL_WAIT_JOIN ||
            (kind != HL_WAIT_SLEEP && first != HL_NONE && end - last_exit->ns < LONGEST_EXIT_NS)) {
            note_join(work, exit->tid, at);
            at->waker = exit->tid;
            at->woken_ns = exit->ns - at->ns;
        }
    }
}

static void link_exit(tracer *work, uint32_t exit, const hl_thread_event *join)
{
    const hl_thread_event *end = &work->events[exit];
    note_join(work, end->tid, join);
    uint64_t id = hl_pair(1, exit); /* Apart from those of wake-ups. */
    hl_trace_add_flow_point(
        work->trace, (hl_flow_point){end->ns - 1, id, track_of(work, end->tid), .phase = 's'});
    hl_trace_add_flow_point(work->trace, (hl_flow_point){join->ns + join->duration_ns - 1, id,
                                                         track_of(work, join->tid), .phase = 'f'});
}

/* The join of a thread that has ended already does not block, and so is not recorded. Threads are
 * mostly joined in a row by their creator, so each is taken to be needed by the first join that its
 * creator finishes after it has ended. */
static void infer_quiet_joins(tracer *work)
{
    const hl_thread_event *events = work->events;
    uint32_t count = (uint32_t)work->profile->schedule.len;
    HL_AUTO(hl_map) slots = {0};     /* By thread. */
    HL_AUTOFREE hl_ids starts = {0}; /* By slot: the event of its start. */
    HL_AUTOFREE hl_ids ended = {
        0}; /* By slot: the last exit of a thread that it made and has not joined. */
    HL_AUTOFREE uint32_t *earlier = hl_alloc_ids(count); /* For such an exit, the one before. */
    for (uint32_t i = 0; i < count; i++) {
        const hl_thread_event *at = &events[i];
        uint32_t slot = hl_map_intern(&slots, at->tid, 0, slots.len);
        uint32_t start = *hl_id_at(&starts, slot);
        if (at->kind == HL_THREAD_STARTS) {
            starts.at[slot] = i;
        } else if (at->kind == HL_THREAD_ENDS && start != HL_NONE) {
            uint32_t *last =
                hl_id_at(&ended, hl_map_intern(&slots, events[start].waker, 0, slots.len));
            earlier[i] = *last;
            *last = i;
        } else if (at->kind == HL_THREAD_WAITS && !at->waker &&
                   *hl_id_at(&ended, slot) != HL_NONE &&
                   hl_kind_of_wait(&work->reader, at->stack) == HL_WAIT_JOIN) {
            for (uint32_t exit = ended.at[slot]; exit != HL_NONE; exit = earlier[exit])
                link_exit(work, exit, at);
            ended.at[slot] = HL_NONE;
        }
    }
}

static void list_moments(tracer *work)
{
    const hl_profile *profile = work->profile;
    for (size_t i = profile->labels.len; i-- > 0;) /* A thread's last name is that after `exec`. */
        hl_map_intern(&work->labels_by_tid, (uint64_t)profile->labels.at[i].tid, 0, i);
    note_woken_joins(work);
    infer_quiet_joins(work);
    infer_wakes_by_exits(work);
    for (uint32_t i = 0; i < profile->schedule.len; i++) {
        const hl_thread_event *event = &work->events[i];
        HL_PUSH(work->moments, (moment){event->ns, event->tid, i});
        if (event->waker)
            HL_PUSH(work->moments, (moment){event->ns + event->woken_ns, event->waker, i, true});
    }
    sort_moments(work->moments.at, work->moments.len);
}

static void lay_threads(tracer *work)
{
    hl_trace_set_origin(work->trace, 0);
    list_moments(work);
    find_roots(work);
    find_first_samples(work);
    const moment *first = work->moments.at;
    for (const moment *at = first, *end = first + work->moments.len; at < end; at++) {
        if (at + 1 == end || at[1].tid != at->tid) {
            lay_thread(work, first, at);
            first = at + 1;
        }
    }
}

bool hl_trace_of_recording(const hl_profile *profile, const hl_view_options *options,
                           hl_what_if *changes, size_t change_count, hl_trace **out, hl_error *err)
{
    tracer work = {profile, HL_NEW(hl_thread_event, profile->schedule.len),
                   .trace = hl_trace_open_input(out, "")};
    memcpy(work.events, profile->schedule.at, profile->schedule.len * sizeof *work.events);
    work.trace->dialect = &dialect;
    work.trace->is_sampled = true;
    hl_tree_init(&work.calls);
    bool ok = hl_wait_reader_init(&work.reader, profile, options, err);
    if (ok) {
        choose_spans(&work, changes, change_count);
        lay_threads(&work);
    }
    hl_trace_close_input(work.trace, 1);
    hl_wait_reader_free(&work.reader);
    hl_tree_free(&work.calls);
    hl_map_free(&work.labels_by_tid);
    hl_map_free(&work.exits);
    hl_map_free(&work.join_slots);
    free(work.joins.at);
    hl_map_free(&work.roots);
    free(work.is_span);
    hl_map_free(&work.call_ids);
    hl_map_free(&work.stretch_ids);
    free(work.events);
    free(work.moments.at);
    free(work.stretch_calls.at);
    free(work.path.at);
    free(work.open_calls.at);
    free(work.open_spans.at);
    return ok;
}
