/* invocations.h: totals that count recursion once, from a file with a record for each invocation.
 *
 * Xdebug writes a function's record as it returns, with a line for each call that it made. So the
 * records of its callees are the last ones that no caller has claimed yet, and all that ran inside
 * it lies between the first of those and itself. */
#ifndef HL_INVOCATIONS_H
#define HL_INVOCATIONS_H

#include "base/number.h"

enum { HL_INVOCATION_EVENTS = 2 };

typedef struct {
    hl_fixed of[HL_INVOCATION_EVENTS];
} hl_invocation_cost;

/* An invocation that no record so far shows to be inside another of the same function. */
typedef struct {
    hl_invocation_cost cost;
    uint32_t record, earlier; /* The function's one before, or HL_NONE. */
} hl_outer_invocation;

/* All zero is empty. */
typedef struct {
    bool is_unusable;                  /* The records are of another kind, or too many. */
    HL_VEC(hl_invocation_cost) totals; /* By function. */

    bool is_open; /* The next four are of the record being read. */
    uint32_t function, name;
    hl_invocation_cost cost;
    hl_ids callees; /* Their names. */

    uint32_t records;
    hl_ids unclaimed_names,
        unclaimed_starts; /* A start is the first record inside it, or itself. */
    HL_VEC(hl_outer_invocation) outer;
    hl_ids latest; /* By function, an index of `outer`. */
    hl_ids spare;  /* Indexes of `outer` that are free. */
} hl_invocations;

/* Adds a line of costs to a function's record. `callee` is a name, or HL_NONE for its own cost. */
void hl_invocations_add(hl_invocations *all, uint32_t function, uint32_t name, uint32_t callee,
                        const hl_fixed *costs, size_t count);
void hl_invocations_end_record(hl_invocations *all);
/* Leaves it empty. */
void hl_invocations_free(hl_invocations *all);

#endif
