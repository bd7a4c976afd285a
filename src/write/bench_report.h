/* bench_report.h: timings for people and programs. The document's JSON holds every run, and is the
 * format that read/results/hotlap_bench.c reads: a change of meaning needs a new `version`. */
#ifndef HL_BENCH_REPORT_H
#define HL_BENCH_REPORT_H

#include "analyze/timings.h"
#include "write/document.h"

void hl_report_timings(hl_document *document, const hl_timings *timings);

#endif
