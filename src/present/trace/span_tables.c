#include "present/trace/span_tables.h"

void hl_add_span_totals(hl_document *document, const hl_span_ranking *ranking)
{
    hl_document_field(document, "metric", hl_text(HL_S("time")));
    hl_document_field(document, "unit", hl_text(HL_S("us")));
    hl_document_field(document, "total", hl_us_of_ns(ranking->total));
    hl_document_field(document, "spans", hl_count(ranking->spans));
    if (ranking->rounded)
        hl_document_field(document, "percentiles_estimated", hl_bool(true));
}

void hl_add_span_ranking(hl_document *document, const char *key, const hl_span_ranking *ranking,
                         bool brief)
{
    static const char *const headings[] = {
        [HL_SPANS_BY_NAME] = "Span",         [HL_SPANS_BY_CATEGORY] = "Category",
        [HL_SPANS_BY_TRACK] = "Track",       [HL_SPANS_BY_PROCESS] = "Process",
        [HL_SPANS_BY_OPERATOR] = "Operator", [HL_SPANS_BY_ARG] = "Argument's value",
    };
    const hl_column columns[] = {
        {"name"},
        {"self", "Self", HL_AS_US},
        {NULL, "%", HL_AS_PERCENT},
        {"total", "Total", HL_AS_US},
        {"sum"},
        {"count", "Count", HL_AS_NUMBER},
        {"mean", brief ? NULL : "Mean", HL_AS_US},
        {"p50", "p50", HL_AS_US},
        {"p99", brief ? NULL : "p99", HL_AS_US},
        {"max", "Max", HL_AS_US},
        {NULL, headings[ranking->groups.grouping.key]},
    };
    hl_table *table = hl_document_table(document, key, columns, HL_COUNT(columns));
    HL_EACH (const hl_span_row, row, ranking->rows) {
        hl_value name = hl_text(hl_span_group_name(&ranking->groups, row->group));
        const hl_value cells[] = {
            name,
            hl_us_of_ns(row->self),
            hl_real(hl_fixed_share(row->self, ranking->total)),
            hl_us_of_ns(row->total),
            hl_us_of_ns(row->sum),
            hl_count(row->count),
            row->count ? hl_exact(hl_us_of_ns(row->sum).exact / row->count) : HL_NULL,
            row->count ? hl_us_of_ns(row->p50) : HL_NULL,
            row->count ? hl_us_of_ns(row->p99) : HL_NULL,
            row->count ? hl_us_of_ns(row->max) : HL_NULL,
            name,
        };
        hl_table_add_row(table, cells);
    }
}
