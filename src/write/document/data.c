/* A document for programs: JSON and CSV. */
#include "io/escape.h"
#include "write/document/document.h"

static void add_number(hl_buf *out, hl_value value)
{
    if (value.kind == HL_VALUE_BOOL)
        hl_buf_add_text(out, value.truth ? "true" : "false");
    else if (value.kind == HL_VALUE_EXACT)
        hl_format_fixed(out, value.exact);
    else
        hl_format_real(out, value.real);
}

static void add_json_scalar(hl_buf *out, hl_value value)
{
    if (value.kind == HL_VALUE_NULL || value.kind >= HL_VALUE_ROWS)
        hl_buf_add(out, HL_S("null"));
    else if (value.kind == HL_VALUE_TEXT)
        hl_escape_json(out, value.text);
    else
        add_number(out, value);
}

static void add_json_key(hl_buf *out, const char *before, const char *key)
{
    hl_buf_add_text(out, before);
    hl_escape_json(out, hl_str_of(key));
    hl_buf_add(out, HL_S(": "));
}

static void add_json_row(hl_buf *out, const hl_table *table, size_t row,
                         void (*add_value)(hl_buf *, hl_value))
{
    const char *before = "";
    hl_buf_add_byte(out, '{');
    for (size_t column = 0; column < table->column_count; column++) {
        if (!table->columns[column].key)
            continue;
        add_json_key(out, before, table->columns[column].key);
        add_value(out, hl_table_cell(table, row, column));
        before = ", ";
    }
    hl_buf_add_byte(out, '}');
}

void hl_format_json(hl_buf *out, hl_value value)
{
    if (value.kind < HL_VALUE_ROWS) {
        add_json_scalar(out, value);
        return;
    }
    if (value.kind == HL_VALUE_RECORD) {
        add_json_row(out, value.table, 0, add_json_scalar);
        return;
    }
    bool of_rows = value.kind == HL_VALUE_ROWS;
    hl_buf_add_byte(out, '[');
    for (size_t i = 0; i < (of_rows ? hl_table_rows(value.table) : value.table->cells.len); i++) {
        hl_buf_add_text(out, i ? ", " : "");
        if (of_rows)
            add_json_row(out, value.table, i, add_json_scalar);
        else
            add_json_scalar(out, value.table->cells.at[i]);
    }
    hl_buf_add_byte(out, ']');
}

static void write_json_table(const hl_table *table, const char *indent, hl_sink *sink)
{
    hl_buf *out = hl_sink_buf(sink);
    hl_buf_add_byte(out, '[');
    size_t rows = hl_table_rows(table);
    for (size_t row = 0; row < rows && hl_sink_drain(sink); row++) {
        hl_buf_add_text(out, row ? ",\n  " : "\n  ");
        hl_buf_add_text(out, indent);
        add_json_row(out, table, row, hl_format_json);
    }
    hl_buf_printf(out, "%s%s]", rows ? "\n" : "", rows ? indent : "");
}

void hl_write_json(const hl_document *document, hl_sink *sink)
{
    hl_buf *out = hl_sink_buf(sink);
    if (document->rows_only) {
        write_json_table(document->main_table, "", sink);
        hl_buf_add_byte(out, '\n');
        return;
    }
    hl_buf_add_byte(out, '{');
    const char *before = "\n  ";
    for (size_t i = 0; i < document->parts.len; i++) {
        const hl_part *part = &document->parts.at[i];
        if (!part->key)
            continue;
        add_json_key(out, before, part->key);
        if (part->table)
            write_json_table(part->table, "  ", sink);
        else
            hl_format_json(out, part->value);
        before = ",\n  ";
    }
    hl_buf_add(out, HL_S("\n}\n"));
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
            add_number(out, value);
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
