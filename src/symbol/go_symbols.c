/* Go's runtime has a table of functions for its own tracebacks, which stripping leaves in place.
 * `go run` and `go test` strip. This is its layout from Go 1.18 on, for 64 bits. */
#include "base/word.h"
#include "symbol/elf_symbols.h"

enum { AT_COUNT = 8, AT_TEXT = 24, AT_NAMES = 32, AT_FUNCTIONS = 64, HEADER_SIZE = 72, ENTRY = 8 };

static bool has_known_layout(hl_str table)
{
    return table.len >= HEADER_SIZE && (table.ptr[0] & 0xfe) == 0xf0 &&
           hl_str_starts(hl_str_from(table, 1), HL_S("\xff\xff\xff")) && table.ptr[7] == 8;
}

/* The rest of the table from the offset that its header has `at`. */
static hl_str part_of(hl_str table, size_t at)
{
    return hl_str_from(table, HL_MIN(hl_load_le64(table.ptr + at), table.len));
}

/* An entry is a function's offset in the code, and that of its record. The last only ends. */
static uint32_t start_of(hl_str functions, size_t index)
{
    return (uint32_t)hl_load_le64(functions.ptr + index * ENTRY);
}

static const char *name_of(hl_str functions, size_t index, hl_str names)
{
    size_t record = hl_load_le64(functions.ptr + index * ENTRY) >> 32;
    size_t at =
        record + ENTRY <= functions.len ? hl_load_le64(functions.ptr + record) >> 32 : SIZE_MAX;
    return at < names.len && memchr(names.ptr + at, 0, names.len - at) ? names.ptr + at : NULL;
}

void hl_elf_read_go_symbols(Elf *elf, hl_symbol_table *out)
{
    enum { MOST_PADDING = 64 };
    GElf_Shdr header;
    Elf_Scn *section = hl_elf_section(elf, ".gopclntab", &header);
    Elf_Data *data = section ? hl_dw.elf_getdata(section, NULL) : NULL;
    hl_str table = data && data->d_buf ? (hl_str){data->d_buf, data->d_size} : (hl_str){0};
    if (!has_known_layout(table) || !hl_elf_section(elf, ".text", &header))
        return;
    hl_str functions = part_of(table, AT_FUNCTIONS);
    uint64_t count = hl_load_le64(table.ptr + AT_COUNT);
    if (count >= functions.len / ENTRY)
        return;
    /* Newer versions leave the start out. It is that of the section, unless C code shares that. */
    uint64_t text = hl_load_le64(table.ptr + AT_TEXT);
    if (!text && header.sh_size - start_of(functions, count) > MOST_PADDING)
        return;
    text = text ? text : header.sh_addr;
    for (size_t i = 0; i < count; i++) {
        const char *name = name_of(functions, i, part_of(table, AT_NAMES));
        if (name)
            HL_PUSH(*out, (hl_symbol){text + start_of(functions, i),
                                      text + start_of(functions, i + 1), .name = name});
    }
}
