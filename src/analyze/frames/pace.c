/* Decides which stretch of time each frame of spans is charged with.
 *
 * A frame is finished when its span and the GPU work that it launched have ended. Where the CPU
 * runs ahead of the GPU, a frame starts before the one before it has finished, and the time from
 * its start to its finish measures the length of the queue. What the user pays for one more step is
 * the interval between two finishes, so such a frame is timed from the finish of the one before. */
#include "analyze/frames/steps.h"

/* The finishes of the next two frames on a track that have GPU work. */
typedef struct {
    int64_t next, after_next;
    int known;
} outlook;

/* Work on a stream that outlasts two more frames, such as the copying of a checkpoint, holds none
 * of them up. `passed_over` has, for each track, the last frame in which it was such a stream. */
static void find_finish(hl_trace_frame *frame, outlook *ahead, const hl_trace_frame **passed_over)
{
    int64_t limit = ahead->known < 2 ? INT64_MAX : HL_MAX(ahead->next, ahead->after_next);
    const hl_frame_member *members = frame->members;
    for (size_t i = 0; i < frame->member_count; i++)
        if (hl_member_end(frame, members[i].span) > limit)
            passed_over[members[i].track] = frame;
    bool has_gpu_work = false;
    frame->finish = frame->end;
    for (size_t i = 0; i < frame->member_count; i++) {
        if (!(members[i].span->flags & HL_SPAN_GPU_WORK) || passed_over[members[i].track] == frame)
            continue;
        has_gpu_work = true;
        frame->finish = HL_MAX(frame->finish, hl_span_end(members[i].span));
    }
    if (has_gpu_work)
        *ahead = (outlook){frame->finish, ahead->next, HL_MIN(ahead->known + 1, 2)};
}

/* Spans that overlap each other are concurrent, as requests are, unless they are a loop's steps. */
static bool follows(const hl_trace_frame *frame, const hl_trace_frame *before)
{
    return frame->start >= before->end || (frame->span->flags & HL_SPAN_STEP);
}

void hl_frames_pace(hl_frames *frames)
{
    size_t tracks = frames->trace->tracks.len;
    outlook *ahead = HL_NEW(outlook, tracks);
    const hl_trace_frame **passed_over = HL_NEW(const hl_trace_frame *, tracks);
    for (size_t i = frames->all.len; i-- > 0;)
        find_finish(&frames->all.at[i], &ahead[frames->all.at[i].track], passed_over);
    free(ahead);
    free((void *)passed_over);

    const hl_trace_frame **latest = HL_NEW(const hl_trace_frame *, tracks);
    for (size_t i = 0; i < frames->all.len; i++) {
        hl_trace_frame *frame = &frames->all.at[i];
        const hl_trace_frame *before = latest[frame->track];
        frame->timed_from = frame->start;
        if (before && follows(frame, before))
            frame->timed_from = HL_MAX(frame->start, HL_MAX(before->finish, before->timed_from));
        else if (!before && frame->finish > frame->end && frame->queued_until < frame->finish)
            frame->timed_from = HL_MAX(frame->start, frame->queued_until);
        latest[frame->track] = frame;
    }
    free((void *)latest);
}
