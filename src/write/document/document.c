#include "write/document/document.h"

#include <math.h>

void hl_document_free(hl_document *document)
{
    for (hl_table *table = document->newest_table; table; table = table->older)
        free(table->cells.at);
    free(document->parts.at);
    hl_arena_free(&document->arena);
    *document = (hl_document){0};
}

static hl_value own(hl_arena *arena, hl_value value)
{
    return value.kind == HL_VALUE_TEXT ? hl_text(hl_str_copy(arena, value.text)) : value;
}

void hl_document_field(hl_document *document, const char *key, hl_value value)
{
    HL_PUSH(document->parts, (hl_part){HL_PART_FIELD, key, own(&document->arena, value)});
}

void hl_document_say(hl_document *document, hl_part_kind kind, const char *format, ...)
{
    hl_buf text = {0};
    va_list args;
    va_start(args, format);
    hl_buf_vprintf(&text, format, args);
    va_end(args);
    HL_PUSH(document->parts,
            (hl_part){kind, NULL, hl_text(hl_str_from_buf(&document->arena, &text))});
}

const char *hl_document_figure(hl_document *document, hl_value value, hl_style style)
{
    hl_buf text = {0};
    hl_format_for_people(&text, value, style);
    return hl_str_from_buf(&document->arena, &text).ptr;
}

hl_table *hl_table_new(hl_document *document)
{
    hl_table *table = HL_ARENA_NEW(&document->arena, hl_table, 1);
    *table = (hl_table){&document->arena, document->newest_table};
    return document->newest_table = table;
}

hl_table *hl_add_table(hl_document *document, const char *key)
{
    hl_table *table = hl_table_new(document);
    HL_PUSH(document->parts, (hl_part){HL_PART_TABLE, key, .table = table});
    if (key && !document->main_table)
        document->main_table = table;
    return table;
}

hl_table *hl_document_table(hl_document *document, const char *key, const hl_column *columns,
                            size_t count)
{
    hl_table *table = hl_add_table(document, key);
    table->columns = HL_ARENA_NEW(table->arena, hl_column, count);
    table->column_count = count;
    memcpy(table->columns, columns, count * sizeof *columns);
    return table;
}

void hl_table_add_fields(hl_table *table, const hl_field *fields, size_t count)
{
    if (!table->columns) {
        table->columns = HL_ARENA_NEW(table->arena, hl_column, count);
        table->column_count = count;
        for (size_t i = 0; i < count; i++)
            table->columns[i] = (hl_column){fields[i].key, fields[i].heading, fields[i].style};
    }
    for (size_t i = 0; i < count; i++)
        HL_PUSH(table->cells, own(table->arena, fields[i].value));
}

void hl_table_add_row(hl_table *table, const hl_value *values)
{
    for (size_t i = 0; i < table->column_count; i++)
        HL_PUSH(table->cells, own(table->arena, values[i]));
}

void hl_document_keep_from_people(hl_document *document, size_t first)
{
    size_t kept = first;
    for (size_t i = first; i < document->parts.len; i++) {
        hl_part part = document->parts.at[i];
        for (size_t k = 0; part.table && k < part.table->column_count; k++)
            part.table->columns[k].heading = NULL;
        if (part.key)
            document->parts.at[kept++] = part;
    }
    document->parts.len = kept;
}

bool hl_part_is_for_people(const hl_part *part)
{
    if (!part->table)
        return part->kind != HL_PART_FIELD;
    for (size_t i = 0; i < part->table->column_count; i++)
        if (part->table->columns[i].heading)
            return part->table->cells.len > 0;
    return false;
}

hl_style hl_style_of_unit(hl_str unit)
{
    if (hl_str_eq(unit, HL_S("ns")))
        return HL_AS_NS;
    if (hl_str_eq(unit, HL_S("ms")))
        return HL_AS_MS;
    if (hl_str_eq(unit, HL_S("s")))
        return HL_AS_SECONDS;
    if (hl_str_eq(unit, HL_S("bytes")))
        return HL_AS_BYTES;
    return hl_str_eq(unit, HL_S("us")) ? HL_AS_US : HL_AS_NUMBER;
}

static void format_number(hl_buf *out, hl_value value, hl_style style)
{
    double number = value.kind == HL_VALUE_REAL ? value.real : hl_fixed_to_double(value.exact);
    bool in_full = style == HL_AS_DIGITS || style == HL_AS_TEXT;
    if (in_full && value.kind == HL_VALUE_EXACT)
        hl_format_fixed(out, value.exact);
    else if (in_full)
        hl_buf_printf(out, "%.15g", number);
    else if (style == HL_AS_PERCENT && number > 0 && number < 0.0005)
        hl_buf_add_text(out, "<0.1%");
    else if (style == HL_AS_PERCENT)
        hl_buf_printf(out, "%.1f%%", 100 * number);
    else if (style == HL_AS_BYTES)
        hl_format_size(out, number);
    else if (style == HL_AS_SECONDS && number != 0 && fabs(number) < 1e-6)
        hl_buf_printf(out, "%.4g ns", number * 1e9); /* One operation can take a fraction. */
    else if (style == HL_AS_SECONDS)
        hl_format_duration(out, number * 1e9);
    else if (style == HL_AS_MS)
        hl_format_duration(out, number * 1e6);
    else if (style == HL_AS_NS || style == HL_AS_US)
        hl_format_duration(out, style == HL_AS_US ? number * 1000 : number);
    else if (value.kind == HL_VALUE_EXACT)
        hl_format_grouped(out, value.exact);
    else
        hl_buf_printf(out, fabs(number) < 1000 ? "%.4g" : "%.0f", number);
}

void hl_format_for_people(hl_buf *out, hl_value value, hl_style style)
{
    if (value.kind == HL_VALUE_BOOL)
        hl_buf_add_text(out, value.truth ? "yes" : "no");
    else if (value.kind == HL_VALUE_NULL || value.kind >= HL_VALUE_ROWS)
        hl_buf_add_text(out, style == HL_AS_TEXT ? "" : "-");
    else if (value.kind == HL_VALUE_TEXT)
        hl_buf_add(out, value.text);
    else
        format_number(out, value, style);
}

hl_value hl_object(hl_document *document, const hl_field *fields, size_t count)
{
    hl_table *table = hl_table_new(document);
    hl_table_add_fields(table, fields, count);
    return hl_nested(HL_VALUE_RECORD, table);
}

hl_value hl_interval(hl_document *document, double low, double high)
{
    const hl_field ends[] = {{"low", hl_real(low)}, {"high", hl_real(high)}};
    return hl_nested(HL_VALUE_TUPLE, hl_object(document, ends, HL_COUNT(ends)).table);
}
