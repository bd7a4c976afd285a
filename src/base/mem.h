/* mem.h: heap allocation that never returns null, and growable arrays. */
#ifndef HL_MEM_H
#define HL_MEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define HL_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define HL_MIN(a, b) ((a) < (b) ? (a) : (b))
#define HL_MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, as a sort wants. */
#define HL_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define HL_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* Tables are indexed by 32-bit ids; this one stands for "no such entry". */
#define HL_NONE UINT32_MAX

/* Sets up the C library's allocator for large tables. Call it before any thread starts. */
void hl_mem_tune(void);

/* Sets what runs when memory or ids run out. It must not return. The default aborts. */
void hl_mem_on_exhaustion(void (*handler)(void));
_Noreturn void hl_mem_exhausted(void);
/* Calls that unless `bytes` could be mapped now. It is for after a call that has failed without
 * saying whether memory was the cause. */
void hl_mem_require_room(size_t bytes);

/* Zeroed memory for `count` items, released with free().
 *
 * Once a trace is being read and memory is short, a *table* may be paged to a file (io/pager.h). A
 * table is an array of many items that are larger than a byte. The kernel cannot read or write a
 * paged one, so memory for a system call must be allocated as bytes. So must a hash table, whose
 * scattered accesses would each go to the file. */
void *hl_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *hl_realloc(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
#define HL_NEW(type, count) ((type *)hl_alloc(count, sizeof(type)))

/* What pages tables. Any thread may call these. */
typedef struct {
    /* Is told of each large allocation, and says whether a table of that size should be paged. */
    bool (*is_short)(size_t bytes);
    /* Gives up the memory that it can do without. False if there was none. */
    bool (*make_room)(void);
    /* Resizes a paged table, or with null makes one of zeros. Returns null if it cannot. */
    void *(*place)(void *paged, size_t bytes);
    size_t (*size_of)(void *items); /* In bytes, whether they are paged or not. */
    void (*release)(void *paged);
} hl_pager;

/* False if there already is one. */
bool hl_mem_set_pager(const hl_pager *pager);
/* Until this is called, the pager is not used. Traces call it, since their tables are mostly gone
 * through in order. Those of a profile are not. */
void hl_mem_allow_paging(void);

/* The addresses of all paged tables. */
void hl_mem_set_paged_range(const void *start, size_t size);
bool hl_is_paged(const void *items);

/* free() also has to release paged tables. */
void hl_free(void *items);
#define free(items) hl_free(items)

/* `count` ids, all HL_NONE. */
uint32_t *hl_alloc_ids(size_t count);

/* A growable array. All zero is empty; free(at) releases it. Its indexes always fit an id.
 * The macros evaluate `vec` more than once, and growth moves the items. */
#define HL_VEC(type)     \
    struct {             \
        type *at;        \
        size_t len, cap; \
    }

typedef HL_VEC(uint32_t) hl_ids;

static inline void hl_reverse_ids(uint32_t *ids, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        uint32_t id = ids[i];
        ids[i] = ids[count - 1 - i];
        ids[count - 1 - i] = id;
    }
}

void *hl_vec_grow(void *items, size_t *cap, size_t needed, size_t size)
    __attribute__((returns_nonnull));

/* Makes room for `extra` more items. */
#define HL_RESERVE(vec, extra)                    \
    ((vec).at && (vec).len + (extra) <= (vec).cap \
         ? (void)0                                \
         : (void)((vec).at =                      \
                      hl_vec_grow((vec).at, &(vec).cap, (vec).len + (extra), sizeof *(vec).at)))
#define HL_PUSH(vec, ...) \
    (HL_RESERVE(vec, 1), (vec).at[(vec).len] = (__VA_ARGS__), (void)(vec).len++)
#define HL_LAST(vec) ((vec).at[(vec).len - 1])

/* Item `index` of a table of ids, which grows to hold it. New items are HL_NONE. */
static inline uint32_t *hl_id_at(hl_ids *ids, size_t index)
{
    while (ids->len <= index)
        HL_PUSH(*ids, HL_NONE);
    return &ids->at[index];
}

/* Starts fetching memory that will soon be needed. Without the empty statement, gcc takes a
 * function that only does this for one with no effect, and deletes the calls to it. */
static inline void hl_prefetch(const void *at)
{
    __builtin_prefetch(at);
    __asm__ volatile("");
}

#endif
