#include "present/profile/source_listing.h"

#include "present/profile/source_file.h"
#include "present/profile/tables.h"

typedef struct {
    const hl_profile *profile;
    const hl_observer *observer;
    const char *folder;
    hl_document *document;
    hl_table *rows;
    hl_view lines;
} lister;

enum { TAB_WIDTH = 4 };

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

hl_table *hl_add_listing(hl_document *document, const hl_view *view, const char *heading)
{
    hl_style weight = hl_style_of_unit(view->unit);
    const hl_column columns[] = {
        {NULL, "Self", weight},           {NULL, "Self %", HL_AS_PERCENT}, {NULL, "Total", weight},
        {NULL, "Total %", HL_AS_PERCENT}, {NULL, "Line", HL_AS_DIGITS},    {NULL, heading},
    };
    return hl_document_table(document, NULL, columns, HL_COUNT(columns));
}

/* Blank where there is no weight, so that the lines with some stand out. */
static void set_figures(hl_value *cells, const hl_view *view, hl_fixed weight)
{
    cells[0] = weight ? hl_exact(weight) : hl_text(HL_S(""));
    cells[1] = weight ? hl_real(hl_fixed_share(weight, hl_view_whole(view))) : hl_text(HL_S(""));
}

void hl_list_line(hl_table *listing, const hl_view *view, const hl_ranked *weights, hl_value number,
                  hl_str source)
{
    hl_value cells[] = {[4] = number, hl_text(source)};
    set_figures(cells, view, weights->self);
    set_figures(cells + 2, view, weights->total);
    hl_table_add_row(listing, cells);
}

/* Adds one file's lines to `rows`, and a listing of them for people. `file` may be empty. */
static void add_lines(hl_document *document, hl_table *rows, const hl_view *view,
                      const hl_source_part *part, const hl_source_file *file)
{
    static const hl_ranked nothing;
    hl_table *listing = hl_add_listing(document, view, "Source");
    HL_AUTOFREE hl_ids shown = hl_source_lines_shown(view, part, &file->lines);
    hl_str function = hl_view_function(view, part->lines.at->function).source.function;
    HL_AUTO(hl_buf) scratch = {0};
    size_t next = 0;
    for (size_t i = 0; i < shown.len; i++) {
        uint32_t number = shown.at[i];
        const hl_ranked *weights = &nothing;
        if (next < part->lines.len &&
            hl_view_function(view, part->lines.at[next].function).source.line == number)
            weights = &part->lines.at[next++];
        bool has_text = number && number <= file->lines.len;
        hl_str source = hl_source_file_line(file, number);

        scratch.len = 0;
        hl_name_source_line(&scratch, function, part->file, number);
        hl_table_add_row(rows, (hl_value[]){hl_text(hl_buf_str(&scratch)), hl_exact(weights->self),
                                            hl_exact(weights->total),
                                            view->counted ? hl_count(weights->samples) : HL_NULL,
                                            hl_text_or_null(part->file),
                                            number ? hl_count(number) : HL_NULL,
                                            has_text ? hl_text(source) : HL_NULL});
        if (i && has_text && shown.at[i - 1] && shown.at[i - 1] + 1 != number)
            hl_list_line(listing, view, &nothing, hl_text(HL_S("")), HL_S("..."));
        if (number)
            hl_list_line(listing, view, weights, hl_count(number), expand_tabs(source, &scratch));
        else
            hl_list_line(listing, view, weights, hl_text(HL_S("")), HL_S("(on no known line)"));
    }
}

static void add_part(lister *work, const hl_source_part *part, hl_str function)
{
    hl_arena *arena = &work->document->arena;
    hl_source_file source = hl_source_file_open(arena, work->folder, part->file);
    hl_str doubt = hl_source_file_doubt(arena, &source, &work->lines, part);
    if (doubt.len)
        hl_notify(work->observer, HL_NOTICE_CHOICE, "%s", doubt.ptr);
    hl_say_heading(work->document, "%s in %s", function.ptr,
                   source.path      ? source.path
                   : part->file.len ? part->file.ptr
                                    : "no known file");
    add_lines(work->document, work->rows, &work->lines, part, &source);
    hl_source_file_close(&source);
}

static bool list_function(lister *work, hl_view_options options, hl_str function, hl_error *err)
{
    options.by = HL_BY_LINE;
    if (!hl_view_build(work->profile, &options, NULL, &work->lines, err))
        return false;
    HL_AUTO(hl_source_parts) parts = hl_source_parts_of(&work->lines, function);
    hl_document *document = work->document;
    hl_state_totals(document, &work->lines);
    hl_document_field(document, "function", hl_text(function));
    /* The table that programs see, and that all files share. */
    static const hl_column columns[] = {{"name"}, {"self"}, {"total"}, {"count"},
                                        {"file"}, {"line"}, {"source"}};
    work->rows = hl_document_table(document, "rows", columns, HL_COUNT(columns));
    for (size_t i = 0; i < parts.len; i++)
        add_part(work, &parts.at[i], function);
    if (parts.len == 0)
        hl_say(document, "%s has no weight.", function.ptr);
    hl_view_free(&work->lines);
    return true;
}

bool hl_report_source(hl_document *document, const hl_view *functions,
                      const hl_source_listing_options *options, const hl_observer *observer,
                      hl_error *err)
{
    lister work = {functions->profile, observer, options->folder, document};
    uint32_t id;
    return hl_view_check_options(work.profile, &(hl_view_options){.by = HL_BY_LINE}, err) &&
           hl_view_find(functions, options->function, &id, err) &&
           list_function(&work, *options->view, hl_view_name(functions, id), err);
}
