/* blocks.h: the live blocks that are known of one process. All zero is none. */
#ifndef HL_HEAP_BLOCKS_H
#define HL_HEAP_BLOCKS_H

#include "base/mem.h"

typedef struct {
    uint64_t address; /* Never 0. */
    uint64_t size;
    int64_t born_ns;
    uint32_t site;                        /* HL_NONE if it is only a scout. */
    uint32_t sample_weight, scout_weight; /* As in hl_heap_event. */
    /* The addresses of its neighbours in a run of samples (see variance.h), or 0. The one before is
     * live. The one after may have been freed. */
    uint64_t before, after;
    double rise; /* What it adds to the variance of the bytes while it has one before it. */
} hl_heap_block;

typedef struct {
    hl_heap_block *slots; /* A hash table. */
    size_t len, cap;
    HL_VEC(hl_heap_block) mappings; /* By address. They never overlap. */
} hl_heap_blocks;

/* No block may have its address. */
void hl_heap_blocks_add(hl_heap_blocks *blocks, hl_heap_block block);
/* Null if there is none. It lasts until a block is added or taken. */
hl_heap_block *hl_heap_blocks_find(hl_heap_blocks *blocks, uint64_t address);
/* Removes the block at the address, if there is one. */
bool hl_heap_blocks_take(hl_heap_blocks *blocks, uint64_t address, hl_heap_block *out);

/* No mapping may overlap it. */
void hl_heap_blocks_map(hl_heap_blocks *blocks, hl_heap_block mapping);
/* Removes the part of one mapping that lies in the range, if there is any. `is_whole` says whether
 * that was all of the mapping. */
bool hl_heap_blocks_unmap(hl_heap_blocks *blocks, uint64_t start, uint64_t end, hl_heap_block *out,
                          bool *is_whole);

void hl_heap_blocks_free(hl_heap_blocks *blocks);

#endif
