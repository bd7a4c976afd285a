/* source_listing.h: one function's source text, with the weight of each line. */
#ifndef HL_SOURCE_LISTING_H
#define HL_SOURCE_LISTING_H

#include "analyze/profile/ranking.h"
#include "write/document/document.h"

typedef struct {
    const hl_view_options *view; /* Those that the view of functions was built with. */
    const char *function;        /* Its name, or a part that no other name has. */
    const char *folder; /* Searched for source files before the paths that the profile names. */
} hl_source_listing_options;

/* The document of `top --source`. The observer is told of source files that are missing or stale.
 */
bool hl_report_source(hl_document *document, const hl_view *functions,
                      const hl_source_listing_options *options, const hl_observer *observer,
                      hl_error *err);

/* A table for people of weights beside lines of text, and one row of it. */
hl_table *hl_add_listing(hl_document *document, const hl_view *view, const char *heading);
void hl_list_line(hl_table *listing, const hl_view *view, const hl_ranked *weights, hl_value number,
                  hl_str source);

#endif
