#include "analyze/trace/gpu_activity.h"

#include <inttypes.h>

#include "base/sort.h"

/* A stretch of a device's work, or with the owner HL_NONE of a thread's waiting. */
typedef struct {
    uint32_t owner;
    int64_t start, end;
    hl_span_ref work;
} stretch;

HL_DEFINE_SORT(sort_stretches, stretch,
               a->owner != b->owner ? a->owner < b->owner : a->start < b->start)

typedef struct {
    uint32_t input;
    int64_t correlation, end;
} copy_end;

static inline bool is_before(const copy_end *a, const copy_end *b)
{
    if (a->input != b->input)
        return a->input < b->input;
    return a->correlation != b->correlation ? a->correlation < b->correlation : a->end < b->end;
}

HL_DEFINE_SORT(sort_copy_ends, copy_end, is_before(a, b))

HL_DEFINE_SORT(sort_longest_first, hl_gpu_sum,
               a->time != b->time ? a->time > b->time : hl_str_compare(a->name, b->name) < 0)

typedef struct {
    const hl_trace *trace;
    hl_span_filter filter;
    hl_gpu_activity result;
    hl_map rows; /* From a kind of span and a group of names to an index in `by_name`. */
    HL_VEC(stretch) stretches;
    HL_VEC(copy_end) copy_ends;
    hl_gpu_launches launches;
    hl_gpu_period *periods; /* For each input. */
} measurer;

static bool find_correlation(const hl_trace *trace, const hl_track *track, const hl_span *span,
                             copy_end *out)
{
    uint64_t correlation;
    if (!hl_span_correlation(trace, span, &correlation))
        return false;
    *out = (copy_end){trace->processes.at[track->process].input, (int64_t)correlation,
                      hl_span_end(span)};
    return true;
}

/* Of all copies, since a call waits whether or not the filters keep its copy. */
static void collect_copy_ends(measurer *work)
{
    const hl_trace *trace = work->trace;
    HL_EACH (const hl_track, track, trace->tracks) {
        for (size_t k = 0; track->kind == HL_TRACK_GPU && k < track->spans.len; k++) {
            const hl_span *span = &track->spans.at[k];
            copy_end copy;
            if ((span->flags & HL_SPAN_COPY) && !(span->flags & HL_SPAN_UNTIMED) &&
                !hl_str_contains(hl_span_name(trace, span), hl_str_of(trace->dialect->on_device)) &&
                find_correlation(trace, track, span, &copy))
                HL_PUSH(work->copy_ends, copy);
        }
    }
    sort_copy_ends(work->copy_ends.at, work->copy_ends.len);
}

/* Each process counts its own correlation ids, but the times tell those of several apart. */
static bool outlasts_its_copy(const measurer *work, const hl_track *track, const hl_span *call)
{
    copy_end latest;
    if (!find_correlation(work->trace, track, call, &latest))
        return false;
    copy_end earliest = {latest.input, latest.correlation, call->start};
    size_t low =
        HL_COUNT_LEADING(i, work->copy_ends.len, is_before(&work->copy_ends.at[i], &earliest));
    return low < work->copy_ends.len && !is_before(&latest, &work->copy_ends.at[low]);
}

static void add_to(hl_gpu_sum *sum, const hl_gpu_sum *more)
{
    sum->count += more->count;
    sum->time += more->time;
    sum->bytes += more->bytes;
    sum->sized += more->sized;
}

static void count(measurer *work, hl_gpu_sums *sums, size_t track, const hl_span *span,
                  int64_t time)
{
    hl_gpu_sum one = {.count = 1, .time = time};
    hl_arg bytes;
    if ((span->flags & HL_SPAN_COPY) &&
        hl_span_find_arg(work->trace, span, HL_S("bytes"), &bytes) && bytes.kind == HL_ARG_INT &&
        bytes.integer >= 0) {
        one.bytes = bytes.integer;
        one.sized = 1;
    }
    hl_span_groups *names = &work->filter.names;
    uint32_t group = hl_span_group(names, track, span);
    uint32_t row =
        HL_INTERN(&work->rows, (uintptr_t)sums, group, sums->by_name,
                  (hl_gpu_sum){hl_str_copy(&work->result.arena, hl_span_group_name(names, group))});
    add_to(&sums->by_name.at[row], &one);
    add_to(&sums->all, &one);
}

static hl_gpu_sums *sums_of_work(hl_gpu_activity *result, const hl_span *span)
{
    if (span->flags & HL_SPAN_KERNEL)
        return &result->kernels;
    return span->flags & HL_SPAN_COPY ? &result->copies : &result->passes;
}

static void measure_track(measurer *work, size_t index)
{
    const hl_track *track = &work->trace->tracks.at[index];
    const hl_window *window = &work->filter.scope.window;
    HL_AUTOFREE uint8_t *verdicts = hl_span_filter_judge(&work->filter, index);
    int64_t waited_to = INT64_MIN;
    for (size_t i = 0; i < track->spans.len; i++) {
        const hl_span *span = &track->spans.at[i];
        if (!(span->flags & (HL_SPAN_GPU_WORK | HL_SPAN_WAIT | HL_SPAN_COPY_CALL)) ||
            !hl_span_counts(span, window) || (verdicts && verdicts[i]))
            continue;
        int64_t end = hl_span_end(span);
        if (span->flags & HL_SPAN_GPU_WORK) {
            count(work, sums_of_work(&work->result, span), index, span,
                  hl_window_overlap(window, span->start, end));
            HL_PUSH(work->stretches,
                    (stretch){track->process, span->start, end, {(uint32_t)index, (uint32_t)i}});
        } else if (end > waited_to &&
                   ((span->flags & HL_SPAN_WAIT) || outlasts_its_copy(work, track, span))) {
            count(work, &work->result.waits, index, span,
                  hl_window_overlap(window, HL_MAX(span->start, waited_to), end));
            HL_PUSH(work->stretches, (stretch){HL_NONE, span->start, end});
            waited_to = end;
        }
    }
}

/* Where a profiler makes a device a process, its pid is the device's number, and its name is the
 * program's. */
void hl_device_label(const hl_trace *trace, const hl_process *process, bool has_passes, hl_buf *out)
{
    enum { MOST_DEVICES = 256 };
    if (!has_passes && (uint64_t)process->pid.number < MOST_DEVICES)
        hl_buf_printf(out, "GPU %" PRId64, process->pid.number);
    else
        hl_process_label(trace, process, out);
}

static hl_str name_device(measurer *work, uint32_t index)
{
    const hl_trace *trace = work->trace;
    const hl_process *process = &trace->processes.at[index];
    hl_buf name = {0};
    hl_device_label(trace, process, work->result.passes.all.count > 0, &name);
    hl_str file = hl_str_basename(hl_trace_text(trace, trace->inputs.at[process->input]));
    if (trace->inputs.len > 1)
        hl_buf_printf(&name, " in %.*s", HL_STR_ARG(file));
    return hl_str_from_buf(&work->result.arena, &name);
}

static void unite_stretches(measurer *work)
{
    sort_stretches(work->stretches.at, work->stretches.len);
    hl_idleness_context context = {&work->filter, &work->launches, &work->result.arena};
    HL_AUTOFREE hl_span_ref *spans = HL_NEW(hl_span_ref, work->stretches.len);
    for (size_t i = 0; i < work->stretches.len;) {
        uint32_t owner = work->stretches.at[i].owner;
        uint32_t input = owner == HL_NONE ? 0 : work->trace->processes.at[owner].input;
        hl_gpu_period period = work->periods[input];
        hl_window rest = owner == HL_NONE ? work->filter.scope.window : period.window;
        int64_t covered = 0;
        size_t count = 0;
        for (; i < work->stretches.len && work->stretches.at[i].owner == owner; i++) {
            covered +=
                hl_window_cover(&rest, work->stretches.at[i].start, work->stretches.at[i].end);
            spans[count++] = work->stretches.at[i].work;
        }
        if (owner == HL_NONE)
            work->result.any_waiting = covered;
        else
            HL_PUSH(work->result.devices,
                    (hl_gpu_device){name_device(work, owner), owner, period, covered,
                                    hl_explain_idleness(&context, spans, count, period.window)});
    }
}

static bool has_gpu_track(const hl_trace *trace)
{
    return HL_ANY(i, trace->tracks.len, trace->tracks.at[i].kind == HL_TRACK_GPU);
}

hl_gpu_activity hl_measure_gpu(const hl_trace *trace, const hl_span_scope *scope)
{
    measurer work = {trace};
    if (!has_gpu_track(trace))
        return work.result;
    work.filter = hl_span_filter_new(trace, scope, NULL);
    work.launches = hl_find_gpu_launches(trace);
    work.periods = hl_gpu_periods(trace, &work.launches, &scope->window);
    collect_copy_ends(&work);
    for (size_t i = 0; i < trace->tracks.len; i++)
        if (hl_span_filter_track(&work.filter, i))
            measure_track(&work, i);
    unite_stretches(&work);
    hl_gpu_sums *all[] = {&work.result.kernels, &work.result.passes, &work.result.copies,
                          &work.result.waits};
    for (size_t i = 0; i < HL_COUNT(all); i++)
        sort_longest_first(all[i]->by_name.at, all[i]->by_name.len);
    hl_error reported_elsewhere;
    hl_span_filter_end(&work.filter, &reported_elsewhere);
    hl_map_free(&work.rows);
    free(work.stretches.at);
    free(work.copy_ends.at);
    free(work.periods);
    hl_gpu_launches_free(&work.launches);
    return work.result;
}

void hl_gpu_activity_free(hl_gpu_activity *activity)
{
    for (size_t i = 0; i < activity->devices.len; i++)
        free(activity->devices.at[i].idleness.host_spans.at);
    free(activity->devices.at);
    free(activity->kernels.by_name.at);
    free(activity->passes.by_name.at);
    free(activity->copies.by_name.at);
    free(activity->waits.by_name.at);
    hl_arena_free(&activity->arena);
}
