/* csv.h: rows of delimited text, as programs write them and as spreadsheets save them again. */
#ifndef HL_CSV_H
#define HL_CSV_H

#include "base/number.h"

/* The delimiters that a header is tried with. */
#define HL_CSV_DELIMITERS ",;\t|"

typedef HL_VEC(hl_str) hl_csv_cells;

/* Replaces `cells` with the first `most` of the line's, less blanks and enclosing quotes. A doubled
 * quote inside a cell stays doubled. A cell cannot hold a line break. */
void hl_csv_split(hl_str line, char delimiter, size_t most, hl_csv_cells *cells);

/* Whether the two are equal, ignoring case, and blanks and underscores in the cell. */
bool hl_csv_is_named(hl_str cell, const char *name);

typedef enum {
    HL_CSV_NUMBER,
    HL_CSV_MISSING, /* Empty, NA, N/A, NaN, an infinity, null or a dash. */
    HL_CSV_NOT_NUMBER,
} hl_csv_reading;

/* Reads a signed decimal. One comma is a decimal comma: the caller rules out numbers that are large
 * enough for it to be a thousands mark. With both marks, the last is the decimal one. */
hl_csv_reading hl_csv_number(hl_str cell, hl_fixed *out);

#endif
