#include "analyze/flat_ranking.h"

#include "analyze/select.h"

static bool keeps_every_stack(const hl_view_options *options)
{
    return !options->focus && !options->ignore && !options->hide && !options->without_kernel &&
           !options->thread && !options->skip_after_count && !options->thread_roots &&
           options->names != HL_NAMES_PERF && options->names != HL_NAMES_INFERNO;
}

/* Declines whatever is wrong, so that building the usual view reports it. */
static bool start(hl_stack_stream *stream, const hl_profile *profile)
{
    hl_flat_ranking *flat = (hl_flat_ranking *)stream;
    hl_error declined;
    if (!keeps_every_stack(flat->options) ||
        !hl_view_check_options(profile, flat->options, &declined) ||
        !hl_select_metric(profile, flat->options->metric, NULL, &flat->metric, &declined))
        return false;
    hl_view_frames frames;
    flat->started =
        hl_view_frames_init(&frames, profile, flat->options, &flat->view, NULL, &declined);
    flat->function_of_frame = HL_NEW(uint32_t, profile->frames.len);
    for (uint32_t i = 0; flat->started && i < profile->frames.len; i++) {
        hl_spelling spelling = hl_view_frames_spell(&frames, i, false);
        flat->function_of_frame[i] = frames.functions.at[spelling.first];
    }
    hl_view_frames_free(&frames);
    flat->figures = HL_NEW(hl_ranked, flat->view.functions.len);
    flat->last_row = HL_NEW(uint64_t, flat->view.functions.len);
    return flat->started;
}

static void take(hl_stack_stream *stream, const hl_path *paths, const hl_row *rows, size_t count)
{
    hl_flat_ranking *flat = (hl_flat_ranking *)stream;
    const uint32_t *functions = flat->function_of_frame;
    hl_ranked *figures = flat->figures;
    uint64_t *last_row = flat->last_row;
    for (const hl_row *row = rows; row < rows + count; row++) {
        const hl_path path = paths[row->stack];
        if (row->metric != flat->metric || path.depth == 0)
            continue;
        uint64_t number = ++flat->rows;
        hl_fixed weight = row->weight;
        for (uint32_t i = 0; i < path.depth; i++) {
            uint32_t function = functions[path.frames[i]];
            figures[function].total += last_row[function] == number ? 0 : weight;
            last_row[function] = number;
        }
        hl_ranked *leaf = &figures[functions[path.frames[path.depth - 1]]];
        leaf->self += weight;
        leaf->samples += row->samples;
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
    free(flat->figures);
    free(flat->last_row);
}

hl_ranking hl_flat_ranking_finish(hl_flat_ranking *flat, const hl_profile *profile, bool by_total,
                                  const hl_observer *observer)
{
    uint32_t again;
    hl_error found_before;
    hl_select_metric(profile, flat->options->metric, observer, &again, &found_before);
    hl_view_set_metric(&flat->view, profile, flat->metric);
    flat->view.total = flat->view.unfiltered_total;
    flat->view.samples = profile->metrics.at[flat->metric].samples;
    return hl_ranking_of(&flat->view, flat->figures, by_total);
}
