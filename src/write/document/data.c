/* A document for programs: JSON and CSV. */
#include "io/json_writer.h"
#include "write/document/document.h"

/* A nested table is null. */
static void put_scalar(hl_json_writer *json, const char *key, hl_value value)
{
    if (value.kind == HL_VALUE_TEXT)
        hl_json_put_text(json, key, value.text);
    else if (value.kind == HL_VALUE_EXACT)
        hl_json_put_fixed(json, key, value.exact);
    else if (value.kind == HL_VALUE_REAL)
        hl_json_put_real(json, key, value.real);
    else if (value.kind == HL_VALUE_BOOL)
        hl_json_put_bool(json, key, value.truth);
    else
        hl_json_put_null(json, key);
}

static void put_row(hl_json_writer *json, const char *key, const hl_table *table, size_t row,
                    void (*put_cell)(hl_json_writer *, const char *, hl_value))
{
    hl_json_open(json, key, '{');
    for (size_t column = 0; column < table->column_count; column++) {
        if (!table->columns[column].key)
            continue;
        hl_json_put_key(json, hl_str_of(table->columns[column].key));
        put_cell(json, NULL, hl_table_cell(table, row, column));
    }
    hl_json_close(json, '}');
}

void hl_json_put_value(hl_json_writer *json, const char *key, hl_value value)
{
    if (value.kind < HL_VALUE_ROWS) {
        put_scalar(json, key, value);
    } else if (value.kind == HL_VALUE_RECORD) {
        put_row(json, key, value.table, 0, put_scalar);
    } else {
        hl_json_open(json, key, '[');
        for (size_t i = 0; value.kind == HL_VALUE_ROWS && i < hl_table_rows(value.table); i++)
            put_row(json, NULL, value.table, i, put_scalar);
        for (size_t i = 0; value.kind == HL_VALUE_TUPLE && i < value.table->cells.len; i++)
            put_scalar(json, NULL, value.table->cells.at[i]);
        hl_json_close(json, ']');
    }
}

/* An array with a line for each row. */
static void put_table(hl_json_writer *json, const hl_table *table, size_t indent, hl_sink *sink)
{
    hl_json_open(json, NULL, '[');
    for (size_t row = 0; row < hl_table_rows(table) && hl_sink_drain(sink); row++) {
        hl_json_new_line(json, indent + 2);
        put_row(json, NULL, table, row, hl_json_put_value);
    }
    if (hl_table_rows(table))
        hl_json_close_on_new_line(json, indent, ']');
    else
        hl_json_close(json, ']');
}

static void put_parts(hl_json_writer *json, const hl_document *document, hl_sink *sink)
{
    hl_json_open(json, NULL, '{');
    HL_EACH (const hl_part, part, document->parts) {
        if (!part->key)
            continue;
        hl_json_new_line(json, 2);
        hl_json_put_key(json, hl_str_of(part->key));
        if (part->table)
            put_table(json, part->table, 2, sink);
        else
            hl_json_put_value(json, NULL, part->value);
    }
    hl_json_close_on_new_line(json, 0, '}');
}

void hl_write_json(const hl_document *document, hl_sink *sink)
{
    hl_json_writer json = {hl_sink_buf(sink), HL_JSON_SPACED};
    if (document->rows_only)
        put_table(&json, document->main_table, 0, sink);
    else
        put_parts(&json, document, sink);
    hl_buf_add_byte(json.out, '\n');
}

/* Row 0 is the header. */
static void add_csv_row(hl_buf *out, const hl_table *table, size_t row)
{
    const char *before = "";
    for (size_t column = 0; column < table->column_count; column++) {
        const char *key = table->columns[column].key;
        if (!key || (table->cells.len && table->cells.at[column].kind >= HL_VALUE_ROWS))
            continue;
        hl_value value = row ? hl_table_cell(table, row - 1, column) : hl_text(hl_str_of(key));
        hl_buf_add_text(out, before);
        if (value.kind == HL_VALUE_TEXT)
            hl_escape_csv(out, value.text);
        else if (value.kind != HL_VALUE_NULL && value.kind < HL_VALUE_ROWS)
            put_scalar(&(hl_json_writer){out}, NULL, value); /* Spelt as in JSON. */
        before = ",";
    }
    hl_buf_add_byte(out, '\n');
}

void hl_write_csv(const hl_document *document, hl_sink *sink)
{
    const hl_table *table = document->main_table;
    for (size_t row = 0; table && row <= hl_table_rows(table) && hl_sink_drain(sink); row++)
        add_csv_row(hl_sink_buf(sink), table, row);
}
