#include "io/csv.h"

/* Where the quote is that closes the one at `open`. */
static size_t find_closing_quote(hl_str line, size_t open)
{
    for (size_t at = open + 1; at < line.len; at++) {
        if (line.ptr[at] != '"')
            continue;
        if (at + 1 == line.len || line.ptr[at + 1] != '"')
            return at;
        at++;
    }
    return HL_NOWHERE;
}

void hl_csv_split(hl_str line, char delimiter, size_t most, hl_csv_cells *cells)
{
    cells->len = 0;
    for (size_t at = 0; at <= line.len && cells->len < most; at++) {
        while (at < line.len && line.ptr[at] == ' ')
            at++;
        size_t start = at;
        size_t close =
            at < line.len && line.ptr[at] == '"' ? find_closing_quote(line, at) : HL_NOWHERE;
        if (close != HL_NOWHERE)
            at = close;
        while (at < line.len && line.ptr[at] != delimiter)
            at++;
        HL_PUSH(*cells, hl_str_trim(close == HL_NOWHERE ? hl_str_slice(line, start, at)
                                                        : hl_str_slice(line, start + 1, close)));
    }
}

bool hl_csv_is_named(hl_str cell, const char *name)
{
    for (size_t i = 0; i < cell.len; i++) {
        char c = cell.ptr[i];
        if (c && (c == *name || (hl_is_alpha(c) && (c ^ 0x20) == *name)))
            name++;
        else if (c != ' ' && c != '_')
            return false;
    }
    return *name == '\0';
}

static bool is_missing(hl_str cell)
{
    static const char *const words[] = {"", "NA", "N/A", "#N/A", "NaN", "inf", "infinity", "null"};
    for (size_t i = 0; i < HL_COUNT(words); i++)
        if (hl_csv_is_named(cell, words[i]))
            return true;
    return false;
}

static bool parse_with_commas(hl_str cell, hl_fixed *out)
{
    char plain[64];
    size_t comma = hl_str_find_last_byte(cell, ',');
    size_t point = hl_str_find_last_byte(cell, '.');
    if (comma == HL_NOWHERE || cell.len > sizeof plain)
        return false;
    bool comma_is_decimal =
        point == HL_NOWHERE ? hl_str_find_byte(cell, ',') == comma : comma > point;
    size_t len = 0;
    for (size_t i = 0; i < cell.len; i++) {
        char c = cell.ptr[i];
        if (c != (comma_is_decimal ? '.' : ','))
            plain[len++] = (char)(c == ',' ? '.' : c);
    }
    return hl_parse_fixed((hl_str){plain, len}, out);
}

hl_csv_reading hl_csv_number(hl_str cell, hl_fixed *out)
{
    bool negative = hl_str_take(&cell, HL_S("-"));
    if (!negative)
        hl_str_take(&cell, HL_S("+"));
    if (!hl_parse_fixed(cell, out) && !parse_with_commas(cell, out))
        return is_missing(cell) ? HL_CSV_MISSING : HL_CSV_NOT_NUMBER;
    *out = negative ? -*out : *out;
    return HL_CSV_NUMBER;
}
