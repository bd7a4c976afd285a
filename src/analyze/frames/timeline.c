#include "analyze/frames/timeline.h"

#include "analyze/frames/encoder_args.h"

static void list_encoders(const hl_iterations *iterations, const hl_iteration *iteration,
                          hl_timeline *out)
{
    hl_encoder_decoder decoder = {iterations->trace};
    hl_encoders encoders = {0};
    hl_encoders_of(&decoder, iteration, &encoders);
    double end = encoders.len ? encoders.at[0].start_us : 0;
    for (size_t i = 0; i < encoders.len; i++) {
        const hl_encoder *encoder = &encoders.at[i];
        const hl_iteration_member *member = &iteration->members[encoder->member];
        if (member->group != HL_NONE)
            HL_PUSH(*out, (hl_timeline_entry){member, encoder->start_us, encoder->us,
                                              HL_MAX(encoder->start_us, end) - end});
        end = HL_MAX(encoder->start_us + encoder->us, end);
    }
    free(encoders.at);
}

typedef struct {
    HL_VEC(int64_t) open; /* The ends of the spans that hold the next. */
    int64_t end;
    bool started;
} track_state;

static void list_spans(const hl_iterations *iterations, const hl_iteration *iteration,
                       hl_timeline *out)
{
    track_state *tracks = HL_NEW(track_state, iterations->trace->tracks.len);
    for (size_t i = 0; i < iteration->member_count; i++) {
        const hl_iteration_member *member = &iteration->members[i];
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
    free(tracks);
}

hl_timeline hl_iteration_timeline(const hl_iterations *iterations, const hl_iteration *iteration)
{
    hl_timeline timeline = {0};
    if (iterations->kind == HL_FRAMES_OF_ENCODERS)
        list_encoders(iterations, iteration, &timeline);
    else if (iterations->kind == HL_FRAMES_OF_SPANS)
        list_spans(iterations, iteration, &timeline);
    return timeline;
}
