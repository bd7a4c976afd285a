#include "base/mem.h"

#undef free /* Here it is the C library's. */

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#ifdef __GLIBC__
#include <malloc.h>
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

void hl_mem_require_room(size_t bytes)
{
    void *probe = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (probe == MAP_FAILED)
        hl_mem_exhausted();
    munmap(probe, bytes);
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

enum { SMALLEST_PAGED_BYTES = 4096, FEWEST_PAGED_ITEMS = 128 };

static const hl_pager *pager;
static atomic_bool may_page;
static atomic_uintptr_t paged_start, paged_size;

bool hl_mem_set_pager(const hl_pager *steps)
{
    if (pager)
        return false;
    pager = steps;
    return true;
}

void hl_mem_allow_paging(void)
{
    may_page = pager != NULL;
}

void hl_mem_set_paged_range(const void *start, size_t size)
{
    paged_start = (uintptr_t)start;
    paged_size = size;
}

bool hl_is_paged(const void *items)
{
    size_t size = paged_size;
    return size && (uintptr_t)items - paged_start < size;
}

void hl_free(void *items)
{
    if (hl_is_paged(items))
        pager->release(items);
    else
        free(items);
}

static size_t bytes_of(size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX)
        hl_mem_exhausted();
    return bytes ? bytes : 1;
}

static bool should_page(size_t count, size_t size)
{
    return count * size >= SMALLEST_PAGED_BYTES && may_page && pager->is_short(count * size) &&
           size > 1 && count >= FEWEST_PAGED_ITEMS;
}

/* For when the C library has no more memory. It returns if another try may succeed. */
static void make_room(void)
{
    if (!may_page || !pager->make_room())
        hl_mem_exhausted();
}

void *hl_alloc(size_t count, size_t size)
{
    size_t bytes = bytes_of(count, size);
    void *items = should_page(count, size) ? pager->place(NULL, bytes) : NULL;
    if (items)
        return items;
    while (!(items = calloc(bytes, 1)))
        make_room();
    place_large_table(items, bytes);
    return items;
}

static void *resize_in_memory(void *items, size_t bytes)
{
    void *moved;
    while (!(moved = realloc(items, bytes)))
        make_room();
    place_large_table(moved, bytes);
    return moved;
}

/* Between memory and the pager's file. */
static void *move_items(void *into, size_t bytes, void *items)
{
    if (items) {
        size_t held = pager->size_of(items);
        memcpy(into, items, HL_MIN(held, bytes));
        hl_free(items);
    }
    return into;
}

void *hl_realloc(void *items, size_t count, size_t size)
{
    size_t bytes = bytes_of(count, size);
    if (hl_is_paged(items)) {
        void *moved = pager->place(items, bytes);
        return moved ? moved : move_items(resize_in_memory(NULL, bytes), bytes, items);
    }
    void *paged = should_page(count, size) ? pager->place(NULL, bytes) : NULL;
    return paged ? move_items(paged, bytes, items) : resize_in_memory(items, bytes);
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
