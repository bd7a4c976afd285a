/* rank_summary.h: the section of `show` about the ranks of a distributed job. */
#ifndef HL_RANK_SUMMARY_H
#define HL_RANK_SUMMARY_H

#include "analyze/trace/span_filter.h"
#include "write/document/document.h"

/* Says whether the trace has several ranks. */
bool hl_summarise_ranks(hl_document *document, const hl_trace *trace, const hl_span_scope *scope);

#endif
