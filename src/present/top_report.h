/* top_report.h: what `top` says: the total, then the heaviest functions, branches or spans. */
#ifndef HL_TOP_REPORT_H
#define HL_TOP_REPORT_H

#include "analyze/heap/sites.h"
#include "analyze/profile/ranking.h"
#include "analyze/trace/span_ranking.h"
#include "write/document/document.h"

typedef struct {
    hl_grouping by;    /* How the view was grouped. */
    uint32_t function; /* List its callees, or its callers; HL_NONE lists all functions. */
    bool of_callers, as_tree, by_total;
    size_t most;                /* Rows. */
    const hl_heap_sites *sites; /* To list before the functions, or null. */
} hl_top_options;

void hl_report_top(hl_document *document, const hl_view *view, const hl_top_options *options);

/* For a ranking of all functions that is already made. */
void hl_report_top_ranking(hl_document *document, const hl_view *view, hl_grouping by,
                           const hl_ranking *ranking, size_t most);

void hl_report_top_spans(hl_document *document, const hl_span_ranking *ranking);

#endif
