#include "present/top_report.h"

#include "present/profile/heap_summary.h"
#include "present/profile/tables.h"
#include "present/trace/span_tables.h"

void hl_report_top(hl_document *document, const hl_view *view, const hl_top_options *options)
{
    uint32_t function = options->function;
    hl_ranking_options order = {HL_ALL_FUNCTIONS, function, options->by_total};
    hl_state_totals(document, view);
    if (function != HL_NONE) {
        hl_str name = hl_view_name(view, function);
        hl_document_field(document, "function", hl_text(name));
        hl_say_heading(document, "%s of %s", options->of_callers ? "Callers" : "Callees", name.ptr);
        order = (hl_ranking_options){options->of_callers ? HL_CALLERS : HL_CALLEES, function, true};
    }
    if (options->as_tree) {
        hl_call_tree_options shape = {options->of_callers, function, options->most, SIZE_MAX};
        hl_add_call_tree(document, view, &shape);
        return;
    }
    if (options->sites) {
        hl_show_heap_sites(document, options->sites, hl_heap_figure_of(view->metric, view->unit),
                           options->most);
        hl_say_heading(document, "By function");
    }
    order.most = options->most;
    HL_AUTOFREE hl_ranking ranking = hl_rank(view, &order);
    hl_add_ranking(document, "rows", view, options->by, &ranking, options->most);
    hl_say_more(document, ranking.all, options->most);
    if (options->sites)
        hl_list_heap_sites(document, options->sites);
    if (ranking.len == 0 && function != HL_NONE)
        hl_say(document, "It has none.");
}

void hl_report_top_ranking(hl_document *document, const hl_view *view, hl_grouping by,
                           const hl_ranking *ranking, size_t most)
{
    hl_state_totals(document, view);
    hl_add_ranking(document, "rows", view, by, ranking, most);
    hl_say_more(document, ranking->all, most);
}

void hl_report_top_spans(hl_document *document, const hl_span_ranking *ranking)
{
    hl_add_span_totals(document, ranking);
    hl_say(document, "%s of self time in %s span%s", hl_document_duration(document, ranking->total),
           hl_document_count(document, ranking->spans), hl_plural(ranking->spans));
    hl_add_span_ranking(document, "rows", ranking, false);
    hl_say_more(document, ranking->all_rows, ranking->rows.len);
    if (ranking->spans == 0)
        hl_say(document,
               "Async spans count only with --async; `hotlap show` says if there are any.");
}
