/* memory.h: a heap profile's live memory over time, as web/report/memory.js reads it. */
#ifndef HL_PAGE_MEMORY_H
#define HL_PAGE_MEMORY_H

#include "present/page/tree.h"
#include "write/html/html.h"

/* The metric whose stacks have a history of live memory, or HL_NONE. */
uint32_t hl_metric_with_history(const hl_profile *profile);

/* Adds `changes` to the block of a view of that metric. */
void hl_pack_heap_changes(hl_pack *pack, const hl_view *view, const hl_packed_tree *tree);

/* Writes the block "memory", with the totals and the largest sites. `options` choose that metric.
 */
bool hl_html_add_memory(hl_sink *sink, const hl_profile *profile, const hl_view_options *options,
                        hl_error *err);

#endif
