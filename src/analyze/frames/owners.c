/* Decides which iteration each span belongs to.
 *
 * A span belongs to the iteration that it starts in. If a process's iterations follow each other on
 * one track, they own the work of all its threads; otherwise each owns only its thread's. GPU work
 * belongs to the iteration that launched it, whenever it runs. A kind with a `link` says for itself
 * which spans are whose. */
#include "analyze/frames/steps.h"
#include "base/sort.h"
#include "model/trace/gpu_launches.h"

#define UNDECIDED (HL_NONE - 1)

/* Iterations that do not overlap, by start. */
typedef struct {
    hl_ids ids;
    size_t last_found;
} iteration_list;

typedef struct {
    const hl_iterations *iterations;
    const hl_trace *trace;
    iteration_list *of_track;
    iteration_list **of_process; /* Null unless its iterations own all its threads. */
    uint32_t **owners;
    size_t undecided, launched;
} ownership;

static uint32_t iteration_at(const ownership *work, iteration_list *list, int64_t time)
{
    const hl_iteration *all = work->iterations->all.at;
    const uint32_t *ids = list->ids.at;
    if (list->ids.len == 0 || time < all[ids[0]].start)
        return HL_NONE;
    /* Times mostly come in order, so the search starts around the last answer. */
    size_t low = all[ids[list->last_found]].start <= time ? list->last_found : 0;
    size_t high = low + 1;
    for (size_t step = 1; high < list->ids.len && all[ids[high]].start <= time; step *= 2) {
        low = high;
        high = HL_MIN(high + step, list->ids.len);
    }
    low += HL_COUNT_LEADING(i, high - low - 1, all[ids[low + 1 + i]].start <= time);
    list->last_found = low;
    return time < all[ids[low]].end ? ids[low] : HL_NONE;
}

static iteration_list *list_for(const ownership *work, uint32_t track)
{
    iteration_list *shared = work->of_process[work->trace->tracks.at[track].process];
    return shared ? shared : &work->of_track[track];
}

static bool has_overlaps(const hl_iterations *iterations, const hl_ids *ids)
{
    for (size_t i = 1; i < ids->len; i++)
        if (iterations->all.at[ids->at[i]].start < iterations->all.at[ids->at[i - 1]].end)
            return true;
    return false;
}

static void list_iterations(ownership *work)
{
    const hl_iterations *iterations = work->iterations;
    const hl_trace *trace = work->trace;
    for (uint32_t i = 0; i < iterations->all.len; i++)
        HL_PUSH(work->of_track[iterations->all.at[i].track].ids, i);
    HL_AUTOFREE size_t *tracks_with_iterations = HL_NEW(size_t, trace->processes.len);
    for (size_t t = 0; t < trace->tracks.len; t++) {
        const hl_track *track = &trace->tracks.at[t];
        iteration_list *list = &work->of_track[t];
        if (list->ids.len == 0)
            continue;
        bool alone = tracks_with_iterations[track->process]++ == 0;
        bool ambiguous = !iterations->kind->marked && has_overlaps(iterations, &list->ids);
        work->of_process[track->process] = alone && !ambiguous ? list : NULL;
    }
}

static void assign_by_time(ownership *work, uint32_t index)
{
    const hl_track *track = &work->trace->tracks.at[index];
    bool of_spans = !work->iterations->kind->marked;
    bool is_launched = of_spans && track->kind == HL_TRACK_GPU && !work->of_track[index].ids.len;
    iteration_list *list = list_for(work, index);
    uint32_t *owners = work->owners[index] = hl_alloc_ids(track->spans.len);
    for (size_t i = 0; i < track->spans.len && track->kind != HL_TRACK_ASYNC; i++) {
        const hl_span *span = &track->spans.at[i];
        if ((span->flags & (HL_SPAN_UNCOUNTED | HL_SPAN_TALLY)) ||
            (track->kind == HL_TRACK_GPU && !(span->flags & HL_SPAN_GPU_WORK)))
            continue;
        if (is_launched) {
            owners[i] = UNDECIDED;
            work->undecided++;
            continue;
        }
        uint32_t owner = iteration_at(work, list, span->start);
        const hl_iteration *iteration =
            of_spans && owner != HL_NONE ? &work->iterations->all.at[owner] : NULL;
        bool holds_iteration = iteration && iteration->track == index && span <= iteration->span;
        owners[i] = holds_iteration ? HL_NONE : owner;
    }
}

static void decide(ownership *work, uint32_t *owner, uint32_t iteration)
{
    *owner = iteration;
    work->undecided--;
    work->launched++;
}

/* A flow has its own time, which can lie anywhere in the span that it starts from. */
static void follow_flows(ownership *work)
{
    const hl_trace *trace = work->trace;
    for (size_t i = 0; i < trace->flows.len; i++) {
        const hl_flow_point *from = &trace->flow_points.at[trace->flows.at[i].from];
        const hl_flow_point *to = &trace->flow_points.at[trace->flows.at[i].to];
        uint32_t *owner = &work->owners[to->track][to->span];
        if (*owner == UNDECIDED && trace->tracks.at[from->track].kind != HL_TRACK_GPU)
            decide(work, owner, iteration_at(work, list_for(work, from->track), from->time));
    }
}

static void follow_correlations(ownership *work)
{
    const hl_trace *trace = work->trace;
    HL_AUTO(hl_gpu_launches) launches = hl_find_gpu_launches(trace);
    for (uint32_t t = 0; t < trace->tracks.len; t++) {
        for (uint32_t i = 0; i < trace->tracks.at[t].spans.len; i++) {
            if (work->owners[t][i] != UNDECIDED)
                continue;
            hl_span_ref call = hl_likely_gpu_launch_of(&launches, trace, (hl_span_ref){t, i});
            if (call.track != HL_NONE)
                decide(work, &work->owners[t][i], work->owners[call.track][call.span]);
        }
    }
}

/* In a trace that shows launches, work without one was launched before the recording. In one that
 * shows none, time is all there is to go by. */
static void settle_the_rest(ownership *work, const hl_observer *observer)
{
    const hl_trace *trace = work->trace;
    HL_AUTOFREE iteration_list **of_input = HL_NEW(iteration_list *, trace->inputs.len);
    for (size_t p = trace->processes.len; p-- && !work->launched;)
        if (work->of_process[p])
            of_input[trace->processes.at[p].input] = work->of_process[p];
    for (size_t t = 0; t < trace->tracks.len; t++) {
        const hl_track *track = &trace->tracks.at[t];
        iteration_list *list = of_input[trace->processes.at[track->process].input];
        if (list && work->of_process[track->process])
            list = work->of_process[track->process];
        for (size_t i = 0; i < track->spans.len; i++)
            if (work->owners[t][i] == UNDECIDED)
                work->owners[t][i] =
                    list ? iteration_at(work, list, track->spans.at[i].start) : HL_NONE;
    }
    hl_notify(observer, HL_NOTICE_CHOICE, "GPU spans whose launch is not in the trace, %s: %zu",
              work->launched ? "which are in no frame" : "which go by when they start",
              work->undecided);
}

static bool find_link(const hl_iterations *iterations, const hl_span *span, uint64_t *out)
{
    hl_arg arg;
    if (!span->args ||
        !hl_span_find_arg(iterations->trace, span, hl_str_of(iterations->kind->link), &arg))
        return false;
    *out = hl_arg_to_count(&arg);
    return true;
}

/* An app may be recorded without the spans that link its frames. Its main thread's work then goes
 * by time, to the frame that began last. */
static bool goes_by_time(const hl_iterations *iterations, const hl_track *track)
{
    uint64_t link;
    if (track->tid.number != iterations->trace->processes.at[track->process].pid.number)
        return false;
    return !HL_ANY(i, track->spans.len, find_link(iterations, &track->spans.at[i], &link));
}

/* Work that starts after its iteration has ended is in none. */
static uint32_t *assign_by_link(const ownership *work, const hl_map *links, const hl_track *track,
                                iteration_list *unlinked)
{
    const hl_iterations *iterations = work->iterations;
    bool by_time = goes_by_time(iterations, track);
    uint32_t *owners = hl_alloc_ids(track->spans.len);
    for (size_t i = 0; i < track->spans.len && track->kind != HL_TRACK_ASYNC; i++) {
        const hl_span *span = &track->spans.at[i];
        uint64_t link;
        uint32_t owner = span->parent == HL_NONE ? HL_NONE : owners[span->parent];
        if (find_link(iterations, span, &link))
            owner = hl_map_get(links, link, track->process);
        else if (by_time && owner == HL_NONE)
            owner = iteration_at(work, unlinked, span->start);
        if (owner != HL_NONE && !(span->flags & (HL_SPAN_UNCOUNTED | HL_SPAN_ITERATION)) &&
            span->start < iterations->all.at[owner].end)
            owners[i] = owner;
    }
    return owners;
}

static uint32_t **linked_owners(const hl_iterations *iterations)
{
    const hl_trace *trace = iterations->trace;
    const ownership work = {iterations, trace};
    HL_AUTOFREE iteration_list *by_process = HL_NEW(iteration_list, trace->processes.len);
    HL_AUTO(hl_map) links = {0};
    for (uint32_t i = 0; i < iterations->all.len; i++) {
        uint32_t process = trace->tracks.at[iterations->all.at[i].track].process;
        uint64_t link;
        HL_PUSH(by_process[process].ids, i);
        if (find_link(iterations, iterations->all.at[i].span, &link))
            hl_map_intern(&links, link, process, i);
    }
    uint32_t **owners = HL_NEW(uint32_t *, trace->tracks.len);
    for (size_t t = 0; t < trace->tracks.len; t++) {
        const hl_track *track = &trace->tracks.at[t];
        owners[t] = assign_by_link(&work, &links, track, &by_process[track->process]);
    }
    for (size_t p = 0; p < trace->processes.len; p++)
        free(by_process[p].ids.at);
    return owners;
}

uint32_t **hl_iterations_owners(const hl_iterations *iterations, const hl_observer *observer)
{
    if (iterations->kind->link)
        return linked_owners(iterations);
    const hl_trace *trace = iterations->trace;
    ownership work = {iterations, trace, HL_NEW(iteration_list, trace->tracks.len),
                      HL_NEW(iteration_list *, trace->processes.len),
                      HL_NEW(uint32_t *, trace->tracks.len)};
    list_iterations(&work);
    for (uint32_t t = 0; t < trace->tracks.len; t++)
        assign_by_time(&work, t);
    if (work.undecided)
        follow_flows(&work);
    if (work.undecided)
        follow_correlations(&work);
    if (work.undecided)
        settle_the_rest(&work, observer);
    for (size_t t = 0; t < trace->tracks.len; t++)
        free(work.of_track[t].ids.at);
    free(work.of_track);
    free((void *)work.of_process);
    return work.owners;
}
