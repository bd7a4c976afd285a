/* span_groups.h: sorts a trace's spans into named groups, as --by asks. */
#ifndef HL_SPAN_GROUPS_H
#define HL_SPAN_GROUPS_H

#include "analyze/names.h"
#include "analyze/profile/view.h"
#include "model/trace/gpu_launches.h"

typedef enum {
    HL_SPANS_BY_NAME,
    HL_SPANS_BY_CATEGORY,
    HL_SPANS_BY_TRACK,
    HL_SPANS_BY_PROCESS,
    HL_SPANS_BY_OPERATOR, /* GPU work by what launched it, and other spans by name. */
    HL_SPANS_BY_ARG
} hl_span_key;

typedef struct {
    hl_span_key key;
    hl_str arg;              /* Its path. */
    bool with_pid, with_tid; /* Keep tracks of one name apart, as hl_view_options does. */
    hl_name_style names;
    hl_demangling demangling;
    bool keeps_numbers; /* "step 1" and "step 2" stay apart, for naming single spans. */
} hl_span_grouping;

/* Spells names as the view does. `by` is "name" (also if null), "category", "track", "process",
 * "operator", "arg:PATH", or any other word as a path. */
hl_span_grouping hl_span_grouping_of(const hl_view_options *view, const char *by);

/* A group is an id in `names`, which grows as spans are asked about. For one thread at a time. */
typedef struct {
    const hl_trace *trace;
    hl_span_grouping grouping;
    hl_strings names;
    bool found_arg; /* Whether any span so far had the argument. The others are "(none)". */
    hl_namer namer;
    hl_buf label, name;
    hl_gpu_launches launches; /* Only for HL_SPANS_BY_OPERATOR. */
    uint32_t *known;          /* By hl_span_groups_slot. */
} hl_span_groups;

hl_span_groups hl_span_groups_new(const hl_trace *trace, hl_span_grouping grouping);
/* By name, as the view spells it. */
hl_span_groups hl_span_groups_by_name(const hl_trace *trace, const hl_view_options *view,
                                      bool keeps_numbers);
void hl_span_groups_free(hl_span_groups *groups);

/* What decides the group, for all keys but an argument and an operator. */
static inline size_t hl_span_groups_slot(const hl_span_groups *groups, size_t track,
                                         const hl_span *span)
{
    if (groups->grouping.key == HL_SPANS_BY_NAME)
        return hl_span_name_slot(span);
    return groups->grouping.key == HL_SPANS_BY_CATEGORY ? span->category : track;
}

uint32_t hl_span_groups_work_out(hl_span_groups *groups, size_t track, const hl_span *span);

/* The group of a span that lies on the track with index `track`. */
static inline uint32_t hl_span_group(hl_span_groups *groups, size_t track, const hl_span *span)
{
    uint32_t group = groups->known[hl_span_groups_slot(groups, track, span)];
    return group != HL_NONE ? group : hl_span_groups_work_out(groups, track, span);
}

static inline hl_str hl_span_group_name(const hl_span_groups *groups, uint32_t group)
{
    return hl_strings_get(&groups->names, group);
}

#endif
