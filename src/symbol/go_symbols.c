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
    AT_UNITS = 40,
    AT_FILES = 48,
    AT_VALUES = 56,
    AT_FUNCTIONS = 64,
    HEADER_SIZE = 72,
    ENTRY = 8,
};

/* A function's record. Its tables are offsets from AT_VALUES. From Go 1.20 on it ends as here, and
 * is followed by `extra_table_count` more tables, and `data_count` offsets of its data. */
typedef struct {
    uint32_t entry, name, arguments, defer_return;
    uint32_t frame_sizes, files, lines;
    uint32_t extra_table_count, unit, start_line;
    uint8_t id, flags, unused, data_count;
} go_function;

/* A call that was inlined. The file and line of the instruction at `caller` are the call's. */
typedef struct {
    uint32_t id, name, caller, start_line;
} go_inlined_call;

enum { TABLE_OF_INLINED_CALLS = 2, DATA_OF_INLINED_CALLS = 3, DEEPEST_INLINING = 256 };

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

/* Null unless a whole text starts there. */
static const char *text_at(hl_str texts, size_t at)
{
    return at < texts.len && memchr(texts.ptr + at, 0, texts.len - at) ? texts.ptr + at : NULL;
}

/* All ones past the end. */
static uint32_t item_of(hl_str words, uint64_t index)
{
    uint32_t word = UINT32_MAX;
    if (index < words.len / sizeof word)
        memcpy(&word, words.ptr + index * sizeof word, sizeof word);
    return word;
}

static const char *name_of(hl_str functions, size_t index, hl_str names)
{
    size_t record = hl_load_le64(functions.ptr + index * ENTRY) >> 32;
    size_t at =
        record + ENTRY <= functions.len ? hl_load_le64(functions.ptr + record) >> 32 : SIZE_MAX;
    return text_at(names, at);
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

typedef struct {
    go_table table;
    go_function record;
    hl_str after_record;
    uint32_t size;
    uint64_t offset; /* Of the address that it was found by. */
} go_code;

static bool find_function(Elf *elf, uint64_t address, go_code *out)
{
    if (!find_table(elf, &out->table))
        return false;
    hl_str functions = out->table.functions;
    uint64_t offset = address - out->table.text;
    size_t next = HL_COUNT_LEADING(i, out->table.count + 1, start_of(functions, i) <= offset);
    if (next == 0 || next > out->table.count)
        return false;
    size_t record = hl_load_le64(functions.ptr + (next - 1) * ENTRY) >> 32;
    if (record + sizeof out->record > functions.len)
        return false;
    memcpy(&out->record, functions.ptr + record, sizeof out->record);
    out->after_record = hl_str_from(functions, record + sizeof out->record);
    out->size = start_of(functions, next) - start_of(functions, next - 1);
    out->offset = offset - start_of(functions, next - 1);
    return true;
}

/* What a function's table, which begins at `start`, has for `offset` into its code; or -1. A table
 * has pairs of varints: a change in the value, zigzag encoded, and the length of code for which it
 * then holds. */
static int32_t value_at(const go_table *table, uint32_t start, uint64_t offset)
{
    hl_str values = part_of(table->whole, AT_VALUES);
    hl_proto pairs =
        hl_proto_over(hl_str_from(values, start ? HL_MIN(start, values.len) : values.len));
    uint32_t value = UINT32_MAX;
    for (uint64_t end = 0; end <= offset;) {
        uint64_t change;
        uint64_t length;
        if (!hl_proto_varint(&pairs, &change) || (!change && end) ||
            !hl_proto_varint(&pairs, &length))
            return -1;
        value += (uint32_t)(change & 1 ? ~(change >> 1) : change >> 1);
        end += length * (uint8_t)table->whole.ptr[AT_INSTRUCTION_SIZE];
    }
    return value < INT32_MAX / 2 ? (int32_t)value : -1;
}

const hl_cfi_rule *hl_elf_go_rule(Elf *elf, hl_cpu cpu, uint64_t address, hl_arena *arena)
{
    enum { X86_64_RETURN = 16, ARM64_LINK = 30, WORD = 8 };
    go_code code;
    int32_t size = find_function(elf, address, &code)
                       ? value_at(&code.table, code.record.frame_sizes, code.offset)
                       : -1;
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

/* From `address` to the end of its section. */
static hl_str bytes_at(Elf *elf, uint64_t address)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = hl_dw.elf_nextscn(elf, section));) {
        if (!hl_dw.gelf_getshdr(section, &header) || !header.sh_addr ||
            address - header.sh_addr >= header.sh_size)
            continue;
        Elf_Data *data = hl_dw.elf_getdata(section, NULL);
        if (data && data->d_buf && data->d_size == header.sh_size)
            return hl_str_from((hl_str){data->d_buf, data->d_size}, address - header.sh_addr);
    }
    return (hl_str){0};
}

/* The runtime's description of the program starts with the address of the table, and then that of
 * the names in it. */
uint64_t hl_elf_go_function_data(Elf *elf)
{
    enum { WORD = 8, AT_FUNCTION_DATA = 40 * WORD };
    GElf_Shdr table;
    GElf_Shdr module;
    if (!hl_elf_section(elf, ".gopclntab", &table) ||
        !(hl_elf_section(elf, ".go.module", &module) || hl_elf_section(elf, ".noptrdata", &module)))
        return 0;
    hl_str header = bytes_at(elf, table.sh_addr);
    hl_str words = bytes_at(elf, module.sh_addr);
    for (size_t at = 0; header.len >= HEADER_SIZE && at + AT_FUNCTION_DATA + WORD <= words.len;
         at += WORD)
        if (hl_load_le64(words.ptr + at) == table.sh_addr &&
            hl_load_le64(words.ptr + at + WORD) ==
                table.sh_addr + hl_load_le64(header.ptr + AT_NAMES))
            return hl_load_le64(words.ptr + at + AT_FUNCTION_DATA);
    return 0;
}

static hl_place place_at(const go_code *code, uint64_t offset, const char *name,
                         uint32_t start_line)
{
    hl_str whole = code->table.whole;
    int32_t file = value_at(&code->table, code->record.files, offset);
    int32_t line = value_at(&code->table, code->record.lines, offset);
    if (file < 0 || line < 0)
        return (hl_place){name};
    uint32_t path = item_of(part_of(whole, AT_UNITS), (uint64_t)code->record.unit + (uint32_t)file);
    return (hl_place){name, text_at(part_of(whole, AT_FILES), path), (uint32_t)line, start_line};
}

/* Adds the places innermost first. False if the inlined calls are not where they are expected, as
 * in a later version of Go they may not be. */
static bool add_places(const go_code *code, hl_str calls, hl_places *out)
{
    const go_function *function = &code->record;
    hl_str names = part_of(code->table.whole, AT_NAMES);
    uint32_t table = function->extra_table_count > TABLE_OF_INLINED_CALLS
                         ? item_of(code->after_record, TABLE_OF_INLINED_CALLS)
                         : 0;
    uint64_t offset = code->offset;
    for (int depth = 0; depth < DEEPEST_INLINING; depth++) {
        int32_t index = value_at(&code->table, table, offset);
        if (index < 0) {
            HL_PUSH(*out,
                    place_at(code, offset, text_at(names, function->name), function->start_line));
            return HL_LAST(*out).name != NULL;
        }
        go_inlined_call call;
        if ((size_t)index >= calls.len / sizeof call)
            return false;
        memcpy(&call, calls.ptr + (size_t)index * sizeof call, sizeof call);
        if (!text_at(names, call.name) || (call.name && names.ptr[call.name - 1]) ||
            call.caller >= code->size)
            return false;
        HL_PUSH(*out, place_at(code, offset, text_at(names, call.name), call.start_line));
        offset = call.caller;
    }
    return false;
}

bool hl_elf_go_describe(Elf *elf, uint64_t function_data, uint64_t address, hl_detail detail,
                        hl_places *out)
{
    go_code code;
    if (!find_function(elf, address, &code) || !(code.table.whole.ptr[0] & 1)) /* Before 1.20. */
        return false;
    uint32_t data =
        item_of(code.after_record, (uint64_t)code.record.extra_table_count + DATA_OF_INLINED_CALLS);
    bool has_calls = function_data && code.record.data_count > DATA_OF_INLINED_CALLS;
    HL_AUTOFREE hl_places places = {0};
    bool ok =
        add_places(&code, has_calls ? bytes_at(elf, function_data + data) : (hl_str){0}, &places);
    for (size_t i = places.len; ok && i-- > (detail.inlined ? 0 : places.len - 1);)
        HL_PUSH(*out, detail.lines ? places.at[i] : (hl_place){places.at[i].name});
    return ok;
}
