#include "analyze/frames/timeline.h"

#include "analyze/frames/marked_work.h"

static void list_marked(const hl_iterations *iterations, const hl_iteration *iteration,
                        hl_timeline *out)
{
    HL_AUTO(hl_work_list) items = {0};
    hl_list_marked_work(iterations, iteration, &items);
    double end = items.len ? items.at[0].start_us : 0;
    HL_EACH (const hl_work_item, item, items) {
        const hl_iteration_member *member = &iteration->members[item->member];
        if (member->group != HL_NONE)
            HL_PUSH(*out, (hl_timeline_entry){member, item->start_us, item->us,
                                              HL_MAX(item->start_us, end) - end});
        end = HL_MAX(item->start_us + item->us, end);
    }
}

typedef struct {
    HL_VEC(int64_t) open; /* The ends of the spans that hold the next. */
    int64_t end;
    bool started;
} track_state;

static void list_spans(const hl_iterations *iterations, const hl_iteration *iteration,
                       hl_timeline *out)
{
    HL_AUTOFREE track_state *tracks = HL_NEW(track_state, iterations->trace->tracks.len);
    HL_EACH_OF (const hl_iteration_member, member, iteration->members, iteration->member_count) {
        const hl_span *span = member->span;
        track_state *track = &tracks[member->track];
        if (!track->started)
            *track = (track_state){.end = span->start, .started = true};
        while (track->open.len && HL_LAST(track->open) <= span->start)
            track->open.len--;
        hl_timeline_entry entry = {
            member, (double)(span->start - iteration->start) / 1000, (double)span->duration / 1000,
            (double)HL_MAX(span->start - track->end, 0) / 1000, track->open.len};
        track->end = HL_MAX(track->end, hl_span_end(span));
        if (member->group == HL_NONE)
            continue;
        HL_PUSH(*out, entry);
        if (!(span->flags & (HL_SPAN_GPU_WORK | HL_SPAN_OVERLAPPING)))
            HL_PUSH(track->open, hl_span_end(span));
    }
    for (size_t t = 0; t < iterations->trace->tracks.len; t++)
        free(tracks[t].open.at);
}

hl_timeline hl_iteration_timeline(const hl_iterations *iterations, const hl_iteration *iteration)
{
    hl_timeline timeline = {0};
    if (iterations->kind->marked)
        list_marked(iterations, iteration, &timeline);
    else if (!iterations->kind->parts)
        list_spans(iterations, iteration, &timeline);
    return timeline;
}
