#include "symbol/library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <sys/mman.h>

/* dlopen sets no errno, so a lack of address space would pass for a library that is not there. */
static void need_room_for_a_library(void)
{
    const size_t room = 8 << 20;
    void *probe = mmap(NULL, room, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (probe == MAP_FAILED)
        hl_mem_exhausted();
    munmap(probe, room);
}

hl_library_state hl_library_load(const char *file, const char *names, void *functions)
{
    void *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    if (!library) {
        need_room_for_a_library();
        return HL_LIBRARY_MISSING;
    }
    hl_str word;
    char *next = functions;
    for (hl_str rest = hl_str_trim(hl_str_of(names)); hl_str_split(&rest, ' ', &word);) {
        char name[64];
        snprintf(name, sizeof name, "%.*s", HL_STR_ARG(word));
        void *function = dlsym(library, name);
        if (!function)
            return HL_LIBRARY_TOO_OLD;
        memcpy(next, (const void *)&function, sizeof function);
        next += sizeof function;
    }
    return HL_LIBRARY_LOADED;
}
