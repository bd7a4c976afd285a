/* process_tree.h: a launched program with all that descends from it, orphans too, as Linux shows
 * them. Elsewhere there are no readings, and the total covers what the program waited for. */
#ifndef HL_PROCESS_TREE_H
#define HL_PROCESS_TREE_H

#include <sys/types.h>

#include "base/base.h"
#include "base/map.h"
#include "base/regex.h"

/* Set `background`, or leave it null, and zero the rest. One tree is followed at a time. */
typedef struct {
    hl_regex *background; /* The names of threads whose time is also summed apart. */
    hl_ids outsiders;     /* Children of hotlap that are not part of the tree. */
    hl_ids members;
    hl_map thread_ids;
    HL_VEC(uint64_t) thread_ns;
    uint64_t background_ns;
    double earlier_s;
    hl_buf text;
} hl_process_tree;

typedef struct {
    double cpu_s, resident_bytes; /* NaN where the system does not tell. */
    double background_s;          /* NaN until a thread has matched. */
} hl_tree_usage;

/* From now on, hotlap's new children and their descendants are the tree. */
void hl_process_tree_begin(hl_process_tree *tree);
void hl_process_tree_leave_out(hl_process_tree *tree, pid_t child);

hl_tree_usage hl_process_tree_read(hl_process_tree *tree, bool with_threads);

/* Kills what is left of it, releases it, and returns the CPU seconds that it used. */
double hl_process_tree_end(hl_process_tree *tree);

#endif
