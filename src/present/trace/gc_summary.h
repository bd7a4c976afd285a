/* gc_summary.h: what `show` says of a garbage collector's trace. */
#ifndef HL_GC_SUMMARY_H
#define HL_GC_SUMMARY_H

#include "analyze/trace/span_filter.h"
#include "write/document/document.h"

/* Adds the pauses, workers and packets, if the trace has them. Says whether it ranked packets. */
bool hl_add_gc_sections(hl_document *document, const hl_trace *trace, const hl_span_scope *scope);

#endif
