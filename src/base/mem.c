#include "base/mem.h"

#include <string.h>

static void (*exhaustion_handler)(void);

void hl_mem_on_exhaustion(void (*handler)(void))
{
    exhaustion_handler = handler;
}

void hl_mem_exhausted(void)
{
    if (exhaustion_handler)
        exhaustion_handler();
    abort();
}

void *hl_alloc(size_t count, size_t size)
{
    void *items = calloc(count ? count : 1, size);
    if (!items)
        hl_mem_exhausted();
    return items;
}

void *hl_realloc(void *items, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        hl_mem_exhausted();
    void *moved = realloc(items, bytes ? bytes : 1);
    if (!moved)
        hl_mem_exhausted();
    return moved;
}

uint32_t *hl_alloc_ids(size_t count)
{
    uint32_t *ids = hl_realloc(NULL, count, sizeof *ids);
    memset(ids, 0xff, count * sizeof *ids);
    return ids;
}

void *hl_vec_grow(void *items, size_t *cap, size_t needed, size_t size)
{
    if (needed >= HL_NONE)
        hl_mem_exhausted();
    size_t doubled = *cap ? *cap * 2 : 16;
    *cap = HL_MIN(HL_MAX(doubled, needed), (size_t)HL_NONE - 1);
    return hl_realloc(items, *cap, size);
}
