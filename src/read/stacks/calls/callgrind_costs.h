/* callgrind_costs.h: the sums of a callgrind file's lines, for one thread and one list of events.
 */
#ifndef HL_CALLGRIND_COSTS_H
#define HL_CALLGRIND_COSTS_H

#include "read/stacks/calls/graph.h"
#include "read/stacks/calls/invocations.h"

enum { HL_MOST_EVENTS = 64 };

/* Texts of the profile. */
typedef struct {
    uint32_t object, file, name;
    bool is_defined; /* By a `fn=` line, and not only called. */
    bool has_nested_sites;
} hl_callgrind_function;

typedef struct {
    hl_str function;
    bool is_nested;
} hl_callgrind_name;

/* Callgrind adds a context to a name: the level of recursion if it is over 1, and with
 * --separate-callers the callers, as in "walk'2'main". Other producers add at most the level. */
hl_callgrind_name hl_callgrind_split_name(hl_str name, bool may_have_callers);

/* Where in a function costs arise. */
typedef struct {
    uint32_t function, file, line;
    /* The function is on the stack already. Callgrind keeps such levels apart, as "name'2". */
    bool is_nested;
} hl_callgrind_site;

typedef struct {
    uint64_t calls;
    uint32_t site, callee;
    bool is_nested; /* The callee is. */
} hl_callgrind_call;

typedef struct {
    uint32_t metric;
    uint32_t scale; /* Into the metric's unit. */
} hl_callgrind_event;

typedef HL_VEC(hl_fixed) hl_event_sums; /* For each item, one for each event. */

/* With `profile` set, all zero is empty. */
typedef struct {
    hl_profile *profile;
    hl_callgrind_event events[HL_MOST_EVENTS];
    size_t event_count;
    hl_labels labels;
    bool names_symbols;       /* The names are a linker's. */
    bool separates_recursion; /* Nested levels have names of their own. */
    bool merges_recursion;    /* Some function plainly has them and no such name. */
    bool has_counts;          /* Some call was counted. */
    bool has_bounds;          /* Some total may count recursion more than once. */

    HL_VEC(hl_callgrind_function) functions;
    HL_VEC(hl_callgrind_site) sites;
    HL_VEC(hl_callgrind_call) calls;
    hl_event_sums site_sums, call_sums;
    hl_map function_ids, site_ids, call_ids;
    hl_invocations invocations; /* Only from a producer that has a record for each. */
} hl_callgrind_costs;

/* Each returns the id of an equal entry, adding one if there is none. */
uint32_t hl_callgrind_function_id(hl_callgrind_costs *costs, hl_callgrind_function function);
uint32_t hl_callgrind_site_id(hl_callgrind_costs *costs, hl_callgrind_site site);
/* This also adds to the entry's count. */
uint32_t hl_callgrind_call_id(hl_callgrind_costs *costs, hl_callgrind_call call);

/* Moves the sums into the profile, and empties the tables. */
bool hl_callgrind_flush(hl_callgrind_costs *costs, hl_error *err);
void hl_callgrind_free(hl_callgrind_costs *costs);

#endif
