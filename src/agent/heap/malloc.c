/* Stands in for the malloc family. C++'s operator new and Rust's default allocator call it too. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/heap/heap.h"

#define ALLOCATORS(X) \
    X(malloc) X(calloc) X(realloc) X(free) X(posix_memalign) X(aligned_alloc) X(memalign) X(valloc)

static void free_at_start(void *block);

/* A thread's first allocation never passes, so those that do find these filled in. */
static struct {
#define MEMBER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
    ALLOCATORS(MEMBER)
} real = {.free = free_at_start};

static struct {
    uintptr_t start, size;
} allocator_library;

HL_THREAD_LOCAL unsigned hl_heap_reallocs;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*) */
extern void _cgo_topofstack(void) __attribute__((weak, visibility("default"))); /* Go's */
extern int __cxa_atexit(void (*)(void *), void *, void *);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */
#pragma weak dladdr1 /* musl has none. */

/* Such a library, like jemalloc, gets its memory from mmap, which must not count a second time. */
static void find_allocator_library(void)
{
    Dl_info library;
    Dl_info libc;
    if (!dladdr((void *)real.malloc, &library) || !dladdr((void *)HL_NEXT(confstr), &libc) ||
        library.dli_fbase == libc.dli_fbase)
        return;
    const Elf64_Ehdr *elf = library.dli_fbase;
    const Elf64_Phdr *segments = (const void *)((const char *)elf + elf->e_phoff);
    allocator_library.start = (uintptr_t)elf;
    for (size_t i = 0; i < elf->e_phnum; i++)
        if (segments[i].p_type == PT_LOAD)
            allocator_library.size = segments[i].p_vaddr + segments[i].p_memsz;
}

bool hl_heap_is_allocator(uintptr_t address)
{
    return address - allocator_library.start < allocator_library.size;
}

/* Starting a thread allocates, so this runs before there is a second one. An old dlsym calls
 * calloc, and does without if that fails. */
bool hl_heap_start(void)
{
    static bool has_begun;
    static bool has_functions;
    if (has_begun)
        return has_functions;
    has_begun = hl_heap_is_ignored = true;
    int programs_errno = errno;
#define LOOK_UP(name) real.name = HL_NEXT(name);
    ALLOCATORS(LOOK_UP)
    has_functions = true;
    find_allocator_library();
    hl_agent_connect();
    errno = programs_errno;
    hl_heap_is_ignored = false;
    return true;
}

static void free_at_start(void *block)
{
    if (hl_heap_start())
        real.free(block);
}

/* The rare paths are functions of their own, so that the usual ones need no stack frame. */
#define RARE __attribute__((noinline, cold)) static
#define NOTICE(call, size) \
    (hl_heap_start() ? hl_heap_notice(real.call, size, HL_HEAP_BY_MALLOC, caller) : NULL)

RARE void *noticed_malloc(size_t size, uintptr_t caller)
{
    return NOTICE(malloc(size), size);
}

HL_INTERPOSED void *malloc(size_t size)
{
    return hl_heap_passes(size) ? real.malloc(size) : noticed_malloc(size, HL_CALLER);
}

RARE void noticed_free(void *block)
{
    hl_heap_forget(block);
    real.free(block);
}

HL_INTERPOSED void free(void *block)
{
    if (hl_heap_is_marked(block))
        noticed_free(block);
    else
        real.free(block);
}

RARE void *noticed_calloc(size_t count, size_t size, uintptr_t caller)
{
    return NOTICE(calloc(count, size), count * size);
}

HL_INTERPOSED void *calloc(size_t count, size_t size)
{
    return hl_heap_passes(count * size) ? real.calloc(count, size)
                                        : noticed_calloc(count, size, HL_CALLER);
}

RARE void *noticed_realloc(void *block, size_t size, uintptr_t caller)
{
    if (hl_heap_is_marked(block))
        hl_heap_forget(block);
    return hl_heap_passes(size) ? real.realloc(block, size) : NOTICE(realloc(block, size), size);
}

/* It counts as a free and a new allocation. */
HL_INTERPOSED void *realloc(void *block, size_t size)
{
    hl_heap_reallocs++;
    return !hl_heap_is_marked(block) && hl_heap_passes(size)
               ? real.realloc(block, size)
               : noticed_realloc(block, size, HL_CALLER);
}

HL_INTERPOSED void *aligned_alloc(size_t alignment, size_t size)
{
    uintptr_t caller = HL_CALLER;
    return hl_heap_passes(size) ? real.aligned_alloc(alignment, size)
                                : NOTICE(aligned_alloc(alignment, size), size);
}

HL_INTERPOSED void *memalign(size_t alignment, size_t size)
{
    uintptr_t caller = HL_CALLER;
    return hl_heap_passes(size) ? real.memalign(alignment, size)
                                : NOTICE(memalign(alignment, size), size);
}

HL_INTERPOSED void *valloc(size_t size)
{
    uintptr_t caller = HL_CALLER;
    return hl_heap_passes(size) ? real.valloc(size) : NOTICE(valloc(size), size);
}

HL_INTERPOSED void *pvalloc(size_t size)
{
    uintptr_t caller = HL_CALLER;
    return hl_heap_passes(size) || !hl_heap_start()
               ? HL_NEXT(pvalloc)(size)
               : hl_heap_notice(HL_NEXT(pvalloc)(size), size, HL_HEAP_BY_MALLOC, caller);
}

HL_INTERPOSED int posix_memalign(void **block, size_t alignment, size_t size)
{
    if (hl_heap_passes(size))
        return real.posix_memalign(block, alignment, size);
    int error = hl_heap_start() ? real.posix_memalign(block, alignment, size) : ENOMEM;
    if (!error)
        hl_heap_notice(*block, size, HL_HEAP_BY_MALLOC, HL_CALLER);
    return error;
}

static void report(hl_heap_event_kind kind)
{
    hl_heap_report((hl_heap_event){.kind = kind}, 0);
}

static void report_exit(void *unused)
{
    (void)unused;
    /* A child of vfork has its parent's memory, which stays. */
    if (hl_agent_wants(HL_AGENT_HEAP) && hl_heap_stamp().pid == HL_SYSCALL(getpid))
        report(HL_HEAP_EXITED);
}

HL_INTERPOSED void _exit(int status) /* NOLINT(bugprone-reserved-identifier,cert-dcl*) */
{
    report_exit(NULL);
    for (;;)
        HL_SYSCALL(exit_group, status);
}

/* A program that merely takes malloc's address also has a symbol for it, but an undefined one. */
static bool program_has_own_malloc(void)
{
    void *first = dlsym(RTLD_DEFAULT, "malloc");
    Dl_info place;
    Dl_info agent;
    const Elf64_Sym *symbol = NULL;
    return dladdr1 && dladdr(&real, &agent) &&
           dladdr1(first, &place, (void **)&symbol, RTLD_DL_SYMENT) &&
           place.dli_fbase != agent.dli_fbase && symbol && symbol->st_shndx != SHN_UNDEF;
}

__attribute__((constructor)) static void start(void)
{
    hl_heap_start();
    int programs_errno = errno;
    hl_heap_is_ignored = true;
    hl_heap_stamps_start();
    hl_heap_stamp(); /* Before any child of vfork can. */
    if (program_has_own_malloc())
        report(HL_HEAP_HAS_OWN_MALLOC);
    if (_cgo_topofstack)
        report(HL_HEAP_HAS_GO);
    hl_heap_route_new();
    hl_heap_watch_python();
    /* Registered before the loader's handler and for no library, it runs after all destructors. */
    __cxa_atexit(report_exit, NULL, NULL);
    hl_heap_is_ignored = false;
    errno = programs_errno;
}
