/* sections.h: the sections that `show` adds for a trace of a particular field. */
#ifndef HL_TRACE_SECTIONS_H
#define HL_TRACE_SECTIONS_H

#include "analyze/trace/span_filter.h"
#include "write/document/document.h"

/* A garbage collector's pauses, workers and packets, if any. Says whether it ranked packets. */
bool hl_add_gc_sections(hl_document *document, const hl_trace *trace, const hl_span_scope *scope);

/* GPU work. Says whether there was any to report. */
bool hl_summarise_gpu(hl_document *document, const hl_trace *trace, const hl_span_scope *scope);

/* The ranks of a distributed job. Says whether the trace has several. */
bool hl_summarise_ranks(hl_document *document, const hl_trace *trace, const hl_span_scope *scope);

#endif
