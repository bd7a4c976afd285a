/* marked_work.h: the members of an iteration that starts at a mark, with the very numbers that the
 * capture has for them. hl_marked_work says which arguments hold those. */
#ifndef HL_MARKED_WORK_H
#define HL_MARKED_WORK_H

#include "analyze/frames/iterations.h"

typedef struct {
    double start_us, us; /* On the capture's own clock. */
    uint64_t summed[HL_MOST_TOTALS];
    uint32_t member; /* Its index in the iteration. */
    uint32_t order;
    bool is_holder; /* It has the first of the summed arguments. */
} hl_work_item;

/* All zero is empty. One list serves all the iterations of a trace in turn. */
typedef struct {
    hl_work_item *at;
    size_t len, cap;
    uint8_t *key_meanings; /* By the id of a key's string. */
} hl_work_list;

/* Replaces the contents of `out` with the iteration's members, by start and then by `order`. */
void hl_list_marked_work(const hl_iterations *iterations, const hl_iteration *iteration,
                         hl_work_list *out);
void hl_work_list_free(hl_work_list *list);

#endif
