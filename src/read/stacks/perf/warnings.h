/* warnings.h: what a replay saw that makes its profile doubtful, in a file or while recording. */
#ifndef HL_PERF_WARNINGS_H
#define HL_PERF_WARNINGS_H

#include "read/stacks/perf/replay.h"

/* Throttling, and stacks that lack their callers. The cures name the flags of the program that made
 * the recording. */
void hl_perf_warn_of_sampling(const hl_perf_replay *replay);

/* The data in a file that hotlap does not read, or is too old to know. */
void hl_perf_warn_of_unread(const hl_perf_replay *replay);

/* Says that --time, if it is given, has left out `count` sums of `perf record --off-cpu`. */
void hl_perf_warn_of_undated(const hl_read_request *request, const char *name, uint64_t count);

#endif
