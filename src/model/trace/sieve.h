/* sieve.h: how a command takes a trace's spans a piece at a time, so that they need not all be in
 * memory at once. A reader may ignore a sieve, for some tracks or for all, and those then have
 * their spans as usual. */
#ifndef HL_TRACE_SIEVE_H
#define HL_TRACE_SIEVE_H

#include "model/trace/trace.h"

/* What is known when the file has been read: the trace has its strings, tracks and extent. */
typedef struct {
    const hl_trace *trace;
    hl_window window; /* Of --time. */
    size_t threads;
    bool has_roles; /* It has GPU work, a collector's pauses, stated iterations or collectives. */
    bool has_ranks; /* It holds several ranks of a job, whose clocks may still be moved. */
} hl_sieve_input;

/* The spans that start in one stretch of a track's time, paired, sorted and nested. They are the
 * track's `spans` during the call, and their arguments cannot be looked at. */
typedef struct {
    uint32_t track;
    /* The first spans repeat those of earlier pieces that were still open, and so can be parents.
     * A span's self time is then its duration less its children in all pieces. */
    size_t repeated;
    bool is_last;
} hl_piece;

typedef struct {
    /* Returns how many threads may call the other two, or 0 to have the trace whole. */
    size_t (*start)(void *context, const hl_sieve_input *input);
    /* Optional. One thread, whose number is `thread`, takes all of a track's pieces in order. */
    void (*take)(void *context, size_t thread, const hl_piece *piece);
    /* Optional. Whether the trace must keep the span. It then also keeps those that hold it, and
     * enough others for every flow to be bound as in the whole trace. Otherwise it keeps none. */
    bool (*keeps)(const void *context, const hl_span *span);
    void *context;
} hl_sieve;

#endif
