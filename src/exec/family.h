/* family.h: a launched program with all that descends from it, orphans too, as Linux shows them.
 * Elsewhere there are no readings, and the total covers what the program waited for. */
#ifndef HL_FAMILY_H
#define HL_FAMILY_H

#include <sys/types.h>

#include "base/base.h"
#include "base/map.h"
#include "base/regex.h"

/* Set `background`, or leave it null, and zero the rest. One family is followed at a time. */
typedef struct {
    hl_regex *background; /* The names of threads whose time is also summed apart. */
    hl_ids strangers, members;
    hl_map thread_ids;
    HL_VEC(uint64_t) thread_ns;
    uint64_t background_ns;
    double earlier_s;
    hl_buf text;
} hl_family;

typedef struct {
    double cpu_s, resident_bytes; /* NaN where the system does not tell. */
    double background_s;          /* NaN until a thread has matched. */
} hl_family_reading;

/* From now on, hotlap's new children and their descendants are the family. */
void hl_family_begin(hl_family *family);
void hl_family_leave_out(hl_family *family, pid_t child);

hl_family_reading hl_family_read(hl_family *family, bool with_threads);

/* Kills what is left of it, releases it, and returns the CPU seconds that it used. */
double hl_family_end(hl_family *family);

#endif
