/* What `show` says of a profile. */
#include "present/summary.h"

#include "analyze/heap/sites.h"
#include "analyze/profile/call_tree.h"
#include "analyze/profile/health.h"
#include "analyze/profile/phases.h"
#include "io/escape.h"
#include "present/doubt_list.h"
#include "present/profile/heap_summary.h"
#include "present/profile/own_tables.h"
#include "present/profile/tables.h"
#include "present/profile/wait_tables.h"

enum { FUNCTIONS_SHOWN = 10, FUNCTIONS_SHOWN_OF_EACH = 5, THREADS_SHOWN = 4, PATH_SHOWN = 5 };

/* `where` ends the heading. Without it, the path is for programs alone. */
static void add_hot_path(hl_document *document, const char *key, const char *where,
                         const hl_view *view)
{
    hl_style weight = hl_style_of_unit(view->unit);
    const hl_column all_columns[] = {{"name"}, {"self"}, {"total"}};
    const hl_column shown_columns[] = {
        {NULL, "Total", weight}, {NULL, "%", HL_AS_PERCENT}, {NULL, "Function"}};
    HL_AUTOFREE hl_call_tree path = hl_hot_path(view);
    hl_table *all = hl_document_table(document, key, all_columns, HL_COUNT(all_columns));
    size_t first_shown = path.len - HL_MIN(path.len, PATH_SHOWN);
    const char *title = view->profile->calls.len ? "Estimated hottest path" : "Hottest path";
    if (where && first_shown)
        hl_document_say(document, HL_PART_HEADING, "%s%s (the last %d of %zu frames)", title, where,
                        PATH_SHOWN, path.len);
    else if (where && path.len > 1)
        hl_document_say(document, HL_PART_HEADING, "%s%s", title, where);
    hl_table *shown = hl_document_table(document, NULL, shown_columns, HL_COUNT(shown_columns));
    for (size_t i = 0; i < path.len; i++) {
        const hl_branch *step = &path.at[i];
        hl_str name = hl_view_name(view, step->function);
        hl_table_add_row(all,
                         (hl_value[]){hl_text(name), hl_exact(step->self), hl_exact(step->total)});
        if (!where || i < first_shown || path.len == 1)
            continue;
        hl_str label =
            hl_str_printf(&document->arena, "%*s%s", (int)(i - first_shown) * 2, "", name.ptr);
        hl_table_add_row(shown,
                         (hl_value[]){hl_exact(step->total),
                                      hl_real(hl_fixed_share(step->total, hl_view_whole(view))),
                                      hl_text(label)});
    }
}

static hl_table *add_ranking_for_programs(hl_document *document, const char *key,
                                          const hl_view *view, hl_grouping by,
                                          const hl_ranking *ranking, size_t most)
{
    hl_table *table = hl_add_ranking(document, key, view, by, ranking, most);
    for (size_t i = 0; i < table->column_count; i++)
        table->columns[i].heading = NULL;
    return table;
}

/* Those with weight of their own. */
static hl_ranking rank_hottest(const hl_view *view)
{
    hl_ranking ranking = hl_rank(view, &(hl_ranking_options){.most = FUNCTIONS_SHOWN});
    while (ranking.len && HL_LAST(ranking).self == 0)
        ranking.len--;
    return ranking;
}

/* The hottest functions of all code, or of the user's own. */
typedef struct {
    const hl_view *view;
    hl_ranking ranking;
} hottest;

static bool rank_alike(const hottest *a, const hottest *b)
{
    bool alike = a->ranking.len == b->ranking.len;
    for (size_t i = 0; alike && i < a->ranking.len; i++)
        alike = a->ranking.at[i].self == b->ranking.at[i].self &&
                hl_str_eq(hl_view_name(a->view, a->ranking.at[i].function),
                          hl_view_name(b->view, b->ranking.at[i].function));
    return alike;
}

static void add_functions(hl_document *document, const hottest *all, const hottest *own,
                          const hl_view_options *own_options)
{
    document->main_table = add_ranking_for_programs(document, "functions", all->view,
                                                    HL_BY_FUNCTION, &all->ranking, FUNCTIONS_SHOWN);
    add_ranking_for_programs(document, "own_functions", own->view, HL_BY_FUNCTION, &own->ranking,
                             FUNCTIONS_SHOWN);
    bool alike = rank_alike(all, own);
    size_t shown = alike || !own->ranking.len ? FUNCTIONS_SHOWN : FUNCTIONS_SHOWN_OF_EACH;
    if (own->ranking.len) {
        hl_document_say(
            document, HL_PART_HEADING,
            "Your code%s (Self includes the library, runtime and kernel code that it calls)",
            own->view->profile->calls.len ? ", estimated" : "");
        hl_show_own_functions(document, own->view, *own_options, &own->ranking, shown);
    }
    size_t first_part = document->parts.len;
    hl_say_what_is_own(document, own->view, own_options->own_pattern);
    if (!all->ranking.len)
        hl_document_keep_from_people(document, first_part);
    if (alike)
        return;
    hl_document_say(document, HL_PART_HEADING, "Hottest functions");
    hl_add_ranking(document, NULL, all->view, HL_BY_FUNCTION, &all->ranking, shown);
}

static void add_phases(hl_document *document, const hl_view *view)
{
    const hl_column columns[] = {{"from_us"},
                                 {"to_us"},
                                 {NULL, "Range (--time)"},
                                 {"samples", "Samples", HL_AS_NUMBER},
                                 {"share", "% of phase", HL_AS_PERCENT},
                                 {"name", "Function"}};
    hl_profile_phases phases = hl_find_phases(view);
    if (phases.len)
        hl_document_say(document, HL_PART_HEADING, "Phases");
    hl_table *table = hl_document_table(document, "phases", columns, HL_COUNT(columns));
    HL_EACH (const hl_profile_phase, phase, phases) {
        bool in_seconds = HL_LAST(phases).to_ns > 2000000000;
        double unit_ns = in_seconds ? 1e9 : 1e6;
        const char *unit = in_seconds ? "s" : "ms";
        hl_str range =
            hl_str_printf(&document->arena, "%.9g%s..%.9g%s", (double)phase->from_ns / unit_ns,
                          unit, (double)phase->to_ns / unit_ns, unit);
        hl_table_add_row(
            table, (hl_value[]){hl_us_of_ns(phase->from_ns), hl_us_of_ns(phase->to_ns),
                                hl_text(range), hl_count(phase->samples),
                                hl_real((double)phase->function_samples / (double)phase->samples),
                                phase->function == HL_NONE
                                    ? HL_NULL
                                    : hl_text(hl_view_name(view, phase->function))});
    }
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
    HL_AUTOFREE hl_ranking ranking = hl_rank(&view, &(hl_ranking_options){0});
    if (ranking.len > THREADS_SHOWN)
        hl_document_say(document, HL_PART_HEADING, "Threads (the busiest %d of %zu names)",
                        THREADS_SHOWN, ranking.len);
    else if (ranking.len)
        hl_document_say(document, HL_PART_HEADING, "Threads");
    hl_add_ranking(document, NULL, &view, HL_BY_THREAD, &ranking, THREADS_SHOWN);
    add_ranking_for_programs(document, "threads", &view, HL_BY_THREAD, &ranking, SIZE_MAX);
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

static void add_next_steps(hl_document *document, const hl_subject *subject, hl_str function)
{
    HL_AUTO(hl_buf) word = {0};
    hl_escape_shell(&word, function.len <= 80 ? function : HL_S("NAME"));
    hl_document_say(document, HL_PART_HEADING, "Next");
    if (subject->capture->profile->schedule.len || subject->capture->profile->has_unread_schedule)
        hl_document_say(document, HL_PART_COMMAND, "hotlap why %s", subject->files.ptr);
    hl_document_say(document, HL_PART_COMMAND, "hotlap report %s -o report.html",
                    subject->files.ptr);
    hl_document_say(document, HL_PART_COMMAND, "hotlap flame %s -o flame.svg", subject->files.ptr);
    hl_document_say(document, HL_PART_COMMAND, "hotlap top %s --callers %s", subject->files.ptr,
                    hl_buf_cstr(&word));
}

static void add_title(hl_document *document, const hl_subject *subject, const hl_view *view)
{
    const hl_capture *capture = subject->capture;
    int64_t duration_ns = capture->profile->duration_ns;
    size_t runs = capture->profile->runs.len;
    hl_value duration = duration_ns ? hl_us_of_ns(duration_ns) : HL_NULL;
    hl_document_field(document, "format", hl_text(hl_str_of(capture->format)));
    hl_document_field(document, "kind", hl_text(HL_S("profile")));
    hl_add_totals(document, view);
    hl_document_field(document, "duration_us", duration);
    if (runs)
        hl_document_field(document, "finished_runs", hl_count(runs));
    hl_document_say(document, HL_PART_PARAGRAPH, "%s (%s%s%s%s): %s", subject->title.ptr,
                    capture->format,
                    runs > 1 ? hl_cstr_printf(&document->arena, ", %zu runs", runs) : "",
                    duration_ns ? ", over " : "",
                    duration_ns ? hl_document_figure(document, duration, HL_AS_US) : "",
                    hl_describe_total(&document->arena, view).ptr);
    hl_say_if_metric_is_empty(document, view);
}

bool hl_summarise_profile(hl_document *document, const hl_subject *subject, const hl_view *view,
                          const hl_view_options *options, hl_error *err)
{
    const hl_capture *capture = subject->capture;
    hl_view_options own_options = *options;
    own_options.own_only = true;
    hl_view own_view;
    if (!hl_view_build(capture->profile, &own_options, NULL, &own_view, err))
        return false;
    hottest all = {view, rank_hottest(view)};
    hottest own = {&own_view, rank_hottest(&own_view)};
    /* Where the user's code accounts for little, it would not explain the time. */
    bool own_leads = own.ranking.len && hl_own_weight(&own_view) >= hl_view_whole(view) / 4;

    size_t first_part = document->parts.len;
    add_title(document, subject, view);
    const hottest *leading = own_leads ? &own : &all;
    hl_str leader = leading->ranking.len
                        ? hl_view_name(leading->view, leading->ranking.at[0].function)
                        : HL_S("");
    bool is_of_waits = hl_str_eq(view->metric, HL_S(HL_WAIT_METRIC));
    bool ok = !is_of_waits || hl_add_waits(document, view, options, &leader, err);
    size_t first_ranking = document->parts.len;
    add_functions(document, &all, &own, &own_options);
    add_hot_path(document, "hottest_path", own_leads ? NULL : "", view);
    add_hot_path(document, "own_path", own_leads ? " in your code" : NULL, &own_view);
    add_phases(document, own_leads ? &own_view : view);
    if (is_of_waits) /* Those would put idle threads first. */
        hl_document_keep_from_people(document, first_ranking);
    add_threads(document, capture->profile, *options);
    bool is_heap = hl_is_heap_profile(capture->profile, options);
    if (is_heap)
        hl_document_keep_from_people(document, first_part);
    ok = ok && (!is_heap || hl_summarise_heap(document, subject, options, err)) &&
         add_findings(document, capture, view, *options, err);
    if (is_heap)
        hl_add_heap_steps(document, subject);
    else if (leading->ranking.len)
        add_next_steps(document, subject, leader);
    free(all.ranking.at);
    free(own.ranking.at);
    hl_view_free(&own_view);
    return ok;
}
