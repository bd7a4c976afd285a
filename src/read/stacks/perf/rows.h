/* rows.h: a recording's tree of stacks and the sums of its samples, while both are still of sites.
 *
 * Finding a stack in a large tree is mostly waiting for memory. So samples are gathered into
 * batches, which another thread can add while the next is read. The result is the same as if each
 * had been added at once. */
#ifndef HL_PERF_ROWS_H
#define HL_PERF_ROWS_H

#include "base/threads.h"
#include "model/profile/profile.h"

enum { HL_PERF_PATH_SLOTS = 64 };

/* A stack: the outermost `shared` frames of the last path that had this slot, and then `count` more
 * sites. */
typedef struct {
    const uint32_t *sites;
    uint32_t count, shared, slot;
} hl_perf_path;

typedef struct {
    hl_row row;
    int64_t ns;
    uint32_t count, shared, slot; /* Of its path. Without one, `slot` is HL_NONE. */
} hl_perf_waiting_row;

typedef struct {
    HL_VEC(hl_perf_waiting_row) rows;
    hl_ids sites; /* Of all their paths. */
} hl_perf_batch;

typedef struct {
    size_t threads, batch_size;
    hl_perf_batch gathered;
    hl_helper *helper;
    char apart[64]; /* The helper has all the rest, and its cache lines, until hl_perf_rows_settle.
                     */

    hl_perf_batch handed_over;
    hl_tree tree;
    hl_ids last_nodes[HL_PERF_PATH_SLOTS]; /* Along each slot's last path, from the root. */
    HL_VEC(hl_row) sums;
    hl_ids first_sums; /* By stack. Most have one sum, and only the others are hashed. */
    hl_map later_sums;
    bool keeps_times;
    hl_sample_times times; /* Each one's `row` is an index of `sums`. */
    char after[64];
} hl_perf_rows;

void hl_perf_rows_init(hl_perf_rows *rows, size_t threads, size_t batch_size);
/* The sample's stack is `path`, or if that is null its own. */
void hl_perf_rows_add(hl_perf_rows *rows, hl_row sample, int64_t ns, const hl_perf_path *path);
/* Brings the tree and the sums up to date, and returns the tree. Both may then be used until the
 * next sample is added. */
hl_tree *hl_perf_rows_settle(hl_perf_rows *rows);
/* The path's node in the tree, for a caller that needs it at once. */
uint32_t hl_perf_rows_node(hl_perf_rows *rows, hl_perf_path path);
void hl_perf_rows_free(hl_perf_rows *rows);

#endif
