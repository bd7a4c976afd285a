/* A document as GitHub's Markdown. */
#include "base/utf8.h"
#include "io/escape.h"
#include "write/document/document.h"

static void add_cell(hl_buf *out, hl_str text)
{
    /* Markdown drops the blanks that indent a tree. */
    while (hl_str_take(&text, HL_S("  ")))
        hl_buf_add(out, HL_S("&emsp;"));
    hl_escape_markdown(out, text);
}

/* Row 0 is the header, and row 1 the rule under it. */
static void add_row(hl_buf *out, const hl_table *table, size_t row, hl_buf *cell)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const hl_column *column = &table->columns[i];
        if (!column->heading)
            continue;
        cell->len = 0;
        if (row == 0)
            hl_buf_add_text(cell, column->heading);
        else if (row == 1)
            hl_buf_add_text(cell, column->style == HL_AS_TEXT ? "---" : "--:");
        else
            hl_format_for_people(cell, hl_table_cell(table, row - 2, i), column->style);
        hl_str stars = column->is_bold && row > 1 && cell->len ? HL_S("**") : HL_S("");
        hl_buf_add(out, HL_S("| "));
        hl_buf_add(out, stars);
        add_cell(out, hl_buf_str(cell));
        hl_buf_add(out, stars);
        hl_buf_add_byte(out, ' ');
    }
    hl_buf_add(out, HL_S("|\n"));
}

static void write_table(const hl_table *table, hl_sink *sink)
{
    HL_AUTO(hl_buf) cell = {0};
    for (size_t row = 0; row < hl_table_rows(table) + 2 && hl_sink_drain(sink); row++)
        add_row(hl_sink_buf(sink), table, row, &cell);
}

static void add_prose(hl_buf *out, const hl_part *part, bool after_list)
{
    if (part->kind == HL_PART_COMMAND) {
        /* Unlike a fence, nothing inside can end this block. After a list, the first two blanks
         * only make it part of the last item. */
        hl_buf_repeat(out, ' ', after_list ? 6 : 4);
        hl_utf8_add_printable(out, part->value.text);
    } else {
        if (part->kind == HL_PART_HEADING)
            hl_buf_printf(out, "%.*s ", part->level ? (int)part->level : 3, "######");
        hl_buf_add_text(out, part->kind == HL_PART_ITEM ? "- " : "");
        size_t from = 0;
        for (const size_t *to = part->bold; to && *to; from = *to++) {
            hl_escape_markdown(out, hl_str_slice(part->value.text, from, *to));
            hl_buf_add(out, HL_S("**"));
        }
        hl_escape_markdown(out, hl_str_from(part->value.text, from));
    }
    hl_buf_add_byte(out, '\n');
}

void hl_write_markdown(const hl_document *document, hl_sink *sink)
{
    const hl_part *last = NULL;
    bool after_list = false;
    HL_EACH (const hl_part, part, document->parts) {
        if (!hl_part_is_for_people(part))
            continue;
        bool continues_list = last && last->kind == part->kind &&
                              (part->kind == HL_PART_ITEM || part->kind == HL_PART_COMMAND);
        if (last && !continues_list)
            hl_buf_add_byte(hl_sink_buf(sink), '\n');
        if (part->table)
            write_table(part->table, sink);
        else
            add_prose(hl_sink_buf(sink), part, after_list);
        if (part->kind != HL_PART_COMMAND)
            after_list = part->kind == HL_PART_ITEM;
        last = part;
    }
}
