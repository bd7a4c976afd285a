#include "symbol/library.h"

#include <dlfcn.h>
#include <stdio.h>

enum { LIBRARY_BYTES = 8 << 20 };

hl_library_state hl_library_load(const char *file, const char *names, void *functions)
{
    void *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    if (!library) {
        hl_mem_require_room(LIBRARY_BYTES); /* dlopen sets no errno. */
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
