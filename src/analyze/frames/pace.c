/* Decides which stretch of time each iteration of spans is charged with.
 *
 * An iteration is finished when its span and the GPU work that it launched have ended. Where the
 * CPU runs ahead of the GPU, an iteration starts before the one before it has finished, and the
 * time from its start to its finish measures the length of the queue. What the user pays for one
 * more step is the interval between two finishes, so such an iteration is timed from the finish of
 * the one before. */
#include "analyze/frames/steps.h"

/* The finishes of the next two iterations on a track that have GPU work. */
typedef struct {
    int64_t next, after_next;
    int known;
} outlook;

/* Work on a stream that outlasts two more iterations, such as the copying of a checkpoint, holds
 * none of them up. `passed_over` has, for each track, the last iteration in which it was such a
 * stream. */
static void find_finish(hl_iteration *iteration, outlook *ahead, const hl_iteration **passed_over)
{
    int64_t limit = ahead->known < 2 ? INT64_MAX : HL_MAX(ahead->next, ahead->after_next);
    const hl_iteration_member *members = iteration->members;
    for (size_t i = 0; i < iteration->member_count; i++)
        if (hl_member_end(iteration, members[i].span) > limit)
            passed_over[members[i].track] = iteration;
    bool has_gpu_work = false;
    iteration->finish = iteration->end;
    for (size_t i = 0; i < iteration->member_count; i++) {
        if (!(members[i].span->flags & HL_SPAN_GPU_WORK) ||
            passed_over[members[i].track] == iteration)
            continue;
        has_gpu_work = true;
        iteration->finish = HL_MAX(iteration->finish, hl_span_end(members[i].span));
    }
    if (has_gpu_work)
        *ahead = (outlook){iteration->finish, ahead->next, HL_MIN(ahead->known + 1, 2)};
}

/* Spans that overlap each other are concurrent, as requests are, unless they are a loop's steps. */
static bool follows(const hl_iteration *iteration, const hl_iteration *before)
{
    return iteration->start >= before->end || (iteration->span->flags & HL_SPAN_STEP);
}

void hl_iterations_pace(hl_iterations *iterations)
{
    size_t tracks = iterations->trace->tracks.len;
    outlook *ahead = HL_NEW(outlook, tracks);
    const hl_iteration **passed_over = HL_NEW(const hl_iteration *, tracks);
    for (size_t i = iterations->all.len; i-- > 0;)
        find_finish(&iterations->all.at[i], &ahead[iterations->all.at[i].track], passed_over);
    free(ahead);
    free((void *)passed_over);

    HL_AUTOFREE const hl_iteration **latest = HL_NEW(const hl_iteration *, tracks);
    HL_EACH (hl_iteration, iteration, iterations->all) {
        const hl_iteration *before = latest[iteration->track];
        iteration->timed_from = iteration->start;
        if (before && !iterations->kind->link && follows(iteration, before))
            iteration->timed_from =
                HL_MAX(iteration->start, HL_MAX(before->finish, before->timed_from));
        else if (!before && iteration->finish > iteration->end &&
                 iteration->queued_until < iteration->finish)
            iteration->timed_from = HL_MAX(iteration->start, iteration->queued_until);
        latest[iteration->track] = iteration;
    }
}
