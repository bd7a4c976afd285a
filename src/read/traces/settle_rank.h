/* settle_rank.h: what a trace says of its place in a distributed job. */
#ifndef HL_SETTLE_RANK_H
#define HL_SETTLE_RANK_H

#include "model/trace/trace.h"

/* Sets the `clock_base` of a trace of one file, and the `rank` of its processes. With
 * `among_others`, the rank also goes in front of their names, which is how a merged file keeps it.
 */
void hl_settle_rank(hl_trace *trace, const char *file, bool among_others);

#endif
