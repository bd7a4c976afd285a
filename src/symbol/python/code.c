#include "symbol/python/code.h"

#include "base/word.h"

/* A program that embeds Python may have its own copy of PyCode_Type, so the name counts too. */
static bool is_code_type(const hl_python *python, const hl_python_memory *memory, uint64_t type)
{
    uint64_t address;
    char name[sizeof "code"];
    return type == python->code_type ||
           (hl_python_word(memory, type + HL_PYTHON_TP_NAME, &address) &&
            memory->read(memory->context, address, name, sizeof name) &&
            memcmp(name, "code", sizeof name) == 0);
}

bool hl_python_code_read(const hl_python *python, const hl_python_memory *memory, uint64_t address,
                         hl_python_code *out)
{
    const hl_python_layout *layout = python->layout;
    char bytes[UINT8_MAX + 1];
    size_t size = HL_MAX(layout->line_table, layout->first_traceable) + sizeof(uint64_t);
    if (!memory->read(memory->context, address, bytes, size) ||
        !is_code_type(python, memory, hl_load_le64(bytes + HL_PYTHON_OB_TYPE)))
        return false;
    *out = (hl_python_code){
        address,
        hl_load_le64(bytes + layout->name),
        hl_load_le64(bytes + layout->file),
        hl_load_le64(bytes + layout->line_table),
        hl_load_le64(bytes + HL_PYTHON_OB_SIZE),
        (int32_t)hl_load_le64(bytes + layout->flags),
        (int32_t)hl_load_le64(bytes + layout->first_line),
        layout->first_traceable ? (int32_t)hl_load_le64(bytes + layout->first_traceable) : 0,
    };
    return true;
}

/* Bytes of the process's memory, in order. */
typedef struct {
    const hl_python_memory *memory;
    uint64_t address, left;
    size_t at, count;
    bool has_failed;
    uint8_t held[128];
} stream;

/* -1 at the end. */
static inline int next_byte(stream *in)
{
    if (in->at == in->count) {
        in->at = 0;
        in->count = HL_MIN(in->left, sizeof in->held);
        if (in->count && !in->memory->read(in->memory->context, in->address, in->held, in->count)) {
            in->has_failed = true;
            in->count = in->left = 0;
        }
        if (in->count == 0)
            return -1;
        in->address += in->count;
        in->left -= in->count;
    }
    return in->held[in->at++];
}

/* 3.9: pairs of a step in the bytecode, and the step in lines that follows it. */
static int64_t line_in_lnotab(stream *in, int64_t offset)
{
    int64_t line = 0;
    for (int step; (step = next_byte(in)) >= 0 && (offset -= step) >= 0;)
        line += (int8_t)next_byte(in);
    return line;
}

/* 3.10: pairs of the length of a range of bytecode, and the step to its line. */
static int64_t line_in_ranges(stream *in, int64_t offset)
{
    enum { NO_LINE = -128 };
    int64_t line = 0;
    for (int length; offset >= 0 && (length = next_byte(in)) >= 0; offset -= length) {
        int8_t step = (int8_t)next_byte(in);
        line += step == NO_LINE ? 0 : step;
    }
    return line;
}

/* Six bits a byte, lowest first, and the sign in the lowest bit. */
static int64_t signed_number(stream *in)
{
    enum { MORE = 64, MOST_BITS = 36 };
    uint64_t value = 0;
    int byte = MORE;
    for (unsigned shift = 0; (byte & MORE) && shift < MOST_BITS; shift += 6) {
        byte = next_byte(in);
        value |= (uint64_t)(byte & (MORE - 1)) << shift;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* From 3.11: only an entry's first byte has its top bit set. It holds the entry's form, and how
 * many instructions it covers. */
static int64_t line_in_locations(stream *in, int64_t offset)
{
    enum { STARTS = 0x80, ONE_LINE = 10, NO_COLUMNS = 13, LONG = 14 };
    int64_t line = 0;
    for (int byte; offset >= 0 && (byte = next_byte(in)) >= 0;) {
        if (!(byte & STARTS))
            continue;
        int form = byte >> 3 & 15;
        if (form == NO_COLUMNS || form == LONG)
            line += signed_number(in);
        else if (form >= ONE_LINE && form < NO_COLUMNS)
            line += form - ONE_LINE;
        offset -= 2 * (int64_t)((byte & 7) + 1);
    }
    return line;
}

bool hl_python_code_line(const hl_python *python, const hl_python_memory *memory,
                         const hl_python_code *code, int64_t offset, uint32_t *line)
{
    const uint64_t largest_table = 1 << 24;
    stream in = {memory, code->line_table + HL_PYTHON_BYTES_DATA};
    if (!hl_python_word(memory, code->line_table + HL_PYTHON_OB_SIZE, &in.left) ||
        in.left > largest_table)
        return false;
    int64_t found = code->first_line;
    if (python->minor == 9)
        found += line_in_lnotab(&in, offset);
    else if (python->minor == 10)
        found += line_in_ranges(&in, offset);
    else
        found += line_in_locations(&in, offset);
    *line = (uint32_t)HL_MAX(found, code->first_line);
    return !in.has_failed;
}

/* Python holds a byte of a file's name that is not UTF-8 as a lone surrogate, U+DC80 to U+DCFF. */
static size_t encode(uint32_t point, char *out)
{
    if (point < 0x80 || point >> 7 == 0xdc80 >> 7) {
        *out = (char)point;
        return 1;
    }
    size_t size = 2 + (size_t)(point >= 0x800) + (point >= 0x10000);
    for (size_t i = size - 1; i > 0; i--, point >>= 6)
        out[i] = (char)(0x80 | (point & 0x3f));
    out[0] = (char)(0xf00U >> size | point);
    return size;
}

bool hl_python_text(const hl_python *python, const hl_python_memory *memory, uint64_t address,
                    char *out, size_t room, size_t *length)
{
    enum { IS_COMPACT = 1 << 5, IS_ASCII = 1 << 6, LONGEST_CHARACTER = 4 };
    char head[HL_PYTHON_STR_STATE + 1];
    if (!memory->read(memory->context, address, head, sizeof head))
        return false;
    uint64_t count = HL_MIN(hl_load_le64(head + HL_PYTHON_OB_SIZE), room);
    unsigned state = (uint8_t)head[HL_PYTHON_STR_STATE];
    unsigned width = state >> 2 & 7;
    uint64_t data = address + python->layout->wide_text;
    if (width != 1 && width != 2 && width != 4)
        return false;
    if (!(state & IS_COMPACT)) {
        if (!hl_python_word(memory, data, &data))
            return false;
    } else if (state & IS_ASCII) {
        *length = count;
        return memory->read(memory->context, address + python->layout->ascii_text, out, count);
    }
    stream in = {memory, data, count * width};
    for (*length = 0; count-- && room - *length >= LONGEST_CHARACTER;) {
        uint32_t point = 0;
        for (unsigned i = 0; i < width; i++)
            point |= (uint32_t)(uint8_t)next_byte(&in) << 8 * i;
        *length += encode(point, out + *length);
    }
    return !in.has_failed;
}
