/* running.h: what /proc says of processes that were there before a recording began. */
#ifndef HL_RECORD_RUNNING_H
#define HL_RECORD_RUNNING_H

#include "read/stacks/perf/replay.h"

/* Tells the replay of the process's threads and mappings. */
void hl_introduce_process(hl_perf_replay *replay, uint32_t pid);

/* A line of /proc/PID/maps. False for what is not code. */
bool hl_parse_code_mapping(hl_str line, hl_perf_mmap *out);

#endif
