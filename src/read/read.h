/* read.h: from files of any known format to one capture. */
#ifndef HL_READ_H
#define HL_READ_H

#include "io/blocks.h"
#include "model/capture.h"

/* From the start of each capture. Includes `from_ns`, and stops short of `to_ns`. */
typedef struct {
    bool given;
    int64_t from_ns, to_ns;
} hl_time_range;

static inline bool hl_time_range_holds(const hl_time_range *range, int64_t ns)
{
    return !range->given || (ns >= range->from_ns && ns < range->to_ns);
}

/* What the command needs, so that readers can skip the rest. */
typedef struct {
    const char *format; /* Null to detect it. */
    hl_time_range time;
    bool addresses;   /* Keep frames without a symbol apart, by putting the address in the name. */
    const char *nsys; /* The program or its folder; null to search for it. */
    hl_tuning tuning;
    const hl_observer *observer;
} hl_read_request;

/* Reads and merges the files. Damage that leaves something usable is told to the observer. */
bool hl_read_files(const char *const *paths, size_t count, const hl_read_request *request,
                   hl_capture *out, hl_error *err);

/* The name of format `index`, or null past the last. */
const char *hl_format_name(size_t index);

#endif
