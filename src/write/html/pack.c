#include "write/html/pack.h"

#include <math.h>

/* Differences of such numbers, doubled to hold a sign, are still exact in JavaScript. */
#define LARGEST_WHOLE 0x1p51

void hl_pack_strings(hl_pack *pack, const char *key, const hl_strings *strings)
{
    hl_pack_open(pack, key, '[');
    for (uint32_t id = 0; id < hl_strings_count(strings); id++)
        hl_pack_text(pack, NULL, hl_strings_get(strings, id));
    hl_pack_close(pack, ']');
}

/* A number is its code times `step`, over `divisor`. With a step of 0 the codes are doubles. */
typedef struct {
    uint64_t step;
    double divisor;
    bool rising;    /* A code is the difference from the number before. */
    bool has_signs; /* In the lowest bit of each code. */
} coding;

static bool to_wholes(const hl_numbers *numbers, double divisor, int64_t *wholes)
{
    for (size_t i = 0; i < numbers->len; i++) {
        double scaled = numbers->at[i] * divisor;
        if (!(fabs(scaled) < LARGEST_WHOLE))
            return false;
        wholes[i] = divisor == 1 ? (int64_t)scaled : llround(scaled);
        if ((double)wholes[i] / divisor != numbers->at[i])
            return false;
    }
    return true;
}

static coding encode(const hl_numbers *numbers, bool rising, int64_t *codes)
{
    coding how = {0, 1, rising};
    while (!to_wholes(numbers, how.divisor, codes)) {
        how.divisor *= 1000;
        if (how.divisor > 1e9) {
            memcpy(codes, numbers->at, numbers->len * sizeof *codes);
            return (coding){0, 1};
        }
    }
    for (size_t i = numbers->len; rising && i-- > 1;)
        codes[i] -= codes[i - 1];
    for (size_t i = 0; i < numbers->len; i++) {
        how.has_signs |= codes[i] < 0;
        if (how.step != 1)
            how.step = (uint64_t)hl_common_divisor(llabs(codes[i]), how.step);
    }
    how.step = HL_MAX(how.step, 1);
    for (size_t i = 0; i < numbers->len; i++) {
        int64_t code = how.step == 1 ? codes[i] : codes[i] / (int64_t)how.step;
        codes[i] = how.has_signs ? 2 * llabs(code) - (code < 0) : code;
    }
    return how;
}

/* All the lowest bytes come first, then the next, so that each plane gets its own Huffman code. */
static void add_column(hl_pack *pack, const char *key, hl_numbers *numbers, bool rising)
{
    size_t count = numbers->len;
    HL_AUTOFREE int64_t *codes = HL_NEW(int64_t, count);
    coding how = encode(numbers, rising, codes);
    uint64_t bits = how.step ? 0 : UINT64_MAX;
    for (size_t i = 0; i < count; i++)
        bits |= (uint64_t)codes[i];
    size_t offset = pack->planes.len;
    unsigned width = 0;
    for (; bits; bits >>= 8, width++) {
        char *plane = hl_buf_reserve(&pack->planes, count);
        for (size_t i = 0; i < count; i++)
            plane[i] = (char)((uint64_t)codes[i] >> 8 * width);
        pack->planes.len += count;
    }
    const uint64_t fields[] = {offset,     count,        width, how.step, (uint64_t)how.divisor,
                               how.rising, how.has_signs};
    hl_pack_open(pack, key, '{');
    hl_pack_open(pack, "$", '[');
    for (size_t i = 0; i < HL_COUNT(fields); i++)
        hl_pack_value(pack, NULL, hl_count(fields[i]));
    hl_pack_close(pack, ']');
    hl_pack_close(pack, '}');
    free(numbers->at);
    *numbers = (hl_numbers){0};
}

void hl_pack_column(hl_pack *pack, const char *key, hl_numbers *numbers)
{
    add_column(pack, key, numbers, false);
}

void hl_pack_rising_column(hl_pack *pack, const char *key, hl_numbers *numbers)
{
    add_column(pack, key, numbers, true);
}

/* The double that JavaScript would read from the number's JSON. */
static double nearest_double(hl_value value)
{
    if (value.kind == HL_VALUE_REAL)
        return value.real;
    hl_fixed whole = value.exact / HL_FIXED_ONE;
    return value.exact % HL_FIXED_ONE ? hl_fixed_to_double(value.exact) : (double)whole;
}

/* Whether the page shows every digit of a number that a double would round, such as a time in
 * nanoseconds since 1970. It then goes as text. */
static bool needs_text(const hl_column *column, hl_value cell)
{
    return (column->style == HL_AS_DIGITS || column->style == HL_AS_TEXT) &&
           cell.kind == HL_VALUE_EXACT && fabs(nearest_double(cell)) >= 0x1p53;
}

static void add_cell(hl_pack *pack, const hl_column *column, hl_value cell)
{
    hl_buf digits = {0};
    if (needs_text(column, cell)) {
        hl_format_fixed(&digits, cell.exact);
        cell = hl_text(hl_buf_str(&digits));
    }
    hl_pack_value(pack, NULL, cell);
    hl_buf_free(&digits);
}

static void add_cells(hl_pack *pack, const hl_table *table, size_t column)
{
    enum { FEWEST_PACKED = 64 };
    size_t rows = hl_table_rows(table);
    hl_numbers numbers = {0};
    bool rising = true;
    for (size_t row = 0; row < rows && rows >= FEWEST_PACKED; row++) {
        hl_value cell = hl_table_cell(table, row, column);
        if ((cell.kind != HL_VALUE_EXACT && cell.kind != HL_VALUE_REAL) ||
            needs_text(&table->columns[column], cell))
            break;
        rising &= row == 0 || nearest_double(cell) >= HL_LAST(numbers);
        HL_PUSH(numbers, nearest_double(cell));
    }
    if (rows && numbers.len == rows) {
        add_column(pack, "cells", &numbers, rising);
        return;
    }
    free(numbers.at);
    hl_pack_open(pack, "cells", '[');
    for (size_t row = 0; row < rows; row++)
        add_cell(pack, &table->columns[column], hl_table_cell(table, row, column));
    hl_pack_close(pack, ']');
}

static void add_columns(hl_pack *pack, const hl_table *table)
{
    static const char *const styles[] = {
        [HL_AS_TEXT] = "text", [HL_AS_NUMBER] = "number",   [HL_AS_DIGITS] = "digits",
        [HL_AS_NS] = "ns",     [HL_AS_PERCENT] = "percent", [HL_AS_US] = "us",
        [HL_AS_MS] = "ms",     [HL_AS_SECONDS] = "s",       [HL_AS_BYTES] = "bytes",
    };
    hl_pack_open(pack, "columns", '[');
    for (size_t i = 0; i < table->column_count; i++) {
        const hl_column *column = &table->columns[i];
        if (!column->key && !column->heading)
            continue;
        hl_pack_open(pack, NULL, '{');
        hl_pack_value(pack, "key", hl_text_or_null(hl_str_of(column->key)));
        hl_pack_value(pack, "heading",
                      column->heading ? hl_text(hl_str_of(column->heading)) : HL_NULL);
        hl_pack_text(pack, "style", hl_str_of(styles[column->style]));
        add_cells(pack, table, i);
        hl_pack_close(pack, '}');
    }
    hl_pack_close(pack, ']');
}

void hl_pack_document(hl_pack *pack, const char *key, const hl_document *document)
{
    static const char *const kinds[] = {
        [HL_PART_FIELD] = "field", [HL_PART_HEADING] = "heading", [HL_PART_PARAGRAPH] = "paragraph",
        [HL_PART_ITEM] = "item",   [HL_PART_COMMAND] = "command", [HL_PART_TABLE] = "table",
    };
    hl_pack_open(pack, key, '[');
    HL_EACH (const hl_part, part, document->parts) {
        hl_pack_open(pack, NULL, '{');
        hl_pack_text(pack, "kind", hl_str_of(kinds[part->kind]));
        hl_pack_value(pack, "key", hl_text_or_null(hl_str_of(part->key)));
        if (part->table)
            add_columns(pack, part->table);
        else
            hl_pack_value(pack, "value", part->value);
        hl_pack_close(pack, '}');
    }
    hl_pack_close(pack, ']');
}
