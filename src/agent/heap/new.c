/* Stands in for C++'s operators new and delete.
 *
 * Those of the C++ library call malloc and free, so they are seen anyway. Those of jemalloc or
 * tcmalloc go straight to that library's heap, and are led through its malloc and free instead.
 * All others are left to do as they would without the agent. */
#include <dlfcn.h>
#include <elf.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "agent/heap/heap.h"

/* The names are mangled: `nw` is new, `na` new[], `dl` delete and `da` delete[]. After the first
 * argument come a size (`m`), an alignment, or std::nothrow. Each takes one register, so passing
 * three on serves every form. */
#define PLAIN_NEWS(X) X(_Znwm) X(_Znam) X(_ZnwmRKSt9nothrow_t) X(_ZnamRKSt9nothrow_t)
#define ALIGNED_NEWS(X)                   \
    X(_ZnwmSt11align_val_t)               \
    X(_ZnamSt11align_val_t)               \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t) \
    X(_ZnamSt11align_val_tRKSt9nothrow_t)
#define PLAIN_FORMS(X, name) X(name) X(name##m) X(name##RKSt9nothrow_t)
#define ALIGNED_FORMS(X, name) \
    X(name##St11align_val_t) X(name##mSt11align_val_t) X(name##St11align_val_tRKSt9nothrow_t)
#define FORMS_OF(X, name) PLAIN_FORMS(X, name) ALIGNED_FORMS(X, name)
#define DELETES(X) FORMS_OF(X, _ZdlPv) FORMS_OF(X, _ZdaPv)

typedef void *new_operator(size_t size, uintptr_t second, uintptr_t third);
typedef void delete_operator(void *block, uintptr_t second, uintptr_t third);

static enum { UNDECIDED, PASS_ON, USE_MALLOC } route;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*,bugprone-macro-parentheses) */
extern HL_HIDDEN const Elf64_Ehdr __ehdr_start;
extern HL_HIDDEN const Elf64_Dyn _DYNAMIC[];

static struct {
#define NEW_MEMBER(name) new_operator *name;
#define DELETE_MEMBER(name) delete_operator *name;
    PLAIN_NEWS(NEW_MEMBER) ALIGNED_NEWS(NEW_MEMBER) DELETES(DELETE_MEMBER)
} real;

static bool uses_malloc(void)
{
    if (__builtin_expect(__atomic_load_n(&route, __ATOMIC_ACQUIRE) == UNDECIDED, 0))
        hl_heap_route_new();
    return route == USE_MALLOC;
}

/* When malloc fails, the real operator calls the program's handler or throws. */
#define DEFINE_NEW(name, call)                                               \
    HL_INTERPOSED new_operator name;                                         \
    void *name(size_t size, uintptr_t second, uintptr_t third)               \
    {                                                                        \
        void *block = uses_malloc() || !real.name ? call : NULL;             \
        return block || !real.name ? block : real.name(size, second, third); \
    }
#define DEFINE_PLAIN_NEW(name) DEFINE_NEW(name, malloc(size))
#define DEFINE_ALIGNED_NEW(name) DEFINE_NEW(name, memalign(second, size))
#define DEFINE_DELETE(name)                                   \
    HL_INTERPOSED delete_operator name;                       \
    void name(void *block, uintptr_t second, uintptr_t third) \
    {                                                         \
        if (uses_malloc() || !real.name)                      \
            free(block);                                      \
        else                                                  \
            real.name(block, second, third);                  \
    }
PLAIN_NEWS(DEFINE_PLAIN_NEW)
ALIGNED_NEWS(DEFINE_ALIGNED_NEW)
DELETES(DEFINE_DELETE)
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*,bugprone-macro-parentheses) */

/* Renames the operators in the agent's own table of symbols, so that a library that is opened later
 * does not find them. It may bring operators of its own, which nothing here could pass on to. */
static void withdraw_operators(void)
{
    uint64_t base = (uintptr_t)&__ehdr_start;
    uint64_t names = 0;
    uint64_t size = 0;
    for (const Elf64_Dyn *entry = _DYNAMIC; entry->d_tag != DT_NULL; entry++) {
        /* glibc adds the base to addresses, and musl does not. */
        if (entry->d_tag == DT_STRTAB)
            names = entry->d_un.d_ptr + (entry->d_un.d_ptr < base ? base : 0);
        else if (entry->d_tag == DT_STRSZ)
            size = entry->d_un.d_val;
    }
    const Elf64_Phdr *first = hl_agent_pointer(base + __ehdr_start.e_phoff);
    while (first->p_type != PT_LOAD)
        first++;
    int protection = PROT_READ | (first->p_flags & PF_X ? PROT_EXEC : 0);
    if (names + size > base + first->p_memsz ||
        HL_SYSCALL(mprotect, base, first->p_memsz, protection | PROT_WRITE) != 0)
        return;
    char *text = hl_agent_pointer(names);
    for (size_t at = 1; at + 1 < size; at++)
        if (!text[at - 1] && text[at] == '_' && text[at + 1] == 'Z')
            text[at] = '.';
    HL_SYSCALL(mprotect, base, first->p_memsz, protection);
}

void hl_heap_route_new(void)
{
    if (route != UNDECIDED)
        return;
    hl_heap_start();
    bool was_ignored = hl_heap_is_ignored;
    hl_heap_is_ignored = true;
#define LOOK_UP(name) real.name = (__typeof__(real.name))dlsym(RTLD_NEXT, #name);
    LOOK_UP(_Znwm)
    if (real._Znwm) {
        PLAIN_NEWS(LOOK_UP) ALIGNED_NEWS(LOOK_UP) DELETES(LOOK_UP)
    }
    if (dlerror()) /* The second call frees the message. */
        dlerror();
    bool bypasses_malloc = hl_heap_is_allocator((uintptr_t)real._Znwm);
    if (!bypasses_malloc)
        withdraw_operators();
    hl_heap_is_ignored = was_ignored;
    __atomic_store_n(&route, bypasses_malloc ? USE_MALLOC : PASS_ON, __ATOMIC_RELEASE);
}
