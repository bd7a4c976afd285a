/* merge.h: joining finished traces, and moving parts of one in time. */
#ifndef HL_TRACE_MERGE_H
#define HL_TRACE_MERGE_H

#include "model/trace/trace.h"

/* Adds the inputs of `from`, each with processes of its own, and frees it. If both state a
 * `clock_base`, all times then count from the earlier one. */
void hl_trace_append(hl_trace *into, hl_trace *from);

/* Adds to every time of each process its entry in `shifts`. The results must be within
 * HL_TIME_LIMIT. */
void hl_trace_shift_processes(hl_trace *trace, const int64_t *shifts);

#endif
