/* arg_cells.h: a trace's arguments as SQL values. */
#ifndef HL_SQL_ARG_CELLS_H
#define HL_SQL_ARG_CELLS_H

#include "analyze/sql/schema.h"

/* A list that belongs to no span, in the form that the functions below take. */
static inline hl_span_args hl_sql_plain_args(const hl_trace *trace, uint32_t id)
{
    return (hl_span_args){.end = hl_trace_args(trace, id)};
}

/* A boolean is 0 or 1. What nests is JSON, in the row's `text`. NaN and integers past 64 bits stay
 * text, since SQLite would lose them. */
hl_sql_cell hl_sql_arg_value(hl_sql_row *row, const hl_arg *arg);

/* One JSON object in the row's `text`, or NULL if there are no arguments. */
hl_sql_cell hl_sql_args_json(hl_sql_row *row, hl_span_args args);

/* Makes the row's parts the innermost values, with keys such as "a.b[0]". Returns their number. */
size_t hl_sql_flatten_args(hl_sql_row *row, hl_span_args args);

static inline hl_str hl_sql_part_key(const hl_sql_row *row)
{
    size_t start = row->part ? row->parts.at[row->part - 1].key_end : 0;
    return hl_str_slice(hl_buf_str(&row->keys), start, row->parts.at[row->part].key_end);
}

#endif
