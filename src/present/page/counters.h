/* counters.h: a trace's counters in a block, as web/report/trace.js reads them. */
#ifndef HL_HTML_COUNTERS_H
#define HL_HTML_COUNTERS_H

#include "model/trace/trace.h"
#include "write/html/pack.h"

/* Adds `counters`. Past about `most_values`, each run of values keeps only its least and its
 * greatest; the result says whether that happened. */
bool hl_pack_counters(hl_pack *pack, const hl_trace *trace, size_t most_values);

#endif
