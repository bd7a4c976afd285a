/* figures.h: the numbers of a table, whose points and commas only the whole table explains: 1.303
 * is 1303 in a German spreadsheet. */
#ifndef HL_HISTORY_FIGURES_H
#define HL_HISTORY_FIGURES_H

#include "base/base.h"

typedef struct {
    double value;   /* NaN if the cell is no number. An ambiguous mark is taken as decimal. */
    hl_str unit;    /* As in "12 ms". It lies in the cell. */
    char decimal;   /* '.' or ',' if the cell shows which is the decimal mark; else 0. */
    char ambiguous; /* The mark of a cell such as 1.303 or 12,500; else 0. */
    bool is_whole;  /* It has neither mark. */
} hl_figure;

hl_figure hl_figure_of(hl_str cell, hl_buf *scratch);

/* #DIV/0!, #WERT!, Err:502 and the like. */
bool hl_is_error_cell(hl_str cell);

/* What a column's cells show, or a whole table's. All zero is nothing. */
typedef struct {
    bool decimal_point, decimal_comma;
    hl_str ambiguous; /* The first such cell. */
    size_t ambiguous_count, whole_count;
    double ambiguous_logs, whole_logs; /* Sums of log10. */
    hl_str unit;                       /* The first. */
} hl_figure_habits;

void hl_figure_habits_add(hl_figure_habits *habits, hl_str cell, const hl_figure *figure);

typedef enum {
    HL_MARKS_SETTLED,
    HL_MARKS_GUESSED,   /* By the custom that goes with the delimiter. */
    HL_MARKS_AMBIGUOUS, /* The column has a step of about 1000 times, or its mark groups digits. */
} hl_marks_certainty;

/* Sets `groups` to whether the column's ambiguous marks stand between thousands. */
hl_marks_certainty hl_figure_habits_settle(const hl_figure_habits *column,
                                           const hl_figure_habits *table, char delimiter,
                                           bool *groups);

/* The value in the column's unit, or NaN if it is in a unit that cannot be converted. */
double hl_figure_value(const hl_figure *figure, const hl_figure_habits *column, bool groups);

#endif
