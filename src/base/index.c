#include "base/index.h"

#include <string.h>

enum { FEWEST_SLOTS = 64 };

static bool is_never(const void *wanted, uint32_t id)
{
    (void)wanted, (void)id;
    return false;
}

void hl_index_reserve(hl_index *index, size_t count)
{
    hl_index old = *index;
    index->cap = HL_MAX(old.cap, FEWEST_SLOTS);
    while (count * 4 >= index->cap * 3)
        index->cap *= 2;
    if (index->cap == old.cap)
        return;
    index->slots =
        hl_realloc(NULL, index->cap * sizeof *index->slots, 1); /* Bytes are not paged. */
    memset(index->slots, 0xff, index->cap * sizeof *index->slots);
    for (size_t i = 0; i < old.cap; i++)
        if (old.slots[i].id != HL_NONE)
            *hl_index_probe(index, old.slots[i].hash, is_never, NULL) = old.slots[i];
    free(old.slots);
}

void hl_index_free(hl_index *index)
{
    free(index->slots);
    *index = (hl_index){0};
}
