#include "agent/heap/heap.h"

uint64_t *hl_heap_regions[HL_REGIONS];

static uint64_t *word_of(uint64_t *words, const void *block)
{
    return &words[((uintptr_t)block >> 9) % HL_WORDS_IN_REGION];
}

static uint64_t bit_of(const void *block)
{
    return UINT64_C(1) << ((uintptr_t)block >> 3) % 64;
}

static uint64_t **region_of(const void *block)
{
    return &hl_heap_regions[((uintptr_t)block >> HL_REGION_BITS) % HL_REGIONS];
}

bool hl_heap_mark(const void *block)
{
    const size_t size = HL_WORDS_IN_REGION * sizeof(uint64_t);
    uint64_t *words = __atomic_load_n(region_of(block), __ATOMIC_RELAXED);
    if (!words) {
        uint64_t *fresh = hl_agent_map(size);
        if (!fresh) {
            __atomic_add_fetch(&hl_agent->lost, 1, __ATOMIC_RELAXED);
            return false;
        }
        if (__atomic_compare_exchange_n(region_of(block), &words, fresh, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            words = fresh;
        else
            HL_SYSCALL(munmap, fresh, size);
    }
    __atomic_fetch_or(word_of(words, block), bit_of(block), __ATOMIC_RELAXED);
    return true;
}

void hl_heap_unmark(const void *block)
{
    if (hl_heap_is_marked(block))
        __atomic_fetch_and(word_of(*region_of(block), block), ~bit_of(block), __ATOMIC_RELAXED);
}

void hl_heap_forget(const void *block)
{
    hl_heap_unmark(block);
    hl_heap_report((hl_heap_event){(uintptr_t)block, .kind = HL_HEAP_FREED}, 0);
}
