/* remarks.h: what the members beside a file's events say about them: that the recorder lost some,
 * or that the format is newer than this reader. */
#ifndef HL_TRACE_JSON_REMARKS_H
#define HL_TRACE_JSON_REMARKS_H

#include "base/observer.h"
#include "model/trace/args.h"

void hl_report_trace_facts(hl_args facts, const char *file, const hl_observer *observer);

#endif
