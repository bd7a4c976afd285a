#include "present/profile/own_tables.h"

#include <inttypes.h>

#include "analyze/profile/own_code.h"

enum { HOMES_SHOWN = 3, LEADERS_NAMED = 1000 };

hl_fixed hl_own_weight(const hl_view *own)
{
    hl_fixed weight = own->total;
    for (size_t i = 0; i < own->rows.len; i++)
        weight -= own->rows.at[i].stack == HL_ROOT ? own->rows.at[i].weight : 0;
    return weight;
}

/* Appends the place of the function's heaviest line, if it has one. */
static void add_hottest_line(hl_buf *out, const hl_view *lines, const hl_ranking *ranking,
                             hl_str function)
{
    for (size_t i = 0; i < ranking->len; i++) {
        hl_source_place place = hl_view_function(lines, ranking->at[i].function).source;
        if (place.line && hl_str_eq(place.function, function)) {
            /* A JVM's method has its class for a file, which its name says already. */
            if (hl_str_starts(function, place.file))
                hl_buf_printf(out, "line %" PRIu32, place.line);
            else
                hl_name_source_line(out, HL_S(""), hl_str_basename(place.file), place.line);
            return;
        }
    }
}

void hl_show_own_functions(hl_document *document, const hl_view *own, hl_view_options options,
                           const hl_ranking *ranking, size_t most)
{
    options.by = HL_BY_LINE;
    options.leaves_only = true;
    HL_AUTO(hl_view) lines = {0};
    HL_AUTOFREE hl_ranking by_line = {0};
    if (HL_ANY(i, own->profile->frames.len, own->profile->frames.at[i].line) &&
        hl_view_build(own->profile, &options, NULL, &lines, HL_UNREPORTED))
        by_line = hl_rank(&lines, &(hl_ranking_options){0});
    hl_style weight = hl_style_of_unit(own->unit);
    hl_table *table = hl_add_table(document, NULL);
    HL_AUTO(hl_buf) line = {0};
    HL_EACH_OF (const hl_ranked, row, ranking->at, HL_MIN(ranking->len, most)) {
        hl_str name = hl_view_name(own, row->function);
        line.len = 0;
        add_hottest_line(&line, &lines, &by_line, name);
        HL_ADD_ROW(
            table, {NULL, hl_exact(row->self), "Self", weight},
            {NULL, hl_real(hl_fixed_share(row->self, hl_view_whole(own))), "Self %", HL_AS_PERCENT},
            {NULL, hl_exact(row->total), "Total", weight},
            {NULL, hl_real(hl_fixed_share(row->total, hl_view_whole(own))), "Total %",
             HL_AS_PERCENT},
            {NULL, hl_text(name), "Function"},
            {NULL, hl_text_or_null(hl_str_trim_start(hl_buf_str(&line))), "Hottest line"});
    }
}

static void describe_homes(hl_document *document, const hl_strings *homes, const char *pattern,
                           hl_buf *out)
{
    size_t count = hl_strings_count(homes) - 1;
    if (count)
        hl_buf_add(out, hl_strings_list(homes, HL_MIN(count, HOMES_SHOWN) + 1, &document->arena));
    else if (pattern)
        hl_buf_printf(out, "the functions that match '%s'", pattern);
    else
        hl_buf_add_text(out, "every function that is not known to be a library's or the kernel's");
    if (count > HOMES_SHOWN)
        hl_buf_printf(out, " and %zu more", count - HOMES_SHOWN);
}

void hl_say_what_is_own(hl_document *document, const hl_view *own, const char *pattern)
{
    HL_AUTOFREE hl_ranking ranking = hl_rank(own, &(hl_ranking_options){.most = LEADERS_NAMED});
    HL_AUTO(hl_strings) homes = {0};
    for (size_t i = 0; i < ranking.len; i++) {
        hl_str home = hl_home_of_function(own, ranking.at[i].function);
        if (home.len)
            hl_strings_intern(&homes, home);
    }
    hl_table *table = hl_table_new(document);
    for (uint32_t id = 1; id < hl_strings_count(&homes); id++)
        HL_ADD_ROW(table, {"name", hl_text(hl_strings_get(&homes, id))});
    hl_document_field(document, "own_code", hl_nested(HL_VALUE_ROWS, table));

    HL_AUTO(hl_buf) text = {0};
    describe_homes(document, &homes, pattern, &text);
    hl_fixed outside = own->total - hl_own_weight(own);
    if (outside)
        hl_buf_printf(&text, ". Stacks with none of your code make up %s",
                      hl_document_percent(document, hl_fixed_share(outside, hl_view_whole(own))));
    if (ranking.len)
        hl_say(document, "Taken as yours: %s.%s", hl_buf_cstr(&text),
               pattern ? "" : " --own-code REGEX overrides this.");
    else if (pattern)
        hl_say(document, "No sample has a function, module or file that matches --own-code '%s'.",
               pattern);
    else
        hl_say(document, "No function seems to be your own; --own-code REGEX says which are.");
}
