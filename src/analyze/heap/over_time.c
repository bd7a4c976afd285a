#include "analyze/heap/over_time.h"

#include <math.h>

#define LEAST_SHARE_OF_PEAK 0.01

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

/* The sites that may have held over `least` bytes. */
static hl_ids sites_that_allocated(const hl_heap_sites *heap, double least)
{
    hl_ids sites = {0};
    for (uint32_t i = 0; heap->profile->heap.moments.len && i < heap->sites.len; i++)
        if (heap->sites.at[i].figures[HL_HEAP_ALLOCATED].value > least)
            HL_PUSH(sites, i);
    return sites;
}

static int most_held_first(const void *context, uint32_t a, uint32_t b)
{
    const double *most_held = context;
    return HL_COMPARE(most_held[b], most_held[a]);
}

hl_ids hl_heap_rank_by_most_held(const hl_heap_sites *heap)
{
    size_t moments = heap->profile->heap.moments.len;
    hl_ids sites =
        sites_that_allocated(heap, LEAST_SHARE_OF_PEAK * heap->totals[HL_HEAP_AT_PEAK].value);
    double *bytes = hl_heap_live_bytes(heap, sites.at, sites.len);
    double *most_held = HL_NEW(double, heap->sites.len);
    for (size_t i = 0; i < sites.len * moments; i++)
        most_held[sites.at[i / moments]] = fmax(most_held[sites.at[i / moments]], bytes[i]);
    hl_sort_ids(sites.at, sites.len, most_held_first, most_held);
    while (sites.len && most_held[HL_LAST(sites)] == 0)
        sites.len--;
    free(most_held);
    free(bytes);
    return sites;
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
    const hl_heap_history *history = &heap->profile->heap;
    double least = LEAST_SHARE_OF_PEAK * heap->totals[HL_HEAP_AT_PEAK].value;
    hl_ids sites = sites_that_allocated(heap, least);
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
