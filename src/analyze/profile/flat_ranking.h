/* flat_ranking.h: ranks all functions while their samples stream past. Building the call tree takes
 * most of the time and memory of a large profile, and this ranking has no use for it. */
#ifndef HL_FLAT_RANKING_H
#define HL_FLAT_RANKING_H

#include "analyze/profile/ranking.h"
#include "analyze/profile/view_frames.h"
#include "model/profile/stack_stream.h"

typedef struct {
    hl_stack_stream stream;
    const hl_view_options *options;
    bool started;
    uint32_t metric;
    hl_view view; /* With functions and totals, and no tree or rows. */
    uint32_t *function_of_frame;
    hl_view_frames frames;
    hl_ids shown;
    hl_function_figures figures;
    uint64_t *last_row; /* The last that counted towards each function's total. */
    uint64_t rows;
} hl_flat_ranking;

/* `options` are by function or line, and must outlive it. If `started` is still false after the
 * reading, the profile has the samples as usual. */
hl_flat_ranking hl_flat_ranking_new(const hl_view_options *options);
void hl_flat_ranking_free(hl_flat_ranking *flat);

/* Gives what hl_rank would for a view of the same samples, and the same notes. */
hl_ranking hl_flat_ranking_finish(hl_flat_ranking *flat, const hl_profile *profile,
                                  const hl_ranking_options *options, const hl_observer *observer);

#endif
