#include "present/profile/source_table.h"

#include <inttypes.h>

enum { TAB_WIDTH = 4, LONGEST_LINE = 400 };

hl_table *hl_add_source_rows(hl_document *document)
{
    static const hl_column columns[] = {{"name"}, {"self"}, {"total"}, {"count"},
                                        {"file"}, {"line"}, {"source"}};
    return hl_document_table(document, "rows", columns, HL_COUNT(columns));
}

static hl_str expand_tabs(hl_str line, hl_buf *out)
{
    out->len = 0;
    for (size_t i = 0; i < line.len; i++) {
        if (line.ptr[i] == '\t')
            hl_buf_repeat(out, ' ', TAB_WIDTH - out->len % TAB_WIDTH);
        else
            hl_buf_add_byte(out, line.ptr[i]);
    }
    return hl_buf_str(out);
}

static hl_table *add_listing(hl_document *document, const hl_view *view)
{
    hl_style weight = hl_style_of_unit(view->unit);
    const hl_column columns[] = {
        {NULL, "Self", weight},     {NULL, "%", HL_AS_PERCENT},   {NULL, "Total", weight},
        {NULL, "%", HL_AS_PERCENT}, {NULL, "Line", HL_AS_DIGITS}, {NULL, "Source"},
    };
    return hl_document_table(document, NULL, columns, HL_COUNT(columns));
}

/* Blank where there is no weight, so that the lines with some stand out. */
static void set_figures(hl_value *cells, const hl_view *view, hl_fixed weight)
{
    cells[0] = weight ? hl_exact(weight) : hl_text(HL_S(""));
    cells[1] = weight ? hl_real(hl_fixed_share(weight, view->total)) : hl_text(HL_S(""));
}

static void list_line(hl_table *listing, const hl_view *view, const hl_ranked *weights,
                      hl_value number, hl_str source)
{
    hl_value cells[] = {[4] = number, hl_text(source)};
    set_figures(cells, view, weights->self);
    set_figures(cells + 2, view, weights->total);
    hl_table_add_row(listing, cells);
}

void hl_add_source_part(hl_document *document, hl_table *rows, const hl_view *view,
                        const hl_source_part *part, const hl_text_lines *text)
{
    static const hl_ranked nothing;
    hl_table *listing = add_listing(document, view);
    hl_ids shown = hl_source_lines_shown(view, part, text);
    hl_str function = hl_view_function(view, part->lines.at->function).source.function;
    hl_buf scratch = {0};
    size_t next = 0;
    for (size_t i = 0; i < shown.len; i++) {
        uint32_t number = shown.at[i];
        const hl_ranked *weights = &nothing;
        if (next < part->lines.len &&
            hl_view_function(view, part->lines.at[next].function).source.line == number)
            weights = &part->lines.at[next++];
        bool has_text = number && number <= text->len;
        hl_str source = has_text ? hl_str_trim_end(text->at[number - 1]) : HL_S("");
        source.len = HL_MIN(source.len, LONGEST_LINE);

        scratch.len = 0;
        hl_name_source_line(&scratch, function, part->file, number);
        hl_table_add_row(rows, (hl_value[]){hl_text(hl_buf_str(&scratch)), hl_exact(weights->self),
                                            hl_exact(weights->total),
                                            view->counted ? hl_count(weights->samples) : HL_NULL,
                                            hl_text_or_null(part->file),
                                            number ? hl_count(number) : HL_NULL,
                                            has_text ? hl_text(source) : HL_NULL});
        if (i && has_text && shown.at[i - 1] && shown.at[i - 1] + 1 != number)
            list_line(listing, view, &nothing, hl_text(HL_S("")), HL_S("..."));
        if (number)
            list_line(listing, view, weights, hl_count(number), expand_tabs(source, &scratch));
        else
            list_line(listing, view, weights, hl_text(HL_S("")), HL_S("(on no known line)"));
    }
    hl_buf_free(&scratch);
    free(shown.at);
}
