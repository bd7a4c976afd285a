#include "analyze/sql/schema.h"

void hl_sql_row_free(hl_sql_row *row)
{
    free(row->parts.at);
    hl_buf_free(&row->keys);
    hl_buf_free(&row->text);
}

const hl_sql_table *hl_sql_table_at(unsigned kinds, size_t index)
{
    static const hl_sql_table *const lists[] = {hl_sql_trace_tables, hl_sql_profile_tables,
                                                hl_sql_call_tables, hl_sql_run_tables};
    for (size_t i = 0; i < HL_COUNT(lists); i++)
        for (const hl_sql_table *table = lists[i]; table->name; table++)
            if ((table->kind & kinds) && index-- == 0)
                return table;
    return NULL;
}

const char *hl_sql_type_name(hl_sql_type type)
{
    static const char *const names[] = {"", "INTEGER", "REAL", "TEXT", ""};
    return names[type];
}

void hl_sql_declare(const hl_sql_table *table, bool stored, hl_buf *out)
{
    hl_buf_printf(out, "CREATE TABLE %s (", table->name);
    for (const hl_sql_column *column = table->columns; column->name; column++)
        hl_buf_printf(out, "\n  %s %s%s%s -- %s", column->name, hl_sql_type_name(column->type),
                      stored && hl_sql_is_key(column) ? " PRIMARY KEY" : "",
                      column[1].name ? "," : "", column->meaning);
    hl_buf_add_text(out, "\n)");
}
