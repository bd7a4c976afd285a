/* deferred.h: samples whose user stack comes in a later record.
 *
 * With `perf record --call-graph fp,defer` the kernel ends a call chain with a cookie, and walks
 * the user's stack only when the thread is about to return to it. One such stack serves all the
 * samples that have its cookie. */
#ifndef HL_PERF_DEFERRED_H
#define HL_PERF_DEFERRED_H

#include "read/stacks/perf/replay.h"

/* Holds back a row, whose stack is what the sample itself had. */
void hl_perf_defer(hl_perf_thread *thread, const hl_perf_record *sample, hl_row row);

/* Adds the rows that a thread holds back. Those with the cookie of `stack`, a record of the type
 * HL_PERF_DEFERRED_CHAIN, get its frames as their callers. With null, none does. */
void hl_perf_settle_deferred(hl_perf_replay *replay, hl_perf_thread *thread,
                             const hl_perf_record *stack);

#endif
