/* gpu_summary.h: the part of `show` that is about a trace's GPU work. */
#ifndef HL_GPU_SUMMARY_H
#define HL_GPU_SUMMARY_H

#include "analyze/trace/span_filter.h"
#include "write/document/document.h"

/* Says whether there was any to report. */
bool hl_summarise_gpu(hl_document *document, const hl_trace *trace, const hl_span_scope *scope);

#endif
