#include "model/trace/stacks.h"

#include "model/trace/gpu_launches.h"
#include "model/trace/segments.h"

typedef struct {
    hl_fixed weight;
    uint64_t spans;
    bool is_touched;
} stack_sum;

typedef struct {
    const hl_trace *trace;
    const hl_window *window;
    hl_profile *profile;
    const hl_gpu_launches *launches; /* May be null. */
    uint32_t **stacks;               /* By track and span, of the tracks so far. */
    uint32_t metric;
    uint32_t *frames;       /* By hl_span_name_slot. */
    HL_VEC(stack_sum) sums; /* For each stack, on the current track. */
    hl_ids touched;
    hl_buf name;
} converter;

uint32_t hl_span_as_frame(const hl_trace *trace, const hl_span *span, hl_buf *name)
{
    hl_buf_add(name, hl_span_name(trace, span));
    if (span->flags & HL_SPAN_MIRROR)
        hl_buf_add(name, HL_MIRROR_SUFFIX);
    return (span->flags & HL_SPAN_KERNEL ? HL_FRAME_SYMBOL : 0U) |
           (span->flags & HL_SPAN_GPU_WORK ? HL_FRAME_GPU : 0U) |
           (span->flags & HL_SPAN_NUMBERED ? HL_FRAME_NUMBERED : 0U);
}

static uint32_t frame_of(converter *convert, const hl_span *span)
{
    uint32_t *frame = &convert->frames[hl_span_name_slot(span)];
    if (*frame == HL_NONE) {
        convert->name.len = 0;
        hl_frame named = {.flags = hl_span_as_frame(convert->trace, span, &convert->name)};
        named.name = hl_profile_string(convert->profile, hl_buf_str(&convert->name));
        *frame = hl_profile_frame(convert->profile, named);
    }
    return *frame;
}

static uint32_t labels_of(converter *convert, const hl_track *track)
{
    const hl_trace *trace = convert->trace;
    const hl_process *process = &trace->processes.at[track->process];
    hl_buf name = {0};
    hl_track_label(trace, track, &name);
    hl_labels labels = {process->pid.number, track->tid.number};
    labels.thread = hl_profile_string(convert->profile, hl_buf_str(&name));
    labels.input =
        hl_profile_string(convert->profile, hl_trace_text(trace, trace->inputs.at[process->input]));
    hl_buf_free(&name);
    return hl_profile_labels(convert->profile, labels);
}

/* The stack of the call that launched the span, or else `otherwise`. */
static uint32_t launcher_of(const converter *convert, size_t track, size_t span, uint32_t otherwise)
{
    hl_span_ref launch = convert->launches ? hl_gpu_launch_of(convert->launches, track, span)
                                           : (hl_span_ref){HL_NONE};
    return launch.track == HL_NONE ? otherwise : convert->stacks[launch.track][launch.span];
}

static void add_to_stack(converter *convert, uint32_t stack, int64_t self, bool is_call)
{
    while (convert->sums.len <= stack)
        HL_PUSH(convert->sums, (stack_sum){0});
    stack_sum *sum = &convert->sums.at[stack];
    if (!sum->is_touched)
        HL_PUSH(convert->touched, stack);
    *sum = (stack_sum){sum->weight + self * (HL_FIXED_ONE / 1000), sum->spans + is_call, true};
}

static void add_track(converter *convert, size_t index)
{
    const hl_track *track = &convert->trace->tracks.at[index];
    hl_segments segments = hl_segments_of(track);
    size_t count = segments.track.spans.len;
    int64_t *self = HL_NEW(int64_t, count);
    uint32_t *stacks = convert->stacks[index] = HL_NEW(uint32_t, count);
    hl_track_self_times(&segments.track, convert->window, self);
    for (uint32_t i = 0; i < count; i++) {
        const hl_span *segment = &segments.track.spans.at[i];
        uint32_t span = hl_segment_span(&segments, i);
        uint32_t caller = launcher_of(
            convert, index, span, segment->parent == HL_NONE ? HL_ROOT : stacks[segment->parent]);
        stacks[i] = hl_tree_child(&convert->profile->tree, caller, frame_of(convert, segment));
        bool is_call = hl_main_segment(&segments, span) == i &&
                       hl_span_counts(&track->spans.at[span], convert->window);
        if (is_call || self[i])
            add_to_stack(convert, stacks[i], self[i], is_call);
    }
    /* From here on they go by span. A segment's index is never below its span's. */
    for (size_t i = 0; i < segments.longest.len; i++)
        stacks[i] = stacks[segments.longest.at[i]];
    hl_segments_free(&segments);
    uint32_t labels = labels_of(convert, track);
    for (size_t i = 0; i < convert->touched.len; i++) {
        stack_sum *sum = &convert->sums.at[convert->touched.at[i]];
        hl_error cannot_overflow; /* 2^32 spans of 2^61 ns each would still fit. */
        hl_profile_add(
            convert->profile,
            (hl_row){sum->weight, sum->spans, convert->touched.at[i], labels, convert->metric},
            &cannot_overflow);
        *sum = (stack_sum){0};
    }
    convert->touched.len = 0;
    free(self);
}

static hl_profile *convert_trace(const hl_trace *trace, const hl_window *window, bool with_async,
                                 const hl_gpu_launches *launches)
{
    converter convert = {trace, window, hl_profile_new(), launches,
                         HL_NEW(uint32_t *, trace->tracks.len)};
    convert.profile->counts_spans = true;
    convert.metric = hl_profile_metric(convert.profile, HL_S("time"), HL_S("us"), true);
    convert.frames = hl_alloc_ids(HL_NAME_USES * hl_strings_count(&trace->strings));
    /* Launched work waits for a second pass, when all the calls have their stacks. */
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < trace->tracks.len; i++) {
            const hl_track *track = &trace->tracks.at[i];
            if (track->spans.len && (with_async || track->kind != HL_TRACK_ASYNC) &&
                pass == (launches && track->kind == HL_TRACK_GPU))
                add_track(&convert, i);
        }
    }
    for (size_t i = 0; i < trace->tracks.len; i++)
        free(convert.stacks[i]);
    free((void *)convert.stacks);
    hl_buf_free(&convert.name);
    free(convert.frames);
    free(convert.sums.at);
    free(convert.touched.at);
    return convert.profile;
}

hl_profile *hl_trace_to_profile(const hl_trace *trace, const hl_window *window, bool with_async)
{
    return convert_trace(trace, window, with_async, NULL);
}

hl_profile *hl_trace_to_launch_profile(const hl_trace *trace, const hl_window *window,
                                       bool with_async)
{
    hl_gpu_launches launches = hl_find_gpu_launches(trace);
    hl_profile *profile = convert_trace(trace, window, with_async, &launches);
    hl_gpu_launches_free(&launches);
    return profile;
}
