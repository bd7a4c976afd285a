#include "read/results/history/figures.h"

#include <math.h>

#include "base/number.h"
#include "base/utf8.h"
#include "model/runs/runs.h"

static hl_str take_unit(hl_str *cell)
{
    static const char *const units[] = {"ops/s", "MB/s", "fps", "min", "ns", "us", "µs", "μs", "ms",
                                        "s",     "KiB",  "MiB", "GiB", "kB", "KB", "MB", "GB", "%"};
    for (size_t i = 0; cell->len && !hl_is_digit(cell->ptr[cell->len - 1]) && i < HL_COUNT(units);
         i++) {
        hl_str number = *cell;
        if (!hl_str_take_end(&number, hl_str_of(units[i])))
            continue;
        hl_str unit = hl_str_from(*cell, number.len);
        hl_str_take_end(&number, HL_S("\u00a0"));
        *cell = hl_str_trim(number);
        return unit;
    }
    return (hl_str){0};
}

static void find_marks(hl_str text, hl_figure *out)
{
    size_t comma = hl_str_find_last_byte(text, ',');
    size_t point = hl_str_find_last_byte(text, '.');
    out->is_whole = comma == HL_NOWHERE && point == HL_NOWHERE;
    if (out->is_whole)
        return;
    size_t last = point == HL_NOWHERE || (comma != HL_NOWHERE && comma > point) ? comma : point;
    char mark = text.ptr[last];
    size_t lead = hl_str_leading_digits(text).len;
    bool ends_in_group =
        text.len - last == 4 && hl_str_leading_digits(hl_str_from(text, last + 1)).len == 3;
    if (ends_in_group && hl_str_find_byte(text, mark) != last)
        out->decimal = mark == '.' ? ',' : '.';
    else if (ends_in_group && lead == last && lead >= 1 && lead <= 3 && text.ptr[0] != '0')
        out->ambiguous = mark;
    else
        out->decimal = mark;
}

hl_figure hl_figure_of(hl_str cell, hl_buf *scratch)
{
    hl_figure figure = {.unit = take_unit(&cell)};
    bool negative = hl_str_take(&cell, HL_S("-")) || hl_str_take(&cell, HL_S("−"));
    find_marks(cell, &figure);
    uint32_t decimal = (unsigned char)(figure.decimal ? figure.decimal : figure.ambiguous);
    scratch->len = 0;
    for (hl_str rest = cell; rest.len;) {
        uint32_t code = hl_utf8_take(&rest);
        bool is_blank =
            code == ' ' || code == '\'' || code == 0xa0 || code == 0x202f || code == 0x2019;
        bool groups = (is_blank || ((code == '.' || code == ',') && code != decimal)) &&
                      hl_str_leading_digits(rest).len >= (is_blank ? 3U : 2U);
        if (!groups)
            hl_utf8_add(scratch, code == decimal ? '.' : code);
    }
    if (!hl_parse_real(hl_buf_str(scratch), &figure.value) || !isfinite(figure.value))
        return (hl_figure){NAN};
    figure.value = negative ? -figure.value : figure.value;
    return figure;
}

bool hl_is_error_cell(hl_str cell)
{
    if (hl_str_starts(cell, HL_S("Err:")) || hl_str_eq(cell, HL_S("#N/A")) ||
        hl_str_eq(cell, HL_S("#NV")))
        return true;
    return cell.len > 3 && cell.ptr[0] == '#' && hl_str_find_byte(cell, ' ') == HL_NOWHERE &&
           (hl_str_ends(cell, HL_S("!")) || hl_str_ends(cell, HL_S("?")));
}

void hl_figure_habits_add(hl_figure_habits *habits, hl_str cell, const hl_figure *figure)
{
    habits->decimal_point |= figure->decimal == '.';
    habits->decimal_comma |= figure->decimal == ',';
    if (!habits->unit.len)
        habits->unit = figure->unit;
    if (figure->ambiguous && habits->ambiguous_count++ == 0)
        habits->ambiguous = cell;
    if (figure->ambiguous)
        habits->ambiguous_logs += log10(fabs(figure->value));
    /* A cell in another unit is of another size for a good reason. */
    if (figure->is_whole && figure->value != 0 && hl_str_eq(figure->unit, habits->unit)) {
        habits->whole_count++;
        habits->whole_logs += log10(fabs(figure->value));
    }
}

hl_marks_certainty hl_figure_habits_settle(const hl_figure_habits *column,
                                           const hl_figure_habits *table, char delimiter,
                                           bool *groups)
{
    *groups = false;
    if (column->ambiguous_count == 0)
        return HL_MARKS_SETTLED;
    bool is_point = hl_str_find_byte(column->ambiguous, '.') != HL_NOWHERE;
    const hl_figure_habits *shown = column->decimal_point || column->decimal_comma ? column : table;
    if (shown->decimal_point || shown->decimal_comma) {
        *groups = !(is_point ? shown->decimal_point : shown->decimal_comma);
        return HL_MARKS_SETTLED;
    }
    /* Semicolons stand in for commas where those are decimal. */
    bool custom_groups = is_point == (delimiter == ';');
    if (column->whole_count == 0) { /* Either way, all its values keep their ratios. */
        *groups = delimiter == ',' && !is_point;
        return (is_point ? delimiter != ';' : delimiter == ';' || delimiter == ',')
                   ? HL_MARKS_SETTLED
                   : HL_MARKS_GUESSED;
    }
    double gap = column->whole_logs / (double)column->whole_count -
                 column->ambiguous_logs / (double)column->ambiguous_count;
    *groups = gap > 1.5; /* The whole numbers are nearer to 1000 times the others. */
    if (!*groups)
        return HL_MARKS_SETTLED;
    return custom_groups ? HL_MARKS_GUESSED : HL_MARKS_AMBIGUOUS;
}

static double seconds_in(hl_str unit)
{
    bool is_micro = hl_str_eq(unit, HL_S("µs")) || hl_str_eq(unit, HL_S("μs"));
    return hl_seconds_in(is_micro ? HL_S("us") : unit);
}

double hl_figure_value(const hl_figure *figure, const hl_figure_habits *column, bool groups)
{
    double value = figure->ambiguous && groups ? round(1000 * figure->value) : figure->value;
    if (!figure->unit.len || hl_str_eq(figure->unit, column->unit))
        return value;
    return value * (seconds_in(figure->unit) / seconds_in(column->unit));
}
