/* summary.h: the one screen that `show` gives for a trace. */
#ifndef HL_TRACE_SUMMARY_H
#define HL_TRACE_SUMMARY_H

#include "analyze/trace/span_filter.h"
#include "present/subject.h"
#include "write/document/document.h"

bool hl_summarise_trace(hl_document *document, const hl_subject *subject,
                        const hl_span_scope *scope, hl_error *err);

#endif
