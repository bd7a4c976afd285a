/* Finds whether the two sides were taken in turns, by the captures' own clocks or else by the dates
 * of their files. */
#include "analyze/diff/steps.h"

static hl_run_time time_of_capture(const hl_capture *capture, bool is_base)
{
    const hl_profile *profile = capture->profile;
    const hl_trace *trace = capture->trace;
    hl_run_time time = {.is_base = is_base};
    bool overflows = false;
    if (profile && (profile->started_ns || profile->times.len)) {
        time.from = profile->started_ns ? profile->started_ns : profile->times.at->ns;
        overflows = __builtin_add_overflow(time.from, profile->duration_ns, &time.to);
    } else if (trace) {
        overflows = __builtin_add_overflow(trace->clock_base, trace->start, &time.from) ||
                    __builtin_add_overflow(trace->clock_base, trace->end, &time.to);
    }
    return overflows ? (hl_run_time){0} : time;
}

hl_run_order hl_diff_find_order(const hl_comparison *comparison)
{
    size_t count = comparison->count;
    hl_run_time *clocks = HL_NEW(hl_run_time, 2 * count);
    hl_run_time *dates = clocks + count;
    for (size_t i = 0; i < count; i++) {
        bool is_base = hl_side_of(comparison, i) == HL_BASE;
        clocks[i] = time_of_capture(comparison->inputs[i].capture, is_base);
        dates[i] = hl_run_time_of_file(comparison->inputs[i].written_ns, is_base);
    }
    hl_run_order order = hl_order_of_runs(clocks, count);
    if (order == HL_ORDER_UNKNOWN)
        order = hl_order_of_runs(dates, count);
    free(clocks);
    return order;
}
