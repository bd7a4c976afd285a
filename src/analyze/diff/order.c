/* Finds whether the two sides were taken in turns, by the captures' own clocks or else by the dates
 * of their files. */
#include "analyze/diff/steps.h"
#include "base/sort.h"

/* Files that were written in quicker succession were copied or converted, not measured. */
#define LEAST_GAP_NS 100000000

/* The end is not after the start if the capture does not say when it ran. */
static hl_window time_of_capture(const hl_diff_input *input)
{
    const hl_profile *profile = input->capture->profile;
    const hl_trace *trace = input->capture->trace;
    hl_window time = {0};
    bool overflows = false;
    if (profile && (profile->started_ns || profile->times.len)) {
        time.from = profile->started_ns ? profile->started_ns : profile->times.at->ns;
        overflows = __builtin_add_overflow(time.from, profile->duration_ns, &time.to);
    } else if (trace) {
        overflows = __builtin_add_overflow(trace->clock_base, trace->start, &time.from) ||
                    __builtin_add_overflow(trace->clock_base, trace->end, &time.to);
    }
    return overflows ? (hl_window){0} : time;
}

static hl_window time_of_file(const hl_diff_input *input)
{
    return (hl_window){input->written_ns - (input->written_ns > 0 ? LEAST_GAP_NS : 0),
                       input->written_ns};
}

static int earliest_first(const void *context, uint32_t a, uint32_t b)
{
    const hl_window *times = context;
    return HL_COMPARE(times[a].from, times[b].from);
}

/* Captures that overlap are on different clocks, as when each counts from its own start. */
static hl_run_order order_by(const hl_comparison *comparison,
                             hl_window (*time_of)(const hl_diff_input *input))
{
    hl_window *times = HL_NEW(hl_window, comparison->count);
    bool known = true;
    for (size_t i = 0; i < comparison->count; i++) {
        times[i] = time_of(&comparison->inputs[i]);
        known &= times[i].to > times[i].from;
    }
    uint32_t *inputs = hl_sorted_ids(comparison->count, earliest_first, times);
    size_t switches = 0;
    for (size_t i = 1; i < comparison->count; i++) {
        known &= times[inputs[i]].from >= times[inputs[i - 1]].to;
        switches += hl_side_of(comparison, inputs[i]) != hl_side_of(comparison, inputs[i - 1]);
    }
    free(inputs);
    free(times);
    if (!known)
        return HL_ORDER_UNKNOWN;
    /* With n captures a side, ABAB changes sides 2n - 1 times, ABBA n times, and AABB once. */
    const size_t *counts = comparison->diff->captures;
    bool in_turns = switches >= HL_MAX(HL_MIN(counts[HL_BASE], counts[HL_NEW_SIDE]), (size_t)2);
    return in_turns ? HL_IN_TURNS : HL_IN_BLOCKS;
}

hl_run_order hl_diff_find_order(const hl_comparison *comparison)
{
    const size_t *counts = comparison->diff->captures;
    if (counts[HL_BASE] < 2 || counts[HL_NEW_SIDE] < 2)
        return HL_ORDER_UNKNOWN;
    hl_run_order order = order_by(comparison, time_of_capture);
    return order == HL_ORDER_UNKNOWN ? order_by(comparison, time_of_file) : order;
}
