/* binary.h for a build without elfutils. No binary opens, so the rest is never reached. */
#include "symbol/binary.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

const char *hl_binaries_unreadable(void)
{
    return "this hotlap was built without libdw; install elfutils (libdw-dev on Debian) and build "
           "it again";
}

hl_binary *hl_binary_open(const char *path)
{
    return NULL;
}

hl_binary *hl_binary_open_vdso(void)
{
    return NULL;
}

void hl_binary_close(hl_binary *binary)
{
}

const hl_binary_facts *hl_binary_about(const hl_binary *binary)
{
    abort();
}

void hl_binary_unload(hl_binary *binary)
{
    abort();
}

bool hl_binary_has_changed(const hl_binary *binary)
{
    abort();
}

bool hl_binary_use_debug_file(hl_binary *binary, const char *path)
{
    abort();
}

bool hl_binary_offset_of(const hl_binary *binary, uint64_t address, uint64_t *offset)
{
    abort();
}

uint64_t hl_binary_export(hl_binary *binary, const char *name)
{
    abort();
}

bool hl_binary_describe(hl_binary *binary, uint64_t offset, hl_detail detail, hl_places *out)
{
    abort();
}

bool hl_binary_code_at(hl_binary *binary, uint64_t offset, hl_symbol_code *out)
{
    abort();
}

bool hl_binary_has_label(hl_binary *binary, uint64_t offset)
{
    abort();
}

const hl_cfi_rule *hl_binary_rule(hl_binary *binary, uint64_t offset)
{
    abort();
}

/* NOLINTEND(misc-unused-parameters) */
