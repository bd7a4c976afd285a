/* Decides what a trace's frames are. */
#include <inttypes.h>

#include "analyze/frames/encoder_args.h"
#include "analyze/frames/steps.h"
#include "analyze/frames/streams.h"
#include "base/sort.h"
#include "model/trace/numbered_names.h"

/* How surely a name means a frame. */
typedef enum { NO_CLAIM, COVERS_MOST, ANNOTATED, SOUNDS_RIGHT, WELL_KNOWN, STATED } claim;

/* The spans whose names differ only in a number at the end. */
typedef struct {
    hl_str stem;
    uint64_t count;
    double total;
    uint32_t roles;
    bool presented;
    claim claim;
} family;

typedef HL_VEC(family) families;

static claim claim_of(const hl_trace *trace, const family *named)
{
    if (named->presented)
        return STATED;
    if ((named->roles & HL_SPAN_STATED_STEP) || hl_str_eq(named->stem, HL_S("GC")))
        return WELL_KNOWN;
    if (named->count < 2)
        return NO_CLAIM;
    if (named->roles & (HL_SPAN_STEP | HL_SPAN_REQUEST))
        return SOUNDS_RIGHT;
    if (named->roles & HL_SPAN_ANNOTATION)
        return ANNOTATED;
    return named->total >= (double)(trace->end - trace->start) / 2 ? COVERS_MOST : NO_CLAIM;
}

static families take_census(const hl_trace *trace, const hl_frames_options *options)
{
    families all = {0};
    hl_strings stems = {0};
    uint32_t *family_of = hl_alloc_ids(hl_strings_count(&trace->strings));
    for (uint32_t t = 0; t < trace->tracks.len; t++) {
        const hl_track *track = &trace->tracks.at[t];
        if (track->kind == HL_TRACK_GPU || !hl_frames_track_is_wanted(trace, options, t))
            continue;
        for (size_t i = 0; i < track->spans.len; i++) {
            const hl_span *span = &track->spans.at[i];
            if (!span->name || (span->flags & HL_SPAN_UNCOUNTED))
                continue;
            if (family_of[span->name] >= all.len) {
                hl_str stem = hl_name_stem(hl_trace_text(trace, span->name));
                family_of[span->name] = hl_strings_intern(&stems, stem) - 1;
                if (family_of[span->name] >= all.len)
                    HL_PUSH(all, (family){stem});
                family *named = &all.at[family_of[span->name]];
                named->presented |= hl_span_is_present(trace, span);
                named->roles |= span->flags;
            }
            all.at[family_of[span->name]].count++;
            all.at[family_of[span->name]].total += (double)span->duration;
        }
    }
    for (size_t i = 0; i < all.len; i++)
        all.at[i].claim = claim_of(trace, &all.at[i]);
    free(family_of);
    hl_strings_free(&stems);
    return all;
}

static int by_claim(const void *context, uint32_t a, uint32_t b)
{
    const family *all = context;
    return all[a].claim != all[b].claim ? HL_COMPARE(all[b].claim, all[a].claim)
                                        : HL_COMPARE(all[b].total, all[a].total);
}

/* The name with the best claim, or an empty one. Describes the likely ones in `advice`. */
static hl_str find_obvious(const hl_trace *trace, const hl_frames_options *options, hl_buf *advice)
{
    enum { MOST_LISTED = 8, LONGEST_NAME = 100 };
    families all = take_census(trace, options);
    uint32_t *order = hl_sorted_ids(all.len, by_claim, all.at);
    for (size_t i = 0, listed = 0; i < all.len && listed < MOST_LISTED; i++) {
        const family *named = &all.at[order[i]];
        if (named->count > 1 || named->claim)
            hl_buf_printf(advice, "%s'%.*s' (%" PRIu64 ")",
                          listed++ ? ", " : "--frame NAME takes a span that repeats, such as ",
                          (int)HL_MIN(named->stem.len, LONGEST_NAME), named->stem.ptr,
                          named->count);
    }
    if (advice->len == 0)
        hl_buf_add_text(advice, "no span repeats, so try `hotlap top`");
    claim least = options->no_guess ? SOUNDS_RIGHT : COVERS_MOST;
    hl_str best = all.len && all.at[order[0]].claim >= least ? all.at[order[0]].stem : HL_S("");
    free(order);
    free(all.at);
    return best;
}

bool hl_frames_are_obvious(const hl_trace *trace)
{
    for (size_t i = 0; i < trace->marks.len; i++)
        if (hl_mark_starts_encoder_frame(trace, &trace->marks.at[i]))
            return true;
    hl_buf advice = {0};
    bool found = find_obvious(trace, &(hl_frames_options){0}, &advice).len > 0;
    hl_buf_free(&advice);
    return found;
}

/* On a track that nests, a frame inside a frame is only a member of it. */
static void add_track_frames(hl_frames *frames, uint32_t index, const bool *matches)
{
    const hl_track *track = &frames->trace->tracks.at[index];
    int64_t covered_to = INT64_MIN;
    for (size_t i = 0; i < track->spans.len; i++) {
        const hl_span *span = &track->spans.at[i];
        int64_t end = hl_span_end(span);
        if (!matches[span->name] || (span->flags & HL_SPAN_UNTIMED) ||
            (track->kind == HL_TRACK_THREAD && span->start < covered_to && end <= covered_to))
            continue;
        covered_to = end;
        HL_PUSH(frames->all, (hl_trace_frame){0, span->start, end, .queued_until = INT64_MIN,
                                              .span = span, .track = index});
    }
}

/* A profiler repeats annotations on the GPU's tracks, so those count only if no other has any. */
static void add_named_frames(hl_frames *frames, const hl_frames_options *options)
{
    const hl_trace *trace = frames->trace;
    hl_str stem = frames->name;
    if (!hl_str_take_end(&stem, HL_S("#N")) && !hl_str_take_end(&stem, HL_S("#*")))
        hl_str_take_end(&stem, HL_S("#"));
    bool *matches = HL_NEW(bool, hl_strings_count(&trace->strings));
    for (uint32_t id = 1; id < hl_strings_count(&trace->strings); id++) {
        hl_str name = hl_trace_text(trace, id);
        matches[id] = hl_str_eq(name, frames->name) || hl_str_eq(hl_name_stem(name), stem);
    }
    for (int on_gpu = 0; on_gpu < 2 && frames->all.len == 0; on_gpu++)
        for (uint32_t t = 0; t < trace->tracks.len; t++)
            if ((trace->tracks.at[t].kind == HL_TRACK_GPU) == on_gpu &&
                hl_frames_track_is_wanted(trace, options, t))
                add_track_frames(frames, t, matches);
    free(matches);
}

static void add_encoder_frames(hl_frames *frames, const hl_frames_options *options)
{
    const hl_trace *trace = frames->trace;
    hl_encoder_decoder decoder = {trace};
    for (size_t i = 0; i < trace->marks.len; i++) {
        const hl_mark *mark = &trace->marks.at[i];
        if (!hl_mark_starts_encoder_frame(trace, mark) ||
            !hl_frames_track_is_wanted(trace, options, mark->track))
            continue;
        hl_encoder_args args;
        hl_encoder_decode(&decoder, mark->args, HL_ENCODER_KEYS, &args);
        HL_PUSH(frames->all, (hl_trace_frame){args.numbers[HL_ENCODER_FRAME], mark->time, INT64_MAX,
                                              .mark = mark, .track = mark->track});
    }
}

static int by_start(const void *context, uint32_t a, uint32_t b)
{
    const hl_frames *frames = context;
    int order = HL_COMPARE(hl_frame_input(frames, &frames->all.at[a]),
                           hl_frame_input(frames, &frames->all.at[b]));
    return order ? order : HL_COMPARE(frames->all.at[a].start, frames->all.at[b].start);
}

static void sort_frames(hl_frames *frames)
{
    uint32_t in_order = 1;
    while (in_order < frames->all.len && by_start(frames, in_order - 1, in_order) <= 0)
        in_order++;
    if (in_order >= frames->all.len)
        return;
    uint32_t *order = hl_sorted_ids(frames->all.len, by_start, frames);
    hl_trace_frame *sorted = HL_NEW(hl_trace_frame, frames->all.cap);
    for (size_t i = 0; i < frames->all.len; i++)
        sorted[i] = frames->all.at[order[i]];
    free(frames->all.at);
    frames->all.at = sorted;
    free(order);
}

/* By their names if every one has a number, or else from 1. */
static void number_frames(hl_frames *frames)
{
    bool named = true;
    for (size_t i = 0; named && i < frames->all.len; i++)
        named = hl_name_number(hl_span_name(frames->trace, frames->all.at[i].span),
                               &frames->all.at[i].number);
    for (size_t i = 0; !named && i < frames->all.len; i++)
        frames->all.at[i].number = i + 1;
}

static bool refuse(const hl_frames *frames, const hl_frames_options *options, hl_error *err)
{
    const hl_trace *trace = frames->trace;
    size_t spans = 0;
    bool any_wanted = false;
    for (uint32_t t = 0; t < trace->tracks.len; t++) {
        spans += trace->tracks.at[t].spans.len;
        any_wanted |= hl_frames_track_is_wanted(trace, options, t);
    }
    if (spans == 0)
        return hl_fail(err, HL_ERR_INPUT, "there are no spans or encoders; " HL_ENCODER_HINT);
    hl_buf advice = {0};
    if (any_wanted)
        find_obvious(trace, options, &advice);
    else
        hl_frames_list_streams(trace, HL_NONE, &advice);
    if (!any_wanted)
        hl_error_set(err, HL_ERR_INPUT, "nothing matches --process or --swap-chain; there are %s",
                     hl_buf_cstr(&advice));
    else if (options->choice.name)
        hl_error_set(err, HL_ERR_INPUT, "no whole span is called '%s'; %s", options->choice.name,
                     hl_buf_cstr(&advice));
    else
        hl_error_set(err, HL_ERR_INPUT, "no span is obviously the frame; %s", hl_buf_cstr(&advice));
    hl_buf_free(&advice);
    return false;
}

bool hl_frames_choose(hl_frames *frames, const hl_frames_options *options,
                      const hl_observer *observer, hl_error *err)
{
    if (!options->choice.name || strcmp(options->choice.name, HL_ENCODER_FRAME_NAME) == 0)
        add_encoder_frames(frames, options);
    if (frames->all.len) {
        frames->kind = HL_FRAMES_OF_ENCODERS;
        frames->name = HL_S(HL_ENCODER_FRAME_NAME);
        sort_frames(frames);
        return true;
    }
    hl_buf advice = {0};
    frames->name = hl_str_copy(&frames->arena, options->choice.name
                                                   ? hl_str_of(options->choice.name)
                                                   : find_obvious(frames->trace, options, &advice));
    hl_buf_free(&advice);
    if (frames->name.len)
        add_named_frames(frames, options);
    if (frames->all.len == 0)
        return refuse(frames, options, err);
    if (hl_span_is_present(frames->trace, frames->all.at[0].span)) {
        frames->kind = HL_FRAMES_OF_PRESENTS;
        hl_frames_keep_one_stream(frames, observer);
    } else if (!options->choice.name && !options->no_guess) {
        hl_notify(observer, HL_NOTICE_CHOICE,
                  "taking each '%s' span as a frame; --frame NAME chooses another",
                  frames->name.ptr);
    }
    sort_frames(frames);
    number_frames(frames);
    return true;
}
