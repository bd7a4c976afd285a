/* A table with a column for each series, or with the series' name in a column. */
#include <math.h>

#include "base/utf8.h"
#include "io/csv.h"
#include "read/format.h"
#include "read/history/builder.h"

enum { MOST_COLUMNS = 100000, MOST_TITLE_LINES = 10 };

/* Whether every comma stands before three digits, as in 1,234,567. */
static bool may_be_grouped(hl_str cell)
{
    size_t comma = hl_str_find_byte(cell, ',');
    return comma != HL_NOWHERE && comma > 0 && comma <= 4 && (cell.len - comma) % 4 == 0 &&
           cell.ptr[0] != '0' && hl_str_find_byte(cell, '.') == HL_NOWHERE;
}

static bool starts_group(hl_str text)
{
    size_t digits = 0;
    while (digits < text.len && hl_is_digit(text.ptr[digits]))
        digits++;
    return digits == 3;
}

static bool is_summary(const hl_csv_cells *cells)
{
    return cells->len &&
           (hl_csv_is_named(cells->at[0], "total") || hl_csv_is_named(cells->at[0], "mean") ||
            hl_csv_is_named(cells->at[0], "average"));
}

static hl_history_cell cell_of(hl_str name, hl_str text, bool commas_group, hl_buf *scratch)
{
    hl_history_cell cell = {name, text, NAN};
    hl_fixed fixed;
    hl_csv_reading reading = hl_csv_number(text, &fixed);
    if (reading == HL_CSV_MISSING)
        return (hl_history_cell){name, {0}, NAN};
    /* The last mark is the decimal one, unless it only groups digits. */
    size_t comma = hl_str_find_last_byte(text, ',');
    size_t dot = hl_str_find_last_byte(text, '.');
    bool decimal_comma = comma != HL_NOWHERE && (dot == HL_NOWHERE || dot < comma) &&
                         !(commas_group && may_be_grouped(text));
    scratch->len = 0;
    for (hl_str rest = text; rest.len;) {
        uint32_t code = hl_utf8_take(&rest);
        bool groups = code == ' ' || code == '\'' || code == 0xa0 || code == 0x202f;
        if (!(groups && starts_group(rest)) && code != (decimal_comma ? '.' : ','))
            hl_utf8_add(scratch, code == ',' ? '.' : code);
    }
    if (!hl_parse_real(hl_buf_str(scratch), &cell.number) || !isfinite(cell.number))
        cell.number = NAN;
    return cell;
}

static bool next_line(hl_str *rest, hl_str *line, uint64_t *number)
{
    while (hl_str_split(rest, '\n', line)) {
        ++*number;
        *line = hl_without_bom(*line);
        if (hl_str_trim(*line).len && !hl_is_comment(hl_str_trim(*line)))
            return true;
    }
    return false;
}

static size_t count_numbers(const hl_csv_cells *cells, hl_buf *scratch)
{
    size_t count = 0;
    for (size_t i = 0; i < cells->len; i++)
        count += isnan(cell_of((hl_str){0}, cells->at[i], false, scratch).number) == 0;
    return count;
}

/* Without a header, a row is its labels, such as a commit and a date, and then its numbers. A
 * number and then a name is a listing, as `du` prints. */
static bool has_labels_first(const hl_csv_cells *cells, hl_buf *scratch)
{
    bool past_labels = false;
    for (size_t i = 0; i < cells->len; i++) {
        hl_history_cell cell = cell_of((hl_str){0}, cells->at[i], false, scratch);
        if (cell.text.len)
            past_labels = !isnan(cell.number);
    }
    return past_labels;
}

typedef struct {
    char delimiter;
    hl_str header; /* Empty if the first row has values. */
    hl_str rest;
    uint64_t line;
    size_t columns;
} layout;

/* The header is the last line above the first with a number, if that has as many cells. */
static layout find_layout(hl_str text, char delimiter, hl_csv_cells *cells, hl_buf *scratch)
{
    layout found = {delimiter, .rest = text};
    layout at = found;
    hl_str line;
    for (int i = 0; i < MOST_TITLE_LINES && next_line(&at.rest, &line, &at.line); i++) {
        hl_csv_split(line, delimiter, MOST_COLUMNS, cells);
        if (count_numbers(cells, scratch) && !found.header.len && has_labels_first(cells, scratch))
            found.columns = cells->len;
        if (count_numbers(cells, scratch))
            return cells->len == found.columns ? found : (layout){0};
        if (i == 0 || cells->len != found.columns || cells->len == 1 ||
            hl_csv_number(cells->at[cells->len - 1], &(hl_fixed){0}) != HL_CSV_MISSING)
            found = (layout){delimiter, line, at.rest, at.line, cells->len};
    }
    return (layout){0};
}

static layout choose_layout(hl_str text, hl_csv_cells *cells, hl_buf *scratch)
{
    layout best = {0};
    for (const char *delimiter = ";\t|,"; *delimiter; delimiter++) {
        layout tried = find_layout(text, *delimiter, cells, scratch);
        if (tried.columns > best.columns && (tried.header.len || !best.header.len))
            best = tried;
    }
    return best;
}

typedef struct {
    hl_history_cell cell; /* In the current row. */
    bool has_numbers;
    hl_damage words;
} column;

static void note_words(column *columns, size_t count, uint64_t number, hl_str line)
{
    for (size_t i = 0; i < count; i++) {
        if (!isnan(columns[i].cell.number))
            columns[i].has_numbers = true;
        else if (columns[i].cell.text.len)
            hl_damage_add(&columns[i].words, number, line);
    }
}

static void read_table(hl_history_builder *builder)
{
    hl_csv_cells names = {0};
    hl_csv_cells cells = {0};
    hl_buf scratch = {0};
    layout table = choose_layout(builder->text, &cells, &scratch);
    if (table.header.len)
        hl_csv_split(table.header, table.delimiter, MOST_COLUMNS, &names);
    while (names.len < table.columns)
        HL_PUSH(names, table.columns == 1
                           ? builder->title
                           : hl_str_printf(&builder->scratch, "column %zu", names.len + 1));
    /* Words are damage in a column that has numbers too, which only the end tells. */
    column *columns = HL_NEW(column, names.len + 1);
    bool has_names = names.len && hl_role_of_column(names.at[0]) == HL_COLUMN_NAME;
    hl_str line;
    while (next_line(&table.rest, &line, &table.line)) {
        hl_csv_split(line, table.delimiter, MOST_COLUMNS, &cells);
        bool fits = cells.len == names.len && (has_names || !is_summary(&cells));
        for (size_t i = 0; fits && i < cells.len; i++) {
            columns[i].cell = cell_of(names.at[i], cells.at[i], table.delimiter == ',', &scratch);
            if (names.at[i].len) /* A column with no name is the index that pandas writes. */
                HL_PUSH(builder->cells, columns[i].cell);
        }
        if (hl_history_add_row(builder))
            note_words(columns, names.len, table.line, hl_str_trim(line));
        else
            hl_damage_add(&builder->damage, table.line, hl_str_trim(line));
    }
    for (size_t i = 0; i < names.len; i++)
        if (columns[i].has_numbers && hl_role_of_column(names.at[i]) == HL_COLUMN_VALUE)
            hl_damage_move(&builder->damage, &columns[i].words, 0);
    free(columns);
    free(names.at);
    free(cells.at);
    hl_buf_free(&scratch);
}

bool hl_history_read_csv(hl_history_builder *builder, hl_error *err)
{
    hl_str line;
    hl_str rest = builder->text;
    for (uint64_t number = 1; rest.len > HL_RECORD_LIMIT && hl_str_split(&rest, '\n', &line);
         number++)
        if (line.len > HL_RECORD_LIMIT)
            return hl_fail(err, HL_ERR_INPUT, "line %llu is longer than the limit of %zu MiB",
                           (unsigned long long)number, HL_RECORD_LIMIT >> 20);
    read_table(builder);
    return true;
}
