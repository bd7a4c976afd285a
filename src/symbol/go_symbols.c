/* Go's runtime has a table of functions for its own tracebacks, which stripping leaves in place.
 * `go run` and `go test` strip. This is its layout from Go 1.18 on, for 64 bits. */
#include "base/sort.h"
#include "base/word.h"
#include "io/proto.h"
#include "symbol/elf_symbols.h"

enum {
    AT_INSTRUCTION_SIZE = 6,
    AT_COUNT = 8,
    AT_TEXT = 24,
    AT_NAMES = 32,
    AT_VALUES = 56,
    AT_FUNCTIONS = 64,
    HEADER_SIZE = 72,
    ENTRY = 8,
    AT_FRAME_SIZES = 16, /* In a function's record. */
};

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

typedef struct {
    hl_str whole, functions;
    uint64_t count;
    uint64_t text; /* The address that the functions' offsets count from. */
} go_table;

static bool find_table(Elf *elf, go_table *out)
{
    enum { MOST_PADDING = 64 };
    GElf_Shdr header;
    Elf_Scn *section = hl_elf_section(elf, ".gopclntab", &header);
    Elf_Data *data = section ? hl_dw.elf_getdata(section, NULL) : NULL;
    hl_str table = data && data->d_buf ? (hl_str){data->d_buf, data->d_size} : (hl_str){0};
    if (!has_known_layout(table) || !hl_elf_section(elf, ".text", &header))
        return false;
    *out = (go_table){table, part_of(table, AT_FUNCTIONS), hl_load_le64(table.ptr + AT_COUNT),
                      hl_load_le64(table.ptr + AT_TEXT)};
    if (out->count >= out->functions.len / ENTRY)
        return false;
    if (out->text)
        return true;
    /* Newer versions leave the start out. It is that of the section, unless C code shares that. */
    out->text = header.sh_addr;
    return header.sh_size - start_of(out->functions, out->count) <= MOST_PADDING;
}

void hl_elf_read_go_symbols(Elf *elf, hl_symbol_table *out)
{
    go_table table;
    if (!find_table(elf, &table))
        return;
    for (size_t i = 0; i < table.count; i++) {
        const char *name = name_of(table.functions, i, part_of(table.whole, AT_NAMES));
        if (name)
            HL_PUSH(*out, (hl_symbol){table.text + start_of(table.functions, i),
                                      table.text + start_of(table.functions, i + 1), .name = name});
    }
}

/* How far the function has moved the stack pointer at `offset` into it, or -1. The table has pairs
 * of varints: a change in that, zigzag encoded, and the length of code for which it then holds. */
static int32_t frame_size_at(const go_table *table, size_t index, uint64_t offset)
{
    size_t field = (hl_load_le64(table->functions.ptr + index * ENTRY) >> 32) + AT_FRAME_SIZES;
    if (field + ENTRY > table->functions.len)
        return -1;
    hl_str values = part_of(table->whole, AT_VALUES);
    size_t start = (uint32_t)hl_load_le64(table->functions.ptr + field);
    hl_proto pairs =
        hl_proto_over(hl_str_from(values, start ? HL_MIN(start, values.len) : values.len));
    uint32_t size = UINT32_MAX;
    for (uint64_t end = 0; end <= offset;) {
        uint64_t change;
        uint64_t length;
        if (!hl_proto_varint(&pairs, &change) || !change || !hl_proto_varint(&pairs, &length))
            return -1;
        size += (uint32_t)(change & 1 ? ~(change >> 1) : change >> 1);
        end += length * (uint8_t)table->whole.ptr[AT_INSTRUCTION_SIZE];
    }
    return size < INT32_MAX / 2 ? (int32_t)size : -1;
}

const hl_cfi_rule *hl_elf_go_rule(Elf *elf, hl_cpu cpu, uint64_t address, hl_arena *arena)
{
    enum { X86_64_RETURN = 16, ARM64_LINK = 30, WORD = 8 };
    go_table table;
    if (!find_table(elf, &table))
        return NULL;
    uint64_t offset = address - table.text;
    size_t next = HL_COUNT_LEADING(i, table.count + 1, start_of(table.functions, i) <= offset);
    if (next == 0 || next > table.count)
        return NULL;
    int32_t size = frame_size_at(&table, next - 1, offset - start_of(table.functions, next - 1));
    if (size < 0)
        return NULL;
    hl_cfi_rule *rule = hl_arena_alloc(arena, 1, sizeof *rule + sizeof *rule->recipes);
    *rule = (hl_cfi_rule){.cfa_offset = size,
                          .cfa_register = (uint8_t)hl_stack_pointer_of(cpu),
                          .return_register = ARM64_LINK,
                          .is_go = true};
    if (cpu == HL_CPU_X86_64) {
        rule->cfa_offset += WORD;
        rule->return_register = X86_64_RETURN;
        rule->recipes[rule->recipe_count++] =
            (hl_cfi_recipe){.offset = -WORD, .target = X86_64_RETURN};
    }
    return rule;
}
