/* Lists each iteration's members, with their groups and self times. */
#include <math.h>

#include "analyze/frames/steps.h"
#include "base/sort.h"
#include "model/trace/segments.h"

HL_DEFINE_SORT(sort_members, hl_iteration_member, a->span->start < b->span->start)

static void gather_stated_parts(hl_iterations *iterations)
{
    const hl_stated_part *parts = iterations->kind->parts;
    HL_AUTOFREE hl_ids groups = {0};
    for (const hl_stated_part *part = parts; part->key; part++)
        HL_PUSH(groups, hl_strings_intern(&iterations->groups.names, hl_str_of(part->name)));
    hl_iteration_member *next = iterations->members =
        HL_NEW(hl_iteration_member, iterations->all.len * groups.len);
    HL_EACH (hl_iteration, iteration, iterations->all) {
        iteration->members = next;
        for (size_t k = 0; k < groups.len; k++) {
            double ms = hl_iteration_figure(iterations, iteration, hl_str_of(parts[k].key));
            if (ms >= 0 && ms < (double)HL_TIME_LIMIT / 1e6)
                *next++ = (hl_iteration_member){iteration->span, ms * 1000, iteration->track,
                                                groups.at[k]};
        }
        iteration->member_count = (size_t)(next - iteration->members);
    }
}

static void make_room(hl_iterations *iterations, uint32_t *const *owners)
{
    size_t total = 0;
    for (size_t t = 0; t < iterations->trace->tracks.len; t++)
        for (size_t i = 0; i < iterations->trace->tracks.at[t].spans.len; i++)
            if (owners[t][i] != HL_NONE)
                iterations->all.at[owners[t][i]].member_count++;
    for (size_t i = 0; i < iterations->all.len; i++)
        total += iterations->all.at[i].member_count;
    if (total >= HL_NONE)
        hl_mem_exhausted();
    hl_iteration_member *next = iterations->members = hl_realloc(NULL, total, sizeof *next);
    for (size_t i = 0; i < iterations->all.len; i++) {
        iterations->all.at[i].members = next;
        next += iterations->all.at[i].member_count;
        iterations->all.at[i].member_count = 0;
    }
}

/* Takes each member's time out of the member that holds it, passing over hidden ones. `members` has
 * the index of each span's member. */
static void leave_self_times(hl_iterations *iterations, const hl_track *track,
                             const uint32_t *owners, const uint32_t *members,
                             const uint8_t *verdicts)
{
    HL_AUTO(hl_segments) segments = hl_segments_of(track);
    /* For each segment, the span that the segments inside it take their time from. */
    HL_AUTOFREE uint32_t *holders = hl_alloc_ids(segments.track.spans.len);
    for (uint32_t i = 0; i < segments.track.spans.len; i++) {
        const hl_span *segment = &segments.track.spans.at[i];
        uint32_t span = hl_segment_span(&segments, i);
        if (owners[span] == HL_NONE)
            continue;
        uint32_t above = segment->parent == HL_NONE ? HL_NONE : holders[segment->parent];
        bool is_nested = above != HL_NONE && owners[above] == owners[span];
        bool is_hidden = verdicts && verdicts[span] == HL_SPAN_HIDDEN;
        holders[i] = is_nested && is_hidden ? above : span;
        int64_t ns = hl_member_end(&iterations->all.at[owners[span]], segment) - segment->start;
        if (is_nested && !is_hidden && ns > 0) {
            hl_iteration_member *parent = &iterations->members[members[above]];
            parent->us = fmax(parent->us - (double)ns / 1000, 0);
        }
    }
}

static void gather_track(hl_iterations *iterations, uint32_t index, const uint32_t *owners,
                         hl_span_filter *filter)
{
    const hl_track *track = &iterations->trace->tracks.at[index];
    bool wanted = hl_span_filter_track(filter, index);
    HL_AUTOFREE uint8_t *verdicts = hl_span_filter_judge(filter, index);
    HL_AUTOFREE uint32_t *members = hl_alloc_ids(track->spans.len);
    uint32_t last_owner = HL_NONE;
    int64_t backlog_end = INT64_MIN;
    for (size_t i = 0; i < track->spans.len; i++) {
        const hl_span *span = &track->spans.at[i];
        if (owners[i] == HL_NONE) {
            if (span->flags & HL_SPAN_GPU_WORK)
                backlog_end = HL_MAX(backlog_end, hl_span_end(span));
            continue;
        }
        hl_iteration *iteration = &iterations->all.at[owners[i]];
        if (owners[i] != last_owner)
            iteration->queued_until = HL_MAX(iteration->queued_until, backlog_end);
        last_owner = owners[i];
        hl_iteration_member *member = &iteration->members[iteration->member_count++];
        members[i] = (uint32_t)(member - iterations->members);
        *member = (hl_iteration_member){
            span, (double)(hl_member_end(iteration, span) - span->start) / 1000, index, HL_NONE};
        if (wanted && !(verdicts && verdicts[i]))
            member->group = hl_span_group(&iterations->groups, index, span);
    }
    leave_self_times(iterations, track, owners, members, verdicts);
}

bool hl_iterations_gather(hl_iterations *iterations, const hl_span_scope *scope,
                          const hl_observer *observer, hl_error *err)
{
    if (iterations->kind->parts) {
        gather_stated_parts(iterations);
        const hl_view_options *view = scope->view;
        return !(view->thread || view->focus || view->ignore || view->hide) ||
               hl_fail(err, HL_ERR_USAGE,
                       "a frame-time capture has no work to filter; --process and --swap-chain "
                       "choose its stream");
    }
    HL_AUTOFREE uint32_t **owners = hl_iterations_owners(iterations, observer);
    make_room(iterations, owners);
    hl_span_filter filter = hl_span_filter_new(iterations->trace, scope, observer);
    for (uint32_t t = 0; t < iterations->trace->tracks.len; t++) {
        gather_track(iterations, t, owners[t], &filter);
        free(owners[t]);
    }
    for (size_t i = 0; i < iterations->all.len && iterations->trace->tracks.len > 1; i++)
        sort_members(iterations->all.at[i].members, iterations->all.at[i].member_count);
    return hl_span_filter_end(&filter, err);
}
