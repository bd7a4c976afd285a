#include "base/mem.h"

#include <string.h>
#ifdef __GLIBC__
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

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

#ifdef __GLIBC__

/* Touching fresh memory a small page at a time costs more than parsing the text that fills it. So
 * all threads share one heap that is not given back, and once a table is large the heap asks for
 * huge pages. Small inputs never get that far. */
enum { LARGE_TABLE = 1 << 20, OWN_MAPPING = 8 << 20, HEAP_STEP = 32 << 20 };

void hl_mem_tune(void)
{
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING);
    mallopt(M_TOP_PAD, HEAP_STEP);
    mallopt(M_TRIM_THRESHOLD, 4 * HEAP_STEP);
}

static void place_large_table(char *items, size_t bytes)
{
    if (bytes <= LARGE_TABLE)
        return;
    /* The holes that smaller tables left as they grew are of no use to one of this size. */
    if (bytes > OWN_MAPPING)
        malloc_trim(0);
    char *start = items - (uintptr_t)items % (uintptr_t)getpagesize();
    char *end = items + malloc_usable_size(items);
    uintptr_t heap_left = (uintptr_t)sbrk(0) - (uintptr_t)end;
    madvise(start, (size_t)(end - start) + (heap_left <= 2 * HEAP_STEP ? heap_left : 0),
            MADV_HUGEPAGE);
}

#else

void hl_mem_tune(void)
{
}

static void place_large_table(char *items, size_t bytes)
{
    (void)items, (void)bytes;
}

#endif

void *hl_alloc(size_t count, size_t size)
{
    void *items = calloc(count ? count : 1, size);
    if (!items)
        hl_mem_exhausted();
    place_large_table(items, count * size);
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
    place_large_table(moved, bytes);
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
