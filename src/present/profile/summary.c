/* What `show` says of a profile. */
#include "present/summary.h"

#include "analyze/profile/call_tree.h"
#include "analyze/profile/health.h"
#include "io/escape.h"
#include "present/doubt_list.h"
#include "present/profile/tables.h"

enum { FUNCTIONS_SHOWN = 10, THREADS_SHOWN = 4, PATH_SHOWN = 5 };

static void add_hot_path(hl_document *document, const hl_view *view)
{
    hl_style weight = hl_style_of_unit(view->unit);
    const hl_column all_columns[] = {{"name"}, {"self"}, {"total"}};
    const hl_column shown_columns[] = {
        {NULL, "Total", weight}, {NULL, "%", HL_AS_PERCENT}, {NULL, "Function"}};
    hl_call_tree path = hl_hot_path(view);
    hl_table *all = hl_document_table(document, "hottest_path", all_columns, HL_COUNT(all_columns));
    size_t first_shown = path.len - HL_MIN(path.len, PATH_SHOWN);
    const char *title = view->profile->calls.len ? "Estimated hottest path" : "Hottest path";
    if (first_shown)
        hl_document_say(document, HL_PART_HEADING, "%s (the last %d of %zu frames)", title,
                        PATH_SHOWN, path.len);
    else if (path.len > 1)
        hl_document_say(document, HL_PART_HEADING, "%s", title);
    hl_table *shown = hl_document_table(document, NULL, shown_columns, HL_COUNT(shown_columns));
    for (size_t i = 0; i < path.len; i++) {
        const hl_branch *step = &path.at[i];
        hl_str name = hl_view_name(view, step->function);
        hl_table_add_row(all,
                         (hl_value[]){hl_text(name), hl_exact(step->self), hl_exact(step->total)});
        if (i < first_shown || path.len == 1)
            continue;
        hl_str label =
            hl_str_printf(&document->arena, "%*s%s", (int)(i - first_shown) * 2, "", name.ptr);
        hl_table_add_row(shown, (hl_value[]){hl_exact(step->total),
                                             hl_real(hl_fixed_share(step->total, view->total)),
                                             hl_text(label)});
    }
    free(path.at);
}

static void add_threads(hl_document *document, const hl_profile *profile, hl_view_options options)
{
    options.by = HL_BY_THREAD;
    hl_view view;
    hl_error no_threads;
    if (!hl_view_build(profile, &options, NULL, &view, &no_threads)) {
        hl_document_table(document, "threads", &(hl_column){"name"}, 1);
        return;
    }
    hl_ranking ranking = hl_rank(&view, &(hl_ranking_options){0});
    if (ranking.len > THREADS_SHOWN)
        hl_document_say(document, HL_PART_HEADING, "Threads (the busiest %d of %zu names)",
                        THREADS_SHOWN, ranking.len);
    else if (ranking.len)
        hl_document_say(document, HL_PART_HEADING, "Threads");
    hl_add_ranking(document, NULL, &view, HL_BY_THREAD, &ranking, THREADS_SHOWN);
    hl_table *all = hl_add_ranking(document, "threads", &view, HL_BY_THREAD, &ranking, SIZE_MAX);
    for (size_t i = 0; i < all->column_count; i++)
        all->columns[i].heading = NULL;
    free(ranking.at);
    hl_view_free(&view);
}

static bool add_findings(hl_document *document, const hl_capture *capture, const hl_view *view,
                         hl_view_options options, hl_error *err)
{
    /* Hiding or collapsing frames would mask faults, or look like them. */
    hl_view whole = {0};
    if (options.hide || options.collapse_recursion || options.source_lines) {
        options.hide = NULL;
        options.collapse_recursion = options.source_lines = false;
        if (!hl_view_build(capture->profile, &options, NULL, &whole, err))
            return false;
        view = &whole;
    }
    hl_doubts found = hl_check_health(capture, view);
    hl_add_doubts(document, capture, &found);
    hl_doubts_free(&found);
    hl_view_free(&whole);
    return true;
}

static void add_next_steps(hl_document *document, const hl_subject *subject, hl_str hottest)
{
    hl_buf word = {0};
    hl_escape_shell(&word, hottest.len <= 80 ? hottest : HL_S("NAME"));
    hl_document_say(document, HL_PART_HEADING, "Next");
    hl_document_say(document, HL_PART_COMMAND, "hotlap report %s -o report.html",
                    subject->files.ptr);
    hl_document_say(document, HL_PART_COMMAND, "hotlap flame %s -o flame.svg", subject->files.ptr);
    hl_document_say(document, HL_PART_COMMAND, "hotlap top %s --callers %s", subject->files.ptr,
                    hl_buf_cstr(&word));
    hl_buf_free(&word);
}

bool hl_summarise_profile(hl_document *document, const hl_subject *subject, const hl_view *view,
                          const hl_view_options *options, hl_error *err)
{
    const hl_capture *capture = subject->capture;
    int64_t duration_ns = capture->profile->duration_ns;
    hl_value duration = duration_ns ? hl_us_of_ns(duration_ns) : HL_NULL;
    hl_document_field(document, "format", hl_text(hl_str_of(capture->format)));
    hl_document_field(document, "kind", hl_text(HL_S("profile")));
    hl_add_totals(document, view);
    hl_document_field(document, "duration_us", duration);
    hl_document_say(document, HL_PART_PARAGRAPH, "%s (%s%s%s): %s", subject->title.ptr,
                    capture->format, duration_ns ? ", over " : "",
                    duration_ns ? hl_document_figure(document, duration, HL_AS_US) : "",
                    hl_describe_total(&document->arena, view).ptr);

    hl_ranking ranking = hl_rank(view, &(hl_ranking_options){0});
    while (ranking.len && HL_LAST(ranking).self == 0)
        ranking.len--;
    if (ranking.len)
        hl_document_say(document, HL_PART_HEADING, "Hottest functions");
    hl_add_ranking(document, "functions", view, HL_BY_FUNCTION, &ranking, FUNCTIONS_SHOWN);
    add_hot_path(document, view);
    add_threads(document, capture->profile, *options);
    bool ok = add_findings(document, capture, view, *options, err);
    if (ranking.len)
        add_next_steps(document, subject, hl_view_name(view, ranking.at[0].function));
    free(ranking.at);
    return ok;
}
