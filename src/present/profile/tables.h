/* tables.h: the parts of a document that describe a view of stacks. */
#ifndef HL_PROFILE_TABLES_H
#define HL_PROFILE_TABLES_H

#include "analyze/profile/call_tree.h"
#include "analyze/profile/ranking.h"
#include "write/document/document.h"

/* As in "1.05 s of cpu-clock in 526 samples", with what the filters kept. */
hl_str hl_describe_total(hl_arena *arena, const hl_view *view);

/* The fields `metric`, `unit`, `total` and `samples`. */
void hl_add_totals(hl_document *document, const hl_view *view);
/* Those fields for programs, and hl_describe_total as a paragraph for people. */
void hl_state_totals(hl_document *document, const hl_view *view);
/* If the view's metric is 0 throughout, names the metrics that are not. */
void hl_say_if_metric_is_empty(hl_document *document, const hl_view *view);
/* If --top has cut a table short, says by how many rows. */
void hl_say_more(hl_document *document, size_t all, size_t shown);

/* The first `most` rows. `by` is how the view was grouped. */
hl_table *hl_add_ranking(hl_document *document, const char *key, const hl_view *view,
                         hl_grouping by, const hl_ranking *ranking, size_t most);

/* The table `rows`, depth first. */
void hl_add_call_tree(hl_document *document, const hl_view *view,
                      const hl_call_tree_options *options);

#endif
