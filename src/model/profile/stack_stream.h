/* stack_stream.h: stacks that are used as they are read, and never stored. */
#ifndef HL_STACK_STREAM_H
#define HL_STACK_STREAM_H

#include "model/profile/profile.h"

typedef struct hl_stack_stream hl_stack_stream;

/* A reader may hand its samples to one of these in place of its profile, which then keeps only the
 * metrics' totals. The taker embeds this as its first member. */
struct hl_stack_stream {
    /* The profile has all its frames and metrics by now, but for negative ones (signs.h). False
     * declines the samples. */
    bool (*start)(hl_stack_stream *stream, const hl_profile *profile);
    /* A row's `stack` is an index of `paths`, whose `node` means nothing. */
    void (*take)(hl_stack_stream *stream, const hl_path *paths, const hl_row *rows, size_t count);
};

#endif
