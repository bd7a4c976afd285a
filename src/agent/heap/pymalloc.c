/* CPython serves requests of up to 512 bytes from arenas of its own, and passes larger ones to
 * malloc. These hooks count the small ones, and keep the arenas from counting as well. Where
 * PYTHONMALLOC or `-X dev` chooses an allocator, Python replaces the hooks as it starts, and
 * whatever it then takes from malloc and mmap is counted. */
#include "agent/heap/heap.h"

enum { LARGEST_SMALL_REQUEST = 512, MEMORY_DOMAIN = 1, OBJECT_DOMAIN = 2 };

/* PyMemAllocatorEx and PyObjectArenaAllocator, which are the same in every version. */
typedef struct {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *block, size_t size);
    void (*free)(void *context, void *block);
} allocator;

typedef struct {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void (*free)(void *context, void *arena, size_t size);
} arena_allocator;

#define OPTIONAL __attribute__((weak, visibility("default")))
OPTIONAL void PyMem_GetAllocator(int domain, allocator *out);
OPTIONAL void PyMem_SetAllocator(int domain, allocator *given);
OPTIONAL void PyObject_GetArenaAllocator(arena_allocator *out);
OPTIONAL void PyObject_SetArenaAllocator(arena_allocator *given);
OPTIONAL void _Py_DecRefShared(void); /* NOLINT(bugprone-reserved-*,cert-*) */

static allocator real;
static arena_allocator real_arenas;
static bool is_hooked; /* The hooks are in use. */

/* A request for nothing also goes to malloc. */
static bool is_small(size_t size)
{
    return size - 1 < LARGEST_SMALL_REQUEST;
}

__attribute__((noinline, cold)) static void *noticed_malloc(void *context, size_t size,
                                                            uintptr_t caller)
{
    is_hooked = true;
    return hl_heap_notice(real.malloc(context, size), size, HL_HEAP_BY_PYMALLOC, caller);
}

static void *hook_malloc(void *context, size_t size)
{
    return !is_small(size) || hl_heap_passes(size) ? real.malloc(context, size)
                                                   : noticed_malloc(context, size, HL_CALLER);
}

static void *hook_calloc(void *context, size_t count, size_t size)
{
    return !is_small(count * size) || hl_heap_passes(count * size)
               ? real.calloc(context, count, size)
               : hl_heap_notice(real.calloc(context, count, size), count * size,
                                HL_HEAP_BY_PYMALLOC, HL_CALLER);
}

static void *hook_realloc(void *context, void *block, size_t size)
{
    if (hl_heap_is_marked(block))
        hl_heap_forget(block);
    unsigned reallocs = hl_heap_reallocs;
    block = real.realloc(context, block, size);
    /* A block that came from malloc stays there, however small it becomes. */
    return !is_small(size) || reallocs != hl_heap_reallocs || hl_heap_passes(size)
               ? block
               : hl_heap_notice(block, size, HL_HEAP_BY_PYMALLOC, HL_CALLER);
}

__attribute__((noinline, cold)) static void noticed_free(void *context, void *block)
{
    hl_heap_forget(block);
    real.free(context, block);
}

static void hook_free(void *context, void *block)
{
    if (hl_heap_is_marked(block))
        noticed_free(context, block);
    else
        real.free(context, block);
}

static void *hook_arena(void *context, size_t size)
{
    allocator current;
    if (!is_hooked)
        PyMem_GetAllocator(OBJECT_DOMAIN, &current);
    hl_heap_is_ignored = is_hooked = is_hooked || current.malloc == hook_malloc;
    void *arena = real_arenas.allocate(context, size);
    hl_heap_is_ignored = false;
    return arena;
}

void hl_heap_watch_python(void)
{
    /* A build without the GIL has no pymalloc, and allows no other allocator for its objects. */
    if (_Py_DecRefShared)
        hl_heap_report((hl_heap_event){.kind = HL_HEAP_HAS_FREE_THREADED_PYTHON}, 0);
    if (!hl_agent_wants(HL_AGENT_HEAP) || !PyObject_SetArenaAllocator || _Py_DecRefShared)
        return;
    /* A debug build has one function for all three domains, and so has one without pymalloc. */
    allocator of_memory;
    allocator of_raw_memory;
    PyMem_GetAllocator(0, &of_raw_memory);
    PyMem_GetAllocator(MEMORY_DOMAIN, &of_memory);
    PyMem_GetAllocator(OBJECT_DOMAIN, &real);
    if (of_memory.malloc != real.malloc || of_raw_memory.malloc == real.malloc)
        return;
    allocator hooks = {real.context, hook_malloc, hook_calloc, hook_realloc, hook_free};
    PyMem_SetAllocator(MEMORY_DOMAIN, &hooks);
    PyMem_SetAllocator(OBJECT_DOMAIN, &hooks);
    PyObject_GetArenaAllocator(&real_arenas);
    PyObject_SetArenaAllocator(
        &(arena_allocator){real_arenas.context, hook_arena, real_arenas.free});
}
