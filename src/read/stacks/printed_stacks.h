/* printed_stacks.h: stacks as tracers print their aggregations, with one frame on each line and
 * the innermost first. A record has plain keys, and a run of lines for each of its stacks. */
#ifndef HL_PRINTED_STACKS_H
#define HL_PRINTED_STACKS_H

#include "io/blocks.h"
#include "read/damage.h"
#include "read/format.h"
#include "read/stacks/reprints.h"
#include "read/stacks/stack_batch.h"

typedef struct hl_printed_worker hl_printed_worker;

typedef struct {
    const char *format; /* As --from spells it. */
    const char *tool;   /* As people spell it. */
    const char *record; /* What one is, for messages. */
    const char *clear;  /* The statement that empties a map or aggregation. */
    size_t (*cut)(const void *reader, hl_str text);
    /* Goes through the worker's `lines`. */
    void (*parse)(hl_printed_worker *worker, const hl_block *block);
    hl_frame_text (*frame)(hl_str line);
    /* Whether a stack that has this frame outermost is the kernel's. */
    bool (*starts_kernel)(hl_str line);
    /* Optional. Is given each line that `parse` put off, once all others are in the profile. */
    void (*resume)(hl_printed_worker *worker, hl_str line, const hl_profile *profile);
} hl_printed_syntax;

struct hl_printed_worker {
    struct hl_printed_reader *reader;
    hl_stack_batch batch;
    hl_lines lines;

    /* The record so far. */
    HL_VEC(hl_str) keys, frames;
    hl_ids run_ends;
    hl_ids path;
    hl_digest printed; /* Of the lines in `path`. */

    /* Of the block. */
    hl_damage damage;
    uint64_t used_lines, lost_events;
    uint64_t table_rows;       /* Of aggregations that have no stacks. */
    uint64_t unweighed;        /* Stacks with a histogram or the like in place of a number. */
    HL_VEC(hl_digest) records; /* The `printed` of each of the batch's samples. */
    hl_buf put_off;            /* Whole lines. */
};

/* The frames so far are one stack, and any more are another. */
void hl_printed_end_run(hl_printed_worker *worker);
void hl_printed_drop_record(hl_printed_worker *worker);
/* Adds the record and starts the next. Keys go at the root, then user frames, then the kernel's. */
void hl_printed_add_record(hl_printed_worker *worker, hl_str metric, hl_fixed weight);

/* Whether the text is "0x" and hexadecimal digits. */
bool hl_is_address(hl_str text);

bool hl_printed_read(hl_source *source, const hl_printed_syntax *syntax,
                     const hl_read_request *request, hl_capture *out, hl_error *err);

#endif
