#include "present/profile/instruction_listing.h"

#include <inttypes.h>

#include "analyze/profile/instructions.h"
#include "present/profile/tables.h"

/* Of a longer function, people see only the instructions near those that have weight. */
enum { LONGEST_WHOLE = 60, CONTEXT = 4 };

static bool is_shown(const hl_code_part *part, size_t index)
{
    size_t end = HL_MIN(index + CONTEXT + 1, part->instructions.len);
    for (size_t i = index - HL_MIN(index, CONTEXT); i < end; i++)
        if (part->instructions.at[i].weights.total)
            return true;
    return !part->is_inlined && part->instructions.len <= LONGEST_WHOLE;
}

static void add_part(hl_document *document, hl_table *rows, const hl_view *view,
                     const hl_code_part *part)
{
    hl_say_heading(document, "Instructions %s %s in %s", part->is_inlined ? "inlined into" : "of",
                   part->symbol.ptr, part->module.ptr);
    hl_table *listing = hl_add_listing(document, view, "Instruction");
    bool was_shown = true;
    for (size_t i = 0; i < part->instructions.len; i++) {
        const hl_instruction *one = &part->instructions.at[i];
        const hl_ranked *weights = &one->weights;
        hl_str address = hl_str_printf(&document->arena, "%#" PRIx64, one->address);
        hl_table_add_row(rows, (hl_value[]){hl_text(address), hl_text(one->text),
                                            hl_exact(weights->self), hl_exact(weights->total),
                                            view->counted ? hl_count(weights->samples) : HL_NULL,
                                            one->line ? hl_count(one->line) : HL_NULL,
                                            hl_text(part->symbol), hl_text(part->module)});
        bool shown = is_shown(part, i);
        if (shown)
            hl_list_line(listing, view, weights,
                         one->line ? hl_count(one->line) : hl_text(HL_S("")),
                         hl_str_printf(&document->arena, "%s  %s", address.ptr, one->text.ptr));
        else if (was_shown)
            hl_list_line(listing, view, &(hl_ranked){0}, hl_text(HL_S("")), HL_S("..."));
        was_shown = shown;
    }
}

static void add_code(hl_document *document, const hl_view *view, const hl_function_code *code)
{
    static const hl_column columns[] = {{"address"}, {"instruction"}, {"self"},   {"total"},
                                        {"count"},   {"line"},        {"symbol"}, {"module"}};
    hl_table *rows = hl_document_table(document, "instructions", columns, HL_COUNT(columns));
    document->main_table = rows;
    for (size_t i = 0; i < code->parts.len; i++)
        add_part(document, rows, view, &code->parts.at[i]);
    if (code->unplaced)
        hl_say(document, "%s more is at no known instruction.",
               hl_document_percent(document, hl_fixed_share(code->unplaced, view->total)));
}

bool hl_report_instructions(hl_document *document, const hl_view *functions,
                            const hl_source_listing_options *options, const char *symfs,
                            const hl_observer *observer, hl_error *err)
{
    hl_view_options by_place = *options->view;
    by_place.by = HL_BY_LINE;
    bool has_lines = hl_view_check_options(functions->profile, &by_place, HL_UNREPORTED);
    by_place.instructions = true;
    uint32_t id;
    HL_AUTO(hl_view) view = {0};
    if (!hl_view_find(functions, options->function, &id, err) ||
        !hl_view_build(functions->profile, &by_place, NULL, &view, err))
        return false;
    hl_str function = hl_view_name(functions, id);
    HL_AUTO(hl_function_code) code = {0};
    bool ok = hl_function_code_of(&view, function, symfs, &code, err) &&
              (code.parts.len ||
               hl_fail(err, HL_ERR_INPUT,
                       "the profile has no addresses in a binary for %s; --asm needs a function "
                       "with a symbol in a program or library (not the kernel's or a JIT's), and a "
                       "file from `hotlap record`, `perf record` or Go",
                       function.ptr)) &&
              (!has_lines || hl_report_source(document, functions, options, observer, err));
    if (ok && !has_lines) {
        hl_state_totals(document, &view);
        hl_document_field(document, "function", hl_text(function));
    }
    if (ok)
        add_code(document, &view, &code);
    return ok;
}
