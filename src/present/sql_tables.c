#include "present/sql_tables.h"

#include "base/intern.h"
#include "base/utf8.h"

static hl_table *add_table(hl_document *document, const hl_sql_query *query)
{
    size_t count = hl_sql_column_count(query);
    HL_AUTOFREE hl_column *columns = HL_NEW(hl_column, count);
    HL_AUTO(hl_strings) taken = {0};
    for (size_t i = 0; i < count; i++) {
        const char *name = hl_sql_column_name(query, i);
        hl_str key = hl_str_printf(&document->arena, "%s", name);
        for (size_t n = 1; hl_strings_intern(&taken, key) <= i; n++)
            key = hl_str_printf(&document->arena, "%s:%zu", name, n);
        hl_buf heading = {0};
        hl_utf8_add_printable(&heading, key);
        columns[i] =
            (hl_column){key.ptr, hl_str_from_buf(&document->arena, &heading).ptr, HL_AS_DIGITS};
    }
    return hl_document_table(document, "rows", columns, count);
}

static hl_value value_of(hl_sql_cell cell)
{
    if (cell.type == HL_SQL_INTEGER)
        return hl_exact(cell.integer * HL_FIXED_ONE);
    if (cell.type == HL_SQL_REAL && __builtin_isinf(cell.real))
        return hl_text(cell.real > 0 ? HL_S("Infinity") : HL_S("-Infinity"));
    if (cell.type == HL_SQL_REAL)
        return hl_real(cell.real);
    return cell.type == HL_SQL_TEXT ? hl_text(cell.text) : HL_NULL;
}

bool hl_add_query_result(hl_document *document, hl_sql_query *query, hl_error *err)
{
    document->rows_only = true;
    hl_table *table = add_table(document, query);
    HL_AUTOFREE hl_value *values = HL_NEW(hl_value, table->column_count);
    const hl_sql_cell *cells;
    bool ok;
    while ((ok = hl_sql_next(query, &cells, err)) && cells) {
        for (size_t i = 0; i < table->column_count; i++) {
            values[i] = value_of(cells[i]);
            if (cells[i].type == HL_SQL_TEXT)
                table->columns[i].style = HL_AS_TEXT;
        }
        hl_table_add_row(table, values);
    }
    if (hl_table_rows(table) == 0)
        hl_say(document, "No rows.");
    return ok;
}

void hl_add_sql_schema(hl_document *document, unsigned kinds)
{
    static const hl_column for_programs[] = {
        {"kind"}, {"table"}, {"column"}, {"type"}, {"meaning"}};
    static const hl_column for_people[] = {{NULL, "column"}, {NULL, "type"}, {NULL, "meaning"}};
    document->rows_only = true;
    hl_table *all = hl_document_table(document, "rows", for_programs, HL_COUNT(for_programs));
    const hl_sql_table *table;
    for (size_t i = 0; (table = hl_sql_table_at(kinds, i)); i++) {
        const char *kind = hl_sql_kind_name(table->kind);
        hl_say_heading(document, "%s (%s): a row is %s", table->name, kind, table->meaning);
        hl_table *one = hl_document_table(document, NULL, for_people, HL_COUNT(for_people));
        for (const hl_sql_column *column = table->columns; column->name; column++) {
            const char *type = column->type == HL_SQL_ANY ? "any" : hl_sql_type_name(column->type);
            hl_value row[] = {hl_text(hl_str_of(kind)), hl_text(hl_str_of(table->name)),
                              hl_text(hl_str_of(column->name)), hl_text(hl_str_of(type)),
                              hl_text(hl_str_of(column->meaning))};
            hl_table_add_row(all, row);
            hl_table_add_row(one, row + 2);
        }
    }
}
