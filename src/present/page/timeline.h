/* timeline.h: the steps of hl_html_add_timeline that have files of their own. */
#ifndef HL_PAGE_TIMELINE_H
#define HL_PAGE_TIMELINE_H

#include "present/page/page.h"
#include "write/html/pack.h"

/* Makes each span that never ended last as long as its parent, or else as the trace. */
void hl_extend_unfinished_spans(hl_trace *trace);

/* Adds a flow from the call that launched it to each piece of GPU work that has none. */
void hl_link_launches(hl_trace *trace);

/* Adds `counters`. Past about `most_values`, each run of values keeps only its least and its
 * greatest; the result says whether that happened. */
bool hl_pack_counters(hl_pack *pack, const hl_trace *trace, size_t most_values);

#endif
