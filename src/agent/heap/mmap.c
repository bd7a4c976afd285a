/* Stands in for mmap and its kin. Each anonymous mapping that can be written is reported, since the
 * system call costs more than the report. libc's malloc and thread stacks do not come this way. */
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/heap/heap.h"

/* <sys/mman.h> may rename mmap to mmap64, and both must be defined. */
HL_INTERPOSED void *hl_mmap(void *hint, size_t size, int protection, int flags, int file,
                            off_t offset) __asm__("mmap");
HL_INTERPOSED void *hl_mmap64(void *hint, size_t size, int protection, int flags, int file,
                              off_t offset) __asm__("mmap64") __attribute__((alias("mmap")));

static void report_mapping(void *start, size_t size, uintptr_t caller)
{
    /* The mark tells mremap that the mapping counts. */
    if (hl_agent_wants(HL_AGENT_HEAP) && hl_heap_mark(start))
        hl_heap_report((hl_heap_event){(uintptr_t)start, size, HL_HEAP_BY_MMAP, HL_HEAP_CERTAIN,
                                       HL_HEAP_CERTAIN},
                       caller);
}

static void report_unmapping(void *start, size_t size)
{
    hl_heap_unmark(start);
    hl_heap_report((hl_heap_event){(uintptr_t)start, size, .kind = HL_HEAP_UNMAPPED}, 0);
}

static bool counts(uintptr_t caller)
{
    return hl_heap_start() && !hl_heap_is_ignored && !hl_heap_is_allocator(caller);
}

void *hl_mmap(void *hint, size_t size, int protection, int flags, int file, off_t offset)
{
    void *start = HL_NEXT(mmap)(hint, size, protection, flags, file, offset);
    if (start == MAP_FAILED || !counts(HL_CALLER))
        return start;
    if (flags & MAP_FIXED)
        report_unmapping(start, size);
    if ((flags & MAP_ANONYMOUS) && (protection & PROT_WRITE))
        report_mapping(start, size, HL_CALLER);
    return start;
}

HL_INTERPOSED int munmap(void *start, size_t size)
{
    if (counts(HL_CALLER))
        report_unmapping(start, size);
    return HL_NEXT(munmap)(start, size);
}

HL_INTERPOSED void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    void *target = flags & ~MREMAP_MAYMOVE ? va_arg(rest, void *) : NULL;
    va_end(rest);
    bool is_known = counts(HL_CALLER) && hl_heap_is_marked(old);
    if (is_known)
        report_unmapping(old, old_size);
    void *start = HL_NEXT(mremap)(old, old_size, size, flags, target);
    if (is_known && start == MAP_FAILED)
        report_mapping(old, old_size, HL_CALLER);
    else if (is_known)
        report_mapping(start, size, HL_CALLER);
    return start;
}
