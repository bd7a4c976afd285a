#include "analyze/profile/flat_ranking.h"

#include "analyze/heap/sites.h"
#include "analyze/select.h"
#include "model/profile/signs.h"

/* Whether a sample counts by its frames alone, and each of those stands for one function. */
static bool goes_by_frames(const hl_view_options *options)
{
    return !options->thread && !options->skip_after_count && !options->thread_roots &&
           !options->own_only && options->names != HL_NAMES_PERF &&
           options->names != HL_NAMES_INFERNO;
}

static bool has_filters(const hl_view_options *options)
{
    return options->focus || options->ignore || options->hide || options->without_kernel;
}

static void spell(hl_flat_ranking *flat, uint32_t frame)
{
    hl_spelling spelling = hl_view_frames_spell(&flat->frames, frame, false);
    flat->function_of_frame[frame] = flat->frames.functions.at[spelling.first];
}

/* Declines whatever is wrong, so that building the usual view reports it. */
static bool start(hl_stack_stream *stream, const hl_profile *profile)
{
    hl_flat_ranking *flat = (hl_flat_ranking *)stream;
    hl_error declined;
    /* The sites of a heap recording need its stacks. */
    if (!goes_by_frames(flat->options) || hl_is_heap_recording(profile) ||
        !hl_view_check_options(profile, flat->options, &declined) ||
        !hl_select_metric(profile, flat->options->metric, NULL, &flat->metric, &declined))
        return false;
    flat->started =
        hl_view_frames_init(&flat->frames, profile, flat->options, &flat->view, NULL, &declined);
    flat->function_of_frame = hl_alloc_ids(profile->frames.len);
    for (uint32_t i = 0; flat->started && !has_filters(flat->options) && i < profile->frames.len;
         i++)
        spell(flat, i);
    flat->figures = (hl_function_figures){HL_NEW(hl_fixed, profile->frames.len),
                                          HL_NEW(hl_fixed, profile->frames.len),
                                          HL_NEW(uint64_t, profile->frames.len)};
    flat->last_row = HL_NEW(uint64_t, profile->frames.len);
    return flat->started;
}

/* Leaves the path's frames that are not hidden. False if the filters drop it whole. Only frames
 * that are kept get a function, since each has a say in that function's module. */
static bool filter(hl_flat_ranking *flat, hl_path *path)
{
    const uint8_t *verdicts = flat->frames.verdicts;
    uint8_t verdict = 0;
    for (uint32_t i = 0; i < path->depth; i++)
        verdict |= verdicts[path->frames[i]];
    if (!hl_verdict_keeps(verdict, flat->options))
        return false;
    flat->shown.len = 0;
    for (uint32_t i = 0; i < path->depth; i++) {
        uint32_t frame = path->frames[i];
        if (verdicts[frame] & HL_HIDDEN)
            continue;
        if (flat->function_of_frame[frame] == HL_NONE)
            spell(flat, frame);
        HL_PUSH(flat->shown, frame);
    }
    *path = (hl_path){flat->shown.at, (uint32_t)flat->shown.len};
    return true;
}

static void take(hl_stack_stream *stream, const hl_path *paths, const hl_row *rows, size_t count)
{
    hl_flat_ranking *flat = (hl_flat_ranking *)stream;
    const uint32_t *functions = flat->function_of_frame;
    hl_function_figures figures = flat->figures;
    uint64_t *last_row = flat->last_row;
    bool filters = has_filters(flat->options);
    /* A reader makes this metric when it meets the first value below zero. */
    uint32_t subtracted =
        hl_subtracted_metric(flat->frames.profile, flat->metric, flat->options->metric);
    for (size_t k = 0; k < count; k++) {
        const hl_row *row = &rows[k];
        hl_path path = paths[row->stack];
        if ((row->metric != flat->metric && row->metric != subtracted) ||
            (filters && !filter(flat, &path)))
            continue;
        hl_fixed weight = row->metric == subtracted ? -row->weight : row->weight;
        flat->view.total += weight;
        flat->view.samples += row->samples;
        uint64_t number = ++flat->rows;
        if (path.depth == 0)
            continue;
        for (uint32_t i = 0; i < path.depth; i++) {
            uint32_t function = functions[path.frames[i]];
            figures.total[function] += last_row[function] == number ? 0 : weight;
            last_row[function] = number;
        }
        uint32_t leaf = functions[path.frames[path.depth - 1]];
        figures.self[leaf] += weight;
        figures.samples[leaf] += row->samples;
    }
}

hl_flat_ranking hl_flat_ranking_new(const hl_view_options *options)
{
    return (hl_flat_ranking){{start, take}, options};
}

void hl_flat_ranking_free(hl_flat_ranking *flat)
{
    hl_view_free(&flat->view);
    free(flat->function_of_frame);
    hl_view_frames_free(&flat->frames);
    free(flat->shown.at);
    hl_function_figures_free(&flat->figures);
    free(flat->last_row);
}

hl_ranking hl_flat_ranking_finish(hl_flat_ranking *flat, const hl_profile *profile,
                                  const hl_ranking_options *options, const hl_observer *observer)
{
    uint32_t again;
    hl_error found_before;
    hl_select_metric(profile, flat->options->metric, observer, &again, &found_before);
    hl_view_set_metric(&flat->view, profile, flat->metric,
                       hl_subtracted_metric(profile, flat->metric, flat->options->metric));
    hl_view_frames noted;
    hl_view_frames_init(&noted, profile, flat->options, &flat->view, observer, &found_before);
    hl_view_frames_free(&noted);
    if (flat->rows == 0 && flat->view.unfiltered_total)
        hl_notify(observer, HL_NOTICE_CHOICE, HL_NOTHING_LEFT);
    return hl_ranking_of(&flat->view, &flat->figures, options);
}
