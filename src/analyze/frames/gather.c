/* Lists each frame's members, with their groups and self times. */
#include <math.h>

#include "analyze/frames/steps.h"

#define HL_SORT_NAME sort_members
#define HL_SORT_TYPE hl_frame_member
#define HL_SORT_BEFORE(a, b) ((a)->span->start < (b)->span->start)
#include "base/sort_template.h"

static void gather_busy_times(hl_frames *frames)
{
    static const struct {
        const char *key, *group;
    } parts[] = {{"cpu_busy_ms", "CPU busy"}, {"gpu_busy_ms", "GPU busy"}};
    uint32_t groups[HL_COUNT(parts)];
    for (size_t k = 0; k < HL_COUNT(parts); k++)
        groups[k] = hl_strings_intern(&frames->groups.names, hl_str_of(parts[k].group));
    hl_frame_member *next = frames->members =
        HL_NEW(hl_frame_member, frames->all.len * HL_COUNT(parts));
    for (size_t i = 0; i < frames->all.len; i++) {
        hl_trace_frame *frame = &frames->all.at[i];
        frame->members = next;
        for (size_t k = 0; k < HL_COUNT(parts); k++) {
            double ms = hl_frame_figure(frames, frame, hl_str_of(parts[k].key));
            if (ms >= 0 && ms < (double)HL_TIME_LIMIT / 1e6)
                *next++ = (hl_frame_member){frame->span, ms * 1000, frame->track, groups[k]};
        }
        frame->member_count = (size_t)(next - frame->members);
    }
}

static void make_room(hl_frames *frames, uint32_t *const *owners)
{
    size_t total = 0;
    for (size_t t = 0; t < frames->trace->tracks.len; t++)
        for (size_t i = 0; i < frames->trace->tracks.at[t].spans.len; i++)
            if (owners[t][i] != HL_NONE)
                frames->all.at[owners[t][i]].member_count++;
    for (size_t i = 0; i < frames->all.len; i++)
        total += frames->all.at[i].member_count;
    if (total >= HL_NONE)
        hl_mem_exhausted();
    hl_frame_member *next = frames->members = hl_realloc(NULL, total, sizeof *next);
    for (size_t i = 0; i < frames->all.len; i++) {
        frames->all.at[i].members = next;
        next += frames->all.at[i].member_count;
        frames->all.at[i].member_count = 0;
    }
}

/* Turns each of `owners` into the index of the member that the span's children take their time
 * from: its own, or for a hidden span its parent's. */
static void gather_track(hl_frames *frames, uint32_t index, uint32_t *owners,
                         hl_span_filter *filter)
{
    const hl_track *track = &frames->trace->tracks.at[index];
    bool wanted = hl_span_filter_track(filter, index);
    uint8_t *verdicts = hl_span_filter_judge(filter, index);
    uint32_t last_owner = HL_NONE;
    int64_t backlog_end = INT64_MIN;
    for (size_t i = 0; i < track->spans.len; i++) {
        const hl_span *span = &track->spans.at[i];
        if (owners[i] == HL_NONE) {
            if (span->flags & HL_SPAN_GPU_WORK)
                backlog_end = HL_MAX(backlog_end, hl_span_end(span));
            continue;
        }
        hl_trace_frame *frame = &frames->all.at[owners[i]];
        if (owners[i] != last_owner)
            frame->queued_until = HL_MAX(frame->queued_until, backlog_end);
        last_owner = owners[i];
        hl_frame_member *member = &frame->members[frame->member_count++];
        unsigned verdict = verdicts ? verdicts[i] : 0;
        *member = (hl_frame_member){span, (double)(hl_member_end(frame, span) - span->start) / 1000,
                                    index, HL_NONE};
        if (wanted && !verdict)
            member->group = hl_span_group(&frames->groups, index, span);
        uint32_t above = span->parent == HL_NONE ? HL_NONE : owners[span->parent];
        hl_frame_member *parent = above == HL_NONE ? NULL : &frames->members[above];
        bool is_nested = parent && parent >= frame->members && parent < member;
        owners[i] =
            is_nested && verdict == HL_SPAN_HIDDEN ? above : (uint32_t)(member - frames->members);
        if (is_nested && verdict != HL_SPAN_HIDDEN)
            parent->us = fmax(parent->us - member->us, 0);
    }
    free(verdicts);
}

bool hl_frames_gather(hl_frames *frames, const hl_span_scope *scope, const hl_observer *observer,
                      hl_error *err)
{
    if (frames->kind == HL_FRAMES_OF_PRESENTS) {
        gather_busy_times(frames);
        const hl_view_options *view = scope->view;
        return !(view->thread || view->focus || view->ignore || view->hide) ||
               hl_fail(err, HL_ERR_USAGE,
                       "a frame-time capture has no work to filter; --process and --swap-chain "
                       "choose its stream");
    }
    uint32_t **owners = hl_frames_owners(frames, observer);
    make_room(frames, owners);
    hl_span_filter filter;
    hl_span_filter_init(&filter, frames->trace, scope, observer);
    for (uint32_t t = 0; t < frames->trace->tracks.len; t++) {
        gather_track(frames, t, owners[t], &filter);
        free(owners[t]);
    }
    free((void *)owners);
    for (size_t i = 0; i < frames->all.len && frames->trace->tracks.len > 1; i++)
        sort_members(frames->all.at[i].members, frames->all.at[i].member_count);
    return hl_span_filter_end(&filter, err);
}
