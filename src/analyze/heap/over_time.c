#include "analyze/heap/over_time.h"

#include <math.h>

double *hl_heap_live_bytes(const hl_heap_sites *heap, const uint32_t *sites, size_t count)
{
    const hl_heap_history *history = &heap->profile->heap;
    size_t moments = history->moments.len;
    double *bytes = HL_NEW(double, (count + 1) * moments);
    uint32_t *places = hl_alloc_ids(heap->sites.len);
    for (uint32_t i = 0; i < count; i++)
        places[sites[i]] = i;
    for (size_t i = 0; i < history->changes.len; i++) {
        hl_heap_change change = history->changes.at[i];
        uint32_t site = heap->site_of_row[change.row];
        if (site == HL_NONE)
            continue;
        bytes[count * moments + change.moment] += (double)change.bytes;
        if (places[site] != HL_NONE)
            bytes[places[site] * moments + change.moment] += (double)change.bytes;
    }
    for (size_t i = 0; i < (count + 1) * moments; i++)
        bytes[i] += i % moments ? bytes[i - 1] : 0;
    free(places);
    return bytes;
}

/* Many programs free everything as they exit, so a site is judged up to the moment at which it held
 * most, which must be late. */
static bool only_grows(const hl_heap_history *history, const double *bytes, hl_heap_growth *out)
{
    enum { QUARTERS = 4, FEWEST_RISING = 3 };
    const double earliest_top = 0.7;
    const double largest_fall = 0.1;
    const double least_rise = 0.05;
    const hl_heap_moment *moments = history->moments.at;
    size_t top = 0;
    for (size_t i = 0; i < history->moments.len; i++)
        top = bytes[i] > bytes[top] ? i : top;
    double top_ns = (double)moments[top].ns;
    if (top_ns <= earliest_top * (double)HL_LAST(history->moments).ns)
        return false;
    double rises[QUARTERS] = {0};
    double most = 0;
    for (size_t i = 0; i <= top; i++) {
        if (bytes[i] < most - largest_fall * bytes[top])
            return false;
        size_t quarter = (size_t)fmin(QUARTERS * (double)moments[i].ns / top_ns, QUARTERS - 1);
        rises[quarter] += i ? fmax(bytes[i] - most, 0) : 0;
        most = fmax(most, bytes[i]);
    }
    int rising = 0;
    for (size_t i = 0; i < QUARTERS; i++)
        rising += rises[i] > least_rise * most;
    out->most_bytes = most;
    out->bytes_per_s = most / top_ns * 1e9;
    return rising >= FEWEST_RISING;
}

HL_DEFINE_SORT(sort_growths, hl_heap_growth, a->most_bytes > b->most_bytes)

hl_heap_growths hl_heap_find_growth(const hl_heap_sites *heap)
{
    const double least_share_of_peak = 0.01;
    const hl_heap_history *history = &heap->profile->heap;
    double least = least_share_of_peak * heap->totals[HL_HEAP_AT_PEAK].value;
    hl_ids sites = {0};
    for (uint32_t i = 0; history->moments.len && i < heap->sites.len; i++)
        if (heap->sites.at[i].figures[HL_HEAP_ALLOCATED].value > least)
            HL_PUSH(sites, i);
    double *bytes = hl_heap_live_bytes(heap, sites.at, sites.len);
    hl_heap_growths found = {0};
    for (size_t i = 0; i < sites.len; i++) {
        hl_heap_growth growth = {sites.at[i]};
        if (only_grows(history, bytes + i * history->moments.len, &growth) &&
            growth.most_bytes > least)
            HL_PUSH(found, growth);
    }
    sort_growths(found.at, found.len);
    free(bytes);
    free(sites.at);
    return found;
}
