#include "measure/record/heap/blocks.h"

#include "base/sort.h"

static size_t home_of(const hl_heap_blocks *blocks, uint64_t address)
{
    return address * 0x9e3779b97f4a7c15U >> __builtin_clzll(blocks->cap - 1);
}

static size_t slot_of(const hl_heap_blocks *blocks, uint64_t address)
{
    size_t slot = home_of(blocks, address);
    while (blocks->slots[slot].address && blocks->slots[slot].address != address)
        slot = (slot + 1) & (blocks->cap - 1);
    return slot;
}

static void grow(hl_heap_blocks *blocks)
{
    hl_heap_block *old = blocks->slots;
    size_t old_cap = blocks->cap;
    blocks->cap = HL_MAX(2 * old_cap, 64);
    blocks->slots = HL_NEW(hl_heap_block, blocks->cap);
    for (size_t i = 0; i < old_cap; i++)
        if (old[i].address)
            blocks->slots[slot_of(blocks, old[i].address)] = old[i];
    free(old);
}

void hl_heap_blocks_add(hl_heap_blocks *blocks, hl_heap_block block)
{
    if (blocks->len * 4 >= blocks->cap * 3)
        grow(blocks);
    blocks->slots[slot_of(blocks, block.address)] = block;
    blocks->len++;
}

hl_heap_block *hl_heap_blocks_find(hl_heap_blocks *blocks, uint64_t address)
{
    hl_heap_block *slot = blocks->len && address ? &blocks->slots[slot_of(blocks, address)] : NULL;
    return slot && slot->address ? slot : NULL;
}

bool hl_heap_blocks_take(hl_heap_blocks *blocks, uint64_t address, hl_heap_block *out)
{
    const hl_heap_block *found = hl_heap_blocks_find(blocks, address);
    if (!found)
        return false;
    *out = *found;
    size_t hole = (size_t)(found - blocks->slots);
    /* Each later block of the run moves into the hole, unless that is before its home. */
    size_t mask = blocks->cap - 1;
    for (size_t i = (hole + 1) & mask; blocks->slots[i].address; i = (i + 1) & mask) {
        if (((i - home_of(blocks, blocks->slots[i].address)) & mask) >= ((i - hole) & mask)) {
            blocks->slots[hole] = blocks->slots[i];
            hole = i;
        }
    }
    blocks->slots[hole].address = 0;
    blocks->len--;
    return true;
}

/* The index of the first mapping that ends after the address. */
static size_t first_after(const hl_heap_blocks *blocks, uint64_t address)
{
    const hl_heap_block *all = blocks->mappings.at;
    return HL_COUNT_LEADING(i, blocks->mappings.len, all[i].address + all[i].size <= address);
}

void hl_heap_blocks_map(hl_heap_blocks *blocks, hl_heap_block mapping)
{
    size_t index = first_after(blocks, mapping.address);
    HL_RESERVE(blocks->mappings, 1);
    hl_heap_block *place = &blocks->mappings.at[index];
    memmove(place + 1, place, (blocks->mappings.len++ - index) * sizeof *place);
    *place = mapping;
}

static hl_heap_block part_of(hl_heap_block mapping, uint64_t start, uint64_t end)
{
    mapping.address = start;
    mapping.size = end - start;
    return mapping;
}

bool hl_heap_blocks_unmap(hl_heap_blocks *blocks, uint64_t start, uint64_t end, hl_heap_block *out,
                          bool *is_whole)
{
    size_t index = first_after(blocks, start);
    if (start >= end || index == blocks->mappings.len || blocks->mappings.at[index].address >= end)
        return false;
    hl_heap_block *place = &blocks->mappings.at[index];
    hl_heap_block old = *place;
    uint64_t old_end = old.address + old.size;
    memmove(place, place + 1, (--blocks->mappings.len - index) * sizeof *place);
    if (old.address < start)
        hl_heap_blocks_map(blocks, part_of(old, old.address, start));
    if (old_end > end)
        hl_heap_blocks_map(blocks, part_of(old, end, old_end));
    *out = part_of(old, HL_MAX(old.address, start), HL_MIN(old_end, end));
    *is_whole = out->size == old.size;
    return true;
}

void hl_heap_blocks_free(hl_heap_blocks *blocks)
{
    free(blocks->slots);
    free(blocks->mappings.at);
    *blocks = (hl_heap_blocks){0};
}
