/* gc.h: the pauses and work packets of a garbage collector's trace.
 *
 * Times are nanoseconds, of the part of each span inside the scope's window. The scope's other
 * filters choose among workers and packets, and leave the pauses alone. */
#ifndef HL_GC_H
#define HL_GC_H

#include "analyze/trace/span_filter.h"
#include "stats/quantile.h"

typedef struct {
    uint32_t name; /* In the trace's strings. */
    uint64_t count;
    hl_fixed sum;
    int64_t max;
} hl_packet_cost;

typedef struct {
    hl_fixed run; /* From the first event to the last, added up over the inputs. */
    hl_spread pauses, by_kind[HL_PAUSE_KINDS];
    int64_t longest_start;
    uint64_t untimed_pauses, untimed_packets; /* In none of the other figures. */

    uint64_t sampled_pauses; /* Those in which a packet began; a capture can leave others bare. */
    size_t workers;          /* Threads that ran a packet. */
    hl_fixed capacity;       /* The sampled pauses' time, once for each worker of their input. */
    hl_fixed busy;           /* The part of that spent in packets. */
    double least_busy, most_busy; /* The same share for single workers. */
    hl_fixed concurrent;          /* Packets' time outside any pause. */

    HL_VEC(hl_packet_cost) packets; /* By name, costliest first. The caller frees it. */
    hl_fixed packet_time;
} hl_gc_report;

/* False, with nothing to free, if the trace has no pauses. */
bool hl_measure_gc(const hl_trace *trace, const hl_span_scope *scope, hl_gc_report *out);

#endif
