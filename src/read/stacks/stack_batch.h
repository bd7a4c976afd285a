/* stack_batch.h: one thread's share of reading stacks from text.
 *
 * While parsing, a reader turns frames, stacks and sample origins into ids of the batch's own.
 * Committing a block moves what is new into the shared profile, so the serial work is a lookup
 * per sample. Texts passed in must stay valid until the next commit. */
#ifndef HL_STACK_BATCH_H
#define HL_STACK_BATCH_H

#include "base/hash.h"
#include "model/profile/profile.h"

typedef struct {
    hl_str name, module, file;
    uint32_t line, flags, start_line;
} hl_frame_text;

/* The thread and the metric of a sample. */
typedef struct {
    hl_str thread;
    int64_t pid, tid;
    hl_str metric, unit;
    bool counted;
} hl_origin_text;

typedef struct {
    uint32_t check, frame; /* `frame` is one more than the id, so that zero is a free slot. */
    uint64_t high;
} hl_batch_memo;

#define HL_UNTIMED INT64_MIN

typedef struct {
    hl_fixed weight;
    uint32_t stack, origin;
    int64_t ns; /* Or HL_UNTIMED. */
} hl_batch_sample;

typedef struct {
    uint32_t labels, metric;
} hl_batch_origin;

typedef struct {
    bool stacks_repeat;
    uint32_t stack_count;

    /* A function has a different line for each address in it, so frames are remembered by the
     * digest of their raw text in a cache of bounded size, where a newer one replaces an older. */
    hl_batch_memo *memos;
    size_t memo_mask, misses;

    hl_map frame_ids, stack_ids, origin_ids;
    size_t frames_met_again; /* In `frame_ids`, by hl_stack_batch_sole_frame. */
    hl_buf key;
    hl_arena scratch; /* For texts that a reader composes; emptied by each commit. */

    /* New since the last commit. A path is its length, then its frames. */
    HL_VEC(hl_frame_text) new_frames;
    HL_VEC(hl_origin_text) new_origins;
    hl_ids new_paths;
    HL_VEC(hl_batch_sample) samples;

    /* The profile's ids for the batch's. */
    hl_ids frames, stacks;
    HL_VEC(hl_path) paths;
    HL_VEC(hl_batch_origin) origins;
} hl_stack_batch;

/* Remembering stacks pays where `stacks_repeat`. Otherwise a stack's id lasts until the commit. */
void hl_stack_batch_init(hl_stack_batch *batch, bool stacks_repeat);
void hl_stack_batch_free(hl_stack_batch *batch);

/* The digest of a frame's raw text. It starts fetching what hl_stack_batch_recall will need, so
 * take the digests of a whole stack first. */
static inline hl_digest hl_stack_batch_digest(const hl_stack_batch *batch, hl_str text)
{
    hl_digest raw = hl_digest_of(text);
    hl_prefetch(&batch->memos[raw.low & batch->memo_mask]);
    return raw;
}

/* The frame remembered for `raw`, or HL_NONE. */
static inline uint32_t hl_stack_batch_recall(const hl_stack_batch *batch, hl_digest raw)
{
    const hl_batch_memo *memo = &batch->memos[raw.low & batch->memo_mask];
    return memo->high == raw.high && memo->check == raw.low >> 32 ? memo->frame - 1 : HL_NONE;
}

/* The id of a frame, which is then remembered for `raw`. */
uint32_t hl_stack_batch_frame(hl_stack_batch *batch, hl_digest raw, const hl_frame_text *frame);

/* The same, and faster, where a frame has only one raw text. A reader uses only one of the two. */
uint32_t hl_stack_batch_sole_frame(hl_stack_batch *batch, hl_digest raw,
                                   const hl_frame_text *frame);

/* The id of a stack, given its frames with the outermost first. */
uint32_t hl_stack_batch_stack(hl_stack_batch *batch, const uint32_t *frames, size_t depth);

uint32_t hl_stack_batch_origin(hl_stack_batch *batch, const hl_origin_text *origin);

static inline void hl_stack_batch_add(hl_stack_batch *batch, uint32_t stack, uint32_t origin,
                                      hl_fixed weight)
{
    HL_PUSH(batch->samples, (hl_batch_sample){weight, stack, origin, HL_UNTIMED});
}

/* Has the profile keep the time of the sample that was just added. */
static inline void hl_stack_batch_set_time(hl_stack_batch *batch, int64_t ns)
{
    HL_LAST(batch->samples).ns = ns;
}

bool hl_stack_batch_commit(hl_stack_batch *batch, hl_profile *profile, const char *input,
                           hl_error *err);

/* What the last commit added to the profile for its sample `index`. Ask before adding more. */
hl_row hl_stack_batch_row(const hl_stack_batch *batch, size_t index);

#endif
