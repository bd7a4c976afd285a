/* hotlap's reader of Python's objects, as a library for oracle.py. */
#include <dlfcn.h>

#include "symbol/python/code.c"
#include "symbol/python/versions.c"

static bool read_memory(void *context, uint64_t address, void *out, size_t size)
{
    return memcpy(out, (void *)address, size);
}

static uint64_t find(void *context, const char *name)
{
    return (uint64_t)dlsym(dlopen(NULL, RTLD_LAZY), name);
}

static const hl_python_memory memory = {read_memory};
static hl_python python;

__attribute__((constructor)) static void identify(void)
{
    hl_python_identify(find, NULL, &memory, &python);
}

int line_of(uint64_t address, long offset)
{
    hl_python_code code;
    uint32_t line;
    bool ok = hl_python_code_read(&python, &memory, address, &code) &&
              hl_python_code_line(&python, &memory, &code, offset, &line);
    return ok ? (int)line : -1;
}

const char *text_of(uint64_t address)
{
    static char text[256];
    size_t length;
    if (!hl_python_text(&python, &memory, address, text, sizeof text - 1, &length))
        return NULL;
    text[length] = 0;
    return text;
}
