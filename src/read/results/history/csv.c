/* A table with a column for each series, or with the series' name in a column. */
#include <math.h>

#include "base/dates.h"
#include "io/csv.h"
#include "read/format.h"
#include "read/results/history/builder.h"
#include "read/results/history/figures.h"

enum { MOST_COLUMNS = 100000, MOST_TITLE_LINES = 10 };

static bool is_summary(const hl_csv_cells *cells)
{
    static const char *const words[] = {"total", "sum", "mean", "average", "median"};
    return cells->len && HL_ANY(i, HL_COUNT(words), hl_csv_is_named(cells->at[0], words[i]));
}

static bool is_blank(hl_str cell)
{
    return hl_csv_number(cell, &(hl_fixed){0}) == HL_CSV_MISSING;
}

/* A spreadsheet's error stands where a number would. */
static bool is_figure(hl_str cell, hl_buf *scratch)
{
    return !isnan(hl_figure_of(cell, scratch).value) || hl_is_error_cell(cell);
}

static bool has_known_names(const hl_csv_cells *cells)
{
    return HL_ANY(i, cells->len, hl_role_of_column(cells->at[i]) != HL_COLUMN_VALUE);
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
    return HL_SUM(size_t, i, cells->len, is_figure(cells->at[i], scratch));
}

/* Without a header, a row is its labels, such as a commit and a date, and then its numbers. A
 * number and then a name is a listing, as `du` prints. */
static bool has_labels_first(const hl_csv_cells *cells, hl_buf *scratch)
{
    bool past_labels = false;
    for (size_t i = 0; i < cells->len; i++)
        if (!is_blank(cells->at[i]))
            past_labels = is_figure(cells->at[i], scratch);
    return past_labels;
}

typedef struct {
    char delimiter;
    hl_str header; /* Empty if the first row has values. */
    hl_str rest;
    uint64_t line;
    size_t columns;
} layout;

static bool names_the_rows(const hl_csv_cells *cells)
{
    for (size_t i = 0; i < cells->len; i++) {
        hl_column_role role = hl_role_of_column(cells->at[i]);
        if (role == HL_COLUMN_COMMIT || role == HL_COLUMN_DATE)
            return true;
    }
    return false;
}

/* Columns can be called by numbers, as in `commit,50%,99%`. Rows such as `time,1.2` differ from
 * that header in that the next one has the word again. `at` is past the line of `cells`. */
static bool is_header_with_numbers(const hl_csv_cells *cells, layout at)
{
    hl_str line;
    if (!names_the_rows(cells) || !next_line(&at.rest, &line, &at.line))
        return false;
    HL_AUTOFREE hl_csv_cells next = {0};
    hl_csv_split(line, at.delimiter, MOST_COLUMNS, &next);
    return next.len == cells->len && !names_the_rows(&next);
}

/* The header is the last line above the first with a number, if that has as many cells. Under
 * one that has a name such as `commit`, a row of words is a commit whose runs failed. */
static layout find_layout(hl_str text, char delimiter, hl_csv_cells *cells, hl_buf *scratch)
{
    layout found = {delimiter, .rest = text};
    layout at = found;
    bool is_sure = false;
    hl_str line;
    for (int i = 0; i < MOST_TITLE_LINES && next_line(&at.rest, &line, &at.line); i++) {
        hl_csv_split(line, delimiter, MOST_COLUMNS, cells);
        bool has_values = count_numbers(cells, scratch) &&
                          (cells->len == found.columns || !is_header_with_numbers(cells, at));
        if (has_values && !found.header.len && has_labels_first(cells, scratch))
            found.columns = cells->len;
        if (has_values)
            return cells->len == found.columns ? found : (layout){0};
        bool is_row = i > 0 && cells->len == found.columns && cells->len > 1 &&
                      (is_blank(HL_LAST(*cells)) || (is_sure && !has_known_names(cells)));
        if (!is_row) {
            found = (layout){delimiter, line, at.rest, at.line, cells->len};
            is_sure = has_known_names(cells) && !is_blank(HL_LAST(*cells));
        }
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
    hl_str name;
    hl_column_role role;
    size_t numbers, words, dates; /* Of its cells. The dates are among the words. */
    hl_figure_habits habits;
    bool groups; /* Its 1.303 or 1,303 is 1303. */
} column;

typedef struct {
    hl_history_builder *builder;
    layout layout;
    column *columns;
    hl_csv_cells cells; /* Of the current row. */
    hl_buf scratch;
} table;

/* Whether the line is a row of the table, and not a total or the header again. */
static bool split_row(table *in, hl_str line)
{
    hl_csv_split(line, in->layout.delimiter, MOST_COLUMNS, &in->cells);
    return in->cells.len == in->layout.columns && !hl_str_eq(line, in->layout.header) &&
           (!is_summary(&in->cells) || in->columns->role == HL_COLUMN_NAME);
}

static bool looks_like_date(hl_str cell)
{
    enum { SHORTEST_DATE = 8 };
    bool has_parts = false;
    for (const char *mark = "-/. "; *mark; mark++)
        has_parts |= hl_str_find_byte(cell, *mark) != hl_str_find_last_byte(cell, *mark);
    return cell.len >= SHORTEST_DATE && has_parts &&
           !isnan(fmin(hl_date_rank(cell, HL_DAY_FIRST), hl_date_rank(cell, HL_MONTH_FIRST)));
}

/* Returns the habits of all the columns of values together. */
static hl_figure_habits survey_columns(table *in)
{
    hl_figure_habits all = {0};
    layout at = in->layout;
    for (hl_str line; next_line(&at.rest, &line, &at.line);) {
        bool fits = split_row(in, line);
        for (size_t i = 0; fits && i < in->cells.len; i++) {
            hl_str cell = in->cells.at[i];
            column *own = &in->columns[i];
            hl_figure figure = hl_figure_of(cell, &in->scratch);
            if (!isnan(figure.value)) {
                own->numbers++;
                hl_figure_habits_add(&own->habits, cell, &figure);
            } else if (!is_blank(cell)) {
                own->dates += own->dates == own->words && looks_like_date(cell);
                own->words++;
            }
        }
    }
    for (size_t i = 0; i < at.columns; i++) {
        bool has_values = in->columns[i].role == HL_COLUMN_VALUE;
        all.decimal_point |= has_values && in->columns[i].habits.decimal_point;
        all.decimal_comma |= has_values && in->columns[i].habits.decimal_comma;
    }
    return all;
}

/* A column of dates orders the rows, whatever it is called. */
static void find_date_column(table *in)
{
    column *found = NULL;
    for (size_t i = in->layout.columns; i > 0; i--) {
        column *own = &in->columns[i - 1];
        if (own->role == HL_COLUMN_DATE)
            return;
        if (own->role == HL_COLUMN_VALUE && own->dates && own->dates == own->words && !own->numbers)
            found = own;
    }
    if (found)
        found->role = HL_COLUMN_DATE;
}

static bool settle_marks(table *in, const hl_figure_habits *all, hl_error *err)
{
    char delimiter = (char)(in->layout.columns > 1 ? in->layout.delimiter : 0);
    bool noted = false;
    HL_EACH_OF (column, own, in->columns, in->layout.columns) {
        if (own->role != HL_COLUMN_VALUE)
            continue;
        hl_marks_certainty certainty =
            hl_figure_habits_settle(&own->habits, all, delimiter, &own->groups);
        hl_str cell = own->habits.ambiguous;
        double decimal = hl_figure_of(cell, &in->scratch).value;
        if (certainty == HL_MARKS_AMBIGUOUS)
            return hl_fail(
                err, HL_ERR_INPUT,
                "%.*s in the column '%.*s' is ambiguous beside its whole numbers; if it is "
                "%.0f, remove the thousands marks, and if it is %.3f, write it as %.4f",
                HL_STR_ARG(cell), HL_STR_ARG(own->name), 1000 * decimal, decimal, decimal);
        if (certainty == HL_MARKS_GUESSED && !noted)
            hl_notify(in->builder->observer, HL_NOTICE_CHOICE,
                      "%s: %.*s in the column '%.*s' is ambiguous, and is read as %g",
                      in->builder->file, HL_STR_ARG(cell), HL_STR_ARG(own->name),
                      own->groups ? 1000 * decimal : decimal);
        noted |= certainty == HL_MARKS_GUESSED;
    }
    return true;
}

/* Sets `is_damaged` for a cell that is no number, in a column of numbers. */
static hl_history_cell cell_of(table *in, const column *own, hl_str text, bool *is_damaged)
{
    hl_figure figure = hl_figure_of(text, &in->scratch);
    hl_history_cell cell = {own->name, text, own->role,
                            hl_figure_value(&figure, &own->habits, own->groups), own->habits.unit};
    if (isfinite(cell.number))
        return cell;
    if (is_blank(text))
        return (hl_history_cell){own->name, {0}, own->role, NAN};
    if (own->numbers && own->role == HL_COLUMN_VALUE) {
        *is_damaged = true;
        cell.number = own->numbers >= own->words ? INFINITY : NAN;
    }
    return cell;
}

static void add_rows(table *in)
{
    hl_history_builder *builder = in->builder;
    layout at = in->layout;
    for (hl_str line; next_line(&at.rest, &line, &at.line);) {
        bool fits = split_row(in, line);
        bool is_damaged = false;
        size_t filled = HL_SUM(size_t, i, in->cells.len, in->cells.at[i].len > 0);
        /* A spreadsheet saves its empty rows as delimiters alone. */
        if (hl_str_eq(line, at.header) || (filled == 0 && at.columns > 1))
            continue;
        for (size_t i = 0; fits && i < in->cells.len; i++)
            if (in->columns[i].name.len) /* One with no name is the index that pandas writes. */
                HL_PUSH(builder->cells, cell_of(in, &in->columns[i], in->cells.at[i], &is_damaged));
        builder->runs->ends_damaged = in->cells.len != at.columns;
        if (!hl_history_add_row(builder) || is_damaged)
            hl_damage_add(&builder->damage, at.line, hl_str_trim(line));
    }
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
    table in = {builder};
    in.layout = choose_layout(builder->text, &in.cells, &in.scratch);
    size_t count = in.layout.columns;
    in.columns = HL_NEW(column, count + 1);
    if (in.layout.header.len)
        hl_csv_split(in.layout.header, in.layout.delimiter, MOST_COLUMNS, &in.cells);
    for (size_t i = 0; i < count; i++) {
        if (in.layout.header.len)
            in.columns[i].name = in.cells.at[i];
        else
            in.columns[i].name =
                count == 1 ? builder->title : hl_str_printf(&builder->scratch, "column %zu", i + 1);
        in.columns[i].role = hl_role_of_column(in.columns[i].name);
    }
    hl_figure_habits all = survey_columns(&in);
    find_date_column(&in);
    bool ok = settle_marks(&in, &all, err);
    if (ok)
        add_rows(&in);
    free(in.columns);
    free(in.cells.at);
    hl_buf_free(&in.scratch);
    return ok;
}
