/* machine.h: what Linux can tell about launched programs and their surroundings. Elsewhere there
 * are no counters, and the figures are unknown. */
#ifndef HL_MACHINE_H
#define HL_MACHINE_H

#include "base/base.h"

/* Counts an event in user space, in every program that hotlap starts after it is opened. */
typedef struct {
    int fd, anchor;
    uint64_t last[3];
} hl_counter;

/* `event` is instructions, cycles, branch-misses, cache-misses or page-faults. */
bool hl_counter_open(const char *event, hl_counter *out, hl_error *err);
/* The count since the last call, scaled up if the hardware was shared. NaN if it never ran. */
double hl_counter_take(hl_counter *counter);
void hl_counter_close(hl_counter *counter);

typedef struct {
    double all_s, others_s; /* Processor time: all that there was, and that not used by hotlap. */
} hl_load_mark;

/* User and system time, of getrusage's `who`. */
double hl_processor_seconds(int who);

hl_load_mark hl_load_now(void);
/* The share of the processors that other programs or the hypervisor took since `start`. NaN if that
 * was too recent to tell. */
double hl_load_since(hl_load_mark start);

/* A program starts in hotlap's memory, so Linux counts this much into its peak. */
double hl_peak_floor(void);

#endif
