/* A document for programs: JSON and CSV. */
#include "io/escape.h"
#include "write/document.h"

static void add_number(hl_buf *out, hl_value value)
{
    if (value.kind == HL_VALUE_EXACT)
        hl_format_fixed(out, value.exact);
    else
        hl_format_real(out, value.real);
}

static void add_json_value(hl_buf *out, hl_value value)
{
    if (value.kind == HL_VALUE_NULL)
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

static void write_json_table(const hl_table *table, hl_sink *sink)
{
    hl_buf *out = hl_sink_buf(sink);
    hl_buf_add_byte(out, '[');
    size_t rows = hl_table_rows(table);
    for (size_t row = 0; row < rows && hl_sink_drain(sink); row++) {
        const char *before = row ? ",\n    {" : "\n    {";
        for (size_t column = 0; column < table->column_count; column++) {
            if (!table->columns[column].key)
                continue;
            add_json_key(out, before, table->columns[column].key);
            add_json_value(out, hl_table_cell(table, row, column));
            before = ", ";
        }
        hl_buf_add_byte(out, '}');
    }
    hl_buf_add_text(out, rows ? "\n  ]" : "]");
}

void hl_write_json(const hl_document *document, hl_sink *sink)
{
    hl_buf *out = hl_sink_buf(sink);
    hl_buf_add_byte(out, '{');
    const char *before = "\n  ";
    for (size_t i = 0; i < document->parts.len; i++) {
        const hl_part *part = &document->parts.at[i];
        if (!part->key)
            continue;
        add_json_key(out, before, part->key);
        if (part->table)
            write_json_table(part->table, sink);
        else
            add_json_value(out, part->value);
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
        if (!key)
            continue;
        hl_value value = row ? hl_table_cell(table, row - 1, column) : hl_text(hl_str_of(key));
        hl_buf_add_text(out, before);
        if (value.kind == HL_VALUE_TEXT)
            hl_escape_csv(out, value.text);
        else if (value.kind != HL_VALUE_NULL)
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
