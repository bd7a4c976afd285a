/* pieces.h: turns one packed track into spans, a piece of its time after another.
 *
 * Chunks are unpacked in the order of their earliest events, so whatever starts before the next
 * chunk's earliest is complete, and makes a batch. A first pass over the batches finds the ends of
 * the begins that outlast theirs. In the second, each piece can then be closed alone, by the rules
 * of a whole track, and gives the same spans. */
#ifndef HL_PACKED_PIECES_H
#define HL_PACKED_PIECES_H

#include "model/trace/build.h"
#include "model/trace/sieve.h"
#include "read/traces/packed/store.h"

/* Is shown each piece, in the track's `spans`. `still_open` lists those that the next repeats. */
typedef void hl_piece_fn(void *context, const hl_piece *piece, const hl_ids *still_open);

/* The trace's track must be empty, and is so again afterwards. Each track may have its own thread.
 */
bool hl_close_in_pieces(hl_span_store *store, hl_trace *trace, uint32_t index, hl_piece_fn *see,
                        void *context, hl_trace_faults *faults, hl_error *err);

#endif
