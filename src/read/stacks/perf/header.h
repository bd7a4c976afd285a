/* header.h: what perf.data says about itself: its events, build ids and machine. A file has that
 * in sections, and a pipe in records. */
#ifndef HL_PERF_HEADER_H
#define HL_PERF_HEADER_H

#include "read/stacks/perf/replay.h"

/* Where a file has its records. */
typedef struct {
    uint64_t offset, size;
    bool is_unfinished; /* perf never wrote the size, or the file is shorter than that. */
} hl_perf_data_section;

/* Reads all but the records of the file that is open as `fd`. */
bool hl_perf_read_header(hl_perf_replay *replay, int fd, uint64_t file_size,
                         hl_perf_data_section *out, hl_error *err);
/* Takes one of perf's own records. False if it is malformed. */
bool hl_perf_read_header_record(hl_perf_replay *replay, hl_str record);

#endif
